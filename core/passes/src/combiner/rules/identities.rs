//! Instructions whose result is a constant, or a value that is already there.

use super::prelude::*;
use crate::combiner::fold;

const FOLDABLE: &[Opcode] = &[Add, Sub, Mul, And, Or, Xor, UDiv, URem, SDiv, SRem, Shl, LShr, AShr];
const ZERO_IS_NEUTRAL: &[Opcode] =
    &[Add, Sub, Or, Xor, Shl, LShr, AShr, SShlSat, UShlSat, RotL, RotR, PtrAdd];

pub(super) const RULES: &[Rule] = &[
    // A copy that constrains nothing is only another name.
    Rule::new("copy-prop", &[Copy], |c, root| {
        require(c.can_substitute(root.dst, root.a))?;
        c.replace(root, root.a)
    }),
    // Flags don't matter: where one would make poison, any number will do.
    Rule::new("int-const-fold", FOLDABLE, |c, root| {
        let left = c.each_lane(root.a, Matchers::scalar_constant)?;
        let right = c.each_lane(root.b, Matchers::scalar_constant)?;
        let op = if root.op == AShr && c.planted(Fault::FoldAshrAsLshr) { LShr } else { root.op };
        let lanes = left.iter().zip(&right).map(|(&x, &y)| fold::integer(op, x, y, root.width()));
        let folded = c.constants(Constant, root.ty, &lanes.collect::<Option<Lanes<_>>>()?)?;
        c.replace(root, folded)
    }),
    // x op 0 = x. The zero may be on the left only if the opcode commutes.
    Rule::new("right-identity-zero", ZERO_IS_NEUTRAL, |c, root| {
        if root.op == Sub && c.planted(Fault::ZeroMinusX) && c.constant(root.a) == Some(0) {
            return c.replace(root, root.b);
        }
        c.replace(root, c.beside(root, 0)?)
    }),
    // x * 1 = x
    Rule::new("right-identity-one", &[Mul], |c, root| c.replace(root, c.beside(root, 1)?)),
    // x * 0 = 0
    Rule::new("mul-zero", &[Mul], |c, root| {
        c.beside(root, 0)?;
        c.replace_with_int(root, 0)
    }),
    // 0 / x = 0 % x = 0. If x is 0 too, the behaviour was undefined.
    Rule::new("zero-dividend", &[SDiv, UDiv, SRem, URem], |c, root| {
        require(c.constant(root.a)? == 0)?;
        c.replace(root, root.a)
    }),
    // x & x = x | x = x
    Rule::new("binop-same", &[And, Or], |c, root| {
        require(c.equivalent(root.a, root.b))?;
        c.replace(root, root.a)
    }),
    // Any condition but 0 counts as true.
    Rule::new("select-const-cond", &[Select], |c, root| {
        let holds = c.scalar_constant(root.a)? != 0;
        c.replace(root, if holds { root.b } else { root.c })
    }),
    // With equal arms, the condition doesn't matter.
    Rule::new("select-same", &[Select], |c, root| {
        let alike = c.planted(Fault::SelectLookAlikes) && c.look_alike(root.b, root.c);
        require(c.equivalent(root.b, root.c) || alike)?;
        c.replace(root, root.b)
    }),
];
