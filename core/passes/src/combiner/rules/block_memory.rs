//! `memset`, `memcpy` and `memmove` of a constant length, as plain loads and stores.
//!
//! Copies move vectors of bytes. One poison byte would make a wider integer poison as a whole, and
//! so spread to its neighbours.

use mirdiff_mir::MemOperand;

use super::prelude::*;
use crate::combiner::build::part_of;
use crate::combiner::legality::is_legal_access;

pub(super) const RULES: &[Rule] = &[
    // No byte is touched.
    Rule::new("mem-zero-length", &[MemCpy, MemCpyInline, MemMove, MemSet], |c, root| {
        require(c.scalar_constant(root.c)? == 0)?;
        c.replace_all(root.inst, &[])
    }),
    // Each piece stores the byte, repeated. A byte may be written twice.
    Rule::new("memset-expand", &[MemSet], |c, root| {
        require(!is_volatile(c, root) && c.ty(root.b).bits() >= 8)?;
        let piece_ty =
            |bytes| if bytes == 16 { Ty::S8.with_lanes(16) } else { Ty::scalar(8 * bytes) };
        let pieces = plan(c, root, piece_ty, true, MAX_PIECES)?;
        let byte = c.frozen(root.b)?;
        for piece in pieces {
            let value = repeated(c, byte, piece.ty)?;
            store(c, root, piece, value)?;
        }
        c.replace_all(root.inst, &[])
    }),
    // The regions are disjoint or the same, so no store changes what a later load reads.
    Rule::new("memcpy-expand", &[MemCpy], |c, root| {
        require(!is_volatile(c, root))?;
        copy(c, root, &plan(c, root, bytes_ty, true, MAX_PIECES)?, 1)
    }),
    // This one must never become a call. If it is volatile, each byte is touched just once.
    Rule::new("memcpy-inline-expand", &[MemCpyInline], |c, root| {
        copy(c, root, &plan(c, root, bytes_ty, !is_volatile(c, root), MAX_INLINE_PIECES)?, 1)
    }),
    // The regions may overlap, so everything is read before anything is written.
    Rule::new("memmove-expand", &[MemMove], |c, root| {
        require(!is_volatile(c, root))?;
        let batch = if c.planted(Fault::MemmoveInterleaved) { 1 } else { MAX_PIECES };
        copy(c, root, &plan(c, root, bytes_ty, false, MAX_PIECES)?, batch)
    }),
];

/// Beyond this, a library call is better.
const MAX_PIECES: usize = 8;
/// A megabyte: this only keeps an absurd length from using up all memory.
const MAX_INLINE_PIECES: usize = 1 << 16;

#[derive(Clone, Copy)]
struct Piece {
    offset: u32,
    ty: Ty,
}

fn bytes_ty(bytes: u32) -> Ty {
    Ty::S8.with_lanes(bytes)
}

fn is_volatile(c: &Combiner<'_, '_>, root: &Node) -> bool {
    c.f.mem_operands(root.inst).iter().any(MemOperand::is_ordered)
}

/// Covers the range with few pieces, widest first. All three targets allow any alignment.
fn plan(
    c: &Combiner<'_, '_>,
    root: &Node,
    piece_ty: fn(u32) -> Ty,
    may_overlap: bool,
    limit: usize,
) -> Option<Lanes<Piece>> {
    let length = below(c.scalar_constant(root.c)?, 16 * limit as u32 + 1)?;
    let sizes =
        [16, 8, 4, 2, 1].into_iter().filter(|&bytes| is_legal_access(c.f, Store, piece_ty(bytes)));
    let (mut pieces, mut offset) = (Lanes::new(), 0);
    while offset < length {
        let left = length - offset;
        let mut bytes = sizes.clone().find(|&bytes| bytes <= left)?;
        // One piece that reaches back over its neighbour beats several small ones.
        if may_overlap
            && let Some(wider) = sizes.clone().rfind(|bytes| (left..=length).contains(bytes))
        {
            bytes = wider;
            offset = if c.planted(Fault::MemsetOverruns) && root.op == MemSet {
                offset
            } else {
                length - wider
            };
        }
        pieces.push(Piece { offset, ty: piece_ty(bytes) });
        offset += bytes;
    }
    (pieces.len() <= limit).then_some(pieces)
}

/// The low byte of `byte`, in every byte of `ty`.
fn repeated(c: &mut Combiner<'_, '_>, byte: VReg, ty: Ty) -> Option<VReg> {
    const EVERY_BYTE: u128 = u128::MAX / 0xff;
    if let Some(byte) = c.scalar_constant(byte) {
        return c.int(ty, (byte & 0xff) * EVERY_BYTE);
    }
    let byte = c.resized(ZExt, byte, Ty::S8)?;
    if ty.lane() == Ty::S8 {
        return c.splat(ty, byte);
    }
    let extension = if c.planted(Fault::MemsetSignExtends) { SExt } else { ZExt };
    let factors = [c.build(extension, ty, &[byte])?, c.int(ty, EVERY_BYTE)?];
    c.build(Mul, ty, &factors)
}

/// Loads `batch` pieces, stores them, and goes on to the next batch.
fn copy(c: &mut Combiner<'_, '_>, root: &Node, pieces: &[Piece], batch: usize) -> Option<()> {
    let source = c.f.mem_operands(root.inst)[1];
    for batch in pieces.chunks(batch) {
        let loads = batch.iter().map(|piece| {
            let address = c.displaced(root.b, piece.offset.into())?;
            c.load(Load, piece.ty, address, part_of(source, piece.offset, piece.ty))
        });
        for (value, &piece) in loads.collect::<Option<Lanes<_>>>()?.into_iter().zip(batch) {
            store(c, root, piece, value)?;
        }
    }
    c.replace_all(root.inst, &[])
}

fn store(c: &mut Combiner<'_, '_>, root: &Node, piece: Piece, value: VReg) -> Option<()> {
    let claimed =
        if root.op == MemCpy && c.planted(Fault::MemcpyAlignment) { 0 } else { piece.offset };
    let mem = part_of(c.f.mem_operands(root.inst)[0], claimed, piece.ty);
    let address = c.displaced(root.a, piece.offset.into())?;
    c.emit_access(Store, &[Operand::read(value), Operand::read(address)], mem)
}
