//! Lowers generic instructions, shape by shape. Vectors are unrolled into lanes.
//!
//! Typed registers are in SSA form, so a register is simply the places of its lanes. Copies, shuffles
//! and truncations then take no operation at all.

mod access;
mod float;
mod integer;
mod reshape;

use mirdiff_mir::text::Syntax;
use mirdiff_mir::{Inst, InstFlags, Opcode, Operand, Ordering, ScalarKind, Shape, Ty};
use smallvec::{SmallVec, smallvec};

use crate::lower::{Builder, Decoded, Decoder};
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Op, Place, When};
use crate::{Halt, Ub};

/// The lanes of a value, or any run of bits in several places. The lowest comes first.
pub(crate) type Lanes = SmallVec<[Place; 4]>;

/// One lane of an arithmetic instruction.
#[derive(Clone, Copy)]
pub(crate) struct Lane {
    pub opcode: Opcode,
    is_float: bool,
    pub flags: InstFlags,
    /// The first `count` are inputs.
    inputs: [Place; 3],
    count: usize,
    /// The width of the result.
    pub bits: u32,
    /// A predicate or an immediate.
    pub immediate: u32,
    /// Whether this is the second of two results.
    is_second: bool,
    /// True is all ones in a vector, and 1 elsewhere.
    in_vector: bool,
}

impl Lane {
    /// `opcode` on scalars, with no flags.
    pub fn new(opcode: Opcode, bits: u32, given: &[Place]) -> Self {
        let inputs = [0, 1, 2].map(|index| given[index.min(given.len() - 1)]);
        let (flags, count) = (InstFlags::empty(), given.len());
        Self {
            opcode,
            is_float: float::is_float(opcode),
            flags,
            inputs,
            count,
            bits,
            immediate: 0,
            is_second: false,
            in_vector: false,
        }
    }

    /// Other targets give their arithmetic its meaning through this too.
    pub fn lower(&self, code: &mut Builder) -> Decoded<Place> {
        if self.is_float { float::lower(code, self) } else { Ok(integer::lower(code, self)) }
    }

    fn boolean(&self, code: &mut Builder, holds: Place) -> Place {
        code.resize(Sign::of(self.in_vector), holds, self.bits)
    }
}

/// One instruction that is being lowered.
pub(crate) struct Generic<'a, 'b> {
    pub decoder: &'b mut Decoder<'a>,
    inst: Inst,
    opcode: Opcode,
    operands: &'a [Operand],
}

pub(crate) fn lower(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    let mut generic = Generic::new(decoder, inst);
    if generic.operands.iter().any(|operand| operand.as_reg().is_some_and(|reg| reg.is_undef())) {
        return Err("a generic operand is marked `undef`".into());
    }
    match generic.opcode.desc().shape {
        Some(shape) => generic.shape(shape),
        None => generic.copy(),
    }
}

impl<'a, 'b> Generic<'a, 'b> {
    pub fn new(decoder: &'b mut Decoder<'a>, inst: Inst) -> Self {
        let function = decoder.function;
        Self { decoder, inst, opcode: function.opcode(inst), operands: function.operands(inst) }
    }

    pub fn ty(&self, index: usize) -> Ty {
        self.decoder.function.ty(self.operands[index].as_vreg().expect("verified"))
    }

    #[inline]
    pub fn input(&mut self, index: usize) -> Lanes {
        match self.decoder.lanes(self.operands[index].as_vreg().expect("verified")) {
            // A copy of a known size is no call of `memcpy`.
            &[only] => Lanes::from_buf_and_len([only; _], 1),
            lanes => Lanes::from_slice(lanes),
        }
    }

    #[inline]
    pub fn scalar(&mut self, index: usize) -> Place {
        self.decoder.lanes(self.operands[index].as_vreg().expect("verified"))[0]
    }

    fn imm(&self, index: usize) -> u32 {
        self.operands[index].as_imm().expect("verified") as u32
    }

    /// The flags that mean something for this opcode.
    fn flags(&self) -> InstFlags {
        let flags = self.decoder.function.flags(self.inst);
        if flags.is_empty() { flags } else { flags & self.opcode.desc().flags }
    }

    /// Gives the result at `index` its lanes.
    #[inline]
    pub fn define(&mut self, index: usize, lanes: &[Place]) -> Decoded {
        let (function, reg) =
            (self.decoder.function, self.operands[index].as_vreg().expect("verified"));
        debug_assert!(lanes.len() == self.ty(index).lanes() as usize, "{}", self.opcode);
        debug_assert!(lanes[0].bits() == self.ty(index).lane_bits(), "{}", self.opcode);
        // LLVM believes these flags of any result, such as that of a select.
        let claims = function.flags(self.inst) & (InstFlags::FAST_MATH - InstFlags::INEXACT);
        if claims.is_empty()
            || self.opcode.desc().flags.contains(claims)
            || function.def_count(self.inst) != 1
            || self.opcode.desc().shape.is_none()
        {
            self.decoder.define(reg, lanes);
            return Ok(());
        }
        let claimed = self.lanewise(
            Lane { flags: claims, ..Lane::new(Opcode::Copy, 0, lanes.split_at(1).0) },
            self.ty(index),
            &[lanes],
        )?;
        self.decoder.define(reg, &claimed);
        Ok(())
    }

    fn shape(&mut self, shape: Shape) -> Decoded {
        use Shape::*;
        match shape {
            Undef => {
                let ty = self.ty(0);
                let lanes: Lanes =
                    (0..ty.lanes()).map(|_| self.decoder.code.undefined(ty.lane_bits())).collect();
                self.define(0, &lanes)
            }
            Constant | FloatConstant | FrameIndex | GlobalValue | ConstantPool | JumpTable => {
                let value = match self.operands[1] {
                    Operand::Int(value) | Operand::Float(value) => value.unsigned(),
                    ref address => self.decoder.address(address)?.into(),
                };
                let bits = self.ty(0).bits();
                let value = self.decoder.code.constant(bits, value);
                self.define(0, &[value])
            }
            Branch | CondBranch | TableBranch | Trap | Fence => self.control(shape),
            Reduce | FloatReduce | OrderedReduce => self.reduce(),
            Bitcast | Merge | Unmerge | Extract | Insert | BuildVector | BuildVectorTrunc
            | Concat | ExtractLane | InsertLane | ExtractSubvector | InsertSubvector | Shuffle
            | Compress => self.reshape(shape),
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
            | MemZero => self.access(shape),
            _ => self.arithmetic(shape),
        }
    }

    fn control(&mut self, shape: Shape) -> Decoded {
        let block = self.operands.iter().find_map(Operand::as_block);
        match shape {
            Shape::Branch => self.decoder.code.emit(Op::Jump(block.expect("verified"))),
            Shape::CondBranch => {
                let condition = self.conditions(0)[0];
                self.decoder.jump_if(condition, true, block.expect("verified"));
            }
            Shape::TableBranch => {
                let Operand::JumpTable(table) = self.operands[1] else { unreachable!("verified") };
                // The first operand must be the table's own address.
                let (pointer, address) = (self.scalar(0), self.decoder.address(&self.operands[1])?);
                let differs =
                    self.decoder.code.with_number(Integer::NotEqual, pointer, address.into());
                self.decoder.code.promise_not(differs, Ub::Assertion);
                let (index, targets) =
                    (self.scalar(2), &self.decoder.function.frame.jump_tables[table]);
                self.decoder.jump_table(index, targets, false);
            }
            Shape::Trap => self.decoder.code.emit(Op::Halt(Halt::Trapped)),
            _ => {
                // The operands are LLVM's numbers for an ordering and a scope, in which 0 is one thread.
                let ordering = match (self.imm(0), self.imm(1)) {
                    (_, 0) => None,
                    (4, _) => Some(Ordering::Acquire),
                    (5, _) => Some(Ordering::Release),
                    (6, _) => Some(Ordering::AcquireRelease),
                    _ => Some(Ordering::Sequential),
                };
                self.decoder.code.emit(Op::Fence { operand: Builder::zero(1), ordering });
            }
        }
        Ok(())
    }

    /// One bit for each lane of an input. In the original, a wider one must be false or true.
    fn conditions(&mut self, index: usize) -> Lanes {
        let (mut lanes, in_vector) = (self.input(index), self.ty(index).is_vector());
        let code = &mut self.decoder.code;
        for lane in lanes.iter_mut().filter(|lane| lane.bits() > 1) {
            if code.is_original {
                // Adding one to a lane of all ones makes it a scalar's boolean too.
                let number =
                    if in_vector { code.with_number(Integer::Add, *lane, 1) } else { *lane };
                let is_neither = code.reaches(number, 2);
                code.ub_if(is_neither, When::UnlessPoison, Ub::Boolean);
                *lane = lane.field(0, 1);
            } else {
                *lane = code.is_set(*lane);
            }
        }
        lanes
    }

    fn arithmetic(&mut self, shape: Shape) -> Decoded {
        let defs = self.opcode.desc().defs.len();
        let (mut inputs, mut count, mut immediate) = (<[Lanes; 3]>::default(), 0, 0);
        for index in defs..self.operands.len() {
            match self.operands[index] {
                Operand::Imm(align) if shape == Shape::AssertAlign => {
                    immediate = align.trailing_zeros()
                }
                Operand::Imm(value) => immediate = value as u32,
                Operand::IntPredicate(predicate) => immediate = predicate as u32,
                Operand::FloatPredicate(predicate) => immediate = predicate as u32,
                _ => {
                    let is_condition =
                        matches!((shape, count), (Shape::Select, 0) | (Shape::Carry, 2));
                    inputs[count] =
                        if is_condition { self.conditions(index) } else { self.input(index) };
                    count += 1;
                }
            }
        }
        if self.opcode == Opcode::PtrMask && self.ty(1).bits() != self.ty(2).bits() {
            return Err("a pointer mask of another width".into());
        }
        if shape == Shape::Count
            && self.decoder.function.context.syntax.contains(Syntax::ZERO_POISON)
        {
            immediate = integer::ZERO_IS_POISON;
        }
        let inputs = inputs.each_ref().map(|lanes| &lanes[..]);
        for def in 0..defs {
            let lane = Lane {
                flags: self.flags(),
                immediate,
                is_second: def == 1,
                ..Lane::new(self.opcode, 0, &inputs[0][..1])
            };
            let result = self.lanewise(lane, self.ty(def), &inputs[..count])?;
            self.define(def, &result)?;
        }
        Ok(())
    }

    /// Lowers `lane` for each lane of `ty`, on those of the inputs. A scalar input stands for every lane.
    #[inline]
    fn lanewise(&mut self, mut lane: Lane, ty: Ty, inputs: &[&[Place]]) -> Decoded<Lanes> {
        if lane.is_float && self.has_other_float_format() {
            return Err("a float that is not in an IEEE format".into());
        }
        if lane.is_float && !matches!(self.opcode, Opcode::ReduceFAdd | Opcode::ReduceFMul) {
            lane.flags = self.decoder.program.promises.in_effect(
                lane.opcode,
                lane.flags,
                self.decoder.code.is_original,
            );
        } else if lane.is_float && !self.decoder.code.is_original {
            lane.flags -= InstFlags::INEXACT | InstFlags::NSZ;
        }
        (lane.bits, lane.count, lane.in_vector) = (ty.lane_bits(), inputs.len(), ty.is_vector());
        let mut result = Lanes::new();
        for index in 0..ty.lanes() as usize {
            for (input, lanes) in lane.inputs.iter_mut().zip(inputs) {
                *input = lanes[index.min(lanes.len() - 1)];
            }
            result.push(lane.lower(&mut self.decoder.code)?);
        }
        Ok(result)
    }

    /// `opcode` without flags, for a result of type `ty`.
    pub fn apply(&mut self, opcode: Opcode, ty: Ty, inputs: &[&[Place]]) -> Decoded<Lanes> {
        self.lanewise(Lane::new(opcode, 0, &inputs[0][..1]), ty, inputs)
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

    fn reduce(&mut self) -> Decoded {
        use Opcode::*;
        let opcode = match self.opcode {
            ReduceAdd => Add,
            ReduceMul => Mul,
            ReduceAnd => And,
            ReduceOr => Or,
            ReduceXor => Xor,
            ReduceSMin => SMin,
            ReduceSMax => SMax,
            ReduceUMin => UMin,
            ReduceUMax => UMax,
            ReduceFAdd | ReduceSeqFAdd => FAdd,
            ReduceFMul | ReduceSeqFMul => FMul,
            ReduceFMin => FMinNum,
            ReduceFMax => FMaxNum,
            ReduceFMinimum => FMinimum,
            _ => FMaximum,
        };
        let mut flags = self.flags();
        // These two add and multiply in any order.
        if matches!(self.opcode, ReduceFAdd | ReduceFMul) {
            flags |= InstFlags::REASSOC;
        }
        let lanes: Lanes = (1..self.operands.len()).flat_map(|index| self.input(index)).collect();
        let mut total: Lanes = smallvec![lanes[0]];
        for &next in &lanes[1..] {
            total = self.lanewise(
                Lane { flags, ..Lane::new(opcode, 0, &total) },
                self.ty(1).lane(),
                &[&total, &[next]],
            )?;
        }
        let result = self.apply(AnyExt, self.ty(0), &[&total])?;
        self.define(0, &result)
    }
}
