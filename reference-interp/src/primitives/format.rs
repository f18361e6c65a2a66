//! The IEEE formats of 16, 32 and 64 bits. Every value of each is exactly an `f64`.

use half::f16;

use crate::value::mask;

/// A format, by its width.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Format(pub u32);

impl Format {
    pub fn is_modelled(bits: u32) -> bool {
        matches!(bits, 16 | 32 | 64)
    }

    fn fraction_bits(self) -> u32 {
        match self.0 {
            16 => 10,
            32 => 23,
            _ => 52,
        }
    }

    pub fn sign(self) -> u128 {
        1 << (self.0 - 1)
    }

    pub fn quiet(self) -> u128 {
        1 << (self.fraction_bits() - 1)
    }

    pub fn infinity(self) -> u128 {
        mask(self.0 - 1) & !mask(self.fraction_bits())
    }

    pub fn is_nan(self, bits: u128) -> bool {
        bits & !self.sign() > self.infinity()
    }

    pub fn is_signalling(self, bits: u128) -> bool {
        self.is_nan(bits) && bits & self.quiet() == 0
    }

    pub fn is_subnormal(self, bits: u128) -> bool {
        bits & self.infinity() == 0 && bits & !self.sign() != 0
    }

    pub fn is_quiet_nan(self, bits: u128) -> bool {
        self.is_nan(bits) && !self.is_signalling(bits)
    }

    pub fn decode(self, bits: u128) -> f64 {
        match self.0 {
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits as u64),
        }
    }

    /// Rounds to nearest, ties to even.
    pub fn encode(self, value: f64) -> u128 {
        match self.0 {
            16 => {
                // Rounding to odd on the way keeps the second rounding from meeting a false tie.
                let near = value as f32;
                let error = value.abs() - f64::from(near.abs());
                let odd = to_odd(near.to_bits().into(), if near.is_finite() { error } else { 0.0 });
                f16::from_f32(f32::from_bits(odd as u32)).to_bits().into()
            }
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits().into(),
        }
    }

    /// `a * b + c` such that [`Self::encode`] then rounds it correctly.
    pub fn fused_multiply_add(self, a: f64, b: f64, c: f64) -> f64 {
        if self.0 == 64 {
            return libm::fma(a, b, c);
        }
        // The product of two narrow floats is exact, and Knuth's two-sum gives the error of the sum.
        let (product, sum) = (a * b, a * b + c);
        let from_c = sum - product;
        let error = (product - (sum - from_c)) + (c - from_c);
        f64::from_bits(to_odd(
            sum.to_bits(),
            if sum.is_finite() { error * sum.signum() } else { 0.0 },
        ))
    }
}

/// The odd one of the two floats around a magnitude that `bits` falls short of by `error`.
fn to_odd(bits: u64, error: f64) -> u64 {
    match bits & 1 {
        0 if error > 0.0 => bits + 1,
        0 if error < 0.0 => bits - 1,
        _ => bits,
    }
}
