//! The types of generic virtual registers.

use std::fmt;

/// A scalar, a pointer in address space 0, or a fixed vector of either.
///
/// As in LLVM, the type does not say whether a scalar holds an integer or a float.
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

impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            write!(f, "<{} x {}>", self.lanes, self.lane())
        } else if self.pointer {
            f.write_str("p0")
        } else {
            f.write_str("s")?;
            f.write_str(itoa::Buffer::new().format(self.lane_bits))
        }
    }
}

impl fmt::Debug for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
