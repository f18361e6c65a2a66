//! Memory and globals.
//!
//! A global is an object of its own, which callees can read and write like any variable. The stack
//! pointer is the exception: every callee sees it, and every callee restores it.

use mirdiff_mir::targets::wasm::{self, ValType};
use mirdiff_mir::{Operand, SymbolKind};

use super::Step;
use crate::bulk::{Bulk, BulkKind};
use crate::hash;
use crate::layout::{Key, Region};
use crate::lower::{Builder, Decoded};
use crate::memory::Access;
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Op, Place};
use crate::targets::protector;

/// What `memory.size` first says, and how far `memory.grow` succeeds. Neither limits any access.
const FIRST_PAGES: u128 = 2;
const MOST_PAGES: u128 = 8;

/// The globals that addresses are relative to in position-independent code and for thread-local
/// variables. LLVM does not print which relocation an operand has, so each is zero.
const BASES: [&str; 3] = ["&__memory_base", "&__table_base", "&__tls_base"];

impl Step<'_, '_> {
    pub(super) fn stack_pointer(&mut self) -> Place {
        *self
            .wasm
            .stack_pointer
            .get_or_insert_with(|| self.decoder.add_stack_pointer(wasm::SP32, 32))
    }

    fn pages(&mut self) -> Place {
        *self.wasm.pages.get_or_insert_with(|| self.decoder.code.variable(32, FIRST_PAGES))
    }

    pub(super) fn state(&mut self, op: wasm::Op, ty: ValType) -> Decoded {
        use wasm::Op::*;
        match op {
            GlobalGet | GlobalSet => self.global(ty),
            Load { bytes, .. } | Store { bytes } => {
                let (address, offset) = (self.input(0, 32), self.literal(1)? as u32);
                self.access(
                    address,
                    offset,
                    bytes.into(),
                    Sign::of(matches!(op, Load { signed: true, .. })),
                )
            }
            MemoryCopy | MemoryFill => {
                let kind = if op == MemoryCopy { BulkKind::Move } else { BulkKind::Set };
                let [to, source, length] = [0, 1, 2].map(|index| self.input(index, 32));
                self.decoder.bulk(Bulk {
                    kind,
                    to,
                    source,
                    length,
                    align_log2: [0; 2],
                    volatile: false,
                });
                Ok(())
            }
            MemorySize => {
                let pages = self.pages();
                let count = self.decoder.code.extract(pages);
                self.give(0, count)
            }
            _ => self.grow(),
        }
    }

    fn grow(&mut self) -> Decoded {
        let (pages, more) = (self.pages(), self.input(0, 32));
        let code = &mut self.decoder.code;
        code.emit(Op::Fence { operand: more, ordering: None });
        let room = code.taken_from(MOST_PAGES, pages);
        let fits = code.binary(Integer::AtMost(Sign::Unsigned), more, room);
        let (grown, failure) =
            (code.binary(Integer::Add, pages, more), code.constant(32, u128::MAX));
        let (result, new) = (code.select(fits, pages, failure), code.select(fits, grown, pages));
        code.assign(pages, new);
        self.give(0, result)
    }

    /// Loads the result if there is one, and otherwise stores the last input.
    fn access(&mut self, address: Place, offset: u32, bytes: u32, sign: Sign) -> Decoded {
        let function = self.decoder.function;
        let mem = function.mem_operands(self.inst).first();
        if !self.results.is_empty() && mem.is_some_and(|mem| protector::reads_guard(function, mem))
        {
            let guard = self.decoder.code.constant(32, protector::GUARD.into());
            return self.give(0, guard);
        }
        let access =
            Access::new(bytes, mem.map(|mem| protector::without_event(function, mem)).as_ref());
        if self.results.is_empty() {
            let value = self.input(self.inputs.len() - 1, access.bits());
            self.decoder.code.store(address, offset.into(), access, value);
            return Ok(());
        }
        let (mut value, bits) =
            (self.decoder.code.load(address, offset.into(), access), self.result_bits(0)?);
        if sign == Sign::Signed {
            value = self.decoder.code.resize(sign, value, bits);
        }
        self.give(0, value)
    }

    fn global(&mut self, ty: ValType) -> Decoded {
        let Operand::Symbol(global) = self.operands[0] else { unreachable!("verified") };
        let data = self.decoder.function.context.symbol(global.symbol);
        match data.kind {
            _ if data.name == wasm::STACK_POINTER => {
                if ty != ValType::I32 {
                    return Err("the stack pointer is not an i32".into());
                }
                let pointer = self.stack_pointer();
                if self.results.is_empty() {
                    self.set(pointer, self.inputs[0]);
                    return Ok(());
                }
                let value = self.decoder.code.extract(pointer);
                self.give(0, value)
            }
            _ if BASES.contains(&data.name.as_str()) && !self.results.is_empty() => {
                self.give(0, Builder::zero(ty.bits()))
            }
            SymbolKind::External | SymbolKind::Variable { address_space: 1.., .. } => {
                let (key, layout) =
                    (Key::Named(hash::of_name(&data.name)), &mut self.decoder.program.layout);
                let start = layout.place(key, 16, Region::Shared)?.start;
                self.access(Builder::zero(32), start as u32, ty.bits() / 8, Sign::Unsigned)
            }
            // Position-independent code finds the address of anything else in a global.
            _ if !self.results.is_empty() => {
                let address = self.constant(ty, 0)?;
                self.give(0, address)
            }
            _ => Err("a symbol in memory is set as a global".into()),
        }
    }
}
