//! The basic C convention of wasm32: arguments by position, and at most one result.

use mirdiff_mir::targets::wasm::{self, Op, ValType};
use mirdiff_mir::text::ir::IrTypeKind;
use mirdiff_mir::{Opcode, Operand, PhysReg, RegClass, Target, Ty};
use smallvec::smallvec;

use crate::attributes::Extension;
use crate::builder::{Builder, Regs};
use crate::convention::{
    AsmClasses, Call, Callee, Convention, Copied, Extra, Location, Passing, Plan, Route, StackArea,
    Surroundings, widened,
};
use crate::header::Signature;
use crate::leaves::{Leaf, leaves};
use crate::stop::{Read, Stop};
use crate::transfer::Incoming;

pub(super) struct Basic;

fn route(leaf: Leaf, extension: Extension, context: Surroundings) -> Read<Route> {
    let ty = leaf.ty;
    let value_type = match (ty.bits(), leaf.is_float) {
        (128, _) if ty.is_vector() && ty.lane_bits() >= 8 && context.settings.has_wasm_vectors => {
            ValType::V128
        }
        _ if ty.is_vector() => {
            return Err(Stop::no_model("a vector argument or result that is no `v128`"));
        }
        (32, true) => ValType::F32,
        (64, true) => ValType::F64,
        (_, true) => return Err(Stop::no_model("a `half` argument or result")),
        (..=32, false) => ValType::I32,
        (..=64, false) => ValType::I64,
        (_, false) => return Ok(Route::halves([Location::Operand(wasm::I64); 2], extension)),
    };
    Ok(Route::whole(Location::Operand(value_type.class()), widened(ty, 32), extension))
}

/// Sends a variadic argument to the buffer, where it is aligned to its size.
fn move_to_buffer(route: &mut Route, buffer: &mut StackArea) {
    let bytes = u64::from(route.piece.bytes());
    buffer.take(0, bytes * route.locations.len() as u64);
    for location in &mut route.locations {
        *location = Location::Buffer { offset: buffer.take(bytes, bytes) };
    }
}

impl Convention for Basic {
    fn has_threads(&self, module: &str) -> bool {
        module.contains("+atomics")
    }

    fn arguments(&self, signature: &Signature, context: Surroundings) -> Read<Plan> {
        let (mut plan, mut buffer) = (Plan::default(), StackArea::default());
        for (index, parameter) in signature.parameters.iter().enumerate() {
            let mut routes = Vec::new();
            for leaf in leaves(&parameter.ty)? {
                let mut route = route(leaf, parameter.attributes.extension, context)?;
                if signature.variadic_from.is_some_and(|first| index >= first) {
                    move_to_buffer(&mut route, &mut buffer);
                }
                routes.push(route);
            }
            plan.arguments.push(match (Copied::of(parameter), &routes[..]) {
                (Some(copy), [route]) if copy.bytes != 0 => {
                    Passing::AddressOfCopy { route: route.clone(), copy }
                }
                _ => Passing::Leaves(routes),
            });
        }
        if signature.variadic_from.is_some() {
            let location = Location::Operand(wasm::I32);
            plan.extra = Some(Extra::Buffer { location, bytes: buffer.bytes });
        }
        Ok(plan)
    }

    fn results(
        &self,
        leaves: &[Leaf],
        extension: Extension,
        context: Surroundings,
    ) -> Read<Option<Vec<Route>>> {
        let mut routes = Vec::new();
        for &leaf in leaves {
            routes.push(route(leaf, extension, context)?);
        }
        let pieces: usize = routes.iter().map(|route| route.locations.len()).sum();
        Ok((pieces <= 1).then_some(routes))
    }

    fn returned_address(&self) -> Option<PhysReg> {
        None
    }

    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        None
    }

    fn asm_classes(&self) -> Option<AsmClasses> {
        None
    }

    fn checks_signatures(&self) -> bool {
        true
    }

    fn start_variadic(&self, incoming: &mut Incoming, code: &mut Builder, _: &Plan) -> Read<Regs> {
        Ok(smallvec![incoming.take(code, Location::Operand(wasm::I32), code.pointer_ty())])
    }

    /// The C library calls `main` with two arguments, so one that takes none gets a wrapper.
    fn renamed(&self, name: &str, signature: &Signature) -> Option<&'static str> {
        let takes_nothing = signature.parameters.is_empty() && signature.variadic_from.is_none();
        let gives_int = matches!(signature.result.ty.kind, IrTypeKind::Int { bits: 32 });
        (name == "main" && takes_nothing && gives_int).then_some("__original_main")
    }

    fn argument_list_bytes(&self) -> u64 {
        Ty::S32.bytes().into()
    }

    fn call_frame(&self) -> [Opcode; 2] {
        ["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"]
            .map(|name| Target::Wasm32.find_opcode(name).expect("an opcode of wasm32"))
    }

    fn argument_opcode(&self, class: RegClass) -> Option<Opcode> {
        Some(wasm::Opcode::new(Op::Argument, ValType::of_class(class)).into())
    }

    fn emit_call(&self, code: &mut Builder, call: Call) {
        let mut operands = call.results;
        let opcode = match call.callee {
            Callee::Direct(symbol) => {
                operands.push(Operand::symbol(symbol));
                operands.extend(call.inputs);
                wasm::Opcode::CALL
            }
            Callee::Indirect(address) => {
                // The numbers of the type and of the table.
                operands.extend([Operand::Imm(0); 2]);
                operands.extend(call.inputs);
                operands.push(Operand::read(code.in_class(address, wasm::I32)));
                wasm::Opcode::new(Op::CallIndirect, ValType::I32)
            }
        };
        code.emit_complete(opcode.into(), operands);
    }

    fn emit_return(&self, code: &mut Builder, results: Vec<Operand>) {
        code.emit_complete(wasm::Opcode::RETURN.into(), results);
    }
}
