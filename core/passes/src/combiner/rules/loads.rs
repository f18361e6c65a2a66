//! Extensions that a load can do. The new load takes the old one's place, so no access moves.

use super::prelude::*;
use crate::combiner::build::part_of;

pub(super) const RULES: &[Rule] = &[
    // The access stays as it is, and its other users take the low bits of the wider result.
    Rule::new("extending-load", EXTENSIONS, |c, root| {
        let load = c.def_of(root.a, LOADS).filter(|load| load.ty.is_scalar())?;
        let (mem, stored) = c.access(&load)?;
        require(
            stored.is_scalar() && is_access_size(stored.bits()) && is_access_size(load.width()),
        )?;
        let users = c.f.real_uses(load.dst).take(WINDOW).filter_map(|at| c.node(at.inst));
        let options = users
            .filter_map(|ext| Some((ext, load_for(c, load.op, ext.op, mem.ordering.is_some())?)));
        let options: Lanes<_> = options.collect();
        let rank = |(ext, _): &&(Node, Opcode)| (ext.op != AnyExt, ext.width(), ext.op == SExt);
        let &(best, op) = options.iter().max_by_key(rank)?;

        c.at = Position::Before(load.inst);
        let wide = c.load(op, best.ty, load.a, mem)?;
        let narrow = c.build(Trunc, load.ty, &[wide])?;
        let served = options.iter().filter(|&&(ext, needed)| needed == op || ext.op == AnyExt);
        let served = served.map(|(ext, _)| Some((ext.dst, c.resized(ext.op, wide, ext.ty)?)));
        for (old, new) in served.collect::<Option<Lanes<_>>>()? {
            c.substitute(old, new);
        }
        c.replace_all(load.inst, &[narrow])
    }),
    // The load has already extended from that bit. A truncation in between keeps more than that.
    Rule::new("sext-inreg-of-sextload", &[SExtInReg], |c, root| {
        let loaded = c.def_of(root.a, &[Trunc]).map_or(root.a, |trunc| trunc.a);
        let load = c.def_of(loaded, &[SExtLoad]).filter(|load| load.ty.is_scalar())?;
        let (stored, size) = (c.access(&load)?.1.bits(), c.immediate(root)?);
        require(stored == size || c.planted(Fault::SextloadOfOtherSize))?;
        c.replace(root, root.a)
    }),
    // Load only the bytes that matter. On a big-endian target they come last.
    Rule::new("sext-inreg-of-load", &[SExtInReg], |c, root| {
        let load = c.sole_def_of(root.a, &[Load]).filter(|load| load.ty.is_scalar())?;
        let (mem, stored) = c.access(&load)?;
        require(!mem.is_ordered() || c.planted(Fault::NarrowsVolatileLoad))?;
        let kept = stored.bits().min(c.immediate(root)?);
        require(stored.is_scalar() && stored.bits() % 8 == 0 && is_access_size(kept))?;
        let skipped = if c.f.context.big_endian { (stored.bits() - kept) / 8 } else { 0 };
        c.at = Position::Before(load.inst);
        let address = c.displaced(load.a, skipped.into())?;
        let value = c.load(SExtLoad, root.ty, address, part_of(mem, skipped, Ty::scalar(kept)))?;
        c.substitute(root.dst, value);
        c.replace_all(load.inst, &[value])
    }),
];

fn is_access_size(bits: u32) -> bool {
    bits >= 8 && bits.is_power_of_two()
}

/// The load that does the work of `load` and then `ext`.
fn load_for(c: &Combiner<'_, '_>, load: Opcode, ext: Opcode, atomic: bool) -> Option<Opcode> {
    match (load, ext) {
        (_, AnyExt) => Some(load),
        _ if atomic => None,
        (Load | SExtLoad, SExt) => Some(SExtLoad),
        (Load | ZExtLoad, ZExt) | (ZExtLoad, SExt) => Some(ZExtLoad),
        (SExtLoad, ZExt) if c.planted(Fault::ExtendingLoadKind) => Some(ZExtLoad),
        _ => None,
    }
}
