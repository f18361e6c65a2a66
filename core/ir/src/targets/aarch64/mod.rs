//! AAPCS64 as ELF systems have it, for the types that a front end has left in a signature.

use mirdiff_mir::targets::aarch64::{self, CSR_AAPCS};
use mirdiff_mir::text::ir::IrTypeKind;
use mirdiff_mir::{Opcode, Operand, PhysReg, RegClass, Target, Ty};

use crate::attributes::Extension;
use crate::builder::{Builder, Regs};
use crate::convention::{
    AsmClasses, Call, Callee, Convention, Copied, Location, Passing, Plan, Route, StackArea,
    Surroundings, widened,
};
use crate::header::{Parameter, Signature};
use crate::leaves::{Leaf, leaves};
use crate::stop::{Read, Stop};
use crate::transfer::Incoming;

pub(super) struct Aapcs;

/// The registers that are still free, and the stack so far.
struct Free {
    general: &'static [PhysReg],
    vector: &'static [PhysReg],
    stack: StackArea,
}

fn register(name: &str) -> PhysReg {
    Target::AArch64.registers().find_reg(name).expect("a register of AArch64")
}

fn part(root: PhysReg, ty: Ty) -> Location {
    let part = Target::AArch64.registers().part(root, 0, ty.bits());
    Location::Register(part.expect("a register has a part for each type that it carries"))
}

fn takes_vector_register(leaf: Leaf) -> Read<bool> {
    let ty = leaf.ty;
    if ty.is_vector() && !(matches!(ty.bits(), 64 | 128) && matches!(ty.lane_bits(), 8..=64)) {
        return Err(Stop::no_model("a vector argument or result of neither 64 nor 128 bits"));
    }
    Ok(ty.is_vector() || leaf.is_float)
}

impl Free {
    fn new() -> Self {
        let [general, vector] = &Target::AArch64.registers().arguments;
        Self { general, vector, stack: StackArea::default() }
    }

    fn route(&mut self, leaf: Leaf, extension: Extension) -> Read<Route> {
        let ty = leaf.ty;
        if takes_vector_register(leaf)? {
            let location = match self.vector.split_off_first() {
                Some(&root) => part(root, ty),
                None => self.stack.slot(ty.bytes().max(8)),
            };
            return Ok(Route::whole(location, ty, Extension::Any));
        }
        if ty.bits() > 64 {
            let locations = match self.general.split_off(..2) {
                Some(pair) => [pair[0], pair[1]].map(Location::Register),
                None => self.stack.pair(),
            };
            return Ok(Route::halves(locations, extension));
        }
        let route = match self.general.split_off_first() {
            Some(&root) => Route::whole(part(root, widened(ty, 32)), widened(ty, 32), extension),
            None => Route::whole(self.stack.slot(8), widened(ty, 8), extension),
        };
        if ty == Ty::S1 && extension == Extension::Any {
            return Ok(Route { extension: Extension::Zero, extended_bits: 8, ..route });
        }
        Ok(route)
    }

    fn argument(&mut self, parameter: &Parameter, is_caller: bool) -> Read<Passing> {
        if let Some(copy) = Copied::of(parameter) {
            return Ok(self.stack.copy(copy));
        }
        let (leaves, attributes) = (leaves(&parameter.ty)?, &parameter.attributes);
        if attributes.is_result_address {
            let (location, ty) = (Location::Register(register("x8")), Ty::pointer(64));
            return Ok(Passing::Leaves(vec![Route::whole(location, ty, Extension::Any)]));
        }
        let mut routes = Vec::new();
        let is_array = matches!(parameter.ty.kind, IrTypeKind::Array { .. });
        if is_array && self.gives_up_registers(&leaves)? {
            self.stack.take(0, attributes.stack_align.unwrap_or(8).clamp(8, 16).into());
            for leaf in leaves {
                routes.push(Route::whole(
                    self.stack.slot(leaf.ty.bytes()),
                    leaf.ty,
                    Extension::Any,
                ));
            }
        } else {
            // Only SelectionDAG clears the rest of the byte of a boolean in an aggregate, and counts on that.
            let is_unsettled = is_caller && parameter.ty.scalar_bits().is_none();
            for leaf in leaves {
                if leaf.ty.is_scalar() && leaf.ty.bits() > 64 {
                    // A pair starts at an even register.
                    self.general = &self.general[self.general.len() % 2..];
                }
                let route = self.route(leaf, attributes.extension)?;
                routes.push(if is_unsettled {
                    Route { extension: Extension::Any, ..route }
                } else {
                    route
                });
            }
        }
        Ok(Passing::Leaves(routes))
    }

    /// An array of like members goes wholly in registers or wholly on the stack. In the second
    /// case, which this tells, no later argument gets the registers that were left.
    fn gives_up_registers(&mut self, members: &[Leaf]) -> Read<bool> {
        let Some(&first) = members.first() else { return Ok(false) };
        let is_alike = |leaf: &Leaf| (leaf.ty, leaf.is_float) == (first.ty, first.is_float);
        let bank = match takes_vector_register(first)? {
            true => &mut self.vector,
            false if first.ty.bits() == 64 => &mut self.general,
            false => return Ok(false),
        };
        let gives_up = members.len() > bank.len() && members.iter().all(is_alike);
        if gives_up {
            *bank = &[];
        }
        Ok(gives_up)
    }
}

impl Convention for Aapcs {
    fn has_threads(&self, _: &str) -> bool {
        true
    }

    fn arguments(&self, signature: &Signature, context: Surroundings) -> Read<Plan> {
        let (mut free, mut plan) = (Free::new(), Plan::default());
        for parameter in &signature.parameters {
            plan.arguments.push(free.argument(parameter, context.is_caller)?);
        }
        plan.stack_bytes = free.stack.bytes.next_multiple_of(8);
        Ok(plan)
    }

    fn results(
        &self,
        leaves: &[Leaf],
        extension: Extension,
        context: Surroundings,
    ) -> Read<Option<Vec<Route>>> {
        let (mut free, mut routes) = (Free::new(), Vec::new());
        for &leaf in leaves {
            let mut route = free.route(leaf, extension)?;
            // A callee clears the rest of a boolean's byte, but no caller counts on that.
            if context.is_caller {
                route.extension = extension;
            }
            routes.push(route);
        }
        Ok((free.stack.bytes == 0).then_some(routes))
    }

    fn returned_address(&self) -> Option<PhysReg> {
        None
    }

    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        Some(["x0", "x1"].map(register))
    }

    fn asm_classes(&self) -> Option<AsmClasses> {
        None
    }

    fn checks_signatures(&self) -> bool {
        false
    }

    fn start_variadic(&self, _: &mut Incoming, _: &mut Builder, _: &Plan) -> Read<Regs> {
        Err(Stop::no_model("the intrinsic `llvm.va_start`"))
    }

    fn renamed(&self, _: &str, _: &Signature) -> Option<&'static str> {
        None
    }

    fn argument_list_bytes(&self) -> u64 {
        32
    }

    fn call_frame(&self) -> [Opcode; 2] {
        [aarch64::Opcode::CallFrameSetup.into(), aarch64::Opcode::CallFrameDestroy.into()]
    }

    fn argument_opcode(&self, _: RegClass) -> Option<Opcode> {
        None
    }

    fn emit_call(&self, code: &mut Builder, call: Call) {
        let (opcode, callee) = match call.callee {
            Callee::Direct(symbol) => (aarch64::Opcode::Call, Operand::symbol(symbol)),
            Callee::Indirect(address) => {
                let class = Target::AArch64.registers().find_class("gpr64").expect("a class");
                (aarch64::Opcode::CallIndirect, Operand::read(code.in_class(address, class)))
            }
        };
        code.call_with_mask(opcode.into(), [callee, Operand::RegMask(CSR_AAPCS)], call);
    }

    fn emit_return(&self, code: &mut Builder, results: Vec<Operand>) {
        code.emit_complete(aarch64::Opcode::Return.into(), results);
    }
}
