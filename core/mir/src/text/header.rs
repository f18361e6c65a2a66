//! The entries of a function's document other than its body.

use super::body::Reader;
use super::cursor::Cursor;
use super::documents::{Document, Entry};
use super::yaml::Node;
use super::{ParseError, Stop, Syntax};
use crate::targets::hook;
use crate::{Assignment, JumpTableKind, Properties, Stage};

/// Entries that `llc` works out for itself, or that only serve debug information and go by the
/// positions of instructions. A pass would make them stale.
const DERIVED: [&str; 6] =
    ["isSSA", "noPhis", "noVRegs", "hasFakeUses", "callSites", "calledGlobals"];

pub(super) fn name(document: &Document<'_>) -> Result<String, ParseError> {
    let missing = || ParseError::new(document.line, "the function has no `name`");
    let entry = document.entry("name").ok_or_else(missing)?;
    let is_plain = entry.inline.bytes().all(super::cursor::is_name_byte);
    let name = if is_plain { entry.inline.to_owned() } else { Node::read(entry)?.scalar };
    if name.is_empty() {
        return Err(ParseError::new(entry.lines.line, "the name is empty"));
    }
    Ok(name)
}

/// The latest stage that the header allows. It can only hold a function back, since a file that
/// was edited may claim more than its code keeps to.
pub(super) fn latest_stage(document: &Document<'_>) -> Stage {
    let says = |key, value| document.entry(key).is_some_and(|entry| entry.inline == value);
    // To LLVM's parser, code without virtual registers is in SSA form.
    if says("isSSA", "true") && !says("noVRegs", "true") || says("noPhis", "false") {
        Stage::Ssa
    } else if says("noVRegs", "false") {
        Stage::NonSsa
    } else {
        Stage::Final
    }
}

impl<'a> Reader<'a, '_> {
    pub(super) fn header(&mut self, document: &Document<'a>) -> Result<(), Stop> {
        self.function.properties = Properties::empty();
        for entry in &document.entries {
            if let Some(&(property, _)) = Properties::KEYS.iter().find(|(_, key)| *key == entry.key)
            {
                let not_boolean =
                    |_| ParseError::new(entry.lines.line, "expected `true` or `false`");
                self.function.properties.set(property, entry.inline.parse().map_err(not_boolean)?);
                continue;
            }
            match entry.key {
                _ if matches!(entry.inline, "[]" | "{}") || DERIVED.contains(&entry.key) => {}
                "name" | "body" | "registers" => {}
                _ if hook!(self.context.target, TextHooks::read_entry(self, entry))? => {}
                "failedISel" if entry.inline == "true" => {
                    let cause = "GlobalISel gave up on it, so no pass of GlobalISel runs on it";
                    return Err(Stop::Unsupported(ParseError::new(entry.lines.line, cause)));
                }
                "liveins" => self.function_live_ins(entry)?,
                "stack" | "fixedStack" => self.stack_objects(entry)?,
                "constants" => self.pool(entry)?,
                "jumpTable" => self.jump_tables(entry)?,
                _ => {
                    let lines = entry.lines.text.lines().map(str::trim_end);
                    let kept = lines.filter(|line| !line.is_empty() && !line.starts_with('#'));
                    self.function.other_entries.push(kept.flat_map(|line| [line, "\n"]).collect());
                }
            }
        }
        match document.entry("frameInfo") {
            Some(entry) => Ok(self.frame_info(entry.lines.line)?),
            None => Ok(()),
        }
    }

    /// Takes classes from the `registers` entry, which usually only repeats the body.
    pub(super) fn register_classes(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        for item in Node::read(entry)?.children {
            if let Some(reg) = self.known_vreg(item.number("id", None)?) {
                self.class(&mut Cursor::new(item.text("class"), item.line), reg)?;
            }
        }
        Ok(())
    }

    /// Takes `split-from` and `assigned-phys` from the `registers` entry.
    pub(super) fn assignments(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        const KEYS: [&str; 2] = ["split-from", "assigned-phys"];
        if !KEYS.iter().any(|key| entry.lines.text.contains(key)) {
            return Ok(());
        }
        for item in Node::read(entry)?.children {
            let Some(reg) = self.known_vreg(item.number("id", None)?) else { continue };
            let [mut parent, mut phys] = KEYS.map(|key| Cursor::new(item.text(key), item.line));
            let mut assignment = Assignment { reg, split_from: None, phys: None };
            if !parent.at_end() {
                assignment.split_from = Some(self.vreg(&mut parent)?);
            }
            if !phys.at_end() {
                assignment.phys = Some(self.phys_reg(&mut phys)?);
            }
            if assignment.split_from.is_some() || assignment.phys.is_some() {
                self.context.syntax |= Syntax::ASSIGNMENTS;
                self.function.assignments.push(assignment);
            }
        }
        Ok(())
    }

    fn function_live_ins(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        for item in Node::read(entry)?.children {
            let phys = self.phys_reg(&mut Cursor::new(item.text("reg"), item.line))?;
            let mut copy = Cursor::new(item.text("virtual-reg"), item.line);
            let copy = if copy.at_end() { None } else { Some(self.vreg(&mut copy)?) };
            self.function.live_ins.push((phys, copy));
        }
        Ok(())
    }

    fn pool(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        for item in Node::read(entry)?.children {
            let constant = (item.text("value").replace('\n', " "), alignment(&item)?);
            self.pool.insert(item.number("id", None)?, self.function.frame.pool.push(constant));
        }
        Ok(())
    }

    fn jump_tables(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        let tables = Node::read(entry)?;
        let kind = Cursor::new(tables.text("kind"), tables.line).word();
        if !kind.is_empty() {
            let cause = || ParseError::new(tables.line, format!("a jump table of kind `{kind}`"));
            self.function.frame.jump_table_kind =
                JumpTableKind::from_name(kind).ok_or_else(|| Stop::Unsupported(cause()))?;
        }
        for item in tables.list("entries") {
            let blocks = item.list("blocks").iter();
            let blocks =
                blocks.map(|block| self.block(&mut Cursor::new(&block.scalar, block.line)));
            let blocks = blocks.collect::<Result<_, _>>()?;
            let table = self.function.frame.jump_tables.push(blocks);
            self.jump_tables.insert(item.number("id", None)?, table);
        }
        Ok(())
    }
}

pub(super) fn alignment(item: &Node) -> Result<u32, ParseError> {
    let align = item.number("alignment", Some(1_u32))?.max(1);
    let error = || ParseError::new(item.line, "the alignment is not a power of two");
    align.is_power_of_two().then_some(align).ok_or_else(error)
}
