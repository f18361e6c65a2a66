//! The edits that the reducer tries, and those among them that suit any kind of code.

use cranelift_entity::EntityRef;
use mirdiff_mir::{AccessFlags, Function, Inst, InstFlags, Int, Operand, Properties, Traits};
use mirdiff_passes::Options;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use super::{cleanup, control, generic, loads, machine, wasm, x86};
use crate::Case;

/// A change that may make a case simpler. It need not keep the function's meaning, or even keep
/// it valid: the result is verified and tested.
#[derive(Clone, Debug)]
pub(super) enum Edit {
    Control(control::Edit),
    Generic(generic::Edit),
    Loads(loads::Edit),
    Machine(machine::Edit),
    Wasm(wasm::Edit),
    X86(x86::Edit),
    /// Removes those of these instructions whose results only the others read.
    Remove(Vec<Inst>),
    DropOperand(Inst, usize),
    SetOperand(Inst, usize, Operand),
    DropFlags(Inst, InstFlags),
    PlainAccess(Inst),
    Unaligned(Inst),
    DropEntry(String),
    DropProperty(Properties),
    Options(Options),
}

/// The edits worth trying on a case, those that gain most first.
pub(super) fn list(case: &Case) -> Vec<Edit> {
    let function = &case.function;
    let insts: Vec<_> = function.all_insts().collect();
    let mut edits: Vec<_> = generic::returns(function).map(Edit::Generic).collect();
    let (x86_first, x86_later) = x86::list(function);
    edits.extend(x86_first.into_iter().map(Edit::X86));
    edits.extend(control::list(function).into_iter().map(Edit::Control));
    // Halves, quarters and so on, from the end, where the readers are.
    let sizes =
        std::iter::successors(Some(insts.len()), |&size| (size > 1).then(|| size.div_ceil(2)));
    edits.extend(
        sizes.flat_map(|size| insts.rchunks(size.max(1))).map(|chunk| Edit::Remove(chunk.to_vec())),
    );
    for &inst in
        insts.iter().filter(|&&inst| function.opcode(inst).is(Traits::RETURN | Traits::CALL))
    {
        let passed = function.reg_operands(inst).filter(|(_, operand)| !operand.is_def());
        edits.extend(
            passed
                .map(|(index, _)| Edit::DropOperand(inst, index))
                .collect::<Vec<_>>()
                .into_iter()
                .rev(),
        );
    }
    edits.extend(generic::list(case).into_iter().map(Edit::Generic));
    edits.extend(wasm::list(function).into_iter().map(Edit::Wasm));
    edits.extend(loads::list(function).into_iter().map(Edit::Loads));
    edits.extend(machine::list(function).into_iter().map(Edit::Machine));
    edits.extend(x86_later.into_iter().map(Edit::X86));
    for &inst in &insts {
        edits.extend(function.flags(inst).iter().map(|flag| Edit::DropFlags(inst, flag)));
        if !function.mem_operands(inst).is_empty() {
            edits.extend([Edit::PlainAccess(inst), Edit::Unaligned(inst)]);
        }
        for (index, operand) in
            function.operands(inst).iter().enumerate().filter(|_| !is_asm(function, inst))
        {
            edits.extend(
                simpler_operands(operand)
                    .into_iter()
                    .map(|simpler| Edit::SetOperand(inst, index, simpler)),
            );
        }
    }
    edits.extend(function.other_entries.iter().cloned().map(Edit::DropEntry));
    edits.push(Edit::DropProperty(Properties::LEGALIZED));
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

/// The immediates of inline assembly describe its operands, and are not ours to change.
fn is_asm(function: &Function, inst: Inst) -> bool {
    matches!(
        function.opcode(inst),
        mirdiff_mir::Opcode::InlineAsm | mirdiff_mir::Opcode::InlineAsmBr
    )
}

fn simpler_operands(operand: &Operand) -> Vec<Operand> {
    let simpler = |value: i128| {
        let top = 1 << value.unsigned_abs().max(1).ilog2().min(126);
        let mut numbers = vec![
            0,
            1,
            -1,
            2,
            value & 0xff,
            value & top,
            value / 2,
            value & value.wrapping_sub(1),
            value.wrapping_sub(1),
        ];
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
    /// The edited case, without the code that the edit left dead. `None` if it no longer applies.
    pub fn apply(&self, case: &Case) -> Option<Case> {
        if !self
            .anchors()
            .is_none_or(|insts| insts.iter().any(|&inst| remains(&case.function, inst)))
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
            Self::Wasm(edit) => edit.apply(function)?,
            Self::X86(edit) => edit.apply(function)?,
            Self::Remove(insts) => remove_unread(function, insts),
            Self::DropOperand(inst, index) => {
                function
                    .operands(*inst)
                    .get(*index)
                    .filter(|operand| !operand.is_def())?
                    .as_reg()?;
                function.edit_operands(*inst, |operands| _ = operands.remove(*index));
            }
            Self::SetOperand(inst, index, operand) => {
                let old = function.operands(*inst).get(*index)?;
                (std::mem::discriminant(old) == std::mem::discriminant(operand)).then_some(())?;
                function.set_operand(*inst, *index, *operand);
            }
            Self::DropFlags(inst, flags) => {
                function.set_flags(*inst, function.flags(*inst) - *flags)
            }
            Self::PlainAccess(inst) => {
                // An update stays atomic.
                let is_update =
                    function.opcode(*inst).desc().traits.contains(Traits::LOADS | Traits::STORES);
                for mem in function.mem_operands_mut(*inst) {
                    mem.flags &= AccessFlags::LOAD | AccessFlags::STORE;
                    mem.ordering = mem.ordering.filter(|_| is_update);
                }
            }
            Self::Unaligned(inst) => {
                function
                    .mem_operands_mut(*inst)
                    .iter_mut()
                    .filter(|mem| mem.ordering.is_none())
                    .for_each(|mem| mem.base_align = 1);
            }
            Self::DropEntry(entry) => function.other_entries.retain(|own| own != entry),
            Self::DropProperty(property) => function.properties.remove(*property),
            Self::Options(options) => edited.options = options.clone(),
        }
        cleanup::sweep(&mut edited.function, &case.function);
        Some(edited)
    }

    /// The instructions of which one must remain for the edit to apply. Looking first saves a copy.
    fn anchors(&self) -> Option<&[Inst]> {
        match self {
            Self::Remove(insts) => Some(insts),
            Self::DropOperand(inst, _)
            | Self::SetOperand(inst, ..)
            | Self::DropFlags(inst, _)
            | Self::PlainAccess(inst)
            | Self::Unaligned(inst) => Some(std::slice::from_ref(inst)),
            Self::Generic(edit) => edit.anchor().map(std::slice::from_ref),
            Self::Loads(edit) => Some(std::slice::from_ref(edit.anchor())),
            Self::X86(edit) => edit.anchor().map(std::slice::from_ref),
            Self::Machine(edit) => Some(std::slice::from_ref(edit.anchor())),
            Self::Wasm(edit) => Some(std::slice::from_ref(edit.anchor())),
            Self::Control(_) | Self::DropEntry(_) | Self::DropProperty(_) | Self::Options(_) => {
                None
            }
        }
    }
}

fn remove_unread(function: &mut Function, insts: &[Inst]) {
    for &inst in insts.iter().rev() {
        if !remains(function, inst) || function.opcode(inst).is(Traits::TERMINATOR) {
            continue;
        }
        // A register may lose any def but its last.
        let is_needed =
            function.reg_operands(inst).filter(|(_, operand)| operand.is_def()).any(|(_, def)| {
                def.vreg().is_some_and(|reg| {
                    function.defs(reg).all(|at| at.inst == inst)
                        && function.real_uses(reg).any(|at| at.inst != inst)
                })
            });
        if !is_needed {
            function.remove(inst);
        }
    }
}
