//! Branches, calls, returns and inline assembly.

use std::ops::Range;

use mirdiff_mir::targets::wasm::{self, AsmEffects};
use mirdiff_mir::{Block, CalleeMemory, Inst, IntPredicate, Opcode, Operand};
use smallvec::SmallVec;

use super::Step;
use crate::calls::{Call, Callee};
use crate::decode::{Decoded, Decoder};
use crate::generic::{self, Lane};
use crate::program::{Op, Place, Slot};
use crate::{Halt, Label, hash};

impl Step<'_, '_> {
    pub(super) fn control(&mut self, op: wasm::Op) -> Decoded {
        use wasm::Op::*;
        let targets: SmallVec<[Block; 8]> =
            self.operands.iter().filter_map(Operand::as_block).collect();
        let op = match op {
            Br => Op::Jump(targets[0]),
            BrIf => Op::JumpIf(self.input(0), targets[0]),
            BrUnless => {
                let (to, zero) = (self.decoder.temporaries(1), Slot::ZERO);
                let lane = Lane::new(Opcode::ICmp, 32, to, [self.input(0), zero, zero]);
                self.decoder
                    .emit(generic::Op::Int(Lane { detail: IntPredicate::Eq as u16, ..lane }));
                Op::JumpIf(to, targets[0])
            }
            BrTable => {
                let (&default, listed) = targets.split_last().expect("verified");
                self.decoder.jump_table(self.input(0), listed, Some(default));
                return Ok(());
            }
            Unreachable => Op::Halt(Halt::Trapped),
            Return => Op::Return(self.decoder.label_with_stack_pointer(&self.inputs)),
            _ => {
                let callee = match op {
                    Call => Callee::Direct(self.decoder.address(&self.operands[0])?),
                    _ => Callee::Indirect(self.inputs.pop().expect("verified")),
                };
                let arguments = self.decoder.label_with_stack_pointer(&self.inputs);
                self.decoder.call_with(callee, arguments, &self.results);
                return Ok(());
            }
        };
        self.decoder.emit(op);
        Ok(())
    }
}

impl Decoder<'_> {
    fn label(&mut self, places: &[Place]) -> Range<u32> {
        let labelled = &mut self.program.labelled;
        let start = labelled.len() as u32;
        labelled.extend((0..).map(Label::Index).zip(places.iter().copied()));
        start..labelled.len() as u32
    }

    /// Callees and the caller depend on the stack pointer, even those that touch no memory.
    fn label_with_stack_pointer(&mut self, places: &[Place]) -> Range<u32> {
        let start = self.label(places).start;
        if self.wasm.sets_stack_pointer {
            let place = Place::low(self.stack_pointer(), 32);
            self.program.labelled.push((Label::Reg(wasm::SP32), place));
        }
        start..self.program.labelled.len() as u32
    }

    fn call_with(&mut self, callee: Callee, arguments: Range<u32>, results: &[Place]) {
        let results = self.label(results);
        self.emit_call(Call { callee, arguments, results, mask: None, is_tail: false });
    }
}

/// Nothing but its declared effects is known of inline assembly, so it runs as a call to a stub
/// that has those effects. Its operands may be bare numbers of locals, which have no type, so every
/// output gets a value that fits the narrowest.
pub(super) fn inline_asm(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    let operands = decoder.function.operands(inst);
    let Some(Operand::Symbol(text)) = operands.first() else {
        return Err("inline assembly has no text".into());
    };
    let effects = AsmEffects::of(operands);
    let memory = match effects {
        _ if effects.contains(AsmEffects::STORES) => CalleeMemory::Any,
        _ if effects.contains(AsmEffects::LOADS) => CalleeMemory::Reads,
        _ => CalleeMemory::None,
    };
    let no_unwind = !effects.contains(AsmEffects::SIDE_EFFECTS);
    let name = hash::of_name(&decoder.function.context.symbol(text.symbol).name);
    let address = decoder.program.layout.function(
        hash::mix(name, effects.bits() as u64),
        mirdiff_mir::Callee { memory, no_unwind, no_return: false },
    );

    let [inputs, outputs] = wasm::asm_operands(decoder.function, inst).map(|operands| {
        let places = operands.into_iter().map(|operand| match operand {
            Operand::Reg(reg) => decoder.register(reg),
            Operand::Imm(local @ 0..wasm::MAX_LOCALS) => {
                Ok(Place::low(decoder.local(local as u32), 128))
            }
            _ => Err("an operand is neither a register nor a local".into()),
        });
        places.collect::<Decoded<SmallVec<[_; 4]>>>()
    });
    let (inputs, outputs) = (inputs?, outputs?);
    let results: SmallVec<[_; 4]> =
        outputs.iter().map(|_| Place::low(decoder.preset_slot(0), 32)).collect();
    let arguments = decoder.label(&inputs);
    decoder.call_with(Callee::Direct(address), arguments, &results);
    for (to, result) in outputs.into_iter().zip(results) {
        decoder.emit(generic::Op::Move { to: to.slot, from: result.slot });
    }
    Ok(())
}
