//! A value that is put together from narrow loads of adjacent memory.

use mirdiff_mir::{Inst, MemOperand};

use super::prelude::*;
use super::{pointers, shifts};
use crate::combiner::build::part_of;

pub(super) const RULES: &[Rule] = &[
    // One wide load reads the same bytes, if nothing can change them between the narrow loads.
    Rule::new("load-or-merge", &[Or], |c, root| {
        require(root.ty.is_scalar() && root.width() % 16 == 0)?;
        let mut pieces = Lanes::new();
        collect(c, root, &mut pieces, MAX_PIECES)?;
        pieces.sort_unstable_by_key(|piece| piece.shift);
        let (low, high) = (pieces[0], *pieces.last()?);
        let fits = |(index, piece): (usize, &Piece)| {
            piece.bits == low.bits
                && piece.shift == index as u32 * low.bits
                && c.equivalent(piece.base, low.base)
        };
        require(high.shift + high.bits == root.width() && pieces.iter().enumerate().all(fits))?;

        let rising = low.offset < high.offset;
        let step = if rising { low.bits as i128 / 8 } else { -(low.bits as i128 / 8) };
        let adjacent = pieces.windows(2).all(|pair| pair[1].offset - pair[0].offset == step);
        require(adjacent || c.planted(Fault::LoadMergeGaps))?;
        let swapped = rising == c.f.context.big_endian;
        require(!swapped || low.bits == 8 || c.planted(Fault::LoadMergeSwapsWords))?;

        c.at = Position::Before(last_of_undisturbed(c, &pieces)?);
        let first = if rising { low } else { high };
        let flags = pieces.iter().fold(first.mem.flags, |flags, piece| flags & piece.mem.flags);
        let mem = MemOperand { flags, ..part_of(first.mem, 0, root.ty) };
        let value = c.load(Load, root.ty, first.address, mem)?;
        if swapped { c.rewrite(root, Bswap, &[value]) } else { c.replace(root, value) }
    }),
];

const MAX_PIECES: usize = Ty::MAX_BITS as usize / 8;

/// A leaf of the tree: `zextload(base + offset) << shift`.
#[derive(Clone, Copy)]
struct Piece {
    load: Inst,
    mem: MemOperand,
    bits: u32,
    shift: u32,
    address: VReg,
    base: VReg,
    offset: i128,
}

fn collect(c: &Combiner<'_, '_>, or: &Node, pieces: &mut Lanes<Piece>, depth: usize) -> Option<()> {
    // Right first: in a chain that leans left, a leaf that is no load then ends the search at once.
    for side in [or.b, or.a] {
        match c.sole_def_of(side, &[Or]) {
            Some(inner) => collect(c, &inner, pieces, depth.checked_sub(1)?)?,
            None => pieces.push(piece(c, side)?),
        }
    }
    require(pieces.len() <= MAX_PIECES)
}

fn piece(c: &Combiner<'_, '_>, leaf: VReg) -> Option<Piece> {
    let (loaded, shift) = match c.sole_def_of(leaf, &[Shl]) {
        Some(shl) => (shl.a, shifts::amount(c, &shl)?),
        None => (leaf, 0),
    };
    let load = c.sole_def_of(loaded, &[ZExtLoad])?;
    let (mem, stored) = c.access(&load)?;
    require(!mem.is_ordered() && stored.is_scalar() && stored.bits() % 8 == 0)?;
    let displaced =
        c.def_of(load.a, &[PtrAdd]).and_then(|add| Some((add.a, pointers::offset(c, &add)?)));
    let (base, offset) = displaced.unwrap_or((load.a, 0));
    Some(Piece { load: load.inst, mem, bits: stored.bits(), shift, address: load.a, base, offset })
}

/// The last of the loads, if all are close together in one block with no effect between them.
fn last_of_undisturbed(c: &Combiner<'_, '_>, pieces: &[Piece]) -> Option<Inst> {
    let is_piece = |inst: &Inst| pieces.iter().any(|piece| piece.load == *inst);
    let is_harmless = |&inst: &Inst| !c.f.has_effects(inst) || c.planted(Fault::LoadMergeOverStore);
    pieces.iter().find_map(|first| {
        c.following(first.load).take_while(is_harmless).filter(is_piece).nth(pieces.len() - 2)
    })
}
