//! Decides whether one run is among those that another allows.

use mirdiff_mir::Ordering;
use rustc_hash::FxHashSet;

use crate::frames::Whereabouts;
use crate::outcome::Tail;
use crate::{Chunk, Event, EventKind, Halt, Label, Outcome, Ub, Value};

/// Where a value was observed. `call` is an index into the original's events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Site {
    Result(Label),
    Operand { event: usize, label: Label },
    Memory { address: u64, call: Option<usize> },
}

/// A way in which a transformed function's run departs from the original's.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Difference {
    /// Defined bits differ, or the value is missing.
    Value {
        site: Site,
        expected: Value,
        actual: Option<Value>,
    },
    /// Bits that were not poison now are.
    Poison {
        site: Site,
        expected: Value,
        actual: Value,
    },
    /// The calls and ordered accesses first part here.
    Event {
        expected: Option<Event>,
        actual: Option<Event>,
    },
    Halt {
        expected: Halt,
        actual: Halt,
    },
}

impl Outcome {
    /// The worst difference between this run of an original function and `new`. This run must be
    /// [conclusive](Self::is_conclusive), or [have effects](Self::is_unfinished_with_effects).
    pub fn difference(&self, new: &Self) -> Option<Difference> {
        let halt = |actual| Difference::Halt { expected: self.halt, actual };
        let mut poison = None;
        if self.halt == Halt::OutOfFuel {
            // New code may be further on, even at undefined behaviour that the original has yet to meet.
            let count = if new.is_conclusive() {
                self.events.len()
            } else {
                self.events.len().min(new.events.len())
            };
            let events = &new.events[..count.min(new.events.len())];
            return self
                .compare_events(&self.events[..count], new, events, &mut poison)
                .err()
                .or(poison);
        }
        if !new.is_conclusive() {
            return Some(halt(new.halt));
        }
        if self.footprint.avoids_null_unlike(&new.footprint) {
            return Some(halt(Ub::Null.into()));
        }
        let difference = self.compare(new, &mut poison).err().or(poison);
        // An access may move above a trap, and the events of a volatile `memcpy` don't pair off.
        if difference.is_some() || self.halt == Halt::Trapped || !self.unspecified.is_empty() {
            return difference;
        }
        let events = if self.events.len() == new.events.len() { &self.events[..] } else { &[] };
        self.footprint.overstepped_by(&new.footprint, events).map(|ub| halt(ub.into()))
    }

    /// Stops at a wrong value or event. New poison is the lesser fault, so it is only noted.
    #[expect(
        clippy::result_large_err,
        reason = "the error is rare, and the caller wants it by value"
    )]
    fn compare(&self, new: &Self, poison: &mut Option<Difference>) -> Result<(), Difference> {
        // A call and a return may become a tail call, or the reverse. A tail call is always an event.
        let (events, new_events, ends_alike) = match (self.tail, new.tail) {
            (Tail::Possible { callee, is_event }, Tail::Made(made)) if callee == made => {
                (&self.events[..], &new.events[..new.events.len() - usize::from(!is_event)], true)
            }
            (Tail::Made(made), Tail::Possible { callee, is_event }) if callee == made => {
                (&self.events[..self.events.len() - usize::from(!is_event)], &new.events[..], true)
            }
            _ => (&self.events[..], &new.events[..], self.halt == new.halt),
        };
        self.compare_events(events, new, new_events, poison)?;
        if !ends_alike {
            return Err(Difference::Halt { expected: self.halt, actual: new.halt });
        }
        if self.halt == new.halt {
            new.whereabouts.compare_values(self.results(), new.results(), Site::Result, poison)?;
        }
        new.whereabouts.compare_memory(
            self.final_memory(),
            new.final_memory(),
            None,
            Written::ByEither,
            poison,
        )?;

        match new.spoiled {
            Some((reg, [expected, actual])) if self.spoiled.is_none() => Err(Difference::Value {
                site: Site::Result(Label::Reg(reg)),
                expected,
                actual: Some(actual),
            }),
            _ => Ok(()),
        }
    }

    #[expect(clippy::result_large_err, reason = "as for `Self::compare`")]
    fn compare_events(
        &self,
        events: &[Event],
        new: &Self,
        new_events: &[Event],
        poison: &mut Option<Difference>,
    ) -> Result<(), Difference> {
        let (mut atomics, mut idle) = (FxHashSet::default(), FxHashSet::default());
        if self.may_be_selected {
            for event in self
                .events
                .iter()
                .filter(|event| event.kind != EventKind::Fence && event.ordering.is_some())
            {
                atomics.insert(event.address);
                if event.is_idle {
                    idle.insert(event.address);
                }
            }
        }
        let counts = |event: &&Event| match event.kind {
            EventKind::Call => true,
            EventKind::Load(_) if atomics.contains(&event.address) => false,
            EventKind::Store(_) if idle.contains(&event.address) => false,
            EventKind::Fence => idle.is_empty(),
            _ => !self.unspecified.iter().any(|range| range.contains(&event.address)),
        };
        let is_unmarked =
            |event: &Event| event.ordering.is_none() && atomics.contains(&event.address);
        let mut new_events = new_events.iter().filter(counts);
        for (index, expected) in events.iter().enumerate().filter(|(_, event)| counts(event)) {
            let actual = match new_events.next() {
                Some(actual)
                    if (actual.kind, actual.address) == (expected.kind, expected.address)
                        && (is_as_strong(actual, expected) || is_unmarked(actual)) =>
                {
                    actual
                }
                other => {
                    return Err(Difference::Event {
                        expected: Some(expected.clone()),
                        actual: other.cloned(),
                    });
                }
            };
            let site = |label| Site::Operand { event: index, label };
            new.whereabouts.compare_values(
                self.values_of(expected),
                new.values_of(actual),
                site,
                poison,
            )?;
            if expected.kind != EventKind::Call && is_unmarked(actual) {
                continue;
            }
            // A later store may move above a release.
            let written = if expected.kind == EventKind::Call {
                Written::ByEither
            } else {
                Written::ByOriginal
            };
            new.whereabouts.compare_memory(
                self.memory_at(expected),
                new.memory_at(actual),
                Some(index),
                written,
                poison,
            )?;
        }
        match new_events.next() {
            Some(extra) => Err(Difference::Event { expected: None, actual: Some(extra.clone()) }),
            None => Ok(()),
        }
    }
}

fn is_as_strong(actual: &Event, expected: &Event) -> bool {
    let is_narrower = actual.is_single_thread && !expected.is_single_thread;
    let (actual, expected) = (actual.ordering, expected.ordering);
    actual >= expected
        && (actual, expected) != (Some(Ordering::Release), Some(Ordering::Acquire))
        && !(is_narrower && expected.is_some())
}

/// Which bytes of memory are compared.
#[derive(Clone, Copy, PartialEq)]
enum Written {
    ByEither,
    ByOriginal,
}

/// The bits of `actual` that are plainly wrong, and those that are newly poison.
#[inline]
fn faulty_bits(expected: Value, actual: Value) -> (u128, u128) {
    let wrong = expected.wrong_bits(actual.bits) & !actual.poison;
    (wrong, actual.poison & !expected.poison)
}

impl Whereabouts {
    #[expect(clippy::result_large_err, reason = "as for `Outcome::compare`")]
    fn compare_values(
        &self,
        expected: &[(Label, Value)],
        actual: &[(Label, Value)],
        site: impl Fn(Label) -> Site,
        poison: &mut Option<Difference>,
    ) -> Result<(), Difference> {
        for (index, &(label, expected)) in expected.iter().enumerate() {
            let mut candidates = actual.get(index).into_iter().chain(actual);
            let actual = candidates.find(|(other, _)| *other == label).map(|&(_, value)| value);
            let expected = actual.map_or(expected, |actual| self.translate(expected, actual));
            match actual.map(|actual| (actual, faulty_bits(expected, actual))) {
                Some((_, (0, 0))) => {}
                Some((actual, (0, _))) => {
                    poison.get_or_insert(Difference::Poison {
                        site: site(label),
                        expected,
                        actual,
                    });
                }
                _ => return Err(Difference::Value { site: site(label), expected, actual }),
            }
        }
        Ok(())
    }

    #[expect(clippy::result_large_err, reason = "as for `Outcome::compare`")]
    fn compare_memory(
        &self,
        mut expected: &[Chunk],
        mut actual: &[Chunk],
        call: Option<usize>,
        written: Written,
        poison: &mut Option<Difference>,
    ) -> Result<(), Difference> {
        while let Some(&first) =
            expected.first().into_iter().chain(actual.first()).min_by_key(|chunk| chunk.address)
        {
            // A side that did not write the chunk still has what was there before.
            let content = |chunks: &mut &[Chunk]| match chunks.split_first() {
                Some((chunk, rest)) if chunk.address == first.address => {
                    *chunks = rest;
                    chunk.after
                }
                _ => first.before,
            };
            let (expected, actual) = (content(&mut expected), content(&mut actual));
            let expected = self.translate(expected, actual);
            let excerpt = |faulty: u128| {
                let ((offset, expected), (_, actual)) =
                    (expected.bytes_around(faulty), actual.bytes_around(faulty));
                (Site::Memory { address: first.address + offset, call }, expected, actual)
            };
            let (mut wrong, mut poisoned) = faulty_bits(expected, actual);
            if written == Written::ByOriginal {
                let changed = expected.bits ^ first.before.bits;
                (wrong, poisoned) = (wrong & changed, poisoned & changed);
            }
            match (wrong, poisoned) {
                (0, 0) => {}
                (0, poisoned) => {
                    let (site, expected, actual) = excerpt(poisoned);
                    poison.get_or_insert(Difference::Poison { site, expected, actual });
                }
                (wrong, _) => {
                    let (site, expected, actual) = excerpt(wrong);
                    return Err(Difference::Value { site, expected, actual: Some(actual) });
                }
            }
        }
        Ok(())
    }
}
