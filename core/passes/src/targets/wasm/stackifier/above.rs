//! The instructions that are still in place above the tree being built.
//!
//! A def that sinks to the tree crosses exactly those of them that follow it. So each question
//! about a move is whether the *last* one with some property follows the def. Each property has a
//! list, last first, from whose head we drop what has since been taken into a tree.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirdiff_mir::{Function, Inst, Traits, VReg};

use super::effects::{Class, Classes};
use crate::Run;

#[derive(Clone, Copy)]
pub(super) enum Property {
    Any,
    Has(Class),
    Reads(VReg),
    Defines(VReg),
}

impl Property {
    fn index(self) -> usize {
        const FIXED: usize = 1 + Class::ALL.len();
        match self {
            Self::Any => 0,
            Self::Has(class) => 1 + class as usize,
            Self::Reads(reg) => FIXED + 2 * reg.index(),
            Self::Defines(reg) => FIXED + 2 * reg.index() + 1,
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Place {
    /// The rank in the original layout, debug instructions included.
    position: u32,
    classes: Classes,
    is_in_place: bool,
}

pub(super) struct Above {
    places: SecondaryMap<Inst, Place>,
    /// For each property, an index into `links`, which may be out of bounds to end a list.
    heads: Vec<u32>,
    links: Vec<(Inst, u32)>,
}

impl Above {
    /// Starts with the whole function, which is then taken from the bottom up.
    pub fn new(function: &Function, run: &mut Run<'_>) -> Self {
        let mut above = Self {
            places: SecondaryMap::with_capacity(function.inst_capacity()),
            heads: vec![u32::MAX; Property::Reads(VReg::new(function.vregs().len())).index()],
            links: Vec::with_capacity(4 * function.inst_count()),
        };
        for (position, inst) in (0..).zip(function.all_insts()) {
            let classes = Classes::of(function, inst, run);
            above.places[inst] = Place { position, classes, is_in_place: true };
            if function.opcode(inst).is(Traits::DEBUG) {
                continue;
            }
            above.add(Property::Any, inst);
            for class in Class::ALL.into_iter().filter(|&class| classes.has(class)) {
                above.add(Property::Has(class), inst);
            }
            for (_, operand) in function.reg_operands(inst) {
                match operand.vreg() {
                    Some(reg) if operand.is_def() => above.add(Property::Defines(reg), inst),
                    Some(reg) if operand.reads() => above.add(Property::Reads(reg), inst),
                    _ => {}
                }
            }
        }
        above
    }

    fn add(&mut self, property: Property, inst: Inst) {
        let next = std::mem::replace(&mut self.heads[property.index()], self.links.len() as u32);
        self.links.push((inst, next));
    }

    /// The last instruction in place that has `property`.
    pub fn last(&mut self, property: Property) -> Option<Inst> {
        let head = self.heads.get_mut(property.index())?;
        loop {
            let &(inst, next) = self.links.get(*head as usize)?;
            if self.places[inst].is_in_place {
                return Some(inst);
            }
            *head = next;
        }
    }

    /// Whether `def` would cross an instruction with `property` on its way to the tree.
    pub fn crosses(&mut self, def: Inst, property: Property) -> bool {
        self.last(property).is_some_and(|last| self.position(last) > self.position(def))
    }

    pub fn position(&self, inst: Inst) -> u32 {
        self.places[inst].position
    }

    pub fn classes(&self, inst: Inst) -> Classes {
        self.places[inst].classes
    }

    pub fn contains(&self, inst: Inst) -> bool {
        self.places[inst].is_in_place
    }

    /// Notes that `inst` has joined a tree, or is gone.
    pub fn take(&mut self, inst: Inst) {
        self.places[inst].is_in_place = false;
    }
}
