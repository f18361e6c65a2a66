//! Integer arithmetic on inputs that are partly undefined or poison.
//!
//! The answer must cover every choice of the undefined bits: if some choice has undefined
//! behaviour, so has the answer, and likewise for poison. It may cover more than that.

use mirdiff_mir::{InstFlags, Opcode};

use super::{Answer, Lane, int};
use crate::value::mask;
use crate::{Machine, Ub, Value};

impl Machine {
    #[cold]
    pub(super) fn partly_defined(&mut self, lane: &Lane) -> Result<Value, Ub> {
        use Opcode::*;
        let inputs @ [a, b, c] = lane.inputs.map(|slot| self.slots[slot]);
        let (bits, width) = (u32::from(lane.bits), u32::from(lane.input_bits[0]));
        let may_be = |value: Value, wanted: u128| {
            value.poison != 0 || (value.bits ^ wanted) & !value.undef == 0
        };
        match lane.opcode {
            SDiv | UDiv | SRem | URem if may_be(b, 0) => return Err(Ub::Division),
            SDiv | SRem
                if self.tracking && may_be(b, mask(width)) && may_be(a, 1 << (width - 1)) =>
            {
                return Err(Ub::Division);
            }
            AssertZext | AssertSext | AssertAlign if self.tracking => return Err(Ub::Assertion),
            Sbfx | Ubfx if self.tracking && b.unknown() | c.unknown() != 0 => {
                return Err(Ub::Field);
            }
            SMulFix | UMulFix if self.tracking => return Err(Ub::Overflow),
            _ => {}
        }

        let only_drops_bits = lane.opcode == Trunc && lane.flags.is_empty();
        if only_drops_bits {
            return Ok(a.field(0, bits));
        }
        let may_be_poison = lane.flags.intersects(InstFlags::POISON)
            || match lane.opcode {
                Shl | LShr | AShr | SShlSat | UShlSat => b.bits | b.undef >= width.into(),
                CtlzZeroUndef | CttzZeroUndef => may_be(a, 0),
                _ => false,
            };
        if may_be_poison || a.poison | b.poison | c.poison != 0 {
            return Ok(Value::poison(bits));
        }

        let evaluate = |inputs| int::evaluate(lane, inputs, true);
        let value = self.settle(evaluate(inputs.map(|input| input.bits)), lane.bits)?;
        // For an opcode that only moves bits about, the mask moves with them.
        let moved =
            |inputs| if let Answer::Bits(moved) = evaluate(inputs) { moved } else { u128::MAX };
        let either = a.undef | b.undef;
        let undef = match lane.opcode {
            And | PtrMask => either & (a.bits | a.undef) & (b.bits | b.undef),
            Or => either & (!a.bits | a.undef) & (!b.bits | b.undef),
            Xor => either,
            Add | Sub | Mul | PtrAdd => u128::MAX << either.trailing_zeros(),
            ZExt | SExt | SExtInReg | PtrToInt | IntToPtr | Bswap | BitReverse => {
                moved([a.undef, 0, 0])
            }
            Shl | LShr | AShr | RotL | RotR | Sbfx | Ubfx if b.undef == 0 => {
                moved([a.undef, b.bits, c.bits])
            }
            FShl | FShr if c.undef == 0 => moved([a.undef, b.undef, c.bits]),
            ICmp => lane.boolean(true),
            _ => u128::MAX,
        };
        Ok(if value.poison == 0 { self.loosened(value, undef & mask(bits)) } else { value })
    }
}
