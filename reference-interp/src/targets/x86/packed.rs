//! Operations on the lanes of `xmm` registers.

use mirdiff_mir::Opcode;
use mirdiff_mir::targets::x86::Packed::{self, *};

use super::{Values, sse};
use crate::generic::Lane;
use crate::lower::{Builder, Decoded};
use crate::primitives::Place;
use crate::primitives::integer::{Integer, Sign};

/// The result, of at most `result_bits`, for lanes of `bits`.
pub(super) fn lower(
    code: &mut Builder,
    operation: Packed,
    bits: u32,
    inputs: &[Place],
    result_bits: u32,
) -> Decoded<Place> {
    let (a, b, count) = (inputs[0], inputs[inputs.len().min(2) - 1], 128 / bits);
    let immediate = code.known(inputs[inputs.len() - 1]).unwrap_or(0) as u32;
    let lane = |vector: Place, index: u32| vector.field(index * bits, bits);
    // Two bits of the immediate choose each of four lanes.
    let chosen = |index: u32| immediate >> (2 * (index % 4)) & 3;
    let bytes = 8 * immediate.min(16);
    let pieces: Values = match operation {
        Each(_) | Compare(_) | WideMul | ShiftLeft | ShiftRight | ShiftRightSigned => {
            return arithmetic(code, operation, bits, [a, b]);
        }
        BytesLeft => [Builder::zero(bytes), a.field(0, 128 - bytes)].into_iter().collect(),
        BytesRight => [a.above(bytes), Builder::zero(bytes)].into_iter().collect(),
        InterleaveLow => (0..count / 2).flat_map(|at| [lane(a, at), lane(b, at)]).collect(),
        InterleaveHigh => (count / 2..count).flat_map(|at| [lane(a, at), lane(b, at)]).collect(),
        NarrowSigned | NarrowUnsigned => {
            let opcode =
                if operation == NarrowSigned { Opcode::TruncSSatS } else { Opcode::TruncSSatU };
            let lanes =
                [a, b].into_iter().flat_map(|input| (0..count).map(move |at| lane(input, at)));
            lanes
                .map(|wide| Lane::new(opcode, bits / 2, &[wide]).lower(code))
                .collect::<Decoded<_>>()?
        }
        ShuffleLow => (0..count).map(|at| lane(a, if at < 4 { chosen(at) } else { at })).collect(),
        ShuffleHigh => {
            (0..count).map(|at| lane(a, if at < 4 { at } else { 4 + chosen(at) })).collect()
        }
        ShuffleBoth => (0..count).map(|at| lane(if at < 2 { a } else { b }, chosen(at))).collect(),
        Signs => (0..count).map(|at| lane(a, at).sign()).collect(),
        Insert => {
            let replaced = immediate % count;
            (0..count).map(|at| if at == replaced { lane(b, 0) } else { lane(a, at) }).collect()
        }
        MergeLow => [lane(b, 0), a.above(bits)].into_iter().collect(),
        Extract => return Ok(code.extract(lane(a, immediate % count))),
        Lowest => return Ok(code.extract(lane(a, 0))),
        Highest => return Ok(code.extract(lane(a, count - 1))),
        LowestToInt => return Ok(sse::to_integer(code, lane(a, 0), result_bits)),
    };
    Ok(code.concat(&pieces))
}

fn arithmetic(
    code: &mut Builder,
    operation: Packed,
    bits: u32,
    [a, b]: [Place; 2],
) -> Decoded<Place> {
    let mut results = Values::new();
    let shifts = matches!(operation, ShiftLeft | ShiftRight | ShiftRightSigned);
    let count = shifts.then(|| shift_count(code, b, bits));
    for start in (0..128).step_by(bits as usize) {
        let (x, y) = (a.field(start, bits), count.unwrap_or_else(|| b.field(start, bits)));
        results.push(match operation {
            Each(opcode) => Lane::new(opcode, bits, &[x, y]).lower(code)?,
            Compare(predicate) => {
                let holds = code.compare(predicate, x, y);
                code.resize(Sign::Signed, holds, bits)
            }
            WideMul => {
                let [x, y] =
                    [x, y].map(|lane| code.resize(Sign::Unsigned, lane.field(0, bits / 2), bits));
                code.binary(Integer::Mul, x, y)
            }
            ShiftLeft => code.binary(Integer::ShiftLeft, x, y),
            _ => code.binary(Integer::ShiftRight(Sign::of(operation == ShiftRightSigned)), x, y),
        });
    }
    Ok(code.concat(&results))
}

/// An immediate or the low half of a register, as a lane that is at most its own width.
fn shift_count(code: &mut Builder, count: Place, bits: u32) -> Place {
    let count = count.field(0, count.bits().min(64));
    let (is_too_far, width) = (code.reaches(count, bits), code.constant(bits, bits.into()));
    let count = code.resize(Sign::Unsigned, count, bits);
    code.select(is_too_far, width, count)
}
