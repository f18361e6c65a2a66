//! Reads operands and types.

use cranelift_entity::EntityRef;

use super::body::Reader;
use super::cursor::Cursor;
use super::{ParseError, Stop, Syntax, floats, names};
use crate::{
    Block, BlockAddress, FloatPredicate, Int, IntPredicate, Operand, PhysReg, Reg, RegFlags,
    RegOperand, ScalarKind, StackSlot, SubReg, SymbolKind, SymbolOperand, Text, Ty, VReg, VRegData,
};

const ROLES: [(RegFlags, &str); 3] = [
    (RegFlags::IMPLICIT, "implicit"),
    (RegFlags::IMPLICIT.union(RegFlags::DEF), "implicit-def"),
    (RegFlags::DEF, "def"),
];

pub(super) const MC_SYMBOL: &str = "<mcsymbol";

impl Reader<'_, '_> {
    pub(super) fn operand(&mut self, line: &mut Cursor<'_>) -> Result<Operand, Stop> {
        if Self::at_register(line) {
            return Ok(Operand::Reg(self.reg_operand(line, RegFlags::empty())?));
        }
        Ok(match line.peek() {
            Some(b'0'..=b'9' | b'-') => Operand::Imm(line.number::<i128>()? as i64),
            Some(b'%') => self.numbered_entity(line)?,
            Some(b'@' | b'&') => self.symbol(line, None)?,
            Some(b'!' | b'<') => self.opaque(line),
            _ => self.worded_operand(line)?,
        })
    }

    fn opaque(&mut self, line: &mut Cursor<'_>) -> Operand {
        Operand::Text(self.context.add_text(line.until(&[",", "::"])))
    }

    fn worded_operand(&mut self, line: &mut Cursor<'_>) -> Result<Operand, Stop> {
        let word = line.peek_word();
        if let Some(bits) = word.strip_prefix('i').and_then(|digits| digits.parse().ok()) {
            line.word();
            let bits = checked_width(line, bits)?;
            let value = match line.keyword(&[(0, "false"), (1, "true")]) {
                Some(value) => value,
                None if line.starts_with("-") => line.number::<i128>()? as u128,
                None => line.number()?,
            };
            return Ok(Operand::Int(Int::new(bits, value)));
        }
        if let Some(bits) = line.keyword(&floats::TYPE_NAMES) {
            let literal = floats::parse(bits, line.until(&[",", "::"]));
            let (value, syntax) = literal.ok_or_else(|| line.error("not a float literal"))?;
            self.context.syntax |= syntax;
            return Ok(Operand::Float(value));
        }
        if let Some(mask) = self.context.target.registers().find_mask(word) {
            line.word();
            return Ok(Operand::RegMask(mask));
        }
        Ok(match word {
            "intpred" => Operand::IntPredicate(predicate(line, IntPredicate::from_name)?),
            "floatpred" => Operand::FloatPredicate(predicate(line, FloatPredicate::from_name)?),
            "shufflemask" => {
                line.word();
                line.expect("(")?;
                let mut lanes = Vec::new();
                while lanes.is_empty() || line.eat(",") {
                    lanes.push(if line.eat_word("undef") { -1 } else { line.number()? });
                }
                line.expect(")")?;
                Operand::ShuffleMask(self.function.add_mask(lanes))
            }
            "target-flags" => {
                line.word();
                line.expect("(")?;
                let flags = self.context.add_text(line.until(&[]));
                line.expect(")")?;
                if !matches!(line.peek(), Some(b'@' | b'&')) && !line.starts_with(MC_SYMBOL) {
                    return Err(line.unsupported("target flags on something other than a symbol"));
                }
                self.symbol(line, Some(flags))?
            }
            "blockaddress" => self.block_address(line)?,
            "intrinsic" | "target-index" | "dbg-instr-ref" => self.opaque(line),
            "" => return Err(line.expected("an operand").into()),
            _ => return Err(line.unsupported(format!("unknown operand `{word}`"))),
        })
    }

    /// FastISel names a function of the runtime as the assembler does. That is an external symbol.
    pub(super) fn symbol(
        &mut self,
        line: &mut Cursor<'_>,
        target_flags: Option<Text>,
    ) -> Result<Operand, ParseError> {
        if line.eat(MC_SYMBOL) {
            let name = format!("&{}", line.until(&[">"]));
            line.expect(">")?;
            let symbol = self.context.declare(&name, SymbolKind::External);
            return Ok(Operand::Symbol(SymbolOperand {
                symbol,
                offset: line.offset()?,
                target_flags,
            }));
        }
        let name = line.sigil_name()?;
        let symbol = if name.starts_with('&') {
            self.context.declare(name, SymbolKind::External)
        } else {
            let undeclared = || line.error(format!("the IR module does not declare `{name}`"));
            self.context.find_symbol(&names::canonical(name)).ok_or_else(undeclared)?
        };
        Ok(Operand::Symbol(SymbolOperand { symbol, offset: line.offset()?, target_flags }))
    }

    fn block_address(&mut self, line: &mut Cursor<'_>) -> Result<Operand, ParseError> {
        line.word();
        line.expect("(")?;
        let name = line.sigil_name()?;
        let undeclared = || line.error(format!("the IR module does not declare `{name}`"));
        let function = self.context.find_symbol(&names::canonical(name)).ok_or_else(undeclared)?;
        line.expect(",")?;
        let block = self.context.add_text(line.until(&[]));
        line.expect(")")?;
        Ok(Operand::BlockAddress(BlockAddress { function, block, offset: line.offset()? }))
    }

    /// Whatever starts with `%` and is not a register.
    fn numbered_entity(&mut self, line: &mut Cursor<'_>) -> Result<Operand, Stop> {
        Ok(if line.starts_with("%bb.") {
            Operand::Block(self.block(line)?)
        } else if let Some(slot) = self.stack_slot(line)? {
            Operand::Stack(slot)
        } else if line.eat("%subreg.") {
            Operand::SubRegIndex(self.sub_reg(line)?)
        } else if line.eat("%const.") {
            let entry = declared(line, "constant", |number| self.pool.get(&number))?;
            Operand::Pool { entry, offset: line.offset()? }
        } else {
            line.expect("%jump-table.")?;
            Operand::JumpTable(declared(line, "jump table", |number| {
                self.jump_tables.get(&number)
            })?)
        })
    }

    pub(super) fn block(&self, line: &mut Cursor<'_>) -> Result<Block, ParseError> {
        line.expect("%bb.")?;
        declared(line, "block", |number| self.blocks.get(&number))
    }

    pub(super) fn stack_slot(
        &self,
        line: &mut Cursor<'_>,
    ) -> Result<Option<StackSlot>, ParseError> {
        let is_fixed = line.eat("%fixed-stack.");
        if !is_fixed && !line.eat("%stack.") {
            return Ok(None);
        }
        declared(line, "stack object", |number| self.stack_slots.get(&(is_fixed, number))).map(Some)
    }

    pub(super) fn at_register(line: &Cursor<'_>) -> bool {
        const ENTITIES: [&str; 6] =
            ["%bb.", "%stack.", "%fixed-stack.", "%subreg.", "%const.", "%jump-table."];
        match line.peek() {
            Some(b'$') => true,
            Some(b'%') => !ENTITIES.iter().any(|prefix| line.starts_with(prefix)),
            Some(b'_' | b'a'..=b'z') => {
                let word = line.peek_word();
                word == "_"
                    || ROLES.iter().chain(&RegFlags::KEYWORDS).any(|&(_, flag)| flag == word)
            }
            _ => false,
        }
    }

    pub(super) fn reg_operand(
        &mut self,
        line: &mut Cursor<'_>,
        mut flags: RegFlags,
    ) -> Result<RegOperand, Stop> {
        while !matches!(line.peek(), Some(b'%' | b'$'))
            && let Some(flag) = line.keyword(&ROLES).or_else(|| line.keyword(&RegFlags::KEYWORDS))
        {
            flags |= flag;
        }
        let reg = if line.starts_with("%") {
            Reg::Virtual(self.vreg(line)?)
        } else if line.eat("$noreg") || line.eat_word("_") {
            Reg::None
        } else {
            Reg::Physical(self.phys_reg(line)?)
        };
        let mut operand = RegOperand::new(reg, flags);
        if let Reg::Virtual(reg) = reg {
            if line.eat(".") {
                operand.sub = Some(self.sub_reg(line)?);
            }
            if !line.starts_with("::") && line.eat(":") {
                self.class(line, reg)?;
            }
        }
        while line.eat("(") {
            if line.eat_word("tied-def") {
                operand.tied_def = Some(line.number()?);
            } else {
                let reg =
                    operand.vreg().ok_or_else(|| line.error("a physical register has no type"))?;
                let (ty, kind) = self.ty(line)?;
                let data = self.function.vreg_mut(reg);
                if data.kind == ScalarKind::Any {
                    data.kind = kind;
                }
                if data.ty.replace(ty).is_some_and(|old| old != ty) {
                    return Err(line
                        .error(format!("{reg} already has a type other than {ty}"))
                        .into());
                }
            }
            line.expect(")")?;
        }
        Ok(operand)
    }

    pub(super) fn class(&mut self, line: &mut Cursor<'_>, reg: VReg) -> Result<(), Stop> {
        let name = line.word();
        if name == "_" {
            return Ok(());
        }
        if let Some(bank) = self.context.target.registers().find_bank(name) {
            self.function.vreg_mut(reg).bank = Some(bank);
            return Ok(());
        }
        let unknown = || line.unsupported(format!("unknown register class `{name}`"));
        let class = self.context.target.registers().find_class(name).ok_or_else(unknown)?;
        if self.function.vreg_mut(reg).class.replace(class).is_some_and(|old| old != class) {
            return Err(line
                .error(format!("{reg} already has a class other than `{name}`"))
                .into());
        }
        Ok(())
    }

    fn sub_reg(&self, line: &mut Cursor<'_>) -> Result<SubReg, Stop> {
        let name = line.word();
        let found = self.context.target.registers().find_sub_reg(name);
        found.ok_or_else(|| line.unsupported(format!("unknown sub-register index `{name}`")))
    }

    pub(super) fn phys_reg(&self, line: &mut Cursor<'_>) -> Result<PhysReg, Stop> {
        line.expect("$")?;
        let (name, target) = (line.word(), self.context.target);
        let found = target.registers().find_reg(name);
        found.ok_or_else(|| line.unsupported(format!("unknown register `${name}` on {target}")))
    }

    /// Registers keep their numbers, so that messages match the file, as far as the memory for
    /// the gaps stays in proportion to the text.
    fn keeps_number(&self, number: usize) -> bool {
        number < self.body.text.len()
    }

    pub(crate) fn vreg(&mut self, line: &mut Cursor<'_>) -> Result<VReg, ParseError> {
        line.expect("%")?;
        let name = line.word();
        if name.is_empty() {
            return Err(line.expected("a register"));
        }
        if let Some(number) = name.parse().ok().filter(|&number| self.keeps_number(number))
            && self.renamed_vregs.is_empty()
        {
            while self.function.vregs().len() <= number {
                self.function.add_vreg(VRegData::default());
            }
            return Ok(VReg::new(number));
        }
        // From the first renamed register on, new numbers could collide, so all are renamed.
        let earlier = name.parse().ok().and_then(|number| self.known_vreg(number));
        Ok(earlier.unwrap_or_else(|| {
            if self.renamed_vregs.is_empty() {
                self.numbered_vregs = self.function.vregs().len();
            }
            let add = || self.function.add_vreg(VRegData::default());
            *self.renamed_vregs.entry(name.to_owned()).or_insert_with(add)
        }))
    }

    /// The register that the text has called `%number` so far.
    pub(super) fn known_vreg(&self, number: usize) -> Option<VReg> {
        if number < self.numbered_vregs.min(self.function.vregs().len()) {
            return Some(VReg::new(number));
        }
        self.renamed_vregs.get(&number.to_string()).copied()
    }

    pub(super) fn ty(&mut self, line: &mut Cursor<'_>) -> Result<(Ty, ScalarKind), Stop> {
        if !line.eat("<") {
            return self.lane_ty(line);
        }
        if line.starts_with("vscale") {
            return Err(line.unsupported("a scalable vector"));
        }
        let lanes = line.number()?;
        line.expect("x")?;
        let (lane, kind) = self.lane_ty(line)?;
        line.expect(">")?;
        if !(2..=Ty::MAX_LANES).contains(&lanes) {
            let limit = Ty::MAX_LANES;
            return Err(line
                .unsupported(format!("a vector of {lanes} lanes; the limits are 2 and {limit}")));
        }
        Ok((lane.with_lanes(lanes), kind))
    }

    /// As [`Self::ty`], but a block of words that is too wide for a scalar is read as a vector.
    pub(super) fn ty_in_memory(&mut self, line: &mut Cursor<'_>) -> Result<(Ty, ScalarKind), Stop> {
        let bits = line.peek_word().strip_prefix('s').and_then(|digits| digits.parse::<u32>().ok());
        match bits {
            Some(bits) if bits > Ty::MAX_BITS && bits % 64 == 0 && bits / 64 <= Ty::MAX_LANES => {
                line.word();
                Ok((Ty::S64.with_lanes(bits / 64), ScalarKind::Any))
            }
            _ => self.ty(line),
        }
    }

    fn lane_ty(&mut self, line: &mut Cursor<'_>) -> Result<(Ty, ScalarKind), Stop> {
        if let Some(&(kind, _)) = ScalarKind::PREFIXES.iter().find(|(_, prefix)| line.eat(prefix)) {
            if kind != ScalarKind::Any {
                self.context.syntax |= Syntax::TYPED_SCALARS;
            }
            let bits = line.number()?;
            return Ok((Ty::scalar(checked_width(line, bits)?), kind));
        }
        if line.eat("p") {
            return match line.number::<u32>()? {
                0 => Ok((self.context.target.pointer_ty(), ScalarKind::Any)),
                space => Err(line.unsupported(format!("a pointer into address space {space}"))),
            };
        }
        Err(line.expected("a type").into())
    }
}

fn checked_width(line: &Cursor<'_>, bits: u32) -> Result<u32, Stop> {
    if !(1..=Ty::MAX_BITS).contains(&bits) {
        let limit = Ty::MAX_BITS;
        return Err(
            line.unsupported(format!("a width of {bits} bits; the limits are 1 and {limit}"))
        );
    }
    Ok(bits)
}

fn predicate<P>(line: &mut Cursor<'_>, from_name: fn(&str) -> Option<P>) -> Result<P, ParseError> {
    line.word();
    line.expect("(")?;
    let predicate = from_name(line.peek_word()).ok_or_else(|| line.expected("a predicate"))?;
    line.word();
    line.expect(")")?;
    Ok(predicate)
}

/// Reads the number of a block or the like, and the IR name that may follow it.
fn declared<'m, T: Copy + 'm>(
    line: &mut Cursor<'_>,
    what: &str,
    find: impl FnOnce(u32) -> Option<&'m T>,
) -> Result<T, ParseError> {
    let number = line.number()?;
    if line.starts_with(".") {
        line.sigil_name()?;
    }
    find(number).copied().ok_or_else(|| line.error(format!("there is no {what} {number}")))
}
