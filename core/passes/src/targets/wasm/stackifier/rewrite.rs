//! Carries out a strategy.

use mirdiff_mir::targets::wasm::{self, Op, ValType};
use mirdiff_mir::{
    Inst, Opcode, Operand, OperandRef, Position, Reg, RegFlags, Traits, VReg, VRegData,
};
use smallvec::SmallVec;

use super::above::Property;
use super::strategy::Strategy;
use super::walk::Stackifier;
use super::{Fault, Rule};

impl Stackifier<'_, '_> {
    /// Makes `read` take its value from the stack. The instruction that pushes it is the new top.
    pub(super) fn apply(&mut self, read: OperandRef, def: OperandRef, strategy: Strategy) {
        self.run.step(self.rule(def.inst, strategy));
        let pusher = match strategy {
            Strategy::Move => self.sink_only_value(read, def.inst),
            Strategy::Remat => self.repeat(read, def),
            Strategy::Tee => self.sink_with_tee(read, def),
        };
        let ty = self.ty(OperandRef { inst: pusher, index: 0 });
        if self.function.opcode(pusher) == Opcode::ImplicitDef
            && !self.run.planted(Fault::UndefinedPush)
        {
            self.make_zero(pusher, ty);
        }
        self.mark_order(pusher);
        self.top = pusher;
    }

    fn sink_only_value(&mut self, read: OperandRef, def: Inst) -> Inst {
        let results = 1 + self.following_results(def, read);
        self.sink(def);
        for offset in 0..results {
            let result = OperandRef { inst: def, index: offset };
            let mut reg = self.reg(result);
            let is_shared = self.function.unique_def(reg).is_none()
                && !self.run.planted(Fault::NoRename)
                || self.function.real_uses(reg).nth(1).is_some();
            if is_shared {
                reg = self.new_register(result);
                self.set_reg(result, reg);
                self.set_reg(OperandRef { index: read.index + offset, ..read }, reg);
                self.debug.rename(self.function, result, reg);
            }
            self.function.vreg_mut(reg).stackified = true;
        }
        def
    }

    fn repeat(&mut self, read: OperandRef, def: OperandRef) -> Inst {
        let copy = self.function.duplicate(def.inst, Position::Before(self.top));
        let reg = self.new_register(def);
        self.set_reg(OperandRef { inst: copy, index: 0 }, reg);
        self.set_reg(read, reg);
        if self.debug.describe_copy(self.function, &self.above, def, (copy, reg), self.frontier) {
            self.run.count(Rule::DebugValues);
        }

        self.values.forget_read(def);
        let value = self.values.of(def);
        if value.reads == 0 && (!value.merges || self.run.planted(Fault::RematDeletesLive)) {
            self.debug.undefine(self.function, def);
            self.above.take(def.inst);
            self.function.remove(def.inst);
        }
        copy
    }

    /// `r = op` becomes `d = op; t, r = TEE d`, and `read` takes `t`.
    fn sink_with_tee(&mut self, read: OperandRef, def: OperandRef) -> Inst {
        let (local, opcode) = (self.reg(def), wasm::Opcode::new(Op::Tee, self.ty(def)));
        self.sink(def.inst);
        let [computed, teed] = [(); 2].map(|()| self.new_register(def));
        self.set_reg(def, computed);
        self.set_reg(read, teed);
        let operands = [Operand::def(teed), Operand::def(local), Operand::read(computed)];
        let tee = wasm::insert(self.function, Position::After(def.inst), opcode, &operands);
        self.mark_order(tee);
        def.inst
    }

    fn sink(&mut self, def: Inst) {
        if self.above.last(Property::Any) == Some(def) {
            // Only debug instructions lie between, and they can stay inside the tree.
            self.frontier = self.above.position(def);
        } else {
            self.function.move_to(def, Position::Before(self.top));
            if self.debug.follow(self.function, &self.above, def, self.frontier) {
                self.run.count(Rule::DebugValues);
            }
            if self.function.opcode(def).is(Traits::TRAPS) {
                self.run.count(Rule::TrapMovable);
            }
        }
        self.above.take(def);
        self.wait_for_inputs(def);
    }

    fn make_zero(&mut self, inst: Inst, ty: ValType) {
        self.run.count(Rule::ImplicitDefZero);
        let (opcode, zero) = wasm::constant(ty, 0);
        self.function.set_opcode(inst, Opcode::Wasm(opcode));
        self.function.edit_operands(inst, |operands| {
            operands.splice(1..1, zero);
            operands.push(Operand::implicit_def(wasm::ARGUMENTS));
        });
    }

    /// Stops later passes from reordering the members of a tree.
    pub(super) fn mark_order(&mut self, inst: Inst) {
        self.run.count(Rule::StackOrderMarks);
        let mut operands = SmallVec::<[Operand; 12]>::from_slice(self.function.operands(inst));
        operands.push(Operand::implicit_def(wasm::VALUE_STACK));
        operands.push(Operand::implicit_read(wasm::VALUE_STACK));
        self.function.set_operands(inst, &operands);
    }

    fn ty(&self, at: OperandRef) -> ValType {
        ValType::of_vreg(self.function, self.reg(at)).expect("a register has a class or a type")
    }

    fn new_register(&mut self, like: OperandRef) -> VReg {
        let data = self.function.vreg(self.reg(like));
        self.function.add_vreg(VRegData { stackified: true, ..data })
    }

    fn set_reg(&mut self, at: OperandRef, reg: VReg) {
        self.function.edit_reg(at.inst, at.index, |operand| {
            operand.reg = Reg::Virtual(reg);
            operand.flags.remove(RegFlags::DEAD);
        });
    }
}
