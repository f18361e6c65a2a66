//! Virtual registers, and the lists of their defs and uses.

use cranelift_entity::entity_impl;

use super::{Function, Inst};
use crate::{Operand, PhysReg, Reg, RegBank, RegClass, ScalarKind, Traits, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// Generic registers have a type, selected ones a class, and those at the border both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VRegData {
    pub ty: Option<Ty>,
    pub kind: ScalarKind,
    pub class: Option<RegClass>,
    /// The kind of register that a generic one is to become. It has no bearing on execution.
    pub bank: Option<RegBank>,
    /// On a stack machine: the value travels on the operand stack, and has no local.
    pub stackified: bool,
}

impl From<Ty> for VRegData {
    fn from(ty: Ty) -> Self {
        Self { ty: Some(ty), ..Self::default() }
    }
}

impl From<RegClass> for VRegData {
    fn from(class: RegClass) -> Self {
        Self { class: Some(class), ..Self::default() }
    }
}

/// What a register allocator has decided for a register. It has no bearing on execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assignment {
    pub reg: VReg,
    pub split_from: Option<VReg>,
    pub phys: Option<PhysReg>,
}

/// One operand of one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OperandRef {
    pub inst: Inst,
    pub index: usize,
}

/// The end of a list of indexes into the arena of operands.
const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct VRegNode {
    data: VRegData,
    first_use: u32,
    first_def: u32,
}

/// An operand's place in its register's list.
#[derive(Clone, Copy)]
pub(super) struct Link {
    inst: Inst,
    prev: u32,
    next: u32,
}

impl Link {
    pub(super) fn unlinked(inst: Inst) -> Self {
        Self { inst, prev: END, next: END }
    }
}

impl Function {
    #[inline]
    pub fn add_vreg(&mut self, data: impl Into<VRegData>) -> VReg {
        self.vregs.push(VRegNode { data: data.into(), first_use: END, first_def: END })
    }

    /// Every register that was ever added, in use or not.
    #[inline]
    pub fn vregs(&self) -> impl DoubleEndedIterator<Item = VReg> + ExactSizeIterator + use<> {
        self.vregs.keys()
    }

    #[inline]
    pub fn vreg(&self, reg: VReg) -> VRegData {
        self.vregs[reg].data
    }

    #[inline]
    pub fn vreg_mut(&mut self, reg: VReg) -> &mut VRegData {
        &mut self.vregs[reg].data
    }

    /// The type of a generic register.
    #[inline]
    pub fn ty(&self, reg: VReg) -> Ty {
        self.vreg(reg).ty.expect("not a generic register")
    }

    /// The operands that write `reg`, in no particular order.
    #[inline]
    pub fn defs(&self, reg: VReg) -> impl Iterator<Item = OperandRef> + '_ {
        self.list(self.vregs[reg].first_def)
    }

    /// The operands that name `reg` as an input, those of debug instructions included.
    #[inline]
    pub fn uses(&self, reg: VReg) -> impl Iterator<Item = OperandRef> + '_ {
        self.list(self.vregs[reg].first_use)
    }

    /// The uses of `reg` outside debug instructions.
    #[inline]
    pub fn real_uses(&self, reg: VReg) -> impl Iterator<Item = OperandRef> + '_ {
        self.uses(reg).filter(|at| !self.opcode(at.inst).is(Traits::DEBUG))
    }

    /// The def of a register that has exactly one.
    #[inline]
    pub fn unique_def(&self, reg: VReg) -> Option<OperandRef> {
        let mut defs = self.defs(reg);
        let first = defs.next();
        if defs.next().is_none() { first } else { None }
    }

    /// Makes every use of `old` read `new`.
    pub fn replace_uses(&mut self, old: VReg, new: VReg) {
        while old != new && self.vregs[old].first_use != END {
            let at = self.operand_ref(self.vregs[old].first_use);
            self.edit_reg(at.inst, at.index, |operand| operand.reg = Reg::Virtual(new));
        }
    }

    #[inline]
    fn list(&self, head: u32) -> impl Iterator<Item = OperandRef> + '_ {
        let present = |entry: u32| Some(entry).filter(|&entry| entry != END);
        std::iter::successors(present(head), move |&entry| present(self.links[entry as usize].next))
            .map(|entry| self.operand_ref(entry))
    }

    #[inline]
    fn operand_ref(&self, entry: u32) -> OperandRef {
        let inst = self.links[entry as usize].inst;
        OperandRef { inst, index: entry as usize - self.insts[inst].first_operand() }
    }

    /// The head of the list that the operand in `entry` belongs on, if it is a virtual register.
    #[inline]
    fn head(&mut self, entry: usize) -> Option<&mut u32> {
        let Operand::Reg(operand) = self.operands[entry] else { return None };
        let node = &mut self.vregs[operand.vreg()?];
        Some(if operand.is_def() { &mut node.first_def } else { &mut node.first_use })
    }

    #[inline]
    pub(super) fn link(&mut self, entry: usize) {
        let Some(head) = self.head(entry) else { return };
        let next = std::mem::replace(head, entry as u32);
        (self.links[entry].prev, self.links[entry].next) = (END, next);
        if next != END {
            self.links[next as usize].prev = entry as u32;
        }
    }

    #[inline]
    pub(super) fn unlink(&mut self, entry: usize) {
        let Link { prev, next, .. } = self.links[entry];
        let Some(head) = self.head(entry) else { return };
        if prev == END {
            *head = next;
        } else {
            self.links[prev as usize].next = next;
        }
        if next != END {
            self.links[next as usize].prev = prev;
        }
    }
}
