//! What is known of a generic value's bits, from the instructions that lead to it.
//!
//! A fact holds in every lane that is not poison, whatever the undefined bits turn out to be. So
//! nothing is known past a `G_FREEZE`, which turns poison into any value at all.
//!
//! A query visits a bounded number of instructions and keeps no state. It takes constant time, and
//! no edit of the function can leave a stale fact behind.

mod lattice;
mod sign_bits;

pub use lattice::KnownBits;
use mirdiff_mir::{Function, Opcode::*, Ty, VReg};

use crate::bits::{below, length, ones, sign_bit, top_ones};
use crate::node::{Matchers, Node};

const MAX_DEPTH: u32 = 6;
const MAX_VISITS: u32 = 48;

/// The bits of a typed register that are the same in every run.
pub fn known_bits(function: &Function, reg: VReg) -> KnownBits {
    Query::new(function).bits(reg)
}

/// How many of the top bits are known to equal one another: at least 1.
pub fn sign_bits(function: &Function, reg: VReg) -> u32 {
    Query::new(function).sign_bits(reg)
}

/// Whether exactly one bit is set, though which one may be unknown.
pub fn is_power_of_two(function: &Function, reg: VReg) -> bool {
    Query::new(function).is_power_of_two(reg)
}

/// What a comparison yields for true. All three targets give 1, but fill a vector's lane.
pub(crate) fn true_value(ty: Ty) -> u128 {
    if ty.is_vector() { ones(ty.lane_bits()) } else { 1 }
}

struct Query<'a> {
    function: &'a Function,
    depth: u32,
    visits: u32,
}

impl<'a> Query<'a> {
    fn new(function: &'a Function) -> Self {
        Self { function, depth: 0, visits: 0 }
    }

    /// Asks about the def of `reg`, unless the query has gone far enough.
    fn visit<T>(&mut self, reg: VReg, ask: fn(&mut Self, &Node) -> Option<T>) -> Option<T> {
        if self.depth == MAX_DEPTH || self.visits == MAX_VISITS {
            return None;
        }
        let node = self.function.def(reg)?;
        (self.depth, self.visits) = (self.depth + 1, self.visits + 1);
        let answer = ask(self, &node);
        self.depth -= 1;
        answer
    }

    fn bits(&mut self, reg: VReg) -> KnownBits {
        let width = self.function.ty(reg).lane_bits();
        match self.function.scalar_constant(reg) {
            Some(value) => KnownBits::constant(value, width),
            // Facts that contradict each other come from code that is always poison or undefined.
            None => (self.visit(reg, Self::transfer).filter(|known| known.zero & known.one == 0))
                .unwrap_or(KnownBits::unknown(width)),
        }
    }

    fn transfer(&mut self, node: &Node) -> Option<KnownBits> {
        let (function, width) = (self.function, node.width());
        let Node { a, b, c, .. } = *node;
        Some(match node.op {
            Copy | ExtractLane | ExtractSubvector => self.bits(a),
            FConstant => KnownBits::constant(function.float_constant(node.dst)?, width),
            And | PtrMask if function.ty(b).lane_bits() == width => self.bits(a) & self.bits(b),
            Or => self.bits(a) | self.bits(b),
            Xor => self.bits(a) ^ self.bits(b),
            Add => self.bits(a).sum(self.bits(b), false),
            PtrAdd => self.bits(a).sum(self.bits(b).sext(width), false),
            Sub => self.bits(a).sum(!self.bits(b), true),
            Mul => self.bits(a).product(self.bits(b)),
            UDiv => KnownBits::at_most(self.bits(a).max() / self.bits(b).min().max(1), width),
            URem => {
                let largest = self.bits(b).max().saturating_sub(1);
                KnownBits::at_most(self.bits(a).max().min(largest), width)
            }
            UMin => {
                let (x, y) = (self.bits(a), self.bits(b));
                x.common(y).with_zeros(KnownBits::at_most(x.max().min(y.max()), width).zero)
            }
            // A lane that the mask leaves out may be undefined rather than poison.
            Shuffle if function.shuffle_mask(node)?.contains(&-1) => return None,
            UMax | SMin | SMax | InsertLane | Shuffle => self.bits(a).common(self.bits(b)),
            Select => self.bits(b).common(self.bits(c)),
            Phi | BuildVector | BuildVectorTrunc | Concat => self.common_to_inputs(node)?,
            Shl | LShr | AShr => self.shift(node)?,
            AnyExt | Trunc => self.bits(a).anyext(width),
            ZExt | PtrToInt | IntToPtr => self.bits(a).zext(width),
            SExt => self.bits(a).sext(width),
            SExtInReg | AssertSext => self.bits(a).anyext(function.immediate(node)?).sext(width),
            AssertZext => self.bits(a).anyext(function.immediate(node)?).zext(width),
            AssertAlign => {
                let align = function.immediate(node).filter(|align| align.is_power_of_two())?;
                self.bits(a).with_zeros(u128::from(align - 1))
            }
            ZExtLoad => KnownBits::at_most(ones(self.loaded_bits(node)?), width),
            ICmp | FCmp => KnownBits::at_most(true_value(node.ty), width),
            Ctlz | Cttz | Ctpop => KnownBits::at_most(function.ty(a).lane_bits().into(), width),
            Ubfx => KnownBits::at_most(ones(self.field_bits(node)?), width),
            Bswap => self.bits(a).map(|bits| bits.swap_bytes() >> (128 - width)),
            BitReverse => self.bits(a).map(|bits| bits.reverse_bits() >> (128 - width)),
            Merge => {
                let pieces = function.inputs(node.inst).map(|piece| self.bits(piece));
                pieces.reduce(KnownBits::below)?
            }
            Unmerge if function.ty(a).is_scalar() => self.bits(a).anyext(width),
            _ => return None,
        })
    }

    /// Stops as soon as nothing is known, so a PHI with thousands of inputs costs little.
    fn common_to_inputs(&mut self, node: &Node) -> Option<KnownBits> {
        let mut inputs = self.function.inputs(node.inst);
        let first = self.bits(inputs.next()?).anyext(node.width());
        inputs.enumerate().try_fold(first, |known, (index, input)| {
            let hopeful = known.zero | known.one != 0 && index < MAX_VISITS as usize;
            hopeful.then(|| known.common(self.bits(input).anyext(node.width())))
        })
    }

    fn shift(&mut self, node: &Node) -> Option<KnownBits> {
        let (amount, width) = (self.bits(node.b), node.width());
        let (value, least) = (self.bits(node.a), below(amount.min(), width)?);
        let kept = width - least;
        Some(match (node.op, amount.min() == amount.max()) {
            (Shl, true) => value.map(|bits| bits << least).with_zeros(ones(least)),
            (LShr, true) => value.map(|bits| bits >> least).anyext(kept).zext(width),
            (_, true) => value.map(|bits| bits >> least).anyext(kept).sext(width),
            (Shl, false) => {
                let zeros = (value.trailing_zeros() + least).min(width);
                KnownBits::unknown(width).with_zeros(ones(zeros))
            }
            (LShr, false) => KnownBits::at_most(value.max() >> least, width),
            (_, false) => {
                // A run of known bits at the top grows by the least amount.
                value.map(|bits| match width - length(!bits & ones(width)) {
                    0 => 0,
                    run => top_ones(run + least, width),
                })
            }
        })
    }

    /// The most bits that a field can have, if it is surely in range. If not, any result may come.
    fn field_bits(&mut self, node: &Node) -> Option<u32> {
        let (lowest, size) = (below(self.bits(node.b).max(), node.width())?, self.bits(node.c));
        if size.min() == 0 { None } else { below(size.max(), node.width() - lowest + 1) }
    }

    /// The bits that an extending load reads for each lane, if they are whole bytes.
    fn loaded_bits(&self, node: &Node) -> Option<u32> {
        let bits = self.function.access(node)?.1.bits() / node.ty.lanes();
        bits.is_multiple_of(8).then_some(bits)
    }

    fn is_power_of_two(&mut self, reg: VReg) -> bool {
        if let Some(value) = self.function.scalar_constant(reg) {
            return value.is_power_of_two();
        }
        let answer = self.visit(reg, |query, node| {
            let function = query.function;
            Some(match node.op {
                // The bit can leave only if the amount is so large that the result is poison.
                Shl => function.constant(node.a)? == 1,
                LShr => function.constant(node.a)? == sign_bit(node.width()),
                Copy | ZExt | RotL | RotR | Bswap | BitReverse => query.is_power_of_two(node.a),
                Select => query.is_power_of_two(node.b) && query.is_power_of_two(node.c),
                BuildVector | UMin | UMax | SMin | SMax => {
                    function.inputs(node.inst).all(|input| query.is_power_of_two(input))
                }
                _ => false,
            })
        });
        answer == Some(true)
    }
}
