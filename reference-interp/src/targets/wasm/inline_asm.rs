//! Nothing but its declared effects is known of inline assembly, so it runs as a call to a stub that
//! has those effects.

use mirdiff_mir::targets::wasm::{self, AsmEffects};
use mirdiff_mir::{CalleeMemory, Operand};

use super::{Step, Values};
use crate::calls::Callee;
use crate::hash;
use crate::lower::Decoded;

impl Step<'_, '_> {
    pub(super) fn inline_asm(&mut self) -> Decoded {
        let function = self.decoder.function;
        let operands = function.operands(self.inst);
        let Some(Operand::Symbol(text)) = operands.first() else {
            return Err("inline assembly has no text".into());
        };
        let effects = AsmEffects::of(operands);
        let memory = if effects.contains(AsmEffects::STORES) {
            CalleeMemory::Any
        } else if effects.contains(AsmEffects::LOADS) {
            CalleeMemory::Reads
        } else {
            CalleeMemory::None
        };
        let no_unwind = !effects.contains(AsmEffects::SIDE_EFFECTS);
        let name = hash::mix(
            hash::of_name(&function.context.symbol(text.symbol).name),
            effects.bits() as u64,
        );
        let promises = mirdiff_mir::Callee { memory, no_unwind, no_return: false };
        let address = self.decoder.program.layout.function(name, promises);

        let [inputs, outputs] = wasm::asm_operands(function, self.inst).map(|operands| {
            let places = operands.into_iter().map(|operand| match operand {
                Operand::Reg(reg) => self.register(reg),
                Operand::Imm(local @ 0..wasm::MAX_LOCALS) => Ok(self.local(local as u32)),
                _ => Err("an operand is neither a register nor a local".into()),
            });
            places.collect::<Decoded<Values>>()
        });
        let (arguments, outputs) = (self.label(&inputs?), outputs?);
        // An operand may be the bare number of a local, which has no type, so each output fits the narrowest.
        let values = self.call(Callee::Direct(address), arguments, &vec![32; outputs.len()]);
        for (output, value) in outputs.into_iter().zip(values) {
            self.decoder.code.assign(output, value);
        }
        Ok(())
    }
}
