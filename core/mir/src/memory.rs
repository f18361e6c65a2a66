//! Memory operands: what an instruction claims about the memory that it touches.

use crate::{ScalarKind, StackSlot, Text, Ty, named_enum};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct AccessFlags: u8 {
        const VOLATILE = 1 << 0;
        const NON_TEMPORAL = 1 << 1;
        const DEREFERENCEABLE = 1 << 2;
        const INVARIANT = 1 << 3;
        const LOAD = 1 << 4;
        const STORE = 1 << 5;
    }
}

impl AccessFlags {
    /// Each flag with its keyword, in the order that MIR demands.
    pub(crate) const KEYWORDS: [(Self, &str); 6] = [
        (Self::VOLATILE, "volatile"),
        (Self::NON_TEMPORAL, "non-temporal"),
        (Self::DEREFERENCEABLE, "dereferenceable"),
        (Self::INVARIANT, "invariant"),
        (Self::LOAD, "load"),
        (Self::STORE, "store"),
    ];
}

named_enum! {
    pub enum Ordering {
        Unordered = "unordered",
        Monotonic = "monotonic",
        Acquire = "acquire",
        Release = "release",
        AcquireRelease = "acq_rel",
        Sequential = "seq_cst",
    }
}

/// The object that an access is said to touch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Pointee {
    Unknown,
    Stack(StackSlot),
    /// The constant pool, the GOT or a jump table, none of which ever changes.
    Constant(Text),
    /// A value of the IR module, or anything else that only LLVM can read.
    Other(Text),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemOperand {
    pub flags: AccessFlags,
    /// Set on atomic accesses.
    pub ordering: Option<Ordering>,
    /// The ordering of a compare-and-exchange that fails.
    pub failure_ordering: Option<Ordering>,
    /// Whether an atomic access is ordered only against signal handlers of its own thread.
    pub is_single_thread: bool,
    /// `None` if the size is unknown.
    pub ty: Option<Ty>,
    pub kind: ScalarKind,
    pub pointee: Pointee,
    /// From the start of the pointee.
    pub offset: i64,
    /// Of the start of the pointee, in bytes; [`Self::align`] is that of the access.
    pub base_align: u32,
    pub address_space: u16,
    /// From `!range`: a loaded value outside this half-open, wrapping range is poison.
    /// It is the smallest that covers all the intervals, which [`crate::Context::ranges`] lists.
    pub range: Option<(i64, i64)>,
    /// References to the IR module's metadata.
    pub metadata: Option<Text>,
}

impl MemOperand {
    /// A plain access of `ty` at an address that is a multiple of `align`.
    pub fn new(flags: AccessFlags, ty: Ty, align: u32) -> Self {
        Self {
            flags,
            ordering: None,
            failure_ordering: None,
            is_single_thread: false,
            ty: Some(ty),
            kind: ScalarKind::Any,
            pointee: Pointee::Unknown,
            offset: 0,
            base_align: align,
            address_space: 0,
            range: None,
            metadata: None,
        }
    }

    /// The alignment that the accessed address is claimed to have.
    pub fn align(&self) -> u32 {
        1 << (u64::from(self.base_align) | self.offset as u64).trailing_zeros().min(31)
    }

    /// Whether the access is observable: volatile, or atomic in any ordering.
    pub fn is_ordered(&self) -> bool {
        self.flags.contains(AccessFlags::VOLATILE) || self.ordering.is_some()
    }

    /// Whether this reads memory that is always there and never changes.
    pub fn is_invariant_load(&self) -> bool {
        let claimed = self.flags.contains(AccessFlags::INVARIANT | AccessFlags::DEREFERENCEABLE);
        (claimed || matches!(self.pointee, Pointee::Constant(_)))
            && !self.flags.contains(AccessFlags::STORE)
            && !self.is_ordered()
    }
}
