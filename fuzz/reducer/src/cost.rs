//! What makes one case simpler than another. Every step lowers this, so reduction ends.

use mirdiff_mir::{AccessFlags, Function, Inst, Opcode, Operand, RegFlags, RegOperand, Ty};

use crate::Case;
use crate::targets::hooks;

/// Compared field by field.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cost {
    instructions: usize,
    blocks: usize,
    /// How much there is to read on those lines.
    detail: u64,
}

impl Cost {
    pub fn of(case: &Case) -> Self {
        let function = &case.function;
        let blocks = function.blocks().iter().map(|&block| function.block(block));
        let headings = blocks.map(|block| 8 * block.edges.len() + block.live_ins.len());
        let extras = headings.sum::<usize>()
            + function.other_entries.len()
            + function.properties.bits().count_ones() as usize;
        let detail = function.all_insts().map(|inst| inst_detail(function, inst)).sum::<u64>();
        let redefinitions =
            function.vregs().map(|reg| function.defs(reg).skip(1).count()).sum::<usize>();
        let options = case.options.to_string().bytes().map(u64::from).sum::<u64>();
        Self {
            instructions: function.inst_count(),
            blocks: function.blocks().len(),
            detail: detail + (extras + redefinitions) as u64 + options,
        }
    }
}

fn inst_detail(function: &Function, inst: Inst) -> u64 {
    let mut detail = match function.opcode(inst) {
        Opcode::Copy => 0,
        Opcode::Constant => 4,
        // Undefined values make a reader doubt the finding.
        Opcode::Undef | Opcode::ImplicitDef => 400,
        other => hooks(function.target()).plain_cost(other).unwrap_or(300),
    };
    detail += 16 * u64::from(function.flags(inst).bits().count_ones());
    for operand in function.operands(inst) {
        detail += 8 + match *operand {
            Operand::Reg(reg) => register_detail(function, reg),
            Operand::Imm(value) => number_detail(value.into()),
            Operand::Int(value) => number_detail(value.signed()),
            Operand::Float(value) => value.unsigned().count_ones().into(),
            Operand::Symbol(symbol) => number_detail(symbol.offset.into()),
            _ => 0,
        };
    }
    for mem in function.mem_operands(inst) {
        let marks = (mem.flags - AccessFlags::LOAD - AccessFlags::STORE).bits().count_ones();
        detail += 1 + u64::from(marks);
        detail += if mem.ordering.is_some() { 1 } else { 0 };
        detail += if mem.align() > 1 { 1 } else { 0 };
    }
    detail
}

fn register_detail(function: &Function, operand: RegOperand) -> u64 {
    let registers = function.registers();
    let marks = operand.flags - RegFlags::DEF - RegFlags::IMPLICIT;
    let mut detail = u64::from(marks.bits().count_ones());
    if operand.sub.is_some() {
        detail += 4;
    }
    if let Some(reg) = operand.phys() {
        // The first argument registers are the plainest.
        let mut arguments = registers.arguments.iter().flatten();
        detail += arguments.position(|&own| own == registers.regs[reg].root).unwrap_or(0) as u64;
    }
    if let Some(data) = operand.vreg().map(|reg| function.vreg(reg)) {
        detail += data.class.map_or(0, |class| registers.classes[class].name.len() as u64 / 6);
        if operand.is_def() {
            detail += data.ty.map_or(0, type_detail);
        }
    }
    detail
}

/// The usual widths are simplest, and any scalar is simpler than a vector.
fn type_detail(ty: Ty) -> u64 {
    let width = match ty.lane_bits() {
        1 | 32 => 0,
        64 => 4,
        8 | 16 => 8,
        128 => 12,
        _ => 16,
    };
    width + 32 * u64::from(ty.lanes() - 1)
}

fn number_detail(value: i128) -> u64 {
    let magnitude = value.unsigned_abs();
    let sign = if value < 0 { 1 } else { 0 };
    (128 - magnitude.leading_zeros() + magnitude.count_ones() + sign).into()
}
