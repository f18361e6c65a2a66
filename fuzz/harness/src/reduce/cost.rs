//! What makes one case simpler than another. Every step lowers this, so reduction ends.

use mirdiff_mir::targets::wasm;
use mirdiff_mir::{AccessFlags, Function, Inst, Opcode, Operand, RegFlags, Traits, Ty};

use crate::Case;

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
    let opcode = match function.opcode(inst) {
        Opcode::Copy => 0,
        Opcode::Constant => 4,
        Opcode::Wasm(opcode) if opcode.op() == wasm::Op::Const => 4,
        Opcode::X86(opcode) if opcode.desc().traits.contains(Traits::CHEAP) => 40,
        // Undefined values make a reader doubt the finding.
        Opcode::Undef | Opcode::ImplicitDef => 400,
        _ => 300,
    };
    let operands = function.operands(inst).iter().map(|operand| {
        8 + match *operand {
            Operand::Reg(reg) => {
                let ty = reg.vreg().filter(|_| reg.is_def()).and_then(|reg| function.vreg(reg).ty);
                let marks = (reg.flags - RegFlags::DEF - RegFlags::IMPLICIT).bits().count_ones();
                // The first argument registers are the plainest.
                let registers = function.registers();
                let root = reg.phys().map(|reg| registers.regs[reg].root);
                let rank = registers
                    .arguments
                    .iter()
                    .flatten()
                    .position(|&argument| Some(argument) == root);
                let class = reg.vreg().and_then(|reg| function.vreg(reg).class);
                ty.map_or(0, type_detail)
                    + class.map_or(0, |class| registers.classes[class].name.len() as u64 / 6)
                    + rank.unwrap_or(0) as u64
                    + u64::from(marks)
                    + 4 * u64::from(reg.sub.is_some())
            }
            Operand::Imm(value) => number_detail(value.into()),
            Operand::Int(value) => number_detail(value.signed()),
            Operand::Float(value) => value.unsigned().count_ones().into(),
            Operand::Symbol(symbol) => number_detail(symbol.offset.into()),
            _ => 0,
        }
    });
    let accesses = function.mem_operands(inst).iter().map(|mem| {
        let marks = (mem.flags - AccessFlags::LOAD - AccessFlags::STORE).bits().count_ones();
        u64::from(1 + marks + u32::from(mem.ordering.is_some()) + u32::from(mem.align() > 1))
    });
    opcode
        + 16 * u64::from(function.flags(inst).bits().count_ones())
        + operands.chain(accesses).sum::<u64>()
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
    (128 - magnitude.leading_zeros() + magnitude.count_ones() + u32::from(value < 0)).into()
}
