//! The `frameInfo` entry. It has some twenty keys that only LLVM reads, so it is kept as it was
//! written, and [`FrameInfo`] is the typed view of some. The stack size and the protector move to
//! the function's [`crate::Frame`].

use std::fmt::Write;

use super::ParseError;
use super::body::Reader;
use super::cursor::Cursor;
use super::print_inst::print_stack_slot;
use crate::{Block, Construct, Function, InstFlags};

const KEY: &str = "frameInfo:";
const STACK_SIZE: &str = "stackSize:";
const PROTECTOR: &str = "stackProtector:";

/// The value of a key, without any quotes. Empty if there is none.
fn value_of<'a>(entry: &'a str, key: &str) -> &'a str {
    let rest = entry.split_once(key).map_or("", |(_, rest)| rest);
    rest.split(['\n', ',', '}']).next().unwrap_or_default().trim().trim_matches(['\'', '"'])
}

/// The entry with each of its keys on a line, though it was written as `{ a: 1, b: 2 }`.
fn in_lines(entry: &str) -> String {
    let value = entry.split_once(':').map_or("", |(_, value)| value).trim();
    let Some(pairs) = value.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')) else {
        return entry.to_owned();
    };
    let lines = pairs.split(',').flat_map(|pair| ["  ", pair.trim(), "\n"]);
    [KEY, "\n"].into_iter().chain(lines).collect()
}

/// Gives a new number to each `%bb.N`, as the points of shrink-wrapping are written.
fn renumbered(entry: &str, block: impl Fn(u32) -> Option<Block>) -> Option<String> {
    let mut pieces = entry.split("%bb.");
    let mut out = pieces.next()?.to_owned();
    for piece in pieces {
        let number = piece.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let rest = &piece[piece.find(['\'', '"', '\n'])?..];
        let _ = write!(out, "%{}{rest}", block(number)?);
    }
    Some(out)
}

impl Reader<'_, '_> {
    /// Takes what the function's frame holds out of the entry, which has been kept as text.
    pub(super) fn frame_info(&mut self, line: usize) -> Result<(), ParseError> {
        let entries = &self.function.other_entries;
        let Some(index) = entries.iter().position(|entry| entry.starts_with(KEY)) else {
            return Ok(());
        };
        let entry = in_lines(&entries[index]);
        let protector = self.stack_slot(&mut Cursor::new(value_of(&entry, PROTECTOR), line))?;
        let frame = &mut self.function.frame;
        frame.protector = protector;
        if !value_of(&entry, STACK_SIZE).is_empty() {
            frame.stack_size = Cursor::new(value_of(&entry, STACK_SIZE), line).number()?;
        }
        // Only later releases have the first key. The second is all ones until it is computed.
        frame.is_laid_out = value_of(&entry, "isCalleeSavedInfoValid:") == "true"
            || value_of(&entry, "maxCallFrameSize:").parse::<i32>().is_ok();

        let has_moved = |line: &str| [STACK_SIZE, PROTECTOR].iter().any(|key| line.contains(key));
        let kept: String = entry.split_inclusive('\n').filter(|line| !has_moved(line)).collect();
        self.function.other_entries[index] = renumbered(&kept, |number| {
            self.blocks.get(&number).copied()
        })
        .ok_or_else(|| ParseError::new(line, "`frameInfo` names a block that is not there"))?;
        Ok(())
    }

    /// Decides whether the frame is laid out. No key says so in every release, and a file that was
    /// edited may keep stale ones, so the code has the last word.
    pub(super) fn settle_frame(&mut self) {
        let function = &*self.function;
        let sets_up_frame = |inst| function.flags(inst).contains(InstFlags::FRAME_SETUP);
        let shows_layout = function.frame.is_laid_out
            || function.frame.stack_size != 0
            || function.frame.stack.values().any(|object| object.laid_out_at != 0)
            || function.all_insts().any(sets_up_frame);
        let mut earlier = vec![Construct::GenericRegister, Construct::AbstractFrame];
        if self.context.target.allocates_registers() {
            earlier.push(Construct::VirtualRegister);
        }
        self.function.frame.is_laid_out =
            shows_layout && earlier.iter().all(|construct| construct.find(function).is_none());
    }
}

/// Prints the entries that are kept as text, and in `frameInfo` the keys that the frame holds.
pub(super) fn print_with_other_entries(out: &mut String, function: &Function) {
    let mut keys = "";
    for entry in &function.other_entries {
        match entry.split_once('\n') {
            Some((first, rest)) if first.starts_with(KEY) => keys = rest,
            _ => out.push_str(entry),
        }
    }
    let frame = &function.frame;
    if keys.is_empty() && frame.stack_size == 0 && frame.protector.is_none() {
        return;
    }
    out.extend([KEY, "\n", keys]);
    let indent = if keys.is_empty() { "  " } else { &keys[..keys.len() - keys.trim_start().len()] };
    if frame.stack_size != 0 {
        let _ = writeln!(out, "{indent}{STACK_SIZE} {}", frame.stack_size);
    }
    if let Some(slot) = frame.protector {
        out.extend([indent, PROTECTOR, " '"]);
        print_stack_slot(out, function, slot);
        out.push_str("'\n");
    }
}

/// What a function's header says of its frame. LLVM's verifier checks it against the code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FrameInfo {
    /// The code may hold the markers of call frames.
    pub adjusts_stack: bool,
    pub has_calls: bool,
}

impl FrameInfo {
    /// For a function that makes calls.
    pub const CALLS: Self = Self { adjusts_stack: true, has_calls: true };
}

impl Function {
    pub fn frame_info(&self) -> FrameInfo {
        let entry = self.other_entries.iter().find(|entry| entry.starts_with(KEY));
        let is_set = |key| entry.is_some_and(|entry| value_of(entry, key) == "true");
        FrameInfo { adjusts_stack: is_set("adjustsStack:"), has_calls: is_set("hasCalls:") }
    }

    /// Keeps the entry true when blocks get new numbers.
    pub(crate) fn renumber_frame_info(&mut self, new_block: impl Fn(Block) -> Block) {
        for entry in self.other_entries.iter_mut().filter(|entry| entry.starts_with(KEY)) {
            if let Some(new) = renumbered(entry, |old| Some(new_block(Block::from_u32(old)))) {
                *entry = new;
            }
        }
    }

    /// Replaces the whole entry, so its other keys go back to their defaults.
    pub fn set_frame_info(&mut self, info: FrameInfo) {
        self.other_entries.retain(|entry| !entry.starts_with(KEY));
        if info != FrameInfo::default() {
            let FrameInfo { adjusts_stack, has_calls } = info;
            let entry =
                format!("{KEY}\n  adjustsStack: {adjusts_stack}\n  hasCalls: {has_calls}\n");
            self.other_entries.push(entry);
        }
    }
}
