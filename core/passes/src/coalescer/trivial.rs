//! Copies that go without a join: dead, undefined and identity copies, and back-copies.

use mirdiff_mir::{Inst, Opcode, Operand, RegFlags, RegOperand, VReg};
use smallvec::SmallVec;

use super::{Coalescer, Fault, Request, Rule};
use crate::Subranges;
use crate::analysis::Segment;
use crate::machine::lanes;

impl Coalescer<'_, '_> {
    pub(super) fn dead_copy(&mut self, request: Request) -> bool {
        request.to.vreg().is_some()
            && self.code.is_dead(request.inst)
            && self.begin(Rule::DeadCopy)
            && self.code.delete_if_dead(request.inst)
    }

    pub(super) fn undef_copy(&mut self, request: Request) -> bool {
        let Some(from) = request.from.vreg() else { return false };
        let is_undefined =
            request.from.is_undef() || self.reads_undefined_lanes(request.inst, request.from);
        if !is_undefined || !self.begin(Rule::UndefCopy) {
            return false;
        }
        self.code.loosen(from);
        let is_whole = !request.to.reads() || self.planted(Fault::UndefPartial);
        if is_whole
            && let Some(to) = request.to.vreg()
            && self.flag_readers_undef(request.inst, to)
        {
            self.code.remove(request.inst);
            self.code.recompute(to);
            return true;
        }
        let mut operands = SmallVec::<[Operand; 4]>::from_slice(&[Operand::Reg(request.to)]);
        operands.extend(request.implicit_operands(self.code.f));
        self.code.count_operands(request.inst, -1);
        self.code.f.set_opcode(request.inst, Opcode::ImplicitDef);
        self.code.f.set_operands(request.inst, &operands);
        self.code.count_operands(request.inst, 1);
        true
    }

    /// With subranges: whether the partial defs that lead up to `inst` leave its operand `read`
    /// wholly unwritten.
    pub(super) fn reads_undefined_lanes(&self, inst: Inst, read: RegOperand) -> bool {
        let (Subranges::On, Some(reg), Some(_)) =
            (self.run.options.subranges, read.vreg(), read.sub)
        else {
            return false;
        };
        let (code, range) = (&self.code, self.code.range(reg));
        let is_read = |def: RegOperand| {
            lanes::of(code.regs, def.sub).intersects(lanes::of(code.regs, read.sub))
        };
        let def_into = |&inst: &Inst| range.def(range.value_into(code.slot(inst))?).inst;
        for inst in std::iter::successors(def_into(&inst), def_into).take(lanes::units().len()) {
            let defs = || code.operands_of(inst, reg).filter(|operand| operand.is_def());
            if defs().any(is_read) {
                return false;
            } else if !defs().any(RegOperand::reads) {
                return true;
            }
        }
        false
    }

    /// Flags every reader of the value that `copy` gives `reg`, unless the value leaves the block.
    fn flag_readers_undef(&mut self, copy: Inst, reg: VReg) -> bool {
        let code = &mut self.code;
        let value = code.range(reg).value_defined_at(code.slot(copy));
        let end = code.live.slots.span(code.f, code.f.block_of(copy)).end;
        if code.range(reg).value_before(end) == value || !code.afford(code.weight(reg)) {
            return false;
        }
        for at in code.operand_list(reg) {
            if !code.operand(at).reads() || code.range(reg).value_into(code.slot(at.inst)) != value
            {
                continue;
            } else if code.is_debug(at.inst) {
                code.drop_debug_use(at);
            } else {
                code.f.edit_reg(at.inst, at.index, |operand| {
                    operand.flags = (operand.flags - RegFlags::KILLED) | RegFlags::UNDEF;
                });
            }
        }
        true
    }

    pub(super) fn identity_copy(&mut self, request: Request, reg: VReg) -> bool {
        let is_identity = request.to.sub == request.from.sub || self.planted(Fault::IdentityParts);
        let (slot, range) = (self.code.slot(request.inst), self.code.range(reg));
        let values = range.value_defined_at(slot).zip(range.value_into(slot));
        let Some((after, before)) = values else { return false };
        if !is_identity || !request.from.reads() || !self.begin(Rule::IdentityCopy) {
            return false;
        }
        let mut range = self.code.live.take(self.code.f, reg);
        range.fuse(after, before);
        self.code.live.set(reg, range);
        self.code.remove(request.inst);
        true
    }

    /// `a = COPY b` ... `b = COPY a`, where `b` still holds what it held.
    pub(super) fn back_copy(&mut self, copy: Inst, b: VReg, a: VReg) -> bool {
        let Some(segment) = self.value_to_extend(copy, b, a) else { return false };
        let slot = self.code.slot(copy);
        let Some(new) = self.code.range(b).value_defined_at(slot) else { return false };
        if !self.begin(Rule::BackCopy) {
            return false;
        }
        let mut range = self.code.live.take(self.code.f, b);
        range.fuse(new, segment.value);
        range.cover(Segment { end: slot.write(), ..segment });
        self.code.live.set(b, range);
        self.code.remove(copy);
        self.code.loosen(a);
        true
    }

    /// The last segment of `b` before `copy`, if it reaches the block and holds the value of `a`.
    fn value_to_extend(&self, copy: Inst, b: VReg, a: VReg) -> Option<Segment> {
        let code = &self.code;
        let slot = code.slot(copy);
        let first = code.range(a).def(code.range(a).value_into(slot)?).inst?;
        let there = Request::of(code.f, first)?;
        if !there.is_whole() || there.from.vreg() != Some(b) || !there.from.reads() {
            return None;
        }
        let copied = code.range(b).value_into(code.slot(first))?;
        let last = code.range(b).segment_before(slot)?;
        let is_unchanged = last.value == copied || self.planted(Fault::BackCopyOverwritten);
        let block_start = code.live.slots.span(code.f, code.f.block_of(copy)).start;
        (is_unchanged && last.end > block_start).then_some(last)
    }
}
