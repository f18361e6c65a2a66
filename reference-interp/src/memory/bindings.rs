//! Sends the accesses to a stack object to its mirror, for as long as callees can see it.

use std::ops::Range;

use super::{Memory, side};
use crate::layout::{Layout, Region};
use crate::value::mask;
use crate::{Chunk, Ub, Value};

#[derive(Clone, Copy)]
pub(crate) struct Binding {
    /// Where the function has the object.
    pub at: u64,
    pub bytes: u64,
    pub mirror: u64,
}

impl Memory {
    /// Where the bytes from `address` on are kept, and how many of the first `bytes` are kept together.
    fn run_at(&self, address: u64, bytes: u32) -> (u64, u32) {
        let mut length = u64::from(bytes);
        for binding in &self.bindings {
            let offset = address.wrapping_sub(binding.at);
            if offset < binding.bytes {
                return (binding.mirror + offset, length.min(binding.bytes - offset) as u32);
            }
            length = length.min(binding.at.wrapping_sub(address));
        }
        (address, length as u32)
    }

    /// Where the byte at `address` is kept.
    pub fn resolve(&self, address: u64) -> u64 {
        self.run_at(address, 1).0
    }

    pub(super) fn read_through_bindings(
        &self,
        layout: &Layout,
        address: u64,
        bytes: u32,
    ) -> Result<Value, Ub> {
        let (mut value, mut done) = (Value::default(), 0);
        while done < bytes {
            let (start, length) = self.run_at(address + u64::from(done), bytes - done);
            value =
                value.with_field(8 * done, 8 * length, self.read_directly(layout, start, length)?);
            done += length;
        }
        Ok(value)
    }

    pub(super) fn write_through_bindings(
        &mut self,
        layout: &Layout,
        address: u64,
        bytes: u32,
        value: Value,
    ) -> Result<(), Ub> {
        let mut done = 0;
        while done < bytes {
            let (start, length) = self.run_at(address + u64::from(done), bytes - done);
            self.write_directly(layout, start, length, value.field(8 * done, 8 * length))?;
            done += length;
        }
        Ok(())
    }

    /// Copies up to 16 bytes of an object, from `offset` on, to its mirror.
    pub fn copy_to_mirror(&mut self, layout: &Layout, binding: Binding, offset: u64) {
        let bytes = (binding.bytes - offset).min(16) as u32;
        let value =
            self.read_directly(layout, binding.at + offset, bytes).expect("a binding is valid");
        self.write_directly(layout, binding.mirror + offset, bytes, value)
            .expect("a mirror is as large");
    }

    /// Ends a binding. New code may have put another object there already, and so `keeps` what it has stored.
    pub fn unbind(&mut self, layout: &Layout, mirror: u64, keeps: bool) {
        let Some(index) = self.bindings.iter().position(|binding| binding.mirror == mirror) else {
            return;
        };
        let Binding { at, bytes, .. } = self.bindings.remove(index);
        let range = mirror..mirror + bytes;
        if keeps {
            let entries = self.written[side(Region::Local)].chunks.iter();
            let entries = entries.filter(|entry| range.contains(&entry.chunk.address));
            for Chunk { address, after, .. } in entries.map(|entry| entry.chunk).collect::<Vec<_>>()
            {
                let length = (range.end - address).min(16) as u32;
                self.write_directly(layout, at + (address - mirror), length, after)
                    .expect("a binding is valid");
            }
        }
        self.discard(Region::Local, range);
    }

    /// Undoes the stores to the chunks that start in `range`.
    pub fn discard(&mut self, region: Region, range: Range<u64>) {
        for entry in &mut self.written[side(region)].chunks {
            if range.contains(&entry.chunk.address) {
                (entry.chunk.after, entry.stored) = (entry.chunk.before, 0);
            }
        }
    }

    /// The aligned runs of 8 bytes in `range` that hold something stored, in order. Callees must not see it.
    pub fn stored_words(&self, range: Range<u64>) -> std::vec::IntoIter<u64> {
        let mut words = Vec::new();
        for entry in &self.written[side(Region::Private)].chunks {
            for (offset, stored) in [(0, entry.stored as u64), (8, (entry.stored >> 64) as u64)] {
                if stored != 0 && range.contains(&(entry.chunk.address + offset)) {
                    words.push(entry.chunk.address + offset);
                }
            }
        }
        words.sort_unstable();
        words.into_iter()
    }

    /// Eight bytes of the stack. With `only_stored`, those that no store has covered are undefined.
    pub fn stored_at(&self, layout: &Layout, address: u64, only_stored: bool) -> Value {
        let mut value = self.read(layout, address, 8).unwrap_or_default();
        let written = &self.written[side(Region::Private)];
        if only_stored && let Some(index) = written.position(address & !15) {
            value.poison |= !(written.chunks[index].stored >> (8 * (address & 15))) & mask(64);
        }
        value
    }

    /// One of the written chunks that callees can see, in the order in which they were first written.
    pub fn visible_chunk(&self, index: usize) -> Option<Chunk> {
        self.written[side(Region::Shared)].chunks.get(index).map(|entry| entry.chunk)
    }
}
