//! The ways to break one instruction.
//!
//! Edits that plainly change nothing, such as swapping two loads or dropping a marker, are left out.

use mirdiff_mir::targets::{wasm, x86};
use mirdiff_mir::{
    FloatPredicate, Function, Inst, Int, IntPredicate, MemOperand, Opcode, Operand, Position,
    RegOperand, Traits, VReg, verify,
};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Mutation {
    /// A condition code or a predicate becomes another
    Condition,
    /// An integer constant or a displacement changes by one
    Constant,
    /// An input becomes another register of its type or class
    Operand,
    /// An instruction goes. If its result is read, one of its inputs stands in
    Drop,
    /// A memory access changes places with the next
    Swap,
}

#[derive(Clone, Copy)]
pub enum Edit {
    SetOperand(usize, Operand),
    SetOpcode(Opcode),
    Remove,
    /// The instruction becomes a copy of the operand with this index.
    CopyInput(usize),
    MoveAfter(Inst),
    /// Another instruction moves to just before this one.
    PullUp(Inst),
}

impl Mutation {
    /// The edits of this kind to `inst`. Not all of them leave the function valid.
    pub fn edits(self, function: &Function, inst: Inst) -> Vec<Edit> {
        if function.opcode(inst).is(Traits::DEBUG | Traits::MARKER | Traits::CALL_FRAME) {
            return Vec::new();
        }
        match self {
            Self::Condition => conditions(function, inst),
            Self::Constant => constants(function, inst),
            Self::Operand => operands(function, inst),
            Self::Drop => drops(function, inst),
            Self::Swap => swaps(function, inst),
        }
    }
}

impl Edit {
    /// The mutant, if it is valid.
    pub fn apply(self, function: &Function, inst: Inst) -> Option<Function> {
        let mut mutant = function.clone();
        match self {
            Self::SetOperand(index, operand) => mutant.set_operand(inst, index, operand),
            Self::SetOpcode(opcode) => mutant.set_opcode(inst, opcode),
            Self::Remove => mutant.remove(inst),
            Self::CopyInput(index) => {
                let operands = function.operands(inst);
                mutant.insert(
                    Position::Before(inst),
                    Opcode::Copy,
                    &[operands[0], operands[index]],
                );
                mutant.remove(inst);
            }
            Self::MoveAfter(other) => mutant.move_to(inst, Position::After(other)),
            Self::PullUp(other) => mutant.move_to(other, Position::Before(inst)),
        }
        verify(&mutant).is_ok().then_some(mutant)
    }
}

fn conditions(function: &Function, inst: Inst) -> Vec<Edit> {
    let opcode = function.opcode(inst);
    if let Opcode::Wasm(own) = opcode {
        let others = wasm::Opcode::all().filter(|&other| differ_in_condition(own, other));
        return others.map(|other| Edit::SetOpcode(other.into())).collect();
    }
    let mut edits = Vec::new();
    for (index, &old) in function.operands(inst).iter().enumerate() {
        let all: Vec<_> = match old {
            Operand::IntPredicate(_) => {
                IntPredicate::ALL.iter().copied().map(Operand::IntPredicate).collect()
            }
            Operand::FloatPredicate(_) => {
                FloatPredicate::ALL.iter().copied().map(Operand::FloatPredicate).collect()
            }
            Operand::Imm(_) if is_condition_code(opcode, index) => {
                (0..16).map(Operand::Imm).collect()
            }
            _ => continue,
        };
        let others = all.into_iter().filter(|&new| new != old);
        edits.extend(others.map(|new| Edit::SetOperand(index, new)));
    }
    edits
}

fn differ_in_condition(a: wasm::Opcode, b: wasm::Opcode) -> bool {
    use wasm::Op::{BrIf, BrUnless, FloatCompare, IntCompare};
    match (a.op(), b.op()) {
        (IntCompare(_), IntCompare(_)) | (FloatCompare(_), FloatCompare(_)) => {
            a.ty() == b.ty() && a.op() != b.op()
        }
        (BrIf, BrUnless) | (BrUnless, BrIf) => true,
        _ => false,
    }
}

fn is_condition_code(opcode: Opcode, index: usize) -> bool {
    let Opcode::X86(own) = opcode else { return false };
    let place = x86::Place::Imm(index as u8, x86::ImmKind::Condition);
    own.info().inputs.iter().any(|input| input.place == place)
}

fn constants(function: &Function, inst: Inst) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, &old) in function.operands(inst).iter().enumerate() {
        for step in [1_i64, -1] {
            let new = match old {
                Operand::Int(int) => {
                    let value = int.unsigned().wrapping_add_signed(step.into());
                    Operand::Int(Int::new(int.bits(), value))
                }
                Operand::Imm(value) if is_number(function, inst, index) => {
                    Operand::Imm(value.wrapping_add(step))
                }
                _ => continue,
            };
            edits.push(Edit::SetOperand(index, new));
        }
    }
    edits
}

/// Whether an immediate is a value or a displacement, rather than a code, a scale or a hint.
fn is_number(function: &Function, inst: Inst, index: usize) -> bool {
    match function.opcode(inst) {
        Opcode::X86(own) if own.info().op != x86::Op::Return => {
            let info = own.info();
            info.inputs.iter().chain(&info.result).any(|slot| match slot.place {
                x86::Place::Imm(at, kind) => {
                    usize::from(at) == index && kind != x86::ImmKind::Condition
                }
                x86::Place::Memory(base) | x86::Place::Address(base) => {
                    usize::from(base) + 3 == index
                }
                _ => false,
            })
        }
        Opcode::Wasm(own) => match own.op() {
            wasm::Op::Const => true,
            wasm::Op::Load { .. } | wasm::Op::Store { .. } => index == function.def_count(inst) + 1,
            _ => false,
        },
        _ => false,
    }
}

/// The verifier is left to tell which registers are available at `inst`.
fn operands(function: &Function, inst: Inst) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (index, operand, old) in inputs(function, inst) {
        for new in function.vregs() {
            if new != old && are_alike(function, old, new) && function.defs(new).next().is_some() {
                let operand = RegOperand { reg: new.into(), ..operand };
                edits.push(Edit::SetOperand(index, Operand::Reg(operand)));
            }
        }
    }
    edits
}

/// The virtual registers that `inst` reads, each after its index and its operand.
fn inputs(function: &Function, inst: Inst) -> impl Iterator<Item = (usize, RegOperand, VReg)> {
    let reads = function.reg_operands(inst).filter(|(_, reg)| !reg.is_def() && reg.reads());
    reads.filter_map(|(index, operand)| Some((index, operand, operand.vreg()?)))
}

fn are_alike(function: &Function, a: VReg, b: VReg) -> bool {
    let (a, b) = (function.vreg(a), function.vreg(b));
    (a.ty, a.class) == (b.ty, b.class)
}

fn drops(function: &Function, inst: Inst) -> Vec<Edit> {
    let opcode = function.opcode(inst);
    let next = function.next_block(function.block_of(inst));
    let jumps_to_next =
        opcode.is(Traits::BRANCH) && function.branch_targets(inst).all(|to| Some(to) == next);
    if function.is_dead(inst) || jumps_to_next && opcode.is(Traits::BARRIER) {
        return Vec::new();
    }
    let mut edits = vec![Edit::Remove];
    // In SSA form, removal alone would leave nearly nothing to drop but stores and calls.
    if function.def_count(inst) == 1
        && !function.is_move(inst)
        && !opcode.is(Traits::PHI)
        && let Some(result) = function.operands(inst)[0].as_vreg()
    {
        let alike = inputs(function, inst).filter(|&(.., reg)| are_alike(function, result, reg));
        edits.extend(alike.map(|(index, ..)| Edit::CopyInput(index)));
    }
    edits
}

/// Other instructions may lie between the two accesses, so either may be the one that can move.
fn swaps(function: &Function, first: Inst) -> Vec<Edit> {
    let is = |inst, traits| function.opcode(inst).is(traits);
    let is_access = |inst| is(inst, Traits::LOADS | Traits::STORES) && !is(inst, Traits::CALL);
    let is_ordered = |inst| function.mem_operands(inst).iter().any(MemOperand::is_ordered);
    let mut later = std::iter::successors(function.next_inst(first), |&at| function.next_inst(at));
    let Some(second) = later.find(|&inst| is_access(inst) || is(inst, Traits::CALL)) else {
        return Vec::new();
    };
    let may_conflict = is(first, Traits::STORES)
        || is(second, Traits::STORES)
        || is_ordered(first) && is_ordered(second);
    if is_access(first) && is_access(second) && may_conflict {
        vec![Edit::MoveAfter(second), Edit::PullUp(second)]
    } else {
        Vec::new()
    }
}
