//! `getelementptr`.

use mirdiff_mir::text::ir::{IrType, IrTypeKind};
use mirdiff_mir::{InstFlags, IntPredicate, Opcode, SymbolKind, VReg};

use super::Translator;
use crate::builder::Known;
use crate::stop::{Read, Stop, require};

/// Where an address is in a variable or a stack object.
#[derive(Clone, Copy)]
pub(super) struct Position {
    object_bytes: u64,
    offset: VReg,
}

impl Translator<'_> {
    /// The flags hold for each index in turn.
    pub(super) fn element_address(&mut self, flags: InstFlags) -> Read<VReg> {
        let pointee = self.text.ty()?;
        self.text.expect(",")?;
        let mut address = self.typed_value()?.reg()?;
        require(self.code.ty(address).holds_pointers(), "an address is not a pointer")?;
        let mut indexed: Option<&IrType> = None;
        while self.text.eat_operand_comma() {
            self.text.eat_word("inrange");
            let index = self.typed_value()?.reg()?;
            let lanes = self.code.ty(index).lanes().max(self.code.ty(address).lanes());
            let (offset, inner) = match indexed.map(|ty| &ty.kind) {
                None => (self.scaled(index, pointee.bytes, flags), &*pointee),
                Some(IrTypeKind::Array { element, .. } | IrTypeKind::Vector { element, .. }) => {
                    (self.scaled(index, element.bytes, flags), &**element)
                }
                Some(IrTypeKind::Struct { fields, .. }) => {
                    let (offset, field) = self.field(fields, index)?;
                    (self.code.int(self.code.index_ty(), (*offset).into()), &**field)
                }
                Some(_) => return Err(Stop::invalid("an index goes into a type with no parts")),
            };
            indexed = Some(inner);
            address = self.code.splat(address, lanes);
            if self.code.known_int(offset).is_none_or(|offset| offset.unsigned() != 0) {
                let offset = self.code.splat(offset, lanes);
                address = self.step(address, offset, flags & InstFlags::IN_RANGE);
            }
        }
        Ok(address)
    }

    /// Adds an offset. With `inbounds`, an address that leaves its object is poison. The interpreter
    /// can't tell which object an address came from, so this says it wherever that is plain.
    fn step(&mut self, address: VReg, mut offset: VReg, flags: InstFlags) -> VReg {
        let mut reached = None;
        if let Some(from) = self.position(address) {
            let (code, ty) = (&mut self.code, self.module.context().target.index_ty());
            let total = match (code.known_int(from.offset), code.known_int(offset)) {
                (Some(a), Some(b)) => code.int(ty, a.signed() + b.signed()),
                (Some(zero), _) if zero.unsigned() == 0 => offset,
                _ => code.apply(Opcode::Add, ty, &[from.offset, offset]),
            };
            let bytes = from.object_bytes;
            let is_inside = code.known_int(total).is_some_and(|own| own.unsigned() <= bytes.into());
            if flags.contains(InstFlags::INBOUNDS) && !is_inside {
                let is_outside = code.compare_with(IntPredicate::Ugt, total, bytes.into());
                offset = code.poison_if(is_outside, offset);
            }
            reached = Some(Position { offset: total, ..from });
        }
        let sum =
            self.code.flagged(Opcode::PtrAdd, flags, self.code.ty(address), &[address, offset]);
        self.positions.extend(reached.map(|position| (sum, position)));
        sum
    }

    fn position(&mut self, address: VReg) -> Option<Position> {
        let object_bytes = match self.code.known(address) {
            Some(Known::Stack(slot)) => self.code.function.frame.stack[slot].bytes,
            Some(Known::Symbol(symbol)) => match self.module.context().symbol(symbol).kind {
                SymbolKind::Variable { bytes, .. } => bytes?,
                SymbolKind::Function(_) | SymbolKind::External => return None,
            },
            _ => return self.positions.get(&address).copied(),
        };
        Some(Position { object_bytes, offset: self.code.int(self.code.index_ty(), 0) })
    }

    fn field<'t, T>(&self, fields: &'t [T], index: VReg) -> Read<&'t T> {
        if self.code.ty(index).is_vector() {
            return Err(Stop::no_model("a vector as the index of a field"));
        }
        let number = self.code.known_int(index).and_then(|index| index.unsigned().try_into().ok());
        let field = number.and_then(|number: usize| fields.get(number));
        field.ok_or_else(|| Stop::invalid("an index names no field"))
    }

    /// The offset of element `index` among those of `stride` bytes.
    fn scaled(&mut self, index: VReg, stride: u64, flags: InstFlags) -> VReg {
        let ty = self.code.ty(index).with_lane_bits(self.module.layout.pointer_bits);
        // A product as small as this wraps in no way, but for a negative one that is read as unsigned.
        if let Some(known) = self.code.known_int(index)
            && let Some(offset) = known.signed().checked_mul(stride.into())
            && i32::try_from(offset).is_ok()
            && (offset >= 0 || !flags.contains(InstFlags::NUW))
        {
            return self.code.int(ty, offset);
        }
        let mut no_wrap = flags & InstFlags::NUW;
        no_wrap.set(InstFlags::NSW, flags.contains(InstFlags::NUSW));
        let index = if self.code.ty(index).lane_bits() > ty.lane_bits() {
            self.code.flagged(Opcode::Trunc, no_wrap, ty, &[index])
        } else {
            self.code.resize(Opcode::SExt, index, ty.lane_bits())
        };
        if stride == 1 {
            return index;
        }
        let stride = self.code.int(ty, stride.into());
        self.code.flagged(Opcode::Mul, no_wrap, ty, &[index, stride])
    }
}
