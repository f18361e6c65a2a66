//! Loads and stores that also step their address, on targets that have such modes.

use mirdiff_mir::OperandRef;

use super::pointers;
use super::prelude::*;
use crate::combiner::legality::has_indexed_modes;
use crate::targets::hooks;

pub(super) const RULES: &[Rule] = &[
    // q = p + o, and an access at q. The access now defines q, so it must precede the other uses.
    Rule::late("pre-index", ACCESSES, |c, root| {
        require(has_indexed_modes(c.f))?;
        let add = c.def_of(address(root), &[PtrAdd])?;
        require(!c.has_one_use(add.dst) && (root.op != Store || root.a != add.a))?;
        fuse(c, root, &add, true)
    }),
    // An access at p, and q = p + o. The access now defines q, so it must precede every use.
    Rule::late("post-index", ACCESSES, |c, root| {
        require(has_indexed_modes(c.f))?;
        let users = c.f.real_uses(address(root)).take(WINDOW);
        let mut adds =
            users.filter(|at| c.f.opcode(at.inst) == PtrAdd).filter_map(|at| c.node(at.inst));
        let add = adds.find(|add| step(c, root, add).is_some())?;
        drop(adds);
        fuse(c, root, &add, false)
    }),
];

fn address(access: &Node) -> VReg {
    if access.op == Store { access.b } else { access.a }
}

/// The offset of `add`, if `access` can take over its work.
fn step(c: &Combiner<'_, '_>, access: &Node, add: &Node) -> Option<i128> {
    require(c.access(access)?.0.ordering.is_none())?;
    // A stack object's address is a constant offset already.
    require(c.def_opcode(add.a) != Some(FrameIndex) && c.f.vreg(add.dst).class.is_none())?;
    let offset =
        pointers::offset(c, add).filter(|offset| hooks(c.f).index_steps().contains(offset))?;
    let own_address = OperandRef { inst: access.inst, index: 1 };
    let mut others = c.f.real_uses(add.dst).filter(|&at| at != own_address);
    let all_follow = others.by_ref().take(WINDOW).all(|at| c.dominates(access.inst, at));
    (all_follow && others.next().is_none()).then_some(offset)
}

fn fuse(c: &mut Combiner<'_, '_>, access: &Node, add: &Node, before: bool) -> Option<()> {
    // A constant of its own is sure to be defined before the access.
    let offset = step(c, access, add)?;
    let offset = Operand::read(c.int(c.f.target().index_ty(), offset as u128)?);
    let (base, mode) = (Operand::read(add.a), Operand::Imm(before.into()));
    let (value, stepped) = (c.f.add_vreg(access.ty), c.f.add_vreg(add.ty));
    let (op, first, second) = match access.op {
        Store => (IndexedStore, Operand::def(stepped), Operand::read(access.a)),
        Load => (IndexedLoad, Operand::def(value), Operand::def(stepped)),
        SExtLoad => (IndexedSExtLoad, Operand::def(value), Operand::def(stepped)),
        _ => (IndexedZExtLoad, Operand::def(value), Operand::def(stepped)),
    };
    c.emit_access(op, &[first, second, base, offset, mode], c.access(access)?.0)?;
    c.replace_all(access.inst, &[value]);
    c.substitute(add.dst, stepped);
    Some(())
}
