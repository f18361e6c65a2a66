//! Virtual registers, and the lists of their defs and uses.

use cranelift_entity::entity_impl;

use super::{Function, Inst};
use crate::{Operand, PhysReg, Reg, RegClass, ScalarKind, Traits, Ty};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct VReg(u32);
entity_impl!(VReg, "%");

/// Generic registers have a type, selected ones a class, and those at the border both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct VRegData {
    pub ty: Option<Ty>,
    pub kind: ScalarKind,
    pub class: Option<RegClass>,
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

/// The end of a list of operand slots.
const END: u32 = u32::MAX;

#[derive(Clone, Copy)]
pub(super) struct VRegNode {
    data: VRegData,
    /// The first slot among the uses, and among the defs.
    heads: [u32; 2],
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
        self.vregs.push(VRegNode { data: data.into(), heads: [END; 2] })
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
        self.list(self.vregs[reg].heads[1])
    }

    /// The operands that name `reg` as an input, those of debug instructions included.
    #[inline]
    pub fn uses(&self, reg: VReg) -> impl Iterator<Item = OperandRef> + '_ {
        self.list(self.vregs[reg].heads[0])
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
        defs.next().filter(|_| defs.next().is_none())
    }

    /// Makes every use of `old` read `new`.
    pub fn replace_uses(&mut self, old: VReg, new: VReg) {
        while old != new && self.vregs[old].heads[0] != END {
            let at = self.operand_ref(self.vregs[old].heads[0]);
            self.edit_reg(at.inst, at.index, |operand| operand.reg = Reg::Virtual(new));
        }
    }

    #[inline]
    fn list(&self, head: u32) -> impl Iterator<Item = OperandRef> + '_ {
        let present = |slot: u32| Some(slot).filter(|&slot| slot != END);
        std::iter::successors(present(head), move |&slot| present(self.links[slot as usize].next))
            .map(|slot| self.operand_ref(slot))
    }

    #[inline]
    fn operand_ref(&self, slot: u32) -> OperandRef {
        let inst = self.links[slot as usize].inst;
        OperandRef { inst, index: slot as usize - self.insts[inst].first_operand() }
    }

    /// The head of the list that the operand in `slot` belongs on, if it is a virtual register.
    #[inline]
    fn head(&mut self, slot: usize) -> Option<&mut u32> {
        let Operand::Reg(operand) = self.operands[slot] else { return None };
        Some(&mut self.vregs[operand.vreg()?].heads[usize::from(operand.is_def())])
    }

    #[inline]
    pub(super) fn link(&mut self, slot: usize) {
        let Some(head) = self.head(slot) else { return };
        let next = std::mem::replace(head, slot as u32);
        (self.links[slot].prev, self.links[slot].next) = (END, next);
        if next != END {
            self.links[next as usize].prev = slot as u32;
        }
    }

    #[inline]
    pub(super) fn unlink(&mut self, slot: usize) {
        let Link { prev, next, .. } = self.links[slot];
        let Some(head) = self.head(slot) else { return };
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
