//! The values of a function, by name.

use std::sync::Arc;

use mirdiff_mir::text::ir::{IrType, IrTypeKind};
use mirdiff_mir::{Opcode, Operand, VReg};
use rustc_hash::FxHashMap;

use super::Translator;
use crate::builder::Regs;
use crate::leaves::{leaf, leaves};
use crate::scanner::Name;
use crate::stop::{Read, Stop, require};

/// An operand, with the type that is written before it.
#[derive(Clone)]
pub(super) struct Value {
    pub ty: Arc<IrType>,
    /// One for each leaf of the type, and of that leaf's type.
    pub regs: Regs,
}

impl Value {
    /// The register of a value that is no aggregate.
    pub fn reg(&self) -> Read<VReg> {
        leaf(&self.ty).map(|_| self.regs[0])
    }
}

struct Entry {
    regs: Regs,
    /// The line of the first use, for as long as there is no definition.
    awaited_since: Option<usize>,
}

#[derive(Default)]
pub(super) struct Values<'a>(FxHashMap<Name<'a>, Entry>);

impl Values<'_> {
    pub fn require_all_defined(&self) -> Read {
        let awaited = self.0.iter().filter_map(|(name, entry)| Some((entry.awaited_since?, name)));
        match awaited.min_by_key(|&(line, _)| line) {
            Some((line, name)) => Err(Stop::invalid(format!("`{name}` is not defined")).at(line)),
            None => Ok(()),
        }
    }
}

impl<'a> Translator<'a> {
    pub(super) fn define(&mut self, name: Name<'a>, regs: Regs) -> Read {
        let Some(entry) = self.values.0.get_mut(&name) else {
            self.values.0.insert(name, Entry { regs, awaited_since: None });
            return Ok(());
        };
        let Some(line) = entry.awaited_since.take() else {
            return Err(Stop::invalid(format!("`{name}` is defined twice")));
        };
        let awaited = entry.regs.clone();
        if !self.code.have_same_types(&awaited, &regs) {
            return Err(other_type(&name).at(line));
        }
        for (&to, &from) in awaited.iter().zip(&regs) {
            // An `invoke` has ended its block already.
            let copy = self.code.emit(Opcode::Copy, &[Operand::def(to), Operand::read(from)]);
            self.keep_above_terminator(copy);
        }
        Ok(())
    }

    /// Whether `regs` could hold a value of type `ty`.
    pub(super) fn has_types(&self, regs: &[VReg], ty: &IrType) -> Read<bool> {
        let leaves = leaves(ty)?;
        Ok(regs.iter().map(|&reg| self.code.ty(reg)).eq(leaves.iter().map(|leaf| leaf.ty)))
    }

    /// Reads a type and then a value.
    pub(super) fn typed_value(&mut self) -> Read<Value> {
        let ty = self.text.ty()?;
        self.value(ty)
    }

    /// Reads a comma, a type and a value.
    pub(super) fn next_value(&mut self) -> Read<Value> {
        self.text.expect(",")?;
        self.typed_value()
    }

    /// Reads a name or a constant whose type is known.
    pub(super) fn value(&mut self, ty: Arc<IrType>) -> Read<Value> {
        require(ty.is_sized(), "a value has the type of a function, or `void`")?;
        if !self.text.starts_with("%") || self.depth != 0 {
            let regs = self.constant(&ty)?;
            require(self.has_types(&regs, &ty)?, "a constant is not of its type")?;
            return Ok(Value { ty, regs });
        }
        let (line, name) = (self.text.line, self.text.local_name()?);
        if let Some(entry) = self.values.0.get(&name) {
            if !self.has_types(&entry.regs, &ty)? {
                return Err(other_type(&name));
            }
            return Ok(Value { ty, regs: entry.regs.clone() });
        }
        let regs = self.new_regs(&ty)?;
        self.values.0.insert(name, Entry { regs: regs.clone(), awaited_since: Some(line) });
        Ok(Value { ty, regs })
    }

    pub(super) fn new_regs(&mut self, ty: &IrType) -> Read<Regs> {
        Ok(leaves(ty)?.iter().map(|leaf| self.code.function.add_vreg(leaf.ty)).collect())
    }

    /// Reads the type and the value of an address.
    pub(super) fn address(&mut self) -> Read<VReg> {
        let value = self.typed_value()?;
        require(
            matches!(value.ty.kind, IrTypeKind::Pointer { .. }),
            "an address is not a pointer",
        )?;
        value.reg()
    }
}

fn other_type(name: &Name<'_>) -> Stop {
    Stop::invalid(format!("`{name}` is used with another type than it has"))
}
