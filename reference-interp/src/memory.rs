//! Memory is total and lazy: any address reads as a hash of the seed and the address.
//!
//! Only written chunks are stored. A call that may touch any memory *publishes* them, for
//! comparison, and starts a new epoch, in which every address reads as a fresh hash. So no access
//! can cross such a call unnoticed, and a call costs no more than the stores before it.

use mirdiff_mir::{AccessFlags, MemOperand, Ordering};
use rustc_hash::FxHashMap;

use crate::layout::{Layout, Object, Region};
use crate::primitives::{Address, Place};
use crate::value::mask;
use crate::{Chunk, EventKind, Halt, Label, Machine, Ub, Value, hash};

/// A load or a store of at most 16 bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Access {
    pub bytes: u8,
    pub align_log2: u8,
    /// Volatile, or atomic with an ordering.
    pub ordered: bool,
    pub invariant: bool,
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
            invariant: has(AccessFlags::INVARIANT),
            is_deletable: true,
        }
    }

    #[inline]
    pub fn bits(self) -> u32 {
        8 * u32::from(self.bytes)
    }
}

#[derive(Default)]
struct Written {
    chunks: Vec<(Chunk, Region)>,
    by_address: FxHashMap<u64, usize>,
}

impl Written {
    #[inline]
    fn clear(&mut self) {
        if !self.chunks.is_empty() {
            self.chunks.clear();
            self.by_address.clear();
        }
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    seed: u64,
    epoch: u64,
    /// What callees can see, and what they can't.
    written: [Written; 2],
    /// The ranges of writable memory that were loaded with a claim that they never change.
    claimed_invariant: Vec<(u64, u64)>,
}

fn region_of(object: Option<&Object>) -> Region {
    object.map_or(Region::Shared, |object| object.region)
}

impl Memory {
    pub fn reset(&mut self, seed: u64) {
        (self.seed, self.epoch) = (seed, 0);
        self.written.iter_mut().for_each(Written::clear);
        self.claimed_invariant.clear();
    }

    pub fn written_chunks(&self) -> usize {
        self.written.iter().map(|side| side.chunks.len()).sum()
    }

    /// What a chunk holds until it is written.
    #[inline]
    fn background(&self, address: u64, object: Option<&Object>) -> Value {
        if let Some(object) = object.filter(|object| !object.content.is_empty()) {
            let content = object.content.iter().skip((address - object.start) as usize).take(16);
            return Value::new(content.rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte)));
        }
        let region = region_of(object);
        let epoch = if matches!(region, Region::Shared | Region::Local) { self.epoch } else { 0 };
        let word = |address| {
            let hash = hash::mix(self.seed.wrapping_add(epoch << 40), address);
            u128::from(hash::plausible_word(self.seed, hash))
        };
        let undef = if region == Region::Local && epoch == 0 { u128::MAX } else { 0 };
        Value { bits: word(address) | word(address + 8) << 64, undef, poison: 0 }
    }

    #[inline]
    fn chunk(&self, address: u64, object: Option<&Object>) -> Value {
        let written = &self.written[usize::from(region_of(object) == Region::Private)];
        match written.by_address.get(&address) {
            Some(&index) => written.chunks[index].0.after,
            None => self.background(address, object),
        }
    }

    #[inline]
    fn chunk_mut(&mut self, address: u64, object: Option<&Object>) -> &mut Value {
        let region = region_of(object);
        let side = usize::from(region == Region::Private);
        let next = self.written[side].chunks.len();
        let index = *self.written[side].by_address.entry(address).or_insert(next);
        if index == next {
            let before = self.background(address, object);
            self.written[side].chunks.push((Chunk { address, before, after: before }, region));
        }
        &mut self.written[side].chunks[index].0.after
    }

    /// Up to 16 bytes, the lowest address in the lowest bits.
    #[inline]
    pub fn read(&self, layout: &Layout, address: u64, bytes: u32) -> Result<Value, Ub> {
        let object = layout.find(address, bytes.into())?;
        let (base, offset, bits) = (address & !15, (address & 15) as u32 * 8, bytes * 8);
        let mut value = self.chunk(base, object).field(offset, bits);
        if offset + bits > 128 {
            value =
                value.with_field(128 - offset, offset + bits - 128, self.chunk(base + 16, object));
        }
        Ok(value)
    }

    #[inline]
    pub fn write(
        &mut self,
        layout: &Layout,
        address: u64,
        bytes: u32,
        value: Value,
    ) -> Result<(), Ub> {
        let object = layout.find(address, bytes.into())?;
        if region_of(object) == Region::Constant {
            return Err(Ub::WriteToConstant);
        }
        let (base, offset, bits) = (address & !15, (address & 15) as u32 * 8, bytes * 8);
        let first = self.chunk_mut(base, object);
        *first = first.with_field(offset, bits, value);
        if offset + bits > 128 {
            let second = self.chunk_mut(base + 16, object);
            *second = second.with_field(0, offset + bits - 128, value.field(128 - offset, 128));
        }
        Ok(())
    }

    /// Appends the written chunks that others can see, in order of address.
    pub fn snapshot(&self, with_locals: bool, out: &mut Vec<Chunk>) {
        let start = out.len();
        let seen = self.written[0]
            .chunks
            .iter()
            .filter(|(_, region)| with_locals || *region == Region::Shared);
        out.extend(seen.map(|&(chunk, _)| chunk));
        out[start..].sort_unstable_by_key(|chunk| chunk.address);
    }

    /// A callee reads all that was written, then overwrites everything.
    pub fn publish(&mut self, out: &mut Vec<Chunk>) {
        self.snapshot(true, out);
        self.written[0].clear();
        self.epoch += 1;
    }

    /// A hash of all shared memory, unless some of it is undefined. Also the work that took.
    pub fn checksum(&self) -> (Option<u64>, usize) {
        let chunks = &self.written[0].chunks;
        let mut shared = chunks.iter().filter(|(_, region)| *region == Region::Shared);
        let sum = shared.try_fold(self.epoch, |sum, (chunk, _)| {
            let of = |bits| hash::mix_wide(chunk.address, bits);
            Some(sum ^ of(chunk.after.defined()?) ^ of(chunk.before.bits))
        });
        (sum, chunks.len())
    }

    /// Whether nothing that an invariant load read could have changed during the run.
    pub fn invariants_held(&self) -> bool {
        let is_written = |address: u64| {
            self.written.iter().any(|side| side.by_address.contains_key(&(address & !15)))
        };
        self.claimed_invariant
            .iter()
            .all(|&(first, last)| self.epoch == 0 && !is_written(first) && !is_written(last))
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
        let address = u128::from((base as u64).wrapping_add(at.offset));
        if address + u128::from(bytes) > mask(self.pointer_bits) {
            return Err(Ub::OutOfBounds);
        }
        if address.trailing_zeros() < align_log2.into() {
            return Err(Ub::Misaligned);
        }
        Ok(address as u64)
    }

    #[inline]
    pub(crate) fn load(
        &mut self,
        layout: &Layout,
        at: Address,
        access: Access,
    ) -> Result<Value, Halt> {
        let bytes = u64::from(access.bytes);
        let address = self.checked_address(at, bytes, access.align_log2)?;
        let mut value = self.memory.read(layout, address, access.bytes.into())?;
        if !self.tracking {
            value.undef = 0;
        } else if access.invariant
            && matches!(region_of(layout.find(address, bytes)?), Region::Shared | Region::Local)
        {
            self.memory.claimed_invariant.push((address, address + bytes - 1));
        }
        if access.ordered {
            self.outcome.record(EventKind::Load(access.bytes), address);
        }
        Ok(value)
    }

    #[inline]
    pub(crate) fn store(
        &mut self,
        layout: &Layout,
        at: Address,
        access: Access,
        value: Value,
    ) -> Result<(), Halt> {
        let address = self.checked_address(at, access.bytes.into(), access.align_log2)?;
        let value = if access.is_deletable { as_stored(value, access.bits()) } else { value };
        self.memory.write(layout, address, access.bytes.into(), value)?;
        if access.ordered {
            self.outcome.values.push((Label::Index(0), value));
            self.outcome.record(EventKind::Store(access.bytes), address);
        }
        Ok(())
    }
}

/// A pass may delete a store of undef, which leaves whatever was there, even poison.
#[inline]
pub(crate) fn as_stored(value: Value, bits: u32) -> Value {
    if value.unknown() == mask(bits) { Value::poison(bits) } else { value }
}
