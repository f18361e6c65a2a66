//! MIR text needs nothing for AArch64 alone.

use crate::targets::hooks::TextHooks;
use crate::text::{Entry, Reader, Stop};
use crate::{Function, Inst, Opcode};

impl TextHooks for super::Model {
    fn read_entry(_: &mut Reader<'_, '_>, _: &Entry<'_>) -> Result<bool, Stop> {
        Ok(false)
    }

    fn respelled_opcode(_: &str) -> Option<Opcode> {
        None
    }

    fn finish(_: &mut Reader<'_, '_>) -> Result<(), Stop> {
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
