//! How inputs and results are drawn from the pool, whole or in part.

use mirdiff_mir::targets::x86::{SUB_8BIT, SUB_8BIT_HI, SUB_16BIT, SUB_32BIT};
use mirdiff_mir::{LaneMask, Opcode, Operand, RegClass, RegFlags, RegOperand, SubReg, VReg};

use super::Builder;
use super::catalogue::{CATALOGUE, general, is_vector, size_index};
use crate::Choose;
use crate::flow::Variable;

/// An input, and whether it is surely defined.
#[derive(Clone, Copy)]
pub(super) struct Input {
    pub operand: RegOperand,
    pub is_defined: bool,
}

impl From<Input> for Operand {
    fn from(value: Input) -> Self {
        Self::Reg(value.operand)
    }
}

pub(super) fn def(reg: VReg) -> RegOperand {
    RegOperand::new(reg, RegFlags::DEF)
}

/// The value that `def` has just written.
pub(super) fn read_back(def: RegOperand, is_defined: bool) -> Input {
    Input { operand: RegOperand { flags: RegFlags::empty(), ..def }, is_defined }
}

impl Builder<'_> {
    pub fn bits(&self, class: RegClass) -> u32 {
        self.registers.classes[class].bits
    }

    pub fn class_of(&self, reg: VReg) -> RegClass {
        self.function.vreg(reg).class.expect("every register has a class")
    }

    /// The widest class of one of the function's types.
    pub fn any_class(&mut self) -> RegClass {
        if self.swarm.has_vectors && self.source.one_in(3) {
            return self.source.pick(&CATALOGUE.vector);
        }
        general(self.source.pick(&self.swarm.widths))
    }

    /// A new register that will do where `class` is asked for.
    pub fn fresh(&mut self, class: RegClass) -> VReg {
        let size = size_index(self.bits(class));
        let drawn = match (is_vector(class), self.source.one_in(8)) {
            (true, true) => CATALOGUE.vector[2],
            (true, false) => class,
            (false, true) => self.source.pick(&CATALOGUE.general[size]),
            (false, false) => self.swarm.classes[size],
        };
        self.function.add_vreg(if self.registers.is_subclass(drawn, class) { drawn } else { class })
    }

    /// The index that takes a value of `class` from a register of class `whole`, if one does.
    fn part(&self, whole: RegClass, class: RegClass, high: bool) -> Option<Option<SubReg>> {
        let bits = self.bits(class);
        if is_vector(class) != is_vector(whole) || self.bits(whole) < bits {
            return None;
        }
        let sub = match bits {
            _ if is_vector(class) || bits == self.bits(whole) => return Some(None),
            8 if high && self.registers.has_sub_reg(whole, SUB_8BIT_HI) => SUB_8BIT_HI,
            8 => SUB_8BIT,
            16 => SUB_16BIT,
            _ => SUB_32BIT,
        };
        self.registers.has_sub_reg(whole, sub).then_some(Some(sub))
    }

    /// Whether to name a high byte. Few instructions can encode one beside any other register.
    fn wants_high_byte(&mut self, class: RegClass) -> bool {
        self.bits(class) == 8
            && (!self.swarm.is_native || class == CATALOGUE.no_rex_bytes)
            && self.source.one_in(2)
    }

    /// Reads `variable`, or the part `sub` of it.
    pub fn read(&mut self, variable: Variable, sub: Option<SubReg>) -> Input {
        if let Some(known) = self.scope.iter_mut().find(|known| known.reg == variable.reg) {
            known.is_unread &= sub.is_some();
        }
        let operand = RegOperand { sub, ..RegOperand::new(variable.reg, RegFlags::empty()) };
        let lanes = self.registers.lanes(variable.class, sub);
        Input { operand, is_defined: variable.defined.contains(lanes) }
    }

    /// A value as wide as `class`, of any class: what a copy can read.
    pub fn source_of(&mut self, class: RegClass, must_be_defined: bool) -> Input {
        let high = self.wants_high_byte(class);
        let may_be_undefined = !must_be_defined && self.source.chance(2 * self.swarm.undefined);
        let takes_part = self.source.chance(self.swarm.parts);
        let passes = |b: &Self, variable: &Variable, is_particular: bool| {
            let Some(sub) = b.part(variable.class, class, high) else { return false };
            let is_defined = variable.defined.contains(b.registers.lanes(class, sub));
            let is_welcome = is_defined || may_be_undefined || variable.is_unread;
            (is_defined || !must_be_defined)
                && (!is_particular || sub.is_some() == takes_part && is_welcome)
        };
        // The first search is particular, and the second takes what there is.
        let found = self.find(|b, variable| passes(b, variable, true));
        let found = found.or_else(|| self.find(|b, variable| passes(b, variable, false)));
        let Some(variable) = found else { return self.constant(class) };
        let sub = self.part(variable.class, class, high).expect("it was found by this");
        let mut value = self.read(variable, sub);
        value.is_defined = variable.defined.contains(self.registers.lanes(class, sub));
        if may_be_undefined && self.source.one_in(4) {
            (value.operand.flags, value.is_defined) = (RegFlags::UNDEF, false);
        }
        value
    }

    pub fn fits(&self, operand: RegOperand, class: RegClass) -> bool {
        let Some(reg) = operand.vreg() else { return false };
        self.registers.part_fits(self.class_of(reg), operand.sub, class)
    }

    /// An input for an operand of `class`.
    pub fn input(&mut self, class: RegClass, must_be_defined: bool) -> Input {
        let value = self.source_of(class, must_be_defined);
        let fits = self.fits(value.operand, class);
        if fits { self.maybe_copied(value, class) } else { self.copied(value, class) }
    }

    /// `value`, or as often as the swarm says, a copy of it.
    pub fn maybe_copied(&mut self, value: Input, class: RegClass) -> Input {
        if self.source.chance(self.swarm.detours) { self.copied(value, class) } else { value }
    }

    /// `value` in a new variable of `class`.
    pub fn copied(&mut self, mut value: Input, class: RegClass) -> Input {
        // A copy of a high byte may have no encoding.
        if self.swarm.is_native && value.operand.sub == Some(SUB_8BIT_HI) {
            (value.operand.sub, value.is_defined) = (Some(SUB_8BIT), false);
        }
        let to = def(self.fresh(class));
        self.copy(to, value);
        read_back(to, value.is_defined)
    }

    pub fn copy(&mut self, to: RegOperand, from: Input) {
        if !self.swarm.has_identities && (to.reg, to.sub) == (from.operand.reg, from.operand.sub) {
            return;
        }
        self.append(Opcode::Copy, &[Operand::Reg(to), from.into()]);
        let Some(reg) = to.vreg() else { return };
        let source_bits = match (from.operand.sub, from.operand.vreg()) {
            (Some(sub), _) => self.registers.sub_regs[sub].bits,
            (None, Some(source)) => self.bits(self.class_of(source)),
            (None, None) => 128,
        };
        let is_whole = from.operand.sub.is_none() && !from.operand.is_undef();
        // A read of a vector register vouches only for the lanes that were asked for.
        let defined = match from.operand.vreg().and_then(|source| self.variable(source)) {
            Some(source) if is_whole => source.defined,
            _ if from.is_defined => LaneMask::of_bits(0, source_bits),
            _ => LaneMask::NONE,
        };
        self.wrote(to, defined);
        if let (None, None, Some(source)) = (to.sub, from.operand.sub, from.operand.vreg()) {
            self.code.copies.truncate(3);
            self.code.copies.insert(0, (reg, source));
        }
    }

    /// A place for a result of `class`: a new variable or an old one, whole or in part.
    pub fn output(&mut self, class: RegClass) -> RegOperand {
        let high = self.wants_high_byte(class);
        let takes_part = self.source.chance(self.swarm.parts);
        let part = |b: &Self, whole| {
            let sub = b.part(whole, class, high)?;
            (sub.is_some() == takes_part && b.registers.part_fits(whole, sub, class)).then_some(sub)
        };
        if self.source.chance(self.swarm.reuse + if takes_part { 4 } else { 0 })
            && let Some(old) = self.find(|b, variable| part(b, variable.class).is_some())
        {
            let sub = part(self, old.class).expect("it was found by this");
            let loses_rest = sub.is_some() && self.source.one_in(6);
            if old.is_unread && (sub.is_none() || loses_rest) && !self.source.one_in(8) {
                self.store_to_out(old);
            }
            let flags = if loses_rest { RegFlags::DEF | RegFlags::UNDEF } else { RegFlags::DEF };
            return RegOperand { sub, flags, ..def(old.reg) };
        }
        let whole = self.swarm.classes[size_index(self.source.pick(&self.swarm.widths))];
        match part(self, whole) {
            Some(sub @ Some(_)) => {
                let flags = RegFlags::DEF | RegFlags::UNDEF;
                RegOperand { sub, flags, ..def(self.function.add_vreg(whole)) }
            }
            _ => def(self.fresh(class)),
        }
    }

    /// Records a def. `defined` counts from the start of what it names.
    pub fn wrote(&mut self, def: RegOperand, defined: LaneMask) {
        let Some(reg) = def.vreg() else { return };
        let class = self.class_of(reg);
        let position = self.scope.iter().position(|variable| variable.reg == reg);
        let old = position.map(|position| self.scope.remove(position));
        let lanes = |sub| self.registers.lanes(class, sub);
        // A 32-bit def also reaches the upper half, which only a real instruction defines.
        let written = if def.sub == Some(SUB_32BIT) { LaneMask::ALL } else { lanes(def.sub) };
        let kept = match old {
            Some(old) if def.reads() => old.defined - written,
            _ => LaneMask::NONE,
        };
        let defined = kept | self.registers.compose_lanes(def.sub, defined) & lanes(None);
        self.scope.push(Variable { reg, class, defined, is_unread: true });
    }

    /// Records the def of a real instruction, which computes `bits`.
    pub fn computed(&mut self, def: RegOperand, bits: u32, is_defined: bool) -> Input {
        self.wrote(def, if is_defined { LaneMask::of_bits(0, bits) } else { LaneMask::NONE });
        if is_defined && def.sub == Some(SUB_32BIT) {
            self.scope.last_mut().expect("it was just added").defined = LaneMask::of_bits(0, 64);
        }
        read_back(def, is_defined)
    }
}
