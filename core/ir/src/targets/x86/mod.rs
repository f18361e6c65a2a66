//! The System V convention of x86-64, for the types that a front end has left in a signature.

mod asm;
mod variadic;

use mirdiff_mir::targets::x86::{self, CSR_64, RAX, RCX, RDX};
use mirdiff_mir::text::ir::IrTypeKind;
use mirdiff_mir::{Opcode, Operand, PhysReg, RegClass, Target, Ty};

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

pub(super) struct SystemV;

/// The registers that are still free, and the stack so far.
struct Free<'a> {
    general: &'a [PhysReg],
    vector: &'a [PhysReg],
    stack: StackArea,
    /// Whether an `i128` has passed over the last register. Some releases give that to a later
    /// argument, and some don't.
    has_skipped: bool,
}

fn part(root: PhysReg, bits: u32) -> PhysReg {
    Target::X86_64.registers().part(root, 0, bits).expect("a general register has each width")
}

/// The type that a float or a vector has in an `xmm` register. `None` for any other leaf.
fn in_vector_register(leaf: Leaf) -> Read<Option<Ty>> {
    let ty = leaf.ty;
    if !ty.is_vector() {
        return Ok(leaf.is_float.then(|| widened(ty, 32)));
    }
    // Longer vectors depend on the processor's features, and lanes of other widths are promoted.
    if ty.bits() > 128 || !matches!(ty.lane_bits(), 8 | 16 | 32 | 64) {
        return Err(Stop::no_model("a vector argument or result that fills no `xmm` register"));
    }
    Ok(Some(widened(ty, 32)))
}

impl Free<'_> {
    /// `has_fixed_place` says whether all releases put it on the stack alike, if it is a wide integer.
    fn argument(&mut self, leaf: Leaf, extension: Extension, has_fixed_place: bool) -> Read<Route> {
        if let Some(piece) = in_vector_register(leaf)? {
            let location = match self.vector.split_off_first() {
                Some(&reg) => Location::Register(reg),
                None => self.stack.slot(if leaf.ty.is_vector() { 16 } else { 8 }),
            };
            return Ok(Route::whole(location, piece, Extension::Any));
        }
        let disputed =
            || Stop::no_model("a wide integer argument whose place depends on the release");
        if leaf.ty.bits() <= 64 {
            if self.has_skipped {
                return Err(disputed());
            }
            let Some(&root) = self.general.split_off_first() else {
                // Not every selector extends a narrow integer on the stack.
                return Ok(Route::whole(self.stack.slot(8), widened(leaf.ty, 8), extension));
            };
            let piece = widened(leaf.ty, 32);
            return Ok(Route::whole(
                Location::Register(part(root, piece.bits())),
                piece,
                extension,
            ));
        }
        if let [low, high, rest @ ..] = self.general {
            self.general = rest;
            return Ok(Route::halves([*low, *high].map(Location::Register), extension));
        }
        if !has_fixed_place {
            return Err(disputed());
        }
        self.has_skipped |= !self.general.is_empty();
        Ok(Route::halves(self.stack.pair(), extension))
    }
}

impl Convention for SystemV {
    fn has_threads(&self, _: &str) -> bool {
        true
    }

    fn arguments(&self, signature: &Signature, context: Surroundings) -> Read<Plan> {
        let [general, vector] = &Target::X86_64.registers().arguments;
        let mut free = Free { general, vector, stack: StackArea::default(), has_skipped: false };
        let mut plan = Plan::default();
        for parameter in &signature.parameters {
            if let Some(copy) = Copied::of(parameter) {
                plan.arguments.push(free.stack.copy(copy));
                continue;
            }
            // Releases whose data layout does not align `i128` split it between a register and the stack.
            let has_fixed_place = context.aligns_i128
                && matches!(parameter.ty.kind, IrTypeKind::Int { bits: 128 })
                && (context.is_caller || signature.variadic_from.is_none());
            let mut routes = Vec::new();
            for leaf in leaves(&parameter.ty)? {
                routes.push(free.argument(
                    leaf,
                    parameter.attributes.extension,
                    has_fixed_place,
                )?);
            }
            plan.arguments.push(Passing::Leaves(routes));
        }
        let align = if context.is_caller { free.stack.align.max(1) } else { 1 };
        plan.stack_bytes = free.stack.bytes.next_multiple_of(align);
        if signature.variadic_from.is_some() {
            let count = (vector.len() - free.vector.len()) as u8;
            plan.extra = Some(Extra::VectorCount { register: part(RAX, 8), count });
        }
        Ok(plan)
    }

    fn results(
        &self,
        leaves: &[Leaf],
        extension: Extension,
        _: Surroundings,
    ) -> Read<Option<Vec<Route>>> {
        let vector = &Target::X86_64.registers().arguments[1];
        let (mut general, mut vectors_taken) = ([RAX, RDX, RCX].into_iter(), 0);
        let mut routes = Vec::new();
        for &leaf in leaves {
            if let Some(piece) = in_vector_register(leaf)? {
                if !leaf.ty.is_vector() && vectors_taken >= 2 {
                    return Err(Stop::no_model("a result on the x87 stack"));
                }
                if vectors_taken == 4 {
                    return Ok(None);
                }
                let location = Location::Register(vector[vectors_taken]);
                routes.push(Route::whole(location, piece, Extension::Any));
                vectors_taken += 1;
            } else if leaf.ty.bits() <= 64 {
                // Unlike an argument, a narrow result is not extended to 32 bits.
                let (piece, Some(root)) = (widened(leaf.ty, 8), general.next()) else {
                    return Ok(None);
                };
                let location = Location::Register(part(root, piece.bits()));
                routes.push(Route::whole(location, piece, extension));
            } else {
                let (Some(low), Some(high)) = (general.next(), general.next()) else {
                    return Ok(None);
                };
                routes.push(Route::halves([low, high].map(Location::Register), extension));
            }
        }
        Ok(Some(routes))
    }

    fn returned_address(&self) -> Option<PhysReg> {
        Some(RAX)
    }

    fn exception_registers(&self) -> Option<[PhysReg; 2]> {
        Some([RAX, RDX])
    }

    fn checks_signatures(&self) -> bool {
        false
    }

    fn start_variadic(&self, _: &mut Incoming, code: &mut Builder, plan: &Plan) -> Read<Regs> {
        Ok(variadic::start(code, plan))
    }

    fn asm_classes(&self) -> Option<AsmClasses> {
        Some(asm::class)
    }

    fn renamed(&self, _: &str, _: &Signature) -> Option<&'static str> {
        None
    }

    fn argument_list_bytes(&self) -> u64 {
        24
    }

    fn call_frame(&self) -> [Opcode; 2] {
        [x86::Opcode::CALL_FRAME_SETUP.into(), x86::Opcode::CALL_FRAME_DESTROY.into()]
    }

    fn argument_opcode(&self, _: RegClass) -> Option<Opcode> {
        None
    }

    fn emit_call(&self, code: &mut Builder, call: Call) {
        let (opcode, callee) = match call.callee {
            Callee::Direct(symbol) => (x86::Opcode::CALL.into(), Operand::symbol(symbol)),
            Callee::Indirect(address) => {
                let opcode = Target::X86_64.find_opcode("CALL64r").expect("an opcode of x86-64");
                (opcode, Operand::read(code.in_class(address, x86::class("gr64"))))
            }
        };
        code.call_with_mask(opcode, [callee, Operand::RegMask(CSR_64)], call);
    }

    fn emit_return(&self, code: &mut Builder, mut results: Vec<Operand>) {
        // The number of bytes to pop.
        results.insert(0, Operand::Imm(0));
        code.emit_complete(x86::Opcode::RET.into(), results);
    }
}
