//! Floating point. Negation and absolute value touch only the sign, even that of a NaN.

use super::prelude::*;
use crate::combiner::fold;

pub(super) const RULES: &[Rule] = &[
    // The default rounding mode is in force, and nothing reads the status flags.
    Rule::new("fp-unary-fold", &[FNeg, FAbs, FpTrunc, FSqrt, FLog2], |c, root| {
        let from = c.ty(root.a).lane_bits();
        let lanes = c.each_lane(root.a, |c, lane| {
            let bits = c.float_constant(lane)?;
            let op = if bits == 0 && root.op == FNeg && c.planted(Fault::FnegOfZero) {
                FAbs
            } else {
                root.op
            };
            fold::float(op, bits, from, root.width())
        })?;
        let folded = c.constants(FConstant, root.ty, &lanes)?;
        c.replace(root, folded)
    }),
    // -(-x) = x
    Rule::new("fneg-of-fneg", &[FNeg], |c, root| c.replace(root, c.def_of(root.a, &[FNeg])?.a)),
    // ||x|| = |x|
    Rule::new("fabs-of-fabs", &[FAbs], |c, root| {
        let inner: &[_] = if c.planted(Fault::FabsOfFneg) { &[FAbs, FNeg] } else { &[FAbs] };
        c.replace(root, c.def_of(root.a, inner)?.dst)
    }),
];
