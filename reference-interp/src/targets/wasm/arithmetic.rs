//! Wasm's arithmetic.

use mirdiff_mir::Opcode as G;
use mirdiff_mir::targets::wasm::{self, Conversion, FloatBinary, FloatUnary, IntBinary, IntUnary};
use mirdiff_mir::targets::wasm::{Lanes, ValType, WideOp};

use super::{Step, Values};
use crate::Ub;
use crate::generic::Lane;
use crate::lower::{Builder, Decoded};
use crate::primitives::float::Float;
use crate::primitives::integer::Integer::*;
use crate::primitives::integer::Sign::{self, *};
use crate::primitives::{Place, When};

impl Step<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: wasm::Op, ty: ValType) -> Decoded<Place> {
        use wasm::Op as W;
        let (bits, last) = (ty.bits(), self.inputs.len() - 1);
        let [first_bits, second_bits] = match op {
            W::Convert(_, from) | W::GuardedTrunc { from, .. } => [from.bits(); 2],
            W::Splat(lanes) => [lanes.lane_bits(); 2],
            W::ReplaceLane(lanes) => [128, lanes.lane_bits()],
            W::ExtractLane { .. } | W::LaneWise(..) => [128; 2],
            _ => [bits; 2],
        };
        let (a, b) = (self.input(0, first_bits), self.input(last.min(1), second_bits));
        let index =
            if matches!(op, W::ExtractLane { .. } | W::ReplaceLane(_)) { self.imm(1) } else { 0 };
        let code = &mut self.decoder.code;
        Ok(match op {
            W::Select => {
                let condition = code.is_set(self.inputs[last]);
                code.select(condition, a, b)
            }
            W::IntUnary(IntUnary::Clz) => code.unary(LeadingZeros, a),
            W::IntUnary(IntUnary::Ctz) => code.unary(TrailingZeros, a),
            W::IntUnary(IntUnary::Popcnt) => code.unary(CountOnes, a),
            W::IntBinary(op) => int_binary(code, op, a, b),
            W::Eqz => code.is_zero(a),
            W::IntCompare(predicate) => code.compare(predicate, a, b),
            W::FloatUnary(op) => Lane::new(float_unary(op), bits, &[a]).lower(code)?,
            W::FloatBinary(op) => Lane::new(float_binary(op), bits, &[a, b]).lower(code)?,
            W::FloatCompare(predicate) => code.float(Float::Compare(predicate as u8), 1, &[a, b]),
            W::Convert(conversion, _) => convert(code, conversion, a, bits),
            W::GuardedTrunc { signed, .. } => {
                let (result, fits) = code.float_to_integer(Sign::of(signed), a, bits);
                let least = code.constant(bits, if signed { 1 << (bits - 1) } else { 0 });
                code.select(fits, result, least)
            }
            W::Splat(lanes) => code.concat(&Values::from_elem(a, lanes.count() as usize)),
            W::LaneWise(op, lanes) => {
                let result =
                    |index| int_binary(code, op, lane(a, lanes, index), lane(b, lanes, index));
                let results: Values = (0..lanes.count()).map(result).collect();
                code.concat(&results)
            }
            W::ExtractLane { lanes, signed } => {
                let value = code.extract(lane(a, lanes, index));
                code.resize(Sign::of(signed), value, bits)
            }
            W::ReplaceLane(lanes) => {
                let start = index * lanes.lane_bits();
                code.concat(&[a.field(0, start), b, a.above(start + b.bits())])
            }
            _ => unreachable!("{op:?} is not arithmetic"),
        })
    }

    pub(super) fn wide(&mut self, op: WideOp) -> Decoded {
        let inputs: Values = (0..self.inputs.len()).map(|index| self.input(index, 64)).collect();
        let code = &mut self.decoder.code;
        let [a, b] = [0, 1].map(|side| match op {
            WideOp::MulS | WideOp::MulU => {
                code.resize(Sign::of(op == WideOp::MulS), inputs[side], 128)
            }
            WideOp::Add | WideOp::Sub => code.concat(&inputs[2 * side..][..2]),
        });
        let operation = match op {
            WideOp::Add => Add,
            WideOp::Sub => Sub,
            WideOp::MulS | WideOp::MulU => Mul,
        };
        let whole = code.binary(operation, a, b);
        self.give(0, whole.field(0, 64))?;
        self.give(1, whole.above(64))
    }
}

fn int_binary(code: &mut Builder, op: IntBinary, a: Place, b: Place) -> Place {
    let shift = |code: &mut Builder, operation| {
        let count = code.count_modulo(b, a.bits());
        code.binary(operation, a, count)
    };
    match op {
        IntBinary::Add => code.binary(Add, a, b),
        IntBinary::Sub => code.binary(Sub, a, b),
        IntBinary::Mul => code.binary(Mul, a, b),
        IntBinary::DivS => code.divide(Div(Signed), a, b),
        IntBinary::DivU => code.divide(Div(Unsigned), a, b),
        IntBinary::RemU => code.divide(Rem(Unsigned), a, b),
        // The remainder of the least integer by -1 is 0, and no trap.
        IntBinary::RemS => {
            let by_zero = code.is_zero(b);
            code.ub_if(by_zero, When::Possibly, Ub::Division);
            code.binary(Rem(Signed), a, b)
        }
        IntBinary::And => code.binary(And, a, b),
        IntBinary::Or => code.binary(Or, a, b),
        IntBinary::Xor => code.binary(Xor, a, b),
        IntBinary::Shl => shift(code, ShiftLeft),
        IntBinary::ShrS => shift(code, ShiftRight(Signed)),
        IntBinary::ShrU => shift(code, ShiftRight(Unsigned)),
        IntBinary::Rotl | IntBinary::Rotr => code.rotate(op == IntBinary::Rotl, a, b),
    }
}

fn convert(code: &mut Builder, conversion: Conversion, a: Place, bits: u32) -> Place {
    use Conversion::*;
    match conversion {
        Wrap | ExtendU | Reinterpret => code.resize(Unsigned, a, bits),
        ExtendS => code.resize(Signed, a, bits),
        Extend8 => code.resize(Signed, a.field(0, 8), bits),
        Extend16 => code.resize(Signed, a.field(0, 16), bits),
        Extend32 => code.resize(Signed, a.field(0, 32), bits),
        TruncS | TruncU => {
            let (result, fits) = code.float_to_integer(Sign::of(conversion == TruncS), a, bits);
            let overflows = code.not(fits);
            code.ub_if(overflows, When::Possibly, Ub::Overflow);
            result
        }
        TruncSatS | TruncSatU => {
            code.float(Float::ToInteger(Sign::of(conversion == TruncSatS)), bits, &[a])
        }
        ConvertS | ConvertU => {
            code.float(Float::FromInteger(Sign::of(conversion == ConvertS)), bits, &[a])
        }
        Demote | Promote => code.float(Float::Resize, bits, &[a]),
    }
}

fn lane(vector: Place, lanes: Lanes, index: u32) -> Place {
    vector.field(index * lanes.lane_bits(), lanes.lane_bits())
}

fn float_unary(op: FloatUnary) -> G {
    match op {
        FloatUnary::Abs => G::FAbs,
        FloatUnary::Neg => G::FNeg,
        FloatUnary::Sqrt => G::FSqrt,
        FloatUnary::Ceil => G::FCeil,
        FloatUnary::Floor => G::FFloor,
        FloatUnary::Trunc => G::FTrunc,
        FloatUnary::Nearest => G::FRoundEven,
    }
}

fn float_binary(op: FloatBinary) -> G {
    match op {
        FloatBinary::Add => G::FAdd,
        FloatBinary::Sub => G::FSub,
        FloatBinary::Mul => G::FMul,
        FloatBinary::Div => G::FDiv,
        FloatBinary::Min => G::FMinimum,
        FloatBinary::Max => G::FMaximum,
        FloatBinary::CopySign => G::FCopySign,
    }
}
