//! Selected x86-64 code, lowered by the places that each opcode's `Info` lists.
//!
//! Every 32-bit register has a hidden upper half, in the rest of its slot. Real instructions clear it.
//! A `COPY` may or may not become one, so it keeps an upper half of zeros and makes any other
//! undefined. `SUBREG_TO_REG` brings the half into view.

mod arithmetic;
mod atomics;
mod control;
mod flags;
mod inline_asm;
mod linking;
mod operands;
mod packed;
mod pseudo;
mod shifts;
mod sse;
mod stack;
mod strings;

use flags::{FlagSet, Flags};
use mirdiff_mir::targets::x86::{self, Info, Op as Operation, Packed, Place as Where, RAX, RDX};
use mirdiff_mir::{AccessFlags, Function, Inst, Opcode, Operand, RegFlags, RegOperand};
use operands::Dest;

use super::{Lowering, shared};
use crate::generic::Lanes as Values;
use crate::lower::{Builder, Decoded, Decoder};
use crate::primitives::Place;
use crate::primitives::integer::{Integer, Sign};

#[derive(Default)]
pub(super) struct X86 {
    /// The flags that the last instruction to set any has computed, if it is in this block.
    flags: Flags,
    /// The flags that some block reads before it sets them, once that has been asked.
    read_across_blocks: Option<FlagSet>,
    /// How many jumps there are within instructions.
    inner_jumps: usize,
}

/// One instruction that is being lowered.
struct Step<'a, 'b> {
    x86: &'b mut X86,
    decoder: &'b mut Decoder<'a>,
    inst: Inst,
    operands: &'a [Operand],
    /// The base and the offset of its memory operand, once they are computed.
    address: Option<(Place, u64)>,
}

impl Lowering for X86 {
    fn new(_: &Function) -> Self {
        Self::default()
    }

    fn instruction(&mut self, decoder: &mut Decoder<'_>, inst: Inst) -> Decoded {
        let function = decoder.function;
        if function.prev_inst(inst).is_none() {
            self.flags = Flags::default();
        }
        let (opcode, operands) = (function.opcode(inst), function.operands(inst));
        shared::check_bundle(function, inst)?;
        let lowered = match opcode {
            Opcode::X86(own) => {
                Step { x86: self, decoder, inst, operands, address: None }.own(own.info())
            }
            _ => match shared::instruction(decoder, inst, shared::stack_register) {
                Some(lowered) => lowered,
                None => Step { x86: self, decoder, inst, operands, address: None }.pseudo(),
            },
        };
        if !self.flags.is_empty() && flags::are_clobbered(function, inst) {
            self.flags = Flags::default();
        }
        lowered
    }
}

impl Step<'_, '_> {
    fn own(&mut self, info: &Info) -> Decoded {
        use Operation::*;
        match info.op {
            Return | Trap | Jump | JumpIf | JumpIndirect | Call | CallIf => {
                return self.control(info);
            }
            ThreadAddress => return self.thread_address(),
            Nop => {}
            OpenCallFrame | CloseCallFrame => self.call_frame(info),
            Push | Pop | Leave => self.stack(info)?,
            SaveVectors => self.save_vectors()?,
            CopyString | FillString => self.string(info),
            CompareExchange => self.compare_exchange(info)?,
            Fence => self.fence(info),
            Lea => {
                let (base, offset) = self.sum(&self.operands[1..])?;
                let sum = self.decoder.code.with_number(
                    Integer::Add,
                    base.field(0, info.bits),
                    offset.into(),
                );
                let to = self.dest(0, info.bits);
                self.write(to, sum);
            }
            _ => self.computation(info)?,
        }
        self.extra_defs(info.desc.defs.len() + info.desc.uses.len());
        Ok(())
    }

    /// The inputs, once any load is emitted. An immediate has the width of its input.
    fn inputs(&mut self, info: &Info) -> Decoded<Values> {
        let mut inputs = Values::new();
        for input in &info.inputs {
            inputs.push(match input.place {
                Where::Reg(index) => self.register(usize::from(index), input.bits),
                Where::Fixed(reg) => self.decoder.physical(reg),
                Where::Memory(index) => self.load(usize::from(index), input.bits, info.align)?,
                Where::Imm(index, _) => {
                    let number = self.number(&self.operands[usize::from(index)])? as i64;
                    self.decoder.code.constant(input.bits, number as u128)
                }
                Where::Constant(number) => self.decoder.code.constant(input.bits, number as u128),
                Where::Address(_) | Where::Block(_) => continue,
            });
        }
        Ok(inputs)
    }

    fn computation(&mut self, info: &Info) -> Decoded {
        let mut inputs = self.inputs(info)?;
        if cancels(info, self.operands) {
            inputs.fill(Builder::zero(info.bits));
        }
        // These take and give a value of twice the width, in two fixed registers.
        let mut halves = None;
        if matches!(
            info.op,
            Operation::WideMul | Operation::WideImul | Operation::Div | Operation::Idiv
        ) {
            let parts = if info.bits == 8 { [(RAX, 0), (RAX, 8)] } else { [(RAX, 0), (RDX, 0)] };
            let registers = self.decoder.function.registers();
            let regs = parts
                .map(|(root, offset)| registers.part(root, offset, info.bits).expect("a register"));
            inputs.extend(regs.map(|reg| self.decoder.physical(reg)));
            halves = Some(regs.map(|reg| RegOperand::new(reg, RegFlags::DEF)));
        }

        let mut flags = if info.writes_flags { self.wanted_flags() } else { Flags::default() };
        let results = if sse::is_sse(info) {
            sse::lower(&mut self.decoder.code, info, &inputs, &mut flags)?
        } else {
            self.arithmetic(info, &inputs, &mut flags)
        };
        if info.writes_flags {
            self.set_flags(flags);
        }
        // A second result may be an input, which writing the first would change.
        let second = results.get(1).map(|&second| self.decoder.code.extract(second));
        // An exchange with memory stores first, as its register may be part of the address.
        if let (Some(second), [_, x86::Slot { place: Where::Memory(at), .. }]) =
            (second, &info.inputs[..])
        {
            self.store(usize::from(*at), info, second)?;
        }
        for (index, value) in results.first().copied().into_iter().chain(second).enumerate() {
            let to = match (halves, info.result.map(|result| result.place)) {
                (Some(halves), _) => self.fixed_dest(halves[index]),
                (None, Some(Where::Fixed(reg))) if index == 0 => {
                    self.fixed_dest(RegOperand::new(reg, RegFlags::DEF))
                }
                (None, Some(Where::Memory(at))) if index == 0 => {
                    self.store(usize::from(at), info, value)?;
                    continue;
                }
                (None, Some(Where::Reg(_)) | None) if index < info.desc.defs.len() => {
                    self.dest(index, info.bits)
                }
                _ => continue,
            };
            self.write(to, value);
        }
        Ok(())
    }

    fn store(&mut self, index: usize, info: &Info, value: Place) -> Decoded {
        let (base, offset) = self.memory_operand(index)?;
        let access = self.access(AccessFlags::STORE, info.bits, info.align);
        let value = self.decoder.code.resize(Sign::Unsigned, value, info.bits);
        self.decoder.code.store(base, offset, access, value);
        Ok(())
    }

    fn fixed_dest(&mut self, def: RegOperand) -> Dest {
        self.dest_of(def, u32::MAX, false)
    }
}

/// Whether the instruction takes a register from itself, or compares the two. The result is then
/// that for zeros, even if the register is undefined.
fn cancels(info: &Info, operands: &[Operand]) -> bool {
    let name = |input: &x86::Slot| match input.place {
        Where::Reg(index) => {
            operands[usize::from(index)].as_reg().map(|reg| (reg.reg, reg.sub, reg.is_undef()))
        }
        _ => None,
    };
    let on_lanes =
        matches!(info.op, Operation::Packed(Packed::Compare(_) | Packed::Each(Opcode::Sub), _));
    (on_lanes || matches!(info.op, Operation::Xor | Operation::Sub | Operation::Sbb))
        && name(&info.inputs[0]).is_some_and(|first| Some(first) == name(&info.inputs[1]))
}
