//! Blocks, edges and PHIs. A block of IR may become several machine blocks, as for a `switch`.

use std::cmp::Reverse;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::text::ir;
use mirdiff_mir::{Block, Cfg, Edge, Inst, Opcode, Operand, Position, Traits};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use super::Translator;
use crate::builder::Regs;
use crate::leaves::leaves;
use crate::scanner::Name;
use crate::stop::{Read, Stop, require};

struct Label {
    block: Block,
    /// The line of the first use, for as long as the block has not started.
    awaited_since: Option<usize>,
}

struct Phi {
    block: Block,
    line: usize,
    results: Regs,
    /// Each with the block of IR that it comes from.
    inputs: Vec<(Regs, Block)>,
}

/// A block of IR goes by the first of its machine blocks.
#[derive(Default)]
pub(super) struct Blocks<'a> {
    labels: FxHashMap<Name<'a>, Label>,
    /// All machine blocks but the prologue, in the order of the text.
    layout: Vec<Block>,
    /// The block of IR that is being read.
    current: Option<Block>,
    /// Whether that has had its terminator.
    pub is_closed: bool,
    /// For each edge of the IR, the machine blocks that take it.
    sources: FxHashMap<(Block, Block), Vec<Block>>,
    /// The successors of each block of IR, in the order in which its terminator names them.
    successors: SecondaryMap<Block, SmallVec<[Block; 2]>>,
    /// The block of IR that each machine block is part of.
    homes: SecondaryMap<Block, Option<Block>>,
    phis: Vec<Phi>,
    /// The landing pads that are cleanups, and the block and line of each `resume`.
    pub cleanups: Vec<Block>,
    pub resumes: Vec<(Block, usize)>,
}

impl Blocks<'_> {
    pub fn is_in_entry(&self) -> bool {
        self.current == self.layout.first().copied()
    }

    /// For each block of IR, how many are finished before it in a depth-first walk.
    fn postorder_numbers(&self) -> SecondaryMap<Block, Option<u32>> {
        let (mut numbers, mut finished) = (SecondaryMap::<Block, Option<u32>>::new(), 0);
        let mut path = vec![(self.layout[0], 0)];
        while let Some((block, visited)) = path.pop() {
            numbers[block] = Some(finished);
            let Some(&next) = self.successors[block].get(visited) else {
                finished += 1;
                continue;
            };
            path.push((block, visited + 1));
            if numbers[next].is_none() {
                path.push((next, 0));
            }
        }
        numbers
    }
}

impl<'a> Translator<'a> {
    pub(super) fn block_named(&mut self, name: Name<'a>) -> Block {
        let awaited_since = Some(self.code.line);
        let new = || Label { block: self.code.function.add_block(), awaited_since };
        self.blocks.labels.entry(name).or_insert_with(new).block
    }

    /// Reads `label %name`.
    pub(super) fn target(&mut self) -> Read<Block> {
        self.text.expect_word("label")?;
        let name = self.text.local_name()?;
        let block = self.block_named(name);
        self.blocks.successors[self.blocks.current.expect("a block has started")].push(block);
        Ok(block)
    }

    pub(super) fn start_block(&mut self, name: Name<'a>) -> Read {
        let block = self.block_named(name.clone());
        let label = self.blocks.labels.get_mut(&name).expect("it was just added");
        if label.awaited_since.take().is_none() {
            return Err(Stop::invalid(format!("`{name}` is defined twice")));
        }
        if self.blocks.current.is_none() {
            // The prologue falls through, so that constants can be added to it at any time.
            self.code.function.add_edge(self.code.block, block);
        }
        (self.blocks.current, self.blocks.is_closed) = (Some(block), false);
        self.enter_block(block);
        Ok(())
    }

    /// Falls through to another machine block for the same block of IR.
    pub(super) fn continue_in_new_block(&mut self) {
        let block = self.code.function.add_block();
        self.code.function.add_edge(self.code.block, block);
        self.enter_block(block);
    }

    fn enter_block(&mut self, block: Block) {
        self.blocks.layout.push(block);
        self.blocks.homes[block] = self.blocks.current;
        self.code.block = block;
    }

    /// Adds an edge from the current machine block, unless it is there.
    pub(super) fn add_edge(&mut self, to: Block) {
        let (from, current) = (self.code.block, self.blocks.current.expect("a block has started"));
        let sources = self.blocks.sources.entry((current, to)).or_default();
        if sources.last() != Some(&from) {
            sources.push(from);
            self.code.function.block_mut(from).edges.push(Edge { to, probability: None });
        }
    }

    /// Notes an edge of the IR that no run takes.
    pub(super) fn add_dead_edge(&mut self, to: Block) {
        let current = self.blocks.current.expect("a block has started");
        self.blocks.sources.entry((current, to)).or_default();
    }

    /// Ends the block of IR.
    pub(super) fn jump(&mut self, to: Block) {
        self.add_edge(to);
        self.code.emit(Opcode::Br, &[Operand::Block(to)]);
        self.blocks.is_closed = true;
    }

    /// Moves the last instruction of a block up, if it follows the jump that ends the block.
    pub(super) fn keep_above_terminator(&mut self, inst: Inst) {
        let function = &mut self.code.function;
        if let Some(previous) = function.prev_inst(inst)
            && function.opcode(previous).is(Traits::TERMINATOR)
        {
            function.move_to(inst, Position::Before(previous));
        }
    }

    pub(super) fn phi(&mut self) -> Read<Regs> {
        let (flags, ty) = (self.flags(), self.text.ty()?);
        let (results, mut inputs) = (self.new_regs(&ty)?, Vec::new());
        while self.text.eat("[") {
            let value = self.value(ty.clone())?;
            self.text.expect(",")?;
            let name = self.text.local_name()?;
            inputs.push((value.regs, self.block_named(name)));
            self.text.expect("]")?;
            self.text.eat_operand_comma();
        }
        let mut regs = results.clone();
        for (reg, leaf) in regs.iter_mut().zip(leaves(&ty)?) {
            if leaf.is_float {
                *reg = self.code.with_fast_math(*reg, flags);
            }
        }
        self.blocks.phis.push(Phi {
            block: self.code.block,
            line: self.code.line,
            results,
            inputs,
        });
        Ok(regs)
    }

    /// Puts the blocks in order, drops those that can't be reached, and adds what had to wait.
    pub(super) fn finish_blocks(&mut self) -> Read {
        let labels = self.blocks.labels.iter();
        let awaited = labels.filter_map(|(name, label)| Some((label.awaited_since?, name)));
        if let Some((line, name)) = awaited.min_by_key(|&(line, _)| line) {
            return Err(Stop::invalid(format!("`{name}` is not defined")).at(line));
        }
        let cfg = Cfg::new(&self.code.function);
        let is_entered_once = cfg.predecessors(self.blocks.layout[0]).len() == 1;
        require(is_entered_once, "a branch goes to the entry block")?;
        self.require_cleanups(&cfg)?;
        for phi in std::mem::take(&mut self.blocks.phis).into_iter().rev() {
            if cfg.is_reachable(phi.block) {
                self.insert_phi(&phi, &cfg)?;
            }
        }

        // Instruction selection makes these objects, and takes the blocks in reverse postorder.
        let (function, temporaries) = (&mut self.code.function, &mut self.code.temporaries);
        temporaries.retain(|&(inst, _)| cfg.is_reachable(function.block_of(inst)));
        let numbers = self.blocks.postorder_numbers();
        temporaries.sort_by_key(|&(inst, _)| {
            self.blocks.homes[function.block_of(inst)].map(|home| Reverse(numbers[home]))
        });
        for &(inst, object) in temporaries.iter() {
            let slot = function.frame.stack.push(object);
            function.set_operand(inst, 1, Operand::Stack(slot));
        }

        let blocks = std::iter::once(function.entry()).chain(self.blocks.layout.iter().copied());
        function.set_layout(blocks.filter(|&block| cfg.is_reachable(block)).collect());
        Ok(())
    }

    /// LLVM takes a `resume` that no cleanup leads to for `unreachable`.
    fn require_cleanups(&self, cfg: &Cfg) -> Read {
        let (mut reached, mut pending) = (FxHashSet::default(), self.blocks.cleanups.clone());
        while let Some(block) = pending.pop() {
            if reached.insert(block) {
                pending.extend(self.code.function.successors(block));
            }
        }
        for &(block, line) in &self.blocks.resumes {
            if cfg.is_reachable(block) && !reached.contains(&block) {
                return Err(Stop::no_model("a `resume` that follows no cleanup").at(line));
            }
        }
        Ok(())
    }

    fn insert_phi(&mut self, phi: &Phi, cfg: &Cfg) -> Read {
        // A PHI names a block once for each edge from it, always with the same value.
        let (mut seen, mut inputs) = (FxHashSet::default(), Vec::new());
        for (regs, from) in phi.inputs.iter().filter(|(_, from)| seen.insert(*from)) {
            let Some(sources) = self.blocks.sources.get(&(*from, phi.block)) else {
                return Err(Stop::invalid("a PHI's blocks are not the predecessors").at(phi.line));
            };
            let reachable = sources.iter().filter(|&&source| cfg.is_reachable(source));
            inputs.extend(reachable.map(|&source| (regs, source)));
        }
        for (index, &result) in phi.results.iter().enumerate().rev() {
            let mut operands = vec![Operand::def(result)];
            for &(regs, source) in &inputs {
                operands.extend([Operand::read(regs[index]), Operand::Block(source)]);
            }
            let inst =
                self.code.function.insert(Position::Start(phi.block), Opcode::Phi, &operands);
            ir::set_line(&mut self.code.function, inst, phi.line);
        }
        Ok(())
    }
}
