//! How register classes relate to each other and to sub-register indexes.
//!
//! Each relation is stored as a set of classes in one integer. Targets list larger classes first,
//! so the largest class that meets several conditions is the lowest bit of an intersection.

use cranelift_entity::{EntityRef, SecondaryMap};
use smallvec::SmallVec;

use super::{PhysReg, RegClass, RegisterFile, SubReg};

type ClassSet = u128;

#[derive(Debug, Default)]
pub(super) struct Relations {
    /// For each root, the registers that lie in it.
    pub by_root: SecondaryMap<PhysReg, SmallVec<[PhysReg; 6]>>,
    /// For each register, one bit for each mask that preserves it.
    pub preserved: SecondaryMap<PhysReg, u32>,
    holders: SecondaryMap<PhysReg, ClassSet>,
    /// A class is among its own subclasses.
    subclasses: SecondaryMap<RegClass, ClassSet>,
    /// The classes whose members all have this part.
    with_part: SecondaryMap<SubReg, ClassSet>,
    /// For an index and a class, the classes whose members all have that part in that class.
    with_part_in: SecondaryMap<SubReg, SecondaryMap<RegClass, ClassSet>>,
}

impl Relations {
    fn new(file: &RegisterFile) -> Self {
        assert!(
            file.classes.len() <= ClassSet::BITS as usize && file.masks.len() <= 32,
            "the sets are too small"
        );
        let mut this = Self::default();
        for (reg, desc) in &file.regs {
            this.by_root[desc.root].push(reg);
            for (mask, kept) in &file.masks {
                if kept.preserved.iter().any(|&whole| file.contains(whole, reg)) {
                    this.preserved[reg] |= 1 << mask.index();
                }
            }
        }
        for (class, desc) in &file.classes {
            desc.members.iter().for_each(|&reg| this.holders[reg] |= only(class));
        }
        for (class, desc) in &file.classes {
            // A wider class of the same registers is a subclass: its values need more kept.
            for outer in each(this.holders_of_all(file, class, desc.members.iter().copied())) {
                if file.classes[outer].bits <= desc.bits {
                    this.subclasses[outer] |= only(class);
                }
            }
            this.subclasses[class] |= only(class);
            file.sub_regs.keys().for_each(|sub| this.add_parts(file, class, sub));
        }
        this
    }

    fn add_parts(&mut self, file: &RegisterFile, class: RegClass, sub: SubReg) {
        let part = |&reg: &PhysReg| {
            let is_part = |&part: &PhysReg| {
                part != reg
                    && file.reg_lanes(part) == file.sub_lanes(sub)
                    && file.contains(reg, part)
            };
            self.by_root[file.regs[reg].root].iter().copied().find(is_part)
        };
        let parts: Option<Vec<_>> = file.classes[class].members.iter().map(part).collect();
        let Some(parts) = parts else { return };
        self.with_part[sub] |= only(class);
        for inner in each(self.holders_of_all(file, class, parts.into_iter())) {
            self.with_part_in[sub][inner] |= only(class);
        }
    }

    /// The classes that hold all of `regs`, which are the members of `class` or parts of them.
    fn holders_of_all(
        &self,
        file: &RegisterFile,
        class: RegClass,
        regs: impl Iterator<Item = PhysReg>,
    ) -> ClassSet {
        let holders = regs.map(|reg| self.holders[reg]).reduce(|a, b| a & b).unwrap_or(0);
        if file.extended.contains(&class) {
            holders & file.extended.iter().map(|&class| only(class)).sum::<ClassSet>()
        } else {
            holders
        }
    }
}

fn only(class: RegClass) -> ClassSet {
    1 << class.index()
}

fn largest(set: ClassSet) -> Option<RegClass> {
    (set != 0).then(|| RegClass::new(set.trailing_zeros() as usize))
}

fn each(mut set: ClassSet) -> impl Iterator<Item = RegClass> {
    std::iter::from_fn(move || largest(set).inspect(|&class| set ^= only(class)))
}

impl RegisterFile {
    #[inline]
    pub(super) fn relations(&self) -> &Relations {
        self.relations.get_or_init(|| Relations::new(self))
    }

    #[inline]
    pub fn is_member(&self, reg: PhysReg, class: RegClass) -> bool {
        self.relations().holders[reg] & only(class) != 0
    }

    /// Whether a register of `class` will do wherever one of `outer` is asked for.
    #[inline]
    pub fn is_subclass(&self, class: RegClass, outer: RegClass) -> bool {
        class == outer || self.relations().subclasses[outer] & only(class) != 0
    }

    /// The largest class that is a subclass of both.
    pub fn common_subclass(&self, a: RegClass, b: RegClass) -> Option<RegClass> {
        let subclasses = &self.relations().subclasses;
        if a == b { Some(a) } else { largest(subclasses[a] & subclasses[b]) }
    }

    /// The largest class of the same width that `class` is a subclass of.
    pub fn widest_class(&self, class: RegClass) -> RegClass {
        let same_width = |outer| self.classes[outer].bits == self.classes[class].bits;
        let mut classes = self.classes.keys();
        classes.find(|&outer| same_width(outer) && self.is_subclass(class, outer)).unwrap_or(class)
    }

    /// Whether every member of `class` has the part `sub`.
    #[inline]
    pub fn has_sub_reg(&self, class: RegClass, sub: SubReg) -> bool {
        self.relations().with_part[sub] & only(class) != 0
    }

    /// The largest subclass of `class` whose members all have the part `sub`.
    pub fn subclass_with(&self, class: RegClass, sub: Option<SubReg>) -> Option<RegClass> {
        let relations = self.relations();
        sub.map_or(Some(class), |sub| {
            largest(relations.subclasses[class] & relations.with_part[sub])
        })
    }

    /// Whether part `sub` of a register of `class` will do wherever `inner` is asked for.
    #[inline]
    pub fn part_fits(&self, class: RegClass, sub: Option<SubReg>, inner: RegClass) -> bool {
        match sub {
            Some(sub) => self.relations().with_part_in[sub][inner] & only(class) != 0,
            None => self.is_subclass(class, inner),
        }
    }

    /// The smallest class that holds part `sub` of every member of `class`.
    pub fn sub_reg_class(&self, class: RegClass, sub: Option<SubReg>) -> Option<RegClass> {
        if sub.is_none() {
            return Some(class);
        }
        let holders = self.classes.keys().filter(|&inner| self.part_fits(class, sub, inner));
        holders.min_by_key(|&inner| self.classes[inner].members.len())
    }

    /// The largest subclass of `class` whose parts `sub` are all in `inner`. With no index, that
    /// is their common subclass.
    pub fn matching_super_class(
        &self,
        class: RegClass,
        sub: Option<SubReg>,
        inner: RegClass,
    ) -> Option<RegClass> {
        let Some(sub) = sub else { return self.common_subclass(class, inner) };
        let relations = self.relations();
        largest(relations.subclasses[class] & relations.with_part_in[sub][inner])
    }
}
