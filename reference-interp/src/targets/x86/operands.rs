//! Where an instruction's operands are: registers and addresses.

use cranelift_entity::EntityRef;
use mirdiff_mir::targets::x86::{self, RIP};
use mirdiff_mir::{AccessFlags, Opcode, Operand, Reg, RegOperand};

use super::Step;
use crate::lower::{Builder, Decoded};
use crate::memory::Access;
use crate::primitives::Place;
use crate::primitives::integer::{Integer, Sign};
use crate::targets::protector;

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
        let place = self.input_place(self.operands[index].as_reg().expect("verified"));
        if bits <= place.bits().max(64 - place.offset()) {
            return place.field(0, bits);
        }
        let rest = self.decoder.code.undefined(bits - place.bits());
        self.decoder.code.concat(&[place, rest])
    }

    /// An input that is marked `undef` still has those of its parts that an implicit use names. That
    /// is how a move of a byte is widened.
    fn input_place(&mut self, input: RegOperand) -> Place {
        let mut place = self.decoder.place(input);
        let (Some(whole), true) = (input.phys(), input.is_undef()) else { return place };
        let (function, registers) = (self.decoder.function, self.decoder.function.registers());
        for (_, other) in function.reg_operands(self.inst) {
            let Some(part) = other.phys() else { continue };
            if other.is_implicit() && other.reads() && registers.contains(whole, part) {
                let (value, start) = (self.decoder.physical(part), registers.regs[part].offset);
                let variable = self.decoder.code.variable(place.whole_slots().bits(), 0);
                self.decoder.code.fill(variable, &[place.whole_slots()]);
                let at = variable.field(start - registers.regs[whole].offset, value.bits());
                self.decoder.code.deposit(at, value);
                place = variable.field(0, place.bits());
            }
        }
        place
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
        let mut offset = self.number(&offset)?;
        if segment.reg != Reg::None {
            offset = offset.wrapping_add(self.segment_base(segment)?);
        }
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
        let function = self.decoder.function;
        let mem = function.mem_operands(self.inst).iter().find(|mem| mem.flags.contains(kind));
        let mem = mem.map(|mem| protector::without_event(function, mem));
        let access = Access::new(bits / 8, mem.as_ref());
        let claimed = if bits == 128 { access.align_log2.min(4) } else { 0 };
        Access { align_log2: claimed.max(align.ilog2() as u8), is_deletable: false, ..access }
    }

    pub(super) fn load(&mut self, index: usize, bits: u32, align: u32) -> Decoded<Place> {
        if let Some(value) = self.linked_word(index)? {
            return Ok(self.decoder.code.constant(bits, value.into()));
        }
        let ((base, offset), access) =
            (self.memory_operand(index)?, self.access(AccessFlags::LOAD, bits, align));
        Ok(self.decoder.code.load(base, offset, access))
    }
}
