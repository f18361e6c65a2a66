//! Prints one instruction.

use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::{floats, mem_operands};
use crate::{Function, Inst, InstFlags, Operand, Reg, RegFlags, RegOperand, StackKind, StackSlot};

/// `inst` as a line of MIR, without indentation or newline.
pub fn print_inst(function: &Function, inst: Inst) -> String {
    let mut out = String::new();
    write_inst(&mut out, function, inst);
    out
}

pub(super) fn write_inst(out: &mut String, function: &Function, inst: Inst) {
    let (defs, inputs) = function.operands(inst).split_at(function.def_count(inst));
    for (index, def) in defs.iter().filter_map(Operand::as_reg).enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        print_reg(out, function, def);
    }
    out.push_str(if defs.is_empty() { "" } else { " = " });
    let flags = function.flags(inst);
    if !flags.is_empty() {
        for (_, keyword) in InstFlags::KEYWORDS.iter().filter(|(flag, _)| flags.contains(*flag)) {
            out.extend([keyword, " "]);
        }
    }
    out.push_str(function.context.spelling(function.opcode(inst)));
    let mut separator = " ";
    for operand in inputs {
        out.push_str(std::mem::replace(&mut separator, ", "));
        print_input(out, function, operand);
    }
    if let Some(annotations) = function.annotations(inst) {
        out.extend([separator, function.context.text(annotations)]);
    }
    for (index, mem) in function.mem_operands(inst).iter().enumerate() {
        out.push_str(if index == 0 { " :: " } else { ", " });
        mem_operands::print(out, function, mem);
    }
}

pub(super) fn print_number(out: &mut String, prefix: &str, number: impl itoa::Integer) {
    out.push_str(prefix);
    out.push_str(itoa::Buffer::new().format(number));
}

pub(super) fn print_offset(out: &mut String, offset: i64) {
    if offset != 0 {
        print_number(out, if offset < 0 { " - " } else { " + " }, offset.unsigned_abs());
    }
}

pub(super) fn print_stack_slot(out: &mut String, function: &Function, slot: StackSlot) {
    let is_fixed = matches!(function.frame.stack[slot].kind, StackKind::Fixed { .. });
    print_number(out, if is_fixed { "%fixed-stack." } else { "%stack." }, slot.index());
}

fn print_input(out: &mut String, function: &Function, operand: &Operand) {
    let (context, registers) = (&function.context, function.registers());
    match *operand {
        Operand::Reg(reg) => {
            out.push_str(match (reg.is_implicit(), reg.is_def()) {
                (true, true) => "implicit-def ",
                (true, false) => "implicit ",
                (false, true) => "def ",
                (false, false) => "",
            });
            print_reg(out, function, reg);
        }
        Operand::Imm(value) => print_number(out, "", value),
        Operand::Int(value) if value.bits() == 1 => {
            out.push_str(if value.unsigned() == 0 { "i1 false" } else { "i1 true" });
        }
        Operand::Int(value) => {
            print_number(out, "i", value.bits());
            print_number(out, " ", value.signed());
        }
        Operand::Float(value) => out.push_str(&floats::print(value)),
        Operand::Block(block) => print_number(out, "%bb.", block.index()),
        Operand::Stack(slot) => print_stack_slot(out, function, slot),
        Operand::Symbol(symbol) => {
            if let Some(flags) = symbol.target_flags {
                out.extend(["target-flags(", context.text(flags), ") "]);
            }
            out.push_str(&context.symbol(symbol.symbol).name);
            print_offset(out, symbol.offset);
        }
        Operand::JumpTable(table) => print_number(out, "%jump-table.", table.index()),
        Operand::Pool { entry, offset } => {
            print_number(out, "%const.", entry.index());
            print_offset(out, offset);
        }
        Operand::IntPredicate(predicate) => out.extend(["intpred(", predicate.name(), ")"]),
        Operand::FloatPredicate(predicate) => out.extend(["floatpred(", predicate.name(), ")"]),
        Operand::RegMask(mask) => out.push_str(registers.masks[mask].name),
        Operand::SubRegIndex(sub) => out.extend(["%subreg.", registers.sub_regs[sub].name]),
        Operand::ShuffleMask(mask) => {
            for (index, &lane) in function.mask(mask).iter().enumerate() {
                let separator = if index == 0 { "shufflemask(" } else { ", " };
                if lane < 0 {
                    out.extend([separator, "undef"])
                } else {
                    print_number(out, separator, lane)
                }
            }
            out.push(')');
        }
        Operand::Text(text) => out.push_str(context.text(text)),
    }
}

fn print_reg(out: &mut String, function: &Function, operand: RegOperand) {
    let registers = function.registers();
    if !(operand.flags - RegFlags::DEF - RegFlags::IMPLICIT).is_empty() {
        for (_, keyword) in
            RegFlags::KEYWORDS.iter().filter(|(flag, _)| operand.flags.contains(*flag))
        {
            out.extend([keyword, " "]);
        }
    }
    match operand.reg {
        Reg::None => out.push_str("$noreg"),
        Reg::Physical(reg) => out.extend(["$", &registers.regs[reg].name]),
        Reg::Virtual(reg) => {
            print_number(out, "%", reg.index());
            if let Some(sub) = operand.sub {
                out.extend([".", registers.sub_regs[sub].name]);
            }
            if operand.is_def() || function.defs(reg).next().is_none() {
                let data = function.vreg(reg);
                out.extend([":", data.class.map_or("_", |class| registers.classes[class].name)]);
                if let Some(ty) = data.ty {
                    let _ = write!(out, "({ty})");
                }
            }
        }
    }
    if let Some(def) = operand.tied_def {
        let _ = write!(out, "(tied-def {def})");
    }
}
