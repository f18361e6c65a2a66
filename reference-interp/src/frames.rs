//! Compares two functions whose stack objects are in different places: merged, renumbered, or laid out
//! in a real frame.
//!
//! Nothing that a pass says of its frame is believed. Each function keeps its locals in memory of its own,
//! which nobody else sees. When the original first lets a callee have a pointer to an object, it notes
//! where it put that pointer, as a [`Cue`]. New code is run with those cues. It looks in the same place,
//! and so learns where its own copy of the object is. From then until the object's lifetime ends, both
//! functions' accesses to it go to one *mirror*, which callees read and write like any other memory.

use std::ops::Range;

use mirdiff_mir::{Function, StackKind, Stage};
use smallvec::SmallVec;

use crate::layout::{Region, STACK, STACK_POINTER};
use crate::memory::{Binding, View};
use crate::primitives::Word;
use crate::{Halt, Label, Machine, Outcome, Program, Ub, Value};

/// How the stack of an original corresponds to that of new code.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Frames {
    /// Each object of the original is one of new code, at the same address.
    #[default]
    Same,
    /// As this module describes.
    Matched,
    /// Both frames have been laid out. No callee sees them.
    LaidOut,
}

impl Frames {
    pub fn between(before: &Function, after: &Function) -> Self {
        if before.frame.is_laid_out {
            return Self::LaidOut;
        }
        let locals = |function: &Function| -> SmallVec<[_; 8]> {
            let objects = function.frame.stack.values().filter(|object| !object.is_fixed());
            objects.map(|object| (object.kind == StackKind::Local, object.bytes)).collect()
        };
        let is_selected = before.stage < Stage::Ssa && after.stage >= Stage::Ssa;
        if after.frame.is_laid_out || is_selected || !locals(after).starts_with(&locals(before)) {
            Self::Matched
        } else {
            Self::Same
        }
    }
}

/// A stack object of the original, where frames are matched.
#[derive(Clone)]
pub(crate) struct Local {
    pub home: u64,
    pub mirror: u64,
    pub bytes: u64,
    pub align: u64,
    /// Whether a marker starts its lifetime. Otherwise that is the whole run.
    pub is_marked: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Dead,
    Private,
    Shown,
}

/// Where a callee finds a pointer.
#[derive(Clone, Copy, Debug)]
enum Source {
    Argument(Label),
    Memory(u64),
}

/// What new code must do at a call, to be seen as the original was.
#[derive(Clone, Copy, Debug)]
enum Cue {
    /// The callee has the address of the local with this index, plus `offset`.
    Show { local: usize, source: Source, offset: u64 },
    /// The original had written the 16 bytes at `offset` of the local that was just shown.
    Copy { local: usize, offset: u64 },
    /// The local's lifetime has ended since the last call.
    Hide { local: usize },
    /// Eight bytes at this distance from the stack pointer are an argument.
    StackArgument(u32),
    /// A callee with limited rights has this pointer.
    Pointer(u64),
}

/// A call that is no event, and that new code may make at any time.
#[derive(Clone, Debug)]
pub(crate) struct PureCall {
    pub callee: u64,
    pub arguments: SmallVec<[(Label, Value); 4]>,
    pub view: View,
    pub checksum: Option<u64>,
    pub state: Option<u64>,
}

/// All that a run of the original tells one of new code.
#[derive(Clone, Debug, Default)]
pub(crate) struct Script {
    /// Each after the number of the calls before it that were events.
    cues: Vec<(usize, Cue)>,
    pub pure_calls: Vec<PureCall>,
}

impl Script {
    pub fn clear(&mut self) {
        self.cues.clear();
        self.pure_calls.clear();
    }
}

/// Where new code turned out to have the original's locals.
#[derive(Clone, Debug, Default)]
pub(crate) struct Whereabouts {
    /// The addresses of all the original's locals.
    homes: Range<u64>,
    pointer_bits: u32,
    /// The addresses that count as pointers to a local, and what to add to them.
    moves: Vec<(Range<u64>, u64)>,
}

impl Whereabouts {
    /// `expected`, with each pointer to a local as new code would have it. One that no callee was ever
    /// given may be anything.
    pub fn translate(&self, mut expected: Value, actual: Value) -> Value {
        if self.homes.is_empty() {
            return expected;
        }
        let bits = self.pointer_bits;
        for offset in (0..u128::BITS).step_by(bits as usize) {
            let Some(pointer) = expected.field(offset, bits).defined() else { continue };
            if self.homes.contains(&(pointer as u64)) && pointer != actual.field(offset, bits).bits
            {
                let found = self.moves.iter().rfind(|(near, _)| near.contains(&(pointer as u64)));
                let moved = found.map_or(Value::poison(bits), |(_, distance)| {
                    Value::new((pointer as u64).wrapping_add(*distance).into())
                });
                expected = expected.with_field(offset, bits, moved);
            }
        }
        expected
    }
}

/// The state of a run's frame.
#[derive(Default)]
pub(crate) struct FrameState {
    /// By local. Only the original has any.
    lives: Vec<Life>,
    /// The calls so far that were events.
    calls: usize,
    /// For new code: the original's script, and how far it has been followed.
    pub script: Script,
    next_cue: usize,
    pub next_pure_call: usize,
    /// For the call in hand: the pointers that a callee with limited rights may use.
    pub pointers: SmallVec<[u64; 8]>,
}

/// A pointer may be this far outside its object.
const SLACK: u64 = 24;

impl Local {
    fn near(&self) -> Range<u64> {
        self.home - SLACK..self.home + self.bytes + SLACK
    }
}

impl Program {
    /// The index of the local that `pointer` is in or beside.
    fn local_at(&self, pointer: u64) -> Option<usize> {
        let index = self.locals.partition_point(|local| local.near().end <= pointer);
        self.locals.get(index)?.near().contains(&pointer).then_some(index)
    }

    /// Whether a value of the original is a pointer to one of its locals.
    pub(crate) fn is_local_pointer(&self, value: Value) -> bool {
        value.defined().is_some_and(|bits| self.local_at(bits as u64).is_some())
    }
}

impl Machine {
    /// Prepares to run new code on the input that `original` came of.
    pub fn follow(&mut self, original: &Outcome) {
        self.frame.script.cues.clone_from(&original.script.cues);
        self.frame.script.pure_calls.clone_from(&original.script.pure_calls);
    }

    pub(crate) fn reset_frame(&mut self, program: &Program) {
        let (frame, whereabouts) = (&mut self.frame, &mut self.outcome.whereabouts);
        (frame.calls, frame.next_cue, frame.next_pure_call) = (0, 0, 0);
        frame.lives.clear();
        whereabouts.moves.clear();
        whereabouts.homes = 0..0;
        if let Some((first, last)) = program.locals.first().zip(program.locals.last()) {
            whereabouts.homes = first.near().start..last.near().end;
            whereabouts.pointer_bits = program.pointer_bits;
            if self.tracking {
                let life = |local: &Local| if local.is_marked { Life::Dead } else { Life::Private };
                frame.lives.extend(program.locals.iter().map(life));
            }
        }
    }

    /// Starts or ends the lifetime of one of the original's locals. Either way, its content is lost.
    pub(crate) fn mark_lifetime(
        &mut self,
        program: &Program,
        index: usize,
        starts: bool,
    ) -> Result<(), Halt> {
        let local = &program.locals[index];
        let life = if starts { Life::Private } else { Life::Dead };
        match std::mem::replace(&mut self.frame.lives[index], life) {
            Life::Dead => return Ok(()),
            Life::Private => {}
            Life::Shown => {
                self.memory.unbind(&program.layout, local.mirror, false);
                self.cue(Cue::Hide { local: index });
            }
        }
        self.memory.discard(Region::Private, local.home..local.home + local.bytes);
        self.burn(self.memory.written_chunks() as u64 / 4)
    }

    #[inline]
    pub(crate) fn require_alive(&self, program: &Program, address: u64) -> Result<(), Ub> {
        if self.frame.lives.is_empty() {
            return Ok(());
        }
        match program.local_at(address) {
            Some(index) if self.frame.lives[index] == Life::Dead => Err(Ub::DeadObject),
            _ => Ok(()),
        }
    }

    fn cue(&mut self, cue: Cue) {
        self.outcome.script.cues.push((self.frame.calls, cue));
    }

    fn stack_pointer(&self, program: &Program) -> Option<u64> {
        program.stack_pointer.map(|(_, place)| self.slots.read(place).bits as u64)
    }

    /// For a call that is an event, whose arguments in registers are the values from `first` on: adds
    /// those on the stack, and lets the callee see the locals that it can reach.
    pub(crate) fn open_frame(
        &mut self,
        program: &Program,
        first: usize,
        is_tail: bool,
    ) -> Result<(), Halt> {
        self.frame.pointers.clear();
        self.burn(self.memory.written_chunks() as u64 / 4)?;
        let base = if is_tail { Some(STACK_POINTER) } else { self.stack_pointer(program) };
        if self.tracking {
            self.lead(program, first, base.filter(|_| !is_tail));
        } else {
            self.take_cues(program, first, base)?;
        }
        self.frame.calls += 1;
        Ok(())
    }

    fn add_stack_argument(&mut self, program: &Program, base: u64, offset: u32) -> Value {
        let address = base.wrapping_add(offset.into());
        let value = self.memory.stored_at(&program.layout, address, self.tracking);
        self.outcome.values.push((Label::Stack(offset), value));
        value
    }

    fn lead(&mut self, program: &Program, first: usize, stack_pointer: Option<u64>) {
        // Until a frame is laid out, all that is written below the caller's part of the stack is an argument.
        if let Some(base) = stack_pointer.filter(|&base| base < STACK_POINTER) {
            for address in self.memory.stored_words(base..STACK_POINTER) {
                let offset = (address - base) as u32;
                self.add_stack_argument(program, base, offset);
                self.cue(Cue::StackArgument(offset));
            }
        }
        let bits = program.pointer_bits;
        for index in first..self.outcome.values.len() {
            let (label, value) = self.outcome.values[index];
            self.show(program, value.field(0, bits), Source::Argument(label));
        }
        // Showing a local adds its chunks to the list, and they may hold further pointers.
        let mut index = 0;
        while self.frame.lives.contains(&Life::Private)
            && let Some(chunk) = self.memory.visible_chunk(index)
        {
            for offset in (0..u128::BITS).step_by(bits as usize) {
                let source = Source::Memory(chunk.address + u64::from(offset / 8));
                self.show(program, chunk.after.field(offset, bits), source);
            }
            index += 1;
        }
    }

    fn show(&mut self, program: &Program, value: Value, source: Source) {
        let Some(pointer) = value.defined().map(|bits| bits as u64) else { return };
        let Some(index) = program.local_at(pointer) else { return };
        let Local { home, mirror, bytes, .. } = program.locals[index];
        if self.frame.lives[index] != Life::Private || bytes == 0 {
            return;
        }
        self.frame.lives[index] = Life::Shown;
        self.cue(Cue::Show { local: index, source, offset: pointer.wrapping_sub(home) });
        let binding = Binding { at: home, bytes, mirror };
        self.memory.bindings.push(binding);
        let mut offsets: Vec<_> = self.memory.stored_words(home..home + bytes).collect();
        offsets.iter_mut().for_each(|address| *address = (*address - home) & !15);
        offsets.dedup();
        for offset in offsets {
            self.memory.copy_to_mirror(&program.layout, binding, offset);
            self.cue(Cue::Copy { local: index, offset });
        }
    }

    /// Tells new code of a pointer that a callee with limited rights has.
    pub(crate) fn cue_pointer(&mut self, pointer: u64) {
        self.outcome.script.cues.push((self.frame.calls - 1, Cue::Pointer(pointer)));
    }

    fn take_cues(
        &mut self,
        program: &Program,
        first: usize,
        base: Option<u64>,
    ) -> Result<(), Halt> {
        while let Some(&(call, cue)) = self.frame.script.cues.get(self.frame.next_cue)
            && call == self.frame.calls
        {
            self.frame.next_cue += 1;
            match cue {
                Cue::Hide { local } => {
                    self.memory.unbind(&program.layout, program.locals[local].mirror, true)
                }
                Cue::StackArgument(offset) => {
                    self.add_stack_argument(program, base.unwrap_or(STACK_POINTER), offset);
                }
                Cue::Show { local, source, offset } => {
                    let value = match source {
                        Source::Memory(address) => {
                            self.memory.read(&program.layout, address, program.pointer_bits / 8)?
                        }
                        Source::Argument(label) => {
                            let mut arguments = self.outcome.values[first..].iter();
                            arguments
                                .find(|(own, _)| *own == label)
                                .map_or(Value::new(0), |found| found.1)
                        }
                    };
                    let at = (value.bits as u64).wrapping_sub(offset);
                    self.bind(
                        program,
                        &program.locals[local],
                        at & Word::mask(program.pointer_bits),
                    );
                }
                Cue::Copy { local, offset } => {
                    let mirror = program.locals[local].mirror;
                    if let Some(&binding) =
                        self.memory.bindings.last().filter(|last| last.mirror == mirror)
                    {
                        self.memory.copy_to_mirror(&program.layout, binding, offset);
                    }
                }
                Cue::Pointer(pointer) => self.frame.pointers.push(pointer),
            }
        }
        Ok(())
    }

    /// If `at` can't be the local's address, it is expected at its home, and the pointer shows as wrong.
    fn bind(&mut self, program: &Program, local: &Local, at: u64) {
        let Local { home, mirror, bytes, align, .. } = *local;
        let object = program.layout.find(at, bytes).ok().flatten();
        let is_own = object.is_some_and(|object| object.region == Region::Private);
        let is_exposed =
            STACK.contains(&at) && self.stack_pointer(program).is_some_and(|top| at < top);
        let overlaps = |other: &Binding| other.at < at + bytes && at < other.at + other.bytes;
        let is_valid = is_own
            && !is_exposed
            && at.is_multiple_of(align.min(16))
            && !self.memory.bindings.iter().any(overlaps);
        if is_valid {
            self.memory.bindings.push(Binding { at, bytes, mirror });
        }
        let moves = &mut self.outcome.whereabouts.moves;
        let found = (local.near(), if is_valid { at.wrapping_sub(home) } else { 0 });
        if !moves.contains(&found) {
            moves.push(found);
        }
    }

    /// A callee overwrites the stack below the stack pointer, and may overwrite its arguments.
    pub(crate) fn lose_stack_below(&mut self, program: &Program) -> Result<(), Halt> {
        let Some(top) = self.stack_pointer(program) else { return Ok(()) };
        if program.aligns_calls && !top.is_multiple_of(16) {
            return Err(Ub::StackAlignment.into());
        }
        let top =
            if program.frames == Frames::Matched && self.tracking { STACK_POINTER } else { top };
        self.memory.discard(Region::Private, STACK.start..top & !15);
        Ok(())
    }
}
