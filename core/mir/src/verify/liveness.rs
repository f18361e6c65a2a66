//! Checks the untyped virtual registers, which need not be in SSA form: each read has a def on
//! every path to it, and no `killed` or `dead` flag is followed by a read of that value.
//!
//! One forward walk settles all that happens within a block. Only registers that some block reads
//! before writing take part in the data flow, as columns of a bit matrix with a row for each block.
//! The matrix is solved a strip of columns at a time, which keeps its memory linear.

use std::ops::Range;

use cranelift_entity::{EntityRef, SecondaryMap, packed_option::PackedOption};

use super::{Check, VerifyError, require};
use crate::{Block, Cfg, Function, Inst, RegFlags, RegOperand, Traits, VReg};

const STRIP: u32 = 512;
const AFTER_END: &str = "a register is read after it was marked `killed` or `dead`";

#[derive(Clone, Copy, Default)]
struct State {
    /// The last block to name the register.
    block: PackedOption<Block>,
    /// The index of that block's entry in `Walk::mentions`.
    mention: u32,
    column: Option<u32>,
}

/// What one block does with one register.
struct Mention {
    block: Block,
    reg: VReg,
    /// The instruction that reads the value from before the block.
    exposed: PackedOption<Inst>,
    is_written: bool,
    /// The instruction that claims to end the block's last value.
    ended: PackedOption<Inst>,
}

struct Walk<'a> {
    function: &'a Function,
    states: SecondaryMap<VReg, State>,
    mentions: Vec<Mention>,
    /// The registers that PHIs read at the end of a block.
    phi_reads: Vec<(Block, VReg)>,
    columns: u32,
}

pub(super) fn check(function: &Function, cfg: &Cfg) -> Result<(), VerifyError> {
    if function.vregs().all(|reg| function.vreg(reg).ty.is_some()) {
        return Ok(());
    }
    let count = function.vregs().len();
    let (states, mentions) = (SecondaryMap::with_capacity(count), Vec::with_capacity(2 * count));
    let mut walk = Walk { function, states, mentions, phi_reads: Vec::new(), columns: 0 };
    for &block in function.blocks() {
        for inst in function.insts(block) {
            walk.inst(block, inst).map_err(|rule| VerifyError::at(function, inst, rule))?;
        }
    }
    let strip = |first: u32| first..walk.columns.min(first + STRIP);
    (0..walk.columns)
        .step_by(STRIP as usize)
        .try_for_each(|first| walk.check_across_blocks(cfg, strip(first)))
}

impl Walk<'_> {
    fn untyped(&self, operand: RegOperand) -> Option<VReg> {
        operand.vreg().filter(|&reg| self.function.vreg(reg).ty.is_none())
    }

    fn mention(&mut self, block: Block, reg: VReg) -> &mut Mention {
        let state = &mut self.states[reg];
        if state.block != block.into() {
            (state.block, state.mention) = (block.into(), self.mentions.len() as u32);
            let (exposed, ended) = (None.into(), None.into());
            self.mentions.push(Mention { block, reg, exposed, is_written: false, ended });
        }
        &mut self.mentions[state.mention as usize]
    }

    fn give_column(&mut self, reg: VReg) {
        if self.states[reg].column.is_none() {
            self.states[reg].column = Some(self.columns);
            self.columns += 1;
        }
    }

    fn inst(&mut self, block: Block, inst: Inst) -> Check {
        let function = self.function;
        let traits = function.opcode(inst).desc().traits;
        if traits.contains(Traits::DEBUG) {
            return Ok(());
        }
        let mut effects = smallvec::SmallVec::<[(VReg, RegOperand); 4]>::new();
        for (index, operand) in function.reg_operands(inst) {
            let Some(reg) = self.untyped(operand) else { continue };
            if traits.contains(Traits::PHI) && !operand.is_def() {
                let from = function.operands(inst).get(index + 1).and_then(|from| from.as_block());
                if operand.reads()
                    && let Some(from) = from
                {
                    self.phi_reads.push((from, reg));
                }
                self.give_column(reg);
                continue;
            }
            if operand.reads() {
                let mention = self.mention(block, reg);
                require(mention.ended.is_none(), AFTER_END)?;
                if !mention.is_written && mention.exposed.is_none() {
                    mention.exposed = inst.into();
                    self.give_column(reg);
                }
            }
            if operand.is_def() || operand.reads() && operand.flags.contains(RegFlags::KILLED) {
                effects.push((reg, operand));
            }
        }
        // A dead def of one part says nothing of the others, and a live def outweighs the rest.
        let ends = |operand: RegOperand| {
            !operand.is_def() || operand.flags.contains(RegFlags::DEAD) && operand.sub.is_none()
        };
        for wanted in [true, false] {
            for &(reg, operand) in effects.iter().filter(|&&(_, operand)| ends(operand) == wanted) {
                let mention = self.mention(block, reg);
                mention.is_written |= operand.is_def();
                mention.ended = wanted.then_some(inst).into();
            }
        }
        Ok(())
    }

    fn check_across_blocks(&self, cfg: &Cfg, strip: Range<u32>) -> Result<(), VerifyError> {
        let function = self.function;
        let words = strip.len().div_ceil(u64::BITS as usize);
        let cell = |block: Block, reg: VReg| {
            let column =
                self.states[reg].column.filter(|column| strip.contains(column))? - strip.start;
            Some((block.index() * words + (column / u64::BITS) as usize, 1 << (column % u64::BITS)))
        };
        let mut cells = vec![Cell::default(); function.block_capacity() * words];
        for mention in &self.mentions {
            let Some((index, bit)) = cell(mention.block, mention.reg) else { continue };
            cells[index].live_in |= if mention.exposed.is_some() { bit } else { 0 };
            cells[index].written |= if mention.is_written { bit } else { 0 };
        }
        for (index, bit) in self.phi_reads.iter().filter_map(|&(block, reg)| cell(block, reg)) {
            cells[index].live_out |= bit;
        }
        propagate(function, cfg, &mut cells, words);

        let holds = |block, reg, set: fn(&Cell) -> u64| {
            cell(block, reg).is_some_and(|(index, bit)| set(&cells[index]) & bit != 0)
        };
        for &Mention { block, reg, ended, .. } in &self.mentions {
            if let Some(inst) = ended.expand()
                && holds(block, reg, |cell| cell.live_out)
            {
                return Err(VerifyError::at(function, inst, AFTER_END));
            }
        }
        let entry = function.entry();
        if cells[entry.index() * words..][..words].iter().all(|cell| cell.live_in == 0) {
            return Ok(());
        }
        let mut undefined = function.vregs().filter(|&reg| holds(entry, reg, |cell| cell.live_in));
        let reg = undefined.next().expect("a column is set");
        let mut exposed = self.mentions.iter().filter(|mention| mention.reg == reg);
        let reader = exposed.find_map(|mention| mention.exposed.expand());
        let reader = reader.or(function.uses(reg).next().map(|at| at.inst)).expect("it is read");
        Err(VerifyError::at(function, reader, "a register is read where it may have no def"))
    }
}

/// One word of each of a block's rows.
#[derive(Clone, Copy, Default)]
struct Cell {
    live_in: u64,
    written: u64,
    live_out: u64,
}

fn propagate(function: &Function, cfg: &Cfg, cells: &mut [Cell], words: usize) {
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in cfg.reverse_postorder().iter().rev() {
            for word in 0..words {
                let index = |block: Block| block.index() * words + word;
                let needed =
                    function.successors(block).fold(0, |all, to| all | cells[index(to)].live_in);
                let cell = &mut cells[index(block)];
                cell.live_out |= needed;
                let live_in = cell.live_in | cell.live_out & !cell.written;
                changed |= std::mem::replace(&mut cell.live_in, live_in) != live_in;
            }
        }
    }
}
