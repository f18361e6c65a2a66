//! Calls and returns. A callee is a deterministic stub that keeps the promises of its attributes.
//!
//! One that may write or unwind is an event, and its results depend only on how many such calls
//! came before. Any other may be moved, repeated or deleted, so its results depend only on what it
//! can read.

use std::ops::Range;

use mirdiff_mir::{CalleeMemory, RegMask, Rights};
use smallvec::SmallVec;

use crate::memory::View;
use crate::outcome::Tail;
use crate::primitives::{Place, Wide};
use crate::value::mask;
use crate::{CallName, EventKind, Halt, Label, Machine, Program, Supplier, Ub, hash};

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
        self.outcome.stack_pointer =
            program.stack_pointer.map(|(reg, place)| (reg, self.slots.read(place).into()));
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
                || result.is_some_and(|result| (result.bits ^ returned.bits) & defined == 0)
        };
        if program.labelled(results).iter().all(is_passed_on) {
            self.outcome.tail = Tail::Possible { callee: last.callee, is_event: last.is_event };
        }
    }

    pub(crate) fn call(&mut self, program: &Program, index: u32) -> Result<(), Halt> {
        let call = &program.calls[index as usize];
        let address = match call.callee {
            Callee::Direct(address) => address,
            Callee::Indirect(place) => self.slots.read(place).defined().ok_or(Ub::Address)? as u64,
        };
        let promises = program.layout.callee(address);
        let leaves = call.is_tail || promises.no_return;
        let writes = matches!(promises.memory, CalleeMemory::Any | CalleeMemory::WritesSome);
        let is_event = writes || leaves || !promises.no_unwind;
        let rights = match promises.memory {
            CalleeMemory::None | CalleeMemory::Any => Rights::empty(),
            CalleeMemory::Reads => program.layout.rights(address).unwrap_or(Rights::READS_OTHER),
            _ => program.layout.rights(address).unwrap_or(Rights::empty()),
        };
        let view = self.view_of(program, call, rights)?;
        if is_event {
            self.observe(program, &call.arguments);
            if promises.memory == CalleeMemory::Any {
                self.memory.publish(&mut self.outcome.chunks);
            } else if writes && !view.is_empty() {
                self.memory.snapshot_of(&view, &mut self.outcome.chunks);
            }
            self.outcome.record(EventKind::Call, address);
        }
        if rights.intersects(Rights::WRITES) {
            self.use_limited_writes(program, call, rights)?;
        }
        if leaves {
            if call.is_tail && !promises.no_return {
                self.outcome.tail = Tail::Made(address);
                self.memory.snapshot(false, &mut self.outcome.chunks);
            }
            return Err(Halt::Left);
        }

        let state = if writes {
            self.calls_made += 1;
            Some(self.calls_made)
        } else {
            self.hash_of_inputs(program, call, &view)
        };
        let name = if writes { CallName::Nth(self.calls_made) } else { CallName::Any(address) };
        let (state, events) =
            (state.map(|state| hash::mix(address, state)), self.outcome.events.len());
        self.last_call = Some(LastCall { name, callee: address, index, state, is_event, events });
        if let Some(mask) = call.mask {
            self.clobber(program, mask);
        }
        for &(label, place) in program.labelled(&call.results) {
            let value = match state {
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
    fn pointers(&self, program: &Program, call: &Call) -> SmallVec<[Option<u64>; 8]> {
        let places = program.labelled(&call.arguments).iter().map(|&(_, place)| place);
        let places = places.filter(|place| place.bits() == self.pointer_bits);
        places.map(|place| self.slots.read(place).defined().map(|bits| bits as u64)).collect()
    }

    /// What a callee with limited rights reads.
    fn view_of(&mut self, program: &Program, call: &Call, rights: Rights) -> Result<View, Halt> {
        if rights.is_empty() {
            return Ok(View::default());
        }
        self.burn(self.memory.written_chunks() as u64)?;
        let mut view = View { has_shared: rights.contains(Rights::READS_OTHER), ..View::default() };
        if rights.contains(Rights::READS_ARGUMENTS) {
            let pointers = self.pointers(program, call).into_iter().flatten();
            view.ranges.extend(pointers.map(|pointer| program.layout.reach(pointer)));
        }
        Ok(view)
    }

    /// A write hides the stores before it from the comparison, unless the callee has read them. So only
    /// half of the calls use a right to write what they can't read.
    fn use_limited_writes(
        &mut self,
        program: &Program,
        call: &Call,
        rights: Rights,
    ) -> Result<(), Halt> {
        let state = hash::mix(self.seed, self.calls_made);
        let uses =
            |writes, reads| rights.contains(writes) && (rights.contains(reads) || state & 1 != 0);
        if uses(Rights::WRITES_OTHER, Rights::READS_OTHER) {
            self.memory.overwrite_shared();
        }
        if uses(Rights::WRITES_ARGUMENTS, Rights::READS_ARGUMENTS) {
            let mut pointers = self.pointers(program, call);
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
        let memory = if view.is_empty() { 0 } else { self.memory.checksum(view)? };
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
        Label::Index(index) => 1 << 32 | u64::from(index),
    }
}
