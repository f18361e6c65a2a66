//! Reading, inserting, editing and removing instructions.

use std::ops::Range;

use cranelift_entity::{entity_impl, packed_option::PackedOption};

use super::{Block, Function, vregs::Link};
use crate::{InstFlags, MemOperand, Opcode, Operand, RegOperand, Text};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Inst(u32);
entity_impl!(Inst, "inst");

/// A place to put an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Position {
    Before(Inst),
    After(Inst),
    Start(Block),
    End(Block),
}

/// A run of entries in one of the function's arenas.
#[derive(Clone, Copy, Default)]
struct Span {
    start: u32,
    end: u32,
}

impl Span {
    fn new(start: usize, len: usize) -> Self {
        Self { start: start as u32, end: (start + len) as u32 }
    }

    fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }
}

#[derive(Clone, Copy)]
pub(super) struct InstNode {
    opcode: Opcode,
    flags: InstFlags,
    operands: Span,
    mem: Span,
    /// Unset once the instruction is removed.
    block: PackedOption<Block>,
    prev: PackedOption<Inst>,
    next: PackedOption<Inst>,
    annotations: PackedOption<Text>,
    /// Zero unless the instruction was parsed.
    line: u32,
}

impl InstNode {
    pub(super) fn first_operand(&self) -> usize {
        self.operands.start as usize
    }
}

/// The instructions of one block.
pub struct Insts<'a> {
    function: &'a Function,
    /// The first and last that remain.
    ends: Option<(Inst, Inst)>,
}

impl Iterator for Insts<'_> {
    type Item = Inst;

    #[inline]
    fn next(&mut self) -> Option<Inst> {
        let (first, last) = self.ends?;
        self.ends =
            if first == last { None } else { self.function.next_inst(first).zip(Some(last)) };
        Some(first)
    }
}

impl DoubleEndedIterator for Insts<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Inst> {
        let (first, last) = self.ends?;
        self.ends =
            if first == last { None } else { Some(first).zip(self.function.prev_inst(last)) };
        Some(last)
    }
}

/// The instructions of all blocks. Most walks over a function use this, and `flat_map` is slower.
struct AllInsts<'a> {
    function: &'a Function,
    /// At each end: the next instruction of the block in hand, and the blocks beyond it.
    front: (Option<Inst>, std::slice::Iter<'a, Block>),
    back: (Option<Inst>, std::slice::Iter<'a, Block>),
    /// Keeps the two ends from passing each other.
    remaining: usize,
}

impl Iterator for AllInsts<'_> {
    type Item = Inst;

    #[inline]
    fn next(&mut self) -> Option<Inst> {
        self.remaining = self.remaining.checked_sub(1)?;
        let (next, blocks) = &mut self.front;
        loop {
            if let Some(inst) = *next {
                *next = self.function.next_inst(inst);
                return Some(inst);
            }
            *next = self.function.first_inst(*blocks.next()?);
        }
    }
}

impl DoubleEndedIterator for AllInsts<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<Inst> {
        self.remaining = self.remaining.checked_sub(1)?;
        let (next, blocks) = &mut self.back;
        loop {
            if let Some(inst) = *next {
                *next = self.function.prev_inst(inst);
                return Some(inst);
            }
            *next = self.function.last_inst(*blocks.next_back()?);
        }
    }
}

impl Function {
    #[inline]
    pub fn insts(&self, block: Block) -> Insts<'_> {
        Insts { function: self, ends: self.first_inst(block).zip(self.last_inst(block)) }
    }

    /// Every instruction, in layout order.
    #[inline]
    pub fn all_insts(&self) -> impl DoubleEndedIterator<Item = Inst> + '_ {
        let end = (None, self.layout.iter());
        AllInsts { function: self, front: end.clone(), back: end, remaining: self.inst_count }
    }

    #[inline]
    pub fn inst_count(&self) -> usize {
        self.inst_count
    }

    /// An upper bound on instruction indexes, for sizing tables.
    #[inline]
    pub fn inst_capacity(&self) -> usize {
        self.insts.len()
    }

    #[inline]
    pub fn first_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].first.expand()
    }

    #[inline]
    pub fn last_inst(&self, block: Block) -> Option<Inst> {
        self.blocks[block].last.expand()
    }

    /// The next instruction in the same block.
    #[inline]
    pub fn next_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].next.expand()
    }

    #[inline]
    pub fn prev_inst(&self, inst: Inst) -> Option<Inst> {
        self.insts[inst].prev.expand()
    }

    /// Whether `inst` has not been removed.
    #[inline]
    pub fn has_inst(&self, inst: Inst) -> bool {
        self.insts[inst].block.is_some()
    }

    #[inline]
    pub fn block_of(&self, inst: Inst) -> Block {
        self.insts[inst].block.expect("a removed instruction has no block")
    }

    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    #[inline]
    pub fn flags(&self, inst: Inst) -> InstFlags {
        self.insts[inst].flags
    }

    /// Explicit results, then explicit inputs, then implicit operands.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.insts[inst].operands.range()]
    }

    #[inline]
    pub fn mem_operands(&self, inst: Inst) -> &[MemOperand] {
        &self.mem_operands[self.insts[inst].mem.range()]
    }

    pub fn mem_operands_mut(&mut self, inst: Inst) -> &mut [MemOperand] {
        &mut self.mem_operands[self.insts[inst].mem.range()]
    }

    /// What follows the operands, such as `debug-location !7`.
    pub fn annotations(&self, inst: Inst) -> Option<Text> {
        self.insts[inst].annotations.expand()
    }

    /// The line of the file that `inst` was read from.
    pub fn line(&self, inst: Inst) -> Option<usize> {
        Some(self.insts[inst].line as usize).filter(|&line| line != 0)
    }

    pub fn insert(&mut self, at: Position, opcode: Opcode, operands: &[Operand]) -> Inst {
        let inst = self.insts.push(InstNode {
            opcode,
            flags: InstFlags::empty(),
            operands: Span::default(),
            mem: Span::default(),
            block: None.into(),
            prev: None.into(),
            next: None.into(),
            annotations: None.into(),
            line: 0,
        });
        self.inst_count += 1;
        self.attach(inst, at);
        self.set_operands(inst, operands);
        inst
    }

    #[inline]
    pub fn append(&mut self, block: Block, opcode: Opcode, operands: &[Operand]) -> Inst {
        self.insert(Position::End(block), opcode, operands)
    }

    /// Inserts a copy of `inst`, with its flags and memory operands.
    pub fn duplicate(&mut self, inst: Inst, at: Position) -> Inst {
        let node = self.insts[inst];
        let operands = smallvec::SmallVec::<[Operand; 8]>::from_slice(self.operands(inst));
        let copy = self.insert(at, node.opcode, &operands);
        let mem = Span::new(self.mem_operands.len(), node.mem.range().len());
        self.mem_operands.extend_from_within(node.mem.range());
        let new = &mut self.insts[copy];
        (new.flags, new.mem, new.annotations) = (node.flags, mem, node.annotations);
        copy
    }

    /// Removes `inst`. Its opcode and operands can still be read.
    pub fn remove(&mut self, inst: Inst) {
        self.insts[inst].operands.range().for_each(|entry| self.unlink(entry));
        self.detach(inst);
        self.inst_count -= 1;
    }

    pub fn move_to(&mut self, inst: Inst, at: Position) {
        if at != Position::Before(inst) && at != Position::After(inst) {
            self.detach(inst);
            self.attach(inst, at);
        }
    }

    #[inline]
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        self.insts[inst].opcode = opcode;
    }

    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: InstFlags) {
        self.insts[inst].flags = flags;
    }

    pub fn set_annotations(&mut self, inst: Inst, annotations: Option<Text>) {
        self.insts[inst].annotations = annotations.into();
    }

    pub(crate) fn set_line(&mut self, inst: Inst, line: usize) {
        self.insts[inst].line = line as u32;
    }

    pub fn set_operand(&mut self, inst: Inst, index: usize, operand: Operand) {
        let entry = self.insts[inst].operands.range().nth(index).expect("no such operand");
        self.unlink(entry);
        self.operands[entry] = operand;
        self.link(entry);
    }

    /// Changes a register operand in place.
    pub fn edit_reg(&mut self, inst: Inst, index: usize, edit: impl FnOnce(&mut RegOperand)) {
        let mut reg = self.operands(inst)[index].as_reg().expect("not a register operand");
        edit(&mut reg);
        self.set_operand(inst, index, Operand::Reg(reg));
    }

    pub fn set_operands(&mut self, inst: Inst, operands: &[Operand]) {
        debug_assert!(self.has_inst(inst), "a removed instruction is on no list of uses");
        self.insts[inst].operands.range().for_each(|entry| self.unlink(entry));
        let span = Span::new(self.operands.len(), operands.len());
        self.operands.extend_from_slice(operands);
        self.links.resize(self.operands.len(), Link::unlinked(inst));
        self.insts[inst].operands = span;
        span.range().for_each(|entry| self.link(entry));
    }

    /// Changes the whole operand list, which may grow or shrink.
    pub fn edit_operands(&mut self, inst: Inst, edit: impl FnOnce(&mut Vec<Operand>)) {
        let mut operands = self.operands(inst).to_vec();
        edit(&mut operands);
        self.set_operands(inst, &operands);
    }

    pub fn set_mem_operands(&mut self, inst: Inst, mem: &[MemOperand]) {
        self.insts[inst].mem = Span::new(self.mem_operands.len(), mem.len());
        self.mem_operands.extend_from_slice(mem);
    }

    fn attach(&mut self, inst: Inst, at: Position) {
        let (block, prev, next) = match at {
            Position::Before(next) => (self.block_of(next), self.prev_inst(next), Some(next)),
            Position::After(prev) => (self.block_of(prev), Some(prev), self.next_inst(prev)),
            Position::Start(block) => (block, None, self.first_inst(block)),
            Position::End(block) => (block, self.last_inst(block), None),
        };
        self.insts[inst].block = block.into();
        self.chain(block, prev, Some(inst));
        self.chain(block, Some(inst), next);
    }

    fn detach(&mut self, inst: Inst) {
        self.chain(self.block_of(inst), self.prev_inst(inst), self.next_inst(inst));
        self.insts[inst].block = None.into();
    }

    /// Makes `second` follow `first`; `None` is an end of the block.
    fn chain(&mut self, block: Block, first: Option<Inst>, second: Option<Inst>) {
        match first {
            Some(first) => self.insts[first].next = second.into(),
            None => self.blocks[block].first = second.into(),
        }
        match second {
            Some(second) => self.insts[second].prev = first.into(),
            None => self.blocks[block].last = first.into(),
        }
    }
}
