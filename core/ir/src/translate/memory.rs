//! Stack objects, loads, stores and atomic operations.

use mirdiff_mir::text::ir::IrType;
use mirdiff_mir::{
    AccessFlags, MemOperand, Opcode, Operand, Ordering, StackKind, StackObject, Ty, VReg,
};
use smallvec::smallvec;

use super::Translator;
use super::metadata::Metadata;
use crate::builder::{Known, Regs, plain};
use crate::leaves::{align_at, leaves};
use crate::scanner::Name;
use crate::stop::{Read, Stop, require};
use crate::transfer::STACK_ALIGN;

fn update_opcode(word: &str) -> Option<Opcode> {
    Some(match word {
        "xchg" => Opcode::AtomicXchg,
        "add" => Opcode::AtomicAdd,
        "sub" => Opcode::AtomicSub,
        "and" => Opcode::AtomicAnd,
        "nand" => Opcode::AtomicNand,
        "or" => Opcode::AtomicOr,
        "xor" => Opcode::AtomicXor,
        "max" => Opcode::AtomicMax,
        "min" => Opcode::AtomicMin,
        "umax" => Opcode::AtomicUMax,
        "umin" => Opcode::AtomicUMin,
        "fadd" => Opcode::AtomicFAdd,
        "fsub" => Opcode::AtomicFSub,
        "fmax" => Opcode::AtomicFMax,
        "fmin" => Opcode::AtomicFMin,
        "fmaximum" => Opcode::AtomicFMaximum,
        "fminimum" => Opcode::AtomicFMinimum,
        "uinc_wrap" => Opcode::AtomicUIncWrap,
        "udec_wrap" => Opcode::AtomicUDecWrap,
        "usub_cond" => Opcode::AtomicUSubCond,
        "usub_sat" => Opcode::AtomicUSubSat,
        _ => return None,
    })
}

fn natural_align(ty: &IrType) -> u32 {
    ty.align.min(1 << 31) as u32
}

impl Translator<'_> {
    pub(super) fn alloca(&mut self) -> Read<Regs> {
        if let word @ ("inalloca" | "swifterror") = self.text.peek_word() {
            return Err(Stop::no_model(format!("the attribute `{word}`")));
        }
        let ty = self.text.ty()?;
        require(ty.is_sized(), "a stack object has no size")?;
        let (mut count, mut align) = (None, natural_align(&ty));
        while self.text.eat_operand_comma() {
            if self.text.eat_word("align") {
                align = self.text.alignment()?;
            } else if self.text.eat_word("addrspace") {
                return Err(Stop::no_model("a pointer outside address space 0"));
            } else {
                count = Some(self.typed_value()?.reg()?);
            }
        }
        let name = match &self.result_name {
            Some(Name::Spelled(name)) => self.module.texts.alloca_name(name),
            _ => None,
        };
        let object = StackObject { name, ..StackObject::new(StackKind::Local, 0, align) };
        let known = count.map_or(Some(1), |count| Some(self.code.known_int(count)?.unsigned()));
        let (Some(known), true) = (known, self.blocks.is_in_entry()) else {
            return Ok(smallvec![self.dynamic_alloca(object, ty.bytes, count)]);
        };
        let bytes = u32::try_from(known.saturating_mul(ty.bytes.into()));
        let bytes = bytes.map_err(|_| Stop::no_model("a stack object of 4 GiB or more"))?;
        // Objects of no size still have addresses of their own.
        let slot = self
            .code
            .function
            .frame
            .stack
            .push(StackObject { bytes: bytes.max(1).into(), ..object });
        Ok(smallvec![self.code.constant(self.code.pointer_ty(), Known::Stack(slot))])
    }

    fn dynamic_alloca(&mut self, object: StackObject, stride: u64, count: Option<VReg>) -> VReg {
        let (code, step) = (&mut self.code, i128::from(STACK_ALIGN));
        code.function.frame.stack.push(StackObject { is_variable_sized: true, ..object });
        let ty = code.index_ty();
        let mut bytes = code.int(ty, stride.into());
        if let Some(count) = count {
            let count = code.resize(Opcode::ZExt, count, ty.bits());
            bytes = code.apply(Opcode::Mul, ty, &[bytes, count]);
        }
        for (opcode, number) in [(Opcode::Add, step - 1), (Opcode::And, -step)] {
            let number = code.int(ty, number);
            bytes = code.apply(opcode, ty, &[bytes, number]);
        }
        let align = Operand::Imm(if object.align > STACK_ALIGN { object.align.into() } else { 1 });
        code.define(Opcode::DynStackAlloc, code.pointer_ty(), &[Operand::read(bytes), align])
    }

    fn volatility(&mut self) -> AccessFlags {
        if self.text.eat_word("volatile") { AccessFlags::VOLATILE } else { AccessFlags::empty() }
    }

    /// Takes any `syncscope`, and tells whether that leaves out other threads.
    fn is_for_one_thread(&mut self) -> Read<bool> {
        if !self.text.eat_word("syncscope") {
            return Ok(false);
        }
        Ok(self.text.bracketed()?.contains("\"singlethread\""))
    }

    fn ordering(&mut self) -> Read<Ordering> {
        self.text.keyword(Ordering::from_name).ok_or_else(|| self.text.expected("an ordering"))
    }

    /// Reads what follows the operands of an access: a scope, so many orderings, the alignment and
    /// the metadata.
    fn access(
        &mut self,
        flags: AccessFlags,
        orderings: usize,
        ty: &IrType,
    ) -> Read<(MemOperand, Metadata)> {
        // An atomic access is aligned to its size, unless it says otherwise.
        let size = ty.bytes.clamp(1, 16).next_power_of_two() as u32;
        let mut access =
            MemOperand { flags, ..plain(if orderings == 0 { natural_align(ty) } else { size }) };
        access.is_single_thread = self.is_for_one_thread()?;
        for ordering in
            [&mut access.ordering, &mut access.failure_ordering].into_iter().take(orderings)
        {
            *ordering = Some(self.ordering()?);
        }
        if !self.module.has_threads {
            (access.ordering, access.failure_ordering) = (None, None);
        }
        if self.text.eat_option("align") {
            access.base_align = self.text.alignment()?;
        }
        let metadata = self.metadata()?;
        access.metadata = metadata.aliasing;
        access.flags.set(AccessFlags::INVARIANT, metadata.is_invariant);
        access.flags.set(AccessFlags::NON_TEMPORAL, metadata.is_non_temporal);
        Ok((access, metadata))
    }

    pub(super) fn load(&mut self) -> Read<Regs> {
        let (is_atomic, flags) = (self.text.eat_word("atomic"), self.volatility());
        let ty = self.text.ty()?;
        require(ty.is_sized(), "a value has the type of a function, or `void`")?;
        self.text.expect(",")?;
        let address = self.address()?;
        let (access, metadata) = self.access(flags, is_atomic.into(), &ty)?;
        let regs = self.load_value(&ty, address, access)?;
        Ok(regs.into_iter().map(|reg| self.code.promised(reg, &metadata.promise)).collect())
    }

    pub(super) fn store(&mut self) -> Read {
        let (is_atomic, flags) = (self.text.eat_word("atomic"), self.volatility());
        let value = self.typed_value()?;
        self.text.expect(",")?;
        let address = self.address()?;
        let (access, _) = self.access(flags, is_atomic.into(), &value.ty)?;
        self.store_value(&value.ty, &value.regs, address, access)
    }

    /// Loads each leaf on its own.
    pub(super) fn load_value(
        &mut self,
        ty: &IrType,
        address: VReg,
        access: MemOperand,
    ) -> Read<Regs> {
        let mut regs = Regs::new();
        for leaf in leaves(ty)? {
            let base_align = align_at(access.base_align, leaf.offset);
            let address = self.code.offset(address, leaf.offset);
            regs.push(self.code.load(leaf.ty, address, MemOperand { base_align, ..access }));
        }
        Ok(regs)
    }

    pub(super) fn store_value(
        &mut self,
        ty: &IrType,
        regs: &[VReg],
        address: VReg,
        access: MemOperand,
    ) -> Read {
        for (leaf, &reg) in leaves(ty)?.into_iter().zip(regs) {
            let base_align = align_at(access.base_align, leaf.offset);
            let address = self.code.offset(address, leaf.offset);
            self.code.store(reg, address, MemOperand { base_align, ..access });
        }
        Ok(())
    }

    /// With one thread, a weak exchange has no cause to fail where a strong one would not.
    pub(super) fn compare_exchange(&mut self) -> Read<Regs> {
        self.text.eat_word("weak");
        let (flags, address) = (self.volatility(), self.address()?);
        let (expected, new) = (self.next_value()?.reg()?, self.next_value()?);
        let (access, _) = self.access(flags, 2, &new.ty)?;
        let ty = self.code.ty(expected);
        let results = [ty, Ty::S1].map(|ty| self.code.function.add_vreg(ty));
        let (defs, inputs) =
            (results.map(Operand::def), [address, expected, new.reg()?].map(Operand::read));
        self.code.emit(Opcode::CmpXchgWithSuccess, &[&defs[..], &inputs].concat());
        self.code.describe_access(AccessFlags::LOAD | AccessFlags::STORE, ty, access);
        Ok(results.into())
    }

    pub(super) fn atomic_update(&mut self) -> Read<Regs> {
        let flags = self.volatility();
        let opcode =
            self.text.keyword(update_opcode).ok_or_else(|| self.text.expected("an operation"))?;
        let (address, operand) = (self.address()?, self.next_value()?);
        let (access, _) = self.access(flags, 1, &operand.ty)?;
        let ty = self.code.ty(operand.reg()?);
        let old = self.code.apply(opcode, ty, &[address, operand.reg()?]);
        self.code.describe_access(AccessFlags::LOAD | AccessFlags::STORE, ty, access);
        Ok(smallvec![old])
    }

    pub(super) fn fence(&mut self) -> Read {
        // `G_FENCE` takes LLVM's numbers for the ordering and the scope.
        let scope = if self.is_for_one_thread()? { 0 } else { 1 };
        let ordering = match self.ordering()? {
            Ordering::Acquire => 4,
            Ordering::Release => 5,
            Ordering::AcquireRelease => 6,
            Ordering::Sequential => 7,
            _ => return Err(Stop::invalid("a fence orders nothing")),
        };
        if self.module.has_threads {
            self.code.emit(Opcode::Fence, &[Operand::Imm(ordering), Operand::Imm(scope)]);
        }
        Ok(())
    }
}
