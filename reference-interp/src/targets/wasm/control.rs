//! Branches, calls and returns.

use std::ops::Range;

use mirdiff_mir::Operand;
use mirdiff_mir::targets::wasm;
use smallvec::SmallVec;

use super::{Step, Values};
use crate::calls::{Call, Callee};
use crate::lower::Decoded;
use crate::primitives::{Op, Place};
use crate::{Halt, Label, Ub};

impl Step<'_, '_> {
    pub(super) fn control(&mut self, op: wasm::Op) -> Decoded {
        use wasm::Op::*;
        let by_depth = self.wasm.targets.as_ref().and_then(|targets| targets.get(&self.inst));
        let targets: SmallVec<[_; 8]> = match by_depth {
            Some(targets) => SmallVec::from_slice(targets),
            None => self.operands.iter().filter_map(Operand::as_block).collect(),
        };
        match op {
            Br => self.decoder.code.emit(Op::Jump(targets[0])),
            BrIf | BrUnless => {
                let condition = self.decoder.code.is_set(self.inputs[0]);
                self.decoder.jump_if(condition, op == BrIf, targets[0]);
            }
            BrTable => self.decoder.jump_table(self.inputs[0], &targets, true),
            Unreachable => self.decoder.code.emit(Op::Halt(Halt::Trapped)),
            Return => {
                let results = self.label_inputs();
                self.decoder.code.emit(Op::Return(results));
            }
            // LLVM ends every path before this.
            EndFunction => self.decoder.code.emit(Op::Halt(Ub::Unreachable.into())),
            CallParams => self.wasm.pending_call = Some(self.callee_and_arguments(op)?),
            _ => {
                let (callee, arguments) = match self.wasm.pending_call.take() {
                    Some(pending) => pending,
                    None => self.callee_and_arguments(op)?,
                };
                let widths = (0..self.results.len()).map(|index| self.result_bits(index));
                let widths = widths.collect::<Decoded<SmallVec<[u32; 4]>>>()?;
                for (index, value) in self.call(callee, arguments, &widths).into_iter().enumerate()
                {
                    self.give(index, value)?;
                }
            }
        }
        Ok(())
    }

    fn callee_and_arguments(&mut self, op: wasm::Op) -> Decoded<(Callee, Range<u32>)> {
        let callee = match (op, &self.operands[0]) {
            (wasm::Op::CallIndirect, _) => Callee::Indirect(self.inputs.pop().expect("verified")),
            (_, symbol @ Operand::Symbol(_)) => Callee::Direct(self.decoder.address(symbol)?),
            _ => Callee::Indirect(self.inputs.remove(0)),
        };
        Ok((callee, self.label_inputs()))
    }

    pub(super) fn label(&mut self, places: &[Place]) -> Range<u32> {
        let labelled = &mut self.decoder.program.labelled;
        let start = labelled.len() as u32;
        labelled.extend((0..).map(Label::Index).zip(places.iter().copied()));
        start..labelled.len() as u32
    }

    /// Callees and the caller depend on the stack pointer too, even those that touch no memory.
    fn label_inputs(&mut self) -> Range<u32> {
        let start = self.label(&self.inputs.clone()).start;
        if self.wasm.sets_stack_pointer {
            let place = self.stack_pointer();
            self.decoder.program.labelled.push((Label::Reg(wasm::SP32), place));
        }
        start..self.decoder.program.labelled.len() as u32
    }

    /// Returns results of these widths.
    pub(super) fn call(&mut self, callee: Callee, arguments: Range<u32>, widths: &[u32]) -> Values {
        let values: Values =
            widths.iter().map(|&bits| self.decoder.code.variable(bits, 0)).collect();
        let results = self.label(&values);
        self.decoder.emit_call(Call { callee, arguments, results, mask: None, is_tail: false });
        values
    }
}
