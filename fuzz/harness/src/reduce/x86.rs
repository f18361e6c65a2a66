//! Edits of selected x86-64 code that need to know its opcodes and registers.

use mirdiff_mir::targets::x86::{self, shape};
use mirdiff_mir::{
    Function, Inst, Opcode, Operand, Position, RegFlags, RegOperand, Target, Traits,
};

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// Drops every `killed`, and every `dead` on a virtual register. They make other edits invalid.
    ForgetLiveness,
    /// Drops the markers round every call.
    DropCallFrames,
    /// Replaces an instruction by a move of this number to its result.
    Literal(Inst, i64),
    /// Replaces an instruction by a read of a new argument at the entry.
    Argument(Inst),
    /// Gives an instruction's result the widest class that it could have.
    Widen(Inst),
    /// Replaces a store by a return of the value stored.
    ReturnStored(Inst),
    DropMemOperands(Inst),
}

/// The edits of the whole function, which go first, and then those of single instructions.
pub(super) fn list(function: &Function) -> (Vec<Edit>, Vec<Edit>) {
    let is_selected = function.vregs().all(|reg| function.vreg(reg).ty.is_none());
    if function.target() != Target::X86_64 || !is_selected {
        return Default::default();
    }
    let mut edits = Vec::new();
    for inst in function.all_insts().rev() {
        if result(function, inst).is_some() {
            let literals = [0, -1, 0x1234_5678].map(|number| Edit::Literal(inst, number));
            edits.extend([Edit::Argument(inst), Edit::Widen(inst)].into_iter().chain(literals));
        }
        edits.extend(function.opcode(inst).is(Traits::STORES).then_some(Edit::ReturnStored(inst)));
        edits.extend(function.mem_operands(inst).first().map(|_| Edit::DropMemOperands(inst)));
    }
    (vec![Edit::ForgetLiveness, Edit::DropCallFrames], edits)
}

fn result(function: &Function, inst: Inst) -> Option<RegOperand> {
    function.operands(inst).first()?.as_reg().filter(|def| def.is_def() && def.vreg().is_some())
}

pub(super) fn is_call_frame(function: &Function, inst: Inst) -> bool {
    matches!(function.opcode(inst), Opcode::X86(opcode) if opcode.info().op == x86::Op::CallFrame)
}

impl Edit {
    pub fn anchor(&self) -> Option<&Inst> {
        match self {
            Self::ForgetLiveness | Self::DropCallFrames => None,
            Self::Literal(inst, _)
            | Self::Argument(inst)
            | Self::Widen(inst)
            | Self::ReturnStored(inst)
            | Self::DropMemOperands(inst) => Some(inst),
        }
    }

    pub fn apply(self, function: &mut Function) -> Option<()> {
        match self {
            Self::ForgetLiveness => {
                function.vregs().for_each(|reg| super::machine::forget_liveness(function, reg))
            }
            Self::DropCallFrames => {
                let markers: Vec<_> =
                    function.all_insts().filter(|&inst| is_call_frame(function, inst)).collect();
                markers.into_iter().for_each(|inst| function.remove(inst));
            }
            Self::Literal(inst, number) => {
                let def = result(function, inst)?;
                let (bits, _) = shape(function, def).filter(|&(_, is_general)| is_general)?;
                let opcode = x86::Opcode::named(&format!("MOV{bits}ri"));
                let number = number << (64 - bits) >> (64 - bits);
                function.insert(
                    Position::Before(inst),
                    opcode.into(),
                    &[Operand::Reg(def), Operand::Imm(number)],
                );
                function.remove(inst);
            }
            Self::Argument(inst) => take_argument(function, inst)?,
            Self::Widen(inst) => {
                let reg = result(function, inst)?.vreg()?;
                let class = function.registers().widest_class(function.vreg(reg).class?);
                function.vreg_mut(reg).class = Some(class);
            }
            Self::ReturnStored(inst) => return_stored(function, inst)?,
            Self::DropMemOperands(inst) => function.set_mem_operands(inst, &[]),
        }
        Some(())
    }
}

fn take_argument(function: &mut Function, inst: Inst) -> Option<()> {
    let (def, registers, entry) = (result(function, inst)?, function.registers(), function.entry());
    let (bits, is_general) = shape(function, def).filter(|_| def.sub.is_none())?;
    let taken = &function.block(entry).live_ins;
    let mut roots = registers.arguments[usize::from(!is_general)].iter().copied();
    let root = roots.find(|&root| !taken.iter().any(|&reg| registers.overlap(reg, root)))?;
    let reg = if is_general { registers.part(root, 0, bits)? } else { root };
    function.remove(inst);
    function.block_mut(entry).live_ins.push(reg);
    function.insert(
        Position::Start(entry),
        Opcode::Copy,
        &[Operand::def(def.vreg()?), Operand::read(reg)],
    );
    Some(())
}

fn return_stored(function: &mut Function, store: Inst) -> Option<()> {
    let value = function.operands(store).get(5)?.as_reg().filter(|value| value.vreg().is_some())?;
    let (bits, is_general) = shape(function, value)?;
    let reg = if is_general { function.registers().part(x86::RAX, 0, bits)? } else { x86::XMM0 };
    let block = function.block_of(store);
    let rest: Vec<_> =
        std::iter::successors(Some(store), |&inst| function.next_inst(inst)).collect();
    rest.into_iter().for_each(|inst| function.remove(inst));
    function.block_mut(block).edges.clear();
    let value = RegOperand { flags: value.flags & RegFlags::UNDEF, ..value };
    function.append(block, Opcode::Copy, &[Operand::def(reg), Operand::Reg(value)]);
    function.append(
        block,
        x86::Opcode::RET.into(),
        &[Operand::Imm(0), Operand::implicit_read(reg)],
    );
    Some(())
}
