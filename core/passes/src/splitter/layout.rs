//! What the splitter knows about the blocks, whichever register it is splitting.

use std::cell::OnceCell;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{Block, Dominators, Function, Inst, Opcode, Position, Traits};

use crate::analysis::Loops;
use crate::machine::{Code, physical};

/// None of these instructions is ever deleted.
#[derive(Clone, Copy, Default)]
pub(super) struct BlockLayout {
    /// The last of the instructions that must come first.
    pub prologue: Option<Inst>,
    pub terminator: Option<Inst>,
    /// The first instruction before the terminators that can leave the block.
    pub early_exit: Option<Inst>,
    /// Edges that share a source or a target form a *bundle*. No copy can go on an edge, so a
    /// register travels in the same interval on all edges of a bundle.
    pub bundle_in: usize,
    pub bundle_out: usize,
}

pub(super) struct Layout {
    pub blocks: SecondaryMap<Block, BlockLayout>,
    /// A block that each bundle enters. Bundle 0 stands for no edges.
    bundle_targets: Vec<Block>,
    nesting: OnceCell<(Dominators, Loops)>,
}

impl Layout {
    pub fn new(code: &Code<'_>) -> Self {
        let f = &*code.f;
        let mut this = Self {
            blocks: SecondaryMap::with_capacity(f.block_capacity()),
            bundle_targets: vec![f.entry()],
            nesting: OnceCell::new(),
        };
        for &block in f.blocks() {
            let layout = &mut this.blocks[block];
            let real = f.insts(block).filter(|&inst| !code.is_debug(inst));
            layout.prologue = real.take_while(|&inst| physical::is_prologue(f, inst)).last();
            layout.terminator = f.first_terminator(block);
            layout.early_exit = early_exit(f, block);
            if layout.bundle_in == 0 && !code.live.cfg.predecessors(block).is_empty() {
                this.add_bundle(code, block);
            }
        }
        this
    }

    fn add_bundle(&mut self, code: &Code<'_>, target: Block) {
        let bundle = self.bundle_targets.len();
        self.bundle_targets.push(target);
        self.blocks[target].bundle_in = bundle;
        let mut pending: smallvec::SmallVec<[Block; 8]> = smallvec::smallvec![target];
        while let Some(block) = pending.pop() {
            for &from in code.live.cfg.predecessors(block) {
                if std::mem::replace(&mut self.blocks[from].bundle_out, bundle) == 0 {
                    let is_new = |&to: &Block| {
                        std::mem::replace(&mut self.blocks[to].bundle_in, bundle) == 0
                    };
                    pending.extend(code.f.successors(from).filter(is_new));
                }
            }
        }
    }

    pub fn bundle_count(&self) -> usize {
        self.bundle_targets.len()
    }

    pub fn bundle_target(&self, bundle: usize) -> Block {
        self.bundle_targets[bundle]
    }

    /// The first place in `block` for a copy.
    pub fn top(&self, block: Block) -> Position {
        self.blocks[block].prologue.map_or(Position::Start(block), Position::After)
    }

    pub fn nesting(&self, code: &Code<'_>) -> &(Dominators, Loops) {
        self.nesting.get_or_init(|| {
            let dominators = Dominators::new(&code.live.cfg);
            let loops = Loops::new(&code.live.cfg, &dominators);
            (dominators, loops)
        })
    }
}

/// An `INLINEASM_BR`, or else the call that may unwind to a landing pad: the block's last.
fn early_exit(f: &Function, block: Block) -> Option<Inst> {
    let may_unwind = || f.successors(block).any(|to| f.block(to).is_landing_pad);
    let last_call = || f.insts(block).rev().find(|&inst| f.opcode(inst).is(Traits::CALL));
    let call = if may_unwind() { last_call() } else { None };
    f.insts(block).find(|&inst| Some(inst) == call || f.opcode(inst) == Opcode::InlineAsmBr)
}
