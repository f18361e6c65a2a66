//! Single instructions of any opcode, built from the opcode's shape.

use mirdiff_mir::{
    FloatPredicate, InstFlags, IntPredicate, Opcode, Operand, Position, Shape, Traits, Ty, VReg,
};
use smallvec::{SmallVec, smallvec};

use super::Builder;
use super::emit::reads;
use crate::Choose;
use crate::numbers::ones;

impl Builder<'_> {
    pub fn instruction(&mut self) {
        let opcode = self.source.pick(&self.swarm.opcodes);
        self.build(opcode);
    }

    /// Repeats a recent instruction with new flags, and perhaps with its inputs exchanged or a
    /// narrower access: what a rule that compares instructions could take for the same.
    pub fn twin(&mut self) {
        let copyable = |b: &Self, value| {
            let def = b.function.unique_def(value).map(|def| def.inst);
            def.is_some_and(|inst| {
                let opcode = b.function.opcode(inst);
                opcode.is_generic() && !opcode.is(Traits::PHI) && b.function.def_count(inst) == 1
            })
        };
        let Some(value) = self.existing(copyable) else { return };
        let original = self.function.unique_def(value).expect("just found").inst;
        let (opcode, ty) = (self.function.opcode(original), self.ty(value));
        let twin = self.function.duplicate(original, Position::End(self.block));
        let (result, flags) = (self.function.add_vreg(ty), self.flags(opcode));
        self.function.set_operand(twin, 0, Operand::def(result));
        self.function.set_flags(twin, flags);
        if opcode.desc().shape == Some(Shape::Binary)
            && !opcode.is(Traits::TRAPS)
            && self.source.one_in(3)
        {
            self.function.edit_operands(twin, |operands| operands.swap(1, 2));
        }
        if let [mem] = self.function.mem_operands_mut(twin)
            && opcode.desc().shape == Some(Shape::ExtendingLoad)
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

    /// Appends an instruction with this opcode, and whatever its inputs need. Returns its first result.
    pub fn build(&mut self, opcode: Opcode) -> VReg {
        use Shape::*;
        match opcode.desc().shape.expect("a generic opcode") {
            FloatUnary | FloatBinary | FloatTernary | CopySign | FloatScale | FloatCompare
            | FloatClass | FloatExtend | FloatTruncate | FloatToInt | IntToFloat => {
                self.build_float(opcode)
            }
            Bitcast | Merge | Unmerge | Extract | Insert => self.build_regrouping(opcode),
            BuildVector | BuildVectorTrunc | Concat | ExtractLane | InsertLane
            | ExtractSubvector | InsertSubvector | Shuffle | Compress | Reduce | FloatReduce
            | OrderedReduce => self.build_vector(opcode),
            PtrAdd | PtrToInt | IntToPtr | AssertAlign => self.build_pointer(opcode),
            Extend | Truncate | InReg => self.build_resizing(opcode),
            _ => self.build_int(opcode),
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

    fn several(&mut self, opcode: Opcode, results: &[Ty], inputs: &[VReg]) -> VReg {
        let inst = self.emit(opcode, InstFlags::empty(), results, &reads(inputs));
        self.result(inst, 0)
    }

    fn with_imm(&mut self, opcode: Opcode, ty: Ty, inputs: &[VReg], imm: u32) -> VReg {
        let mut inputs = reads(inputs);
        inputs.push(Operand::Imm(imm.into()));
        self.op_with(opcode, ty, &inputs)
    }

    fn build_int(&mut self, opcode: Opcode) -> VReg {
        use Shape::*;
        let mut ty = self.int_ty();
        let bits = ty.lane_bits();
        match opcode.desc().shape.expect("a generic opcode") {
            shape @ (Binary | DivRem) if opcode.is(Traits::TRAPS) => {
                let inputs = [self.value(ty), self.divisor(ty)];
                if shape == DivRem {
                    self.several(opcode, &[ty, ty], &inputs)
                } else {
                    self.op(opcode, ty, &inputs)
                }
            }
            Binary => {
                let inputs = self.pair(ty);
                self.op(opcode, ty, &inputs)
            }
            Shift => {
                let inputs = [self.value(ty), self.amount(ty)];
                self.op(opcode, ty, &inputs)
            }
            Funnel => {
                let ([a, b], amount) = (self.pair(ty), self.amount(ty));
                self.op(opcode, ty, &[a, b, amount])
            }
            BitField => {
                let start = self.source.range(0, bits - 1);
                let (width, field_ty) =
                    (self.source.range(1, bits - start), Ty::scalar(bits.max(8)));
                let inputs = [
                    self.value(ty.lane()),
                    self.constant(field_ty, start.into()),
                    self.constant(field_ty, width.into()),
                ];
                self.op(opcode, ty.lane(), &inputs)
            }
            Count => {
                let (input, result) = (self.value(ty), self.amount_ty(ty));
                self.op(opcode, result, &[input])
            }
            shape @ (Overflow | Carry) => {
                let (flag, [a, b]) = (self.boolean_ty(ty), self.pair(ty));
                if shape == Overflow {
                    return self.several(opcode, &[ty, flag], &[a, b]);
                }
                let flag = flag.with_lane_bits(1);
                let carry = self.value(flag);
                self.several(opcode, &[ty, flag], &[a, b, carry])
            }
            FixedPoint => {
                // Without saturation an overflow is undefined, so small factors serve better.
                let saturates = matches!(opcode, Opcode::SMulFixSat | Opcode::UMulFixSat);
                let limit = 1 << (bits / 2).min(16).saturating_sub(1);
                let inputs = if saturates {
                    self.pair(ty)
                } else {
                    [(); 2].map(|()| self.below_power_of_two(ty, limit))
                };
                let scale = self.source.range(0, bits - 1);
                self.with_imm(opcode, ty, &inputs, scale)
            }
            Compare => {
                let (result, [a, b]) = (self.boolean_ty(ty), self.pair(ty));
                let predicate = Operand::IntPredicate(self.source.pick(IntPredicate::ALL));
                self.op_with(opcode, result, &[predicate, Operand::read(a), Operand::read(b)])
            }
            ThreeWay => {
                let (result, inputs) = (self.scalar_ty().lane_bits().max(2), self.pair(ty));
                self.op(opcode, ty.with_lane_bits(result), &inputs)
            }
            Select => {
                let lanes = if self.source.one_in(4) { 1 } else { ty.lanes() };
                let condition = if self.source.one_in(3) {
                    self.value(Ty::S1.with_lanes(lanes))
                } else {
                    self.condition(lanes)
                };
                let [a, b] = self.pair(ty);
                self.op(opcode, ty, &[condition, a, b])
            }
            _ => {
                if opcode == Opcode::Bswap {
                    ty = ty.with_lane_bits(bits.next_multiple_of(16));
                }
                let input = self.value(ty);
                self.op(opcode, ty, &[input])
            }
        }
    }

    fn build_resizing(&mut self, opcode: Opcode) -> VReg {
        let (narrow, wide) = self.narrow_and_wide();
        let extends = opcode.desc().shape == Some(Shape::Extend);
        let (from, to) = if extends { (narrow, wide) } else { (wide, narrow) };
        let input = match opcode {
            // An assertion has to be true.
            Opcode::AssertZext | Opcode::AssertSext => {
                let extend = if opcode == Opcode::AssertZext { Opcode::ZExt } else { Opcode::SExt };
                let input = self.defined(narrow);
                self.plain(extend, wide, &[input])
            }
            _ => self.value(from),
        };
        if opcode.desc().shape == Some(Shape::InReg) {
            return self.with_imm(opcode, wide, &[input], narrow.lane_bits());
        }
        self.op(opcode, to, &[input])
    }

    fn build_pointer(&mut self, opcode: Opcode) -> VReg {
        let (pointer, index) = (self.pointer_ty(), self.index_ty());
        let number = if self.source.one_in(2) { self.scalar_ty() } else { index };
        match opcode {
            Opcode::PtrToInt => {
                let input = self.value(pointer);
                self.op(opcode, number, &[input])
            }
            Opcode::IntToPtr => {
                let input = self.value(number);
                self.op(opcode, pointer, &[input])
            }
            Opcode::AssertAlign => {
                let zeros = self.source.range(1, 5);
                let inputs = [self.defined(pointer), self.constant(index, !ones(zeros))];
                let aligned = self.plain(Opcode::PtrMask, pointer, &inputs);
                self.with_imm(opcode, pointer, &[aligned], 1 << zeros)
            }
            _ => {
                let is_any = self.source.one_in(2);
                let offset = if is_any { self.value(index) } else { self.any_constant(index) };
                let base = self.value(pointer);
                self.op(opcode, pointer, &[base, offset])
            }
        }
    }

    fn build_float(&mut self, opcode: Opcode) -> VReg {
        use Shape::*;
        let (ty, desc) = (self.float_ty(), opcode.desc());
        let int = ty.with_lane_bits(self.scalar_ty().lane_bits());
        match desc.shape.expect("a generic opcode") {
            shape @ (FloatExtend | FloatTruncate) => {
                let (narrow, wide) = self.source.pick(&[(32, 64), (16, 32), (16, 64)]);
                let (from, to) = if shape == FloatExtend { (narrow, wide) } else { (wide, narrow) };
                let input = self.float_value(ty.with_lane_bits(from));
                self.op(opcode, ty.with_lane_bits(to), &[input])
            }
            FloatToInt => {
                // Older releases round only scalars.
                let lanes =
                    if matches!(opcode, Opcode::LRound | Opcode::LlRound) { 1 } else { ty.lanes() };
                let input = self.float_value(ty.with_lanes(lanes));
                self.op(opcode, int.with_lanes(lanes), &[input])
            }
            IntToFloat => {
                let input = self.value(int);
                self.op(opcode, ty, &[input])
            }
            FloatScale => {
                let exponent_ty =
                    if opcode == Opcode::FPowI { Ty::S32 } else { ty.with_lane_bits(32) };
                let inputs = [self.float_value(ty), self.value(exponent_ty)];
                self.op(opcode, ty, &inputs)
            }
            FloatCompare => {
                let predicate = Operand::FloatPredicate(self.source.pick(FloatPredicate::ALL));
                let (result, a, b) =
                    (self.boolean_ty(ty), self.float_value(ty), self.float_value(ty));
                self.op_with(opcode, result, &[predicate, Operand::read(a), Operand::read(b)])
            }
            FloatClass => {
                let (input, classes) = (self.float_value(ty), self.source.bits(10) as u32);
                self.with_imm(opcode, ty.with_lane_bits(1), &[input], classes)
            }
            _ => {
                let inputs: SmallVec<[_; 3]> =
                    desc.uses.iter().map(|_| self.float_value(ty)).collect();
                self.op(opcode, ty, &inputs)
            }
        }
    }

    pub fn values(&mut self, ty: Ty, count: u32) -> SmallVec<[VReg; 8]> {
        (0..count).map(|_| self.value(ty)).collect()
    }

    /// A scalar, and the number of equal pieces of it, with their type.
    fn whole_and_pieces(&mut self) -> (Ty, u32, Ty) {
        let (bits, count) = (self.scalar_ty().lane_bits(), self.source.pick(&[2, 2, 2, 4, 3]));
        let divides =
            bits.is_multiple_of(count) && (bits * count > Ty::MAX_BITS || self.source.one_in(2));
        let piece = if divides { bits / count } else { bits.min(Ty::MAX_BITS / count) };
        (Ty::scalar(piece * count), count, Ty::scalar(piece))
    }

    fn build_regrouping(&mut self, opcode: Opcode) -> VReg {
        let (mut whole, mut count, mut piece) = self.whole_and_pieces();
        let offset = self.source.range(0, whole.bits() - piece.bits());
        match opcode {
            Opcode::Merge => {
                let inputs = self.values(piece, count);
                self.op(opcode, whole, &inputs)
            }
            Opcode::Unmerge => {
                let ty = self.int_ty();
                if ty.is_vector() {
                    let halves = ty.lanes().is_multiple_of(2) && self.source.one_in(2);
                    count = if halves { 2 } else { ty.lanes() };
                    (whole, piece) = (ty, ty.with_lanes(ty.lanes() / count));
                }
                let (input, results): (_, SmallVec<[_; 8]>) =
                    (self.value(whole), smallvec![piece; count as usize]);
                self.several(opcode, &results, &[input])
            }
            Opcode::Extract => {
                let input = self.value(whole);
                self.with_imm(opcode, piece, &[input], offset)
            }
            Opcode::Insert => {
                let inputs = [self.value(whole), self.value(piece)];
                self.with_imm(opcode, whole, &inputs, offset)
            }
            _ => {
                let (mut from, mut to) = (whole, piece.with_lanes(count));
                if self.source.one_in(2) {
                    (from, to) = (from.with_lanes(2), to.with_lanes(2 * count));
                }
                if self.source.one_in(2) {
                    (from, to) = (to, from);
                }
                let input = self.value(from);
                self.op(opcode, to, &[input])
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

    fn build_vector(&mut self, opcode: Opcode) -> VReg {
        use Shape::*;
        let ty = self.vector_ty();
        let (lanes, double) = (ty.lanes(), ty.with_lanes(2 * ty.lanes()));
        let start = lanes * self.source.range(0, 1);
        let (result, inputs) = match opcode.desc().shape.expect("a generic opcode") {
            BuildVector => (ty, self.values(ty.lane(), lanes)),
            BuildVectorTrunc => {
                let (narrow, wide) = self.narrow_and_wide();
                (narrow.with_lanes(lanes), self.values(wide.lane(), lanes))
            }
            Concat => (double, self.values(ty, 2)),
            ExtractLane => (ty.lane(), smallvec![self.value(ty), self.lane_index(lanes)]),
            InsertLane => {
                (ty, smallvec![self.value(ty), self.value(ty.lane()), self.lane_index(lanes)])
            }
            ExtractSubvector => {
                let input = self.value(double);
                return self.with_imm(opcode, ty, &[input], start);
            }
            InsertSubvector => {
                let inputs = [self.value(double), self.value(ty)];
                return self.with_imm(opcode, double, &inputs, start);
            }
            Shuffle => {
                let result = self.source.pick(&[ty, ty, double, ty.with_lanes(2)]);
                let ([a, b], mask) = (self.pair(ty), self.shuffle_mask(result.lanes(), lanes));
                return self.op_with(opcode, result, &[Operand::read(a), Operand::read(b), mask]);
            }
            Compress => {
                (ty, smallvec![self.value(ty), self.value(ty.with_lane_bits(1)), self.value(ty)])
            }
            Reduce => (ty.lane(), self.values(ty, 1)),
            shape => {
                let ty = ty.with_lane_bits(self.swarm.float_bits);
                let start = (shape == OrderedReduce).then(|| self.float_value(ty.lane()));
                (ty.lane(), start.into_iter().chain([self.float_value(ty)]).collect())
            }
        };
        self.op(opcode, result, &inputs)
    }
}
