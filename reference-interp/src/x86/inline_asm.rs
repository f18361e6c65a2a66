//! Inline asm is an opaque, deterministic function of its text and its operands.
//!
//! Its results are hashes of its inputs, and so is the edge that an `INLINEASM_BR` takes. One with
//! side effects is also an event, like a call.

use mirdiff_mir::{AsmKind, Inst, Operand, RegFlags, RegOperand, StackKind};

use super::{Dest, Op};
use crate::decode::{Decoded, Decoder};
use crate::program::{self, Place, Slot};
use crate::{EventKind, Label, Machine, Value, hash};

const HAS_SIDE_EFFECTS: i64 = 1;

pub(crate) struct InlineAsm {
    /// A hash of the text and the immediates.
    identity: u64,
    is_event: bool,
    inputs: Vec<Place>,
    /// Each with the number of bits that it computes. Any more of its place are undefined.
    results: Vec<(Dest, u32)>,
    /// Receives one set bit, out of the lowest `edges`.
    choice: Slot,
    edges: u64,
}

impl Decoder<'_> {
    pub(super) fn inline_asm(&mut self, inst: Inst) -> Decoded {
        let function = self.function;
        let operands = function.operands(inst);
        let [Operand::Symbol(text), Operand::Imm(options), ..] = *operands else {
            unreachable!("verified")
        };
        let targets: Vec<_> = function.branch_targets(inst).collect();
        let mut asm = InlineAsm {
            identity: hash::of_name(&function.context.symbol(text.symbol).name),
            is_event: options & HAS_SIDE_EFFECTS != 0,
            inputs: Vec::new(),
            results: Vec::new(),
            choice: self.temporaries(1),
            edges: targets.len() as u64 + 1,
        };
        let mut end = AsmKind::FIRST_GROUP;
        for group in function.asm_groups(inst) {
            end = group.operands.end;
            if group.kind == AsmKind::Memory {
                asm.inputs.push(self.asm_address(&operands[group.operands])?);
                continue;
            }
            for index in group.operands {
                match operands[index] {
                    Operand::Reg(reg) => {
                        self.asm_register(&mut asm, (inst, index), reg, group.kind)
                    }
                    Operand::Block(_) => {}
                    other => asm.identity = hash::mix(asm.identity, self.number(&other)?),
                }
            }
        }
        let choice = asm.choice;
        self.emit(Op::InlineAsm(Box::new(asm)));
        self.extra_defs(inst, end);
        for (edge, target) in (0..64).zip(targets) {
            let is_taken = self.temporaries(1);
            let from = Place { slot: choice, offset: edge, bits: 1 };
            self.emit(Op::Move { to: Dest::whole(is_taken), from });
            self.emit(program::Op::JumpIf(is_taken, target));
        }
        Ok(())
    }

    fn asm_address(&mut self, operands: &[Operand]) -> Decoded<Place> {
        if let Some(&Operand::Stack(slot)) = operands.first()
            && self.function.frame.stack[slot].kind == StackKind::Spill
        {
            return Err("a spill slot as an operand of inline asm has no model".into());
        }
        Ok(Place::low(self.address_slot(operands)?, 64))
    }

    fn asm_register(
        &mut self,
        asm: &mut InlineAsm,
        (inst, index): (Inst, usize),
        reg: RegOperand,
        kind: AsmKind,
    ) {
        let mut place = self.place(reg);
        let is_reserved =
            reg.phys().is_some_and(|reg| self.function.registers().regs[reg].reserved);
        if !reg.is_def() {
            // How much of an `xmm` register counts is not written down, and its class may change.
            place.bits = if self.is_general(reg) { place.bits } else { place.bits.min(32) };
            asm.inputs.push(place);
        } else if !(is_reserved && kind == AsmKind::Clobber) && place.slot != Slot::ZERO {
            let bits = if kind == AsmKind::Clobber { 0 } else { place.bits.into() };
            asm.results.push((self.dest(inst, index, 128), bits));
            // It may be written before the inputs are read. LLVM goes by the flag, not by the group's kind.
            if kind != AsmKind::Clobber
                && reg.flags.contains(RegFlags::EARLY_CLOBBER)
                && self.function.ties(inst).all(|(def, _)| def != index)
            {
                self.forget(place.slot, place.mask(), true);
            }
        }
    }
}

impl Machine {
    pub(super) fn inline_asm(&mut self, asm: &InlineAsm) {
        let mut state = Some(hash::mix(self.seed, asm.identity));
        for (index, &place) in (0..).zip(&asm.inputs) {
            let value = self.read(place);
            state = state.zip(value.defined()).map(|(state, bits)| hash::mix_wide(state, bits));
            if asm.is_event {
                self.outcome.values.push((Label::Index(index), value));
            }
        }
        if asm.is_event {
            self.outcome.record(EventKind::Call, asm.identity);
        }
        for (index, &(to, bits)) in (0_u64..).zip(&asm.results) {
            let mut value = self.undefined(u128::MAX);
            if let Some(state) = state {
                let word = |half: u64| u128::from(hash::mix(state, 2 * index + half));
                value = value.with_field(0, bits, Value::new(word(0) | word(1) << 64));
            }
            self.put(to, value);
        }
        self.slots[asm.choice] = match state {
            Some(state) => Value::new(1 << (state % asm.edges % 64)),
            None => self.undefined(u128::MAX),
        };
    }
}
