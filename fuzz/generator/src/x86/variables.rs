//! The pool of variables, and how operands are drawn from it.

use mirdiff_mir::targets::x86::{SUB_8BIT, SUB_8BIT_HI, SUB_16BIT, SUB_32BIT};
use mirdiff_mir::{LaneMask, Opcode, Operand, RegClass, RegFlags, RegOperand, SubReg, VReg};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::size_index;
use crate::source::Choose;

#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub reg: VReg,
    pub class: RegClass,
    /// The lanes that are defined on every path. Only these may decide a branch or an address.
    pub solid: LaneMask,
    /// Whether nothing has read all of it since its last def.
    pub is_unseen: bool,
}

/// The most recently written come last.
pub(super) type Pool = SmallVec<[Variable; 24]>;

/// An input, and whether it is surely defined.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub operand: RegOperand,
    pub is_solid: bool,
}

impl From<Value> for Operand {
    fn from(value: Value) -> Self {
        Self::Reg(value.operand)
    }
}

pub(super) fn def(reg: VReg) -> RegOperand {
    RegOperand::new(reg, RegFlags::DEF)
}

/// The value that `def` has just written.
pub(super) fn read_back(def: RegOperand, is_solid: bool) -> Value {
    Value { operand: RegOperand { flags: RegFlags::empty(), ..def }, is_solid }
}

impl Builder<'_> {
    pub fn bits(&self, class: RegClass) -> u32 {
        self.registers.classes[class].bits
    }

    pub fn is_vector(&self, class: RegClass) -> bool {
        self.catalogue.vector.contains(&class)
    }

    pub fn class_of(&self, reg: VReg) -> RegClass {
        self.function.vreg(reg).class.expect("every register has a class")
    }

    /// The widest class of one of the function's types.
    pub fn any_class(&mut self) -> RegClass {
        if self.swarm.has_vectors && self.source.one_in(3) {
            return self.source.pick(&self.catalogue.vector);
        }
        self.catalogue.general_class(self.source.pick(&self.swarm.widths))
    }

    /// A new register that will do where `class` is asked for.
    pub fn fresh(&mut self, class: RegClass) -> VReg {
        let drawn = if self.is_vector(class) {
            if self.source.one_in(8) { self.catalogue.vector[2] } else { class }
        } else {
            let size = size_index(self.bits(class));
            if self.source.one_in(8) {
                self.source.pick(&self.catalogue.general[size])
            } else {
                self.swarm.classes[size]
            }
        };
        self.function.add_vreg(if self.registers.is_subclass(drawn, class) { drawn } else { class })
    }

    /// Some variable that passes `test`, most often a recent one.
    pub fn find(&mut self, test: impl Fn(&Self, &Variable) -> bool) -> Option<Variable> {
        let count = self.pool.len().max(1);
        let skipped = if self.source.one_in(2) {
            self.source.below(count)
        } else {
            self.source.below(count.min(2))
        };
        let (older, newer) = self.pool.split_at(self.pool.len() - skipped);
        older.iter().rev().chain(newer).find(|variable| test(self, variable)).copied()
    }

    pub fn variable(&self, reg: VReg) -> Option<Variable> {
        self.pool.iter().find(|variable| variable.reg == reg).copied()
    }

    /// The index that takes a value of `class` from a register of class `whole`, if one does.
    fn part(&self, whole: RegClass, class: RegClass, high: bool) -> Option<Option<SubReg>> {
        let (bits, is_vector) = (self.bits(class), self.is_vector(class));
        if is_vector != self.is_vector(whole) || self.bits(whole) < bits {
            return None;
        }
        let sub = match bits {
            _ if is_vector || bits == self.bits(whole) => return Some(None),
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
            && (!self.swarm.is_native || class == self.catalogue.no_rex_bytes)
            && self.source.one_in(2)
    }

    fn lanes(&self, class: RegClass, sub: Option<SubReg>) -> LaneMask {
        self.registers.lanes(class, sub)
    }

    /// Reads `variable`, or the part `sub` of it.
    pub fn read(&mut self, variable: Variable, sub: Option<SubReg>) -> Value {
        if let Some(known) = self.pool.iter_mut().find(|known| known.reg == variable.reg) {
            known.is_unseen &= sub.is_some();
        }
        let operand = RegOperand { sub, ..RegOperand::new(variable.reg, RegFlags::empty()) };
        Value { operand, is_solid: variable.solid.contains(self.lanes(variable.class, sub)) }
    }

    /// A value as wide as `class`, of any class: what a copy can read.
    pub fn source_of(&mut self, class: RegClass, must_be_solid: bool) -> Value {
        let high = self.wants_high_byte(class);
        let is_vague = !must_be_solid && self.chance(2 * self.swarm.vagueness);
        let takes_part = self.chance(self.swarm.parts);
        // The first search is particular, and the second takes what there is.
        let found = [true, false].into_iter().find_map(|is_particular| {
            self.find(|this, variable| {
                this.part(variable.class, class, high).is_some_and(|sub| {
                    let is_solid = variable.solid.contains(this.lanes(class, sub));
                    (is_solid || !must_be_solid)
                        && (!is_particular
                            || sub.is_some() == takes_part
                                && (is_solid || is_vague || variable.is_unseen))
                })
            })
        });
        let Some(variable) = found else { return self.constant(class) };
        let sub = self.part(variable.class, class, high).expect("it was found by this");
        let is_solid = variable.solid.contains(self.lanes(class, sub));
        let mut value = Value { is_solid, ..self.read(variable, sub) };
        if is_vague && self.source.one_in(4) {
            (value.operand.flags, value.is_solid) = (RegFlags::UNDEF, false);
        }
        value
    }

    pub fn fits(&self, operand: RegOperand, class: RegClass) -> bool {
        operand
            .vreg()
            .is_some_and(|reg| self.registers.part_fits(self.class_of(reg), operand.sub, class))
    }

    /// An input for an operand of `class`.
    pub fn input(&mut self, class: RegClass, must_be_solid: bool) -> Value {
        let value = self.source_of(class, must_be_solid);
        if self.fits(value.operand, class) && !self.chance(self.swarm.detours) {
            value
        } else {
            self.copied(value, class)
        }
    }

    /// `value` in a new variable of `class`.
    pub fn copied(&mut self, mut value: Value, class: RegClass) -> Value {
        // A copy of a high byte may have no encoding.
        if self.swarm.is_native && value.operand.sub == Some(SUB_8BIT_HI) {
            (value.operand.sub, value.is_solid) = (Some(SUB_8BIT), false);
        }
        let to = def(self.fresh(class));
        self.copy(to, value);
        read_back(to, value.is_solid)
    }

    pub fn copy(&mut self, to: RegOperand, from: Value) {
        if !self.swarm.has_identities && (to.reg, to.sub) == (from.operand.reg, from.operand.sub) {
            return;
        }
        self.function.append(self.block, Opcode::Copy, &[Operand::Reg(to), from.into()]);
        let Some(reg) = to.vreg() else { return };
        let source_bits = match (from.operand.sub, from.operand.vreg()) {
            (Some(sub), _) => self.registers.sub_regs[sub].bits,
            (None, Some(source)) => self.bits(self.class_of(source)),
            (None, None) => 128,
        };
        // A read of a vector register vouches only for the lanes that were asked for.
        let solid = match from.operand.vreg().and_then(|source| self.variable(source)) {
            Some(source) if from.operand.sub.is_none() && !from.operand.is_undef() => source.solid,
            _ if from.is_solid => LaneMask::of_bits(0, source_bits),
            _ => LaneMask::NONE,
        };
        self.wrote(to, solid);
        if let (None, None, Some(source)) = (to.sub, from.operand.sub, from.operand.vreg()) {
            self.copies.truncate(3);
            self.copies.insert(0, (reg, source));
        }
    }

    /// A place for a result of `class`: a new variable or an old one, whole or in part.
    pub fn output(&mut self, class: RegClass) -> RegOperand {
        let high = self.wants_high_byte(class);
        let takes_part = self.chance(self.swarm.parts);
        let part = |this: &Self, whole| {
            this.part(whole, class, high).filter(|&sub| {
                sub.is_some() == takes_part && this.registers.part_fits(whole, sub, class)
            })
        };
        if self.chance(self.swarm.reuse + u8::from(takes_part) * 4)
            && let Some(old) = self.find(|this, variable| part(this, variable.class).is_some())
        {
            let sub = part(self, old.class).expect("it was found by this");
            let loses_rest = sub.is_some() && self.source.one_in(6);
            if old.is_unseen && (sub.is_none() || loses_rest) && !self.source.one_in(8) {
                self.show(old);
            }
            let flags = if loses_rest { RegFlags::DEF | RegFlags::UNDEF } else { RegFlags::DEF };
            return RegOperand { sub, flags, ..def(old.reg) };
        }
        let whole = self.swarm.classes[size_index(self.source.pick(&self.swarm.widths))];
        match part(self, whole) {
            Some(sub @ Some(_)) => RegOperand {
                sub,
                flags: RegFlags::DEF | RegFlags::UNDEF,
                ..def(self.function.add_vreg(whole))
            },
            _ => def(self.fresh(class)),
        }
    }

    /// Records a def. `solid` counts from the start of what it names.
    pub fn wrote(&mut self, def: RegOperand, solid: LaneMask) {
        let Some(reg) = def.vreg() else { return };
        let class = self.class_of(reg);
        let old = self
            .pool
            .iter()
            .position(|variable| variable.reg == reg)
            .map(|index| self.pool.remove(index));
        // A 32-bit def also reaches the upper half, which only a real instruction makes solid.
        let written =
            if def.sub == Some(SUB_32BIT) { LaneMask::ALL } else { self.lanes(class, def.sub) };
        let kept = old.filter(|_| def.reads()).map_or(LaneMask::NONE, |old| old.solid - written);
        let solid = kept | self.registers.compose_lanes(def.sub, solid) & self.lanes(class, None);
        self.pool.push(Variable { reg, class, solid, is_unseen: true });
    }

    /// Records the def of a real instruction, which computes `bits`.
    pub fn computed(&mut self, def: RegOperand, bits: u32, is_solid: bool) -> Value {
        self.wrote(def, if is_solid { LaneMask::of_bits(0, bits) } else { LaneMask::NONE });
        if is_solid && def.sub == Some(SUB_32BIT) {
            self.pool.last_mut().expect("it was just added").solid = LaneMask::of_bits(0, 64);
        }
        read_back(def, is_solid)
    }

    pub fn retire_surplus(&mut self) {
        while self.pool.len() > self.swarm.pool_size {
            let old = self.pool.remove(self.source.below(self.pool.len() / 2 + 1));
            self.retire(old, self.swarm.pressure / 4);
        }
    }

    /// Shows a variable that is about to be forgotten, unless it is left dead on purpose. If
    /// something has read it, the chance is only `again`.
    pub fn retire(&mut self, variable: Variable, again: u8) {
        if self.chance(if variable.is_unseen { 15 } else { again }) {
            self.show(variable);
        }
    }
}
