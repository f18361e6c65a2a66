//! The state of a run, and the loop that steps it.

use std::ops::Range;

use cranelift_entity::EntityRef;
use mirdiff_mir::{Block, Function, Inst, PhysReg, Ty, VReg};

use crate::calls::LastCall;
use crate::frames::{FrameState, Frames};
use crate::memory::Memory;
use crate::primitives::{Op, Place, Slots, When, Wide, Word};
use crate::{EventKind, Halt, Input, Outcome, Program, Ub, Value, hash};

/// Where control went from an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Went {
    On,
    /// To another block, or out of the run.
    Away,
}

/// Sees each operation of a run, by its index.
pub(crate) trait Observer {
    fn before(&mut self, _machine: &Machine, _index: usize) {}

    fn after(&mut self, machine: &Machine, index: usize, went: Went);
}

impl<F: FnMut(&Machine, usize, Went)> Observer for F {
    #[inline]
    fn after(&mut self, machine: &Machine, index: usize, went: Went) {
        self(machine, index, went);
    }
}

/// Runs programs. It keeps its buffers from one run to the next.
#[derive(Default)]
pub struct Machine {
    pub(crate) slots: Slots,
    pub(crate) memory: Memory,
    pub(crate) outcome: Outcome,
    pub(crate) frame: FrameState,
    /// Whether undefined bits are tracked, as for the original, or replaced by junk.
    pub(crate) tracking: bool,
    pub(crate) pointer_bits: u32,
    pub(crate) seed: u64,
    pub(crate) calls_made: u64,
    pub(crate) last_call: Option<LastCall>,
    /// The block that the run is in.
    pub(crate) block: Option<Block>,
    /// Whether the run has passed a conditional jump.
    pub(crate) has_branched: bool,
    /// Values in flight, for `memmove` and for PHIs.
    pub(crate) moving_chunks: Vec<Value>,
    moving_words: Vec<Word>,
    junk: u64,
    fuel: u64,
    reached: Vec<bool>,
}

impl Machine {
    /// Runs `program` for at most `fuel` steps.
    pub fn run(&mut self, program: &Program, input: &Input, fuel: u64) -> &Outcome {
        self.run_watched(program, input, fuel, &mut |_: &Self, _, _| {})
    }

    /// As [`Self::run`], calling `after` on each instruction that completes without jumping.
    pub fn trace(
        &mut self,
        program: &Program,
        input: &Input,
        fuel: u64,
        mut after: impl FnMut(&Self, Inst),
    ) -> &Outcome {
        self.trace_all(program, input, fuel, |machine, inst, went| {
            if went == Went::On {
                after(machine, inst);
            }
        })
    }

    /// As [`Self::trace`], for the instructions that jump or end the run too.
    pub fn trace_all(
        &mut self,
        program: &Program,
        input: &Input,
        fuel: u64,
        mut after: impl FnMut(&Self, Inst, Went),
    ) -> &Outcome {
        self.run_watched(program, input, fuel, &mut |machine: &Self, index: usize, went| {
            let (spans, next) = (&program.inst_ops, index + 1);
            let first = spans.partition_point(|(ops, _)| (ops.end as usize) < next);
            for (ops, inst) in &spans[first..] {
                let is_due = match went {
                    Went::On => ops.end as usize == next,
                    Went::Away => ops.contains(&(index as u32)),
                };
                if !is_due {
                    break;
                }
                after(machine, *inst, went);
            }
        })
    }

    /// The outcome of the last run.
    pub fn outcome(&self) -> &Outcome {
        &self.outcome
    }

    /// Whether the last run entered `block`.
    pub fn reached(&self, block: Block) -> bool {
        self.reached[block.index()]
    }

    /// The lanes that `reg` holds now, during a trace.
    pub fn lanes(&self, program: &Program, function: &Function, reg: VReg) -> Vec<Value> {
        let Some(first) = program.first_lanes[reg] else { return Vec::new() };
        let lanes = program.lanes[first as usize..]
            .iter()
            .take(function.vreg(reg).ty.map_or(1, Ty::lanes) as usize);
        lanes.map(|&lane| self.slots.read(lane).into()).collect()
    }

    /// What the root register `root` holds now, if the program uses any of it. See [`Program::watched`].
    pub fn register(&self, program: &Program, root: PhysReg) -> Option<Value> {
        let &(_, place) = program.roots.iter().find(|&&(own, _)| own == root)?;
        Some(self.slots.read(place).into())
    }

    /// What up to 16 bytes of memory hold now, if a load of them is allowed.
    pub fn bytes(&self, program: &Program, address: u64, count: u32) -> Option<Value> {
        self.memory.read(&program.layout, address, count).ok()
    }

    /// What the variable `name` holds now, in chunks of 16 bytes, if the program uses it.
    pub fn variable(&self, program: &Program, name: &str) -> Option<Vec<Value>> {
        let object = program.layout.named(name)?;
        let chunk = |offset: u64| {
            self.bytes(program, object.start + offset, (object.bytes - offset).min(16) as u32)
        };
        (0..object.bytes).step_by(16).map(chunk).collect()
    }

    #[inline]
    pub(crate) fn run_watched(
        &mut self,
        program: &Program,
        input: &Input,
        fuel: u64,
        observer: &mut impl Observer,
    ) -> &Outcome {
        self.reset(program, input, fuel);
        let mut index = 0;
        let mut halt = loop {
            observer.before(self, index);
            match self.step(program, &program.code.ops[index]) {
                Ok(None) => {
                    observer.after(self, index, Went::On);
                    index += 1;
                }
                Ok(Some(block)) => {
                    observer.after(self, index, Went::Away);
                    index = program.block_starts[block] as usize;
                }
                Err(halt) => break halt,
            }
        };
        observer.after(self, index, Went::Away);
        if !self.memory.invariants_held() {
            halt = Ub::NotInvariant.into();
        }
        (self.outcome.halt, self.outcome.steps) = (halt, fuel - self.fuel);
        &self.outcome
    }

    fn reset(&mut self, program: &Program, input: &Input, fuel: u64) {
        (self.tracking, self.pointer_bits) = (program.code.is_original, program.pointer_bits);
        (self.seed, self.junk, self.calls_made, self.fuel) = (input.seed, !input.seed, 0, fuel);
        (self.last_call, self.block, self.has_branched) = (None, None, false);
        self.memory.reset(input, program.checks_invariants);
        self.outcome.clear();
        self.outcome.may_be_selected = program.frames == Frames::Matched;
        self.reset_frame(program);
        self.reached.clear();
        self.reached.resize(program.block_capacity, false);
        self.slots.0.clone_from(&program.code.initial.0);
        let mut junk = hash::mix(input.seed, 0);
        for &(slot, mask) in &program.code.junk {
            junk = hash::next_junk(junk);
            self.slots[slot].bits = junk & mask;
        }
        for (index, &place) in program.param_places.iter().enumerate() {
            self.slots.write(place, Wide::new(input.args.get(index).copied().unwrap_or(0)));
        }
    }

    /// Returns the block to jump to, if any.
    #[inline(always)]
    fn step(&mut self, program: &Program, op: &Op) -> Result<Option<Block>, Halt> {
        let slots = &mut self.slots;
        match *op {
            Op::Compute(ref compute) => {
                let input = |slot| slots[slot].field(0, compute.bits.into()).widened();
                let result = compute.evaluate(input(compute.inputs[0]), input(compute.inputs[1]));
                slots[compute.to] = result.word(0).field(0, compute.result_bits.into());
            }
            Op::ComputeWide(ref compute) => slots.compute_wide(compute),
            Op::Float(ref compute) => slots.compute_float(compute, self.tracking),
            Op::Extract { to, from } => {
                slots[to] = slots[from.slot].field(from.offset(), from.bits())
            }
            Op::Deposit { to, at, from } => {
                let value = slots[from.slot].field(from.offset(), from.bits());
                slots[to] = slots[to].with_field(at.into(), from.bits(), value);
            }
            Op::Select { to, condition, arms: [first, second], bits } => {
                let arm = |slot| slots[slot].field(0, bits.into());
                slots[to] = slots[condition].select([arm(first), arm(second)], bits.into());
            }
            Op::Freeze { to, from } => {
                let value = slots[from];
                self.slots[to] = value.blend(value.poison(), self.undefined().word(0));
            }
            Op::UbIf { condition, when, ub } => {
                let Word { bits, unknown } = slots[condition].field(0, 1);
                let happens = match when {
                    When::Possibly => bits | unknown,
                    When::UnlessPoison => bits ^ unknown,
                    When::Surely => bits & !unknown,
                };
                if happens != 0 {
                    return Err(ub.into());
                }
            }
            Op::Load { to, at, access } => {
                let value = self.load(program, at, access)?;
                self.slots.set(to, access.bits(), value.into());
            }
            Op::Store { from, at, access } => {
                let value = slots.read(Place::low(from, access.bits()));
                self.store(program, at, access, value.into())?;
            }
            Op::Bulk(index) => self.bulk(program, &program.bulks[index as usize])?,
            Op::Fence { operand, ordering } => {
                let operand = slots.read(operand).defined().ok_or(Ub::Address)?;
                self.record_ordered(EventKind::Fence, operand as u64, ordering);
            }
            Op::Opaque(index) => self.opaque(&program.opaques[index as usize]),
            Op::Call(index) => self.call(program, index)?,
            Op::Lifetime { local, starts } => {
                self.mark_lifetime(program, local as usize, starts)?
            }
            Op::Clobber(mask) => self.clobber(program, mask),
            Op::Enter { block, cost, ref phis } => {
                self.burn(cost.into())?;
                self.reached[block.index()] = true;
                if !phis.is_empty() {
                    self.take_phi_inputs(program, phis);
                }
                self.block = Some(block);
            }
            Op::Jump(block) => return Ok(Some(block)),
            Op::JumpIf { condition, is, to } => {
                let holds =
                    slots[condition].field(0, 1).widened().defined().ok_or(Ub::Branch)? != 0;
                self.has_branched = true;
                return Ok((holds == is).then_some(to));
            }
            Op::JumpTable { index, ref targets, has_default } => {
                let targets = &program.targets[targets.start as usize..targets.end as usize];
                let index = slots.read(index).defined().ok_or(Ub::Branch)?;
                let listed = usize::try_from(index).ok().and_then(|index| targets.get(index));
                let default = if has_default { targets.last() } else { None };
                return Ok(Some(*listed.or(default).ok_or(Ub::Branch)?));
            }
            Op::Return(ref results) => {
                self.finish(program, results);
                return Err(Halt::Returned);
            }
            Op::Halt(halt) => return Err(halt),
        }
        Ok(None)
    }

    /// All PHIs of a block read their inputs before any writes its result.
    fn take_phi_inputs(&mut self, program: &Program, phis: &Range<u32>) {
        let moves = program.phi_moves_from(phis, self.block);
        self.moving_words.clear();
        for phi in moves {
            self.moving_words
                .push(self.slots[phi.source.slot].field(phi.source.offset(), phi.source.bits()));
        }
        for (phi, &value) in moves.iter().zip(&self.moving_words) {
            self.slots[phi.to] = value;
        }
    }

    #[inline]
    pub(crate) fn burn(&mut self, steps: u64) -> Result<(), Halt> {
        let left = self.fuel.checked_sub(steps).ok_or(Halt::OutOfFuel)?;
        // Once in 4,096 steps, which add little to what a run holds.
        let is_due = (self.fuel ^ left) >> 12 != 0;
        self.fuel = left;
        if is_due { self.require_room(0) } else { Ok(()) }
    }

    /// Ends a run that would hold too many written chunks, events and values with `more` of them.
    /// New code gets more room, so that it runs out only if it does far more than the original.
    #[cold]
    pub(crate) fn require_room(&self, more: u64) -> Result<(), Halt> {
        const ROOM: u64 = 1 << 17;
        let Outcome { events, values, chunks, .. } = &self.outcome;
        let held = events.len() + values.len() + chunks.len() + self.memory.written_chunks();
        let room = if self.tracking { ROOM } else { 4 * ROOM };
        if held as u64 + more > room { Err(Halt::OutOfFuel) } else { Ok(()) }
    }

    /// Bits that are marked undefined in the original, and are junk in new code.
    #[inline]
    pub(crate) fn undefined(&mut self) -> Wide {
        if self.tracking {
            return Wide::UNDEFINED;
        }
        self.junk = hash::mix(self.junk, 1);
        Wide::new(u128::from(self.junk) << 64 | u128::from(self.junk.rotate_left(23)))
    }
}
