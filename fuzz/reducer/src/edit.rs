//! The edits that the reducer tries, and those among them that suit any kind of code.

use cranelift_entity::EntityRef;
use mirdiff_mir::{
    AccessFlags, Function, Inst, InstFlags, Int, Opcode, Operand, Properties, Stage, Traits,
};
use mirdiff_passes::Options;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::targets::hooks;
use crate::{Case, cleanup, control, generic, loads, machine};

/// A change that may make a case simpler. It need not keep the function's meaning, or even keep
/// it valid: the result is verified and tested.
pub(super) enum Edit {
    Control(control::Edit),
    Generic(generic::Edit),
    Loads(loads::Edit),
    Machine(machine::Edit),
    /// A target's own edit of one instruction.
    Own(Inst, Box<Change>),
    /// Drops every `killed`, and every `dead` on a virtual register. They make other edits invalid.
    ForgetLiveness,
    DropCallFrames,
    /// Removes those of these instructions whose results only the others read.
    Remove(Vec<Inst>),
    DropOperand(Inst, usize),
    SetOperand(Inst, usize, Operand),
    DropFlags(Inst, InstFlags),
    DropMemOperands(Inst),
    PlainAccess(Inst),
    Unaligned(Inst),
    DropEntry(String),
    Unlegalize,
    Options(Options),
}

/// Gives `None` if it does not apply.
type Change = dyn Fn(&mut Function, Inst) -> Option<()>;

/// The edits worth trying on a case, those that gain most first.
fn list(case: &Case) -> Vec<Edit> {
    let function = &case.function;
    let insts: Vec<_> = function.all_insts().collect();
    let own = hooks(function.target()).edits(function);
    let mut edits: Vec<_> = generic::returns(function).into_iter().map(Edit::Generic).collect();
    edits.extend(own.first);
    edits.extend(control::list(function).into_iter().map(Edit::Control));
    // Halves, quarters and so on, from the end, where the readers are.
    let sizes =
        std::iter::successors(Some(insts.len()), |&size| (size > 1).then(|| size.div_ceil(2)));
    for size in sizes {
        edits.extend(insts.rchunks(size.max(1)).map(|chunk| Edit::Remove(chunk.to_vec())));
    }
    for &inst in &insts {
        if function.opcode(inst).is(Traits::RETURN | Traits::CALL) {
            for (index, operand) in function.operands(inst).iter().enumerate().rev() {
                if is_read(operand) {
                    edits.push(Edit::DropOperand(inst, index));
                }
            }
        }
    }
    edits.extend(generic::list(case).into_iter().map(Edit::Generic));
    edits.extend(own.before_operands);
    edits.extend(loads::list(function).into_iter().map(Edit::Loads));
    edits.extend(machine::list(function).into_iter().map(Edit::Machine));
    edits.extend(own.after_operands);
    for &inst in &insts {
        edits.extend(function.flags(inst).iter().map(|flag| Edit::DropFlags(inst, flag)));
        if !function.mem_operands(inst).is_empty() {
            edits.extend([Edit::PlainAccess(inst), Edit::Unaligned(inst)]);
        }
        // The immediates of inline assembly describe its operands, and are not ours to change.
        if matches!(function.opcode(inst), Opcode::InlineAsm | Opcode::InlineAsmBr) {
            continue;
        }
        for (index, operand) in function.operands(inst).iter().enumerate() {
            for simpler in simpler_operands(operand) {
                edits.push(Edit::SetOperand(inst, index, simpler));
            }
        }
    }
    edits.extend(function.other_entries.iter().cloned().map(Edit::DropEntry));
    edits.push(Edit::Unlegalize);
    edits.extend(case.options.simplifications().into_iter().map(Edit::Options));
    edits
}

/// The edits that take `stride` instructions at once, and about one in `stride` of the others.
pub(super) fn sample(case: &Case, stride: usize) -> Vec<Edit> {
    // The kinds of edit take turns in the list, and a fixed step could miss one altogether.
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(case.function.inst_count() as u64);
    let mut edits = list(case);
    edits.retain(|edit| match edit {
        Edit::Remove(insts) => insts.len() >= stride,
        _ => (rng.next_u32() as usize).is_multiple_of(stride),
    });
    edits
}

fn is_read(operand: &Operand) -> bool {
    matches!(operand, Operand::Reg(reg) if !reg.is_def())
}

fn simpler_operands(operand: &Operand) -> Vec<Operand> {
    let simpler = |value: i128| {
        let top = 1 << value.unsigned_abs().max(1).ilog2().min(126);
        let (less, low_byte) = (value.wrapping_sub(1), value & 0xff);
        let mut numbers = vec![0, 1, -1, 2, low_byte, value & top, value / 2, value & less, less];
        numbers.retain(|&number| number != value);
        numbers.dedup();
        numbers.into_iter()
    };
    match *operand {
        Operand::Imm(value) => {
            simpler(value.into()).map(|value| Operand::Imm(value as i64)).collect()
        }
        Operand::Int(int) => simpler(int.signed())
            .map(|value| Operand::Int(Int::new(int.bits(), value as u128)))
            .collect(),
        Operand::Float(float) => vec![Operand::Float(Int::new(float.bits(), 0))],
        Operand::Symbol(symbol) if symbol.offset != 0 => {
            vec![Operand::Symbol(mirdiff_mir::SymbolOperand { offset: 0, ..symbol })]
        }
        _ => Vec::new(),
    }
}

/// Whether an earlier edit left `inst` in place.
pub(super) fn remains(function: &Function, inst: Inst) -> bool {
    inst.index() < function.inst_capacity() && function.has_inst(inst)
}

impl Edit {
    pub fn own(inst: Inst, change: impl Fn(&mut Function, Inst) -> Option<()> + 'static) -> Self {
        Self::Own(inst, Box::new(change))
    }

    /// The edited case, without the code that the edit left dead. `None` if it no longer applies.
    pub fn apply(&self, case: &Case) -> Option<Case> {
        if let Some(anchors) = self.anchors()
            && !anchors.iter().any(|&inst| remains(&case.function, inst))
        {
            return None;
        }
        let mut edited = case.clone();
        let function = &mut edited.function;
        // They describe an allocation of the function as it was.
        function.assignments.clear();
        match self {
            Self::Control(edit) => edit.apply(function)?,
            Self::Generic(edit) => edit.apply(&mut edited)?,
            Self::Loads(edit) => edit.apply(function)?,
            Self::Machine(edit) => edit.apply(function)?,
            Self::Own(inst, change) => change(function, *inst)?,
            Self::ForgetLiveness => {
                function.vregs().for_each(|reg| machine::forget_liveness(function, reg))
            }
            Self::DropCallFrames => cleanup::remove_call_frames(function),
            Self::Remove(insts) => remove_unread(function, insts),
            Self::DropOperand(inst, index) => {
                if !is_read(function.operands(*inst).get(*index)?) {
                    return None;
                }
                function.edit_operands(*inst, |operands| _ = operands.remove(*index));
            }
            Self::SetOperand(inst, index, operand) => {
                let old = function.operands(*inst).get(*index)?;
                if std::mem::discriminant(old) != std::mem::discriminant(operand) {
                    return None;
                }
                function.set_operand(*inst, *index, *operand);
            }
            Self::DropMemOperands(inst) => function.set_mem_operands(*inst, &[]),
            Self::DropFlags(inst, flags) => {
                function.set_flags(*inst, function.flags(*inst) - *flags)
            }
            Self::PlainAccess(inst) => {
                // An update stays atomic.
                let is_update =
                    function.opcode(*inst).desc().traits.contains(Traits::LOADS | Traits::STORES);
                for mem in function.mem_operands_mut(*inst) {
                    mem.flags &= AccessFlags::LOAD | AccessFlags::STORE;
                    if !is_update {
                        mem.ordering = None;
                    }
                }
            }
            Self::Unaligned(inst) => {
                for mem in function.mem_operands_mut(*inst) {
                    if mem.ordering.is_none() {
                        mem.base_align = 1;
                    }
                }
            }
            Self::DropEntry(entry) => function.other_entries.retain(|own| own != entry),
            Self::Unlegalize => {
                function.properties.remove(Properties::LEGALIZED);
                if function.stage == Stage::Legal {
                    function.stage = Stage::Generic;
                }
            }
            Self::Options(options) => edited.options = options.clone(),
        }
        cleanup::sweep(&mut edited.function, &case.function);
        Some(edited)
    }

    /// The instructions of which one must remain for the edit to apply. Looking first saves a copy.
    fn anchors(&self) -> Option<&[Inst]> {
        match self {
            Self::Remove(insts) => Some(insts),
            Self::Own(inst, _)
            | Self::DropMemOperands(inst)
            | Self::DropOperand(inst, _)
            | Self::SetOperand(inst, ..)
            | Self::DropFlags(inst, _)
            | Self::PlainAccess(inst)
            | Self::Unaligned(inst) => Some(std::slice::from_ref(inst)),
            Self::Generic(edit) => edit.anchor().map(std::slice::from_ref),
            Self::Loads(edit) => Some(std::slice::from_ref(edit.anchor())),
            Self::Machine(edit) => Some(std::slice::from_ref(edit.anchor())),
            Self::Control(_) | Self::ForgetLiveness | Self::DropCallFrames => None,
            Self::DropEntry(_) | Self::Unlegalize | Self::Options(_) => None,
        }
    }
}

fn remove_unread(function: &mut Function, insts: &[Inst]) {
    for &inst in insts.iter().rev() {
        if !remains(function, inst) || function.opcode(inst).is(Traits::TERMINATOR) {
            continue;
        }
        // A register may lose any def but its last.
        let is_last_def = |reg| {
            function.defs(reg).all(|at| at.inst == inst)
                && function.real_uses(reg).any(|at| at.inst != inst)
        };
        let results = function.reg_operands(inst).filter(|(_, operand)| operand.is_def());
        if !results.filter_map(|(_, def)| def.vreg()).any(is_last_def) {
            function.remove(inst);
        }
    }
}
