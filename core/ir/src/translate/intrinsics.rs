//! Calls of intrinsics.

use mirdiff_mir::{AccessFlags, InstFlags, IntPredicate, MemOperand, Opcode, Operand, Ty, VReg};
use smallvec::smallvec;

use super::Translator;
use super::calls::Site;
use super::intrinsic_table::{Intrinsic, find};
use super::values::Value;
use crate::attributes::Promise;
use crate::builder::{Known, Regs, plain};
use crate::leaves::leaves;
use crate::stop::{Read, Stop, require};

fn wrong_types() -> Stop {
    Stop::invalid("an intrinsic is called with wrong types")
}

impl Translator<'_> {
    /// The caller checks the types of the results, and the verifier those of the inputs.
    pub(super) fn intrinsic(&mut self, name: &str, site: &Site<'_>) -> Read<Regs> {
        let (base, intrinsic) = find(name);
        let intrinsic =
            intrinsic.ok_or_else(|| Stop::no_model(format!("the intrinsic `llvm.{base}`")))?;
        let inputs: Vec<VReg> = site.arguments.iter().flatten().copied().collect();
        let types: Vec<Ty> =
            leaves(&site.signature.result.ty)?.iter().map(|leaf| leaf.ty).collect();
        let flags = site.flags | self.settings.fast_math;
        let result = match (intrinsic, &inputs[..], &types[..]) {
            (Intrinsic::Plain(opcode), ..) => return Ok(self.plain(opcode, flags, &inputs, &types)),
            (Intrinsic::Count(total, partial), &[value, zero_is_poison], &[ty]) => {
                let opcode = if self.immediate(zero_is_poison)? != 0 { partial } else { total };
                self.code.apply(opcode, ty, &[value])
            }
            (Intrinsic::Abs, &[value, least_is_poison], &[ty]) => {
                let result = self.code.apply(Opcode::Abs, ty, &[value]);
                if self.immediate(least_is_poison)? == 0 {
                    return Ok(smallvec![result]);
                }
                let is_least = self.code.compare_with(IntPredicate::Slt, result, 0);
                self.code.poison_if(is_least, result)
            }
            (Intrinsic::WithImmediate(opcode), [values @ .., last], &[ty]) => {
                let mut operands: Vec<_> = values.iter().copied().map(Operand::read).collect();
                operands.push(Operand::Imm(self.immediate(*last)?));
                self.code.define(opcode, ty, &operands)
            }
            (Intrinsic::MultiplyAdd, &[a, b, c], &[ty]) => self.multiply_add([a, b, c], ty, flags),
            (Intrinsic::FloatReduction { ordered, unordered, step }, &[start, vector], &[ty]) => {
                if !flags.contains(InstFlags::REASSOC) {
                    return Ok(self.plain(ordered, flags, &inputs, &types));
                }
                let total = self.code.flagged(unordered, flags, ty, &[vector]);
                self.code.flagged(step, flags, ty, &[start, total])
            }
            (Intrinsic::Identity, &[value, ..], _) => value,
            (Intrinsic::IsConstant, ..) => self.is_constant(&inputs),
            (Intrinsic::LoadRelative, &[table, offset], &[ty]) => {
                let entry = self.displaced(table, offset, ty);
                let distance = self.code.load(Ty::S32, entry, plain(4));
                self.displaced(table, distance, ty)
            }
            (Intrinsic::Nothing, ..) => {
                return Ok(types
                    .iter()
                    .map(|&ty| self.code.constant(ty, Known::Undefined))
                    .collect());
            }
            _ => return self.effect(intrinsic, &inputs, site).map(|()| Regs::new()),
        };
        Ok(smallvec![result])
    }

    /// The intrinsics that have no result.
    fn effect(&mut self, intrinsic: Intrinsic, inputs: &[VReg], site: &Site<'_>) -> Read {
        match (intrinsic, inputs) {
            (Intrinsic::Bulk(opcode), &[to, source, length, is_volatile]) => {
                let is_volatile = self.immediate(is_volatile)? != 0;
                let pointers = if opcode == Opcode::MemSet { 1 } else { 2 };
                let mut accesses = Vec::new();
                for parameter in site.signature.parameters.iter().take(pointers) {
                    let align = parameter.attributes.promise.align.unwrap_or(1);
                    let mut access =
                        MemOperand { metadata: site.metadata.aliasing, ..plain(align) };
                    access.flags.set(AccessFlags::VOLATILE, is_volatile);
                    accesses.push(access);
                }
                self.code.bulk(opcode, [to, source, length], &accesses);
            }
            // Before LLVM 22, a size comes first, and the address need not be that of an `alloca`.
            (Intrinsic::Lifetime(opcode), &[.., address]) => {
                if let Some(Known::Stack(slot)) = self.code.known(address) {
                    self.code.emit(opcode, &[Operand::Stack(slot)]);
                }
            }
            (Intrinsic::Assume, &[condition]) => {
                self.code.assume(condition);
                for (tag, values) in &site.bundles {
                    self.assume_bundle(tag, values)?;
                }
            }
            (Intrinsic::StartArguments, &[list]) => self.start_arguments(list)?,
            (Intrinsic::CopyArguments, &[to, from]) => {
                let align = self.code.pointer_ty().bytes();
                self.code.copy_memory(to, from, self.convention.argument_list_bytes(), [align; 2]);
            }
            (Intrinsic::Trap, []) => {
                self.code.emit(Opcode::Trap, &[]);
            }
            _ => return Err(wrong_types()),
        }
        Ok(())
    }

    fn start_arguments(&mut self, list: VReg) -> Read {
        require(!self.argument_list.is_empty(), "`va_start` in a function that is not variadic")?;
        let mut offset = 0;
        for &field in &self.argument_list {
            let (address, bytes) = (self.code.offset(list, offset), self.code.ty(field).bytes());
            self.code.store(field, address, plain(bytes));
            offset += u64::from(bytes);
        }
        Ok(())
    }

    fn immediate(&self, argument: VReg) -> Read<i64> {
        let value = self.code.known_int(argument).ok_or_else(wrong_types)?;
        value.unsigned().try_into().map_err(|_| wrong_types())
    }

    fn plain(&mut self, opcode: Opcode, flags: InstFlags, inputs: &[VReg], types: &[Ty]) -> Regs {
        let results: Regs = types.iter().map(|&ty| self.code.function.add_vreg(ty)).collect();
        let defs = results.iter().copied().map(Operand::def);
        let operands: Vec<_> = defs.chain(inputs.iter().copied().map(Operand::read)).collect();
        let inst = self.code.emit(opcode, &operands);
        self.code.function.set_flags(inst, flags & opcode.desc().flags);
        results
    }

    /// A back end may round once or twice. Where the two differ, the result is left undefined.
    fn multiply_add(&mut self, [a, b, c]: [VReg; 3], ty: Ty, flags: InstFlags) -> VReg {
        let fused = self.code.flagged(Opcode::Fma, flags, ty, &[a, b, c]);
        let product = self.code.flagged(Opcode::FMul, flags, ty, &[a, b]);
        let sum = self.code.flagged(Opcode::FAdd, flags, ty, &[product, c]);
        let is_same = self.code.compare(IntPredicate::Eq, fused, sum);
        let undefined = self.code.constant(ty, Known::Undefined);
        self.code.select(is_same, fused, undefined)
    }

    /// By the time of code generation, only a literal counts as a constant.
    fn is_constant(&mut self, value: &[VReg]) -> VReg {
        let is_literal =
            |&reg: &VReg| matches!(self.code.known(reg), Some(Known::Int(_) | Known::Float(_)));
        let is_constant = value.iter().all(is_literal);
        self.code.int(Ty::S1, is_constant.into())
    }

    fn displaced(&mut self, address: VReg, offset: VReg, ty: Ty) -> VReg {
        let offset = self.code.resize(Opcode::SExt, offset, ty.lane_bits());
        self.code.apply(Opcode::PtrAdd, ty, &[address, offset])
    }

    fn assume_bundle(&mut self, tag: &str, values: &[Value]) -> Read {
        let regs = values.iter().map(Value::reg).collect::<Read<Vec<_>>>()?;
        let number =
            |index: usize| u32::try_from(self.code.known_int(regs[index])?.unsigned()).ok();
        let mut promise = Promise { is_defined: true, ..Promise::default() };
        match (tag, regs.len()) {
            ("ignore" | "cold", _) => return Ok(()),
            ("noundef", 1) => {}
            ("nonnull", 1) => promise.is_nonnull = true,
            ("align", 2) if number(1).is_some_and(u32::is_power_of_two) => {
                promise.align = number(1)
            }
            ("dereferenceable", 2) if number(1).is_some() => {
                promise.readable = number(1).map(u64::from)
            }
            _ => {
                return Err(Stop::no_model(format!("the operand bundle `{}`", tag.escape_debug())));
            }
        }
        self.code.promised(regs[0], &promise);
        Ok(())
    }
}
