//! The rules for inputs that are partly undefined or poison. All targets share them.
//!
//! A result must cover every choice of the undefined bits, made afresh at each use. It may cover more.

use super::integer::{Integer, Sign, defined};
use super::{Wide, Word};

/// Poison spreads to the whole result, even through `& 0`.
#[cold]
pub(super) fn integer(operation: Integer, bits: u32, a: Wide, b: Wide) -> Wide {
    use Integer::*;
    if operation == DefinedBits {
        return Wide::new(a.bits & !a.unknown);
    }
    // Bytes of memory change places with their poison.
    if operation == ReverseBytes {
        let [bits, unknown] = [a.bits, a.unknown].map(|half| defined(operation, bits, half, 0));
        return Wide { bits, unknown };
    }
    if a.has_poison() || b.has_poison() {
        return Wide::POISON;
    }
    let either = a.unknown | b.unknown;
    let undefined = match operation {
        // A defined 0, or 1, decides its bit.
        And => either & (a.bits | a.unknown) & (b.bits | b.unknown),
        Or => either & !a.bits & !b.bits,
        Xor => either,
        // Carries go upwards only.
        Add | Sub | Mul | CarrylessMul => u128::MAX << either.trailing_zeros(),
        // These only move bits about, so the mask moves with them.
        ShiftLeft | ShiftRight(_) if b.unknown == 0 => defined(operation, bits, a.unknown, b.bits),
        Extend(_) | ReverseBits => defined(operation, bits, a.unknown, 0),
        Equal | NotEqual if (a.bits ^ b.bits) & !either != 0 => 0,
        // The order is sure if it is the same at both extremes.
        Less(Sign::Unsigned) | AtMost(Sign::Unsigned) => {
            defined(operation, bits, a.bits | a.unknown, b.bits)
                ^ defined(operation, bits, a.bits, b.bits | b.unknown)
        }
        _ => u128::MAX,
    };
    Wide::loose(defined(operation, bits, a.bits, b.bits), undefined)
}

impl Word {
    /// The first arm if this condition holds, else the second. The arms are clear above `bits`.
    #[inline]
    pub fn select(self, [first, second]: [Self; 2], bits: u32) -> Self {
        if self.unknown & 1 == 0 {
            return if self.bits & 1 != 0 { first } else { second };
        }
        if self.bits & 1 != 0 || first.poison() | second.poison() != 0 {
            return Wide::POISON.word(0).field(0, bits);
        }
        let unknown = first.unknown | second.unknown | (first.bits ^ second.bits);
        Self { bits: first.bits & !unknown, unknown }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::primitives::integer::Sign::{Signed, Unsigned};

    /// Every value of three bits, each with all the numbers that it stands for.
    fn partial_values() -> Vec<(Wide, Vec<u128>)> {
        let mut values = Vec::new();
        for (bits, unknown) in (0..8).flat_map(|bits| (0..8).map(move |unknown| (bits, unknown))) {
            if bits & unknown == 0 {
                let choices = (0..8).filter(|choice| choice & !unknown == bits).collect();
                values.push((Wide { bits, unknown }, choices));
            }
        }
        values
    }

    #[test]
    fn a_result_covers_every_choice_of_undefined_bits() {
        use Integer::*;
        let mut operations =
            vec![Add, Sub, Mul, CarrylessMul, And, Or, Xor, ShiftLeft, Equal, NotEqual];
        operations.extend([LeadingZeros, TrailingZeros, CountOnes, ReverseBits]);
        for signed in [
            MulHigh,
            Div,
            Rem,
            ShiftRight,
            Less,
            AtMost,
            AddOverflows,
            SubOverflows,
            MulOverflows,
            Extend,
        ] {
            operations.extend([signed(Signed), signed(Unsigned)]);
        }
        let values = partial_values();
        for operation in operations {
            for ((a, xs), (b, ys)) in values.iter().flat_map(|a| values.iter().map(move |b| (a, b)))
            {
                if a.unknown | b.unknown == 0 {
                    continue;
                }
                let result = integer(operation, 3, *a, *b);
                for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                    let wrong = (defined(operation, 3, x, y) ^ result.bits) & !result.unknown;
                    assert_eq!(wrong & 7, 0, "{operation:?} of {a:?} and {b:?}, as {x} and {y}");
                }
            }
        }
    }
}
