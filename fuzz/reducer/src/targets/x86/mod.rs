//! Edits of selected x86-64 code that need to know its opcodes and registers.

use mirdiff_mir::targets::x86::{self, shape};
use mirdiff_mir::{Function, Inst, Opcode, Operand, Position, RegFlags, RegOperand, Traits};

use super::{Hooks, OwnEdits};
use crate::edit::Edit;

pub(super) struct X86;

impl Hooks for X86 {
    fn edits(&self, function: &Function) -> OwnEdits {
        if function.vregs().any(|reg| function.vreg(reg).ty.is_some()) {
            return OwnEdits::default();
        }
        let mut edits = Vec::new();
        for inst in function.all_insts().rev() {
            if result(function, inst).is_some() {
                edits.extend([Edit::own(inst, take_argument), Edit::own(inst, widen)]);
                for number in [0, -1, 0x1234_5678] {
                    edits.push(Edit::own(inst, move |code, inst| literal(code, inst, number)));
                }
            }
            if function.opcode(inst).is(Traits::STORES) {
                edits.push(Edit::own(inst, return_stored));
            }
            if !function.mem_operands(inst).is_empty() {
                edits.push(Edit::DropMemOperands(inst));
            }
        }
        let first = vec![Edit::ForgetLiveness, Edit::DropCallFrames];
        OwnEdits { first, before_operands: Vec::new(), after_operands: edits }
    }

    fn plain_cost(&self, opcode: Opcode) -> Option<u64> {
        (matches!(opcode, Opcode::X86(_)) && opcode.is(Traits::CHEAP)).then_some(40)
    }
}

fn result(function: &Function, inst: Inst) -> Option<RegOperand> {
    function.operands(inst).first()?.as_reg().filter(|def| def.is_def() && def.vreg().is_some())
}

/// Replaces an instruction by a move of a number to its result.
fn literal(function: &mut Function, inst: Inst, number: i64) -> Option<()> {
    let def = result(function, inst)?;
    let (bits, true) = shape(function, def)? else { return None };
    let opcode = x86::Opcode::named(&format!("MOV{bits}ri"));
    let operands = [Operand::Reg(def), Operand::Imm(number << (64 - bits) >> (64 - bits))];
    function.insert(Position::Before(inst), opcode.into(), &operands);
    function.remove(inst);
    Some(())
}

/// Gives an instruction's result the widest class that it could have.
fn widen(function: &mut Function, inst: Inst) -> Option<()> {
    let reg = result(function, inst)?.vreg()?;
    let class = function.registers().widest_class(function.vreg(reg).class?);
    function.vreg_mut(reg).class = Some(class);
    Some(())
}

/// Replaces an instruction by a read of a new argument at the entry.
fn take_argument(function: &mut Function, inst: Inst) -> Option<()> {
    let (def, registers, entry) = (result(function, inst)?, function.registers(), function.entry());
    if def.sub.is_some() {
        return None;
    }
    let (bits, is_general) = shape(function, def)?;
    let taken = &function.block(entry).live_ins;
    let [general, vector] = &registers.arguments;
    let mut roots = if is_general { general } else { vector }.iter().copied();
    let root = roots.find(|&root| !taken.iter().any(|&reg| registers.overlap(reg, root)))?;
    let reg = if is_general { registers.part(root, 0, bits)? } else { root };
    function.remove(inst);
    function.block_mut(entry).live_ins.push(reg);
    let operands = [Operand::def(def.vreg()?), Operand::read(reg)];
    function.insert(Position::Start(entry), Opcode::Copy, &operands);
    Some(())
}

/// Replaces a store by a return of the value stored.
fn return_stored(function: &mut Function, store: Inst) -> Option<()> {
    let value = function.operands(store).get(5)?.as_reg().filter(|value| value.vreg().is_some())?;
    let (bits, is_general) = shape(function, value)?;
    let reg = if is_general { function.registers().part(x86::RAX, 0, bits)? } else { x86::XMM0 };
    let block = function.block_of(store);
    while let Some(later) = function.next_inst(store) {
        function.remove(later);
    }
    function.remove(store);
    function.block_mut(block).edges.clear();
    let value = RegOperand { flags: value.flags & RegFlags::UNDEF, ..value };
    function.append(block, Opcode::Copy, &[Operand::def(reg), Operand::Reg(value)]);
    let operands = [Operand::Imm(0), Operand::implicit_read(reg)];
    function.append(block, x86::Opcode::RET.into(), &operands);
    Some(())
}
