//! Selected wasm32 code.

use mirdiff_mir::Inst;

use crate::decode::{Decoded, Decoder};
use crate::generic;

pub(crate) fn decode(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    let function = decoder.function;
    if let [def, mirdiff_mir::Operand::Imm(index), ..] = function.operands(inst)
        && function.opcode(inst).name().starts_with("ARGUMENT")
    {
        let def = def.as_reg().expect("verified");
        let to = decoder.place(def);
        let ty = def.vreg().and_then(|reg| function.vreg(reg).ty);
        let from = decoder.numbered_argument(*index as u32, to.bits.into(), ty);
        decoder.emit(generic::Op::Move { to: to.slot, from });
        return Ok(());
    }
    decoder.call_or_return(inst)
}
