//! How the values of one run depend on its input, and the way back from a value to a part of that input.

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

use crate::primitives::Word;
use crate::primitives::integer::{Integer, Sign, defined};
use crate::{Read, Supplier};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Node(u32);
entity_impl!(Node, "node");

/// At most 64 bits of an input.
#[derive(Clone, Copy)]
pub(super) enum Leaf {
    Argument { index: usize, shift: u32 },
    Read(Read),
}

/// The content of a slot, and where it came from if the input has a say in it.
#[derive(Clone, Copy, Default)]
pub(super) struct Traced {
    pub value: u64,
    pub node: Option<Node>,
}

#[derive(Clone, Copy)]
pub(super) enum Step {
    Leaf(Leaf),
    Compute {
        operation: Integer,
        bits: u32,
        inputs: [Traced; 2],
    },
    /// The bits of `base`, but for `bits` of them from `at` on, which are those of `field` from `offset` on.
    Splice {
        base: Option<Node>,
        field: Option<Node>,
        at: u32,
        offset: u32,
        bits: u32,
    },
}

/// That the bits of a node in `care` be those of `value`.
pub(super) struct Wish {
    pub node: Node,
    pub value: u64,
    pub care: u64,
    /// Whether no run has met its goal yet.
    pub is_first: bool,
}

/// Each step with the value that it had. A step comes after its inputs.
#[derive(Default)]
pub(super) struct Graph(PrimaryMap<Node, (Step, u64)>);

impl Graph {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    pub fn add(&mut self, step: Step, value: u64) -> Node {
        self.0.push((step, value))
    }

    /// A call overwrites more registers than it returns values in, so a result counts only if it is used.
    pub fn reads(&self) -> impl Iterator<Item = Read> + '_ {
        let mut is_used = SecondaryMap::new();
        for (step, _) in self.0.values() {
            let inputs = match *step {
                Step::Leaf(_) => [None; 2],
                Step::Compute { inputs, .. } => inputs.map(|input| input.node),
                Step::Splice { base, field, .. } => [base, field],
            };
            inputs.into_iter().flatten().for_each(|input| is_used[input] = true);
        }
        self.0.iter().filter_map(move |(node, (step, _))| match *step {
            Step::Leaf(Leaf::Read(read))
                if is_used[node] || matches!(read.from, Supplier::Memory { .. }) =>
            {
                Some(read)
            }
            _ => None,
        })
    }

    /// A leaf, and a value for it that should make the bits of `node` in `care` those of `wanted`.
    /// Where either input of a step would do, the bits of `choices` decide in turn.
    pub fn solve(
        &self,
        mut node: Node,
        mut wanted: u64,
        mut care: u64,
        choices: u32,
    ) -> Option<(Leaf, u64)> {
        const MOST_STEPS: usize = 200;
        let mut choices = crate::hash::mix(choices.into(), 0);
        for _ in 0..MOST_STEPS {
            let (step, value) = self.0[node];
            let target = value & !care | wanted & care;
            if target == value {
                return None;
            }
            (node, wanted, care) = match step {
                Step::Leaf(leaf) => return Some((leaf, target)),
                Step::Splice { base, field, at, offset, bits } => {
                    let mask = Word::mask(bits) << at;
                    if (target ^ value) & mask != 0 {
                        (field?, wanted >> at << offset, (care & mask) >> at << offset)
                    } else {
                        (base?, wanted, care & !mask)
                    }
                }
                Step::Compute { operation, bits, inputs } => {
                    choices = choices.rotate_right(1);
                    let first = choices as usize & 1;
                    [first, 1 - first].into_iter().find_map(|side| {
                        let node = inputs[side].node?;
                        let (wanted, care) = input_for(
                            operation,
                            bits,
                            inputs.map(|input| input.value),
                            side,
                            target,
                            care,
                        )?;
                        ((wanted ^ inputs[side].value) & care != 0).then_some((node, wanted, care))
                    })?
                }
            };
        }
        None
    }
}

/// What input `side` should be, and which of its bits matter, for the result to be `target` in `care`.
fn input_for(
    operation: Integer,
    bits: u32,
    values: [u64; 2],
    side: usize,
    target: u64,
    care: u64,
) -> Option<(u64, u64)> {
    use Integer::*;
    let (own, other, all) = (values[side], values[1 - side], Word::mask(bits));
    let apply = |operation, a: u64, b: u64| {
        defined(operation, bits, (a & all).into(), (b & all).into()) as u64
    };
    let whole = |value: u64| Some((value & all, all));
    // Bits above the highest that matters can stay, as carries go upwards.
    let low = |value: u64| Some((value, all & u64::MAX.checked_shr(care.leading_zeros())?));
    match (operation, side) {
        (Add, _) => low(target.wrapping_sub(other)),
        (Sub, 0) => low(target.wrapping_add(other)),
        (Sub, _) => low(other.wrapping_sub(target)),
        (Xor, _) => Some((target ^ other, care & all)),
        (And, _) => Some((target, care & other & all)),
        (Or, _) => Some((target, care & !other & all)),
        (Mul, _) if other != 0 => {
            let quotient = apply(Div(Sign::Signed), target, other);
            if apply(Mul, quotient, other) & all == target & all || other % 2 == 0 {
                return whole(quotient);
            }
            // Each round of Newton's method doubles the right bits of the inverse.
            let inverse = (0..6)
                .fold(other, |x, _| x.wrapping_mul(2_u64.wrapping_sub(other.wrapping_mul(x))));
            whole(target.wrapping_mul(inverse))
        }
        (Div(_), 0) => whole(target.wrapping_mul(other)),
        (Rem(sign), 0) => {
            whole(own.wrapping_sub(apply(Rem(sign), own, other)).wrapping_add(target))
        }
        (MulHigh(_), _) if other != 0 => {
            whole((u128::from(target & all) << bits).div_ceil(other.into()) as u64)
        }
        (ShiftLeft, 0) => Some((
            apply(ShiftRight(Sign::Unsigned), target, other),
            apply(ShiftRight(Sign::Unsigned), care, other),
        )),
        (ShiftRight(_), 0) => {
            Some((apply(ShiftLeft, target, other), apply(ShiftLeft, care, other) & all))
        }
        (Extend(Sign::Signed), _) if care & all == 0 => Some((!own, 1 << (bits - 1))),
        (Extend(_) | DefinedBits, _) => Some((target, care & all)),
        (ReverseBytes | ReverseBits, _) => {
            Some((apply(operation, target, 0) & all, apply(operation, care, 0) & all))
        }
        // Anything else, comparisons above all, is tried on the likeliest values.
        _ => {
            let (least, one) = (1 << (bits - 1), 1_u64.unbounded_shl(target as u32));
            let near =
                [other, other.wrapping_sub(1), other.wrapping_add(1), other.wrapping_neg(), !other];
            let candidates = near.into_iter().chain([
                0,
                1,
                all,
                least,
                least - 1,
                one,
                least.unbounded_shr(target as u32),
            ]);
            let counts = if matches!(operation, ShiftLeft | ShiftRight(_)) {
                0..u64::from(bits)
            } else {
                0..0
            };
            whole(counts.chain(candidates).find(|&candidate| {
                let mut tried = values;
                tried[side] = candidate;
                (apply(operation, tried[0], tried[1]) ^ target) & care == 0
            })?)
        }
    }
}
