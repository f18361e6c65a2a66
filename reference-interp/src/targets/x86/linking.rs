//! What the linker and the loader fill in: symbols, jump tables, the GOT and thread-local storage.
//!
//! There is one thread, so a thread-local variable has one address, like any other. Each way to reach
//! it adds an offset to a base, and the offset is whatever leads from that base to that address.

use cranelift_entity::EntityRef;
use mirdiff_mir::targets::x86::{RAX, RIP};
use mirdiff_mir::{JumpTable, JumpTableKind, Operand, Reg, RegOperand};

use super::{Operation, Step};
use crate::hash;
use crate::layout::{Key, Region};
use crate::lower::Decoded;
use crate::targets::{labels, protector, shared};

/// The base of `$fs`.
const THREAD_POINTER: u64 = 0x7200_0000;
/// Where the thread-local variables of the module count from.
const MODULE_BASE: u64 = 0x7100_0000;
/// Where glibc keeps the stack protector's guard, from the thread pointer.
const GUARD_OFFSET: i64 = 40;

impl<'a> Step<'a, '_> {
    fn relocation(&self, operand: &Operand) -> Option<&'a str> {
        let (Operand::Symbol(symbol), function) = (operand, self.decoder.function) else {
            return None;
        };
        symbol.target_flags.map(|flags| function.context.text(flags))
    }

    /// The number that an immediate, a symbol or the like stands for.
    pub(super) fn number(&mut self, operand: &Operand) -> Decoded<u64> {
        match *operand {
            Operand::Imm(value) => Ok(value as u64),
            Operand::BlockAddress(block) => {
                Ok(labels::block_address(&self.decoder.function.context, block))
            }
            Operand::JumpTable(table) => self.jump_table(table),
            Operand::Pool { .. } => shared::pool_address(self.decoder, operand),
            _ if self.relocation(operand).is_some_and(is_got_entry) => self.got_entry(operand),
            _ => {
                let base = match self.relocation(operand) {
                    None | Some("x86-plt") => 0,
                    Some("x86-tpoff") => THREAD_POINTER,
                    Some("x86-dtpoff") => MODULE_BASE,
                    Some(_) => return Err("the relocation has no model".into()),
                };
                Ok(self.decoder.address(operand)?.wrapping_sub(base))
            }
        }
    }

    /// The address of a symbol's entry in the GOT, which is a constant.
    fn got_entry(&mut self, symbol: &Operand) -> Decoded<u64> {
        let address = self.decoder.address(symbol)?;
        let key = Key::Named(hash::mix(hash::of_name("GOT"), address));
        let entry = self.decoder.program.layout.place(key, 8, Region::Constant)?;
        entry.content = address.to_le_bytes().to_vec();
        Ok(entry.start)
    }

    fn jump_table(&mut self, table: JumpTable) -> Decoded<u64> {
        let address = self.decoder.address(&Operand::JumpTable(table))?;
        let frame = &self.decoder.function.frame;
        let before = frame.jump_tables.values().take(table.index()).map(Vec::len).sum::<usize>();
        let labels = (labels::FIRST_ENTRY + before as u64..).take(frame.jump_tables[table].len());
        let content = match frame.jump_table_kind {
            JumpTableKind::LabelDifference32 => {
                labels.flat_map(|label| ((label - address) as u32).to_le_bytes()).collect()
            }
            JumpTableKind::BlockAddress => labels.flat_map(u64::to_le_bytes).collect(),
            _ => return Err("the kind of jump table has no model".into()),
        };
        shared::fill_constant(self.decoder, Key::JumpTable(table.index()), address, content)?;
        Ok(address)
    }

    pub(super) fn segment_base(&self, segment: RegOperand) -> Decoded<u64> {
        let function = self.decoder.function;
        let is_lea = matches!(function.opcode(self.inst), mirdiff_mir::Opcode::X86(own) if own.info().op == Operation::Lea);
        if segment.phys() != function.registers().find_reg("fs") {
            return Err("the segment has no model".into());
        }
        Ok(if is_lea { 0 } else { THREAD_POINTER })
    }

    /// The word at the address from operand `index` on, if the program does not own that word.
    pub(super) fn linked_word(&mut self, index: usize) -> Decoded<Option<u64>> {
        let [Operand::Reg(base), _, Operand::Reg(scaled), offset, Operand::Reg(segment), ..] =
            self.operands[index..]
        else {
            return Ok(None);
        };
        if scaled.reg != Reg::None || base.reg != Reg::None && base.phys() != Some(RIP) {
            return Ok(None);
        }
        if segment.reg != Reg::None {
            let base = self.segment_base(segment)?;
            return Ok(match offset {
                Operand::Imm(0) => Some(base),
                Operand::Imm(GUARD_OFFSET) => Some(protector::GUARD),
                _ => None,
            });
        }
        let base = match self.relocation(&offset) {
            Some(relocation) if is_got_entry(relocation) => 0,
            Some("x86-gottpoff") => THREAD_POINTER,
            _ => return Ok(None),
        };
        Ok(Some(self.decoder.address(&offset)?.wrapping_sub(base)))
    }

    /// The call of `__tls_get_addr`, which lists all that it overwrites.
    pub(super) fn thread_address(&mut self) -> Decoded {
        let variable = &self.operands[3];
        let address = match self.relocation(variable) {
            Some("x86-tlsgd") => self.decoder.address(variable)?,
            Some("x86-tlsld") => MODULE_BASE,
            _ => return Err("the relocation has no model".into()),
        };
        self.extra_defs(0);
        let (result, address) =
            (self.decoder.physical(RAX), self.decoder.code.constant(64, address.into()));
        self.decoder.code.assign(result, address);
        Ok(())
    }
}

fn is_got_entry(relocation: &str) -> bool {
    matches!(relocation, "x86-gotpcrel" | "x86-gotpcrel-norelax")
}
