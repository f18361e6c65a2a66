//! Decides whether one run is among those that another allows.

use crate::{Chunk, Event, EventKind, Halt, Label, Outcome, Value};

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
    /// The worst difference between this conclusive run of an original function and `new`.
    pub fn difference(&self, new: &Self) -> Option<Difference> {
        let halt = Difference::Halt { expected: self.halt, actual: new.halt };
        if !new.is_conclusive() {
            return Some(halt);
        }
        let mut poison = None;
        self.compare(new, &mut poison).err().or((self.halt != new.halt).then_some(halt)).or(poison)
    }

    /// Stops at a wrong value or event. New poison is the lesser fault, so it is only noted.
    #[expect(
        clippy::result_large_err,
        reason = "the error is rare, and the caller wants it by value"
    )]
    fn compare(&self, new: &Self, poison: &mut Option<Difference>) -> Result<(), Difference> {
        let counts = |event: &&Event| !self.accesses_unspecified || event.kind == EventKind::Call;
        let mut new_events = new.events.iter().filter(counts);
        for (index, expected) in self.events.iter().enumerate().filter(|(_, event)| counts(event)) {
            let actual = new_events.next();
            let Some(actual) =
                actual.filter(|e| (e.kind, e.address) == (expected.kind, expected.address))
            else {
                return Err(Difference::Event {
                    expected: Some(expected.clone()),
                    actual: actual.cloned(),
                });
            };
            let site = |label| Site::Operand { event: index, label };
            compare_values(self.values_of(expected), new.values_of(actual), site, poison)?;
            compare_memory(self.memory_at(expected), new.memory_at(actual), Some(index), poison)?;
        }
        if let Some(extra) = new_events.next() {
            return Err(Difference::Event { expected: None, actual: Some(extra.clone()) });
        }
        if self.halt == new.halt {
            compare_values(self.results(), new.results(), Site::Result, poison)?;
            compare_memory(self.final_memory(), new.final_memory(), None, poison)?;
        }
        Ok(())
    }
}

/// The bits of `actual` that are plainly wrong, and those that are newly poison.
#[inline]
fn faulty_bits(expected: Value, actual: Value) -> (u128, u128) {
    let wrong = expected.wrong_bits(actual.bits) & !actual.poison;
    (wrong, actual.poison & !expected.poison)
}

#[expect(clippy::result_large_err, reason = "as for `Outcome::compare`")]
fn compare_values(
    expected: &[(Label, Value)],
    actual: &[(Label, Value)],
    site: impl Fn(Label) -> Site,
    poison: &mut Option<Difference>,
) -> Result<(), Difference> {
    for (index, &(label, expected)) in expected.iter().enumerate() {
        let mut candidates = actual.get(index).into_iter().chain(actual);
        let actual = candidates.find(|(other, _)| *other == label).map(|&(_, value)| value);
        match actual.map(|actual| (actual, faulty_bits(expected, actual))) {
            Some((_, (0, 0))) => {}
            Some((actual, (0, _))) => {
                poison.get_or_insert(Difference::Poison { site: site(label), expected, actual });
            }
            _ => return Err(Difference::Value { site: site(label), expected, actual }),
        }
    }
    Ok(())
}

#[expect(clippy::result_large_err, reason = "as for `Outcome::compare`")]
fn compare_memory(
    mut expected: &[Chunk],
    mut actual: &[Chunk],
    call: Option<usize>,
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
        let excerpt = |faulty: u128| {
            let ((offset, expected), (_, actual)) =
                (expected.bytes_around(faulty), actual.bytes_around(faulty));
            (Site::Memory { address: first.address + offset, call }, expected, actual)
        };
        match faulty_bits(expected, actual) {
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
