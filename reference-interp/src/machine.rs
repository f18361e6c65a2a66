//! The state of a run, and the loop that steps it.

use std::ops::{Index, IndexMut, Range};

use cranelift_entity::EntityRef;
use mirdiff_mir::{Block, Function, Inst, PhysReg, VReg};

use crate::memory::Memory;
use crate::program::{Op, Place, Slot};
use crate::value::mask;
use crate::{Halt, Outcome, Program, Ub, Value, hash};

/// All that a run depends on.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Input {
    /// One for each of [`Program::params`]. Any that are missing are zero.
    pub args: Vec<u128>,
    /// Decides the content of memory, the results of calls, and junk.
    pub seed: u64,
}

/// Where control went from an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Went {
    On,
    /// To another block, or out of the run.
    Away,
}

#[derive(Default)]
pub(crate) struct Slots(Vec<Value>);

impl Index<Slot> for Slots {
    type Output = Value;

    #[inline]
    fn index(&self, slot: Slot) -> &Value {
        &self.0[slot.index()]
    }
}

impl IndexMut<Slot> for Slots {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Value {
        &mut self.0[slot.index()]
    }
}

/// Runs programs. It keeps its buffers from one run to the next.
#[derive(Default)]
pub struct Machine {
    pub(crate) slots: Slots,
    pub(crate) memory: Memory,
    pub(crate) outcome: Outcome,
    /// Whether undefined bits are tracked, as for the original, or replaced by junk.
    pub(crate) tracking: bool,
    pub(crate) pointer_bits: u32,
    pub(crate) seed: u64,
    pub(crate) calls_made: u64,
    /// Values in flight, for PHIs and `memmove`.
    pub(crate) scratch: Vec<Value>,
    junk: u64,
    fuel: u64,
    reached: Vec<bool>,
}

impl Machine {
    /// Runs `program` for at most `fuel` steps.
    pub fn run(&mut self, program: &Program, input: &Input, fuel: u64) -> &Outcome {
        self.run_observed(program, input, fuel, |_, _, _| {})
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
        self.run_observed(program, input, fuel, |machine, next, went| {
            let spans = &program.inst_ops;
            let first = spans.partition_point(|(ops, _)| (ops.end as usize) < next);
            for (ops, inst) in &spans[first..] {
                let is_due = match went {
                    Went::On => ops.end as usize == next,
                    Went::Away => ops.contains(&(next as u32 - 1)),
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
        let data = function.vreg(reg);
        let bits = data.class.map_or(128, |class| function.registers().classes[class].bits);
        let lanes = 0..data.ty.map_or(1, |ty| ty.lanes());
        let slots = program.vreg_slots[reg]
            .into_iter()
            .flat_map(|slot| lanes.clone().map(move |lane| slot.lane(lane)));
        slots.map(|slot| self.slots[slot].field(0, bits)).collect()
    }

    /// What the root register `root` holds now, if the program uses any of it.
    pub fn register(&self, program: &Program, root: PhysReg) -> Option<Value> {
        program.roots.iter().find(|&&(own, _)| own == root).map(|&(_, slot)| self.slots[slot])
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
    fn run_observed(
        &mut self,
        program: &Program,
        input: &Input,
        fuel: u64,
        mut after: impl FnMut(&Self, usize, Went),
    ) -> &Outcome {
        self.reset(program, input, fuel);
        let mut next = 0;
        let Err(mut halt) = self.execute(program, &mut next, &mut after);
        after(self, next, Went::Away);
        if halt == Halt::Returned {
            self.memory.snapshot(false, &mut self.outcome.chunks);
        }
        if !self.memory.invariants_held() {
            halt = Ub::NotInvariant.into();
        }
        (self.outcome.halt, self.outcome.steps) = (halt, fuel - self.fuel);
        &self.outcome
    }

    fn reset(&mut self, program: &Program, input: &Input, fuel: u64) {
        (self.tracking, self.pointer_bits) = (program.is_original, program.pointer_bits);
        (self.seed, self.junk, self.calls_made, self.fuel) = (input.seed, !input.seed, 0, fuel);
        self.memory.reset(input.seed);
        self.outcome.clear();
        self.reached.clear();
        self.reached.resize(program.block_capacity, false);
        if self.slots.0.len() < program.slot_count {
            self.slots.0.resize(program.slot_count, Value::default());
        }
        for &(slot, bits) in &program.undefined_at_entry {
            self.slots[slot] = self.undefined(mask(bits));
        }
        for &(slot, bits) in &program.presets {
            self.slots[slot] = Value::new(bits);
        }
        for (index, &place) in program.param_places.iter().enumerate() {
            self.write(place, Value::new(input.args.get(index).copied().unwrap_or(0)));
        }
    }

    #[inline]
    fn execute(
        &mut self,
        program: &Program,
        next: &mut usize,
        mut after: impl FnMut(&Self, usize, Went),
    ) -> Result<std::convert::Infallible, Halt> {
        let mut current = None;
        loop {
            let op = &program.ops[*next];
            *next += 1;
            let jump = match op {
                Op::Generic(op) => self.generic(program, op).map(|()| None)?,
                Op::Wasm(op) => self.wasm(op).map(|()| None)?,
                Op::X86(op) => self.x86(program, op).map(|()| None)?,
                Op::Enter { block, cost, phis } => {
                    self.burn((*cost).into())?;
                    self.reached[block.index()] = true;
                    if let Some(from) = current.replace(*block).filter(|_| !phis.is_empty()) {
                        self.take_phi_inputs(program, phis, from);
                    }
                    None
                }
                Op::Jump(block) => Some(*block),
                Op::JumpIf(condition, block) => {
                    (self.slots[*condition].defined().ok_or(Ub::Branch)? != 0).then_some(*block)
                }
                Op::JumpTable { index, targets, default } => {
                    let targets = &program.targets[targets.start as usize..targets.end as usize];
                    let index = self.slots[*index].defined().ok_or(Ub::Branch)?;
                    let listed = usize::try_from(index).ok().and_then(|index| targets.get(index));
                    Some(listed.copied().or(*default).ok_or(Ub::Branch)?)
                }
                Op::Call(call) => {
                    self.call(program, &program.calls[*call as usize]).map(|()| None)?
                }
                Op::Return(results) => {
                    self.observe(program, results);
                    return Err(Halt::Returned);
                }
                Op::Halt(halt) => return Err(*halt),
            };
            match jump {
                Some(block) => {
                    after(self, *next, Went::Away);
                    *next = program.block_starts[block] as usize;
                }
                None => after(self, *next, Went::On),
            }
        }
    }

    /// All PHIs of a block read their inputs before any writes its result.
    fn take_phi_inputs(&mut self, program: &Program, phis: &Range<u32>, from: Block) {
        let moves = &program.phi_moves[phis.start as usize..phis.end as usize];
        let moves = &moves[moves.partition_point(|phi| phi.from < from)..];
        self.scratch.clear();
        for phi in moves.iter().take_while(|phi| phi.from == from) {
            self.scratch.push(self.read(phi.source));
        }
        for (phi, &value) in moves.iter().zip(&self.scratch) {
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

    #[inline]
    pub(crate) fn read(&self, place: Place) -> Value {
        self.slots[place.slot].field(place.offset.into(), place.bits.into())
    }

    /// Writes the bits of `place`, and keeps the rest of its slot.
    #[inline]
    pub(crate) fn write(&mut self, place: Place, value: Value) {
        let slot = &mut self.slots[place.slot];
        *slot = slot.with_field(place.offset.into(), place.bits.into(), value);
    }

    /// A value whose `bits` are undefined, and whose others are zero: marked in the original, and
    /// junk in new code.
    #[inline]
    pub(crate) fn undefined(&mut self, bits: u128) -> Value {
        if self.tracking {
            return Value { bits: 0, undef: bits, poison: 0 };
        }
        self.junk = hash::mix(self.junk, 1);
        Value::new((u128::from(self.junk) << 64 | u128::from(self.junk.rotate_left(23))) & bits)
    }

    /// For a result that is specified only in part: the original may have anything in `bits`, and
    /// new code gets the likeliest value, so that vagueness on our side can't raise an alarm.
    #[inline]
    pub(crate) fn loosened(&self, value: Value, bits: u128) -> Value {
        Value { undef: value.undef | if self.tracking { bits } else { 0 }, ..value }
    }
}
