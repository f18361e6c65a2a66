//! Where an instruction's operands are: registers, addresses, and the constants behind them.

use cranelift_entity::EntityRef;
use mirdiff_mir::targets::x86::{self, RIP};
use mirdiff_mir::{AccessFlags, JumpTableKind, Opcode, Operand, Reg, RegOperand};

use super::Step;
use crate::layout::{Key, Region};
use crate::lower::{Builder, Decoded};
use crate::memory::Access;
use crate::primitives::Place;
use crate::primitives::integer::{Integer, Sign};
use crate::targets::labels;

/// Where a result goes.
#[derive(Clone, Copy)]
pub(super) struct Dest {
    /// The slots of the register.
    pub whole: Place,
    /// The bits that are written, counted from the start of the register.
    pub start: u32,
    pub bits: u32,
    pub rest: Rest,
    upper_half: UpperHalf,
}

/// What becomes of the bits of a register that are not written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Rest {
    Kept,
    Lost,
    /// The register has none that can be read.
    Absent,
}

/// To LLVM, a 32-bit def of part of a virtual register keeps the rest, unless it is marked `undef`.
/// The processor clears the rest. Where the two differ, the original has undefined bits.
#[derive(Clone, Copy, PartialEq)]
enum UpperHalf {
    Cleared,
    /// Real code counts on arithmetic to clear bits that it never defined.
    VagueWhereSet,
    /// A copy or a move may well end as no instruction.
    VagueUnlessZero,
}

impl Dest {
    pub fn place(self) -> Place {
        self.whole.field(self.start, self.bits)
    }
}

impl Step<'_, '_> {
    /// Whether `operand` is a general register, or a part of one.
    pub(super) fn is_general(&self, operand: RegOperand) -> bool {
        x86::shape(self.decoder.function, operand).is_some_and(|(_, is_general)| is_general)
    }

    /// `bits` of the register at `index`. Any beyond its slots are undefined.
    pub(super) fn register(&mut self, index: usize, bits: u32) -> Place {
        let place = self.decoder.place(self.operands[index].as_reg().expect("verified"));
        if bits <= place.bits().max(64 - place.offset()) {
            return place.field(0, bits);
        }
        let rest = self.decoder.code.undefined(bits - place.bits());
        self.decoder.code.concat(&[place, rest])
    }

    /// Where the def at `index` goes, when `bits` of it are computed.
    pub(super) fn dest(&mut self, index: usize, bits: u32) -> Dest {
        let def = self.operands[index].as_reg().expect("verified");
        // Of several defs of one register, one must not wipe another, nor what another keeps.
        let is_alone = || {
            let operands = self.decoder.function.reg_operands(self.inst);
            let mut others = operands.filter(|(_, other)| other.is_def() && other.reg == def.reg);
            others.all(|(at, other)| at >= index && !other.reads())
        };
        let loses_rest = def.sub.is_some() && def.is_undef() && is_alone();
        self.dest_of(def, bits, loses_rest)
    }

    pub(super) fn dest_of(&mut self, def: RegOperand, bits: u32, loses_rest: bool) -> Dest {
        let (mut whole, mut place) = (self.decoder.whole(def), self.decoder.place(def));
        // What goes to no register goes to a variable that nothing reads.
        if def.reg == Reg::None {
            whole = self.decoder.code.variable(128, 0);
            place = whole;
        }
        let start = 64 * (place.slot.index() - whole.slot.index()) as u32 + place.offset();
        let rest = match loses_rest {
            true => Rest::Lost,
            false if place == whole => Rest::Absent,
            false => Rest::Kept,
        };
        let dest = Dest {
            whole: whole.whole_slots(),
            start,
            bits: place.bits(),
            rest,
            upper_half: UpperHalf::Cleared,
        };
        if bits < place.bits() {
            return Dest { bits, rest: Rest::Lost, ..dest };
        }
        if place.bits() != 32 || !self.is_general(def) {
            return dest;
        }
        let upper_half = match self.decoder.function.opcode(self.inst) {
            _ if !def.reads() || !self.decoder.code.is_original => UpperHalf::Cleared,
            Opcode::X86(opcode) if opcode.info().op != x86::Op::Move => UpperHalf::VagueWhereSet,
            Opcode::X86(_) if self.operands[1..].iter().any(|input| input.as_reg().is_none()) => {
                UpperHalf::VagueWhereSet
            }
            _ => UpperHalf::VagueUnlessZero,
        };
        Dest { bits: 64, rest: Rest::Absent, upper_half, ..dest }
    }

    /// Writes `value`, cut to fit or extended with zeros.
    pub(super) fn write(&mut self, to: Dest, value: Place) {
        let code = &mut self.decoder.code;
        let mut value = value.field(0, value.bits().min(to.bits));
        if to.upper_half != UpperHalf::Cleared {
            let mut old = code.with_number(Integer::And, to.whole, u128::MAX << 32);
            if to.upper_half == UpperHalf::VagueWhereSet {
                old = code.unary(Integer::DefinedBits, old);
            }
            value = code.resize(Sign::Unsigned, value, 64);
            value = code.loosen(value, old);
        }
        if to.rest == Rest::Absent {
            return code.assign(to.whole, value);
        }
        let value = code.resize(Sign::Unsigned, value, to.bits);
        if to.rest == Rest::Kept {
            return code.deposit(to.place(), value);
        }
        // The value may be in the register that is about to be wiped.
        let value = code.extract(value);
        code.forget(to.whole);
        code.deposit(to.place(), value);
    }

    /// Writes a general register with both its halves.
    pub(super) fn write_halves(&mut self, to: Dest, halves: [Place; 2]) {
        if to.upper_half == UpperHalf::Cleared {
            return self.decoder.code.fill(to.whole, &halves);
        }
        let value = self.decoder.code.concat(&halves);
        self.write(to, value);
    }

    /// The number that an immediate, a symbol or the like stands for.
    pub(super) fn number(&mut self, operand: &Operand) -> Decoded<u64> {
        match *operand {
            Operand::Imm(value) => return Ok(value as u64),
            Operand::BlockAddress(block) => {
                return Ok(labels::block_address(&self.decoder.function.context, block));
            }
            Operand::Symbol(_) if !matches!(self.relocation(operand), None | Some("x86-plt")) => {
                return Err("the relocation has no model".into());
            }
            _ => {}
        }
        let address = self.decoder.address(operand)?;
        let frame = &self.decoder.function.frame;
        let (key, content) = match *operand {
            Operand::JumpTable(table) => {
                let before =
                    frame.jump_tables.values().take(table.index()).map(Vec::len).sum::<usize>();
                let labels =
                    (labels::FIRST_ENTRY + before as u64..).take(frame.jump_tables[table].len());
                let content = match frame.jump_table_kind {
                    JumpTableKind::LabelDifference32 => {
                        labels.flat_map(|label| ((label - address) as u32).to_le_bytes()).collect()
                    }
                    JumpTableKind::BlockAddress => labels.flat_map(u64::to_le_bytes).collect(),
                    _ => return Err("the kind of jump table has no model".into()),
                };
                (Key::JumpTable(table.index()), content)
            }
            Operand::Pool { entry, .. } => {
                let text = &frame.pool[entry].0;
                (Key::Named(crate::hash::of_name(text)), constant_bytes(text).unwrap_or_default())
            }
            _ => return Ok(address),
        };
        let layout = &mut self.decoder.program.layout;
        let bytes = layout.find(address, 0).ok().flatten().map_or(0, |object| object.bytes);
        layout.place(key, bytes, Region::Constant)?.content = content;
        Ok(address)
    }

    fn relocation(&self, operand: &Operand) -> Option<&str> {
        let Operand::Symbol(symbol) = operand else { return None };
        symbol.target_flags.map(|flags| self.decoder.function.context.text(flags))
    }

    /// The address in five `operands`, as 64 bits and a number to add to them.
    pub(super) fn sum(&mut self, operands: &[Operand]) -> Decoded<(Place, u64)> {
        let [
            base,
            Operand::Imm(scale @ (1 | 2 | 4 | 8)),
            Operand::Reg(index),
            offset,
            Operand::Reg(segment),
            ..,
        ] = *operands
        else {
            return Err("an address is malformed".into());
        };
        if segment.reg != Reg::None {
            return Err("segments have no model".into());
        }
        let mut offset = self.number(&offset)?;
        let mut sum = None;
        match base {
            // The displacement from `$rip` is written as the address that it leads to.
            Operand::Reg(base) if base.reg == Reg::None || base.phys() == Some(RIP) => {}
            Operand::Reg(base) => sum = Some(Place::low(self.decoder.place(base).slot, 64)),
            object => offset = offset.wrapping_add(self.decoder.address(&object)?),
        }
        if index.reg != Reg::None {
            let (mut scaled, code) =
                (Place::low(self.decoder.place(index).slot, 64), &mut self.decoder.code);
            if scale > 1 {
                scaled = code.with_number(Integer::ShiftLeft, scaled, scale.ilog2().into());
            }
            sum = Some(sum.map_or(scaled, |base| code.binary(Integer::Add, base, scaled)));
        }
        Ok((sum.unwrap_or(Builder::zero(64)), offset))
    }

    /// The address in the five operands from `index` on. An instruction has only one.
    pub(super) fn memory_operand(&mut self, index: usize) -> Decoded<(Place, u64)> {
        let address = match self.address {
            Some(address) => address,
            None => self.sum(&self.operands[index..])?,
        };
        Ok(*self.address.insert(address))
    }

    /// The load or store that the instruction makes. The processor checks only the alignment `align`,
    /// and only for whole vectors can a pass turn a claim of more into a fault.
    pub(super) fn access(&self, kind: AccessFlags, bits: u32, align: u32) -> Access {
        let mem = self
            .decoder
            .function
            .mem_operands(self.inst)
            .iter()
            .find(|mem| mem.flags.contains(kind));
        let access = Access::new(bits / 8, mem);
        let claimed = if bits == 128 { access.align_log2.min(4) } else { 0 };
        Access { align_log2: claimed.max(align.ilog2() as u8), is_deletable: false, ..access }
    }

    pub(super) fn load(&mut self, index: usize, bits: u32, align: u32) -> Decoded<Place> {
        let symbol = &self.operands[index + 3];
        if matches!(self.relocation(symbol), Some("x86-gotpcrel" | "x86-gotpcrel-norelax")) {
            let address = self.decoder.address(symbol)?;
            return Ok(self.decoder.code.constant(bits, address.into()));
        }
        let ((base, offset), access) =
            (self.memory_operand(index)?, self.access(AccessFlags::LOAD, bits, align));
        Ok(self.decoder.code.load(base, offset, access))
    }
}

/// The bytes of an integer, of a vector of integers, or of zero. Those are what passes add to the
/// pool in place of an instruction. Any other constant reads as a hash of its text.
fn constant_bytes(text: &str) -> Option<Vec<u8>> {
    if text.ends_with(" zeroinitializer") || text.ends_with(" 0.000000e+00") {
        return Some(vec![0]);
    }
    let lanes = text.split_once("> ").map_or(text, |(_, lanes)| lanes);
    let (lanes, repeats) = lanes.strip_prefix("splat ").map_or((lanes, 1), |lane| (lane, 16));
    let mut bytes = Vec::new();
    for lane in lanes.trim_matches(['<', '>', '(', ')']).split(", ") {
        let (bits, value) = lane.strip_prefix('i')?.split_once(' ')?;
        bytes.extend(
            value.parse::<i128>().ok()?.to_le_bytes().get(..bits.parse::<usize>().ok()? / 8)?,
        );
    }
    Some(bytes.repeat(repeats))
}
