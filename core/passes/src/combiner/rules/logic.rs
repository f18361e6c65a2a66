//! Bitwise logic and comparisons.

use mirdiff_mir::{FloatPredicate, IntPredicate};

use super::prelude::*;
use crate::analysis::known_bits::{KnownBits, true_value};

pub(super) const RULES: &[Rule] = &[
    // (x & c1) & c2 = x & (c1 & c2)
    Rule::new("and-of-and", &[And], |c, root| {
        let (inner, outer_mask) = c.with_constant(root)?;
        let (x, inner_mask) = c.with_constant(&c.def_of(inner, &[And])?)?;
        let mask = c.int(root.ty, inner_mask & outer_mask)?;
        if inner_mask & outer_mask == 0 {
            c.replace(root, mask)
        } else {
            c.rewrite(root, And, &[x, mask])
        }
    }),
    // x & y = x if y has a 1 wherever x may have one.
    Rule::new("redundant-and", &[And], |c, root| {
        let sure = |y: &KnownBits| if c.planted(Fault::AndMaybeOnes) { y.max() } else { y.min() };
        c.replace(root, absorbing_input(c, root, |x, y| x.max() & !sure(y) == 0)?)
    }),
    // x | y = x if x has a 1 wherever y may have one.
    Rule::new("redundant-or", &[Or], |c, root| {
        c.replace(root, absorbing_input(c, root, |x, y| y.max() & !x.min() == 0)?)
    }),
    // The known bits may leave only one outcome.
    Rule::new("icmp-known-bits", &[ICmp], |c, root| {
        let Operand::IntPredicate(predicate) = c.f.operands(root.inst)[1] else { return None };
        let holds = known_bits(c.f, root.a).compare(predicate, known_bits(c.f, root.b))?;
        let truth = if c.planted(Fault::VectorTrueIsOne) { 1 } else { true_value(root.ty) };
        c.replace_with_int(root, if holds { truth } else { 0 })
    }),
    // De Morgan's laws push a negation down to the comparisons, where it is free.
    Rule::new("not-of-compares", &[Xor], |c, root| {
        let (tree, mask) = c.with_constant(root)?;
        require(mask == true_value(root.ty) || c.planted(Fault::NotWithAnyMask))?;
        comparison_kind(c, tree, MAX_TREE_DEPTH)?;
        let negated = negate(c, tree)?;
        c.replace(root, negated)
    }),
    // (x & y) ^ y = ~x & y
    Rule::new("xor-of-and", &[Xor], |c, root| {
        let (x, y) = root.orders().find_map(|(and, y)| {
            c.sole_def_of(and, &[And])?.orders().find(|&(_, shared)| shared == y)
        })?;
        let all_ones = c.int(root.ty, u128::MAX)?;
        let not_x = c.build(Xor, root.ty, &[x, all_ones])?;
        c.rewrite(root, And, &[not_x, y])
    }),
    // h(x, z) op h(y, z) = h(x op y, z), for any h that only moves, copies or clears bits.
    Rule::new("hoist-logic", LOGIC, |c, root| {
        let left = c.sole_def_of(root.a, &[AnyExt, SExt, ZExt, And, Shl, LShr, AShr])?;
        let right = c.sole_def_of(root.b, &[left.op])?;
        let (x, y, z) = if EXTENSIONS.contains(&left.op) {
            (left.a, right.a, None)
        } else {
            let mut pairs = left.orders().flat_map(|l| right.orders().map(move |r| (l, r)));
            let same = |z, other| c.equivalent(z, other) || c.planted(Fault::HoistUnequalHands);
            let ((x, z), (y, _)) = pairs.find(|&((_, z), (_, other))| same(z, other))?;
            (x, y, Some(z))
        };
        require(c.ty(x) == c.ty(y))?;
        let flags = c.flags_if_planted(Fault::HoistKeepsDisjoint, root.flags);
        let inner = c.build_flagged(root.op, flags, c.ty(x), &[x, y])?;
        c.rewrite(root, left.op, &[inner].into_iter().chain(z).collect::<Lanes<_>>())
    }),
];

const MAX_TREE_DEPTH: u32 = 4;

/// The input that `absorbs` the other, judged by their known bits.
fn absorbing_input(
    c: &Combiner<'_, '_>,
    root: &Node,
    absorbs: impl Fn(&KnownBits, &KnownBits) -> bool,
) -> Option<VReg> {
    let (a, b) = (known_bits(c.f, root.a), known_bits(c.f, root.b));
    absorbs(&a, &b).then_some(root.a).or(absorbs(&b, &a).then_some(root.b))
}

/// The opcode of all the leaves, if `tree` is an unshared and/or tree of comparisons.
fn comparison_kind(c: &Combiner<'_, '_>, tree: VReg, depth: u32) -> Option<Opcode> {
    let node = c.sole_def_of(tree, &[ICmp, FCmp, And, Or])?;
    if matches!(node.op, ICmp | FCmp) {
        return Some(node.op);
    }
    let kind = |side| comparison_kind(c, side, depth.checked_sub(1)?);
    kind(node.a).filter(|&left| kind(node.b) == Some(left))
}

/// Builds the negation of an and/or tree of comparisons.
pub(super) fn negate(c: &mut Combiner<'_, '_>, tree: VReg) -> Option<VReg> {
    let node = c.def(tree)?;
    let opposite = match c.f.operands(node.inst)[1] {
        Operand::IntPredicate(predicate) => Operand::IntPredicate(opposite(predicate)),
        // The opposite accepts the other outcomes, of which "unordered" is one.
        Operand::FloatPredicate(predicate) => {
            let outcomes = if c.planted(Fault::NotForgetsNan) { 0b0111 } else { 0b1111 };
            Operand::FloatPredicate(FloatPredicate::ALL[predicate as usize ^ outcomes])
        }
        _ => {
            let sides = [negate(c, node.a)?, negate(c, node.b)?];
            return c.build(if node.op == And { Or } else { And }, node.ty, &sides);
        }
    };
    // A comparison's flags speak of its inputs alone, so they survive.
    let operands = [opposite, Operand::read(node.a), Operand::read(node.b)];
    c.build_from(node.op, node.flags, node.ty, operands)
}

fn opposite(predicate: IntPredicate) -> IntPredicate {
    use IntPredicate::*;
    let pairs = [(Eq, Ne), (Ult, Uge), (Ugt, Ule), (Slt, Sge), (Sgt, Sle)];
    let mut both_ways = pairs.into_iter().flat_map(|(p, q)| [(p, q), (q, p)]);
    both_ways.find(|&(p, _)| p == predicate).expect("each predicate is in a pair").1
}
