//! The operations of a pattern that put values together from pieces or lanes, or take them apart.

use mirdiff_mir::{InstFlags, Opcode, Operand, Shape, Ty, VReg};
use smallvec::SmallVec;

use super::grammar::{Cut, Expr};
use super::operations::Need;
use super::{Instance, Role};
use crate::Choose;

/// Nested concatenations and shuffles stop doubling here.
const MAX_LANES: u32 = 16;

impl Instance<'_, '_> {
    pub fn regroup(&mut self, opcode: Opcode, inputs: &[Expr], ty: Ty) -> Option<VReg> {
        use Shape::*;
        let (lanes, half) = (ty.lanes(), ty.lanes() / 2);
        let (piece, count) = match (opcode.desc().shape?, ty.is_vector()) {
            (Merge, false) => self.piece_of(ty)?,
            (BuildVector, true) => (ty.lane(), lanes),
            (BuildVectorTrunc, true) => (self.wider(ty.lane())?, lanes),
            (Concat, true) if lanes >= 4 && lanes.is_multiple_of(2) => (ty.with_lanes(half), 2),
            (Shuffle, true) => return Some(self.shuffle(inputs, ty)),
            _ => return self.on_lanes(opcode, inputs, ty),
        };
        let (outer, mut values) = (self.position, SmallVec::<[_; 8]>::new());
        for index in 0..count {
            self.position = Some((index, count));
            // The last expression is repeated as often as needed.
            let input = &inputs[(index as usize).min(inputs.len() - 1)];
            values.push(self.value(input, piece, Role::Int));
        }
        self.position = outer;
        if self.bends(8) {
            values.swap(0, count as usize - 1);
        }
        Some(self.b.plain(opcode, ty, &values))
    }

    fn on_lanes(&mut self, opcode: Opcode, inputs: &[Expr], ty: Ty) -> Option<VReg> {
        use Role::{Index, Int};
        use Shape::*;
        let (lanes, index) = (ty.lanes(), self.b.index_ty());
        let (vector, bits) = (ty.with_lanes(self.b.swarm.lanes), ty.bits());
        let needs: &[Need] = match (opcode.desc().shape?, ty.is_vector()) {
            (Bitcast, true) if bits <= Ty::MAX_BITS && !self.bends(3) => &[(Ty::scalar(bits), Int)],
            (Bitcast, _) if lanes <= MAX_LANES / 2 => {
                let (piece, count) = self.piece_of(ty.lane())?;
                &[(piece.with_lanes(count * lanes), Int)]
            }
            (ExtractLane, false) => &[(vector, Int), (index, Index(vector.lanes()))],
            (InsertLane, true) => &[(ty, Int), (ty.lane(), Int), (index, Index(lanes))],
            (Reduce, false) => &[(vector, Int)],
            _ => return None,
        };
        Some(self.simple(opcode, ty, inputs, needs))
    }

    /// The type of the equal pieces of a scalar, and their number.
    fn piece_of(&self, whole: Ty) -> Option<(Ty, u32)> {
        let count =
            [self.pieces, 2, 3].into_iter().find(|&count| whole.bits().is_multiple_of(count))?;
        Some((Ty::scalar(whole.bits() / count), count))
    }

    fn shuffle(&mut self, inputs: &[Expr], ty: Ty) -> VReg {
        let lanes = ty.lanes();
        let from = self.b.source.pick(&[lanes, lanes, lanes / 2, lanes / 2, 2 * lanes]);
        let from = from.clamp(2, MAX_LANES);
        let values = self.inputs(inputs, &[(ty.with_lanes(from), Role::Int); 2]);
        let mask = match self.b.source.below(16) {
            15 => Operand::ShuffleMask(self.b.function.add_mask(vec![-1; lanes as usize])),
            _ => self.b.shuffle_mask(lanes, from),
        };
        let operands = [Operand::read(values[0]), Operand::read(values[1]), mask];
        self.b.op_with(Opcode::Shuffle, ty, &operands)
    }

    /// Successive calls give successive pieces of one unmerge, until they run out.
    pub(super) fn unmerge(&mut self, cut: Cut, source: &Expr, ty: Ty) -> Option<VReg> {
        if let Some(piece) = self.spare_pieces.pop().filter(|&piece| self.b.ty(piece) == ty) {
            return Some(piece);
        }
        let count = self.position.map_or(self.pieces, |(_, count)| count);
        let (bits, lanes) = (ty.bits() * count, ty.lanes() * count);
        let fits_scalar = ty.is_scalar() && bits <= Ty::MAX_BITS;
        let fits_vector = !ty.holds_pointers() && lanes <= MAX_LANES;
        let whole = match cut {
            Cut::Piece if fits_scalar => Ty::scalar(bits),
            Cut::Lowest if fits_scalar && !self.b.source.one_in(4) => Ty::scalar(bits),
            Cut::Slice | Cut::Lowest if fits_vector => ty.with_lanes(lanes),
            _ => return None,
        };
        let source = Operand::read(self.value(source, whole, Role::Int));
        let types: SmallVec<[_; 8]> = smallvec::smallvec![ty; count as usize];
        let inst = self.b.emit(Opcode::Unmerge, InstFlags::empty(), &types, &[source]);
        if cut == Cut::Lowest {
            // Out of scope, the other pieces are never stored.
            self.b.scope.truncate(self.b.scope.len() + 1 - types.len());
        } else if self.position.is_some() {
            self.spare_pieces =
                (1..types.len()).rev().map(|index| self.b.result(inst, index)).collect();
        }
        Some(self.b.result(inst, 0))
    }
}
