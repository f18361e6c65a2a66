//! The pseudo-instructions that move values between registers, and the implicit defs and call masks
//! that any instruction may carry beyond those of its opcode.

use mirdiff_mir::targets::x86::EFLAGS;
use mirdiff_mir::{Opcode, Operand, Reg, RegOperand};

use super::Step;
use super::operands::{Dest, Rest};
use crate::lower::{Builder, Decoded, NO_SEMANTICS};
use crate::primitives::Place;
use crate::primitives::integer::Integer;

impl Step<'_, '_> {
    pub(super) fn pseudo(&mut self) -> Decoded {
        let (function, operands) = (self.decoder.function, self.operands);
        let is_explicit =
            |operand: &&Operand| operand.as_reg().is_some_and(|reg| !reg.is_implicit());
        let source = operands.iter().filter_map(Operand::as_reg).find(|operand| !operand.is_def());
        let defines_virtual = function.def_count(self.inst) == 1 && operands[0].as_vreg().is_some();
        match (function.opcode(self.inst), source) {
            (Opcode::InlineAsm | Opcode::InlineAsmBr, _) => return self.inline_asm(),
            (Opcode::Copy | Opcode::SubregToReg, Some(source)) => self.copy(source)?,
            (Opcode::Kill, Some(source)) if defines_virtual => self.copy(source)?,
            // Between physical registers it emits no code, and only changes what counts as live.
            (Opcode::Kill, _)
                if operands.iter().all(|op| !op.is_def() || op.as_vreg().is_none()) =>
            {
                return Ok(());
            }
            (Opcode::InsertSubreg | Opcode::RegSequence, _) => return self.assemble(),
            (Opcode::ImplicitDef, _) => {
                let to = self.dest(0, u32::MAX);
                self.decoder.code.forget(if to.rest == Rest::Kept { to.place() } else { to.whole });
            }
            _ => return Err(NO_SEMANTICS.into()),
        }
        self.extra_defs(operands.iter().take_while(is_explicit).count());
        Ok(())
    }

    fn copy(&mut self, source: RegOperand) -> Decoded {
        let def = self.operands[0].as_reg().expect("verified");
        let mut from = self.decoder.place(source);
        // Until a pass replaces such copies, a virtual register can hold the flags.
        if [def, source].iter().any(|operand| operand.phys() == Some(EFLAGS)) {
            if def.vreg().or(source.vreg()).is_none() {
                return Err("a copy of the flags has no model".into());
            }
            let to = self.dest(0, from.bits());
            self.write(to, from);
            return Ok(());
        }
        // A 32-bit def takes only that much of an `xmm` register, though it writes a hidden half too.
        let is_from_vector = self.is_general(def) && !self.is_general(source);
        if is_from_vector && from.bits() > 32 && self.decoder.place(def).bits() == 32 {
            from = from.field(0, 32);
        }
        let mut to = self.dest(0, from.bits());
        for operand in self.operands {
            if let Operand::SubRegIndex(sub) = *operand {
                to.start += self.decoder.function.registers().sub_regs[sub].offset;
            }
        }
        if from.bits() != 32 || !self.is_general(def) || to.bits < 32 {
            self.write(to, from);
            return Ok(());
        }
        let (is_across, code) = (!self.is_general(source), &mut self.decoder.code);
        let is_vague = if !is_across {
            (to.bits, to.rest) = (64, Rest::Absent);
            code.is_set(Place::low(from.slot, 64).above(32))
        } else if to.bits == 64 && code.is_original {
            // A copy from an `xmm` register is no instruction only if no bit is defined, so that all may differ.
            let difference = code.binary(Integer::Xor, from, from);
            code.with_number(Integer::Equal, difference, u128::MAX)
        } else {
            self.write(to, from);
            return Ok(());
        };
        let upper = code.unless(is_vague, Builder::undefined, Builder::zero(32));
        self.write_halves(to, [from, upper]);
        Ok(())
    }

    /// Makes a register of parts, as the copies would that two-address lowering puts in its place.
    fn assemble(&mut self) -> Decoded {
        let def = self.operands[0].as_reg().expect("verified");
        if def.sub.is_some() {
            return Err("the result is part of a register".into());
        }
        let whole = self.decoder.whole(def).whole_slots();
        let (value, mut parts) = (self.decoder.code.variable(whole.bits(), 0), &self.operands[1..]);
        self.decoder.code.forget(value);
        if let [Operand::Reg(rest), Operand::Reg(_), ..] = *parts {
            let (is_general, rest) = (self.is_general(rest), self.decoder.place(rest));
            if is_general && rest.bits() == 32 {
                let code = &mut self.decoder.code;
                let is_vague = code.is_set(Place::low(rest.slot, 64).above(32));
                let upper = code.unless(is_vague, Builder::undefined, Builder::zero(32));
                code.deposit(value.field(32, 32), upper);
            }
            let bits = rest.bits().min(value.bits());
            self.decoder.code.deposit(value.field(0, bits), rest.field(0, bits));
            parts = &parts[1..];
        }
        for pair in parts.chunks(2) {
            let [Operand::Reg(part), Operand::SubRegIndex(sub)] = *pair else { break };
            let (part, sub) =
                (self.decoder.place(part), &self.decoder.function.registers().sub_regs[sub]);
            let bits = sub.bits.min(part.bits());
            self.decoder.code.deposit(value.field(sub.offset, bits), part.field(0, bits));
            // The copy may become a move, which clears the upper half, or nothing.
            if sub.bits == 32 && self.decoder.code.is_original {
                let upper = self.decoder.code.extract(value.above(32));
                let loose = self.decoder.code.loosen(upper, upper);
                self.decoder.code.deposit(value.above(32), loose);
            }
        }
        self.decoder.code.fill(whole, &[value]);
        Ok(())
    }

    /// Decodes the masks and the added implicit defs among the operands from `first` on.
    pub(super) fn extra_defs(&mut self, first: usize) {
        let function = self.decoder.function;
        let own_defs = function.opcode(self.inst).desc().implicit_defs;
        let is_added = |reg| match reg {
            Reg::Physical(reg) => {
                !own_defs.contains(&reg) && !function.registers().regs[reg].reserved
            }
            Reg::Virtual(_) => true,
            Reg::None => false,
        };
        for operand in &self.operands[first..] {
            match *operand {
                Operand::RegMask(mask) => self.decoder.clobber(mask),
                Operand::Reg(def) if def.is_def() && is_added(def.reg) => self.extra_def(def),
                _ => {}
            }
        }
    }

    /// An implicit def writes nothing by itself. It gives up the bits that the instruction neither
    /// computes nor reads. Beside a real result in the same register, new code does not disturb them.
    fn extra_def(&mut self, def: RegOperand) {
        let function = self.decoder.function;
        let own_defs = function.opcode(self.inst).desc().implicit_defs;
        let whole = self.decoder.whole(def);
        let (mut lost, mut has_result) = (self.named_bytes(def), false);
        for (index, other) in function.reg_operands(self.inst) {
            if other.reg == Reg::None || self.decoder.whole(other) != whole {
                continue;
            }
            if other.is_def()
                && (!other.is_implicit() || other.phys().is_some_and(|reg| own_defs.contains(&reg)))
            {
                let Dest { start, bits, .. } = self.dest(index, u32::MAX);
                (lost, has_result) = (lost & !bytes(start, bits), true);
            } else if other.is_implicit() && !other.is_def() && !other.is_undef() {
                lost &= !self.named_bytes(other);
            }
        }
        while lost != 0 && (self.decoder.code.is_original || !has_result) {
            let first = lost.trailing_zeros();
            let count = (lost >> first).trailing_ones();
            self.decoder.code.forget(whole.field(8 * first, 8 * count));
            lost &= !bytes(8 * first, 8 * count);
        }
    }

    /// One bit for each byte of its register that an operand names.
    fn named_bytes(&mut self, operand: RegOperand) -> u128 {
        let bits = self.decoder.place(operand).bits();
        bytes(self.dest_of(operand, u32::MAX, false).start, bits)
    }
}

fn bytes(start: u32, bits: u32) -> u128 {
    crate::value::mask(bits / 8) << (start / 8)
}
