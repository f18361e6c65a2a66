//! The rules of x86-64 that no operand kind can say.

use super::{ImmKind, Place};
use crate::targets::hooks::VerifyHooks;
use crate::verify::{Check, require};
use crate::{Cfg, Function, Inst, Opcode, RegOperand, VerifyError};

impl VerifyHooks for super::Model {
    const ASM_TAKES_NUMBERS: bool = false;

    fn check_inst(function: &Function, inst: Inst) -> Check {
        let operands = function.operands(inst);
        match function.opcode(inst) {
            Opcode::X86(opcode) => {
                for input in &opcode.info().inputs {
                    if let Place::Imm(index, ImmKind::Condition) = input.place {
                        let code = operands[usize::from(index)].as_imm();
                        require(matches!(code, Some(0..16)), "not a condition code")?;
                    }
                }
                Ok(())
            }
            Opcode::Copy => {
                let [to, from] = [0, 1].map(|index| shape(function, operands[index].as_reg()?));
                let Some(((to, to_general), (from, from_general))) = to.zip(from) else {
                    return Ok(());
                };
                let fits = match (to_general, from_general) {
                    (true, true) => to == from,
                    (false, false) => true,
                    _ => to.min(from) >= 32,
                };
                require(fits, "a copy changes the size")
            }
            _ => Ok(()),
        }
    }

    fn check_function(_: &Function, _: &Cfg) -> Result<(), VerifyError> {
        Ok(())
    }
}

/// The width of an untyped register operand, and whether it is in a general register.
fn shape(function: &Function, operand: RegOperand) -> Option<(u32, bool)> {
    let is_typed = operand.vreg().is_some_and(|reg| function.vreg(reg).ty.is_some());
    if is_typed { None } else { super::shape(function, operand) }
}
