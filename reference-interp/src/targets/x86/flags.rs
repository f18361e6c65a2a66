//! `$eflags`, flag by flag. The adjust flag is left out: no modelled instruction reads it.
//!
//! MIR shows an instruction that sets some flags as writing all of `$eflags`, so a pass may clobber
//! those that the processor would keep. Here they are undefined, like those that the manual leaves so.
//!
//! A flag is computed only if something may read it. That is found by looking ahead, and never from a
//! `dead` mark, which the pass under test may have got wrong. It goes into the register only for a reader
//! in another block, or one that takes the register whole.

use mirdiff_mir::targets::x86::{EFLAGS, Info, Place as Where};
use mirdiff_mir::{Function, Inst, Opcode, Operand, Traits};

use super::{Operation, Step};
use crate::lower::Builder;
use crate::primitives::Place;
use crate::primitives::integer::Integer;

#[derive(Clone, Copy)]
pub(super) enum Flag {
    Carry,
    Parity,
    Zero,
    Sign,
    Overflow,
}

impl Flag {
    pub const ALL: [Self; 5] = [Self::Carry, Self::Parity, Self::Zero, Self::Sign, Self::Overflow];

    /// Its position in the register.
    fn bit(self) -> u32 {
        [0, 2, 6, 7, 11][self as usize]
    }
}

/// One bit for each [`Flag`].
#[derive(Clone, Copy, Default)]
pub(super) struct FlagSet(u8);

impl FlagSet {
    const ALL: Self = Self::of(&Flag::ALL);

    const fn of(mut flags: &[Flag]) -> Self {
        let mut set = 0;
        while let [first, rest @ ..] = flags {
            (set, flags) = (set | 1 << *first as u8, rest);
        }
        Self(set)
    }

    fn has(self, flag: Flag) -> bool {
        self.0 >> flag as u8 & 1 != 0
    }

    fn add(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

/// The flags that one instruction sets. Any that it leaves out are undefined.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    wanted: FlagSet,
    /// Those of them that must be in the register.
    stored: FlagSet,
    values: [Option<Place>; 5],
}

impl Flags {
    pub fn is_empty(&self) -> bool {
        self.wanted.0 == 0
    }

    /// Computes `flag`, if anything reads it.
    #[inline]
    pub fn set(
        &mut self,
        code: &mut Builder,
        flag: Flag,
        compute: impl FnOnce(&mut Builder) -> Place,
    ) {
        if self.wanted.has(flag) {
            code.keep_result();
            let value = compute(code);
            self.values[flag as usize] = Some(code.extract(value));
            code.keep_result();
        }
    }

    pub fn clear(&mut self, flags: &[Flag]) {
        for &flag in flags {
            self.values[flag as usize] = Some(Builder::zero(1));
        }
    }

    /// Sets the zero, sign and parity flags of a result.
    #[inline]
    pub fn describe(&mut self, code: &mut Builder, result: Place) {
        self.set(code, Flag::Zero, |code| code.is_zero(result));
        self.set(code, Flag::Sign, |_| result.sign());
        self.set(code, Flag::Parity, |code| {
            let ones = code.unary(Integer::CountOnes, result.field(0, 8));
            code.not(ones.field(0, 1))
        });
    }

    /// Makes the flags that have been set undefined, if a condition holds.
    pub fn forget_if(
        &mut self,
        code: &mut Builder,
        flags: &[Flag],
        condition: impl FnOnce(&mut Builder) -> Place,
    ) {
        if !flags.iter().any(|&flag| self.wanted.has(flag)) {
            return;
        }
        let condition = condition(code);
        for &flag in flags {
            if let Some(value) = self.values[flag as usize] {
                self.set(code, flag, |code| code.unless(condition, Builder::undefined, value));
            }
        }
    }
}

/// The flags that each pair of condition codes tests. The second of a pair is the opposite of the first.
fn tested(code: i64) -> &'static [Flag] {
    use Flag::*;
    let pairs: [&[Flag]; 8] = [
        &[Overflow],
        &[Carry],
        &[Zero],
        &[Carry, Zero],
        &[Sign],
        &[Parity],
        &[Sign, Overflow],
        &[Sign, Overflow, Zero],
    ];
    pairs[(code >> 1 & 7) as usize]
}

fn condition_code(info: &Info, operands: &[Operand]) -> Option<i64> {
    if !matches!(
        info.op,
        Operation::SetCc | Operation::Cmov | Operation::JumpIf | Operation::CallIf
    ) {
        return None;
    }
    match info.inputs.last()?.place {
        Where::Imm(index, _) => operands[usize::from(index)].as_imm(),
        _ => None,
    }
}

/// Whether `inst` overwrites the register, other than by computing flags.
pub(super) fn are_clobbered(function: &Function, inst: Inst) -> bool {
    let info =
        if let Opcode::X86(opcode) = function.opcode(inst) { Some(opcode.info()) } else { None };
    // If the run goes on after this, no call was made.
    if info.is_some_and(|info| info.op == Operation::CallIf) {
        return false;
    }
    let computes = info.is_some_and(|info| info.writes_flags);
    function.operands(inst).iter().any(|operand| match *operand {
        Operand::Reg(reg) => !computes && reg.is_def() && reg.phys() == Some(EFLAGS),
        Operand::RegMask(mask) => !function.registers().preserves(mask, EFLAGS),
        _ => false,
    })
}

/// What becomes of the flags from one instruction on.
#[derive(Default)]
struct Readers {
    by_name: FlagSet,
    as_a_whole: bool,
    leave_the_block: bool,
}

fn readers(function: &Function, first: Option<Inst>) -> Readers {
    let mut readers = Readers::default();
    for inst in std::iter::successors(first, |&inst| function.next_inst(inst)) {
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        let info = if let Opcode::X86(opcode) = opcode { Some(opcode.info()) } else { None };
        match info {
            Some(info) if info.reads_flags => {
                readers.by_name.add(FlagSet::of(
                    condition_code(info, operands).map_or(&[Flag::Carry], tested),
                ));
            }
            Some(info) if !matches!(info.op, Operation::Call | Operation::Return) => {}
            _ if opcode.is(Traits::DEBUG) => {}
            _ => {
                let mut regs = operands.iter().filter_map(Operand::as_reg);
                readers.as_a_whole |= regs.any(|reg| !reg.is_def() && reg.phys() == Some(EFLAGS));
            }
        }
        if info.is_some_and(|info| info.writes_flags) || are_clobbered(function, inst) {
            return readers;
        }
        readers.leave_the_block |= opcode.is(Traits::BRANCH) || opcode == Opcode::InlineAsmBr;
    }
    Readers { leave_the_block: true, ..readers }
}

fn read_across_blocks(function: &Function) -> FlagSet {
    let mut read = FlagSet::default();
    for &block in function.blocks() {
        let readers = readers(function, function.first_inst(block));
        read.add(if readers.as_a_whole { FlagSet::ALL } else { readers.by_name });
    }
    read
}

impl Step<'_, '_> {
    /// The flags that this instruction has to compute.
    pub(super) fn wanted_flags(&mut self) -> Flags {
        let function = self.decoder.function;
        let readers = readers(function, function.next_inst(self.inst));
        let mut stored = if readers.as_a_whole { FlagSet::ALL } else { FlagSet::default() };
        if readers.leave_the_block {
            stored.add(
                *self.x86.read_across_blocks.get_or_insert_with(|| read_across_blocks(function)),
            );
        }
        if self.decoder.is_watched {
            stored.add(readers.by_name);
        }
        let mut wanted = stored;
        wanted.add(readers.by_name);
        Flags { wanted, stored, values: [None; 5] }
    }

    pub(super) fn set_flags(&mut self, mut flags: Flags) {
        if self.decoder.is_watched || flags.stored.0 != 0 {
            let register = self.decoder.physical(EFLAGS);
            self.decoder.code.fill(register, &[]);
        }
        for flag in Flag::ALL.into_iter().filter(|&flag| flags.wanted.has(flag)) {
            let value =
                *flags.values[flag as usize].get_or_insert_with(|| self.decoder.code.undefined(1));
            if flags.stored.has(flag) {
                let register = self.decoder.physical(EFLAGS);
                self.decoder.code.deposit(register.field(flag.bit(), 1), value);
            }
        }
        self.x86.flags = flags;
    }

    /// For an instruction that leaves all flags undefined.
    pub(super) fn lose_flags(&mut self) {
        let flags = self.wanted_flags();
        self.set_flags(flags);
    }

    pub(super) fn flag(&mut self, flag: Flag) -> Place {
        match self.x86.flags.values[flag as usize] {
            Some(value) if self.x86.flags.wanted.has(flag) => value,
            _ => {
                let register = self.decoder.physical(EFLAGS);
                self.decoder.code.extract(register.field(flag.bit(), 1))
            }
        }
    }

    /// A bit, and what it is if the instruction's condition holds.
    pub(super) fn condition(&mut self, info: &Info) -> (Place, bool) {
        let code = condition_code(info, self.operands).expect("verified");
        let flags = tested(code);
        let mut holds = self.flag(flags[0]);
        for &flag in &flags[1..] {
            let (value, operation) = (
                self.flag(flag),
                if let Flag::Overflow = flag { Integer::Xor } else { Integer::Or },
            );
            holds = self.decoder.code.binary(operation, holds, value);
        }
        (holds, code & 1 == 0)
    }
}
