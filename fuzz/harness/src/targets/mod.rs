//! What the harness must know of each target. LLVM's passes for it are rows of `llvm/table.rs`.

mod aarch64;
mod wasm;
mod x86;

use mirdiff_mir::{Function, Inst, Target};

pub(crate) trait Hooks {
    /// The number of the local that a move reads or writes, if any.
    fn local(&self, function: &Function, inst: Inst) -> Option<i64>;

    /// The offset into the stack object that is operand `index` of an access.
    fn stack_offset(&self, function: &Function, inst: Inst, index: usize) -> i64;

    /// The options that `llc` needs for generated code.
    fn llc_args(&self) -> &'static [&'static str];

    fn pipeline_reach(&self) -> Reach;

    /// Names for the samples with which a build of `llc` is asked what it reads.
    fn sample_names(&self) -> SampleNames;
}

/// How far the models of a target go in LLVM's pipeline.
#[derive(Default)]
pub(crate) struct Reach {
    /// The options that lead through that part.
    pub args: &'static [&'static str],
    /// The first pass whose output has no model.
    pub ends_before: Option<&'static str>,
}

pub(crate) struct SampleNames {
    /// A class of 32 bits.
    pub class: &'static str,
    /// A wider class, and the index of its part that is in `class`.
    pub wide: Option<(&'static str, &'static str)>,
}

pub(crate) fn hooks(target: Target) -> &'static dyn Hooks {
    match target {
        Target::X86_64 => &x86::X86,
        Target::Wasm32 => &wasm::Wasm,
        Target::AArch64 => &aarch64::AArch64,
    }
}
