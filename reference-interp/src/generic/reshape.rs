//! Generic instructions that move bits and lanes without computing on them.

use mirdiff_mir::{Operand, Reg, Shape, Ty};

use super::{Generic, Lanes};
use crate::lower::{Builder, Decoded};
use crate::primitives::Place;
use crate::primitives::integer::{Integer, Sign};
use crate::value::mask;

impl Generic<'_, '_> {
    /// Turns lanes into the bits of one integer, or back. In big-endian order, lane 0 is the highest.
    pub(super) fn in_bit_order(&self, mut lanes: Lanes) -> Lanes {
        if self.decoder.function.context.big_endian {
            lanes.reverse();
        }
        lanes
    }

    /// The lanes of `ty`, made of the bits of `from` after the first `skip`. A lane that is made of
    /// several is poison if any of those is.
    fn regrouped(&mut self, ty: Ty, from: &[Place], skip: u32) -> Lanes {
        let code = &mut self.decoder.code;
        let mut lanes =
            repack(code, (0..ty.lanes()).map(|_| ty.lane_bits()), &slice(from, skip, u32::MAX));
        if from.iter().any(|part| part.bits() % ty.lane_bits() != 0)
            || !skip.is_multiple_of(ty.lane_bits())
        {
            lanes.iter_mut().for_each(|lane| *lane = code.spread_poison(*lane));
        }
        lanes
    }

    /// A copy of which at least one side is typed.
    pub(super) fn copy(&mut self) -> Decoded {
        let function = self.decoder.function;
        let [to, from] = [0, 1].map(|index| self.operands[index].as_reg().expect("verified"));
        let is_typed = |reg| matches!(reg, Reg::Virtual(reg) if function.vreg(reg).ty.is_some());
        if !is_typed(from.reg) {
            let (ty, register) = (self.ty(0), self.decoder.place(from));
            let value =
                self.decoder.code.extract(register.field(0, register.bits().min(ty.bits())));
            let lanes =
                repack(&mut self.decoder.code, (0..ty.lanes()).map(|_| ty.lane_bits()), &[value]);
            return self.define(0, &lanes);
        }
        let mut lanes = self.input(1);
        if is_typed(to.reg) {
            return self.define(0, &lanes);
        }
        let (place, whole, bits) =
            (self.decoder.place(to), self.decoder.whole(to), self.ty(1).bits());
        let code = &mut self.decoder.code;
        // Generic code can't count on the rest of a register that it writes in part.
        if to.sub.is_none() && place.field(0, 1) == whole.field(0, 1) {
            lanes.extend((bits < whole.bits()).then(|| code.undefined(whole.bits() - bits)));
            code.fill(whole, &slice(&lanes, 0, whole.bits()));
            return Ok(());
        }
        if to.sub.is_none() {
            code.forget(whole);
        }
        let value = code.concat(&slice(&lanes, 0, place.bits()));
        code.deposit(place.field(0, value.bits()), value);
        Ok(())
    }

    pub(super) fn reshape(&mut self, shape: Shape) -> Decoded {
        let ty = self.ty(0);
        let lanes = match shape {
            Shape::Bitcast => {
                let input = self.input(1);
                let lanes = self.regrouped(ty, &self.in_bit_order(input), 0);
                self.in_bit_order(lanes)
            }
            Shape::Merge | Shape::Unmerge | Shape::Extract | Shape::Insert => {
                return self.regroup(shape);
            }
            Shape::BuildVector | Shape::BuildVectorTrunc | Shape::Concat => {
                let lanes = (1..self.operands.len()).flat_map(|index| self.input(index));
                lanes.map(|lane| lane.field(0, ty.lane_bits())).collect()
            }
            Shape::ExtractSubvector => {
                self.input(1)[self.imm(2) as usize..][..ty.lanes() as usize].into()
            }
            Shape::InsertSubvector => {
                let (mut lanes, part) = (self.input(1), self.input(2));
                lanes[self.imm(3) as usize..][..part.len()].copy_from_slice(&part);
                lanes
            }
            Shape::Shuffle => {
                let Operand::ShuffleMask(mask) = self.operands[3] else { unreachable!("verified") };
                let mut both = self.input(1);
                both.extend(self.input(2));
                let mask = self.decoder.function.mask(mask);
                let pick = |&index: &i32| match usize::try_from(index) {
                    Ok(index) => both[index],
                    Err(_) => self.decoder.code.unsettled(ty.lane_bits()),
                };
                mask.iter().map(pick).collect()
            }
            Shape::ExtractLane => self.extract_lane(),
            Shape::InsertLane => self.insert_lane(),
            _ => self.compress(),
        };
        self.define(0, &lanes)
    }

    /// Merges, unmerges, extracts and inserts, all of which count from the lowest bit and lane.
    fn regroup(&mut self, shape: Shape) -> Decoded {
        let regs = self.operands.iter().take_while(|operand| operand.as_vreg().is_some()).count();
        let types = || (0..regs).map(|index| self.ty(index));
        if self.decoder.function.context.big_endian
            && types().any(Ty::is_vector)
            && types().any(|ty| ty.lane_bits() != self.ty(0).lane_bits())
        {
            return Err("big-endian lanes are split or joined".into());
        }
        let (results, ty) = (if shape == Shape::Unmerge { regs - 1 } else { 1 }, self.ty(0));
        let bits: Lanes = match shape {
            Shape::Insert => {
                let (whole, start) = (self.input(1), self.imm(3));
                let above = slice(&whole, start + self.ty(2).bits(), u32::MAX);
                slice(&whole, 0, start).into_iter().chain(self.input(2)).chain(above).collect()
            }
            _ => (results..regs).flat_map(|index| self.input(index)).collect(),
        };
        let first = if shape == Shape::Extract { self.imm(2) } else { 0 };
        for index in 0..results {
            let lanes = self.regrouped(ty, &bits, first + index as u32 * ty.bits());
            self.define(index, &lanes)?;
        }
        Ok(())
    }

    /// The lane index at `operand`, in 16 bits, and whether it may be out of range or is not defined.
    fn lane_index(&mut self, operand: usize, lanes: usize) -> (Place, Place) {
        let (index, code) = (self.scalar(operand), &mut self.decoder.code);
        (code.resize(Sign::Unsigned, index, 16), code.reaches(index, lanes as u32))
    }

    fn extract_lane(&mut self) -> Lanes {
        let lanes = self.input(1);
        let (index, is_outside) = self.lane_index(2, lanes.len());
        let code = &mut self.decoder.code;
        let mut result = lanes[0];
        for (number, &lane) in (0..).zip(&lanes).skip(1) {
            let is_this = is_number(code, index, number);
            result = code.select(is_this, lane, result);
        }
        Lanes::from_slice(&[code.poison_if(is_outside, result)])
    }

    fn insert_lane(&mut self) -> Lanes {
        let (mut lanes, new) = (self.input(1), self.scalar(2));
        let (index, is_outside) = self.lane_index(3, lanes.len());
        let code = &mut self.decoder.code;
        for (number, lane) in (0..).zip(&mut lanes) {
            let is_this = is_number(code, index, number);
            let chosen = code.select(is_this, new.field(0, lane.bits()), *lane);
            *lane = code.poison_if(is_outside, chosen);
        }
        lanes
    }

    /// The selected lanes go to the front, over those of the last input. An unknown mask spoils them all.
    fn compress(&mut self) -> Lanes {
        let (input, selected, mut lanes) = (self.input(1), self.conditions(2), self.input(3));
        let code = &mut self.decoder.code;
        let mut filled = Builder::zero(16);
        for (seen, (&value, &is_selected)) in input.iter().zip(&selected).enumerate() {
            for (number, lane) in (0..).zip(&mut lanes[..=seen]) {
                let is_next = is_number(code, filled, number);
                let goes_here = code.binary(Integer::And, is_next, is_selected);
                *lane = code.select(goes_here, value, *lane);
            }
            let step = code.resize(Sign::Unsigned, is_selected, 16);
            filled = code.binary(Integer::Add, filled, step);
        }
        // The count is this large only if it is unknown.
        let is_unknown = code.reaches(filled, mask(16) as u32);
        lanes.into_iter().map(|lane| code.poison_if(is_unknown, lane)).collect()
    }
}

fn is_number(code: &mut Builder, index: Place, number: u128) -> Place {
    match code.known(index) {
        Some(index) => code.constant(1, (index == number).into()),
        None => code.with_number(Integer::Equal, index, number),
    }
}

/// Values of these widths, made of the bits of `from` in turn. Where those run out, the rest is undefined.
pub(super) fn repack(
    code: &mut Builder,
    widths: impl Iterator<Item = u32>,
    from: &[Place],
) -> Lanes {
    let (mut values, mut from) = (Lanes::new(), from.iter().copied());
    let mut rest = Builder::zero(0);
    for width in widths {
        let (mut parts, mut missing) = (Lanes::new(), width);
        while missing > 0 {
            if rest.bits() == 0 {
                rest = from.next().unwrap_or_else(|| code.undefined(missing));
            }
            let taken = missing.min(rest.bits());
            parts.push(rest.field(0, taken));
            (rest, missing) = (rest.above(taken), missing - taken);
        }
        values.push(code.concat(&parts));
    }
    values
}

/// The bits from `start` up to `end`.
pub(super) fn slice(bits: &[Place], start: u32, end: u32) -> Lanes {
    let (mut parts, mut first) = (Lanes::new(), 0);
    for &place in bits {
        let (low, high) = (start.max(first), end.min(first + place.bits()));
        if low < high {
            parts.push(place.field(low - first, high - low));
        }
        first += place.bits();
    }
    parts
}
