//! Prints one instruction.

use std::fmt::Write;

use cranelift_entity::EntityRef;

use super::syntax::ZERO_POISON_NAMES;
use super::{Syntax, asm_words, floats, mem_operands};
use crate::{
    AsmKind, AsmWord, Function, Inst, InstFlags, Opcode, Operand, Reg, RegFlags, RegOperand,
    ScalarKind, StackSlot, Ty,
};

/// `inst` as a line of MIR, without indentation or newline.
pub fn print_inst(function: &Function, inst: Inst) -> String {
    let mut out = String::new();
    write_inst(&mut out, function, inst, function.context.syntax);
    out
}

pub(super) fn write_inst(out: &mut String, function: &Function, inst: Inst, syntax: Syntax) {
    let opcode = function.opcode(inst);
    let (defs, mut inputs) = function.operands(inst).split_at(function.def_count(inst));
    for (index, def) in defs.iter().filter_map(Operand::as_reg).enumerate() {
        out.push_str(if index == 0 { "" } else { ", " });
        print_reg(out, function, def, syntax);
    }
    out.push_str(if defs.is_empty() { "" } else { " = " });
    let mut flags = function.flags(inst);
    if !syntax.contains(Syntax::LR_SPLIT) {
        flags.remove(InstFlags::LR_SPLIT);
    }
    if !flags.is_empty() {
        for (_, keyword) in InstFlags::KEYWORDS.iter().filter(|(flag, _)| flags.contains(*flag)) {
            out.extend([keyword, " "]);
        }
    }
    out.push_str(opcode_name(function, inst, syntax));
    if opcode == Opcode::SubregToReg && syntax.contains(Syntax::BARE_SUBREG_TO_REG) {
        inputs = inputs.get(1..).unwrap_or_default();
    }
    let mut separator = " ";
    // Counts from the first input, as inline asm has no explicit results.
    let mut next_flag_word = AsmKind::FIRST_GROUP;
    for (index, operand) in inputs.iter().enumerate() {
        out.push_str(std::mem::replace(&mut separator, ", "));
        let has_words = syntax.contains(Syntax::ASM_WORDS);
        match *operand {
            Operand::Imm(options) if opcode.is_inline_asm() && index == 1 && has_words => {
                asm_words::print_options(out, options);
            }
            Operand::Imm(number)
                if opcode.is_inline_asm()
                    && index == next_flag_word
                    && let Some(word) = AsmWord::of(operand) =>
            {
                next_flag_word += 1 + word.count;
                if has_words {
                    asm_words::print_group(out, word, function.registers());
                } else {
                    print_number(out, "", number as u32);
                }
            }
            _ => print_input(out, function, operand, syntax),
        }
    }
    if let Some(annotations) = function.annotations(inst) {
        out.extend([separator, function.context.text(annotations)]);
    }
    for (index, mem) in function.mem_operands(inst).iter().enumerate() {
        out.push_str(if index == 0 { " :: " } else { ", " });
        mem_operands::print(out, function, mem, syntax);
    }
}

fn opcode_name(function: &Function, inst: Inst, syntax: Syntax) -> &str {
    let opcode = function.opcode(inst);
    if syntax.contains(Syntax::ZERO_POISON)
        && let Some(&(_, name)) = ZERO_POISON_NAMES.iter().find(|&&(own, _)| own == opcode)
    {
        return name;
    }
    // Without kinds, `i32` and `f32` are one type.
    if opcode == Opcode::Bitcast
        && !syntax.contains(Syntax::TYPED_SCALARS)
        && let [Operand::Reg(to), Operand::Reg(from)] = function.operands(inst)
        && let Some((to, from)) = to.vreg().zip(from.vreg())
        && function.vreg(to).ty == function.vreg(from).ty
        && function.vreg(to).kind != function.vreg(from).kind
    {
        return Opcode::Copy.name();
    }
    function.context.spelling(opcode)
}

/// A type in brackets.
pub(super) fn print_ty(out: &mut String, ty: Ty, kind: ScalarKind, syntax: Syntax) {
    out.push('(');
    let _ =
        ty.write(out, if syntax.contains(Syntax::TYPED_SCALARS) { kind } else { ScalarKind::Any });
    out.push(')');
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
    let is_fixed = function.frame.stack[slot].is_fixed();
    print_number(
        out,
        if is_fixed { "%fixed-stack." } else { "%stack." },
        function.frame.number(slot),
    );
}

fn print_input(out: &mut String, function: &Function, operand: &Operand, syntax: Syntax) {
    let (context, registers) = (&function.context, function.registers());
    match *operand {
        Operand::Reg(reg) => {
            out.push_str(match (reg.is_implicit(), reg.is_def()) {
                (true, true) => "implicit-def ",
                (true, false) => "implicit ",
                (false, true) => "def ",
                (false, false) => "",
            });
            print_reg(out, function, reg, syntax);
        }
        Operand::Imm(value) => print_number(out, "", value),
        Operand::Int(value) if value.bits() == 1 => {
            out.push_str(if value.unsigned() == 0 { "i1 false" } else { "i1 true" });
        }
        Operand::Int(value) => {
            print_number(out, "i", value.bits());
            print_number(out, " ", value.signed());
        }
        Operand::Float(value) => out.push_str(&floats::print(value, syntax)),
        Operand::Block(block) => print_number(out, "%bb.", block.index()),
        Operand::Stack(slot) => print_stack_slot(out, function, slot),
        Operand::Symbol(symbol) => {
            if let Some(flags) = symbol.target_flags {
                out.extend(["target-flags(", context.text(flags), ") "]);
            }
            out.push_str(&context.symbol(symbol.symbol).name);
            print_offset(out, symbol.offset);
        }
        Operand::BlockAddress(address) => {
            let (owner, block) = (context.symbol(address.function), context.text(address.block));
            out.extend(["blockaddress(", &owner.name, ", ", block, ")"]);
            print_offset(out, address.offset);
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

fn print_reg(out: &mut String, function: &Function, operand: RegOperand, syntax: Syntax) {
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
                let name = match (data.class, data.bank) {
                    (Some(class), _) => registers.classes[class].name,
                    (None, Some(bank)) => registers.banks[bank],
                    (None, None) => "_",
                };
                out.extend([":", name]);
                if let Some(ty) = data.ty {
                    print_ty(out, ty, data.kind, syntax);
                }
            }
        }
    }
    if let Some(def) = operand.tied_def {
        let _ = write!(out, "(tied-def {def})");
    }
}
