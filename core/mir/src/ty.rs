//! The types of generic virtual registers.

use std::fmt;

/// A scalar, a pointer in address space 0, or a fixed vector of either.
///
/// The type does not say whether a scalar holds an integer or a float: [`ScalarKind`] does.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Ty {
    lane_bits: u8,
    pointer: bool,
    /// Zero for anything but a vector.
    lanes: u16,
}

impl Ty {
    /// The widest scalar or lane.
    pub const MAX_BITS: u32 = 128;
    /// The longest vector.
    pub const MAX_LANES: u32 = 1024;

    pub const S1: Self = Self::scalar(1);
    pub const S8: Self = Self::scalar(8);
    pub const S16: Self = Self::scalar(16);
    pub const S32: Self = Self::scalar(32);
    pub const S64: Self = Self::scalar(64);
    pub const S128: Self = Self::scalar(128);

    pub const fn scalar(bits: u32) -> Self {
        assert!(bits >= 1 && bits <= Self::MAX_BITS);
        Self { lane_bits: bits as u8, pointer: false, lanes: 0 }
    }

    pub const fn pointer(bits: u32) -> Self {
        Self { pointer: true, ..Self::scalar(bits) }
    }

    /// `lanes` of this type's lane. LLVM has no vector of one lane: that is the lane itself.
    pub const fn with_lanes(self, lanes: u32) -> Self {
        assert!(lanes >= 1 && lanes <= Self::MAX_LANES);
        Self { lanes: if lanes == 1 { 0 } else { lanes as u16 }, ..self }
    }

    /// As many lanes as this type has, each a scalar of `bits`.
    pub const fn with_lane_bits(self, bits: u32) -> Self {
        Self { lanes: self.lanes, ..Self::scalar(bits) }
    }

    pub const fn lane(self) -> Self {
        self.with_lanes(1)
    }

    /// The number of lanes: 1 for a scalar or pointer.
    pub const fn lanes(self) -> u32 {
        if self.lanes == 0 { 1 } else { self.lanes as u32 }
    }

    pub const fn lane_bits(self) -> u32 {
        self.lane_bits as u32
    }

    pub const fn bits(self) -> u32 {
        self.lane_bits() * self.lanes()
    }

    /// The size in memory.
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    pub const fn is_vector(self) -> bool {
        self.lanes != 0
    }

    pub const fn is_scalar(self) -> bool {
        !self.pointer && !self.is_vector()
    }

    pub const fn is_pointer(self) -> bool {
        self.pointer && !self.is_vector()
    }

    /// Whether this is a pointer or a vector of pointers.
    pub const fn holds_pointers(self) -> bool {
        self.pointer
    }
}

/// What a scalar or a lane is said to hold, in releases after 22. It is kept beside a [`Ty`], as few
/// instructions depend on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ScalarKind {
    /// `s32`, which equals any scalar of its size.
    #[default]
    Any,
    Int,
    /// The IEEE format of its size.
    Float,
    BrainFloat,
    DoubleDouble,
    X87Float,
}

impl ScalarKind {
    /// Each kind, with what stands before the number of bits.
    pub(crate) const PREFIXES: [(Self, &str); 6] = [
        (Self::Any, "s"),
        (Self::Int, "i"),
        (Self::Float, "f"),
        (Self::BrainFloat, "bf"),
        (Self::DoubleDouble, "ppcf"),
        (Self::X87Float, "x86fp"),
    ];

    /// Whether LLVM takes two scalars of one size, and of these kinds, for the same type.
    pub fn matches(self, other: Self) -> bool {
        self == other || self == Self::Any || other == Self::Any
    }
}

impl Ty {
    pub(crate) fn write(self, out: &mut impl fmt::Write, kind: ScalarKind) -> fmt::Result {
        if self.is_vector() {
            write!(out, "<{} x ", self.lanes)?;
            self.lane().write(out, kind)?;
            out.write_str(">")
        } else if self.pointer {
            out.write_str("p0")
        } else {
            let prefix = ScalarKind::PREFIXES.iter().find(|&&(own, _)| own == kind);
            out.write_str(prefix.expect("every kind has a prefix").1)?;
            out.write_str(itoa::Buffer::new().format(self.lane_bits))
        }
    }
}

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.write(f, ScalarKind::Any)
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
