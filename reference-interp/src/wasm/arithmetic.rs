//! Wasm's arithmetic, as generic operations. Only the last of them writes the result, which may be
//! where an input is.

use mirdiff_mir::targets::wasm::{self, Conversion, FloatBinary, FloatUnary, IntBinary, IntUnary};
use mirdiff_mir::targets::wasm::{Lanes, ValType, WideOp};
use mirdiff_mir::{IntPredicate, Opcode as G};

use super::{Op, Step};
use crate::generic::{self, Lane};
use crate::program::{Place, Slot};

impl Step<'_, '_> {
    pub(super) fn arithmetic(&mut self, op: wasm::Op, ty: ValType) {
        use generic::Op::{Float, Int};
        use wasm::Op::*;
        let (bits, to) = (ty.bits(), self.result());
        let inputs @ [a, b, c] =
            [0, 1, 2].map(|index| self.inputs.get(index).map_or(Slot::ZERO, |input| input.slot));
        let lane = |opcode| Lane::new(opcode, bits, to, inputs);
        let test = |opcode, detail| Lane { bits: 32, detail, ..lane(opcode) };
        let last = match op {
            Select => generic::Op::Select(Lane { inputs: [c, a, b], ..lane(G::Select) }),
            IntUnary(op) => Int(lane(int_unary(op))),
            IntBinary(op) => self.int_binary(op, lane(int_binary(op))),
            Eqz => Int(test(G::ICmp, IntPredicate::Eq as u16)),
            IntCompare(predicate) => Int(test(G::ICmp, predicate as u16)),
            FloatUnary(op) => Float(lane(float_unary(op))),
            FloatBinary(op) => Float(lane(float_binary(op))),
            FloatCompare(predicate) => Float(test(G::FCmp, predicate as u16)),
            Convert(conversion, from) => return self.convert(conversion, from.bits(), bits),
            Wide(op) => return self.wide(op),
            Splat(lanes) => self.build_vector(lanes, |_, _| a),
            LaneWise(op, lanes) => self.build_vector(lanes, |step, index| {
                let [a, b] = [a, b].map(|vector| step.extract(lane_of(vector, lanes, index)));
                step.compute(int_binary(op), lanes.lane_bits(), a, b)
            }),
            ExtractLane { lanes, signed } => {
                let value = self.extract(lane_of(a, lanes, self.imm(1)));
                let extension = if signed { G::SExt } else { G::ZExt };
                Int(cast(extension, (value, lanes.lane_bits()), (to, bits)))
            }
            ReplaceLane(lanes) => {
                let vector = self.extract(self.inputs[0]);
                self.deposit(lane_of(vector, lanes, self.imm(1)), b);
                generic::Op::Move { to, from: vector }
            }
            _ => unreachable!("{op:?} is not arithmetic"),
        };
        self.decoder.emit(last);
    }

    /// Shift counts wrap, and the remainder of the least integer by -1 is 0.
    fn int_binary(&mut self, op: IntBinary, mut lane: Lane) -> generic::Op {
        let ([a, b, _], bits) = (lane.inputs, u32::from(lane.bits));
        match op {
            IntBinary::Shl | IntBinary::ShrS | IntBinary::ShrU => {
                lane.inputs[1] = self.extract(Place::low(b, bits.ilog2()));
            }
            IntBinary::RemS => {
                let [a, b] = [a, b].map(|input| self.widen(G::SExt, input, bits));
                let remainder = self.compute(G::SRem, 128, a, b);
                return generic::Op::Extract { to: lane.to, from: Place::low(remainder, bits) };
            }
            _ => {}
        }
        generic::Op::Int(lane)
    }

    fn convert(&mut self, conversion: Conversion, from_bits: u32, bits: u32) {
        use Conversion::*;
        use generic::Op::{Float, Int};
        let (from, to) = (self.input(0), self.result());
        let lane = |opcode| cast(opcode, (from, from_bits), (to, bits));
        let in_reg = |detail| Int(Lane { detail, ..lane(G::SExtInReg) });
        self.decoder.emit(match conversion {
            Wrap => generic::Op::Extract { to, from: Place::low(from, bits) },
            ExtendU | Reinterpret => generic::Op::Move { to, from },
            ExtendS => Int(lane(G::SExt)),
            Extend8 => in_reg(8),
            Extend16 => in_reg(16),
            Extend32 => in_reg(32),
            TruncS => Float(lane(G::FpToSi)),
            TruncU => Float(lane(G::FpToUi)),
            TruncSatS => Float(lane(G::FpToSiSat)),
            TruncSatU => Float(lane(G::FpToUiSat)),
            ConvertS => Float(lane(G::SiToFp)),
            ConvertU => Float(lane(G::UiToFp)),
            Demote => Float(lane(G::FpTrunc)),
            Promote => Float(lane(G::FpExt)),
        });
        if matches!(conversion, TruncS | TruncU) {
            self.decoder.emit(Op::TrapIfPoison(to));
        }
    }

    fn wide(&mut self, op: WideOp) {
        let [a, b] = [0, 1].map(|side| match op {
            WideOp::MulS => self.widen(G::SExt, self.input(side), 64),
            WideOp::MulU => self.input(side),
            WideOp::Add | WideOp::Sub => {
                let whole = self.extract(self.inputs[2 * side]);
                self.deposit(lane_of(whole, Lanes::I64x2, 1), self.input(2 * side + 1));
                whole
            }
        });
        let opcode = match op {
            WideOp::Add => G::Add,
            WideOp::Sub => G::Sub,
            WideOp::MulS | WideOp::MulU => G::Mul,
        };
        let whole = self.compute(opcode, 128, a, b);
        for (half, result) in (0..).zip(&self.results) {
            let from = lane_of(whole, Lanes::I64x2, half);
            self.decoder.emit(generic::Op::Extract { to: result.slot, from });
        }
    }

    fn build_vector(&mut self, lanes: Lanes, lane: impl Fn(&mut Self, u32) -> Slot) -> generic::Op {
        let vector = self.decoder.temporaries(1);
        for index in 0..lanes.count() {
            let value = lane(self, index);
            self.deposit(lane_of(vector, lanes, index), value);
        }
        generic::Op::Move { to: self.result(), from: vector }
    }

    fn compute(&mut self, opcode: G, bits: u32, a: Slot, b: Slot) -> Slot {
        let to = self.decoder.temporaries(1);
        self.decoder.emit(generic::Op::Int(Lane::new(opcode, bits, to, [a, b, Slot::ZERO])));
        to
    }

    fn widen(&mut self, extension: G, from: Slot, bits: u32) -> Slot {
        let to = self.decoder.temporaries(1);
        self.decoder.emit(generic::Op::Int(cast(extension, (from, bits), (to, 128))));
        to
    }

    fn extract(&mut self, from: Place) -> Slot {
        let to = self.decoder.temporaries(1);
        self.decoder.emit(generic::Op::Extract { to, from });
        to
    }

    fn deposit(&mut self, to: Place, from: Slot) {
        self.decoder.emit(generic::Op::Deposit { to, from: Place::low(from, to.bits.into()) });
    }
}

/// An operation from one slot and width to another.
pub(super) fn cast(opcode: G, (from, from_bits): (Slot, u32), (to, bits): (Slot, u32)) -> Lane {
    let lane = Lane::new(opcode, from_bits, to, [from, Slot::ZERO, Slot::ZERO]);
    Lane { bits: bits as u8, ..lane }
}

fn lane_of(slot: Slot, lanes: Lanes, index: u32) -> Place {
    Place { slot, offset: (index * lanes.lane_bits()) as u8, bits: lanes.lane_bits() as u8 }
}

fn int_unary(op: IntUnary) -> G {
    match op {
        IntUnary::Clz => G::Ctlz,
        IntUnary::Ctz => G::Cttz,
        IntUnary::Popcnt => G::Ctpop,
    }
}

fn int_binary(op: IntBinary) -> G {
    match op {
        IntBinary::Add => G::Add,
        IntBinary::Sub => G::Sub,
        IntBinary::Mul => G::Mul,
        IntBinary::DivS => G::SDiv,
        IntBinary::DivU => G::UDiv,
        IntBinary::RemS => G::SRem,
        IntBinary::RemU => G::URem,
        IntBinary::And => G::And,
        IntBinary::Or => G::Or,
        IntBinary::Xor => G::Xor,
        IntBinary::Shl => G::Shl,
        IntBinary::ShrS => G::AShr,
        IntBinary::ShrU => G::LShr,
        IntBinary::Rotl => G::RotL,
        IntBinary::Rotr => G::RotR,
    }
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
