//! Decodes generic instructions, shape by shape.

use mirdiff_mir::text::Syntax;
use mirdiff_mir::{Inst, InstFlags, Int, IntPredicate, Opcode, Operand, ScalarKind, Shape, Ty};

use super::float::float_operands;
use super::float_format::Format;
use super::{Lane, Op};
use crate::decode::{Decoded, Decoder};
use crate::program::{self, Place, Slot};
use crate::{Halt, value::mask};

/// A typed register: a slot for each lane.
#[derive(Clone, Copy)]
pub(super) struct Typed {
    pub slot: Slot,
    pub ty: Ty,
}

impl Typed {
    /// The slot of a lane. A scalar stands for every lane.
    pub fn lane(self, index: u32) -> Slot {
        if self.ty.is_vector() { self.slot.lane(index) } else { self.slot }
    }

    pub fn places(self) -> impl DoubleEndedIterator<Item = Place> + Clone {
        (0..self.ty.lanes()).map(move |lane| Place::low(self.slot.lane(lane), self.ty.lane_bits()))
    }
}

/// One instruction that is being decoded.
pub(super) struct Generic<'a, 'b> {
    pub decoder: &'b mut Decoder<'a>,
    pub inst: Inst,
    pub opcode: Opcode,
    pub operands: &'a [Operand],
}

pub(crate) fn decode(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    let function = decoder.function;
    let (opcode, operands) = (function.opcode(inst), function.operands(inst));
    if operands.iter().any(|operand| operand.as_reg().is_some_and(|reg| reg.is_undef())) {
        return Err("a generic operand is marked `undef`".into());
    }
    let mut generic = Generic { decoder, inst, opcode, operands };
    match opcode.desc().shape {
        Some(shape) => generic.shape(shape)?,
        None => generic.copy(),
    }
    // LLVM believes these flags of any result, such as that of a select.
    let claims = function.flags(inst) & (InstFlags::FAST_MATH - InstFlags::INEXACT);
    if !claims.is_empty()
        && !opcode.desc().flags.contains(claims)
        && function.def_count(inst) == 1
        && opcode != Opcode::Copy
    {
        let result = generic.reg(0);
        generic.lanewise(Opcode::Copy, claims, result, &[result], 0)?;
    }
    Ok(())
}

impl Generic<'_, '_> {
    pub fn reg(&mut self, index: usize) -> Typed {
        let reg = self.operands[index].as_vreg().expect("verified");
        Typed { slot: self.decoder.slot(reg), ty: self.decoder.function.ty(reg) }
    }

    pub fn imm(&self, index: usize) -> i64 {
        self.operands[index].as_imm().expect("verified")
    }

    pub fn temporary(&mut self, ty: Ty) -> Typed {
        Typed { slot: self.decoder.temporaries(ty.lanes()), ty }
    }

    /// The flags that mean something for this opcode.
    pub fn flags(&self) -> InstFlags {
        self.decoder.function.flags(self.inst) & self.opcode.desc().flags
    }

    fn shape(&mut self, shape: Shape) -> Decoded {
        use Shape::*;
        match shape {
            Undef => {
                let result = self.reg(0);
                self.undefine(result);
            }
            Constant | FloatConstant | FrameIndex | GlobalValue | ConstantPool | JumpTable => {
                let result = self.reg(0);
                let value = match self.operands[1] {
                    Operand::Int(value) | Operand::Float(value) => value,
                    ref address => {
                        Int::new(result.ty.bits(), self.decoder.address(address)?.into())
                    }
                };
                // In SSA form nothing else writes the slot, so it needs no operation.
                self.decoder.program.presets.push((result.slot, value.unsigned()));
            }
            Extend if self.opcode == Opcode::AnyExt => {
                let (result, input) = (self.reg(0), self.reg(1));
                self.any_extend(result, input);
            }
            Identity if self.opcode == Opcode::FoldBarrier => self.copy(),
            Branch => {
                self.decoder.emit(program::Op::Jump(self.operands[0].as_block().expect("verified")))
            }
            CondBranch => {
                let condition = self.reg(0);
                self.check_boolean(condition);
                self.decoder.emit(program::Op::JumpIf(
                    condition.slot,
                    self.operands[1].as_block().expect("verified"),
                ));
            }
            TableBranch => {
                let (index, Operand::JumpTable(table)) = (self.reg(2), self.operands[1]) else {
                    unreachable!("verified")
                };
                // The first operand must be the table's own address.
                let (pointer, address) = (self.reg(0), self.decoder.address(&self.operands[1])?);
                let expected = self.constant(pointer.ty, address.into());
                let differs = self.compare(IntPredicate::Ne, pointer, expected)?;
                self.lanewise(Opcode::AssertZext, InstFlags::empty(), differs, &[differs], 0)?;
                let targets = &self.decoder.function.frame.jump_tables[table];
                self.decoder.jump_table(index.slot, targets, None);
            }
            Trap => self.decoder.emit(program::Op::Halt(Halt::Trapped)),
            Fence => self.decoder.emit(Op::Fence),
            Reduce | FloatReduce | OrderedReduce => self.reduce()?,
            Bitcast | Merge | Unmerge | Extract | Insert | BuildVector | BuildVectorTrunc
            | Concat | ExtractLane | InsertLane | ExtractSubvector | InsertSubvector | Shuffle
            | Compress => {
                self.reshape(shape)?;
            }
            Load
            | ExtendingLoad
            | Store
            | FloatExtendingLoad
            | FloatTruncatingStore
            | IndexedLoad
            | IndexedExtendingLoad
            | IndexedStore
            | ReadModifyWrite
            | CompareExchange
            | CompareExchangeWithSuccess
            | MemCopy
            | MemCopyInline
            | MemSet
            | MemSetInline
            | MemZero => self.access(shape)?,
            _ => self.arithmetic(shape)?,
        }
        Ok(())
    }

    fn arithmetic(&mut self, shape: Shape) -> Decoded {
        let defs = self.opcode.desc().defs.len();
        let mut inputs = smallvec::SmallVec::<[Typed; 3]>::new();
        let mut detail = 0;
        for index in defs..self.operands.len() {
            match self.operands[index] {
                Operand::Imm(align) if shape == Shape::AssertAlign => {
                    detail = align.trailing_zeros() as u16
                }
                Operand::Imm(value) => detail = value as u16,
                Operand::IntPredicate(predicate) => detail = predicate as u16,
                Operand::FloatPredicate(predicate) => detail = predicate as u16,
                _ => inputs.push(self.reg(index)),
            }
        }
        match shape {
            Shape::Select => self.check_boolean(inputs[0]),
            Shape::Count => {
                let syntax = self.decoder.function.context.syntax;
                detail = syntax.contains(Syntax::ZERO_POISON).into();
            }
            Shape::Carry => self.check_boolean(inputs[2]),
            Shape::PtrAdd
                if self.opcode == Opcode::PtrMask && inputs[0].ty.bits() != inputs[1].ty.bits() =>
            {
                return Err("a pointer mask of another width".into());
            }
            _ => {}
        }
        for def in 0..defs {
            let opcode = match (self.opcode, def) {
                (Opcode::SDivRem, 0) => Opcode::SDiv,
                (Opcode::SDivRem, _) => Opcode::SRem,
                (Opcode::UDivRem, 0) => Opcode::UDiv,
                (Opcode::UDivRem, _) => Opcode::URem,
                (opcode, _) => opcode,
            };
            let result = self.reg(def);
            self.lanewise(opcode, self.flags(), result, &inputs, detail + def as u16)?;
        }
        Ok(())
    }

    /// Emits `opcode` once for each lane of `result`.
    pub fn lanewise(
        &mut self,
        opcode: Opcode,
        flags: InstFlags,
        result: Typed,
        inputs: &[Typed],
        detail: u16,
    ) -> Decoded {
        use Shape::*;
        let op: fn(Lane) -> Op = match opcode.desc().shape {
            Some(Select) => Op::Select,
            Some(Identity) => Op::Freeze,
            None
            | Some(
                FloatUnary | FloatBinary | FloatTernary | CopySign | FloatScale | FloatCompare
                | FloatClass | FloatExtend | FloatTruncate | FloatToInt | IntToFloat,
            ) => {
                let (count, gives_float) = float_operands(opcode);
                let mut floats = inputs[..count].iter().chain(gives_float.then_some(&result));
                if let Some(odd) = floats.find(|float| !Format::is_modelled(float.ty.lane_bits())) {
                    return Err(format!("a float of {} bits", odd.ty.lane_bits()));
                }
                if self.has_other_float_format() {
                    return Err("a float that is not in an IEEE format".into());
                }
                Op::Float
            }
            _ => Op::Int,
        };
        let input_bits =
            [0, inputs.len().min(2) - 1].map(|index| inputs[index].ty.lane_bits() as u8);
        let (bits, in_vector) = (result.ty.lane_bits() as u8, result.ty.is_vector());
        for lane in 0..result.ty.lanes() {
            let inputs = [0, 1, 2]
                .map(|index| inputs.get(index).map_or(Slot::ZERO, |input| input.lane(lane)));
            let to = result.lane(lane);
            self.decoder.emit(op(Lane {
                opcode,
                flags,
                to,
                inputs,
                bits,
                input_bits,
                detail,
                in_vector,
            }));
        }
        Ok(())
    }

    /// Whether the instruction names a float such as `bf16`, whose size does not tell its format.
    fn has_other_float_format(&self) -> bool {
        let function = self.decoder.function;
        let is_other =
            |kind| !matches!(kind, ScalarKind::Any | ScalarKind::Int | ScalarKind::Float);
        let mut regs = self.operands.iter().filter_map(Operand::as_vreg);
        function.context.syntax.contains(Syntax::TYPED_SCALARS)
            && (regs.any(|reg| is_other(function.vreg(reg).kind))
                || function.mem_operands(self.inst).iter().any(|mem| is_other(mem.kind)))
    }

    /// Emits a comparison, and returns its one-bit result.
    pub fn compare(&mut self, predicate: IntPredicate, a: Typed, b: Typed) -> Decoded<Typed> {
        let holds = self.temporary(a.ty.with_lane_bits(1));
        self.lanewise(Opcode::ICmp, InstFlags::empty(), holds, &[a, b], predicate as u16)?;
        Ok(holds)
    }

    pub fn constant(&mut self, ty: Ty, value: u128) -> Typed {
        Typed { slot: self.decoder.preset_slot(value & mask(ty.lane_bits())), ty: ty.lane() }
    }

    pub fn check_boolean(&mut self, condition: Typed) {
        let truth = if condition.ty.is_vector() { condition.ty.lane_bits() as u8 } else { 1 };
        let is_original = self.decoder.program.is_original;
        for place in condition.places().filter(|place| is_original && place.bits > 1) {
            self.decoder.emit(Op::CheckBoolean { slot: place.slot, truth });
        }
    }

    pub fn undefine(&mut self, result: Typed) {
        for place in result.places() {
            self.decoder.emit(Op::Undefined { to: place.slot, bits: place.bits });
        }
    }

    pub fn any_extend(&mut self, result: Typed, input: Typed) {
        self.undefine(result);
        for (to, from) in result.places().zip(input.places()) {
            self.decoder.emit(Op::Deposit { to: Place { bits: from.bits, ..to }, from });
        }
        self.spread_poison(result);
    }

    fn reduce(&mut self) -> Decoded {
        use Opcode::*;
        let (opcode, mut flags) = match self.opcode {
            ReduceAdd => (Add, InstFlags::empty()),
            ReduceMul => (Mul, InstFlags::empty()),
            ReduceAnd => (And, InstFlags::empty()),
            ReduceOr => (Or, InstFlags::empty()),
            ReduceXor => (Xor, InstFlags::empty()),
            ReduceSMin => (SMin, InstFlags::empty()),
            ReduceSMax => (SMax, InstFlags::empty()),
            ReduceUMin => (UMin, InstFlags::empty()),
            ReduceUMax => (UMax, InstFlags::empty()),
            // These two add and multiply in any order.
            ReduceFAdd => (FAdd, InstFlags::REASSOC),
            ReduceFMul => (FMul, InstFlags::REASSOC),
            ReduceSeqFAdd => (FAdd, InstFlags::empty()),
            ReduceSeqFMul => (FMul, InstFlags::empty()),
            ReduceFMin => (FMinNum, InstFlags::empty()),
            ReduceFMax => (FMaxNum, InstFlags::empty()),
            ReduceFMinimum => (FMinimum, InstFlags::empty()),
            _ => (FMaximum, InstFlags::empty()),
        };
        flags |= self.flags();
        let inputs: smallvec::SmallVec<[_; 2]> =
            (1..self.operands.len()).map(|index| self.reg(index)).collect();
        let (result, ty) = (self.reg(0), inputs[0].ty.lane());
        let mut lanes = inputs
            .iter()
            .flat_map(|input| input.places())
            .map(|place| Typed { slot: place.slot, ty });
        let mut total = lanes.next().expect("a value has a lane");
        for lane in lanes {
            let next = self.temporary(ty);
            self.lanewise(opcode, flags, next, &[total, lane], 0)?;
            total = next;
        }
        self.any_extend(result, total);
        Ok(())
    }
}
