//! Constants: literals, globals, aggregates and expressions. Their code goes in the prologue.

use mirdiff_mir::text::ir::{self, IrType, IrTypeKind, MAX_NESTING};
use mirdiff_mir::{BlockAddress, Int, Opcode, Operand, Symbol, SymbolKind, Ty, VReg};
use smallvec::smallvec;

use super::Translator;
use crate::builder::{Known, Regs};
use crate::leaves::{leaf, leaves};
use crate::scanner::{Name, too_deep};
use crate::stop::{Read, Stop, require};

impl Translator<'_> {
    /// The caller checks that the registers are those of `ty`.
    pub(super) fn constant(&mut self, ty: &IrType) -> Read<Regs> {
        if self.depth == MAX_NESTING {
            return Err(too_deep("a constant"));
        }
        let block = self.code.enter_prologue();
        self.depth += 1;
        let regs = self.unguarded_constant(ty)?;
        self.depth -= 1;
        self.code.block = block;
        Ok(regs)
    }

    fn unguarded_constant(&mut self, ty: &IrType) -> Read<Regs> {
        let leaves = leaves(ty)?;
        if self.text.starts_with("@") {
            let symbol = self.symbol()?;
            return Ok(smallvec![
                self.code.constant(self.code.pointer_ty(), Known::Symbol(symbol))
            ]);
        }
        if self.text.eat("<") {
            if !self.text.eat("{") {
                return self.vector(ty);
            }
            let fields = self.members("}")?;
            self.text.expect(">")?;
            return Ok(fields);
        }
        for (open, close) in [("{", "}"), ("[", "]")] {
            if self.text.eat(open) {
                return self.members(close);
            }
        }

        let (start, word) = (self.text.clone(), self.text.word());
        let code = &mut self.code;
        let reg = match (word, &ty.kind) {
            ("zeroinitializer", _) | ("null", IrTypeKind::Pointer { .. }) => {
                return Ok(leaves.iter().map(|leaf| code.int(leaf.ty, 0)).collect());
            }
            ("undef" | "poison", _) => {
                let value = if word == "undef" { Known::Undefined } else { Known::Poison };
                return Ok(leaves.iter().map(|leaf| code.constant(leaf.ty, value)).collect());
            }
            ("c", _) => return self.string(leaves.len()),
            ("splat", _) => {
                self.text.expect("(")?;
                let lane = self.typed_value()?.reg()?;
                self.text.expect(")")?;
                self.code.splat(lane, leaf(ty)?.ty.lanes())
            }
            ("dso_local_equivalent" | "no_cfi", _) => return self.constant(ty),
            ("blockaddress", _) => self.block_address()?,
            // In the prologue, a division could have undefined behaviour on runs that never reach it.
            ("ptrauth" | "udiv" | "sdiv" | "urem" | "srem", _) => {
                return Err(Stop::no_model(format!("the constant `{word}`")));
            }
            _ => match literal(word, ty) {
                Some(value) => code.constant(leaves[0].ty, value),
                None => return self.computation(word)?.ok_or_else(|| start.expected("a value")),
            },
        };
        Ok(smallvec![reg])
    }

    /// Reads the name of a variable or a function.
    pub(super) fn symbol(&mut self) -> Read<Symbol> {
        let (context, name) = (self.module.context(), self.text.spelled_name("@")?);
        let symbol = context.find_symbol(&ir::canonical_name(name));
        let symbol = symbol
            .ok_or_else(|| Stop::invalid(format!("`{}` is not declared", name.escape_debug())))?;
        if let SymbolKind::Variable { address_space: 1.., .. } = context.symbol(symbol).kind {
            return Err(Stop::no_model("a pointer outside address space 0"));
        }
        Ok(symbol)
    }

    /// The leaves of all the values in a list, whose opening bracket has been taken.
    fn members(&mut self, close: &str) -> Read<Regs> {
        let (mut regs, mut count) = (Regs::new(), 0);
        while self.text.has_item(close, count)? {
            regs.extend(self.typed_value()?.regs);
            count += 1;
        }
        Ok(regs)
    }

    fn vector(&mut self, ty: &IrType) -> Read<Regs> {
        let (ty, lanes) = (leaf(ty)?.ty, self.members(">")?);
        require(lanes.len() == ty.lanes() as usize, "a constant is not of its type")?;
        if !ty.is_vector() {
            return Ok(lanes);
        }
        Ok(smallvec![self.code.apply(Opcode::BuildVector, ty, &lanes)])
    }

    fn string(&mut self, length: usize) -> Read<Regs> {
        let bytes = ir::unescape(self.text.string().ok_or_else(|| self.text.expected("a string"))?);
        require(bytes.len() == length, "a constant is not of its type")?;
        Ok(bytes.into_iter().map(|byte| self.code.int(Ty::S8, byte.into())).collect())
    }

    fn block_address(&mut self) -> Read<VReg> {
        self.text.expect("(")?;
        let is_own = self.text.clone().spelled_name("@").is_ok_and(|name| {
            ir::unescape(name[1..].trim_matches('"')) == self.code.function.name.as_bytes()
        });
        let function = self.symbol()?;
        self.text.expect(",")?;
        let spelled = self.text.spelled_name("%")?;
        self.text.expect(")")?;
        let text = self.address_text(spelled)?.expect("the search finds them all");
        if is_own {
            let block = self.block_named(Name::new(&spelled[1..]));
            self.code.function.block_mut(block).address = Some(text);
        }
        let address = Operand::BlockAddress(BlockAddress { function, block: text, offset: 0 });
        Ok(self.code.define(Opcode::BlockAddr, self.code.pointer_ty(), &[address]))
    }
}

/// Assumes that `ty` has a model.
fn literal(word: &str, ty: &IrType) -> Option<Known> {
    match ty.kind {
        IrTypeKind::Int { bits } => {
            Some(Known::Int(Int::new(bits, ir::integer(word)?.cast_unsigned())))
        }
        IrTypeKind::Float { bits } => ir::float(bits, word).map(Known::Float),
        _ => None,
    }
}
