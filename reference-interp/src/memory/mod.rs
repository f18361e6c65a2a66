//! Memory is total and lazy: any address reads as a hash of the seed and the address.
//!
//! Only written chunks are stored. A call that may touch any memory *publishes* them, for
//! comparison, and starts a new epoch, in which every address reads as a fresh hash. So no access
//! can cross such a call unnoticed, and a call costs no more than the stores before it.

mod bindings;

use rustc_hash::FxHashMap;

pub(crate) use crate::access::Access;
use crate::layout::{Layout, Object, Region, is_plain};
use crate::value::mask;
use crate::{Chunk, Input, Read, Supplier, Ub, Value, hash};
pub(crate) use bindings::Binding;

/// What a callee reads, if it may not read and write everything.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    /// All that is not on the stack.
    pub has_shared: bool,
    /// What its arguments point to.
    pub ranges: smallvec::SmallVec<[std::ops::Range<u64>; 4]>,
}

impl View {
    pub fn is_empty(&self) -> bool {
        !self.has_shared && self.ranges.is_empty()
    }
}

struct Entry {
    chunk: Chunk,
    region: Region,
    /// The bits that stores have covered.
    stored: u128,
}

impl Entry {
    #[inline]
    fn store(&mut self, offset: u32, bits: u32, value: Value) {
        self.chunk.after = self.chunk.after.with_field(offset, bits, value);
        self.stored |= mask(bits) << offset;
    }
}

#[derive(Default)]
struct Written {
    chunks: Vec<Entry>,
    /// Only for the chunks past the first few, which are quicker to search through.
    by_address: FxHashMap<u64, usize>,
}

impl Written {
    const SEARCHED: usize = 8;

    #[inline]
    fn position(&self, address: u64) -> Option<usize> {
        let mut first = self.chunks.iter().take(Self::SEARCHED);
        let found = first.position(|entry| entry.chunk.address == address);
        if found.is_some() || self.chunks.len() <= Self::SEARCHED {
            return found;
        }
        self.by_address.get(&address).copied()
    }

    fn push(&mut self, entry: Entry) -> usize {
        let index = self.chunks.len();
        if index >= Self::SEARCHED {
            self.by_address.insert(entry.chunk.address, index);
        }
        self.chunks.push(entry);
        index
    }

    #[inline]
    fn clear(&mut self) {
        if self.chunks.len() > Self::SEARCHED {
            self.by_address.clear();
        }
        self.chunks.clear();
    }
}

#[derive(Default)]
pub(crate) struct Memory {
    seed: u64,
    /// How many calls have overwritten shared memory, and how many the locals that escape.
    epoch: u64,
    local_epoch: u64,
    /// What callees can see, and what they can't.
    written: [Written; 2],
    /// The ranges of writable memory that were loaded with a claim that they never change.
    pub claimed_invariant: Vec<(u64, u64)>,
    pub checks_invariants: bool,
    /// The stack objects that callees can see, where frames are matched.
    pub bindings: Vec<Binding>,
    /// See [`Input::reads`].
    pub given: Vec<Read>,
    /// What those say of memory, by chunk and epoch: which bits, and their values.
    given_chunks: FxHashMap<(u64, u64), (u128, u128)>,
}

fn append_in_order<'a>(entries: impl Iterator<Item = &'a Entry>, out: &mut Vec<Chunk>) {
    let start = out.len();
    out.extend(entries.map(|entry| entry.chunk));
    out[start..].sort_unstable_by_key(|chunk| chunk.address);
}

pub(crate) fn region_of(object: Option<&Object>) -> Region {
    object.map_or(Region::Shared, |object| object.region)
}

/// The index of a region's chunks in [`Memory::written`].
#[inline]
fn side(region: Region) -> usize {
    usize::from(!region.is_seen_by_callees())
}

#[inline]
fn starts_undefined(region: Region, epoch: u64) -> bool {
    matches!(region, Region::Local | Region::Unescaped) && epoch == 0
}

impl Memory {
    pub fn reset(&mut self, input: &Input, checks_invariants: bool) {
        (self.seed, self.epoch, self.checks_invariants) = (input.seed, 0, checks_invariants);
        self.local_epoch = 0;
        if self.given != input.reads {
            self.give(&input.reads);
        }
        self.written.iter_mut().for_each(Written::clear);
        self.claimed_invariant.clear();
        self.bindings.clear();
    }

    fn give(&mut self, reads: &[Read]) {
        reads.clone_into(&mut self.given);
        self.given_chunks.clear();
        for read in reads {
            let Supplier::Memory { address, after_calls } = read.from else { continue };
            let (value, all) = (u128::from(read.value), mask(8 * u32::from(read.bytes)));
            let mut give = |chunk: u64, own_mask: u128, value: u128| {
                let (mask, bits) = self.given_chunks.entry((chunk, after_calls)).or_default();
                (*mask, *bits) = (*mask | own_mask, *bits & !own_mask | value & own_mask);
            };
            let (chunk, offset) = (address & !15, 8 * (address & 15) as u32);
            give(chunk, all << offset, value << offset);
            if all.unbounded_shr(128 - offset) != 0 {
                give(chunk.wrapping_add(16), all >> (128 - offset), value >> (128 - offset));
            }
        }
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
        let epoch = self.epoch_of(region);
        let word = |address| {
            let hash = hash::mix(self.seed.wrapping_add(epoch << 40), address);
            u128::from(hash::plausible_word(self.seed, hash))
        };
        let undef = if starts_undefined(region, epoch) { u128::MAX } else { 0 };
        let mut bits = word(address) | word(address + 8) << 64;
        if !self.given.is_empty()
            && let Some(&(mask, given)) = self.given_chunks.get(&(address, epoch))
        {
            bits = bits & !mask | given;
        }
        Value { bits, undef, poison: 0 }
    }

    #[inline]
    fn epoch_of(&self, region: Region) -> u64 {
        match region {
            Region::Shared => self.epoch,
            Region::Local => self.local_epoch,
            _ => 0,
        }
    }

    /// If the input decides what some bytes hold now, the number of calls that have overwritten them.
    pub fn calls_before(&self, layout: &Layout, address: u64, bytes: u32) -> Option<u64> {
        let object = layout.find(address, bytes.into()).ok()?;
        let (region, written) = (region_of(object), &self.written[side(region_of(object))]);
        let is_stored = |at: u64| {
            let Some(index) = written.position(at & !15) else { return false };
            written.chunks[index].stored >> (8 * (at & 15)) & 1 != 0
        };
        let is_given = object.is_none_or(|object| object.content.is_empty())
            && !starts_undefined(region, self.epoch_of(region));
        (is_given && !(address..address + u64::from(bytes)).any(is_stored))
            .then(|| self.epoch_of(region))
    }

    #[inline]
    fn chunk(&self, address: u64, object: Option<&Object>) -> Value {
        let written = &self.written[side(region_of(object))];
        match written.position(address) {
            Some(index) => written.chunks[index].chunk.after,
            None => self.background(address, object),
        }
    }

    #[inline]
    fn entry(&mut self, address: u64, object: Option<&Object>) -> &mut Entry {
        let region = region_of(object);
        let side = side(region);
        let index = self.written[side].position(address).unwrap_or_else(|| {
            let before = self.background(address, object);
            let chunk = Chunk { address, before, after: before };
            self.written[side].push(Entry { chunk, region, stored: 0 })
        });
        &mut self.written[side].chunks[index]
    }

    /// Up to 16 bytes, the lowest address in the lowest bits.
    #[inline]
    pub fn read(&self, layout: &Layout, address: u64, bytes: u32) -> Result<Value, Ub> {
        if self.bindings.is_empty() || is_plain(address) {
            self.read_directly(layout, address, bytes)
        } else {
            self.read_through_bindings(layout, address, bytes)
        }
    }

    #[inline]
    pub fn write(
        &mut self,
        layout: &Layout,
        address: u64,
        bytes: u32,
        value: Value,
    ) -> Result<(), Ub> {
        if self.bindings.is_empty() || is_plain(address) {
            self.write_directly(layout, address, bytes, value)
        } else {
            self.write_through_bindings(layout, address, bytes, value)
        }
    }

    #[inline]
    fn read_directly(&self, layout: &Layout, address: u64, bytes: u32) -> Result<Value, Ub> {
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
    fn write_directly(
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
        self.entry(base, object).store(offset, bits, value);
        if offset + bits > 128 {
            let rest = value.field(128 - offset, 128);
            self.entry(base + 16, object).store(0, offset + bits - 128, rest);
        }
        Ok(())
    }

    /// Appends the written chunks that others can see, in order of address.
    pub fn snapshot(&self, with_locals: bool, out: &mut Vec<Chunk>) {
        let entries = self.written[0].chunks.iter();
        append_in_order(entries.filter(|entry| with_locals || entry.region == Region::Shared), out);
    }

    /// A callee reads all that was written, then overwrites everything.
    pub fn publish(&mut self, out: &mut Vec<Chunk>) {
        self.snapshot(true, out);
        self.written[0].clear();
        self.epoch += 1;
        self.local_epoch += 1;
    }

    /// A callee overwrites all that is not on the stack.
    pub fn overwrite_shared(&mut self) {
        let entries = std::mem::take(&mut self.written[0].chunks);
        self.written[0].by_address.clear();
        for entry in entries.into_iter().filter(|entry| entry.region != Region::Shared) {
            self.written[0].push(entry);
        }
        self.epoch += 1;
    }

    /// A callee writes through a pointer, if it may: some bytes that depend on `state`.
    pub fn overwrite_at(&mut self, layout: &Layout, pointer: u64, state: u64) {
        const MOST_BYTES: u64 = 64;
        let end = match layout.find(pointer, 1) {
            Ok(Some(object)) if matches!(object.region, Region::Shared | Region::Local) => {
                object.start + object.bytes
            }
            Ok(None) if is_plain(pointer) => u64::MAX,
            _ => return,
        };
        let end = end.min(pointer.saturating_add(MOST_BYTES));
        for address in (pointer..end).step_by(8) {
            let word = hash::plausible_word(self.seed, hash::mix(state, address - pointer));
            let bytes = (end - address).min(8) as u32;
            // Only plain memory that runs into an object can refuse, and is then left as it is.
            let _ =
                self.write(layout, address, bytes, Value::new(u128::from(word) & mask(8 * bytes)));
        }
    }

    /// The written chunks that a callee with limited rights reads.
    fn in_view<'a>(&'a self, view: &'a View) -> impl Iterator<Item = &'a Entry> {
        self.written[0].chunks.iter().filter(|entry| {
            (view.has_shared && entry.region == Region::Shared)
                || view.ranges.iter().any(|range| range.contains(&entry.chunk.address))
        })
    }

    /// Appends the written chunks in `view`, in order of address.
    pub fn snapshot_of(&self, view: &View, out: &mut Vec<Chunk>) {
        append_in_order(self.in_view(view), out);
    }

    /// A hash of the memory in `view`, unless something undefined was stored there.
    pub fn checksum(&self, layout: &Layout, pointer_bits: u32, view: &View) -> Option<u64> {
        let mut sum = self.epoch;
        for Entry { chunk, stored, .. } in self.in_view(view) {
            // The rest of a local's chunk may be undefined, and tells a callee nothing.
            if chunk.after.unknown() & stored != 0 {
                return None;
            }
            // Frames that differ have different addresses.
            let mut after = chunk.after;
            for offset in (0..u128::BITS).step_by(pointer_bits as usize) {
                if layout.has_stack()
                    && layout.is_in_frame(after.field(offset, pointer_bits).bits as u64)
                {
                    after = after.with_field(offset, pointer_bits, Value::new(0));
                }
            }
            let of = |value: Value| hash::mix_wide(chunk.address, value.bits);
            sum ^= of(after) ^ of(chunk.before);
        }
        Some(sum)
    }

    /// Whether nothing that an invariant load read could have changed during the run.
    pub fn invariants_held(&self) -> bool {
        let is_written =
            |address: u64| self.written.iter().any(|side| side.position(address & !15).is_some());
        self.claimed_invariant
            .iter()
            .all(|&(first, last)| self.epoch == 0 && !is_written(first) && !is_written(last))
    }
}
