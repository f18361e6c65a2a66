//! Instructions with an undefined input. Each use may take it for whichever value suits.

use super::prelude::*;
use crate::combiner::fold::is_float_width;

pub(super) const RULES: &[Rule] = &[
    // Take it for 0. The result is not undefined: `0 & u` and `2 * u` can't be odd.
    Rule::new("undef-to-zero", &[And, Mul], |c, root| {
        require(has_undef_input(c, root))?;
        if c.planted(Fault::UndefAndIsUndef) {
            return c.rewrite(root, Undef, &[]);
        }
        c.replace_with_int(root, 0)
    }),
    // Take it for all ones.
    Rule::new("undef-to-ones", &[Or], |c, root| {
        require(has_undef_input(c, root))?;
        c.replace_with_int(root, u128::MAX)
    }),
    // Take it for 0. The low bits of the result are never undefined.
    Rule::new("shl-of-undef", &[Shl], |c, root| {
        require(c.is_undef(root.a))?;
        c.replace_with_int(root, 0)
    }),
    // Some choice of the input gives any result at all.
    Rule::new("undef-propagate", &[Add, Sub, Xor, Trunc, FpToSi, FpToUi], |c, root| {
        require(has_undef_input(c, root))?;
        c.rewrite(root, Undef, &[])
    }),
    // Take it for 0. No integer converts to a NaN or to a fraction.
    Rule::new("undef-to-fp-zero", &[SiToFp, UiToFp], |c, root| {
        require(c.is_undef(root.a) && is_float_width(root.width()))?;
        let zero = c.constants(FConstant, root.ty, &[0])?;
        c.replace(root, zero)
    }),
    // Take the condition for false.
    Rule::new("select-undef-cond", &[Select], |c, root| {
        require(c.is_undef(root.a))?;
        c.replace(root, root.c)
    }),
    // Take the value for what the memory already holds. An ordered access must still happen.
    Rule::new("store-undef", &[Store], |c, root| {
        require(c.is_undef(root.a))?;
        require(!c.access(root)?.0.is_ordered() || c.planted(Fault::StoreUndefVolatile))?;
        c.replace_all(root.inst, &[])
    }),
];

fn has_undef_input(c: &Combiner<'_, '_>, root: &Node) -> bool {
    c.inputs(root.inst).any(|input| c.is_undef(input))
}
