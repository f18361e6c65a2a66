//! Joins a virtual register with a reserved physical one, such as the stack pointer. Allocatable
//! registers are left to the allocator.

use mirdiff_mir::{Inst, OperandRef, PhysReg, RegFlags, VReg};

use super::{Coalescer, Fault, Request, Rule};
use crate::analysis::Slot;
use crate::machine::{WINDOW, physical};

impl Coalescer<'_, '_> {
    /// `v = COPY $r`: reads `$r` in place of `v`.
    pub(super) fn join_read(&mut self, request: Request, v: VReg, reserved: PhysReg) -> bool {
        if !self.can_stand_in(request, v, reserved) || !self.code.afford(self.code.weight(v)) {
            return false;
        }
        let index = self.find_writes(reserved);
        let writes = &self.reserved_writes[index].1;
        let is_stable = self.code.range(v).segments().all(|segment| {
            let next = writes.partition_point(|&write| write < segment.start);
            writes.get(next).is_none_or(|&write| write >= segment.end)
        });
        if !(is_stable || self.planted(Fault::PhysReadChanged)) || !self.begin(Rule::PhysJoinRead) {
            return false;
        }
        self.code.drop_stale_debug_uses(v);
        self.code.remove(request.inst);
        self.substitute(v, reserved);
        true
    }

    /// `v = op` ... `$r = COPY v` becomes `$r = op`.
    pub(super) fn join_write(&mut self, request: Request, reserved: PhysReg, v: VReg) -> bool {
        if !self.can_stand_in(request, v, reserved) {
            return false;
        }
        let Some(op) = self.early_writer(request.inst, reserved, v) else { return false };
        if !self.begin(Rule::PhysJoinWrite) {
            return false;
        }
        self.code.drop_stale_debug_uses(v);
        self.code.remove(request.inst);
        self.substitute(v, reserved);
        // The copy's own entry may stay: a write too many only prevents a join.
        let (slot, regs) = (self.code.slot(op).write(), self.code.regs);
        for (_, writes) in
            self.reserved_writes.iter_mut().filter(|(r, _)| regs.overlap(*r, reserved))
        {
            writes.insert(writes.partition_point(|&write| write < slot), slot);
        }
        true
    }

    /// Whether `reserved` will do for every operand of `v`, which has one value.
    fn can_stand_in(&self, request: Request, v: VReg, reserved: PhysReg) -> bool {
        let (code, regs) = (&self.code, self.code.regs);
        regs.regs[reserved].reserved
            && !physical::is_constant(code.f, reserved)
            && request.is_whole()
            && request.from.reads()
            && request.implicit_operands(code.f).next().is_none()
            && regs.is_member(reserved, code.class(v))
            && code.f.unique_def(v).is_some_and(|def| code.operand(def).sub.is_none())
            && code.range(v).values().count() == 1
    }

    /// The def of `v`, if `copy` is its only reader and it can write `reserved` that early.
    fn early_writer(&self, copy: Inst, reserved: PhysReg, v: VReg) -> Option<Inst> {
        let (code, f) = (&self.code, &*self.code.f);
        let def = f.unique_def(v)?;
        let is_early = code.operand(def).flags.contains(RegFlags::EARLY_CLOBBER);
        if f.real_uses(v).nth(1).is_some() || is_early || physical::writes(f, def.inst, reserved) {
            return None;
        }
        let earlier = std::iter::successors(f.prev_inst(copy), |&inst| f.prev_inst(inst));
        for inst in earlier.filter(|&inst| !code.is_debug(inst)).take(WINDOW) {
            let is_read =
                physical::reads(f, inst, reserved) && !self.planted(Fault::PhysWriteEarly);
            let may_leave = f.branch_targets(inst).next().is_some();
            if inst == def.inst {
                return (!may_leave).then_some(inst);
            } else if is_read || may_leave || physical::writes(f, inst, reserved) {
                return None;
            }
        }
        None
    }

    fn substitute(&mut self, v: VReg, reserved: PhysReg) {
        let code = &mut self.code;
        for at @ OperandRef { inst, index } in code.operand_list(v) {
            let part = code.regs.sub_reg(reserved, code.operand(at).sub);
            code.f.edit_reg(inst, index, |operand| {
                operand.reg = part.expect("the register is in a class with this part").into();
                operand.sub = None;
                operand.flags -= RegFlags::KILLED | RegFlags::DEAD;
            });
        }
        code.live.invalidate(v);
    }

    /// The index in `reserved_writes` of the list for `reserved`.
    fn find_writes(&mut self, reserved: PhysReg) -> usize {
        let known = self.reserved_writes.iter().position(|&(reg, _)| reg == reserved);
        known.unwrap_or_else(|| {
            let (code, f) = (&self.code, &*self.code.f);
            let write_slot = |inst| -> Slot {
                let defs =
                    f.reg_operands(inst).filter(|(_, op)| op.is_def() && op.phys().is_some());
                let slot = code.slot(inst);
                defs.map(|(_, def)| slot.write_of(def)).min().unwrap_or(slot.write())
            };
            let writers = f.all_insts().filter(|&inst| physical::writes(f, inst, reserved));
            self.reserved_writes.push((reserved, writers.map(write_slot).collect()));
            self.reserved_writes.len() - 1
        })
    }
}
