//! Generic instructions that move bits and lanes without computing on them.

use mirdiff_mir::{Operand, Reg, Shape};
use smallvec::SmallVec;

use super::Op;
use super::decode::{Generic, Typed};
use crate::decode::Decoded;
use crate::program::{Place, Slot};
use crate::{Machine, Value};

/// A run of bits, lowest first, that is spread over several places.
pub(super) type Bits = SmallVec<[Place; 8]>;

/// An operation whose lanes are not known until it runs.
pub(crate) struct LaneOp {
    kind: LaneOpKind,
    to: Slot,
    vector: Slot,
    /// The index, or the first lane of the mask.
    selector: Slot,
    lanes: u16,
    bits: u8,
}

enum LaneOpKind {
    Extract,
    /// Overwrites one lane of `to` with `vector`, which is a scalar.
    Insert,
    /// Overwrites the first lanes of `to` with the selected ones of `vector`.
    Compress,
}

impl Generic<'_, '_> {
    /// The bits of a value as one integer. In big-endian order, lane 0 is the highest.
    pub fn bits_of(&self, value: Typed) -> Bits {
        if self.decoder.function.context.big_endian {
            value.places().rev().collect()
        } else {
            value.places().collect()
        }
    }

    /// Fills the slots of `to` with the bits of `from` after the first `skip`. Where those run
    /// out, the rest is undefined.
    pub fn repack(&mut self, to: &[Place], from: &[Place], mut skip: u32) {
        let mut from = from.iter().copied();
        let mut source = from.next();
        for &whole in to {
            let mut filled = 0;
            while let Some(place) = source.filter(|_| filled < whole.bits) {
                if skip >= place.bits.into() {
                    (skip, source) = (skip - u32::from(place.bits), from.next());
                    continue;
                }
                let bits = (place.bits - skip as u8).min(whole.bits - filled);
                let piece = Place { offset: place.offset + skip as u8, bits, ..place };
                self.decoder.emit(match filled {
                    0 => Op::Extract { to: whole.slot, from: piece },
                    _ => Op::Deposit { to: Place { offset: filled, bits, ..whole }, from: piece },
                });
                (filled, skip) = (filled + bits, skip + u32::from(bits));
            }
            if filled == 0 {
                self.decoder.emit(Op::Undefined { to: whole.slot, bits: whole.bits });
            } else if filled < whole.bits {
                let rest = Place { offset: filled, bits: whole.bits - filled, ..whole };
                self.decoder.emit(Op::Deposit {
                    to: rest,
                    from: Place::low(Slot::UNDEFINED, rest.bits.into()),
                });
            }
        }
    }

    /// New code is spared this, so that a wide load and store can copy bytes of which some are
    /// poison, as an expanded `memcpy` does.
    pub fn spread_poison(&mut self, value: Typed) {
        let is_original = self.decoder.program.is_original;
        for place in value.places().filter(|_| is_original) {
            self.decoder.emit(Op::SpreadPoison { slot: place.slot, bits: place.bits });
        }
    }

    pub fn move_lanes(&mut self, to: Slot, from: Slot, lanes: u32) {
        for lane in 0..lanes {
            self.decoder.emit(Op::Move { to: to.lane(lane), from: from.lane(lane) });
        }
    }

    /// A copy of which at least one side is typed.
    pub fn copy(&mut self) {
        let function = self.decoder.function;
        let [to, from] = [0, 1].map(|index| self.operands[index].as_reg().expect("verified"));
        let is_typed = |reg| matches!(reg, Reg::Virtual(reg) if function.vreg(reg).ty.is_some());
        match (is_typed(to.reg), is_typed(from.reg)) {
            (true, true) => {
                let (to, from) = (self.reg(0), self.reg(1));
                self.move_lanes(to.slot, from.slot, to.ty.lanes());
            }
            (true, false) => {
                let (to, from) = (self.reg(0), self.decoder.place(from));
                self.repack(&to.places().collect::<Bits>(), &[from], 0);
            }
            (false, _) => {
                let (mut place, from) = (self.decoder.place(to), self.reg(1));
                // Generic code can't count on the rest of a register that it writes in part.
                let root = to.phys().map(|reg| function.registers().regs[reg].root);
                let bits =
                    root.map_or(place.bits, |root| function.registers().regs[root].bits as u8);
                if to.sub.is_none() && (u32::from(bits) > from.ty.bits() || from.ty.is_vector()) {
                    self.decoder.emit(Op::Undefined { to: place.slot, bits });
                }
                for from in from.places() {
                    self.decoder.emit(Op::Deposit { to: Place { bits: from.bits, ..place }, from });
                    place.offset = place.offset.wrapping_add(from.bits);
                }
            }
        }
    }

    pub fn reshape(&mut self, shape: Shape) -> Decoded {
        let result = self.reg(0);
        let regs: SmallVec<[Typed; 4]> = (0..self.operands.len())
            .map_while(|index| self.operands[index].as_vreg().map(|_| self.reg(index)))
            .collect();
        let lanes = result.ty.lanes();
        match shape {
            Shape::Bitcast => {
                self.repack(&self.bits_of(result), &self.bits_of(regs[1]), 0);
                self.spread_poison(result);
            }
            Shape::Merge | Shape::Unmerge | Shape::Extract | Shape::Insert => {
                self.regroup(shape, &regs)?
            }
            Shape::BuildVector | Shape::BuildVectorTrunc | Shape::Concat => {
                let sources = regs[1..].iter().flat_map(|input| input.places());
                for (to, from) in result.places().zip(sources) {
                    self.decoder
                        .emit(Op::Extract { to: to.slot, from: Place { bits: to.bits, ..from } });
                }
            }
            Shape::ExtractSubvector => {
                self.move_lanes(result.slot, regs[1].slot.lane(self.imm(2) as u32), lanes)
            }
            Shape::InsertSubvector => {
                self.move_lanes(result.slot, regs[1].slot, lanes);
                self.move_lanes(
                    result.slot.lane(self.imm(3) as u32),
                    regs[2].slot,
                    regs[2].ty.lanes(),
                );
            }
            Shape::Shuffle => {
                let Operand::ShuffleMask(mask) = self.operands[3] else { unreachable!("verified") };
                let half = regs[1].ty.lanes();
                for (to, &index) in result.places().zip(self.decoder.function.mask(mask)) {
                    self.decoder.emit(match u32::try_from(index) {
                        Ok(index) => Op::Move {
                            to: to.slot,
                            from: regs[1 + (index / half) as usize].lane(index % half),
                        },
                        Err(_) => Op::Unsettled { to: to.slot, bits: to.bits },
                    });
                }
            }
            Shape::ExtractLane => self.lane_op(LaneOpKind::Extract, regs[1], regs[1].slot, regs[2]),
            Shape::InsertLane => {
                self.move_lanes(result.slot, regs[1].slot, lanes);
                self.lane_op(LaneOpKind::Insert, result, regs[2].slot, regs[3]);
            }
            _ => {
                self.check_boolean(regs[2]);
                self.move_lanes(result.slot, regs[3].slot, lanes);
                self.lane_op(LaneOpKind::Compress, result, regs[1].slot, regs[2]);
            }
        }
        Ok(())
    }

    /// Merges, unmerges, extracts and inserts, all of which count from the lowest bit and lane.
    fn regroup(&mut self, shape: Shape, regs: &[Typed]) -> Decoded {
        let (results, inputs) =
            regs.split_at(if shape == Shape::Unmerge { regs.len() - 1 } else { 1 });
        let splits_lanes = regs.iter().any(|reg| reg.ty.is_vector())
            && regs.iter().any(|reg| reg.ty.lane_bits() != regs[0].ty.lane_bits());
        if splits_lanes && self.decoder.function.context.big_endian {
            return Err("big-endian lanes are split or joined".into());
        }
        let places = |regs: &[Typed]| regs.iter().flat_map(|reg| reg.places()).collect::<Bits>();
        match shape {
            Shape::Extract => self.repack(&places(results), &places(inputs), self.imm(2) as u32),
            Shape::Insert => {
                let (whole, start) = (places(&inputs[..1]), self.imm(3) as u32);
                let end = start + inputs[1].ty.bits();
                let pieces =
                    [slice(&whole, 0, start), places(&inputs[1..]), slice(&whole, end, u32::MAX)];
                self.repack(&places(results), &pieces.concat(), 0);
            }
            _ => self.repack(&places(results), &places(inputs), 0),
        }
        results.iter().for_each(|&result| self.spread_poison(result));
        Ok(())
    }

    fn lane_op(&mut self, kind: LaneOpKind, shape: Typed, vector: Slot, selector: Typed) {
        let (to, lanes, bits) =
            (self.reg(0).slot, shape.ty.lanes() as u16, shape.ty.lane_bits() as u8);
        self.decoder.emit(Op::Lanes(LaneOp {
            kind,
            to,
            vector,
            selector: selector.slot,
            lanes,
            bits,
        }));
    }
}

/// The bits from `start` up to `end`.
pub(super) fn slice(bits: &[Place], start: u32, end: u32) -> Bits {
    let mut next = 0;
    let parts = bits.iter().filter_map(|&place| {
        let first = next;
        next += u32::from(place.bits);
        let (low, high) = (start.max(first), end.min(next));
        (low < high).then(|| Place {
            offset: place.offset + (low - first) as u8,
            bits: (high - low) as u8,
            ..place
        })
    });
    parts.collect()
}

impl Machine {
    pub(super) fn lane_op(&mut self, op: &LaneOp) {
        let lanes = u32::from(op.lanes);
        let index = self.slots[op.selector]
            .defined()
            .filter(|&index| index < lanes.into())
            .map(|index| index as u32);
        let mask_is_defined = |machine: &Self| {
            (0..lanes).all(|lane| machine.slots[op.selector.lane(lane)].unknown() == 0)
        };
        let poison = Value::poison(op.bits.into());
        match (&op.kind, index) {
            (LaneOpKind::Extract, Some(index)) => {
                self.slots[op.to] = self.slots[op.vector.lane(index)]
            }
            (LaneOpKind::Extract, None) => self.slots[op.to] = poison,
            (LaneOpKind::Insert, Some(index)) => {
                self.slots[op.to.lane(index)] = self.slots[op.vector]
            }
            (LaneOpKind::Compress, _) if mask_is_defined(self) => {
                let mut filled = 0;
                for lane in 0..lanes {
                    if self.slots[op.selector.lane(lane)].bits != 0 {
                        self.slots[op.to.lane(filled)] = self.slots[op.vector.lane(lane)];
                        filled += 1;
                    }
                }
            }
            _ => (0..lanes).for_each(|lane| self.slots[op.to.lane(lane)] = poison),
        }
    }
}
