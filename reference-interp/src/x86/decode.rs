//! Turns an x86-64 instruction into operations, by the places that its opcode's `Info` lists.

use mirdiff_mir::targets::x86::{self, EFLAGS, Info, Place as Where, RAX, RDX};
use mirdiff_mir::{AccessFlags, Inst, Opcode, Operand, RegOperand};

use super::operands::FIRST_LABEL;
use super::{Compute, Dest, Op, Operation};
use crate::Halt;
use crate::calls::Callee;
use crate::decode::{Decoded, Decoder};
use crate::program::{self, Place, Slot};

pub(crate) fn decode(decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
    let Opcode::X86(opcode) = decoder.function.opcode(inst) else { return decoder.pseudo(inst) };
    let info = opcode.info();
    let operands = decoder.function.operands(inst);
    match info.op {
        Operation::Return => return decoder.call_or_return(inst),
        Operation::Trap => decoder.emit(program::Op::Halt(Halt::Trapped)),
        Operation::Nop => {}
        Operation::Lea => {
            let to = decoder.dest(inst, 0, info.bits);
            let sum = decoder.sum(&operands[1..])?;
            decoder.emit(Op::Address { to, bits: info.bits as u8, sum });
        }
        Operation::Jump | Operation::JumpIf | Operation::JumpIndirect | Operation::Call => {
            return decoder.transfer(inst, info);
        }
        _ => decoder.computation(inst, info)?,
    }
    decoder.extra_defs(inst, info.desc.defs.len() + info.desc.uses.len());
    Ok(())
}

/// An instruction's inputs, once any load is emitted.
#[derive(Default)]
struct Inputs {
    places: [Option<Place>; 3],
    immediate: i64,
    address: Option<Slot>,
}

impl Decoder<'_> {
    fn inputs(&mut self, inst: Inst, info: &Info) -> Decoded<Inputs> {
        let operands = self.function.operands(inst);
        let mut inputs = Inputs::default();
        for (position, input) in info.inputs.iter().enumerate() {
            inputs.places[position] = match input.place {
                Where::Reg(index) => {
                    let place =
                        self.place(operands[usize::from(index)].as_reg().expect("verified"));
                    Some(Place { bits: input.bits as u8, ..place })
                }
                Where::Fixed(reg) => Some(self.phys_place(reg)),
                Where::Memory(index) => {
                    let parts = &operands[usize::from(index)..];
                    if matches!(
                        self.relocation(&parts[3]),
                        Some("x86-gotpcrel" | "x86-gotpcrel-norelax")
                    ) {
                        let address = self.address(&parts[3])?;
                        Some(Place::low(self.preset_slot(address.into()), input.bits))
                    } else {
                        let address = *inputs.address.insert(self.address_slot(parts)?);
                        let access = self.access(inst, AccessFlags::LOAD, input.bits, info.align);
                        Some(self.load_from(address, access))
                    }
                }
                Where::Imm(index, _) => {
                    // A call's second immediate, the stack adjustment, is not an input.
                    if position == 0 || info.op != Operation::Call {
                        inputs.immediate = self.number(&operands[usize::from(index)])? as i64;
                    }
                    None
                }
                Where::Constant(value) => {
                    inputs.immediate = value.into();
                    None
                }
                Where::Address(_) | Where::Block(_) => None,
            };
        }
        Ok(inputs)
    }

    fn transfer(&mut self, inst: Inst, info: &Info) -> Decoded {
        let inputs = self.inputs(inst, info)?;
        let block = self.function.operands(inst)[0].as_block();
        if info.op == Operation::Call {
            let callee =
                inputs.places[0].map_or(Callee::Direct(inputs.immediate as u64), Callee::Indirect);
            return self.call(inst, callee, info.desc.uses.len());
        }
        if let Some(block) = block.filter(|_| info.op == Operation::Jump) {
            self.emit(program::Op::Jump(block));
            return Ok(());
        }
        let slot = self.temporaries(1);
        let mut compute = self.compute(info, &inputs, [Some(Dest::whole(slot)), None]);
        if let Some(block) = block {
            compute.operation = Operation::SetCc;
            self.emit(Op::Integer(compute));
            self.emit(program::Op::JumpIf(slot, block));
        } else {
            (compute.operation, compute.immediate) = (Operation::Sub, FIRST_LABEL as i64);
            self.emit(Op::Integer(compute));
            self.jump_table(slot, &self.labelled_blocks(), None);
        }
        Ok(())
    }

    fn compute(&mut self, info: &Info, inputs: &Inputs, results: [Option<Dest>; 2]) -> Compute {
        let uses_flags = info.reads_flags || info.writes_flags;
        Compute {
            operation: info.op,
            bits: info.bits as u8,
            source_bits: info.inputs.first().map_or(0, |input| input.bits as u8),
            writes_flags: info.writes_flags,
            flags: if uses_flags { self.phys_place(EFLAGS).slot } else { Slot::ZERO },
            inputs: inputs.places,
            immediate: inputs.immediate,
            results,
        }
    }

    fn computation(&mut self, inst: Inst, info: &Info) -> Decoded {
        let operands = self.function.operands(inst);
        let mut inputs = self.inputs(inst, info)?;
        let mut store = None;
        let mut results = [None; 2];
        match info.result.map(|result| result.place) {
            Some(Where::Memory(index)) => {
                let address = match inputs.address {
                    Some(address) => address,
                    None => self.address_slot(&operands[usize::from(index)..])?,
                };
                let from = Place::low(self.temporaries(1), info.bits);
                let access = self.access(inst, AccessFlags::STORE, info.bits, info.align);
                (results[0], store) =
                    (Some(Dest::whole(from.slot)), Some(Op::Store { from, address, access }));
            }
            Some(Where::Fixed(reg)) => results[0] = Some(self.fixed_dest(reg)),
            _ => {
                for (index, result) in results.iter_mut().enumerate().take(info.desc.defs.len()) {
                    *result = Some(self.dest(inst, index, info.bits));
                }
            }
        }
        if matches!(
            info.op,
            Operation::WideMul | Operation::WideImul | Operation::Div | Operation::Idiv
        ) {
            let halves = if info.bits == 8 { [(RAX, 0), (RAX, 8)] } else { [(RAX, 0), (RDX, 0)] };
            for (index, (root, offset)) in halves.into_iter().enumerate() {
                let reg =
                    self.function.registers().part(root, offset, info.bits).expect("a register");
                (inputs.places[index + 1], results[index]) =
                    (Some(self.phys_place(reg)), Some(self.fixed_dest(reg)));
            }
        }
        if cancels(info, operands) {
            inputs.places = [Some(Place::low(Slot::ZERO, info.bits)); 3];
        }
        self.emit_computation(info, &inputs, results);
        store.into_iter().for_each(|store| self.emit(store));
        Ok(())
    }

    fn emit_computation(&mut self, info: &Info, inputs: &Inputs, results: [Option<Dest>; 2]) {
        use Operation::*;
        let compute = self.compute(info, inputs, results);
        match (info.op, results[0], inputs.places[0]) {
            (Move, Some(to), Some(from)) => {
                self.emit(Op::Move {
                    to,
                    from: Place { bits: from.bits.min(compute.bits), ..from },
                });
            }
            (Move, Some(to), None) => {
                self.emit(Op::Constant { to, bits: compute.source_bits, value: inputs.immediate });
                if info.writes_flags {
                    self.forget(compute.flags, u128::MAX, true);
                }
            }
            (
                FloatAdd | FloatSub | FloatMul | FloatDiv | FloatMin | FloatMax | FloatSqrt
                | LooseMin | LooseMax | FloatCompare | FloatMask | IntToFloat | FloatToInt
                | FloatResize,
                ..,
            ) => self.emit(Op::Sse(compute)),
            _ if info.bits == 128 => self.emit(Op::Sse(compute)),
            _ => self.emit(Op::Integer(compute)),
        }
    }

    fn fixed_dest(&mut self, reg: mirdiff_mir::PhysReg) -> Dest {
        let place = self.phys_place(reg);
        Dest {
            place: Place { bits: if place.bits == 32 { 64 } else { place.bits }, ..place },
            loses_rest: false,
            unsettled: super::Unsettled::Nothing,
        }
    }
}

/// Whether the instruction takes a register from itself. That gives zero even if it is undefined.
fn cancels(info: &Info, operands: &[Operand]) -> bool {
    let name = |input: &x86::Slot| match input.place {
        Where::Reg(index) => operands[usize::from(index)]
            .as_reg()
            .map(|reg: RegOperand| (reg.reg, reg.sub, reg.is_undef())),
        _ => None,
    };
    matches!(info.op, Operation::Xor | Operation::Sub | Operation::Sbb)
        && name(&info.inputs[0]).is_some_and(|first| Some(first) == name(&info.inputs[1]))
}
