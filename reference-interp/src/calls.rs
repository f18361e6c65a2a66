//! Calls and returns. A callee is a deterministic stub that keeps the promises of its attributes.
//!
//! One that may write or unwind is an event, and its results depend only on how many such calls
//! came before. Any other may be moved, repeated or deleted, so its results depend only on what it
//! can read.

use std::ops::Range;

use mirdiff_mir::{CalleeMemory, RegMask, Rights};
use smallvec::SmallVec;

use crate::frames::{Frames, PureCall};
use crate::memory::View;
use crate::outcome::Tail;
use crate::primitives::{Place, Wide};
use crate::value::mask;
use crate::{CallName, EventKind, Halt, Label, Machine, Program, Supplier, Ub, Value, hash};

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Direct(u64),
    Indirect(Place),
}

pub(crate) struct Call {
    pub callee: Callee,
    /// Ranges of `Program::labelled`.
    pub arguments: Range<u32>,
    pub results: Range<u32>,
    pub mask: Option<RegMask>,
    pub is_tail: bool,
}

/// Code of which nothing is known but its operands, such as inline asm. Its results are hashes of its inputs.
pub(crate) struct Opaque {
    /// Tells it from any other.
    pub identity: u64,
    /// Whether it is an event too, like a call.
    pub has_effects: bool,
    pub inputs: Vec<Place>,
    pub results: Vec<Place>,
    /// Receives the hash that the results are made from.
    pub digest: Place,
}

/// Each is `None` if it is not defined.
type Pointers = SmallVec<[Option<u64>; 8]>;

/// The last call of a run so far.
#[derive(Clone, Copy)]
pub(crate) struct LastCall {
    pub name: CallName,
    callee: u64,
    /// An index into `Program::calls`.
    index: u32,
    /// What its results are made from, unless they are undefined.
    state: Option<u64>,
    is_event: bool,
    /// A callee may return this, as one that fills in a result for its caller does.
    first_argument: Option<Wide>,
    /// How many events there were once it had been made.
    events: usize,
}

impl Program {
    #[inline]
    pub(crate) fn labelled(&self, range: &Range<u32>) -> &[(Label, Place)] {
        &self.labelled[range.start as usize..range.end as usize]
    }
}

impl Machine {
    /// Adds the values of a call's arguments, or of a return's results, to the outcome.
    #[inline]
    pub(crate) fn observe(&mut self, program: &Program, operands: &Range<u32>) {
        for &(label, place) in program.labelled(operands) {
            self.outcome.values.push((label, self.slots.read(place).into()));
        }
    }

    /// Completes the outcome of a run that returns.
    pub(crate) fn finish(&mut self, program: &Program, results: &Range<u32>) {
        self.observe(program, results);
        self.memory.snapshot(false, &mut self.outcome.chunks);
        self.check_saved_registers(program);
        let Some(last) = self.last_call.filter(|last| last.events == self.outcome.events.len())
        else {
            return;
        };
        let given = program.labelled(&program.calls[last.index as usize].results);
        let is_passed_on = |&(label, place): &(Label, Place)| {
            let returned = self.slots.read(place);
            let is_same = |&&(other, at): &&(Label, Place)| {
                other == label || (at.slot, at.offset()) == (place.slot, place.offset())
            };
            let result = given
                .iter()
                .find(is_same)
                .zip(last.state)
                .map(|(&(label, _), state)| self.call_result(last.name, state, label));
            let defined = mask(place.bits()) & !returned.unknown;
            defined == 0
                || last
                    .first_argument
                    .is_some_and(|first| (first.bits ^ returned.bits) & !first.unknown == 0)
                || result.is_some_and(|result| (result.bits ^ returned.bits) & defined == 0)
        };
        if program.labelled(results).iter().all(is_passed_on) {
            self.outcome.tail = Tail::Possible { callee: last.callee, is_event: last.is_event };
        }
    }

    fn check_saved_registers(&mut self, program: &Program) {
        for &(reg, place, first) in &program.saved_registers {
            let values = [Value::new(first), self.slots.read(place).into()];
            if values[0] != values[1] {
                self.outcome.spoiled = Some((reg, values));
            }
        }
    }

    pub(crate) fn call(&mut self, program: &Program, index: u32) -> Result<(), Halt> {
        let call = &program.calls[index as usize];
        let address = match call.callee {
            Callee::Direct(address) => address,
            Callee::Indirect(place) => self.slots.read(place).defined().ok_or(Ub::Address)? as u64,
        };
        if let Some(routine) = program.layout.routine(address)
            && let Some(result) = self.run_routine(program, call, routine)
        {
            return result;
        }
        let promises = program.layout.callee(address);
        let is_caught =
            || program.labelled(&call.results).iter().any(|&(label, _)| label == Label::THROWS);
        let leaves = call.is_tail || promises.no_return && (promises.no_unwind || !is_caught());
        let writes = matches!(promises.memory, CalleeMemory::Any | CalleeMemory::WritesSome);
        let is_event = writes || leaves || !promises.no_unwind;
        let rights = match promises.memory {
            CalleeMemory::None | CalleeMemory::Any => Rights::empty(),
            CalleeMemory::Reads => program.layout.rights(address).unwrap_or(Rights::READS_OTHER),
            _ => program.layout.rights(address).unwrap_or(Rights::empty()),
        };
        let first = self.outcome.values.len();
        if is_event {
            self.observe(program, &call.arguments);
            if program.frames == Frames::Matched {
                self.open_frame(program, first, call.is_tail)?;
            }
        }
        let pointers = if rights.is_empty() {
            SmallVec::new()
        } else {
            self.pointers(program, call, is_event)
        };
        let view = self.view_of(program, &pointers, rights)?;
        if is_event {
            if promises.memory == CalleeMemory::Any {
                self.memory.publish(&mut self.outcome.chunks);
            } else if writes && !view.is_empty() {
                self.memory.snapshot_of(&view, &mut self.outcome.chunks);
            }
            self.outcome.record(EventKind::Call, address);
        }
        if rights.intersects(Rights::WRITES) {
            self.use_limited_writes(program, pointers, rights)?;
        }
        if leaves {
            if call.is_tail && !promises.no_return {
                self.outcome.tail = Tail::Made(address);
                self.check_saved_registers(program);
                self.memory.snapshot(false, &mut self.outcome.chunks);
            }
            return Err(Halt::Left);
        }

        if program.frames != Frames::Same {
            self.lose_stack_below(program)?;
        }
        let state = if writes {
            self.calls_made += 1;
            Some(self.calls_made)
        } else if program.frames == Frames::Matched {
            self.match_pure_call(program, call, address, view)
        } else {
            self.hash_of_inputs(program, call, &view)
        };
        let name = if writes { CallName::Nth(self.calls_made) } else { CallName::Any(address) };
        let (state, events) =
            (state.map(|state| hash::mix(address, state)), self.outcome.events.len());
        let first =
            program.labelled(&call.arguments).first().filter(|_| program.frames == Frames::Matched);
        let first_argument = first.map(|&(_, place)| self.slots.read(place));
        self.last_call = Some(LastCall {
            name,
            callee: address,
            index,
            state,
            is_event,
            first_argument,
            events,
        });
        if let Some(mask) = call.mask {
            self.clobber(program, mask);
        }
        for &(label, place) in program.labelled(&call.results) {
            let value = match state {
                _ if label == Label::THROWS && promises.no_return => Wide::new(3),
                _ if label == Label::THROWS && promises.no_unwind => Wide::new(0),
                Some(state) => self.call_result(name, state, label),
                None => self.undefined(),
            };
            self.slots.write(place, value);
        }
        Ok(())
    }

    pub(crate) fn opaque(&mut self, opaque: &Opaque) {
        let mut state = Some(hash::mix(self.seed, opaque.identity));
        for (index, &place) in (0..).zip(&opaque.inputs) {
            let value = self.slots.read(place);
            state = state.zip(value.defined()).map(|(state, bits)| hash::mix_wide(state, bits));
            if opaque.has_effects {
                self.outcome.values.push((Label::Index(index), value.into()));
            }
        }
        if opaque.has_effects {
            self.outcome.record(EventKind::Call, opaque.identity);
        }
        let Some(state) = state else {
            for &place in opaque.results.iter().chain([&opaque.digest]) {
                let value = self.undefined();
                self.slots.write(place, value);
            }
            return;
        };
        self.slots.write(opaque.digest, Wide::new(state.into()));
        for (index, &place) in (0_u64..).zip(&opaque.results) {
            let word = |half: u64| u128::from(hash::mix(state, 2 * index + half));
            self.slots.write(place, Wide::new(word(0) | word(1) << 64));
        }
    }

    pub(crate) fn clobber(&mut self, program: &Program, mask: RegMask) {
        for &(slot, lost) in &program.clobbers[mask] {
            self.slots[slot] = self.slots[slot].blend(lost, self.undefined().word(0));
        }
    }

    /// The values of the arguments that are as wide as a pointer. Any of them counts as one.
    fn pointers(&mut self, program: &Program, call: &Call, is_event: bool) -> Pointers {
        let is_matched = program.frames == Frames::Matched;
        if is_matched && !self.tracking {
            return self.frame.pointers.drain(..).map(Some).collect();
        }
        let mut pointers = Pointers::new();
        for &(_, place) in program.labelled(&call.arguments) {
            if place.bits() == self.pointer_bits {
                let pointer = self.slots.read(place).defined();
                pointers.push(pointer.map(|pointer| self.memory.resolve(pointer as u64)));
            }
        }
        if is_matched && is_event {
            pointers.iter().flatten().for_each(|&pointer| self.cue_pointer(pointer));
        }
        pointers
    }

    /// What a callee with limited rights reads.
    fn view_of(
        &mut self,
        program: &Program,
        pointers: &Pointers,
        rights: Rights,
    ) -> Result<View, Halt> {
        if rights.is_empty() {
            return Ok(View::default());
        }
        self.burn(self.memory.written_chunks() as u64)?;
        let mut view = View { has_shared: rights.contains(Rights::READS_OTHER), ..View::default() };
        if rights.contains(Rights::READS_ARGUMENTS) {
            view.ranges
                .extend(pointers.iter().flatten().map(|&pointer| program.layout.reach(pointer)));
        }
        Ok(view)
    }

    /// Where frames are matched, arguments may differ in their width and in pointers to locals. So a
    /// call in new code gives the result of any call in the original that it refines.
    fn match_pure_call(
        &mut self,
        program: &Program,
        call: &Call,
        callee: u64,
        view: View,
    ) -> Option<u64> {
        const FURTHEST: usize = 256;
        let places = program.labelled(&call.arguments).iter();
        let arguments: SmallVec<[(Label, Value); 4]> =
            places.map(|&(label, place)| (label, self.slots.read(place).into())).collect();
        let checksum = |machine: &Self, view: &View| {
            if view.is_empty() {
                Some(0)
            } else {
                machine.memory.checksum(&program.layout, program.pointer_bits, view)
            }
        };
        if self.tracking {
            let (state, checksum) =
                (self.hash_of_inputs(program, call, &view), checksum(self, &view));
            self.outcome.script.pure_calls.push(PureCall {
                callee,
                arguments,
                view,
                checksum,
                state,
            });
            return state;
        }
        let is_given = |&(label, expected): &(Label, Value)| {
            let is_same =
                |&(own, value): &(Label, Value)| own == label && value.bits == expected.bits;
            program.is_local_pointer(expected) || arguments.iter().any(is_same)
        };
        let (calls, next) = (&self.frame.script.pure_calls, self.frame.next_pure_call);
        let later = next..calls.len().min(next + FURTHEST);
        let index = later.chain((0..next).rev()).find(|&index| {
            let old = &calls[index];
            old.callee == callee
                && old.state.is_some()
                && old.arguments.iter().all(is_given)
                && old.checksum == checksum(self, &old.view)
        })?;
        self.frame.next_pure_call = index + 1;
        self.frame.script.pure_calls[index].state
    }

    /// A write hides the stores before it from the comparison, unless the callee has read them. So only
    /// half of the calls use a right to write what they can't read.
    fn use_limited_writes(
        &mut self,
        program: &Program,
        mut pointers: Pointers,
        rights: Rights,
    ) -> Result<(), Halt> {
        let state = hash::mix(self.seed, self.calls_made);
        let uses =
            |writes, reads| rights.contains(writes) && (rights.contains(reads) || state & 1 != 0);
        if uses(Rights::WRITES_OTHER, Rights::READS_OTHER) {
            self.memory.overwrite_shared();
        }
        if uses(Rights::WRITES_ARGUMENTS, Rights::READS_ARGUMENTS) {
            // The order of implicit operands means nothing.
            pointers.sort_unstable();
            for pointer in pointers {
                self.memory.overwrite_at(&program.layout, pointer.ok_or(Ub::Address)?, state);
            }
        }
        Ok(())
    }

    /// What a callee that never writes can see, unless some of that is undefined.
    fn hash_of_inputs(&self, program: &Program, call: &Call, view: &View) -> Option<u64> {
        let memory = if view.is_empty() {
            0
        } else {
            self.memory.checksum(&program.layout, program.pointer_bits, view)?
        };
        // A sum, so that the order and any repeats of implicit operands don't count.
        let mut seen = SmallVec::<[Label; 8]>::new();
        let mut sum = memory;
        for &(label, place) in program.labelled(&call.arguments) {
            let term = hash::mix_wide(label_number(label), self.slots.read(place).defined()?);
            if !seen.contains(&label) {
                sum = sum.wrapping_add(term);
                seen.push(label);
            }
        }
        Some(sum)
    }

    fn call_result(&self, call: CallName, state: u64, label: Label) -> Wide {
        let word = |half| {
            let hash = hash::mix(hash::mix(self.seed, state), label_number(label) << 1 | half);
            u128::from(hash::plausible_word(self.seed, hash))
        };
        let mut bits = word(0) | word(1) << 64;
        for read in
            self.memory.given.iter().filter(|read| read.from == Supplier::Call { call, label })
        {
            let given = mask(8 * u32::from(read.bytes));
            bits = bits & !given | u128::from(read.value) & given;
        }
        Wide::new(bits)
    }
}

fn label_number(label: Label) -> u64 {
    match label {
        Label::Reg(reg) => cranelift_entity::EntityRef::index(reg) as u64,
        Label::Stack(offset) => 2 << 32 | u64::from(offset),
        Label::Index(index) => 1 << 32 | u64::from(index),
    }
}
