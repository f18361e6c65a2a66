//! Instructions that every target has, but that work on its stack pointer or on addresses of code.

use mirdiff_mir::{Function, Inst, InstFlags, Opcode, Operand, Ordering, RegFlags, RegOperand};

use super::labels;
use crate::generic::Generic;
use crate::hash;
use crate::layout::{Key, Region};
use crate::lower::{Builder, Decoded, Decoder, NO_SEMANTICS};
use crate::primitives::integer::{Integer, Sign};
use crate::primitives::{Op, Place};

/// Lowers an instruction that no target owns. `None` if it is not one of those.
#[inline]
pub(super) fn instruction(
    decoder: &mut Decoder<'_>,
    inst: Inst,
    stack_pointer: impl FnOnce(&mut Decoder<'_>) -> Place,
) -> Option<Decoded> {
    let function = decoder.function;
    Some(match function.opcode(inst) {
        Opcode::DynStackAlloc | Opcode::StackSave | Opcode::StackRestore => {
            let pointer = stack_pointer(decoder);
            move_stack(Generic::new(decoder, inst), inst, pointer)
        }
        Opcode::BlockAddr => {
            let Operand::BlockAddress(block) = function.operands(inst)[1] else {
                unreachable!("verified")
            };
            let address = labels::block_address(&function.context, block);
            let address = decoder.code.constant(function.target().pointer_bits(), address.into());
            Generic::new(decoder, inst).define(0, &[address])
        }
        Opcode::ThreadLocalAddress => {
            let mut generic = Generic::new(decoder, inst);
            let variable = generic.input(2);
            generic.define(0, &variable)
        }
        Opcode::BrIndirect => {
            let address = Generic::new(decoder, inst).scalar(0);
            labels::jump_to_address(decoder, inst, address);
            Ok(())
        }
        // A fence becomes this where the processor keeps that much order by itself.
        Opcode::MemBarrier => {
            fence(decoder, Ordering::AcquireRelease);
            Ok(())
        }
        Opcode::ConstantPool => match pool_address(decoder, &function.operands(inst)[1]) {
            Ok(_) => return decoder.common(inst),
            Err(cause) => Err(cause),
        },
        Opcode::VaStart => Err(NO_SEMANTICS.into()),
        _ => return decoder.common(inst),
    })
}

pub(super) fn fence(decoder: &mut Decoder<'_>, ordering: Ordering) {
    decoder.code.emit(Op::Fence { operand: Builder::zero(1), ordering: Some(ordering) });
}

/// The address of a pool constant, which then holds its value.
pub(super) fn pool_address(decoder: &mut Decoder<'_>, operand: &Operand) -> Decoded<u64> {
    let (function, address) = (decoder.function, decoder.address(operand)?);
    if let Operand::Pool { entry, offset } = *operand {
        let key = Key::Named(hash::of_name(&function.frame.pool[entry].0));
        let content = function.pool_bytes(entry).ok_or("the pool constant has no model")?;
        fill_constant(decoder, key, address.wrapping_sub(offset as u64), content)?;
    }
    Ok(address)
}

/// Gives its bytes to the constant that has been placed at `start`.
pub(super) fn fill_constant(
    decoder: &mut Decoder<'_>,
    key: Key,
    start: u64,
    content: Vec<u8>,
) -> Decoded {
    let layout = &mut decoder.program.layout;
    let bytes = layout.find(start, 0).ok().flatten().map_or(0, |object| object.bytes);
    layout.place(key, bytes, Region::Constant)?.content = content;
    Ok(())
}

/// The stack pointer of a target that keeps it in a register.
pub(super) fn stack_register(decoder: &mut Decoder<'_>) -> Place {
    decoder.root(decoder.function.registers().stack_pointer.expect("the target has one"))
}

fn move_stack(mut generic: Generic<'_, '_>, inst: Inst, pointer: Place) -> Decoded {
    let function = generic.decoder.function;
    if function.opcode(inst) == Opcode::StackRestore {
        let saved = generic.scalar(0);
        generic.decoder.code.fill(pointer, &[saved]);
        return Ok(());
    }
    if let [_, _, Operand::Imm(align)] = *function.operands(inst) {
        let size = generic.scalar(1);
        let code = &mut generic.decoder.code;
        let size = code.resize(Sign::Unsigned, size, pointer.bits());
        let lowered = code.binary(Integer::Sub, pointer, size);
        let aligned = code.with_number(Integer::And, lowered, align.max(1).wrapping_neg() as u128);
        code.assign(pointer, aligned);
    }
    let address = generic.decoder.code.extract(pointer);
    generic.define(0, &[address])
}

/// A bundle runs in order. That is wrong only if it is to read a value from before it, which one of
/// its earlier instructions has overwritten.
#[inline]
pub(super) fn check_bundle(function: &Function, inst: Inst) -> Decoded {
    let overwrites = |def: RegOperand, input: RegOperand| match def.phys().zip(input.phys()) {
        Some((a, b)) => {
            function.registers().overlap(a, b) && !function.registers().regs[a].reserved
        }
        None => def.vreg().is_some() && def.reg == input.reg,
    };
    let is_outer = |input: &RegOperand| input.reads() && !input.flags.contains(RegFlags::INTERNAL);
    let inputs = || function.reg_operands(inst).map(|(_, operand)| operand).filter(is_outer);
    let mut member = inst;
    while function.flags(member).contains(InstFlags::BUNDLED)
        && let Some(earlier) = function.prev_inst(member)
        && function.opcode(earlier) != Opcode::Bundle
    {
        for (_, def) in function.reg_operands(earlier).filter(|(_, operand)| operand.is_def()) {
            if inputs().any(|input| overwrites(def, input)) {
                return Err("a bundle reads what it has overwritten".into());
            }
        }
        member = earlier;
    }
    Ok(())
}
