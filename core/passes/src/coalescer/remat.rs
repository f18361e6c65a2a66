//! Replaces a copy by a repeat of the cheap instruction that made its source.

use mirdiff_mir::{
    Inst, Operand, OperandKind, PhysReg, Reg, RegClass, RegFlags, RegOperand, SubReg, VReg,
};
use smallvec::SmallVec;

use super::{Coalescer, Fault, Request, Rule};
use crate::machine::{SideDefs, lanes, physical};

/// How what the original instruction writes relates to what the copy reads.
#[derive(Clone, Copy)]
enum Fit {
    /// It writes this part of what is read, or all of it. The rest is undefined.
    Within(Option<SubReg>),
    /// Only this part of what it writes is read.
    Wider(SubReg),
}

/// Where the repeated instruction puts its result.
enum Destination {
    /// In this part of the copy's own register, which gets this class.
    Virtual(VReg, Option<SubReg>, RegClass),
    /// In a new register of this class, of which the copy's own becomes this part.
    Widened(VReg, SubReg, RegClass),
    Physical(PhysReg),
}

impl Coalescer<'_, '_> {
    pub(super) fn rematerialize(&mut self, request: Request, from: VReg) -> bool {
        let Some((original, destination, side_defs)) = self.plan_remat(request, from) else {
            return false;
        };
        if let Destination::Widened(to, ..) = destination
            && !self.code.afford(self.code.weight(to))
        {
            return false;
        }
        let is_physical = request.to.phys().is_some();
        if is_physical && !self.run.allows(Rule::RematTrivial)
            || !self.begin(if is_physical { Rule::RematToPhys } else { Rule::RematTrivial })
        {
            return false;
        }
        let mut more: SmallVec<[Operand; 2]> = request.implicit_operands(self.code.f).collect();
        more.retain(|operand| !physical::is_marker(self.code.f, operand));
        self.run.count_if(side_defs != SideDefs::None || !more.is_empty(), Rule::RematSideDefs);

        let mut result = RegOperand { sub: None, ..request.to };
        result.flags.remove(RegFlags::UNDEF);
        match destination {
            Destination::Virtual(to, sub, class) => {
                self.code.f.vreg_mut(to).class = Some(class);
                result.sub = sub;
                result.flags.set(RegFlags::UNDEF, sub.is_some());
            }
            Destination::Widened(to, part, class) => {
                let wide = self.code.add_reg(class);
                let range = self.code.live.take(self.code.f, to);
                self.code.rename(to, wide, Some(part), |slot| range.value_into(slot).is_some());
                self.code.live.set(wide, range);
                result.reg = wide.into();
            }
            Destination::Physical(reg) if result.reg != Reg::Physical(reg) => {
                more.push(Operand::Reg(RegOperand {
                    flags: result.flags | RegFlags::IMPLICIT,
                    ..result
                }));
                result = RegOperand::new(reg, RegFlags::DEF | RegFlags::DEAD);
            }
            Destination::Physical(_) => {}
        }
        self.code.repeat(original, request.inst, result, side_defs, &more);
        self.code.loosen(from);
        true
    }

    fn plan_remat(&self, request: Request, from: VReg) -> Option<(Inst, Destination, SideDefs)> {
        let (code, regs) = (&self.code, self.code.regs);
        let original = match code.f.unique_def(from) {
            Some(only) => only.inst,
            None => {
                code.range(from).def(code.range(from).value_into(code.slot(request.inst))?).inst?
            }
        };
        let written = code.repeatable_result(original, self.run.options.remat)?;
        let value = code.range(from).value_into(code.slot(request.inst))?;
        if request.to.reads() || code.range(from).def(value).inst != Some(original) {
            return None;
        }
        let fit = match lanes::relative(regs, request.from.sub, written.sub) {
            Some(part) => Fit::Within(part),
            None => Fit::Wider(lanes::relative(regs, written.sub, request.from.sub)??),
        };
        let class = match code.f.opcode(original).desc().defs[0] {
            OperandKind::Class(class) => Some(class),
            _ => None,
        };
        let destination = match request.to.reg {
            Reg::Physical(to) => {
                Destination::Physical(self.physical_result(request, to, fit, class)?)
            }
            _ => self.virtual_result(request.to, fit, class)?,
        };
        Some((original, destination, code.can_repeat(original, request.inst, from)?))
    }

    /// `class` is what the repeated instruction demands of its result, if anything.
    fn virtual_result(
        &self,
        to: RegOperand,
        fit: Fit,
        class: Option<RegClass>,
    ) -> Option<Destination> {
        let (regs, reg) = (self.code.regs, to.vreg()?);
        let own = self.code.class(reg);
        match fit {
            Fit::Within(part) => {
                let sub = regs.compose(to.sub, part);
                if lanes::relative(regs, to.sub, sub)? != part {
                    return None;
                }
                let class = match class {
                    Some(class) => regs.matching_super_class(own, sub, class),
                    None => regs.subclass_with(own, sub),
                };
                Some(Destination::Virtual(reg, sub, class?))
            }
            Fit::Wider(part) => {
                let class = regs.matching_super_class(class?, Some(part), own)?;
                to.sub.is_none().then_some(Destination::Widened(reg, part, class))
            }
        }
    }

    fn physical_result(
        &self,
        request: Request,
        to: PhysReg,
        fit: Fit,
        class: Option<RegClass>,
    ) -> Option<PhysReg> {
        let (regs, f) = (self.code.regs, &*self.code.f);
        match fit {
            Fit::Within(part) => regs
                .sub_reg(to, part)
                .filter(|&reg| class.is_none_or(|class| regs.is_member(reg, class))),
            Fit::Wider(part) => {
                let wide = regs.super_reg(to, Some(part), class?)?;
                let extra = physical::written_lanes(f, wide) - physical::written_lanes(f, to);
                let is_free =
                    extra.is_empty() || !physical::is_live_after(f, request.inst, wide, extra);
                (is_free || self.planted(Fault::RematOverLiveBytes)).then_some(wide)
            }
        }
    }
}
