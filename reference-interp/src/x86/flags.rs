//! `$eflags`, flag by flag. The adjust flag is left out: no modelled instruction reads it.
//!
//! MIR shows an instruction that sets some flags as writing all of `$eflags`, so a pass may clobber
//! those that the processor would keep. Here they are undefined, like those that the manual leaves so.

use super::Word;
use crate::program::Slot;
use crate::{Machine, Value};

pub(super) const CARRY: u64 = 1;
pub(super) const PARITY: u64 = 1 << 2;
pub(super) const ZERO: u64 = 1 << 6;
pub(super) const SIGN: u64 = 1 << 7;
pub(super) const OVERFLOW: u64 = 1 << 11;
const ALL: u64 = CARRY | PARITY | ZERO | SIGN | OVERFLOW;

/// The flags that an instruction sets. By default it leaves all unspecified.
#[derive(Clone, Copy, Default)]
pub(super) struct Flags {
    set: u64,
    specified: u64,
    /// Specified, but by undefined inputs.
    vague: u64,
}

impl Flags {
    /// The zero, sign and parity flags of a result of `bits` bits.
    pub fn of(result: Word, bits: u32) -> Self {
        let Word { bits: value, undef } = result.truncated(bits);
        Self::default()
            .with(ZERO, value == 0, undef != 0 && value & !undef == 0)
            .with(SIGN, value >> (bits - 1) != 0, undef >> (bits - 1) != 0)
            .with(PARITY, (value as u8).count_ones().is_multiple_of(2), undef as u8 != 0)
    }

    /// Specifies each of `flags`.
    pub fn with(self, flags: u64, is_set: bool, is_vague: bool) -> Self {
        Self {
            set: self.set | (flags * u64::from(is_set)),
            specified: self.specified | flags,
            vague: self.vague | (flags * u64::from(is_vague)),
        }
    }

    /// Sets `flag` to bit `index` of `word`.
    pub fn with_bit(self, flag: u64, word: Word, index: u32) -> Self {
        self.with(flag, word.bits >> index & 1 != 0, word.undef >> index & 1 != 0)
    }

    pub fn without(self, flag: u64) -> Self {
        Self { set: self.set & !flag, specified: self.specified & !flag, ..self }
    }
}

/// 1 if the condition with this code holds, else 0.
pub(super) fn condition(flags: Word, code: u64) -> Word {
    let has = |flag| flags.bits & flag != 0;
    let is_less = has(SIGN) != has(OVERFLOW);
    let (read, holds) = match code >> 1 & 7 {
        0 => (OVERFLOW, has(OVERFLOW)),
        1 => (CARRY, has(CARRY)),
        2 => (ZERO, has(ZERO)),
        3 => (CARRY | ZERO, has(CARRY | ZERO)),
        4 => (SIGN, has(SIGN)),
        5 => (PARITY, has(PARITY)),
        6 => (SIGN | OVERFLOW, is_less),
        _ => (SIGN | OVERFLOW | ZERO, is_less || has(ZERO)),
    };
    Word { bits: u64::from(holds) ^ code & 1, undef: u64::from(flags.undef & read != 0) }
}

impl Machine {
    #[inline]
    pub(super) fn set_flags(&mut self, slot: Slot, flags: Flags) {
        let mut value = Value::from(Word { bits: flags.set, undef: flags.vague });
        let unspecified = u128::from(ALL & !flags.specified);
        if unspecified != 0 {
            value = value.blend(unspecified, self.undefined(unspecified));
        }
        self.slots[slot] = value;
    }
}
