//! What is left to do for the registers that the coalescer has changed.

use mirdiff_mir::{Opcode, OperandKind, RegClass, RegFlags, VReg};

use super::{Coalescer, Rule};
use crate::Subranges;
use crate::machine::LIGHT;

impl Coalescer<'_, '_> {
    /// A variable that is written again and again is many small registers under one name.
    pub(super) fn separate_large_registers(&mut self) {
        let regs = self.code.f.vregs().filter(|&reg| self.code.operand_count(reg) > LIGHT);
        let large: Vec<_> = regs.collect();
        if !large.is_empty() && self.begin(Rule::Cleanup) {
            for reg in large {
                self.code.separate_pieces(reg);
            }
        }
    }

    pub(super) fn tighten_large_ranges(&mut self) {
        if self.code.has_loose_ranges() && self.begin(Rule::Cleanup) {
            self.code.tighten_all();
        }
    }

    pub(super) fn clean_up(&mut self) {
        let edited = self.code.edited_regs();
        let is_allowed = !edited.is_empty() && self.begin(Rule::Cleanup);
        if is_allowed && self.run.options.subranges == Subranges::On {
            edited.iter().for_each(|&reg| self.flag_undefined_reads(reg));
        }
        // True flags belong to the steps already taken, so no limit holds them back.
        edited.iter().for_each(|&reg| self.code.refresh_flags(reg));
        self.code.refresh_live_ins();
        if !is_allowed {
            return;
        }
        for reg in edited {
            for piece in self.code.separate_pieces(reg).into_iter().chain([reg]) {
                if let Some(class) = self.widest_class(piece) {
                    self.code.f.vreg_mut(piece).class = Some(class);
                }
            }
        }
    }

    fn flag_undefined_reads(&mut self, reg: VReg) {
        for at in self.code.operand_list(reg) {
            let read = self.code.operand(at);
            if !read.is_def()
                && !self.code.is_debug(at.inst)
                && self.reads_undefined_lanes(at.inst, read)
            {
                self.code.f.edit_reg(at.inst, at.index, |read| read.flags |= RegFlags::UNDEF);
                self.code.loosen(reg);
            }
        }
    }

    /// The largest class that every operand of `reg` accepts, if that is known and is larger.
    fn widest_class(&self, reg: VReg) -> Option<RegClass> {
        let (code, f, regs) = (&self.code, &*self.code.f, self.code.regs);
        let own = code.class(reg);
        // A byte register's class also tells whether it may meet a high byte in a copy.
        let mut class = Some(own)
            .filter(|&own| regs.classes[own].bits > 8)
            .map(|own| regs.widest_class(own))?;
        for at in f.defs(reg).chain(f.uses(reg)) {
            let (opcode, sub) = (f.opcode(at.inst), code.operand(at).sub);
            if class == own || matches!(opcode, Opcode::InlineAsm | Opcode::InlineAsmBr) {
                return None;
            }
            let kind = opcode.desc().operand_kind(f.def_count(at.inst), at.index);
            class = match kind {
                Some(OperandKind::Class(needed) | OperandKind::Address(needed))
                    if !code.operand(at).is_implicit() =>
                {
                    regs.matching_super_class(class, sub, needed)?
                }
                _ => regs.subclass_with(class, sub)?,
            };
        }
        Some(class).filter(|&class| regs.is_subclass(own, class))
    }
}
