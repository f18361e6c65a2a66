//! Loads and stores: what each claims, and what follows if a claim is false.

use mirdiff_mir::{AccessFlags, MemOperand, Ordering};

use crate::frames::Frames;
use crate::layout::{Region, STACK_POINTER, is_plain};
use crate::memory::region_of;
use crate::primitives::{Address, Place};
use crate::value::mask;
use crate::{Event, EventKind, Halt, Input, Label, Machine, Program, Ub, Value, hash};

/// A load or a store of at most 16 bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub bytes: u8,
    pub align_log2: u8,
    /// Volatile, or atomic with an ordering.
    pub ordered: bool,
    pub ordering: Option<Ordering>,
    pub is_single_thread: bool,
    pub invariant: bool,
    pub dereferenceable: bool,
    /// Whether a pass may delete this store if its value is wholly undefined.
    pub is_deletable: bool,
}

impl Access {
    /// An access of `bytes` that makes the claims of `mem`.
    pub fn new(bytes: u32, mem: Option<&MemOperand>) -> Self {
        let has = |flag| mem.is_some_and(|mem| mem.flags.contains(flag));
        let ordering = mem.and_then(|mem| mem.ordering);
        Self {
            bytes: bytes as u8,
            align_log2: mem.map_or(0, |mem| mem.align().ilog2() as u8),
            ordered: has(AccessFlags::VOLATILE) || ordering > Some(Ordering::Unordered),
            ordering,
            is_single_thread: mem.is_some_and(|mem| mem.is_single_thread),
            invariant: has(AccessFlags::INVARIANT),
            dereferenceable: has(AccessFlags::DEREFERENCEABLE),
            is_deletable: true,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        8 * u32::from(self.bytes)
    }
}

impl Program {
    /// Where frames differ, so do the addresses in them. Events then have one for all.
    pub(crate) fn address_in_events(&self, address: u64) -> u64 {
        if self.frames != Frames::Same && self.layout.is_in_frame(address) {
            STACK_POINTER
        } else {
            address
        }
    }
}

impl Machine {
    /// Checks that an address is defined and aligned, and that `bytes` from it stay in the address space.
    #[inline]
    pub(crate) fn checked_address(
        &self,
        at: Address,
        bytes: u64,
        align_log2: u8,
    ) -> Result<u64, Ub> {
        let base =
            self.slots.read(Place::low(at.base, self.pointer_bits)).defined().ok_or(Ub::Address)?;
        let address = (base as u64).wrapping_add(at.offset);
        self.require_address(address, bytes, align_log2).map(|()| address)
    }

    #[inline]
    pub(crate) fn require_address(
        &self,
        address: u64,
        bytes: u64,
        align_log2: u8,
    ) -> Result<(), Ub> {
        if u128::from(address) + u128::from(bytes) > mask(self.pointer_bits) {
            return Err(Ub::OutOfBounds);
        }
        if address.trailing_zeros() < align_log2.into() {
            return Err(Ub::Misaligned);
        }
        Ok(())
    }

    /// Adds the event of a volatile or atomic access.
    fn record_access(
        &mut self,
        program: &Program,
        kind: EventKind,
        address: u64,
        access: Access,
    ) -> &mut Event {
        let address = program.address_in_events(address);
        // Selection splits an access that no one instruction can make.
        if program.frames == Frames::Matched
            && access.ordering.is_none()
            && !matches!(access.bytes, 1 | 2 | 4 | 8)
        {
            self.outcome.leave_unspecified(address, access.bytes.into());
        }
        let event = self.record_ordered(kind, address, access.ordering);
        event.is_single_thread = access.is_single_thread;
        event
    }

    #[inline]
    fn note_access(&mut self, program: &Program, address: u64, access: Access, is_load: bool) {
        let Self { outcome, .. } = self;
        outcome.footprint.note(address, access.bytes.into());
        if program.promises.acquires {
            let is_shared = program.layout.find(address, 1).map(region_of) == Ok(Region::Shared);
            let may_race = is_load && is_shared && !access.invariant && !access.ordered;
            outcome.footprint.note_order(
                address,
                access.bytes.into(),
                may_race,
                outcome.events.len(),
            );
        }
    }

    /// Adds an event. One that releases shows other threads all that has been written.
    pub(crate) fn record_ordered(
        &mut self,
        kind: EventKind,
        address: u64,
        ordering: Option<Ordering>,
    ) -> &mut Event {
        if ordering >= Some(Ordering::Release) && !matches!(kind, EventKind::Load(_)) {
            self.memory.snapshot(false, &mut self.outcome.chunks);
        }
        let event = self.outcome.record(kind, address);
        event.ordering = ordering;
        event
    }

    #[inline]
    pub(crate) fn load(
        &mut self,
        program: &Program,
        at: Address,
        access: Access,
    ) -> Result<Value, Halt> {
        let (layout, bytes) = (&program.layout, u64::from(access.bytes));
        let read = self.checked_address(at, bytes, access.align_log2).and_then(|address| {
            Ok((address, self.memory.read(layout, address, access.bytes.into())?))
        });
        // A pass may move such a load out from under its guard. If it then fails, the input broke a promise.
        let may_be_speculative = access.dereferenceable && !self.tracking;
        let (address, mut value) = match read {
            Err(Ub::OutOfBounds | Ub::Misaligned) if may_be_speculative => {
                return Ok(self.undefined().truncated(access.bits()).into());
            }
            read => read?,
        };
        if !may_be_speculative {
            self.note_access(program, address, access, true);
        } else if !program.promises.has_dereferenceable_loads {
            // The claim is made up. It is false if only a branch has shown the memory to be there.
            let is_proven = !is_plain(address) || self.outcome.footprint.may_have_touched(address);
            if !is_proven && self.has_branched {
                return Err(Ub::NotDereferenceable.into());
            }
            self.note_access(program, address, access, true);
        }
        if !self.tracking {
            value.undef = 0;
        }
        if access.invariant
            && self.memory.checks_invariants
            && matches!(
                region_of(layout.find(address, bytes)?),
                Region::Shared | Region::Local | Region::Unescaped
            )
        {
            self.memory.claimed_invariant.push((address, address + bytes - 1));
        }
        if access.ordered {
            let (events, kind) = (&self.outcome.events, EventKind::Load(access.bytes));
            let is_repeat =
                events.last().is_some_and(|last| (last.kind, last.address) == (kind, address));
            if self.seed & Input::RESTLESS != 0
                && is_repeat
                && access.ordering.is_none()
                && !program.promises.has_volatile_bulk
                && program.frames != Frames::Matched
                && layout.find(address, bytes).map(region_of) == Ok(Region::Shared)
            {
                value.bits ^=
                    u128::from(hash::mix(self.seed, events.len() as u64)) & mask(access.bits());
            }
            self.record_access(program, EventKind::Load(access.bytes), address, access);
        }
        Ok(value)
    }

    #[inline]
    pub(crate) fn store(
        &mut self,
        program: &Program,
        at: Address,
        access: Access,
        value: Value,
    ) -> Result<(), Halt> {
        let address = self.checked_address(at, access.bytes.into(), access.align_log2)?;
        self.store_at(program, address, access, value)
    }

    #[inline]
    pub(crate) fn store_at(
        &mut self,
        program: &Program,
        address: u64,
        access: Access,
        value: Value,
    ) -> Result<(), Halt> {
        self.require_alive(program, address)?;
        let value = if access.is_deletable { as_stored(value, access.bits()) } else { value };
        let may_be_same = |old: Value| value.wrong_bits(old.bits) & !old.unknown() == 0;
        let is_idle = access.ordered
            && self
                .memory
                .read(&program.layout, address, access.bytes.into())
                .is_ok_and(may_be_same);
        self.memory.write(&program.layout, address, access.bytes.into(), value)?;
        self.note_access(program, address, access, false);
        if access.ordered {
            self.outcome.values.push((Label::Index(0), value));
            self.record_access(program, EventKind::Store(access.bytes), address, access).is_idle =
                is_idle;
        }
        Ok(())
    }
}

/// A pass may delete a store of undef, which leaves whatever was there, even poison.
#[inline]
pub(crate) fn as_stored(value: Value, bits: u32) -> Value {
    if value.unknown() == mask(bits) { Value::poison(bits) } else { value }
}
