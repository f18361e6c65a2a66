//! What MIR text needs for x86-64 alone.

use super::Op;
use crate::targets::hooks::TextHooks;
use crate::text::{Entry, ParseError, Reader, Stop};
use crate::{Function, Inst, Opcode, Traits};

impl TextHooks for super::Model {
    fn read_entry(_: &mut Reader<'_, '_>, _: &Entry<'_>) -> Result<bool, Stop> {
        Ok(false)
    }

    fn respelled_opcode(_: &str) -> Option<Opcode> {
        None
    }

    /// Bit scans gained a tied input under the same name, so only the operands tell which is meant.
    fn finish(reader: &mut Reader<'_, '_>) -> Result<(), Stop> {
        let function = &mut *reader.function;
        require_values(function)?;
        let is_scan = |&inst: &Inst| matches!(function.opcode(inst), Opcode::X86(own) if matches!(own.info().op, Op::Bsf | Op::Bsr));
        for inst in function.all_insts().filter(is_scan).collect::<Vec<_>>() {
            let (name, operands) = (function.opcode(inst).name(), function.operands(inst));
            let inputs = operands.iter().filter(|op| !op.is_def() && !op.is_implicit()).count();
            let fits =
                |opcode: &Opcode| opcode.name() == name && opcode.desc().uses.len() == inputs;
            if let Some(opcode) = super::Opcode::all().map(Opcode::X86).find(fits) {
                function.set_opcode(inst, opcode);
            }
        }
        Ok(())
    }

    fn print_entries(_: &mut String, _: &Function) {}

    fn print_comment(_: &mut String, _: &Function, _: Inst) {}

    fn ir_head(_: &str, _: &Function, _: Option<Inst>) -> Option<String> {
        None
    }

    fn ir_variable_type(_: &Function, _: Inst) -> Option<&'static str> {
        None
    }
}

/// Some registers are known only by name, for lists of what is live or lost.
fn require_values(function: &Function) -> Result<(), Stop> {
    let registers = function.registers();
    for inst in function.all_insts().filter(|&inst| !function.opcode(inst).is(Traits::DEBUG)) {
        let explicit = function.reg_operands(inst).filter(|(_, operand)| !operand.is_implicit());
        let mut named = explicit.filter_map(|(_, operand)| Some(&registers.regs[operand.phys()?]));
        if let Some(reg) = named.find(|reg| reg.bits == 0) {
            let cause = format!("the register `${}` has no model", reg.name);
            return Err(Stop::Unsupported(ParseError::new(
                function.line(inst).unwrap_or(1),
                cause,
            )));
        }
    }
    Ok(())
}
