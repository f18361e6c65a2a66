//! The `fixedStack` and `stack` entries.

use std::fmt::Write;

use super::Stop;
use super::body::Reader;
use super::cursor::Cursor;
use super::documents::Entry;
use super::header::alignment;
use super::print::{print_list, print_scalar};
use super::yaml::Node;
use crate::{Function, SavedRegister, StackKind, StackObject, StackSlot};

impl Reader<'_, '_> {
    pub(super) fn stack_objects(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        let is_fixed = entry.key == "fixedStack";
        for item in Node::read(entry)?.children {
            let object = self.stack_object(&item, is_fixed)?;
            let slot = self.function.frame.stack.push(object);
            self.stack_slots.insert((is_fixed, item.number("id", None)?), slot);
        }
        Ok(())
    }

    fn stack_object(&mut self, item: &Node, is_fixed: bool) -> Result<StackObject, Stop> {
        let offset = item.number::<i32>("offset", Some(0))?.into();
        let kind = match item.text("type") {
            _ if is_fixed => {
                StackKind::Fixed { offset, immutable: item.text("isImmutable") == "true" }
            }
            "spill-slot" => StackKind::Spill,
            _ => StackKind::Local,
        };
        let bytes = item.number::<u32>("size", Some(0))?.into();
        let mut object = StackObject::new(kind, bytes, alignment(item)?);
        object.number = Some(item.number("id", None)?);
        object.is_variable_sized = item.text("type") == "variable-sized";
        object.is_aliased = item.text("isAliased") == "true";
        if !is_fixed {
            object.laid_out_at = offset;
        }
        if !item.text("name").is_empty() {
            object.name = Some(self.context.add_text(item.text("name")));
        }
        let mut saved = Cursor::new(item.text("callee-saved-register"), item.line);
        if !saved.at_end() {
            let is_restored = item.text("callee-saved-restored") != "false";
            object.saved = Some(SavedRegister { reg: self.phys_reg(&mut saved)?, is_restored });
        }
        Ok(object)
    }
}

pub(super) fn print(out: &mut String, function: &Function) {
    let stack = &function.frame.stack;
    for (key, wants_fixed) in [("fixedStack:", true), ("stack:", false)] {
        let slots = stack.keys().filter(|&slot| stack[slot].is_fixed() == wants_fixed);
        print_list(out, key, slots, |out, slot| print_object(out, function, slot));
    }
}

fn print_object(out: &mut String, function: &Function, slot: StackSlot) {
    let object = &function.frame.stack[slot];
    let _ = write!(out, "id: {}", function.frame.number(slot));
    // LLVM looks for the `alloca` of that name.
    if let Some(name) = object.name
        && function.context.ir.is_some()
    {
        out.push_str(", name: ");
        print_scalar(out, function.context.text(name));
    }
    if object.is_variable_sized {
        out.push_str(", type: variable-sized");
    } else {
        let _ = write!(out, ", size: {}", object.bytes);
    }
    let _ = write!(out, ", alignment: {}", object.align);
    let _ = match object.kind {
        StackKind::Local => Ok(()),
        StackKind::Spill => out.write_str(", type: spill-slot"),
        StackKind::Fixed { offset, .. } if object.saved.is_some() => {
            write!(out, ", offset: {offset}, type: spill-slot")
        }
        StackKind::Fixed { offset, immutable } => {
            let aliased = if object.is_aliased { ", isAliased: true" } else { "" };
            write!(out, ", offset: {offset}, isImmutable: {immutable}{aliased}")
        }
    };
    if object.laid_out_at != 0 {
        let _ = write!(out, ", offset: {}", object.laid_out_at);
    }
    if let Some(SavedRegister { reg, is_restored }) = object.saved {
        out.extend([", callee-saved-register: '$", &function.registers().regs[reg].name, "'"]);
        if !is_restored {
            out.push_str(", callee-saved-restored: false");
        }
    }
}
