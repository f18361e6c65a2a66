//! Removes what an edit has left without a purpose.

use mirdiff_mir::{Block, Cfg, Function, Inst, Opcode, Operand, PhysReg, Traits};

use crate::edit::remains;

/// Code that was dead in `before` too stays: the bug may need it, and another edit will ask.
pub(super) fn sweep(function: &mut Function, before: &Function) {
    remove_unreachable_blocks(function);
    let was_useless = |inst| remains(before, inst) && is_useless(before, inst);
    loop {
        let count = function.inst_count();
        for inst in function.all_insts().rev().collect::<Vec<_>>() {
            if is_useless(function, inst) && !was_useless(inst) {
                function.remove(inst);
            }
        }
        if function.inst_count() == count {
            break;
        }
    }
    remove_unread_live_ins(function);
    // LLVM wants the markers of call frames in pairs, and announced in the header.
    if call_frame_markers(function).count() != call_frame_markers(before).count()
        || function.frame_info() != before.frame_info()
    {
        remove_call_frames(function);
    }
}

fn call_frame_markers(function: &Function) -> impl Iterator<Item = Inst> {
    function.all_insts().filter(|&inst| function.opcode(inst).is(Traits::CALL_FRAME))
}

pub(super) fn remove_call_frames(function: &mut Function) {
    for marker in call_frame_markers(function).collect::<Vec<_>>() {
        function.remove(marker);
    }
}

fn is_useless(function: &Function, inst: Inst) -> bool {
    if function.opcode(inst).is(Traits::DEBUG) {
        let mut regs = function.reg_operands(inst).filter_map(|(_, operand)| operand.vreg());
        return regs.any(|reg| function.defs(reg).next().is_none());
    }
    if function.opcode(inst) == Opcode::Copy
        && let Some(reg) = function.operands(inst).first().and_then(|def| def.as_reg()?.phys())
    {
        return !function.registers().regs[reg].reserved
            && !is_read_from(function, function.block_of(inst), function.next_inst(inst), reg);
    }
    function.is_dead(inst)
}

/// Whether `reg` is live before `first`, or without one at the end of `block`.
fn is_read_from(function: &Function, block: Block, first: Option<Inst>, reg: PhysReg) -> bool {
    let registers = function.registers();
    for later in std::iter::successors(first, |&inst| function.next_inst(inst)) {
        let operands = || {
            function.reg_operands(later).filter_map(|(_, operand)| Some((operand.phys()?, operand)))
        };
        if operands().any(|(other, operand)| operand.reads() && registers.overlap(other, reg)) {
            return true;
        }
        if operands().any(|(other, operand)| operand.is_def() && registers.contains(other, reg)) {
            return false;
        }
    }
    let mut live_out = function.successors(block).flat_map(|block| &function.block(block).live_ins);
    live_out.any(|&other| registers.overlap(other, reg))
}

fn remove_unreachable_blocks(function: &mut Function) {
    let cfg = Cfg::new(function);
    if cfg.reverse_postorder().len() < function.blocks().len() {
        function.set_layout(
            function.blocks().iter().copied().filter(|&block| cfg.is_reachable(block)).collect(),
        );
    }
    for table in function.frame.jump_tables.keys() {
        let mut blocks = std::mem::take(&mut function.frame.jump_tables[table]);
        blocks.retain(|&block| function.has_block(block));
        function.frame.jump_tables[table] = blocks;
    }
    for block in function.blocks().to_vec() {
        let is_edge = |from| cfg.is_reachable(from) && cfg.predecessors(block).contains(&from);
        for phi in function.phis(block).collect::<Vec<_>>() {
            let inputs: Vec<_> =
                function.phi_inputs(phi).filter(|&(_, from)| is_edge(from)).collect();
            let def = function.operands(phi)[0];
            if let [(only, _)] = inputs[..]
                && only.sub.is_none()
                && let Some((old, new)) = def.as_vreg().zip(only.vreg())
            {
                function.remove(phi);
                function.replace_uses(old, new);
            } else if 2 * inputs.len() + 1 < function.operands(phi).len() {
                let inputs = inputs
                    .into_iter()
                    .flat_map(|(input, from)| [Operand::Reg(input), Operand::Block(from)]);
                function.set_operands(phi, &[def].into_iter().chain(inputs).collect::<Vec<_>>());
            }
        }
    }
}

/// Drops the live-in registers that are overwritten first, or that nothing reads, even round a loop.
fn remove_unread_live_ins(function: &mut Function) {
    let registers = function.registers();
    let operands = function.all_insts().flat_map(|inst| function.reg_operands(inst));
    let reads = operands.filter(|(_, operand)| operand.reads());
    let mut read: Vec<_> = reads.filter_map(|(_, operand)| operand.phys()).collect();
    read.sort_unstable();
    read.dedup();
    let is_read = |reg: PhysReg| {
        registers.regs[reg].bits == 0 || read.iter().any(|&other| registers.overlap(other, reg))
    };
    function.live_ins.retain(|&(reg, _)| is_read(reg));
    for block in function.blocks().to_vec().into_iter().rev() {
        let mut live_ins = function.block(block).live_ins.clone();
        let is_live = |reg| {
            registers.regs[reg].bits == 0
                || is_read_from(function, block, function.first_inst(block), reg)
        };
        live_ins.retain(|reg| is_read(*reg) && is_live(*reg));
        function.block_mut(block).live_ins = live_ins;
    }
}
