//! Reading a copy as a request to merge two registers.

use mirdiff_mir::{
    Function, Inst, LaneMask, Opcode, Operand, RegClass, RegFlags, RegOperand, SubReg, VReg,
};

use crate::machine::{Code, lanes, physical};

/// A `COPY`, or a `SUBREG_TO_REG` seen as an `undef` copy into a part of its result.
#[derive(Clone, Copy)]
pub(super) struct Request {
    pub inst: Inst,
    pub to: RegOperand,
    pub from: RegOperand,
    pub is_subreg_to_reg: bool,
}

/// Two virtual registers, and where each would lie in the merged one.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub regs: [VReg; 2],
    /// The first is always the whole.
    pub parts: [Option<SubReg>; 2],
    pub class: RegClass,
}

impl Request {
    /// Only a copy to a physical register may have implicit operands that mean something: nothing
    /// else would carry them on.
    pub fn of(f: &Function, inst: Inst) -> Option<Self> {
        let is_subreg_to_reg = match f.opcode(inst) {
            Opcode::Copy => false,
            Opcode::SubregToReg => true,
            _ => return None,
        };
        let (mut to, from, rest) = match *f.operands(inst) {
            [Operand::Reg(to), Operand::Reg(from), ref rest @ ..]
            | [Operand::Reg(to), Operand::Imm(0), Operand::Reg(from), ref rest @ ..] => {
                (to, from, rest)
            }
            _ => return None,
        };
        let mut implicit = rest;
        if is_subreg_to_reg {
            let (&Operand::SubRegIndex(part), rest) = rest.split_first()? else { return None };
            // The zeros above a narrower part would come from nowhere once this is gone.
            let is_zeroed = lanes::of(f.registers(), Some(part)) == LaneMask::ALL;
            if !is_zeroed || to.sub.is_some() || to.vreg().is_none() {
                return None;
            }
            (to.sub, to.flags, implicit) = (Some(part), to.flags | RegFlags::UNDEF, rest);
        }
        let is_harmless = |operand: &Operand| {
            physical::is_marker(f, operand) || to.phys().is_some() && operand.as_vreg().is_none()
        };
        (f.has_inst(inst) && implicit.iter().all(is_harmless)).then_some(Self {
            inst,
            to,
            from,
            is_subreg_to_reg,
        })
    }

    /// Whether it copies one whole register to another.
    pub fn is_whole(self) -> bool {
        self.to.sub.is_none() && self.from.sub.is_none()
    }

    /// The operands that the instruction has beyond the two that it copies between.
    pub fn implicit_operands(self, f: &Function) -> impl Iterator<Item = Operand> + '_ {
        f.operands(self.inst).iter().copied().filter(Operand::is_implicit)
    }

    /// A way to lay the registers over each other that makes this copy an identity.
    pub fn pair(self, code: &Code<'_>, to: VReg, from: VReg) -> Option<Pair> {
        let regs = code.regs;
        let place = |(wide, wide_sub): (VReg, _), (narrow, narrow_sub): (VReg, _)| {
            let parts = std::iter::once(None).chain(regs.sub_regs.keys().map(Some));
            let lines_up =
                |&part: &Option<SubReg>| lanes::relative(regs, part, wide_sub) == Some(narrow_sub);
            parts.filter(lines_up).find_map(|part| {
                let class =
                    regs.matching_super_class(code.class(wide), part, code.class(narrow))?;
                Some(Pair { regs: [wide, narrow], parts: [None, part], class })
            })
        };
        let (to, from) = ((to, self.to.sub), (from, self.from.sub));
        place(from, to).or_else(|| place(to, from))
    }
}
