//! Everything that can be observed of one run.

use std::ops::Range;

use mirdiff_mir::{Ordering, PhysReg, Target, named_enum};

use crate::Value;
use crate::footprint::Footprint;
use crate::frames::{Script, Whereabouts};

/// Why a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Halt {
    #[default]
    Returned,
    /// Through a tail call, or a call that never returns.
    Left,
    Trapped,
    Undefined(Ub),
    /// It took more steps, or wrote more, than it was allowed.
    OutOfFuel,
}

named_enum! {
    pub enum Ub {
        Division = "a division by zero, or one that overflows",
        Overflow = "an overflow that the instruction does not allow",
        Branch = "a branch on an undefined value, poison or an index outside its table",
        Boolean = "a condition that is neither true nor false",
        Address = "an address or a length that is undefined or poison",
        OutOfBounds = "an access outside its object",
        Null = "an access through a null pointer",
        OtherPage = "an access to a page of memory that the original leaves alone, and that may be missing",
        Race = "a load that comes before the acquire which made it safe",
        NotDereferenceable = "a load called dereferenceable, of memory that nothing shows to be there",
        DeadObject = "a store to a stack object outside its lifetime",
        StackAlignment = "a call with a stack pointer that is not a multiple of 16",
        Misaligned = "an access that lacks the alignment that it claims",
        WriteToConstant = "a store to constant memory",
        NotInvariant = "an invariant load of memory that changes",
        Overlap = "a memcpy between overlapping ranges",
        Assertion = "a false assertion",
        Field = "a bit field that is empty or outside its value",
        Unreachable = "running off the end of a block",
    }
}

impl From<Ub> for Halt {
    fn from(ub: Ub) -> Self {
        Self::Undefined(ub)
    }
}

/// Names an argument or a result, in a way that holds on both sides of a pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Label {
    Reg(PhysReg),
    Index(u32),
    /// The eight bytes at this distance from the stack pointer.
    Stack(u32),
}

impl Label {
    /// Further results of a call that has a landing pad. It throws if the low two bits of the first are set.
    pub(crate) const THROWS: Self = Self::Index(1000);
    pub(crate) const THROWN: [Self; 2] = [Self::Index(1001), Self::Index(1002)];

    /// `$w0`, or `#0` for the first of a list.
    pub fn name(self, target: Target) -> String {
        match self {
            Self::Reg(reg) => format!("${}", target.registers().regs[reg].name),
            Self::Index(index) => format!("#{index}"),
            Self::Stack(offset) => format!("stack+{offset}"),
        }
    }
}

/// Sixteen aligned bytes, of which some were written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub address: u64,
    pub before: Value,
    pub after: Value,
}

impl Chunk {
    /// The bytes from the first that changed to the last, and their address.
    pub fn change(&self) -> Option<(u64, Value)> {
        let (Value { bits, undef, poison }, after) = (self.before, self.after);
        let changed = (bits ^ after.bits) | (undef ^ after.undef) | (poison ^ after.poison);
        (changed != 0).then(|| {
            let (offset, value) = after.bytes_around(changed);
            (self.address + offset, value)
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EventKind {
    Call,
    /// A volatile or atomic access of this many bytes.
    Load(u8),
    Store(u8),
    Fence,
}

/// An effect whose place among the other effects matters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub kind: EventKind,
    /// Of the callee, or of the access.
    pub address: u64,
    /// Of an atomic access or a fence.
    pub ordering: Option<Ordering>,
    pub is_single_thread: bool,
    /// Whether it may store what was there already.
    pub(crate) is_idle: bool,
    values: Range<usize>,
    chunks: Range<usize>,
}

/// Whether a run ended as a tail call does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tail {
    #[default]
    No,
    /// It made one, to this address.
    Made(u64),
    /// It returned what its last call did, and did nothing else after that call.
    Possible { callee: u64, is_event: bool },
}

/// Reused from run to run.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    pub halt: Halt,
    pub steps: u64,
    pub events: Vec<Event>,
    /// The memory of each volatile `memcpy` or the like, which may become any run of volatile accesses.
    pub(crate) unspecified: Vec<Range<u64>>,
    /// Whether selection may have come between the two functions. It adds atomic loads, for an exchange or
    /// a loop, makes a fence of an update that changes nothing, and drops the ordering of an access where
    /// the processor has it anyway.
    pub(crate) may_be_selected: bool,
    pub(crate) footprint: Footprint,
    pub(crate) script: Script,
    pub(crate) whereabouts: Whereabouts,
    /// A register that the function left other than it found it, though it must not: the two values.
    pub(crate) spoiled: Option<(PhysReg, [Value; 2])>,
    pub(crate) tail: Tail,
    /// Those of each event in turn, then those at the end of the run.
    pub(crate) values: Vec<(Label, Value)>,
    pub(crate) chunks: Vec<Chunk>,
}

impl Outcome {
    pub(crate) fn clear(&mut self) {
        self.events.clear();
        self.values.clear();
        self.chunks.clear();
        self.footprint.clear();
        self.unspecified.clear();
        self.script.clear();
        (self.spoiled, self.tail) = (None, Tail::No);
    }

    /// Says that the volatile accesses to some bytes are not to be compared.
    pub(crate) fn leave_unspecified(&mut self, address: u64, bytes: u64) {
        const MOST_RANGES: usize = 64;
        let range = address..address.saturating_add(bytes);
        if self.unspecified.len() == MOST_RANGES {
            self.unspecified[0] = 0..u64::MAX;
        } else if !self.unspecified.contains(&range) {
            self.unspecified.push(range);
        }
    }

    /// Where the values and chunks that no event owns begin.
    fn unclaimed(&self) -> (usize, usize) {
        self.events.last().map_or((0, 0), |event| (event.values.end, event.chunks.end))
    }

    /// Adds an event, which takes the values and chunks recorded since the last one.
    pub(crate) fn record(&mut self, kind: EventKind, address: u64) -> &mut Event {
        let (values, chunks) = self.unclaimed();
        let (values, chunks) = (values..self.values.len(), chunks..self.chunks.len());
        self.events.push_mut(Event {
            kind,
            address,
            ordering: None,
            is_single_thread: false,
            is_idle: false,
            values,
            chunks,
        })
    }

    /// A call's arguments, or the value stored.
    pub fn values_of(&self, event: &Event) -> &[(Label, Value)] {
        &self.values[event.values.clone()]
    }

    /// What a callee, or a thread that an event releases to, found written, in order of address.
    pub fn memory_at(&self, event: &Event) -> &[Chunk] {
        &self.chunks[event.chunks.clone()]
    }

    pub fn results(&self) -> &[(Label, Value)] {
        &self.values[self.unclaimed().0..]
    }

    /// What was written outside the frame since the last call that could see it, in order of address.
    pub fn final_memory(&self) -> &[Chunk] {
        &self.chunks[self.unclaimed().1..]
    }

    /// Whether the run says anything about the function: it ended, and did so within the rules.
    pub fn is_conclusive(&self) -> bool {
        !matches!(self.halt, Halt::Undefined(_) | Halt::OutOfFuel)
    }

    /// Whether it was stopped, but had effects by then that new code must have too.
    pub fn is_unfinished_with_effects(&self) -> bool {
        self.halt == Halt::OutOfFuel && !self.events.is_empty() && self.unspecified.is_empty()
    }
}
