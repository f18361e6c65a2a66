//! The operations that only compute, as instructions and as constant expressions.

use mirdiff_mir::{FloatPredicate, InstFlags, IntPredicate, Opcode, Operand, VReg};
use smallvec::smallvec;

use super::Translator;
use crate::builder::Regs;
use crate::leaves::{leaf, leaves};
use crate::stop::{Read, require};

#[derive(Clone, Copy)]
enum Form {
    Binary(Opcode),
    FloatBinary(Opcode),
    Negation,
    Freeze,
    Compare(Opcode),
    Select,
    Cast(Opcode),
    ElementAddress,
    ExtractValue,
    InsertValue,
    ExtractLane,
    InsertLane,
    Shuffle,
}

fn form(word: &str) -> Option<Form> {
    use Form::{Binary, Cast, FloatBinary};
    Some(match word {
        "add" => Binary(Opcode::Add),
        "sub" => Binary(Opcode::Sub),
        "mul" => Binary(Opcode::Mul),
        "udiv" => Binary(Opcode::UDiv),
        "sdiv" => Binary(Opcode::SDiv),
        "urem" => Binary(Opcode::URem),
        "srem" => Binary(Opcode::SRem),
        "shl" => Binary(Opcode::Shl),
        "lshr" => Binary(Opcode::LShr),
        "ashr" => Binary(Opcode::AShr),
        "and" => Binary(Opcode::And),
        "or" => Binary(Opcode::Or),
        "xor" => Binary(Opcode::Xor),
        "fadd" => FloatBinary(Opcode::FAdd),
        "fsub" => FloatBinary(Opcode::FSub),
        "fmul" => FloatBinary(Opcode::FMul),
        "fdiv" => FloatBinary(Opcode::FDiv),
        "frem" => FloatBinary(Opcode::FRem),
        "trunc" => Cast(Opcode::Trunc),
        "zext" => Cast(Opcode::ZExt),
        "sext" => Cast(Opcode::SExt),
        "fptrunc" => Cast(Opcode::FpTrunc),
        "fpext" => Cast(Opcode::FpExt),
        "fptoui" => Cast(Opcode::FpToUi),
        "fptosi" => Cast(Opcode::FpToSi),
        "uitofp" => Cast(Opcode::UiToFp),
        "sitofp" => Cast(Opcode::SiToFp),
        "ptrtoint" | "ptrtoaddr" => Cast(Opcode::PtrToInt),
        "inttoptr" => Cast(Opcode::IntToPtr),
        // One side of a valid `addrspacecast` has a type with no model.
        "bitcast" | "addrspacecast" => Cast(Opcode::Bitcast),
        "fneg" => Form::Negation,
        "freeze" => Form::Freeze,
        "icmp" => Form::Compare(Opcode::ICmp),
        "fcmp" => Form::Compare(Opcode::FCmp),
        "select" => Form::Select,
        "getelementptr" => Form::ElementAddress,
        "extractvalue" => Form::ExtractValue,
        "insertvalue" => Form::InsertValue,
        "extractelement" => Form::ExtractLane,
        "insertelement" => Form::InsertLane,
        "shufflevector" => Form::Shuffle,
        _ => return None,
    })
}

impl Translator<'_> {
    /// Reads the operation that `word` starts. `None` if it starts none.
    ///
    /// A constant expression has its operands in brackets, and a type before each.
    pub(super) fn computation(&mut self, word: &str) -> Read<Option<Regs>> {
        let Some(form) = form(word) else { return Ok(None) };
        let flags = self.flags();
        let float_flags = flags | self.settings.fast_math;
        let predicate =
            if let Form::Compare(opcode) = form { Some(self.predicate(opcode)?) } else { None };
        if self.text.eat_word("inrange") {
            self.text.bracketed()?;
        }
        let is_constant = self.depth != 0;
        if is_constant {
            self.text.expect("(")?;
        }
        let regs = match form {
            Form::Binary(opcode) => smallvec![self.binary(opcode, flags, false)?],
            Form::FloatBinary(opcode) => smallvec![self.binary(opcode, float_flags, true)?],
            Form::Negation => {
                let value = self.typed_value()?.reg()?;
                smallvec![self.code.flagged(
                    Opcode::FNeg,
                    float_flags,
                    self.code.ty(value),
                    &[value]
                )]
            }
            Form::Freeze => {
                let regs = self.typed_value()?.regs.into_iter();
                regs.map(|reg| self.code.apply(Opcode::Freeze, self.code.ty(reg), &[reg])).collect()
            }
            Form::Compare(opcode) => {
                let flags = if opcode == Opcode::FCmp { float_flags } else { flags };
                smallvec![self.comparison(opcode, predicate.expect("it was read above"), flags)?]
            }
            Form::Select => self.select(float_flags)?,
            Form::Cast(opcode) => smallvec![self.cast(opcode, float_flags)?],
            Form::ElementAddress => smallvec![self.element_address(flags)?],
            Form::ExtractValue => self.extract_value()?,
            Form::InsertValue => self.insert_value()?,
            Form::ExtractLane => smallvec![self.extract_lane()?],
            Form::InsertLane => smallvec![self.insert_lane()?],
            Form::Shuffle => smallvec![self.shuffle()?],
        };
        if is_constant {
            self.text.expect(")")?;
        }
        Ok(Some(regs))
    }

    fn predicate(&mut self, opcode: Opcode) -> Read<Operand> {
        let predicate = self.text.keyword(|word| match opcode {
            Opcode::ICmp => IntPredicate::from_name(word).map(Operand::IntPredicate),
            _ => FloatPredicate::from_name(word).map(Operand::FloatPredicate),
        });
        predicate.ok_or_else(|| self.text.expected("a predicate"))
    }

    /// Two operands of one type, which holds floats exactly if `wants_floats`.
    fn pair(&mut self, wants_floats: bool) -> Read<[VReg; 2]> {
        let first = self.typed_value()?;
        let is_right_kind = leaf(&first.ty)?.is_float == wants_floats;
        require(is_right_kind, "a float stands for an integer, or the reverse")?;
        self.text.expect(",")?;
        let second =
            if self.depth == 0 { self.value(first.ty.clone())? } else { self.typed_value()? };
        Ok([first.reg()?, second.reg()?])
    }

    fn binary(&mut self, opcode: Opcode, flags: InstFlags, is_float: bool) -> Read<VReg> {
        let inputs = self.pair(is_float)?;
        Ok(self.code.flagged(opcode, flags & opcode.desc().flags, self.code.ty(inputs[0]), &inputs))
    }

    fn comparison(&mut self, opcode: Opcode, predicate: Operand, flags: InstFlags) -> Read<VReg> {
        let [a, b] = self.pair(opcode == Opcode::FCmp)?;
        let inputs = [predicate, Operand::read(a), Operand::read(b)];
        let result = self.code.define(opcode, self.code.ty(a).with_lane_bits(1), &inputs);
        self.code.function.set_flags(self.code.last(), flags & opcode.desc().flags);
        Ok(result)
    }

    fn select(&mut self, flags: InstFlags) -> Read<Regs> {
        let condition = self.typed_value()?.reg()?;
        let (yes, no) = (self.next_value()?, self.next_value()?);
        require(self.code.ty(condition).lane_bits() == 1, "a condition is not an `i1`")?;
        require(self.code.have_same_types(&yes.regs, &no.regs), "operands differ in type")?;
        let mut regs = Regs::new();
        for (index, leaf) in leaves(&yes.ty)?.into_iter().enumerate() {
            let flags =
                if leaf.is_float { flags & InstFlags::FAST_MATH } else { InstFlags::empty() };
            let inputs = [condition, yes.regs[index], no.regs[index]];
            regs.push(self.code.flagged(Opcode::Select, flags, leaf.ty, &inputs));
        }
        Ok(regs)
    }

    fn cast(&mut self, opcode: Opcode, flags: InstFlags) -> Read<VReg> {
        let value = self.typed_value()?.reg()?;
        self.text.expect_word("to")?;
        let (from, to) = (self.code.ty(value), leaf(&*self.text.ty()?)?.ty);
        let pointer_bits = self.module.layout.pointer_bits;
        Ok(match opcode {
            Opcode::Bitcast => {
                let is_valid =
                    from.bits() == to.bits() && from.holds_pointers() == to.holds_pointers();
                require(is_valid, "a bitcast changes the size, or makes or unmakes a pointer")?;
                self.code.reinterpret(value, to)
            }
            Opcode::PtrToInt => {
                let number = self.code.apply(opcode, to.with_lane_bits(pointer_bits), &[value]);
                self.code.resize(Opcode::ZExt, number, to.lane_bits())
            }
            Opcode::IntToPtr => {
                let number = self.code.resize(Opcode::ZExt, value, pointer_bits);
                self.code.apply(opcode, to, &[number])
            }
            _ => self.code.flagged(opcode, flags & opcode.desc().flags, to, &[value]),
        })
    }
}
