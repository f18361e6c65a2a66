//! Address arithmetic, and casts between pointers and integers, which zero-extend or truncate.

use super::prelude::*;
use crate::targets::hooks;

pub(super) const RULES: &[Rule] = &[
    // The round trip is lossless if the integer holds the whole pointer.
    Rule::new("inttoptr-of-ptrtoint", &[IntToPtr], |c, root| {
        let cast = c.def_of(root.a, &[PtrToInt])?;
        require(cast.width() >= root.width() || c.planted(Fault::PointerThroughNarrowInt))?;
        c.replace(root, cast.a)
    }),
    // The pointer cuts off nothing that the result would have kept.
    Rule::new("ptrtoint-of-inttoptr", &[PtrToInt], |c, root| {
        let cast = c.def_of(root.a, &[IntToPtr])?;
        let kept = c.ty(cast.a).lane_bits().min(root.width());
        require(cast.width() >= kept || c.planted(Fault::WideIntThroughPointer))?;
        let value = c.resized(ZExt, cast.a, root.ty)?;
        c.replace(root, value)
    }),
    // ptrtoint(p) + y = ptrtoint(p + y), if both sums wrap at one width.
    Rule::new("add-of-ptrtoint", &[Add], |c, root| {
        let (pointer, y) =
            root.orders().find_map(|(x, y)| Some((c.def_of(x, &[PtrToInt])?.a, y)))?;
        require(c.ty(pointer).lane_bits() == root.width())?;
        let sum = c.build(PtrAdd, c.ty(pointer), &[pointer, y])?;
        c.rewrite(root, PtrToInt, &[sum])
    }),
    // The address is unsigned, and the offset is signed.
    Rule::new("const-ptr-add", &[PtrAdd], |c, root| {
        let cast = c.def_of(root.a, &[IntToPtr])?;
        let mut address = c.constant(cast.a)?;
        if c.planted(Fault::ConstPointerSigned) {
            address = signed(address, c.ty(cast.a).lane_bits()) as u128;
        }
        c.replace_with_int(root, address.wrapping_add(offset(c, root)? as u128))
    }),
    // null + x is the address x. A narrower x would be sign-extended here and zero-extended there.
    Rule::new("ptr-add-null", &[PtrAdd], |c, root| {
        require(c.constant(root.a)? == 0 && c.ty(root.b).lane_bits() == root.width())?;
        c.rewrite(root, IntToPtr, &[root.b])
    }),
    // (p + c1) + c2 = p + (c1 + c2). The sum may wrap where the steps did not, so flags go.
    Rule::new("ptr-add-chain", &[PtrAdd], |c, root| {
        let inner = c.sole_def_of(root.a, &[PtrAdd])?;
        let flags = c.flags_if_planted(Fault::PtrAddChainFlags, root.flags);
        join_offsets(c, root, &inner, flags)
    }),
    // The same when p + c1 must stay, unless an access would lose its free offset.
    Rule::new("reassoc-ptr-fold", &[PtrAdd], |c, root| {
        let inner = c.def_of(root.a, &[PtrAdd])?;
        let (own, total) = (offset(c, root)?, total_offset(c, root, &inner)?);
        let users = c.f.real_uses(root.dst).take(WINDOW).filter(|at| at.index == 1);
        let accesses =
            users.filter_map(|at| c.node(at.inst).filter(|user| ACCESSES.contains(&user.op)));
        let folds = |offset, ty: Ty| hooks(c.f).folds_into_access(offset, ty.bytes());
        let mut types = accesses.filter_map(|user| Some(c.access(&user)?.1));
        require(!types.any(|ty| folds(own, ty) && !folds(total, ty)))?;
        drop(types);
        join_offsets(c, root, &inner, InstFlags::empty())
    }),
    // p + (x + c) = (p + x) + c, so that an access can take c. All sums must wrap at one width.
    Rule::new("reassoc-ptr-const-out", &[PtrAdd], |c, root| {
        let add = c.sole_def_of(root.b, &[Add]).filter(|add| add.width() == root.width())?;
        let (x, constant) = add.orders().find(|&(_, reg)| c.constant(reg).is_some())?;
        let flags = c.flags_if_planted(Fault::ReassocPtrFlags, root.flags);
        let base = c.build_flagged(PtrAdd, flags, root.ty, &[root.a, x])?;
        c.rewrite(root, PtrAdd, &[base, constant])
    }),
];

/// The constant that a `G_PTR_ADD` adds, as the address sees it.
pub(super) fn offset(c: &Combiner<'_, '_>, add: &Node) -> Option<i128> {
    Some(signed(c.constant(add.b)?, c.ty(add.b).lane_bits().min(add.width())))
}

fn total_offset(c: &Combiner<'_, '_>, outer: &Node, inner: &Node) -> Option<i128> {
    Some(signed((offset(c, outer)? + offset(c, inner)?) as u128, outer.width()))
}

fn join_offsets(
    c: &mut Combiner<'_, '_>,
    root: &Node,
    inner: &Node,
    flags: InstFlags,
) -> Option<()> {
    let total = total_offset(c, root, inner)?;
    let total = c.int(root.ty.with_lane_bits(root.width()), total as u128)?;
    let address = c.build_flagged(PtrAdd, flags, root.ty, &[inner.a, total])?;
    c.replace(root, address)
}
