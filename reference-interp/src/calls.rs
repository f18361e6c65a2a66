//! Calls and returns. A callee is a deterministic stub that keeps the promises of its attributes.
//!
//! One that may write or unwind is an event, and its results depend only on how many such calls
//! came before. Any other may be moved, repeated or deleted, so its results depend only on what it
//! can read.

use std::ops::Range;

use mirdiff_mir::{CalleeMemory, Inst, Operand, Reg, RegMask, Traits};

use crate::decode::{Decoded, Decoder};
use crate::program::{Op, Place};
use crate::value::mask;
use crate::{EventKind, Halt, Label, Machine, Program, Ub, Value, hash};

#[derive(Clone, Copy)]
pub(crate) enum Callee {
    Direct(u64),
    Indirect(Place),
}

pub(crate) struct Call {
    pub callee: Callee,
    /// Ranges of `Program::labelled`.
    pub arguments: Range<u32>,
    pub results: Range<u32>,
    pub mask: Option<RegMask>,
    pub is_tail: bool,
}

impl Decoder<'_> {
    /// Decodes a return, or a call whose first input names the callee.
    pub fn call_or_return(&mut self, inst: Inst) -> Decoded {
        let function = self.function;
        let (opcode, first_input) = (function.opcode(inst), function.def_count(inst));
        if opcode.is(Traits::CALL) {
            let callee = match &function.operands(inst)[first_input] {
                Operand::Reg(reg) => Callee::Indirect(self.place(*reg)),
                symbol => Callee::Direct(self.address(symbol)?),
            };
            self.call(inst, callee, first_input + 1)
        } else if opcode.is(Traits::RETURN) {
            let start = self.labelled_operands(inst, 0, false)?.start;
            self.label_unnamed_results(function.block_of(inst));
            self.emit(Op::Return(start..self.program.labelled.len() as u32));
            Ok(())
        } else {
            Err("the opcode has no semantics".into())
        }
    }

    /// Decodes a call whose arguments are the registers that it reads from operand `first` on.
    pub fn call(&mut self, inst: Inst, callee: Callee, first: usize) -> Decoded {
        let function = self.function;
        let mask = function.operands(inst).iter().find_map(|operand| match operand {
            Operand::RegMask(mask) => Some(*mask),
            _ => None,
        });
        let arguments = self.labelled_operands(inst, first, false)?;
        let results = self.labelled_operands(inst, 0, true)?;
        self.emit_call(Call {
            callee,
            arguments,
            results,
            mask,
            is_tail: function.opcode(inst).is(Traits::RETURN),
        });
        Ok(())
    }

    pub fn emit_call(&mut self, call: Call) {
        self.emit(Op::Call(self.program.calls.len() as u32));
        self.program.calls.push(call);
    }

    /// The defs, or the inputs, from operand `first` on, but for reserved registers.
    fn labelled_operands(&mut self, inst: Inst, first: usize, defs: bool) -> Decoded<Range<u32>> {
        let function = self.function;
        let start = self.program.labelled.len() as u32;
        let mut positions = 0..;
        for (_, operand) in function
            .reg_operands(inst)
            .filter(|&(index, operand)| index >= first && operand.is_def() == defs)
        {
            let label = match operand.reg {
                Reg::Physical(_) if self.program.exits.by_position && !defs => {
                    Label::Index(positions.next().unwrap_or_default())
                }
                Reg::Physical(reg) if !function.registers().regs[reg].reserved => Label::Reg(reg),
                Reg::Virtual(reg) if function.vreg(reg).ty.is_some_and(|ty| ty.is_vector()) => {
                    return Err("a generic vector is passed directly".into());
                }
                Reg::Virtual(_) => Label::Index(positions.next().unwrap_or_default()),
                Reg::Physical(_) | Reg::None => continue,
            };
            let place = self.place(operand);
            self.program.labelled.push((label, place));
        }
        Ok(start..self.program.labelled.len() as u32)
    }

    /// Works out what each call mask overwrites, now that all registers in use are known.
    pub fn find_clobbers(&mut self) {
        let registers = self.function.registers();
        let of_calls = self.program.calls.iter().filter_map(|call| call.mask);
        for call_mask in of_calls.chain(self.masks.iter().copied()) {
            if !self.program.clobbers[call_mask].is_empty() {
                continue;
            }
            let clobbered =
                self.roots.iter().filter(|&&(root, _)| !registers.regs[root].reserved).map(
                    |&(root, slot)| {
                        let kept = registers.masks[call_mask]
                            .preserved
                            .iter()
                            .map(|&reg| &registers.regs[reg]);
                        let kept = kept.filter(|kept| kept.root == root);
                        (
                            slot,
                            kept.fold(mask(registers.regs[root].bits), |lost, kept| {
                                lost & !(mask(kept.bits) << kept.offset)
                            }),
                        )
                    },
                );
            self.program.clobbers[call_mask] = clobbered.filter(|&(_, lost)| lost != 0).collect();
        }
    }
}

impl Program {
    #[inline]
    fn labelled(&self, range: &Range<u32>) -> &[(Label, Place)] {
        &self.labelled[range.start as usize..range.end as usize]
    }
}

impl Machine {
    /// Adds the values of a call's arguments, or of a return's results, to the outcome.
    #[inline]
    pub(crate) fn observe(&mut self, program: &Program, operands: &Range<u32>) {
        for &(label, place) in program.labelled(operands) {
            let value = self.read(place);
            self.outcome.values.push((label, value));
        }
    }

    pub(crate) fn call(&mut self, program: &Program, call: &Call) -> Result<(), Halt> {
        let address = match call.callee {
            Callee::Direct(address) => address,
            Callee::Indirect(place) => self.read(place).defined().ok_or(Ub::Address)? as u64,
        };
        let promises = program.layout.callee(address);
        let leaves = call.is_tail || promises.no_return;
        let writes = matches!(promises.memory, CalleeMemory::Any | CalleeMemory::WritesSome);
        if writes || leaves || !promises.no_unwind {
            self.observe(program, &call.arguments);
            if promises.memory == CalleeMemory::Any {
                self.memory.publish(&mut self.outcome.chunks);
            }
            self.outcome.record(EventKind::Call, address);
        }
        if leaves {
            return Err(Halt::Left);
        }

        let state = if writes {
            self.calls_made += 1;
            Some(self.calls_made)
        } else {
            self.hash_of_inputs(program, call, promises.memory == CalleeMemory::Reads)?
        };
        if let Some(mask) = call.mask {
            self.clobber(program, mask);
        }
        for &(label, place) in program.labelled(&call.results) {
            let value = match state {
                Some(state) => self.call_result(hash::mix(address, state), label),
                None => self.undefined(u128::MAX),
            };
            match label {
                Label::Reg(_) => self.write(place, value),
                // A virtual register's slot may still hold bits from an earlier run.
                Label::Index(_) => self.slots[place.slot] = value.field(0, place.bits.into()),
            }
        }
        Ok(())
    }

    pub(crate) fn clobber(&mut self, program: &Program, mask: RegMask) {
        for &(slot, lost) in &program.clobbers[mask] {
            self.slots[slot] = self.slots[slot].blend(lost, self.undefined(lost));
        }
    }

    /// What a callee that never writes can see, unless some of that is undefined.
    fn hash_of_inputs(
        &mut self,
        program: &Program,
        call: &Call,
        reads: bool,
    ) -> Result<Option<u64>, Halt> {
        let (memory, work) = if reads { self.memory.checksum() } else { (Some(0), 0) };
        self.burn(work as u64)?;
        // A sum, so that the order and any repeats of implicit operands don't count.
        let mut seen = smallvec::SmallVec::<[Label; 8]>::new();
        let mut arguments = program.labelled(&call.arguments).iter();
        Ok(memory.and_then(|memory| {
            arguments.try_fold(memory, |sum, &(label, place)| {
                let term = hash::mix_wide(label_number(label), self.read(place).defined()?);
                let is_new = !seen.contains(&label);
                seen.push(label);
                Some(if is_new { sum.wrapping_add(term) } else { sum })
            })
        }))
    }

    fn call_result(&self, state: u64, label: Label) -> Value {
        let word = |half| {
            let hash = hash::mix(hash::mix(self.seed, state), label_number(label) << 1 | half);
            u128::from(hash::plausible_word(self.seed, hash))
        };
        Value::new(word(0) | word(1) << 64)
    }
}

fn label_number(label: Label) -> u64 {
    match label {
        Label::Reg(reg) => cranelift_entity::EntityRef::index(reg) as u64,
        Label::Index(index) => 1 << 32 | u64::from(index),
    }
}
