//! Values that are put together from pieces and taken apart again. Pieces are listed lowest first.

use super::prelude::*;

pub(super) const RULES: &[Rule] = &[
    // The pieces are already at hand.
    Rule::new("unmerge-of-merge", &[Unmerge], |c, root| {
        let source = c.def_of(root.a, &[Bitcast]).map_or(root.a, |bitcast| bitcast.a);
        let merge = c.def_of(source, &[Merge, BuildVector, Concat])?;
        require(c.ty(merge.a).bits() == root.ty.bits())?;
        let mut pieces: Lanes<_> = c.inputs(merge.inst).collect();
        // On a big-endian target, lane 0 is the high end of a scalar.
        if c.f.context.big_endian {
            let whole = c.ty(root.a);
            require(
                c.ty(merge.a) == root.ty && (!whole.is_vector() || whole.lane() == root.ty.lane()),
            )?;
            if whole.is_vector() != merge.ty.is_vector() {
                pieces.reverse();
            }
        }
        for piece in &mut pieces {
            *piece = c.cast(*piece, root.ty)?;
        }
        c.replace_all(root.inst, &pieces)
    }),
    // Each piece of a constant is a constant.
    Rule::new("unmerge-const", &[Unmerge], |c, root| {
        let bits = c.scalar_constant(root.a).or(c.float_constant(root.a))?;
        require(root.ty.is_scalar())?;
        let starts = (0..c.ty(root.a).bits()).step_by(root.width() as usize);
        let mut pieces: Lanes<_> =
            starts.map(|start| c.int(root.ty, bits >> start)).collect::<Option<_>>()?;
        if c.planted(Fault::UnmergeConstOrder) {
            pieces.reverse();
        }
        c.replace_all(root.inst, &pieces)
    }),
    // If the first piece holds all of x, the others hold only the zeros that were added.
    Rule::new("unmerge-of-zext", &[Unmerge], |c, root| {
        let zext =
            c.def_of(root.a, &[ZExt]).filter(|zext| zext.ty.is_scalar() && root.ty.is_scalar())?;
        require(c.ty(zext.a).bits() <= root.width() || c.planted(Fault::UnmergeOfWideZext))?;
        let mut pieces = Lanes::from_elem(c.int(root.ty, 0)?, c.f.def_count(root.inst));
        pieces[0] = c.resized(ZExt, zext.a, root.ty)?;
        c.replace_all(root.inst, &pieces)
    }),
    // The lowest piece alone is a truncation.
    Rule::new("unmerge-dead-to-trunc", &[Unmerge], |c, root| {
        let is_unused = |&piece: &VReg| c.f.real_uses(piece).next().is_none();
        require(c.results(root.inst)[1..].iter().all(is_unused))?;
        let (mut whole, ty) = (root.a, c.ty(root.a));
        if ty.is_vector() {
            require(!c.f.context.big_endian && ty.bits() <= Ty::MAX_BITS)?;
            // As a scalar, the whole would be poison if any unused lane were.
            whole = c.frozen(whole)?;
        }
        let whole = c.cast(whole, Ty::scalar(ty.bits()))?;
        let low = c.build(Trunc, Ty::scalar(root.ty.bits()), &[whole])?;
        let low = c.cast(low, root.ty)?;
        c.replace(root, low)
    }),
];
