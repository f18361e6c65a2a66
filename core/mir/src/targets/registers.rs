//! How a target describes its registers.
//!
//! A physical register is a range of bits in a *root* register, and a sub-register index is a range
//! of bits in whatever it is applied to. Overlap and composition are then plain arithmetic.

use std::sync::OnceLock;

use cranelift_entity::{EntityRef, PrimaryMap};
use rustc_hash::FxHashMap;

use super::{LaneMask, classes::Relations};

/// Defines a small typed index that can be written as a constant in a target's tables.
macro_rules! table_index {
    ($(#[$meta:meta])* $name:ident($int:ty)) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub(crate) $int);

        impl EntityRef for $name {
            fn new(index: usize) -> Self {
                Self(index as $int)
            }

            fn index(self) -> usize {
                self.0.into()
            }
        }
    };
}

table_index!(PhysReg(u16));
table_index!(RegClass(u8));
table_index!(RegBank(u8));
table_index!(
    /// A sub-register index, such as `sub_8bit`.
    SubReg(u8)
);
table_index!(
    /// The registers that a call preserves, such as `csr_64`.
    RegMask(u8)
);

#[derive(Debug)]
pub struct PhysRegDesc {
    pub name: String,
    /// The widest register that contains this one.
    pub root: PhysReg,
    pub offset: u32,
    /// Zero for a register that holds no value and only keeps instructions in order.
    pub bits: u32,
    /// Never allocated, and readable anywhere without a def.
    pub reserved: bool,
}

#[derive(Debug)]
pub struct ClassDesc {
    pub name: &'static str,
    pub bits: u32,
    pub members: Vec<PhysReg>,
}

#[derive(Debug)]
pub struct SubRegDesc {
    pub name: &'static str,
    /// What LLVM numbers it. Older tests write that for the name.
    pub number: u8,
    pub offset: u32,
    pub bits: u32,
}

#[derive(Debug)]
pub struct MaskDesc {
    pub name: &'static str,
    /// These, and their parts, survive the call.
    pub preserved: Vec<PhysReg>,
}

#[derive(Debug, Default)]
pub struct RegisterFile {
    pub regs: PrimaryMap<PhysReg, PhysRegDesc>,
    pub classes: PrimaryMap<RegClass, ClassDesc>,
    pub banks: PrimaryMap<RegBank, &'static str>,
    pub sub_regs: PrimaryMap<SubReg, SubRegDesc>,
    pub masks: PrimaryMap<RegMask, MaskDesc>,
    /// The roots that carry integer arguments, then those for floats and vectors, each in order.
    pub arguments: [Vec<PhysReg>; 2],
    /// The same for results. A landing pad finds its exception and selector in the first two.
    pub results: [Vec<PhysReg>; 2],
    pub stack_pointer: Option<PhysReg>,
    /// What a call pushes.
    pub return_address_bytes: u64,
    /// Classes that in LLVM also hold registers of extensions that are not modelled. They are
    /// larger than any class outside this list, whatever their members here.
    pub(super) extended: Vec<RegClass>,
    by_name: FxHashMap<String, PhysReg>,
    /// Worked out on first use, when the description is complete.
    pub(super) relations: OnceLock<Relations>,
}

impl RegisterFile {
    pub(super) fn add_root(&mut self, name: &str, bits: u32, reserved: bool) -> PhysReg {
        let root = self.regs.next_key();
        self.add(PhysRegDesc { name: name.to_owned(), root, offset: 0, bits, reserved })
    }

    pub(super) fn add_part(
        &mut self,
        name: &str,
        root: PhysReg,
        offset: u32,
        bits: u32,
    ) -> PhysReg {
        let reserved = self.regs[root].reserved;
        self.add(PhysRegDesc { name: name.to_owned(), root, offset, bits, reserved })
    }

    fn add(&mut self, desc: PhysRegDesc) -> PhysReg {
        self.by_name.insert(desc.name.clone(), self.regs.next_key());
        self.regs.push(desc)
    }

    /// The registers with these names, which are separated by spaces and must exist.
    pub(super) fn list(&self, names: &str) -> Vec<PhysReg> {
        names.split_whitespace().map(|name| self.by_name[name]).collect()
    }

    pub fn find_reg(&self, name: &str) -> Option<PhysReg> {
        self.by_name.get(name).copied()
    }

    pub fn find_class(&self, name: &str) -> Option<RegClass> {
        self.classes.iter().find(|(_, class)| class.name == name).map(|(key, _)| key)
    }

    pub fn find_bank(&self, name: &str) -> Option<RegBank> {
        self.banks.iter().find(|(_, bank)| **bank == name).map(|(key, _)| key)
    }

    pub fn find_sub_reg(&self, name: &str) -> Option<SubReg> {
        self.sub_regs.iter().find(|(_, sub)| sub.name == name).map(|(key, _)| key)
    }

    pub fn find_mask(&self, name: &str) -> Option<RegMask> {
        self.masks.iter().find(|(_, mask)| mask.name == name).map(|(key, _)| key)
    }

    /// The register that is exactly these bits of `reg`.
    pub fn part(&self, reg: PhysReg, offset: u32, bits: u32) -> Option<PhysReg> {
        let whole = &self.regs[reg];
        if offset + bits > whole.bits {
            return None;
        }
        let wanted = (whole.offset + offset, bits);
        self.root_and_parts(reg)
            .find(|&part| (self.regs[part].offset, self.regs[part].bits) == wanted)
    }

    /// The root of `reg` and all its parts.
    #[inline]
    pub fn root_and_parts(&self, reg: PhysReg) -> impl Iterator<Item = PhysReg> + '_ {
        self.relations().by_root[self.regs[reg].root].iter().copied()
    }

    /// The part of `reg` that `sub` names; `reg` itself for no index.
    pub fn sub_reg(&self, reg: PhysReg, sub: Option<SubReg>) -> Option<PhysReg> {
        let Some(sub) = sub else { return Some(reg) };
        let SubRegDesc { offset, bits, .. } = self.sub_regs[sub];
        self.part(reg, offset, bits).filter(|&part| part != reg)
    }

    /// The member of `class` whose part `sub` is `reg`.
    pub fn super_reg(&self, reg: PhysReg, sub: Option<SubReg>, class: RegClass) -> Option<PhysReg> {
        self.root_and_parts(reg)
            .find(|&whole| self.is_member(whole, class) && self.sub_reg(whole, sub) == Some(reg))
    }

    /// The index that names exactly these bits of a register.
    pub fn sub_reg_at(&self, offset: u32, bits: u32) -> Option<SubReg> {
        let mut indexes = self.sub_regs.iter();
        indexes.find(|(_, sub)| (sub.offset, sub.bits) == (offset, bits)).map(|(key, _)| key)
    }

    /// The index of part `inner` of part `outer`. No index stands for the whole register.
    pub fn compose(&self, outer: Option<SubReg>, inner: Option<SubReg>) -> Option<SubReg> {
        let (Some(first), Some(second)) = (outer, inner) else { return outer.or(inner) };
        let (first, second) = (&self.sub_regs[first], &self.sub_regs[second]);
        self.sub_reg_at(first.offset + second.offset, second.bits)
    }

    /// The lanes that `reg` takes up in its root.
    #[inline]
    pub fn reg_lanes(&self, reg: PhysReg) -> LaneMask {
        LaneMask::of_bits(self.regs[reg].offset, self.regs[reg].bits)
    }

    #[inline]
    pub fn sub_lanes(&self, sub: SubReg) -> LaneMask {
        LaneMask::of_bits(self.sub_regs[sub].offset, self.sub_regs[sub].bits)
    }

    #[inline]
    pub fn class_lanes(&self, class: RegClass) -> LaneMask {
        LaneMask::of_bits(0, self.classes[class].bits)
    }

    /// The lanes of a register of `class` that an operand with index `sub` names.
    #[inline]
    pub fn lanes(&self, class: RegClass, sub: Option<SubReg>) -> LaneMask {
        sub.map_or_else(|| self.class_lanes(class), |sub| self.sub_lanes(sub))
    }

    /// Where `lanes` of part `sub` lie in the whole register.
    #[inline]
    pub fn compose_lanes(&self, sub: Option<SubReg>, lanes: LaneMask) -> LaneMask {
        sub.map_or(lanes, |sub| lanes.moved_up(self.sub_regs[sub].offset) & self.sub_lanes(sub))
    }

    #[inline]
    pub fn overlap(&self, a: PhysReg, b: PhysReg) -> bool {
        let (x, y) = (&self.regs[a], &self.regs[b]);
        a == b || x.root == y.root && x.offset < y.offset + y.bits && y.offset < x.offset + x.bits
    }

    /// Whether every bit of `inner` is in `outer`.
    pub fn contains(&self, outer: PhysReg, inner: PhysReg) -> bool {
        let (x, y) = (&self.regs[outer], &self.regs[inner]);
        x.root == y.root && x.offset <= y.offset && y.offset + y.bits <= x.offset + x.bits
    }

    #[inline]
    pub fn preserves(&self, mask: RegMask, reg: PhysReg) -> bool {
        self.relations().preserved[reg] >> mask.0 & 1 != 0
    }
}
