//! Reads and prints memory operands, such as `(volatile load (s32) from %stack.0 + 4, align 2)`.

use std::fmt::Write;

use super::body::Reader;
use super::cursor::Cursor;
use super::print_inst::{print_offset, print_stack_slot, print_ty};
use super::{Stop, Syntax};
use crate::{AccessFlags, Function, MemOperand, Ordering, Pointee, ScalarKind, Ty};

const SINGLE_THREAD: &str = "syncscope(\"singlethread\")";

/// The alignment of an access that states none.
fn natural_align(ty: Option<Ty>) -> u32 {
    ty.map_or(1, |ty| ty.bytes().next_power_of_two())
}

impl Reader<'_, '_> {
    pub(super) fn mem_operand(&mut self, line: &mut Cursor<'_>) -> Result<MemOperand, Stop> {
        line.expect("(")?;
        let mut mem = MemOperand::new(AccessFlags::empty(), Ty::S8, 1);
        while let Some(flag) = line.keyword(&AccessFlags::KEYWORDS) {
            mem.flags |= flag;
        }
        mem.is_single_thread = line.eat(SINGLE_THREAD);
        if line.starts_with("\"") || line.starts_with("syncscope") {
            return Err(line.unsupported("a memory operand with a target flag or a scope"));
        }
        if !mem.flags.intersects(AccessFlags::LOAD | AccessFlags::STORE) {
            return Err(line.expected("`load` or `store`").into());
        }
        for ordering in [&mut mem.ordering, &mut mem.failure_ordering] {
            *ordering = Ordering::from_name(line.peek_word());
            if ordering.is_some() {
                line.word();
            }
        }
        (mem.ty, mem.kind) = self.access_ty(line)?;
        mem.base_align = natural_align(mem.ty);
        if line.eat_word("from") || line.eat_word("into") || line.eat_word("on") {
            mem.pointee = self.pointee(line)?;
            mem.offset = line.offset()?;
        }

        let (mut metadata, mut ranges) = (String::new(), None);
        while line.eat(",") {
            if line.eat_word("align") || line.eat_word("basealign") {
                mem.base_align = line.number::<u64>()?.min(1 << 31) as u32;
                if !mem.base_align.is_power_of_two() {
                    return Err(line.error("the alignment is not a power of two").into());
                }
            } else if line.eat_word("addrspace") {
                mem.address_space = line.number()?;
            } else if line.starts_with("!") {
                let item = line.until(&[","]);
                // LLVM prints a node that the back end made as its address, which nothing can read.
                if item.contains("<0x") {
                    continue;
                }
                if let Some(node) = item.strip_prefix("!range") {
                    let unreadable = || line.unsupported("a `!range` that the IR module lacks");
                    ranges = Some(self.ir.ranges(node.trim()).ok_or_else(unreadable)?);
                }
                metadata.extend([", ", item]);
            } else {
                return Err(line.expected("`align`, `addrspace` or metadata").into());
            }
        }
        mem.metadata = (!metadata.is_empty()).then(|| self.context.add_text(&metadata));
        if let Some((ranges, metadata)) = ranges.zip(mem.metadata) {
            mem.range = Some(ranges.hull);
            self.context.set_ranges(metadata, ranges.intervals);
        }
        line.expect(")")?;
        Ok(mem)
    }

    fn access_ty(&mut self, line: &mut Cursor<'_>) -> Result<(Option<Ty>, ScalarKind), Stop> {
        if line.eat_word("unknown-size") {
            return Ok((None, ScalarKind::Any));
        }
        if !line.eat("(") {
            // Releases before 13 gave a size in bytes, and `llc` still reads that.
            return match line.number::<u32>()? {
                bytes @ 1..=16 => Ok((Some(Ty::scalar(bytes * 8)), ScalarKind::Any)),
                bytes => Err(line.unsupported(format!("an access of {bytes} bytes"))),
            };
        }
        let (ty, kind) = self.ty_in_memory(line)?;
        line.expect(")")?;
        Ok((Some(ty), kind))
    }

    fn pointee(&mut self, line: &mut Cursor<'_>) -> Result<Pointee, Stop> {
        if let Some(slot) = self.stack_slot(line)? {
            return Ok(Pointee::Stack(slot));
        }
        Ok(match line.until(&[",", " + ", " - "]) {
            "" => return Err(line.expected("what is accessed").into()),
            "unknown-address" => Pointee::Unknown,
            text @ ("got" | "constant-pool" | "jump-table") => {
                Pointee::Constant(self.context.add_text(text))
            }
            text => Pointee::Other(self.context.add_text(text)),
        })
    }
}

pub(super) fn print(out: &mut String, function: &Function, mem: &MemOperand, syntax: Syntax) {
    out.push('(');
    let flags = AccessFlags::KEYWORDS.iter().filter(|(flag, _)| mem.flags.contains(*flag));
    let orderings = [mem.ordering, mem.failure_ordering].into_iter().flatten().map(Ordering::name);
    for word in flags
        .map(|&(_, keyword)| keyword)
        .chain(mem.is_single_thread.then_some(SINGLE_THREAD))
        .chain(orderings)
    {
        out.extend([word, " "]);
    }
    match mem.ty {
        Some(ty) => print_ty(out, ty, mem.kind, syntax),
        None => out.push_str("unknown-size"),
    }
    if mem.pointee != Pointee::Unknown || mem.offset != 0 {
        out.push_str(
            match (mem.flags.contains(AccessFlags::LOAD), mem.flags.contains(AccessFlags::STORE)) {
                (true, true) => " on ",
                (true, false) => " from ",
                (false, _) => " into ",
            },
        );
        match mem.pointee {
            Pointee::Unknown => out.push_str("unknown-address"),
            Pointee::Stack(slot) => print_stack_slot(out, function, slot),
            Pointee::Constant(text) | Pointee::Other(text) => {
                out.push_str(function.context.text(text))
            }
        }
        print_offset(out, mem.offset);
    }
    // Releases differ in the default for a size that is not a power of two.
    if mem.ty.map(Ty::bytes) != Some(mem.align()) {
        let _ = write!(out, ", align {}", mem.align());
    }
    if mem.base_align != mem.align() {
        let _ = write!(out, ", basealign {}", mem.base_align);
    }
    if let Some(metadata) = mem.metadata {
        out.push_str(function.context.text(metadata));
    }
    if mem.address_space != 0 {
        let _ = write!(out, ", addrspace {}", mem.address_space);
    }
    out.push(')');
}
