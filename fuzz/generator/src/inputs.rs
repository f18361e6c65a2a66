//! Chooses the arguments on which two functions are likeliest to differ.

use mirdiff_interp::{Input, Param};
use mirdiff_mir::{Function, Operand};
use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, SeedableRng};

use crate::numbers::{self, ones};
use crate::source::Choose;

/// An endless, repeatable series of inputs: boundary values, equal arguments, and the functions'
/// own constants and their neighbours.
pub struct InputChooser {
    rng: Xoshiro256PlusPlus,
    pointer_bits: u32,
    constants: Vec<u128>,
    /// A bit for each width that the code computes in: an argument may be cut down to any of them.
    widths: u128,
    has_floats: bool,
    chosen: u64,
}

impl InputChooser {
    pub fn new(seed: u64, functions: &[&Function]) -> Self {
        let mut chooser = Self {
            rng: Xoshiro256PlusPlus::seed_from_u64(seed),
            pointer_bits: functions[0].target().pointer_bits(),
            constants: Vec::with_capacity(4 * functions[0].inst_count()),
            widths: 0,
            has_floats: false,
            chosen: 0,
        };
        for function in functions {
            for inst in function.all_insts() {
                chooser.note_constants(function.operands(inst));
            }
        }
        for data in functions[0].vregs().map(|reg| functions[0].vreg(reg)) {
            chooser.widths |=
                data.ty.map_or(1 << 7 | 1 << 15 | 1 << 31, |ty| 1 << (ty.lane_bits() - 1));
        }
        chooser
    }

    fn note_constants(&mut self, operands: &[Operand]) {
        for operand in operands {
            if let Operand::Imm(value) = *operand {
                self.constants.push(value as u128);
            } else if let Operand::Int(value) | Operand::Float(value) = *operand {
                self.constants.push(value.unsigned());
                self.has_floats |= matches!(operand, Operand::Float(_));
            }
        }
    }

    /// Overwrites `input` with the next of the series.
    pub fn next(&mut self, params: &[Param], input: &mut Input) {
        // The seed's low bits say how ordinary the values in memory are, and the arguments follow:
        // real code gets far only on small counts and aligned pointers, and any may be either.
        const ORDINARINESS: [u64; 8] = [0, 1, 0, 2, 1, 0, 1, 3];
        let level = ORDINARINESS[(self.chosen % 8) as usize];
        let is_ordinary = level >= 2;
        self.chosen += 1;
        input.seed = u64::from(self.rng.next_u32() >> 16) << 2 | level;
        input.args.clear();
        for param in params {
            let value = match param.ty {
                Some(ty) if ty.is_pointer() => self.pointer(&input.args),
                None if is_ordinary && param.bits == self.pointer_bits && !self.rng.one_in(4) => {
                    if self.rng.one_in(3) {
                        16 * self.rng.below(4) as u128
                    } else {
                        self.pointer(&input.args)
                    }
                }
                None if is_ordinary => self.rng.below(9) as u128,
                _ if !input.args.is_empty() && self.rng.one_in(6) => self.rng.pick(&input.args),
                Some(ty) if ty.is_vector() => {
                    let (bits, splat) = (ty.lane_bits(), self.rng.one_in(4));
                    let first = self.number(bits);
                    let mut lanes = first;
                    for _ in 1..ty.lanes() {
                        lanes = lanes << bits | if splat { first } else { self.number(bits) };
                    }
                    lanes
                }
                _ => self.scalar(param.bits),
            };
            input.args.push(value & ones(param.bits));
        }
    }

    fn pointer(&mut self, earlier: &[u128]) -> u128 {
        match self.rng.below(16) {
            0..=2 if !earlier.is_empty() => {
                self.rng.pick(earlier).wrapping_add(self.rng.pick(&[0, 0, 4, 8, 16]))
            }
            3 => self.number(self.pointer_bits),
            _ => self.rng.bits(self.pointer_bits - 2) & !0xff | 0x100,
        }
    }

    /// A number at the argument's width, or at a narrower one that the code uses.
    fn scalar(&mut self, bits: u32) -> u128 {
        let mut widths = self.widths & ones(bits) & !1 | 1 << (bits - 1);
        for _ in 0..self.rng.below(widths.count_ones() as usize) {
            widths &= widths - 1;
        }
        let width = widths.trailing_zeros() + 1;
        let above = if self.rng.one_in(2) { self.rng.bits(128) & !ones(width) } else { 0 };
        above | self.number(width)
    }

    fn number(&mut self, bits: u32) -> u128 {
        let is_float_width = matches!(bits, 16 | 32 | 64);
        match self.rng.below(12) {
            0..=2 if !self.constants.is_empty() => {
                let constant = self.rng.pick(&self.constants);
                numbers::related(&mut self.rng, constant, bits)
            }
            3..=5 => self.rng.bits(bits),
            6 if is_float_width => numbers::float(&mut self.rng, bits),
            9.. if is_float_width && self.has_floats => numbers::float(&mut self.rng, bits),
            _ => numbers::integer(&mut self.rng, bits),
        }
    }
}
