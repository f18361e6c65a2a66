//! What each target must provide. No hook has a default, so one that is missing is a compile error.
//!
//! A target's folder has a unit struct `Model`, which implements [`Hooks`] in `mod.rs`, [`TextHooks`]
//! in `text.rs` and [`VerifyHooks`] in `verify.rs`. Its `Opcode` implements [`OpcodeHooks`] in
//! `opcode.rs`. The data is in `registers.rs` and `table.rs`.

use crate::text::{Entry, Reader, Stop};
use crate::verify::Check;
use crate::{Cfg, Function, Inst, Opcode, Operand, RegisterFile, VerifyError};

/// The methods of [`crate::Target`] that have these names say what each means.
pub(crate) trait Hooks: TextHooks + VerifyHooks {
    const TRIPLE: &str;
    const BIG_ENDIAN_TRIPLE: Option<&str>;
    /// What the first part of a triple may be.
    const ARCHITECTURES: &[&str];
    const POINTER_BITS: u32;
    const ALLOCATES_REGISTERS: bool;
    const JUMP: Option<&str>;

    fn registers() -> &'static RegisterFile;
    fn own_opcodes() -> Vec<Opcode>;
}

pub(crate) trait OpcodeHooks {
    /// See [`Opcode::family`].
    fn family(&self) -> &'static str;
    /// See [`Function::is_move`].
    fn is_move(&self, function: &Function, operands: &[Operand]) -> bool;
    /// Where inputs 1 and 2 can be exchanged, but only with other changes: the opcode to use
    /// then, and the immediate for operand 3.
    fn mirrored(&self, operands: &[Operand]) -> Option<(Opcode, i64)>;
    /// See [`Opcode::without_side_defs`].
    fn without_side_defs(&self) -> Option<(Opcode, Operand)>;
}

pub(crate) trait TextHooks {
    /// Sees each entry of a function's header first. Returns whether it has dealt with it.
    fn read_entry(reader: &mut Reader<'_, '_>, entry: &Entry<'_>) -> Result<bool, Stop>;
    /// The opcode behind a name that is not in the table, because LLVM's builds differ in it.
    fn respelled_opcode(name: &str) -> Option<Opcode>;
    /// Completes a function that has been read.
    fn finish(reader: &mut Reader<'_, '_>) -> Result<(), Stop>;

    /// Prints the entries that [`Self::read_entry`] deals with.
    fn print_entries(out: &mut String, function: &Function);
    /// Prints, after an instruction, what LLVM's syntax has no place for.
    fn print_comment(out: &mut String, function: &Function, inst: Inst);
    /// For made-up IR, a head such as `i32 @f(float)`: of the callee that `user` names, or with no
    /// user of `function` itself. Nothing, if any type will do.
    fn ir_head(name: &str, function: &Function, user: Option<Inst>) -> Option<String>;
    /// For made-up IR, the type of the variable that `user` names. Nothing, if bytes will do.
    fn ir_variable_type(function: &Function, user: Inst) -> Option<&'static str>;
}

/// The rules that no [`crate::Desc`] can state. Operands are known to be of the right kinds.
pub(crate) trait VerifyHooks {
    /// Whether a number may stand for a register of inline assembly.
    const ASM_TAKES_NUMBERS: bool;

    /// Checks an instruction that is not generic.
    fn check_inst(function: &Function, inst: Inst) -> Check;
    /// Checks a function whose instructions and blocks are each valid.
    fn check_function(function: &Function, cfg: &Cfg) -> Result<(), VerifyError>;
}
