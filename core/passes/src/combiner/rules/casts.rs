//! Extensions and truncations.

use mirdiff_mir::Traits;

use super::prelude::*;

pub(super) const RULES: &[Rule] = &[
    // The high bits may be anything, so they may be the old ones.
    Rule::new("anyext-of-trunc", &[AnyExt], |c, root| c.replace(root, truncated_from(c, root)?)),
    // The bits that are cut off and put back as zeros were zeros.
    Rule::new("zext-of-trunc", &[ZExt], |c, root| {
        let x = truncated_from(c, root)?;
        let slack = if c.planted(Fault::ZextOfTruncLosesBit) { 1 } else { 0 };
        require(length(known_bits(c.f, x).max()) <= c.ty(root.a).lane_bits() + slack)?;
        c.replace(root, x)
    }),
    // The inner extension can do it all if the outer one would continue in the same way.
    Rule::new("ext-of-ext", EXTENSIONS, |c, root| {
        let inner = c.def_of(root.a, EXTENSIONS)?;
        let continues =
            root.op == inner.op || root.op == AnyExt || (root.op, inner.op) == (SExt, ZExt);
        require(continues || c.planted(Fault::ExtOfAnyExt))?;
        c.rewrite(root, inner.op, &[inner.a])
    }),
    // One cast goes straight to the final width.
    Rule::new("trunc-of-ext", &[Trunc], |c, root| {
        let ext = c.def_of(root.a, EXTENSIONS)?;
        let extension = if c.planted(Fault::TruncOfExtKind) { AnyExt } else { ext.op };
        let value = c.resized(extension, ext.a, root.ty)?;
        c.replace(root, value)
    }),
    // Low bits of a left shift depend only on low bits, but a narrow shift is poison sooner.
    Rule::new("trunc-of-shl", &[Trunc], |c, root| {
        let shl = c.sole_def_of(root.a, &[Shl])?;
        let in_range = known_bits(c.f, shl.b).max() < root.width().into();
        require(in_range || c.planted(Fault::TruncOfShlAmount))?;
        let narrow = c.build(Trunc, root.ty, &[shl.a])?;
        let flags = c.flags_if_planted(Fault::TruncOfShlFlags, shl.flags);
        let shifted = c.build_flagged(Shl, flags, root.ty, &[narrow, shl.b])?;
        c.replace(root, shifted)
    }),
    // Extend each input instead, where the extension is likely to fold into its def.
    Rule::new("ext-through-phi", EXTENSIONS, |c, root| {
        let phi = c.sole_def_of(root.a, &[Phi]).filter(|phi| phi.ty.is_scalar())?;
        let mut operands = Lanes::from_slice(&c.f.operands(phi.inst)[1..]);
        let op = if c.planted(Fault::PhiExtKind) { ZExt } else { root.op };
        for input in inputs_worth_extending(c, root.op, &phi)? {
            c.at = after_def(c, input)?;
            let extended = Operand::read(c.build(op, root.ty, &[input])?);
            let reads = operands.iter_mut().filter(|operand| operand.as_vreg() == Some(input));
            reads.for_each(|operand| *operand = extended);
        }
        c.at = Position::Before(phi.inst);
        let wide = c.build_from(Phi, InstFlags::empty(), root.ty, operands)?;
        c.replace(root, wide)
    }),
];

/// The `x` of `ext(trunc x)`, if the result has its type.
fn truncated_from(c: &Combiner<'_, '_>, ext: &Node) -> Option<VReg> {
    Some(c.def_of(ext.a, &[Trunc])?.a).filter(|&x| c.ty(x) == ext.ty)
}

/// The distinct inputs of `phi`, unless extending them would make more code.
fn inputs_worth_extending(c: &Combiner<'_, '_>, ext: Opcode, phi: &Node) -> Option<Lanes<VReg>> {
    require(c.f.operands(phi.inst).len() <= WINDOW)?;
    let mut inputs: Lanes<_> = c.inputs(phi.inst).collect();
    inputs.sort_unstable();
    inputs.dedup();
    let absorbing = [Load, SExtLoad, ZExtLoad, Trunc, AnyExt, SExt, ZExt, Constant];
    let absorbs = |&input: &VReg| c.def_of(input, &absorbing).is_some();
    (ext == AnyExt || inputs.len() <= 2 && inputs.iter().all(absorbs)).then_some(inputs)
}

/// The first place where `reg` can be read, unless a target instruction defines it.
fn after_def(c: &Combiner<'_, '_>, reg: VReg) -> Option<Position> {
    let def = c.f.defs(reg).next()?.inst;
    match c.f.opcode(def) {
        Phi => {
            c.following(def).find(|&inst| !c.f.opcode(inst).is(Traits::PHI)).map(Position::Before)
        }
        op => (op == Copy || op.is_generic()).then_some(Position::After(def)),
    }
}
