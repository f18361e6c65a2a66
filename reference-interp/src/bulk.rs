//! The `memcpy` family.

use crate::access::as_stored;
use crate::layout::Layout;
use crate::lower::Decoder;
use crate::primitives::{Op, Place, Wide};
use crate::{Halt, Machine, Program, Ub};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BulkKind {
    /// The ranges must be the same, or not overlap.
    Copy,
    Move,
    Set,
}

/// Its places start their slots.
pub(crate) struct Bulk {
    pub kind: BulkKind,
    pub to: Place,
    /// The address to copy from, or the byte to set.
    pub source: Place,
    pub length: Place,
    pub align_log2: [u8; 2],
    pub volatile: bool,
}

/// A [`Bulk`] with its values.
pub(crate) struct Transfer {
    pub kind: BulkKind,
    pub to: Wide,
    pub source: Wide,
    pub length: Wide,
    pub align_log2: [u8; 2],
}

impl Decoder<'_> {
    pub fn bulk(&mut self, bulk: Bulk) {
        self.code.emit(Op::Bulk(self.program.bulks.len() as u32));
        self.program.bulks.push(bulk);
    }
}

impl Machine {
    pub(crate) fn bulk(&mut self, program: &Program, bulk: &Bulk) -> Result<(), Halt> {
        let [to, source, length] =
            [bulk.to, bulk.source, bulk.length].map(|place| self.slots.read(place));
        if bulk.volatile {
            for pointer in
                [to, source].into_iter().take(if bulk.kind == BulkKind::Set { 1 } else { 2 })
            {
                let address = program.address_in_events(pointer.bits as u64);
                self.outcome.leave_unspecified(address, length.bits as u64);
            }
        }
        self.transfer(
            program,
            Transfer { kind: bulk.kind, to, source, length, align_log2: bulk.align_log2 },
        )
    }

    /// Checks that a range is aligned, and is in one object or in plain memory.
    pub(crate) fn require_range(
        &self,
        layout: &Layout,
        address: u64,
        bytes: u64,
        align_log2: u8,
    ) -> Result<(), Ub> {
        self.require_address(address, bytes, align_log2)?;
        layout.find(address, bytes).map(drop)
    }

    pub(crate) fn transfer(&mut self, program: &Program, bulk: Transfer) -> Result<(), Halt> {
        let layout = &program.layout;
        let length = bulk.length.defined().ok_or(Ub::Address)?;
        let length = u64::try_from(length).map_err(|_| Ub::OutOfBounds)?;
        if length == 0 {
            return Ok(());
        }
        let check = |pointer: Wide, align_log2| {
            let address = pointer.defined().ok_or(Ub::Address)? as u64;
            self.require_range(layout, address, length, align_log2).map(|()| address)
        };
        let to = check(bulk.to, bulk.align_log2[0])?;
        let copies = bulk.kind != BulkKind::Set;
        let from = if copies { check(bulk.source, bulk.align_log2[1])? } else { to };
        if bulk.kind == BulkKind::Copy && from != to && from.abs_diff(to) < length {
            return Err(Ub::Overlap.into());
        }
        self.burn(length / 16)?;
        self.require_room(length / 16)?;
        for address in [to, from] {
            self.outcome.footprint.note_range(address, length, program.promises.acquires);
        }

        let byte = as_stored(bulk.source.truncated(8).into(), 8);
        let repeated = byte.map(|byte| byte * (u128::MAX / 0xff));
        let pieces =
            (0..length).step_by(16).map(|offset| (offset, (length - offset).min(16) as u32));
        self.moving_chunks.clear();
        for (offset, bytes) in pieces.clone() {
            let value =
                if copies { self.memory.read(layout, from + offset, bytes)? } else { repeated };
            self.moving_chunks.push(value);
        }
        for ((offset, bytes), &value) in pieces.zip(&self.moving_chunks) {
            self.memory.write(layout, to + offset, bytes, value)?;
        }
        Ok(())
    }
}
