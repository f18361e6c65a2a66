//! The instructions of AArch64's own that LLVM puts into generic code, as generic operations.

use mirdiff_mir::targets::aarch64;
use mirdiff_mir::{Inst, InstFlags, Opcode, Ty};
use smallvec::SmallVec;

use super::decode::{Generic, Typed};
use crate::decode::{Decoded, Decoder};

const PAGE_OFFSET: u64 = 0xfff;
const NO_MODEL: &str = "the types have no model";

pub(crate) fn decode(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    use aarch64::Opcode::*;
    let (opcode, operands) = (decoder.function.opcode(inst), decoder.function.operands(inst));
    let Opcode::AArch64(own) = opcode else { return decoder.call_or_return(inst) };
    if opcode.desc().defs.is_empty() {
        return decoder.call_or_return(inst);
    }
    let mut generic = Generic { decoder, inst, opcode, operands };
    let is_signed = matches!(own, SAddAcross | SAddPairs | SMulLong | SDot);
    let extension = if is_signed { Opcode::SExt } else { Opcode::ZExt };
    let result = generic.reg(0);
    let value = match own {
        Page => {
            let address = generic.decoder.address(&operands[1])?;
            generic.constant(result.ty, (address & !PAGE_OFFSET).into())
        }
        AddPageOffset => {
            let address = generic.decoder.address(&operands[2])?;
            let (page, offset) =
                (generic.reg(1), generic.constant(result.ty, (address & PAGE_OFFSET).into()));
            generic.apply(Opcode::Add, result.ty, &[page, offset])?
        }
        // The sum has twice the width of a lane, and clears the rest of its register.
        SAddAcross | UAddAcross => {
            let bits = 2 * generic.reg(1).ty.lane_bits();
            let lanes = generic.widened(extension, 1, bits.min(result.ty.lane_bits()))?;
            let sum = generic.sums(lanes, lanes.ty.lane())?;
            let zero = generic.constant(result.ty, 0);
            generic.lanewise(Opcode::ZExt, InstFlags::empty(), result, &[zero], 0)?;
            let first = Typed { ty: result.ty.lane(), ..result };
            return generic.lanewise(Opcode::ZExt, InstFlags::empty(), first, &[sum], 0);
        }
        SAddPairs | UAddPairs => {
            let lanes = generic.widened(extension, 1, result.ty.lane_bits())?;
            generic.sums(lanes, result.ty)?
        }
        SMulLong | UMulLong => generic.products(extension, 1, result.ty.lane_bits())?,
        SDot | UDot => {
            let products = generic.products(extension, 2, result.ty.lane_bits())?;
            let (start, sums) = (generic.reg(1), generic.sums(products, result.ty)?);
            generic.apply(Opcode::Add, result.ty, &[start, sums])?
        }
        _ => {
            let [mask, set, clear] = [1, 2, 3].map(|index| generic.reg(index));
            let ones = generic.constant(result.ty, u128::MAX);
            let inverse = generic.apply(Opcode::Xor, result.ty, &[mask, ones])?;
            let set = generic.apply(Opcode::And, result.ty, &[mask, set])?;
            let clear = generic.apply(Opcode::And, result.ty, &[inverse, clear])?;
            generic.apply(Opcode::Or, result.ty, &[set, clear])?
        }
    };
    if value.ty.lanes() != result.ty.lanes() {
        return Err(NO_MODEL.into());
    }
    generic.move_lanes(result.slot, value.slot, result.ty.lanes());
    Ok(())
}

impl Generic<'_, '_> {
    fn apply(&mut self, opcode: Opcode, ty: Ty, inputs: &[Typed]) -> Decoded<Typed> {
        let result = self.temporary(ty);
        self.lanewise(opcode, InstFlags::empty(), result, inputs, 0).map(|()| result)
    }

    /// Operand `index`, with each lane extended to `bits`.
    fn widened(&mut self, extension: Opcode, index: usize, bits: u32) -> Decoded<Typed> {
        let input = self.reg(index);
        self.apply(extension, input.ty.with_lane_bits(bits), &[input])
    }

    /// The wide products of operand `first` and the next.
    fn products(&mut self, extension: Opcode, first: usize, bits: u32) -> Decoded<Typed> {
        let (a, b) =
            (self.widened(extension, first, bits)?, self.widened(extension, first + 1, bits)?);
        self.apply(Opcode::Mul, a.ty, &[a, b])
    }

    /// Each lane of `ty` is the sum of its share of `input`'s lanes.
    fn sums(&mut self, input: Typed, ty: Ty) -> Decoded<Typed> {
        if !input.ty.lanes().is_multiple_of(ty.lanes()) {
            return Err(NO_MODEL.into());
        }
        let lanes: SmallVec<[_; 16]> =
            input.places().map(|place| Typed { slot: place.slot, ty: ty.lane() }).collect();
        let result = self.temporary(ty);
        for (to, share) in result.places().zip(lanes.chunks(lanes.len() / ty.lanes() as usize)) {
            let mut sum = share[0];
            for &lane in &share[1..] {
                sum = self.apply(Opcode::Add, ty.lane(), &[sum, lane])?;
            }
            self.move_lanes(to.slot, sum.slot, 1);
        }
        Ok(result)
    }
}
