//! The rules for the types of generic instructions, shape by shape.

use super::{Check, require};
use crate::{AccessFlags, Function, Inst, MemOperand, Opcode, Operand, ScalarKind, Shape, Ty};

/// An instruction whose operands are known to be of the right kinds.
struct Typed<'a> {
    function: &'a Function,
    inst: Inst,
    opcode: Opcode,
    operands: &'a [Operand],
}

pub(super) fn check(function: &Function, inst: Inst) -> Check {
    let opcode = function.opcode(inst);
    let Some(shape) = opcode.desc().shape else { return Ok(()) };
    let operands = function.operands(inst);
    let is_extra =
        |operand: &Operand| operand.is_implicit() || matches!(operand, Operand::RegMask(_));
    require(!operands.iter().any(is_extra), "a generic instruction has an implicit operand")?;
    let typed = Typed { function, inst, opcode, operands };
    typed.check_lanewise(shape)?;
    typed.check_sizes(shape)?;
    typed.check_memory(shape)
}

impl Typed<'_> {
    fn ty(&self, index: usize) -> Ty {
        self.function.ty(self.operands[index].as_vreg().expect("the kinds were checked"))
    }

    fn kind(&self, index: usize) -> ScalarKind {
        self.function.vreg(self.operands[index].as_vreg().expect("the kinds were checked")).kind
    }

    fn imm(&self, index: usize) -> i64 {
        self.operands[index].as_imm().expect("the kinds were checked")
    }

    fn types(&self) -> impl Iterator<Item = Ty> {
        self.operands.iter().filter_map(Operand::as_vreg).map(|reg| self.function.ty(reg))
    }

    /// Most shapes work lane by lane, on numbers.
    fn check_lanewise(&self, shape: Shape) -> Check {
        use Shape::*;
        let pointers = match shape {
            Unary | Binary | Shift | Funnel | BitField | Count | DivRem | Overflow | Carry
            | FixedPoint | InReg | Extend | Truncate | FloatUnary | FloatBinary | FloatTernary
            | CopySign | FloatCompare | FloatClass | FloatExtend | FloatTruncate | FloatToInt
            | IntToFloat | ThreeWay => 0,
            // A bit for each register operand that holds pointers.
            PtrAdd => 0b011,
            PtrToInt => 0b10,
            IntToPtr => 0b01,
            Compare if self.ty(2).holds_pointers() => 0b110,
            Compare => 0,
            _ => return Ok(()),
        };
        let lanes = self.ty(0).lanes();
        for (index, ty) in self.types().enumerate() {
            require(ty.lanes() == lanes, "operands differ in their number of lanes")?;
            let wants_pointer = pointers >> index & 1 == 1;
            require(
                ty.holds_pointers() == wants_pointer,
                "a pointer stands for a number, or the reverse",
            )?;
        }
        Ok(())
    }

    fn check_sizes(&self, shape: Shape) -> Check {
        use Shape::*;
        let inputs = self.operands.len().saturating_sub(1) as u64;
        let ty = |index| self.ty(index);
        let (lane_bits, bits) =
            (|index| ty(index).lane_bits(), |index| u64::from(ty(index).bits()));
        let within = |start: i64, len: u64, whole: u64| start >= 0 && start as u64 + len <= whole;
        let lanes = |index| u64::from(ty(index).lanes());
        let same_lane = |a, b| ty(a).lane() == ty(b).lane();
        match shape {
            Constant | FloatConstant => {
                let (Operand::Int(value) | Operand::Float(value)) = self.operands[1] else {
                    return Ok(());
                };
                require(
                    !ty(0).is_vector() && value.bits() == ty(0).bits(),
                    "the constant has another size",
                )
            }
            FrameIndex | GlobalValue | ConstantPool | JumpTable | TableBranch | Prefetch
            | BlockAddress | IndirectBranch | StackSave | StackRestore | VaStart => {
                require(ty(0).is_pointer(), "an address is not a pointer")
            }
            StackAlloc => require(
                ty(0).is_pointer() && ty(1).is_scalar() && (self.imm(2) as u64).count_ones() <= 1,
                "expected an address, a scalar size and a power of two",
            ),
            Unary if self.opcode == Opcode::Bswap => {
                require(lane_bits(0) % 16 == 0, "a byte swap needs an even number of bytes")
            }
            BitField => require(!ty(0).is_vector(), "a bit field is taken from a vector"),
            FixedPoint => {
                require(within(self.imm(3), 0, lane_bits(0).into()), "the scale exceeds the width")
            }
            InReg => require(
                (1..lane_bits(0).into()).contains(&self.imm(2)),
                "the size must be below the width, and not 0",
            ),
            AssertAlign => require(self.imm(2) > 0, "the alignment must be positive"),
            Extend | FloatExtend => require(lane_bits(0) > lane_bits(1), "an extension must widen"),
            Truncate | FloatTruncate => {
                require(lane_bits(0) < lane_bits(1), "a truncation must narrow")
            }
            ThreeWay => require(lane_bits(0) >= 2, "a three-way result needs two bits"),
            Select => require(
                ty(1).is_scalar() || lanes(1) == lanes(0) && !ty(1).holds_pointers(),
                "the condition must be a scalar, or a lane for each lane",
            ),
            FloatScale => {
                require(!ty(2).is_vector() || lanes(2) == lanes(0), "the exponent has other lanes")
            }
            CondBranch => require(ty(0).is_scalar(), "the condition is not a scalar"),
            Bitcast => require(
                (ty(0) != ty(1) || self.kind(0) != self.kind(1))
                    && bits(0) == bits(1)
                    && ty(0).is_pointer() == ty(1).is_pointer(),
                "a bitcast must change the type, keep the size, and not make or unmake a pointer",
            ),
            Merge => require(
                !ty(0).is_vector() && !ty(1).is_vector() && bits(0) == inputs * bits(1),
                "a merge joins scalars into a scalar of their total size",
            ),
            Unmerge => {
                let source = self.operands.len() - 1;
                let splits_lanes = ty(0).is_vector() && !ty(source).is_vector();
                require(
                    inputs >= 2 && bits(source) == inputs * bits(0) && !splits_lanes,
                    "the pieces do not make up the whole",
                )
            }
            Extract => require(
                bits(0) < bits(1) && within(self.imm(2), bits(0), bits(1)),
                "the piece is not inside the whole",
            ),
            Insert => require(
                bits(2) < bits(0) && within(self.imm(3), bits(2), bits(0)),
                "the piece is not inside the whole",
            ),
            BuildVector => {
                require(ty(0).lane() == ty(1) && lanes(0) == inputs, "the inputs are not the lanes")
            }
            BuildVectorTrunc => require(
                ty(1).is_scalar() && lane_bits(1) > lane_bits(0) && lanes(0) == inputs,
                "there must be one wider scalar for each lane",
            ),
            Concat => require(
                ty(1).is_vector() && same_lane(0, 1) && lanes(0) == inputs * lanes(1),
                "the pieces do not make up the whole",
            ),
            ExtractLane => require(
                ty(1).is_vector() && ty(0) == ty(1).lane() && ty(2).is_scalar(),
                "expected a vector, its lane type and a scalar index",
            ),
            InsertLane => require(
                ty(0).is_vector() && ty(2) == ty(0).lane() && ty(3).is_scalar(),
                "expected a vector, its lane type and a scalar index",
            ),
            ExtractSubvector | InsertSubvector => {
                let (piece, at) =
                    if shape == ExtractSubvector { (0, self.imm(2)) } else { (2, self.imm(3)) };
                let fits =
                    within(at, lanes(piece), lanes(1)) && (at as u64).is_multiple_of(lanes(piece));
                require(
                    ty(piece).is_vector() && same_lane(piece, 1) && fits,
                    "the piece is not an aligned part of the whole",
                )
            }
            Shuffle => {
                let Operand::ShuffleMask(mask) = self.operands[3] else { return Ok(()) };
                let mask = self.function.mask(mask);
                require(
                    same_lane(0, 1) && mask.len() as u64 == lanes(0),
                    "the mask does not make the result",
                )?;
                require(
                    mask.iter().all(|&lane| (-1..2 * lanes(1) as i64).contains(&lane.into())),
                    "a mask index is out of range",
                )
            }
            Compress => {
                require(ty(0).is_vector() && lanes(2) == lanes(0), "the mask has other lanes")
            }
            Reduce | FloatReduce => require(
                ty(0).is_scalar() && lane_bits(0) >= lane_bits(1),
                "the result is not a scalar that holds a lane",
            ),
            OrderedReduce => require(ty(0) == ty(2).lane(), "the result is not of the lane type"),
            _ => Ok(()),
        }
    }

    fn check_memory(&self, shape: Shape) -> Check {
        use Shape::*;
        let mem = self.function.mem_operands(self.inst);
        let (load, store) = (AccessFlags::LOAD, AccessFlags::STORE);
        let (value, address, direction) = match shape {
            Load | ExtendingLoad | FloatExtendingLoad | IndexedLoad | IndexedExtendingLoad => {
                (0, 1, load)
            }
            Store | FloatTruncatingStore => (0, 1, store),
            IndexedStore => (1, 2, store),
            ReadModifyWrite | CompareExchange => (0, 1, load | store),
            CompareExchangeWithSuccess => (0, 2, load | store),
            MemCopy | MemCopyInline | MemSet | MemSetInline | MemZero => {
                return self.check_block_operation(shape, mem);
            }
            _ => {
                return require(
                    mem.is_empty() || matches!(shape, Prefetch | VaStart),
                    "a memory operand has no access",
                );
            }
        };
        require(self.ty(address).is_pointer(), "an address is not a pointer")?;
        let [MemOperand { flags, ty: Some(stored), .. }] = *mem else {
            return Err("an access needs one memory operand, with a size");
        };
        require(flags.contains(direction), "the memory operand has the wrong direction")?;
        let value = self.ty(value);
        match shape {
            ExtendingLoad | IndexedExtendingLoad => {
                let lanewise = !value.is_vector() || stored.lanes() == value.lanes();
                require(
                    stored.bits() < value.bits() && lanewise,
                    "an extending load must widen, lane by lane",
                )
            }
            FloatExtendingLoad | FloatTruncatingStore => require(
                stored.bits() < value.bits() && stored.lanes() == value.lanes(),
                "the float in memory must be the narrower, lane by lane",
            ),
            ReadModifyWrite | CompareExchange | CompareExchangeWithSuccess => require(
                stored.bits() == value.bits() && (shape == ReadModifyWrite || !value.is_vector()),
                "an atomic update changes the size",
            ),
            _ => require(stored.bytes() <= value.bytes(), "the access is wider than the value"),
        }
    }

    fn check_block_operation(&self, shape: Shape, mem: &[MemOperand]) -> Check {
        let copies = matches!(shape, Shape::MemCopy | Shape::MemCopyInline);
        let length = if shape == Shape::MemZero { 1 } else { 2 };
        require(
            self.ty(0).is_pointer() && (!copies || self.ty(1).is_pointer()),
            "an address is not a pointer",
        )?;
        require(
            self.ty(length).is_scalar() && (copies || self.ty(1).is_scalar()),
            "a length or a byte is not a scalar",
        )?;
        let directions = mem.iter().map(|mem| mem.flags & (AccessFlags::LOAD | AccessFlags::STORE));
        let expected =
            [AccessFlags::STORE, AccessFlags::LOAD].into_iter().take(if copies { 2 } else { 1 });
        require(
            directions.eq(expected),
            "expected a store operand, and for a copy a load operand after it",
        )
    }
}
