//! The rules of wasm32: what the opcode table can't say, and the discipline of the operand stack.

use smallvec::SmallVec;

use super::{Op, Signature, ValType};
use crate::targets::{hooks::VerifyHooks, wasm};
use crate::verify::{Check, require};
use crate::{Cfg, Function, Inst, Opcode, Operand, Reg, Traits, VReg, VerifyError};

impl VerifyHooks for super::Model {
    /// Those of locals, once they are explicit.
    const ASM_TAKES_NUMBERS: bool = true;

    fn check_inst(_: &Function, _: Inst) -> Check {
        Ok(())
    }

    fn check_function(function: &Function, cfg: &Cfg) -> Result<(), VerifyError> {
        let is_structured = wasm::is_structured(function);
        let mut checker =
            Checker { function, cfg, is_structured, params: SmallVec::new(), first_return: None };
        for inst in function.all_insts() {
            checker.inst(inst).map_err(|rule| VerifyError::at(function, inst, rule))?;
        }
        if checker.is_structured {
            check_structure(function)?;
        }
        let mut stackified =
            function.vregs().filter(|&reg| function.vreg(reg).stackified).peekable();
        if stackified.peek().is_none() {
            return Ok(());
        }
        for reg in stackified {
            if let Some(at) = function.defs(reg).chain(function.real_uses(reg)).next() {
                check_stackified(function, reg)
                    .map_err(|rule| VerifyError::at(function, at.inst, rule))?;
            }
        }
        for &block in function.blocks() {
            wasm::fetches(function, block, |_| {})
                .map_err(|error| VerifyError::at(function, error.inst, error.rule))?;
        }
        Ok(())
    }
}

fn check_structure(function: &Function) -> Result<(), VerifyError> {
    let targets = wasm::structured_targets(function)
        .map_err(|error| VerifyError::at(function, error.inst, error.rule))?;
    for inst in function.all_insts() {
        let is_successor =
            |&to: &_| function.successors(function.block_of(inst)).any(|own| own == to);
        if !targets.get(&inst).is_none_or(|own| own.iter().all(is_successor)) {
            return Err(VerifyError::at(function, inst, "a branch target is not a successor"));
        }
    }
    Ok(())
}

fn check_stackified(function: &Function, reg: VReg) -> Check {
    let def = function.unique_def(reg).ok_or("a stackified register needs exactly one def")?;
    let pushes = def.index < function.def_count(def.inst)
        && function.opcode(def.inst) != Opcode::ImplicitDef
        && wasm::op(function, def.inst) != Some(Op::Argument);
    require(pushes, "a stackified register comes from something that pushes nothing")?;
    require(function.real_uses(reg).nth(1).is_none(), "a stackified register has a second use")
}

struct Checker<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    is_structured: bool,
    /// The parameters taken so far.
    params: SmallVec<[i64; 8]>,
    first_return: Option<Inst>,
}

impl Checker<'_> {
    fn inst(&mut self, inst: Inst) -> Check {
        let function = self.function;
        let operands = function.operands(inst);
        let op = match function.opcode(inst) {
            Opcode::Wasm(opcode) => opcode.op(),
            Opcode::Copy => {
                let [to, from] = [0, 1].map(|index| self.ty(&operands[index]));
                return require(
                    to.zip(from).is_none_or(|(a, b)| a == b),
                    "a copy changes the type",
                );
            }
            _ => return Ok(()),
        };
        let (results, inputs) = operands.split_at(function.def_count(inst));
        let explicit = inputs.iter().take_while(|operand| !operand.is_implicit()).count();
        let inputs = &inputs[..explicit];
        let is_register = |operand: &Operand| {
            operand.as_reg().is_none_or(|operand| {
                matches!(operand.reg, Reg::Virtual(_) | Reg::Physical(wasm::SP32 | wasm::FP32))
            })
        };
        require(results.iter().chain(inputs).all(is_register), "an operand is not virtual")?;

        if results.len() > 1 {
            let mut regs: SmallVec<[_; 4]> = results.iter().map(Operand::as_vreg).collect();
            regs.sort_unstable();
            require(
                regs.windows(2).all(|pair| pair[0] != pair[1]),
                "two results have one register",
            )?;
        }

        let below = |index: usize, limit: i64| {
            inputs[index].as_imm().is_some_and(|number| (0..limit).contains(&number))
        };
        let next_op = || {
            let mut later =
                std::iter::successors(function.next_inst(inst), |&at| function.next_inst(at));
            wasm::op(function, later.find(|&next| !function.opcode(next).is(Traits::DEBUG))?)
        };
        match op {
            Op::Argument => self.argument(inst, inputs[0].as_imm().unwrap_or(-1)),
            Op::LocalGet | Op::LocalSet | Op::LocalTee => {
                require(below(0, wasm::MAX_LOCALS), "the number of a local is out of range")
            }
            Op::ExtractLane { lanes, .. } | Op::ReplaceLane(lanes) => {
                require(below(1, lanes.count().into()), "the number of a lane is out of range")
            }
            Op::Call => self.values(&inputs[1..]),
            Op::CallIndirect => {
                let callee = self.ty(&inputs[explicit - 1]);
                require(callee == Some(ValType::I32), "an indirect callee is not an i32")?;
                require(inputs[1].as_reg().is_none(), "a table is a register")?;
                self.values(&inputs[2..])
            }
            Op::CallParams => {
                require(next_op() == Some(Op::CallResults), "the two halves of a call are apart")?;
                let is_direct = matches!(inputs[0], Operand::Symbol(_));
                self.values(&inputs[usize::from(is_direct)..])
            }
            Op::CallResults => {
                let before = function.prev_inst(inst).and_then(|before| wasm::op(function, before));
                require(before == Some(Op::CallParams), "the two halves of a call are apart")
            }
            Op::Br | Op::BrIf | Op::BrUnless | Op::BrTable => {
                let is_misplaced = |operand: &Operand| match operand {
                    Operand::Block(_) => self.is_structured,
                    Operand::Imm(_) => !self.is_structured,
                    _ => false,
                };
                require(
                    !inputs.iter().any(is_misplaced),
                    "a branch has a depth if and only if the code is structured",
                )
            }
            Op::Block | Op::Loop | Op::EndBlock | Op::EndLoop => {
                require(self.is_structured, "a construct is in a function that has no end")
            }
            Op::Return
                if function.opcode(inst) == wasm::Opcode::FALLTHROUGH_RETURN.into()
                    && next_op() != Some(Op::EndFunction) =>
            {
                Err("a return falls through to something other than the end")
            }
            Op::Return => self.values(inputs).and_then(|()| self.same_results(inst)),
            _ => Ok(()),
        }
    }

    fn ty(&self, operand: &Operand) -> Option<ValType> {
        ValType::of_operand(self.function, operand)
    }

    fn values(&self, operands: &[Operand]) -> Check {
        let is_value = |operand: &Operand| match operand {
            Operand::Reg(reg) => !reg.is_def(),
            _ => matches!(operand, Operand::Stack(_)),
        };
        require(operands.iter().all(is_value), "an argument or result is not a value")
    }

    fn same_results(&mut self, inst: Inst) -> Check {
        let first = *self.first_return.get_or_insert(inst);
        let types = |inst| {
            let operands = self.function.operands(inst).iter();
            operands.filter(|operand| !operand.is_implicit()).map(|operand| self.ty(operand))
        };
        require(first == inst || types(first).eq(types(inst)), "two returns differ in type")
    }

    /// A parameter and the register that takes it become one local, which is set only on entry.
    fn argument(&mut self, inst: Inst, number: i64) -> Check {
        let in_range = (0..Signature::MAX_PARAMS as i64).contains(&number);
        require(in_range, "the number of a parameter is out of range")?;
        // When FastISel gives up on the parameters, it leaves behind those that it had taken.
        let result = self.function.operands(inst)[0].as_vreg();
        if result.is_some_and(|reg| self.function.real_uses(reg).next().is_some()) {
            require(!self.params.contains(&number), "a parameter is taken twice")?;
            self.params.push(number);
        }
        let block = self.function.block_of(inst);
        let runs_once = block == self.function.entry() && self.cfg.predecessors(block).is_empty();
        require(runs_once, "a parameter is taken outside the entry block, or in a loop")
    }
}
