//! The variables and constants at the leaves of a pattern.

use mirdiff_mir::{Ty, VReg};

use super::grammar::{Name, Number, Relation, Special};
use super::{Instance, Role, lookup};
use crate::Choose;
use crate::numbers::{self, ones};

pub(super) fn is_float(ty: Ty) -> bool {
    matches!(ty.lane_bits(), 16 | 32 | 64) && !ty.holds_pointers()
}

impl Instance<'_, '_> {
    /// A value that suits `role`, and that the pattern says nothing more about.
    pub(super) fn fresh(&mut self, ty: Ty, role: Role) -> VReg {
        match role {
            Role::Amount(_) if self.b.source.one_in(2) => self.constant(Number::Any, ty, role),
            Role::Index(lanes) if ty == self.b.index_ty() => self.b.lane_index(lanes),
            _ if self.bends(10) => self.b.value(ty),
            _ => self.unknown(ty, role),
        }
    }

    fn unknown(&mut self, ty: Ty, role: Role) -> VReg {
        match role {
            Role::Amount(limit) | Role::Size(limit) | Role::Index(limit)
                if !self.b.source.one_in(4) =>
            {
                self.b.below_power_of_two(ty, limit)
            }
            Role::Divisor => self.b.divisor(ty),
            Role::Condition if self.b.source.one_in(2) => self.b.condition(ty.lanes()),
            // An argument takes every boundary value, where a computed value may take few.
            _ if self.b.next_argument(ty).is_some() && !self.b.source.one_in(3) => {
                self.b.argument(ty)
            }
            _ => self.b.non_constant(ty),
        }
    }

    pub(super) fn variable(&mut self, name: Name, ty: Ty, role: Role) -> VReg {
        let Some(value) = lookup(&self.variables, name) else {
            let value = self.unknown(ty, role);
            self.variables.push((name, value));
            return value;
        };
        let bound = self.b.ty(value);
        let can_resize =
            bound.lanes() == ty.lanes() && !bound.holds_pointers() && !ty.holds_pointers();
        if (bound == ty || can_resize) && !self.bends(8) {
            self.b.resized(value, ty)
        } else {
            self.unknown(ty, role)
        }
    }

    pub(super) fn constant(&mut self, number: Number, ty: Ty, role: Role) -> VReg {
        if role == Role::Float && is_float(ty) {
            let bits = self.number(number, ty, role);
            return self.b.float_constant(ty, bits);
        }
        let (first, bits) = (self.number(number, ty, role), ty.lane_bits());
        if !self.is_bent || role == Role::Divisor {
            return self.b.constant(ty, first);
        }
        // A vector may then be a splat in all but a lane or two.
        let mut first = Some(first);
        let base = first.unwrap_or_default();
        self.b.constant_lanes(ty, |b| {
            first.take().unwrap_or_else(|| numbers::related(&mut b.source, base, bits))
        })
    }

    /// The bits of a constant of type `ty`.
    pub(super) fn number(&mut self, number: Number, ty: Ty, role: Role) -> u128 {
        let bits = ty.lane_bits();
        let width = match role {
            Role::Amount(width) | Role::Size(width) | Role::Index(width) => width,
            _ => bits,
        };
        let value = match number {
            Number::Any => self.any_number(ty, role),
            Number::Int(value) => value as u128,
            Number::Float(value) => numbers::encode_float(value, bits),
            Number::Special(special) => self.special(special, width),
            Number::Named(relation, name) => {
                let value = lookup(&self.numbers, name).unwrap_or_else(|| {
                    // Where the first mention is a mask, the number itself is still an amount.
                    let is_amount =
                        matches!(relation, Some(Relation::Rest | Relation::Low | Relation::High));
                    let value =
                        self.any_number(ty, if is_amount { Role::Amount(width) } else { role });
                    self.numbers.push((name, value));
                    value
                });
                relation.map_or(value, |relation| relation.apply(value, width))
            }
        };
        let value = if self.bends(6) { self.near(value, bits) } else { value } & ones(bits);
        if role == Role::Divisor { value.max(1) } else { value }
    }

    fn near(&mut self, value: u128, bits: u32) -> u128 {
        match self.b.source.below(3) {
            0 => value.wrapping_add(1),
            1 => value.wrapping_sub(1),
            _ => numbers::related(&mut self.b.source, value, bits),
        }
    }

    fn any_number(&mut self, ty: Ty, role: Role) -> u128 {
        match role {
            Role::Float if is_float(ty) => numbers::float(&mut self.b.source, ty.lane_bits()),
            Role::Amount(width) => self.b.shift_number(width),
            Role::Size(width) if self.b.source.one_in(4) => self.b.source.range(1, width).into(),
            Role::Size(width) => self.b.source.pick(&[8, 8, 16, 32]).min(width / 2).into(),
            Role::Index(lanes) => self.b.source.range(0, lanes - 1).into(),
            _ => self.b.number(ty.lane_bits()),
        }
    }

    fn special(&mut self, special: Special, width: u32) -> u128 {
        let narrow =
            self.widths.into_iter().rfind(|&narrow| narrow < width).unwrap_or(width / 2).max(1);
        let source = &mut self.b.source;
        match special {
            Special::Min => 1 << (width - 1),
            Special::PowerOfTwo => 1 << source.range(0, width - 1),
            Special::NearPowerOfTwo => {
                let value = (1_u128 << source.range(0, width - 1))
                    .wrapping_add_signed(source.pick(&[1, -1, 0]));
                (if source.one_in(3) { value.wrapping_neg() } else { value })
                    << source.pick(&[0, 0, 1, 3])
            }
            Special::Mask if source.one_in(2) => ones(source.pick(&[8, 16, 32])),
            Special::Mask => ones(source.range(1, width)),
            Special::Width => width.into(),
            Special::Upper => source.range(width / 2, width - 1).into(),
            Special::Beyond => source.range(width, 3 * width).into(),
            Special::Position => self.position.map_or(0, |(index, _)| index.into()),
            Special::NarrowBits => narrow.into(),
            Special::NarrowOnes => ones(narrow),
            Special::NarrowMin => !ones(narrow - 1),
            Special::NarrowMax => ones(narrow - 1),
        }
    }
}

impl Relation {
    fn apply(self, value: u128, width: u32) -> u128 {
        let amount = (value % u128::from(width)) as u32;
        match self {
            Self::Not => !value,
            Self::Next => value.wrapping_add(1),
            Self::Rest => (width - amount).into(),
            Self::Low => ones(width - amount),
            Self::High => !ones(amount),
        }
    }
}
