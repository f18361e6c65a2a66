//! The ways in which MIR text differs after LLVM 22.

bitflags::bitflags! {
    /// The newer forms that a file uses, or that an `llc` reads. Each arrived on its own, so a build
    /// from between two releases may have any of them.
    ///
    /// A function is the same in memory whichever form it was read from. The printer chooses.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
    pub struct Syntax: u8 {
        /// `float f0x3DCCCCCD`: a literal has the bits of its own type, not those of a `double`.
        const FLOAT_BITS = 1 << 0;
        /// `i32` and `f32` beside `s32`.
        const TYPED_SCALARS = 1 << 1;
        /// The instruction flag `lr-split`.
        const LR_SPLIT = 1 << 2;
        /// `regdef:GR32` for a flag word of inline asm.
        const ASM_WORDS = 1 << 3;
        /// `G_CTLZ_ZERO_POISON` and `G_CTTZ_ZERO_POISON`.
        const ZERO_POISON = 1 << 4;
        /// `SUBREG_TO_REG` has no immediate.
        const BARE_SUBREG_TO_REG = 1 << 5;
        /// `split-from` and `assigned-phys` in the list of registers.
        const ASSIGNMENTS = 1 << 6;
        /// `G_CTLS` and the other opcodes that 22 lacks.
        const NEW_OPCODES = 1 << 7;
    }
}

impl Syntax {
    /// The last release that has none of these forms.
    pub const LAST_PLAIN_RELEASE: u32 = 22;

    pub const fn of_release(release: u32) -> Self {
        if release > Self::LAST_PLAIN_RELEASE { Self::all() } else { Self::empty() }
    }
}

/// The names of opcodes under [`Syntax::ZERO_POISON`].
pub(super) const ZERO_POISON_NAMES: [(crate::Opcode, &str); 2] = [
    (crate::Opcode::CtlzZeroUndef, "G_CTLZ_ZERO_POISON"),
    (crate::Opcode::CttzZeroUndef, "G_CTTZ_ZERO_POISON"),
];
