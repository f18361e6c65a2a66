//! Branches, and the instructions that catch and pass on exceptions.

use mirdiff_mir::{Block, IntPredicate, Opcode, Operand, Position, Text, Ty, VReg};
use smallvec::smallvec;

use super::Translator;
use crate::attributes::Attributes;
use crate::builder::{Known, Regs};
use crate::convention::Callee;
use crate::header::{Parameter, Signature};
use crate::module::RESUME;

use crate::scanner::Name;
use crate::stop::{Read, Stop, require};
use crate::transfer::live_in;

impl Translator<'_> {
    fn jump_if(&mut self, condition: VReg, to: Block) {
        self.add_edge(to);
        self.code.emit(Opcode::BrCond, &[Operand::read(condition), Operand::Block(to)]);
    }

    pub(super) fn branch(&mut self) -> Read {
        if self.text.peek_word() != "label" {
            let condition = self.typed_value()?.reg()?;
            require(self.code.ty(condition) == Ty::S1, "a condition is not an `i1`")?;
            self.text.expect(",")?;
            let taken = self.target()?;
            self.text.expect(",")?;
            self.jump_if(condition, taken);
        }
        let to = self.target()?;
        self.jump(to);
        Ok(())
    }

    /// A chain of comparisons, since the search for inputs learns from each of them.
    pub(super) fn switch(&mut self) -> Read {
        let value = self.typed_value()?.reg()?;
        self.text.expect(",")?;
        let default = self.target()?;
        self.text.expect("[")?;
        if self.text.starts_with("]") {
            self.code.forbid_poison(value);
        }
        while !self.text.eat("]") {
            let case = self.typed_value()?.reg()?;
            require(self.code.known_int(case).is_some(), "a case is not a constant")?;
            self.text.expect(",")?;
            let (is_equal, to) = (self.code.compare(IntPredicate::Eq, value, case), self.target()?);
            self.jump_if(is_equal, to);
            self.continue_in_new_block();
        }
        self.jump(default);
        Ok(())
    }

    pub(super) fn indirect_branch(&mut self) -> Read {
        let address = self.address()?;
        self.text.expect(",")?;
        self.text.expect("[")?;
        let mut count = 0;
        while self.text.has_item("]", count)? {
            let mut ahead = self.text.clone();
            let block = self.target()?;
            ahead.word();
            let address = self.address_text(ahead.spelled_name("%")?)?;
            self.code.function.block_mut(block).address = address;
            self.add_edge(block);
            count += 1;
        }
        self.code.emit(Opcode::BrIndirect, &[Operand::read(address)]);
        self.blocks.is_closed = true;
        Ok(())
    }

    /// What names the address of a block, if anything takes it. A number won't do, since `llc`
    /// numbers the blocks anew.
    pub(super) fn address_text(&self, block: &str) -> Read<Option<Text>> {
        if let Name::Numbered(_) = Name::new(&block[1..]) {
            return Err(Stop::no_model("the address of a block that has no name"));
        }
        Ok(self.module.texts.block_address(block))
    }

    /// The interpreter may take a block that merely ends for a return, so this one says what it means.
    pub(super) fn unreachable(&mut self) {
        self.code.undefined_behaviour();
        self.blocks.is_closed = true;
    }

    pub(super) fn exception_label(&mut self) {
        self.code.emit(Opcode::EhLabel, &[Operand::Text(self.module.texts.label)]);
    }

    pub(super) fn landing_pad(&mut self) -> Read<Regs> {
        let ty = self.text.ty()?;
        if self.text.eat_word("cleanup") {
            self.blocks.cleanups.push(self.code.block);
        }
        while self.text.eat_word("catch") || self.text.eat_word("filter") {
            self.typed_value()?;
        }
        let types = [self.code.pointer_ty(), Ty::S32];
        let regs: Regs = match self.convention.exception_registers() {
            Some([exception, selector]) => {
                self.code.function.block_mut(self.code.block).is_landing_pad = true;
                // The unwinder skips what is above the label, such as a copy of a PHI's result.
                let (start, label) = (Position::Start(self.code.block), self.module.texts.label);
                self.code.function.insert(start, Opcode::EhLabel, &[Operand::Text(label)]);
                let exception = live_in(&mut self.code, exception, types[0]);
                let selector_ty = self.code.index_ty();
                let selector = live_in(&mut self.code, selector, selector_ty);
                smallvec![exception, self.code.resize(Opcode::AnyExt, selector, 32)]
            }
            None => types.map(|ty| self.code.constant(ty, Known::Undefined)).into(),
        };
        if !self.has_types(&regs, &ty)? {
            return Err(Stop::no_model("a landing pad that gives no pointer and selector"));
        }
        Ok(regs)
    }

    pub(super) fn resume(&mut self) -> Read {
        let caught = self.typed_value()?;
        self.blocks.resumes.push((self.code.block, self.code.line));
        let (layout, context) = (&self.module.layout, self.module.context());
        let is_pointer = |&reg: &VReg| self.code.ty(reg).is_pointer();
        let Some(exception) = caught.regs.first().copied().filter(is_pointer) else {
            return Err(Stop::no_model("a landing pad that gives no pointer and selector"));
        };
        let plain = |ty| Parameter { ty, attributes: Attributes::default() };
        let (void, _) = layout.read_type("void").expect("a type");
        let parameters = vec![plain(layout.pointer())];
        let signature = Signature { result: plain(void), parameters, variadic_from: None };
        let callee = Callee::Direct(context.find_symbol(RESUME).expect("the module declares it"));
        self.emit_call(callee, signature, vec![smallvec![exception]])?;
        self.unreachable();
        Ok(())
    }
}
