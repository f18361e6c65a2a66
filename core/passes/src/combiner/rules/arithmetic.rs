//! Cheaper forms of addition, multiplication and division.

use super::prelude::*;
use crate::analysis::known_bits::is_power_of_two;

pub(super) const RULES: &[Rule] = &[
    // x * 2^k = x << k. As a signed factor the top bit is negative, so there `nsw` means otherwise.
    Rule::new("mul-to-shl", &[Mul], |c, root| {
        let (x, factor) = c.with_constant(root).filter(|(_, factor)| factor.is_power_of_two())?;
        let mut flags = root.flags;
        if factor == sign_bit(root.width()) && !c.planted(Fault::MulToShlNsw) {
            flags.remove(InstFlags::NSW);
        }
        let amount = c.amount(x, factor.trailing_zeros())?;
        let shifted = c.build_flagged(Shl, flags, root.ty, &[x, amount])?;
        c.replace(root, shifted)
    }),
    // x * -1 = 0 - x. For x = 1 only the subtraction wraps, so `nuw` goes.
    Rule::new("mul-neg-one", &[Mul], |c, root| {
        let x = c.beside(root, ones(root.width()))?;
        let kept = if c.planted(Fault::MulNegOneNuw) { InstFlags::NO_WRAP } else { InstFlags::NSW };
        let zero = c.int(root.ty, 0)?;
        let negated = c.build_flagged(Sub, root.flags & kept, root.ty, &[zero, x])?;
        c.replace(root, negated)
    }),
    // (0 - x) + y = y - x
    Rule::new("add-of-neg", &[Add], |c, root| {
        let (x, y) = root.orders().find_map(|(negated, y)| {
            let sub = c.def_of(negated, &[Sub])?;
            (c.constant(sub.a)? == 0).then_some((sub.b, y))
        })?;
        let flags = c.flags_if_planted(Fault::AddOfNegFlags, root.flags);
        let difference = c.build_flagged(Sub, flags, root.ty, &[y, x])?;
        c.replace(root, difference)
    }),
    // x %u 2^k = x & (2^k - 1), even if k is not a constant.
    Rule::new("urem-pow2", &[URem], |c, root| {
        let any_shift = c.planted(Fault::UremAnyShift) && c.def_opcode(root.b) == Some(Shl);
        require(is_power_of_two(c.f, root.b) || any_shift)?;
        let minus_one = c.int(root.ty, u128::MAX)?;
        let mask = c.build(Add, root.ty, &[root.b, minus_one])?;
        c.rewrite(root, And, &[root.a, mask])
    }),
    // One division gives both results. The two are undefined on the same inputs, so the later one
    // may move up, where the operands of the earlier one are at hand.
    Rule::late("div-rem-fuse", &[SDiv, UDiv, SRem, URem], |c, root| {
        let (div, rem, fused) = if matches!(root.op, SDiv | SRem) {
            (SDiv, SRem, SDivRem)
        } else {
            (UDiv, URem, UDivRem)
        };
        let partner = if root.op == div { rem } else { div };
        let candidates = c.following(root.inst).filter(|&inst| c.f.opcode(inst) == partner);
        let later = candidates.filter_map(|inst| c.node(inst)).find(|later| {
            c.equivalent(root.b, later.b)
                && (c.equivalent(root.a, later.a) || c.planted(Fault::DivRemDividends))
        })?;
        let results = c.build_many(fused, root.ty, 2, &[root.a, root.b])?;
        let result = |op| if op == rem { results[1] } else { results[0] };
        c.substitute(later.dst, result(later.op));
        c.replace(root, result(root.op))
    }),
];
