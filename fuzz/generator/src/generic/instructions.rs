//! Single instructions of any opcode, built from the opcode's shape.

use mirdiff_mir::{
    FloatPredicate, IntPredicate, Opcode, Operand, Position, Shape, Traits, Ty, VReg,
};
use smallvec::{SmallVec, smallvec};

use super::Builder;
use super::emit::{Inputs, reads, with_imm, with_predicate};
use crate::Choose;
use crate::numbers::ones;

/// The opcodes that compute a value from values, by the function that chooses their operands.
pub(super) enum Family {
    Int,
    Resizing,
    Pointer,
    Regrouping,
    Float,
    Vector,
}

impl Family {
    pub fn of(opcode: Opcode) -> Option<Self> {
        use Shape::*;
        Some(match opcode.desc().shape? {
            Identity | Unary | Binary | Shift | Funnel | BitField | Count | DivRem | Overflow
            | Carry | FixedPoint | Compare | ThreeWay | Select => Self::Int,
            Extend | Truncate | InReg => Self::Resizing,
            PtrAdd | PtrToInt | IntToPtr | AssertAlign => Self::Pointer,
            Bitcast | Merge | Unmerge | Extract | Insert => Self::Regrouping,
            FloatUnary | FloatBinary | FloatTernary | CopySign | FloatScale | FloatCompare
            | FloatClass | FloatExtend | FloatTruncate | FloatToInt | IntToFloat => Self::Float,
            BuildVector | BuildVectorTrunc | Concat | ExtractLane | InsertLane
            | ExtractSubvector | InsertSubvector | Shuffle | Compress | Reduce | FloatReduce
            | OrderedReduce => Self::Vector,
            _ => return None,
        })
    }
}

/// The types of an instruction's results, and its inputs.
type Draft = (SmallVec<[Ty; 2]>, Inputs);

fn one(result: Ty, inputs: Inputs) -> Draft {
    (smallvec![result], inputs)
}

impl Builder<'_> {
    pub fn instruction(&mut self) {
        let opcode = self.source.pick(&self.swarm.opcodes);
        let shape = opcode.desc().shape.expect("a generic opcode");
        let (results, inputs) = match Family::of(opcode).expect("the swarm has no others") {
            Family::Int => self.int_draft(opcode, shape),
            Family::Resizing => self.resizing_draft(opcode, shape),
            Family::Pointer => self.pointer_draft(shape),
            Family::Regrouping => self.regrouping_draft(shape),
            Family::Float => self.float_draft(opcode, shape),
            Family::Vector => self.vector_draft(shape),
        };
        let flags = self.flags(opcode);
        self.emit(opcode, flags, &results, &inputs);
    }

    /// Repeats a recent instruction with new flags, and perhaps with its inputs exchanged or a
    /// narrower access: what a rule that compares instructions could take for the same.
    pub fn twin(&mut self) {
        let copyable = |b: &Self, value| {
            let Some(def) = b.function.unique_def(value) else { return false };
            let opcode = b.function.opcode(def.inst);
            opcode.is_generic() && !opcode.is(Traits::PHI) && b.function.def_count(def.inst) == 1
        };
        let Some(value) = self.existing(copyable) else { return };
        let original = self.function.unique_def(value).expect("just found").inst;
        let (opcode, ty) = (self.function.opcode(original), self.ty(value));
        let twin = self.function.duplicate(original, Position::End(self.block));
        let (result, flags) = (self.function.add_vreg(ty), self.flags(opcode));
        self.function.set_operand(twin, 0, Operand::def(result));
        self.function.set_flags(twin, flags);
        let shape = opcode.desc().shape;
        if shape == Some(Shape::Binary) && !opcode.is(Traits::TRAPS) && self.source.one_in(3) {
            self.function.edit_operands(twin, |operands| operands.swap(1, 2));
        }
        if let [mem] = self.function.mem_operands_mut(twin)
            && shape == Some(Shape::ExtendingLoad)
            && !ty.is_vector()
            && self.source.one_in(2)
        {
            mem.ty = Some(Ty::S8);
        }
        self.scope.push(result);
        self.set_maybe_undefined(result);
        if !ty.holds_pointers() {
            let opcode = self.source.pick(&[Opcode::And, Opcode::Or, Opcode::Sub, Opcode::Xor]);
            if self.source.one_in(3) {
                let condition = self.condition(1);
                self.op(Opcode::Select, ty, &[condition, value, result]);
            } else {
                self.op(opcode, ty, &[value, result]);
            }
        }
    }

    /// Two inputs of one type: now and then the same twice, or with a constant on the left.
    pub fn pair(&mut self, ty: Ty) -> [VReg; 2] {
        let a = self.non_constant(ty);
        match self.source.below(16) {
            0..=5 => [a, self.any_constant(ty)],
            6..=12 => [a, self.value(ty)],
            13 => [a, a],
            14 => [self.value(ty), a],
            _ => [self.any_constant(ty), self.value(ty)],
        }
    }

    /// The type of a comparison's result, or of a carry: usually one bit for each lane.
    pub fn boolean_ty(&mut self, ty: Ty) -> Ty {
        let wide = if ty.is_vector() { ty.lane_bits() } else { 32 };
        ty.with_lane_bits(if self.source.one_in(6) { wide } else { 1 })
    }

    fn int_draft(&mut self, opcode: Opcode, shape: Shape) -> Draft {
        use Shape::*;
        let ty = self.int_ty();
        let bits = ty.lane_bits();
        match shape {
            DivRem => (smallvec![ty, ty], reads(&[self.value(ty), self.divisor(ty)])),
            Binary if opcode.is(Traits::TRAPS) => {
                one(ty, reads(&[self.value(ty), self.divisor(ty)]))
            }
            Binary => one(ty, reads(&self.pair(ty))),
            Shift => one(ty, reads(&[self.value(ty), self.amount(ty)])),
            Funnel => {
                let [a, b] = self.pair(ty);
                one(ty, reads(&[a, b, self.amount(ty)]))
            }
            BitField => {
                let start = self.source.range(0, bits - 1);
                let (width, value) = (self.source.range(1, bits - start), self.value(ty.lane()));
                let [start, width] =
                    [start, width].map(|n| self.constant(Ty::scalar(bits.max(8)), n.into()));
                one(ty.lane(), reads(&[value, start, width]))
            }
            Count => {
                let input = self.value(ty);
                one(self.amount_ty(ty), reads(&[input]))
            }
            Overflow => (smallvec![ty, self.boolean_ty(ty)], reads(&self.pair(ty))),
            Carry => {
                let (flag, [a, b]) = (self.boolean_ty(ty).with_lane_bits(1), self.pair(ty));
                (smallvec![ty, flag], reads(&[a, b, self.value(flag)]))
            }
            FixedPoint => {
                // Without saturation an overflow is undefined, so small factors serve better.
                let limit = 1 << (bits / 2).min(16).saturating_sub(1);
                let inputs = match opcode {
                    Opcode::SMulFixSat | Opcode::UMulFixSat => self.pair(ty),
                    _ => [(); 2].map(|()| self.below_power_of_two(ty, limit)),
                };
                one(ty, with_imm(&inputs, self.source.range(0, bits - 1)))
            }
            Compare => {
                let (result, inputs) = (self.boolean_ty(ty), self.pair(ty));
                let predicate = Operand::IntPredicate(self.source.pick(IntPredicate::ALL));
                one(result, with_predicate(predicate, inputs))
            }
            ThreeWay => {
                let result = ty.with_lane_bits(self.scalar_ty().lane_bits().max(2));
                one(result, reads(&self.pair(ty)))
            }
            Select => {
                let lanes = if self.source.one_in(4) { 1 } else { ty.lanes() };
                let (is_any, flag) = (self.source.one_in(3), Ty::S1.with_lanes(lanes));
                let condition = if is_any { self.value(flag) } else { self.condition(lanes) };
                let [a, b] = self.pair(ty);
                one(ty, reads(&[condition, a, b]))
            }
            _ if opcode == Opcode::Bswap => {
                let ty = ty.with_lane_bits(bits.next_multiple_of(16));
                one(ty, self.values(ty, 1))
            }
            _ => one(ty, self.values(ty, 1)),
        }
    }

    fn resizing_draft(&mut self, opcode: Opcode, shape: Shape) -> Draft {
        let (narrow, wide) = self.narrow_and_wide();
        match (shape, opcode) {
            (Shape::Extend, _) => one(wide, self.values(narrow, 1)),
            (Shape::Truncate, _) => one(narrow, self.values(wide, 1)),
            // An assertion has to be true.
            (_, Opcode::AssertZext | Opcode::AssertSext) => {
                let extend = if opcode == Opcode::AssertZext { Opcode::ZExt } else { Opcode::SExt };
                let input = self.defined(narrow);
                one(wide, with_imm(&[self.plain(extend, wide, &[input])], narrow.lane_bits()))
            }
            _ => one(wide, with_imm(&[self.value(wide)], narrow.lane_bits())),
        }
    }

    fn pointer_draft(&mut self, shape: Shape) -> Draft {
        let (pointer, index) = (self.pointer_ty(), self.index_ty());
        let number = if self.source.one_in(2) { self.scalar_ty() } else { index };
        match shape {
            Shape::PtrToInt => one(number, self.values(pointer, 1)),
            Shape::IntToPtr => one(pointer, self.values(number, 1)),
            Shape::AssertAlign => {
                let zeros = self.source.range(1, 5);
                let inputs = [self.defined(pointer), self.constant(index, !ones(zeros))];
                one(pointer, with_imm(&[self.plain(Opcode::PtrMask, pointer, &inputs)], 1 << zeros))
            }
            _ => {
                let is_any = self.source.one_in(2);
                let offset = if is_any { self.value(index) } else { self.any_constant(index) };
                one(pointer, reads(&[self.value(pointer), offset]))
            }
        }
    }

    fn float_draft(&mut self, opcode: Opcode, shape: Shape) -> Draft {
        use Shape::*;
        let ty = self.float_ty();
        let int = ty.with_lane_bits(self.scalar_ty().lane_bits());
        match shape {
            FloatExtend | FloatTruncate => {
                let (narrow, wide) = self.source.pick(&[(32, 64), (16, 32), (16, 64)]);
                let (from, to) = if shape == FloatExtend { (narrow, wide) } else { (wide, narrow) };
                one(ty.with_lane_bits(to), reads(&[self.float_value(ty.with_lane_bits(from))]))
            }
            // Older releases round only scalars.
            FloatToInt if matches!(opcode, Opcode::LRound | Opcode::LlRound) => {
                one(int.lane(), reads(&[self.float_value(ty.lane())]))
            }
            FloatToInt => one(int, reads(&[self.float_value(ty)])),
            IntToFloat => one(ty, self.values(int, 1)),
            FloatScale => {
                let lanes = if opcode == Opcode::FPowI { 1 } else { ty.lanes() };
                one(ty, reads(&[self.float_value(ty), self.value(Ty::S32.with_lanes(lanes))]))
            }
            FloatCompare => {
                let predicate = Operand::FloatPredicate(self.source.pick(FloatPredicate::ALL));
                let result = self.boolean_ty(ty);
                one(result, with_predicate(predicate, [self.float_value(ty), self.float_value(ty)]))
            }
            FloatClass => {
                let (input, classes) = (self.float_value(ty), self.source.bits(10) as u32);
                one(ty.with_lane_bits(1), with_imm(&[input], classes))
            }
            _ => one(
                ty,
                opcode.desc().uses.iter().map(|_| Operand::read(self.float_value(ty))).collect(),
            ),
        }
    }

    fn values(&mut self, ty: Ty, count: u32) -> Inputs {
        (0..count).map(|_| Operand::read(self.value(ty))).collect()
    }

    fn regrouping_draft(&mut self, shape: Shape) -> Draft {
        let (bits, mut count) = (self.scalar_ty().lane_bits(), self.source.pick(&[2, 2, 2, 4, 3]));
        let divides =
            bits.is_multiple_of(count) && (bits * count > Ty::MAX_BITS || self.source.one_in(2));
        let bits = if divides { bits / count } else { bits.min(Ty::MAX_BITS / count) };
        let (mut whole, mut piece) = (Ty::scalar(bits * count), Ty::scalar(bits));
        let offset = self.source.range(0, whole.bits() - piece.bits());
        match shape {
            Shape::Merge => one(whole, self.values(piece, count)),
            Shape::Unmerge => {
                let ty = self.int_ty();
                if ty.is_vector() {
                    let halves = ty.lanes().is_multiple_of(2) && self.source.one_in(2);
                    count = if halves { 2 } else { ty.lanes() };
                    (whole, piece) = (ty, ty.with_lanes(ty.lanes() / count));
                }
                (smallvec![piece; count as usize], self.values(whole, 1))
            }
            Shape::Extract => one(piece, with_imm(&[self.value(whole)], offset)),
            Shape::Insert => one(whole, with_imm(&[self.value(whole), self.value(piece)], offset)),
            _ => {
                let (mut few, mut many) = (whole, piece.with_lanes(count));
                if self.source.one_in(2) {
                    (few, many) = (few.with_lanes(2), many.with_lanes(2 * count));
                }
                let (from, to) = if self.source.one_in(2) { (many, few) } else { (few, many) };
                one(to, self.values(from, 1))
            }
        }
    }

    /// An index into `lanes`: mostly a constant in range.
    pub fn lane_index(&mut self, lanes: u32) -> VReg {
        let ty = self.index_ty();
        let index = match self.source.below(16) {
            0..=11 => self.source.range(0, lanes - 1).into(),
            12 | 13 => return self.below_power_of_two(ty, lanes),
            14 => self.source.pick(&[lanes.into(), u128::MAX, 1 << 32, 1 << 31]),
            _ => return self.value(ty),
        };
        self.constant(ty, index)
    }

    /// A mask that picks `lanes` from two vectors of `from` lanes, often in runs.
    pub fn shuffle_mask(&mut self, lanes: u32, from: u32) -> Operand {
        let (step, mut next) = (self.source.pick(&[1, 1, 0, 2]), 0);
        let mask = (0..lanes).map(|lane| {
            if lane % from == 0 {
                next = from * self.source.range(0, 1);
            }
            let index = match self.source.below(8) {
                6 => self.source.range(0, 2 * from - 1) as i32,
                7 if self.swarm.has_undef => -1,
                _ => (next % (2 * from)) as i32,
            };
            next += step;
            index
        });
        let mask = mask.collect();
        Operand::ShuffleMask(self.function.add_mask(mask))
    }

    fn vector_draft(&mut self, shape: Shape) -> Draft {
        use Shape::*;
        let ty = self.vector_ty();
        let (lane, lanes, double) = (ty.lane(), ty.lanes(), ty.with_lanes(2 * ty.lanes()));
        let start = lanes * self.source.range(0, 1);
        let float = ty.with_lane_bits(self.swarm.float_bits);
        match shape {
            BuildVector => one(ty, self.values(lane, lanes)),
            BuildVectorTrunc => {
                let (narrow, wide) = self.narrow_and_wide();
                one(narrow.with_lanes(lanes), self.values(wide.lane(), lanes))
            }
            Concat => one(double, self.values(ty, 2)),
            ExtractLane => one(lane, reads(&[self.value(ty), self.lane_index(lanes)])),
            InsertLane => {
                one(ty, reads(&[self.value(ty), self.value(lane), self.lane_index(lanes)]))
            }
            ExtractSubvector => one(ty, with_imm(&[self.value(double)], start)),
            InsertSubvector => one(double, with_imm(&[self.value(double), self.value(ty)], start)),
            Shuffle => {
                let result = self.source.pick(&[ty, ty, double, ty.with_lanes(2)]);
                let ([a, b], mask) = (self.pair(ty), self.shuffle_mask(result.lanes(), lanes));
                one(result, smallvec![Operand::read(a), Operand::read(b), mask])
            }
            Compress => one(ty, reads(&[ty, ty.with_lane_bits(1), ty].map(|ty| self.value(ty)))),
            Reduce => one(lane, self.values(ty, 1)),
            FloatReduce => one(float.lane(), reads(&[self.float_value(float)])),
            _ => one(float.lane(), reads(&[float.lane(), float].map(|ty| self.float_value(ty)))),
        }
    }
}
