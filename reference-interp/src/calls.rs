//! Calls and returns. A callee is a deterministic stub that keeps the promises of its attributes.
//!
//! One that may write or unwind is an event, and its results depend only on how many such calls
//! came before. Any other may be moved, repeated or deleted, so its results depend only on what it
//! can read.

use std::ops::Range;

use mirdiff_mir::{CalleeMemory, RegMask};

use crate::primitives::{Place, Wide};
use crate::{EventKind, Halt, Label, Machine, Program, Ub, hash};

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

impl Program {
    #[inline]
    fn labelled(&self, range: &Range<u32>) -> &[(Label, Place)] {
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

    pub(crate) fn call(&mut self, program: &Program, call: &Call) -> Result<(), Halt> {
        let address = match call.callee {
            Callee::Direct(address) => address,
            Callee::Indirect(place) => self.slots.read(place).defined().ok_or(Ub::Address)? as u64,
        };
        let promises = program.layout.callee(address);
        let leaves = call.is_tail || promises.no_return;
        let writes = matches!(promises.memory, CalleeMemory::Any | CalleeMemory::WritesSome);
        if writes || leaves || !promises.no_unwind {
            self.observe(program, &call.arguments);
            if promises.memory == CalleeMemory::Any {
                self.memory.publish(&mut self.outcome.chunks);
            }
            self.outcome.record(EventKind::Call, address);
        }
        if leaves {
            return Err(Halt::Left);
        }

        let state = if writes {
            self.calls_made += 1;
            Some(self.calls_made)
        } else {
            self.hash_of_inputs(program, call, promises.memory == CalleeMemory::Reads)?
        };
        if let Some(mask) = call.mask {
            self.clobber(program, mask);
        }
        for &(label, place) in program.labelled(&call.results) {
            let value = match state {
                Some(state) => self.call_result(hash::mix(address, state), label),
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

    /// What a callee that never writes can see, unless some of that is undefined.
    fn hash_of_inputs(
        &mut self,
        program: &Program,
        call: &Call,
        reads: bool,
    ) -> Result<Option<u64>, Halt> {
        let (memory, work) = if reads { self.memory.checksum() } else { (Some(0), 0) };
        self.burn(work as u64)?;
        // A sum, so that the order and any repeats of implicit operands don't count.
        let mut seen = smallvec::SmallVec::<[Label; 8]>::new();
        let mut arguments = program.labelled(&call.arguments).iter();
        Ok(memory.and_then(|memory| {
            arguments.try_fold(memory, |sum, &(label, place)| {
                let term = hash::mix_wide(label_number(label), self.slots.read(place).defined()?);
                let is_new = !seen.contains(&label);
                seen.push(label);
                Some(if is_new { sum.wrapping_add(term) } else { sum })
            })
        }))
    }

    fn call_result(&self, state: u64, label: Label) -> Wide {
        let word = |half| {
            let hash = hash::mix(hash::mix(self.seed, state), label_number(label) << 1 | half);
            u128::from(hash::plausible_word(self.seed, hash))
        };
        Wide::new(word(0) | word(1) << 64)
    }
}

fn label_number(label: Label) -> u64 {
    match label {
        Label::Reg(reg) => cranelift_entity::EntityRef::index(reg) as u64,
        Label::Index(index) => 1 << 32 | u64::from(index),
    }
}
