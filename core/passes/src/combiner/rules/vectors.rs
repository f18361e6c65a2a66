//! Vectors that are built, shuffled and taken apart lane by lane.

use super::prelude::*;

pub(super) const RULES: &[Rule] = &[
    // The lanes of the pieces are the lanes of the whole.
    Rule::new("concat-of-builds", &[Concat], |c, root| {
        let pieces = c.inputs(root.inst).map(|piece| c.def_of(piece, &[BuildVector, Undef]));
        let pieces: Lanes<_> = pieces.collect::<Option<_>>()?;
        if pieces.iter().all(|piece| piece.op == Undef) {
            return c.rewrite(root, Undef, &[]);
        }
        let mut lanes = Lanes::new();
        for piece in &pieces {
            lanes.extend(lanes_of(c, piece)?);
        }
        c.rewrite(root, BuildVector, &lanes)
    }),
    // Every lane comes from an undefined one.
    Rule::new("shuffle-of-undefs", &[Shuffle], |c, root| {
        require(c.is_undef(root.a) && (c.is_undef(root.b) || c.planted(Fault::ShuffleOfOneUndef)))?;
        c.rewrite(root, Undef, &[])
    }),
    // No lane is chosen.
    Rule::new("shuffle-undef-mask", &[Shuffle], |c, root| {
        require(c.shuffle_mask(root)?.iter().all(|&index| index < 0))?;
        c.rewrite(root, Undef, &[])
    }),
    // A mask that takes whole sources in order only lays them side by side.
    Rule::new("shuffle-to-concat", &[Shuffle], |c, root| {
        let (ty, mask) = (c.ty(root.a), c.shuffle_mask(root)?);
        let len = ty.lanes() as usize;
        require(mask.len() % len == 0 && (mask.len() > len || len == 1))?;
        let chunks: Lanes<_> =
            mask.chunks(len).map(|chunk| source_of(c, chunk)).collect::<Option<_>>()?;
        let mut sources = [root.a, root.b, c.build(Undef, ty, &[])?];
        for (index, source) in sources[..2].iter_mut().enumerate() {
            if chunks.iter().filter(|&&chunk| chunk == index).count() > 1 {
                *source = c.frozen(*source)?;
            }
        }
        match &chunks.iter().map(|&chunk| sources[chunk]).collect::<Lanes<_>>()[..] {
            &[only] => c.replace(root, only),
            pieces => c.rewrite(root, if ty.is_vector() { Concat } else { BuildVector }, pieces),
        }
    }),
    // Each lane holds its last insertion, or else what the base had there.
    Rule::new("insert-chain-to-build", &[InsertLane], |c, root| {
        // Wait for the end of the chain.
        let next = c.f.real_uses(root.dst).next().and_then(|at| c.node(at.inst));
        let continues =
            next.is_some_and(|next| next.op == InsertLane && lane_index(c, &next).is_some());
        require(!(continues && c.has_one_use(root.dst)))?;
        let (mut chain, mut base) = (Lanes::new(), *root);
        while base.op == InsertLane && chain.len() < WINDOW + root.ty.lanes() as usize {
            chain.push((lane_index(c, &base)?, base.b));
            base = c.def(base.a)?;
        }
        let mut lanes = lanes_of(c, &base)?;
        if !c.planted(Fault::InsertChainFirstWins) {
            chain.reverse();
        }
        chain.into_iter().for_each(|(index, value)| lanes[index] = value);
        c.rewrite(root, BuildVector, &lanes)
    }),
    // A vector that is only taken apart again need not be built.
    Rule::new("extract-all-of-build", &[BuildVector], |c, root| {
        let users = c.f.real_uses(root.dst).enumerate().map(|(count, at)| {
            require(count < WINDOW && c.f.opcode(at.inst) == ExtractLane)?;
            let extract = c.node(at.inst)?;
            Some((lane_index(c, &extract)?, extract.dst))
        });
        let extracts: Lanes<_> = users.collect::<Option<_>>()?;
        let lanes: Lanes<_> = c.inputs(root.inst).collect();
        require((0..lanes.len()).all(|lane| extracts.iter().any(|&(index, _)| index == lane)))?;
        extracts.into_iter().for_each(|(index, result)| c.substitute(result, lanes[index]));
        Some(())
    }),
    // The lane is at hand. Unless it is a constant, that pays only if the vector then dies.
    Rule::new("extract-of-build", &[ExtractLane], |c, root| {
        let build = c.def_of(root.a, &[BuildVector, BuildVectorTrunc])?;
        let lane = c.inputs(build.inst).nth(lane_index(c, root)?)?;
        require(c.has_one_use(root.a) || c.scalar_constant(lane).is_some())?;
        require(build.op == BuildVector || root.ty.is_scalar())?;
        let lane = c.resized(AnyExt, lane, root.ty)?;
        c.replace(root, lane)
    }),
];

/// Which source a piece of a mask takes whole: 0, 1, or 2 if it chooses no lane at all.
fn source_of(c: &Combiner<'_, '_>, chunk: &[i32]) -> Option<usize> {
    let mut source = None;
    for (lane, &index) in chunk.iter().enumerate().filter(|&(_, &index)| index >= 0) {
        let (from, from_lane) = (index as usize / chunk.len(), index as usize % chunk.len());
        require(from_lane == lane)?;
        require(*source.get_or_insert(from) == from || c.planted(Fault::ConcatMixedSources))?;
    }
    Some(source.unwrap_or(2))
}

/// The index of an insertion or extraction, if it is a constant in range.
fn lane_index(c: &Combiner<'_, '_>, node: &Node) -> Option<usize> {
    let index = c.scalar_constant(if node.op == InsertLane { node.c } else { node.b })?;
    Some(below(index, c.ty(node.a).lanes())? as usize)
}

/// The lanes of a `G_BUILD_VECTOR`, or new undefined ones for an undefined vector.
fn lanes_of(c: &mut Combiner<'_, '_>, vector: &Node) -> Option<Lanes<VReg>> {
    match vector.op {
        BuildVector => Some(c.inputs(vector.inst).collect()),
        Undef => Some(Lanes::from_elem(
            c.build(Undef, vector.ty.lane(), &[])?,
            vector.ty.lanes() as usize,
        )),
        _ => None,
    }
}
