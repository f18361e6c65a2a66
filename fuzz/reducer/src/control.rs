//! Edits that remove edges and blocks.

use mirdiff_mir::{Block, Cfg, Function, Inst, Opcode, Operand, Position, Traits};

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// Ends a block with a jump to just one of its successors.
    Jump { from: Block, to: Block },
    /// Ends a block as another does, which returns.
    ReturnLike { from: Block, like: Block },
    /// Appends a block's only successor to it.
    Absorb(Block),
    /// Sends the edges into a block on to its only successor.
    Bypass(Block),
}

pub(super) fn list(function: &Function) -> Vec<Edit> {
    let blocks = function.blocks();
    let returns = |block| {
        function.last_inst(block).is_some_and(|last| function.opcode(last).is(Traits::RETURN))
    };
    let mut edits = Vec::new();
    if let Some(&like) = blocks.iter().rfind(|&&block| returns(block)) {
        for &from in blocks.iter().filter(|&&block| !returns(block)) {
            edits.push(Edit::ReturnLike { from, like });
        }
    }
    for &from in blocks.iter().filter(|&&from| function.block(from).edges.len() > 1) {
        edits.extend(function.successors(from).map(|to| Edit::Jump { from, to }));
    }
    edits.extend(blocks.iter().flat_map(|&block| [Edit::Absorb(block), Edit::Bypass(block)]));
    edits
}

impl Edit {
    pub fn apply(self, function: &mut Function) -> Option<()> {
        let (Self::Jump { from: block, .. }
        | Self::ReturnLike { from: block, .. }
        | Self::Absorb(block)
        | Self::Bypass(block)) = self;
        if !function.has_block(block) {
            return None;
        }
        match self {
            Self::Jump { from, to } => {
                function.successors(from).find(|&successor| successor == to)?;
                clear_ending(function, from);
                jump(function, from, to);
                Some(())
            }
            Self::ReturnLike { from, like } => return_like(function, from, like),
            Self::Absorb(first) => absorb(function, first),
            Self::Bypass(middle) => bypass(function, middle),
        }
    }
}

fn return_like(function: &mut Function, from: Block, like: Block) -> Option<()> {
    if !function.has_block(like) || from == like {
        return None;
    }
    // The copies that set up the results come along.
    let sets_result = |&inst: &Inst| {
        function.opcode(inst) == Opcode::Copy && function.operands(inst)[0].as_vreg().is_none()
    };
    let mut ending = vec![function.last_inst(like)?];
    ending.extend(function.insts(like).rev().skip(1).take_while(sets_result));
    clear_ending(function, from);
    for inst in ending.into_iter().rev() {
        function.duplicate(inst, Position::End(from));
    }
    Some(())
}

/// Removes a block's branches and edges.
pub(super) fn clear_ending(function: &mut Function, block: Block) {
    for inst in function.insts(block).collect::<Vec<_>>() {
        if function.opcode(inst).is(Traits::TERMINATOR | Traits::BRANCH) {
            function.remove(inst);
        }
    }
    function.block_mut(block).edges.clear();
}

/// Ends `from` with a jump, which is implicit if `to` comes next.
fn jump(function: &mut Function, from: Block, to: Block) {
    function.add_edge(from, to);
    if function.next_block(from) != Some(to) {
        let is_generic = function.vregs().any(|reg| function.vreg(reg).ty.is_some());
        let opcode = match function.target().jump() {
            Some(selected) if !is_generic => selected,
            _ => Opcode::Br,
        };
        let mut operands = vec![Operand::Block(to)];
        operands.extend(opcode.desc().implicit_defs.iter().map(|&reg| Operand::implicit_def(reg)));
        function.append(from, opcode, &operands);
    }
}

fn only_successor(function: &Function, block: Block) -> Option<Block> {
    let mut successors = function.successors(block);
    successors.next().filter(|&only| only != block && successors.next().is_none())
}

/// The block that `block` falls through to.
fn fall_through(function: &Function, block: Block) -> Option<Block> {
    let next = function.next_block(block)?;
    let is_successor = function.successors(block).any(|successor| successor == next);
    (is_successor && function.can_fall_through(block)).then_some(next)
}

/// Makes the operands of `insts` that name `old` name `new`.
fn rename_block(function: &mut Function, insts: Vec<Inst>, old: Block, new: Block) {
    for inst in insts {
        for index in 0..function.operands(inst).len() {
            match function.operands(inst)[index] {
                Operand::Block(block) if block == old => {
                    function.set_operand(inst, index, Operand::Block(new))
                }
                Operand::JumpTable(table) => {
                    let entries = function.frame.jump_tables[table].iter_mut();
                    entries.filter(|block| **block == old).for_each(|block| *block = new);
                }
                _ => {}
            }
        }
    }
}

fn remove_block(function: &mut Function, block: Block) {
    function
        .set_layout(function.blocks().iter().copied().filter(|&other| other != block).collect());
}

fn absorb(function: &mut Function, first: Block) -> Option<()> {
    let second = only_successor(function, first).filter(|&second| second != function.entry())?;
    if Cfg::new(function).predecessors(second) != [first] || function.phis(second).count() > 0 {
        return None;
    }
    let onward = fall_through(function, second);
    clear_ending(function, first);
    while let Some(inst) = function.first_inst(second) {
        function.move_to(inst, Position::End(first));
    }
    function.block_mut(first).edges = std::mem::take(&mut function.block_mut(second).edges);
    let phis = function.successors(first).flat_map(|successor| function.phis(successor)).collect();
    rename_block(function, phis, second, first);
    remove_block(function, second);
    if let Some(onward) = onward {
        jump(function, first, onward);
    }
    Some(())
}

fn bypass(function: &mut Function, middle: Block) -> Option<()> {
    if middle == function.entry() {
        return None;
    }
    let to = only_successor(function, middle)?;
    let predecessors = Cfg::new(function).predecessors(middle).to_vec();
    let falling =
        predecessors.iter().copied().find(|&from| fall_through(function, from) == Some(middle));
    for &from in &predecessors {
        let branches =
            function.insts(from).filter(|&inst| function.opcode(inst).is(Traits::BRANCH)).collect();
        rename_block(function, branches, middle, to);
        function.remove_edge(from, middle);
        function.add_edge(from, to);
    }
    rename_block(function, function.phis(to).collect(), middle, *predecessors.first()?);
    remove_block(function, middle);
    if let Some(from) = falling {
        jump(function, from, to);
    }
    Some(())
}
