//! Memory and globals.
//!
//! A global is an object of its own, which callees can read and write like any variable. The stack
//! pointer is the exception: every callee sees it, and every callee restores it.

use mirdiff_mir::targets::wasm::{self, ValType};
use mirdiff_mir::{Opcode, Operand, SymbolKind};

use super::Step;
use super::arithmetic::cast;
use crate::decode::{Decoded, Decoder};
use crate::generic::{self, Bulk, MemoryOp, Piece};
use crate::layout::{Key, Region, STACK_POINTER};
use crate::memory::Access;
use crate::program::{self, Slot};
use crate::{EventKind, Halt, Machine, Ub, Value, hash};

/// What `memory.size` first says, and how far `memory.grow` succeeds. Neither limits any access.
const PAGES: std::ops::RangeInclusive<u128> = 2..=8;

pub(crate) enum Op {
    /// Generic conversions give poison where Wasm's trap.
    TrapIfPoison(Slot),
    Grow {
        to: Slot,
        by: Slot,
        pages: Slot,
    },
}

impl From<Op> for program::Op {
    fn from(op: Op) -> Self {
        Self::Wasm(op)
    }
}

impl Machine {
    pub(crate) fn wasm(&mut self, op: &Op) -> Result<(), Halt> {
        match *op {
            Op::TrapIfPoison(slot) if self.slots[slot].poison != 0 => Err(Ub::Overflow)?,
            Op::TrapIfPoison(_) => {}
            Op::Grow { to, by, pages } => {
                let (old, by) =
                    (self.slots[pages].bits, self.slots[by].defined().ok_or(Ub::Address)?);
                let fits = PAGES.contains(&(old + by));
                self.slots[pages] = Value::new(if fits { old + by } else { old });
                self.slots[to] = Value::new(if fits { old } else { u32::MAX.into() });
                self.outcome.record(EventKind::Fence, by as u64);
            }
        }
        Ok(())
    }
}

impl Decoder<'_> {
    pub(super) fn stack_pointer(&mut self) -> Slot {
        let slot =
            self.wasm.stack_pointer.unwrap_or_else(|| self.preset_slot(STACK_POINTER.into()));
        *self.wasm.stack_pointer.insert(slot)
    }

    fn pages(&mut self) -> Slot {
        let slot = self.wasm.pages.unwrap_or_else(|| self.preset_slot(*PAGES.start()));
        *self.wasm.pages.insert(slot)
    }
}

impl Step<'_, '_> {
    pub(super) fn state(&mut self, op: wasm::Op, ty: ValType) -> Decoded {
        use wasm::Op::*;
        match op {
            GlobalGet | GlobalSet => self.global(ty)?,
            Load { bytes, .. } | Store { bytes } => {
                let offset = self.literal(1)? as u32;
                self.access(self.input(0), offset, bytes.into());
                if let Load { signed: true, .. } = op {
                    let (slot, bits) = (self.result(), 8 * u32::from(bytes));
                    let extend = cast(Opcode::SExt, (slot, bits), (slot, ty.bits()));
                    self.decoder.emit(generic::Op::Int(extend));
                }
            }
            MemoryCopy | MemoryFill => {
                let opcode = if op == MemoryCopy { Opcode::MemMove } else { Opcode::MemSet };
                let [to, source, length] = [0, 1, 2].map(|index| self.input(index));
                let bulk = Bulk { opcode, to, source, length, align_log2: [0; 2], volatile: false };
                self.decoder.emit(generic::Op::Memory(MemoryOp::Bulk(bulk)));
            }
            MemorySize => {
                let pages = self.decoder.pages();
                self.move_to(self.result(), pages);
            }
            _ => {
                let pages = self.decoder.pages();
                self.decoder.emit(Op::Grow { to: self.result(), by: self.input(0), pages });
            }
        }
        Ok(())
    }

    /// Loads the result if there is one, and otherwise stores the last input.
    fn access(&mut self, address: Slot, offset: u32, bytes: u32) {
        let access = Access::new(bytes, self.decoder.function.mem_operands(self.inst).first());
        let piece = |value| Piece { value, address, offset, access, big_endian: false };
        self.decoder.emit(generic::Op::Memory(match self.results.first() {
            Some(result) => MemoryOp::Load(piece(result.slot)),
            None => MemoryOp::Store(piece(self.input(self.inputs.len() - 1))),
        }));
    }

    fn global(&mut self, ty: ValType) -> Decoded {
        let Operand::Symbol(global) = self.operands[0] else { unreachable!("verified") };
        let data = self.decoder.function.context.symbol(global.symbol);
        match data.kind {
            _ if data.name == wasm::STACK_POINTER => {
                if ty != ValType::I32 {
                    return Err("the stack pointer is not an i32".into());
                }
                let pointer = self.decoder.stack_pointer();
                match self.results.first() {
                    Some(result) => self.move_to(result.slot, pointer),
                    None => self.move_to(pointer, self.input(0)),
                }
            }
            SymbolKind::External | SymbolKind::Variable { address_space: 1.., .. } => {
                let (key, layout) =
                    (Key::Named(hash::of_name(&data.name)), &mut self.decoder.program.layout);
                let start = layout.place(key, 16, Region::Shared)?.start;
                self.access(Slot::ZERO, start as u32, ty.bits() / 8);
            }
            // Position-independent code finds the address of anything else in a global.
            _ if !self.results.is_empty() => {
                let address = self.literal(0)?;
                self.set_result(ty, address);
            }
            _ => return Err("a symbol in memory is set as a global".into()),
        }
        Ok(())
    }
}
