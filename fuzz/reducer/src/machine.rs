//! Edits of selected code, in which a register may have many defs.

use mirdiff_mir::{Function, Inst, Opcode, Operand, Reg, RegFlags, RegOperand, Traits, VReg};

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// Removes an instruction, and gives its result's name to another register everywhere.
    Merge {
        inst: Inst,
        result: VReg,
        into: VReg,
    },
    /// Replaces an instruction by a copy of one of its inputs.
    Copy(Inst, usize),
    /// Makes one operand read another register.
    Read(Inst, usize, VReg),
    DropMark(Inst, usize, RegFlags),
}

pub(super) fn list(function: &Function) -> Vec<Edit> {
    const ALTERNATIVES: usize = 4;
    let is_selected = |reg: &VReg| function.vreg(*reg).ty.is_none();
    let mut in_use: Vec<_> = function.vregs().filter(is_selected).collect();
    in_use.retain(|&reg| function.defs(reg).next().is_some());
    let alike = |reg: VReg| {
        let same_class = in_use.iter().copied().filter(move |&other| {
            other != reg && function.vreg(other).class == function.vreg(reg).class
        });
        same_class.take(ALTERNATIVES)
    };
    let mut edits = Vec::new();
    for inst in function.all_insts().rev() {
        let first = function.operands(inst).first().filter(|operand| operand.is_def());
        let result = first.and_then(Operand::as_vreg).filter(is_selected);
        for (index, operand) in function.reg_operands(inst) {
            let liveness = RegFlags::KILLED | RegFlags::DEAD | RegFlags::UNDEF;
            let marks = operand.flags & (liveness | RegFlags::EARLY_CLOBBER | RegFlags::RENAMABLE);
            edits.extend(marks.iter().map(|mark| Edit::DropMark(inst, index, mark)));
            let Some(reg) = operand.vreg().filter(|reg| is_selected(reg) && !operand.is_def())
            else {
                continue;
            };
            if let Some(result) = result.filter(|&result| result != reg) {
                edits.extend([Edit::Merge { inst, result, into: reg }, Edit::Copy(inst, index)]);
            }
            edits.extend(alike(reg).map(|other| Edit::Read(inst, index, other)));
        }
        if let Some(result) = result {
            edits.extend(alike(result).map(|into| Edit::Merge { inst, result, into }));
        }
    }
    edits
}

impl Edit {
    pub fn anchor(&self) -> &Inst {
        let (Self::Merge { inst, .. }
        | Self::Copy(inst, _)
        | Self::Read(inst, ..)
        | Self::DropMark(inst, ..)) = self;
        inst
    }

    pub fn apply(self, function: &mut Function) -> Option<()> {
        match self {
            Self::Merge { inst, result, into } => {
                function.remove(inst);
                function.replace_uses(result, into);
                while let Some(def) = { function.defs(result).next() } {
                    function
                        .edit_reg(def.inst, def.index, |operand| operand.reg = Reg::Virtual(into));
                }
                forget_liveness(function, into);
            }
            Self::Copy(inst, index) => {
                let (result, input) =
                    (function.operands(inst)[0], function.operands(inst).get(index)?.as_reg()?);
                if function.opcode(inst).is(Traits::TERMINATOR | Traits::PHI) {
                    return None;
                }
                let input =
                    RegOperand { tied_def: None, flags: input.flags - RegFlags::IMPLICIT, ..input };
                function.set_opcode(inst, Opcode::Copy);
                function.set_operands(inst, &[result, Operand::Reg(input)]);
                function.set_mem_operands(inst, &[]);
            }
            Self::Read(inst, index, other) => {
                function.operands(inst).get(index)?.as_vreg()?;
                function.edit_reg(inst, index, |operand| operand.reg = Reg::Virtual(other));
                forget_liveness(function, other);
            }
            Self::DropMark(inst, index, mark) => {
                function.operands(inst).get(index)?.as_reg()?;
                function.edit_reg(inst, index, |operand| operand.flags -= mark);
            }
        }
        Some(())
    }
}

/// Drops the `killed` and `dead` marks on a register that has gained readers.
pub(super) fn forget_liveness(function: &mut Function, reg: VReg) {
    for at in function.uses(reg).chain(function.defs(reg)).collect::<Vec<_>>() {
        function.edit_reg(at.inst, at.index, |operand| {
            operand.flags -= RegFlags::KILLED | RegFlags::DEAD
        });
    }
}
