//! The instructions of AArch64's own that compute on typed registers.

use mirdiff_mir::targets::aarch64::Opcode::{self as Own, *};
use mirdiff_mir::{Opcode, Operand};

use crate::generic::{Generic, Lanes};
use crate::lower::{Builder, Decoded};
use crate::primitives::Place;
use crate::primitives::integer::{Integer, Sign};

const PAGE_OFFSET: u64 = 0xfff;
const NO_MODEL: &str = "the types have no model";

pub(super) fn lower(generic: &mut Generic<'_, '_>, own: Own, operands: &[Operand]) -> Decoded {
    let (ty, sign) =
        (generic.ty(0), Sign::of(matches!(own, SAddAcross | SAddPairs | SMulLong | SDot)));
    let (bits, count) = (ty.lane_bits(), ty.lanes() as usize);
    let lanes: Lanes = match own {
        Page => {
            let address = generic.decoder.address(&operands[1])?;
            Lanes::from_slice(&[generic
                .decoder
                .code
                .constant(bits, (address & !PAGE_OFFSET).into())])
        }
        AddPageOffset => {
            let (page, offset) =
                (generic.scalar(1), generic.decoder.address(&operands[2])? & PAGE_OFFSET);
            Lanes::from_slice(&[generic.decoder.code.with_number(
                Integer::Add,
                page,
                offset.into(),
            )])
        }
        // The sum has twice the width of a lane, and clears the rest of its register.
        SAddAcross | UAddAcross => {
            let lanes = widened(generic, sign, 1, bits.min(2 * generic.ty(1).lane_bits()));
            let sum = sums(&mut generic.decoder.code, &lanes, 1)?[0];
            let mut lanes = Lanes::from_elem(Builder::zero(bits), count);
            lanes[0] = generic.decoder.code.resize(Sign::Unsigned, sum, bits);
            lanes
        }
        SAddPairs | UAddPairs => {
            let lanes = widened(generic, sign, 1, bits);
            sums(&mut generic.decoder.code, &lanes, count)?
        }
        SMulLong | UMulLong => products(generic, sign, 1, bits),
        SDot | UDot => {
            let (start, products) =
                (widened(generic, sign, 1, bits), products(generic, sign, 2, bits));
            let sums = sums(&mut generic.decoder.code, &products, count)?;
            generic.apply(Opcode::Add, ty, &[&start, &sums])?
        }
        _ => {
            let [mask, set, clear] = [1, 2, 3].map(|index| widened(generic, sign, index, bits));
            let inverse: Lanes = mask.iter().map(|&lane| generic.decoder.code.not(lane)).collect();
            let set = generic.apply(Opcode::And, ty, &[&mask, &set])?;
            let clear = generic.apply(Opcode::And, ty, &[&inverse, &clear])?;
            generic.apply(Opcode::Or, ty, &[&set, &clear])?
        }
    };
    if (lanes.len(), lanes[0].bits()) != (count, bits) {
        return Err(NO_MODEL.into());
    }
    generic.define(0, &lanes)
}

/// Operand `index`, with each lane extended to `bits`.
fn widened(generic: &mut Generic<'_, '_>, sign: Sign, index: usize, bits: u32) -> Lanes {
    generic
        .input(index)
        .into_iter()
        .map(|lane| generic.decoder.code.resize(sign, lane, bits))
        .collect()
}

/// The wide products of operand `first` and the next.
fn products(generic: &mut Generic<'_, '_>, sign: Sign, first: usize, bits: u32) -> Lanes {
    let (a, b) = (widened(generic, sign, first, bits), widened(generic, sign, first + 1, bits));
    a.into_iter().zip(b).map(|(a, b)| generic.decoder.code.binary(Integer::Mul, a, b)).collect()
}

/// Each of `count` lanes is the sum of its share of the input's.
fn sums(code: &mut Builder, input: &[Place], count: usize) -> Decoded<Lanes> {
    if !input.len().is_multiple_of(count) {
        return Err(NO_MODEL.into());
    }
    let sum = |share: &[Place]| {
        share[1..].iter().fold(share[0], |sum, &lane| code.binary(Integer::Add, sum, lane))
    };
    Ok(input.chunks(input.len() / count).map(sum).collect())
}
