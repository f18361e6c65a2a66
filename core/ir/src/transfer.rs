//! Moves values to where a calling convention wants them, and fetches them from there.

use mirdiff_mir::{Opcode, Operand, PhysReg, StackKind, StackObject, Ty, VReg};

use crate::attributes::Extension;
use crate::builder::{Builder, Regs, plain};
use crate::convention::{Convention, Extra, Location, Passing, Plan, Route};
use crate::leaves::align_at;

/// On every target, the alignment of the arguments on the stack and of a variadic call's buffer.
pub(crate) const STACK_ALIGN: u32 = 16;

/// The values of one call or return, on their way out.
#[derive(Default)]
pub(crate) struct Outgoing {
    /// Registers are set last, so that nothing else happens while they are live.
    registers: Vec<(PhysReg, VReg)>,
    operands: Vec<Operand>,
    buffer: Option<VReg>,
}

impl Outgoing {
    /// Sends the arguments of a call.
    pub fn of_call(code: &mut Builder, plan: &Plan, mut arguments: Vec<Regs>) -> Self {
        // The copies come before the buffer among the stack objects.
        for (passing, argument) in plan.arguments.iter().zip(&mut arguments) {
            if let Passing::AddressOfCopy { copy, .. } = passing {
                let address = code.temporary(copy.bytes, copy.align);
                code.copy_memory(address, argument[0], copy.bytes, [copy.align; 2]);
                argument[0] = address;
            }
        }
        let mut outgoing = Self::default();
        if let Some(Extra::Buffer { bytes: bytes @ 1.., .. }) = plan.extra {
            outgoing.buffer = Some(code.temporary(bytes, STACK_ALIGN));
        }
        for (passing, argument) in plan.arguments.iter().zip(&arguments) {
            match passing {
                Passing::Leaves(routes) => outgoing.send_all(code, routes, argument),
                Passing::AddressOfCopy { route, .. } => outgoing.send(code, route, argument[0]),
                Passing::CopyOnStack { offset, copy } => {
                    let to = outgoing_address(code, *offset);
                    code.copy_memory(to, argument[0], copy.bytes, [1, copy.align]);
                }
            }
        }
        match plan.extra {
            Some(Extra::VectorCount { register, count }) => {
                let count = code.int(Ty::S8, count.into());
                outgoing.put(code, Location::Register(register), count);
            }
            Some(Extra::Buffer { location, .. }) => {
                let buffer = outgoing.buffer.unwrap_or_else(|| code.int(code.pointer_ty(), 0));
                outgoing.put(code, location, buffer);
            }
            None => {}
        }
        outgoing
    }

    pub fn send_all(&mut self, code: &mut Builder, routes: &[Route], values: &[VReg]) {
        for (route, &value) in routes.iter().zip(values) {
            self.send(code, route, value);
        }
    }

    fn send(&mut self, code: &mut Builder, route: &Route, mut value: VReg) {
        let (ty, count) = (code.ty(value), route.locations.len());
        if !ty.is_pointer() {
            let extension = match route.extension {
                Extension::Any => Opcode::AnyExt,
                Extension::Zero => Opcode::ZExt,
                Extension::Sign => Opcode::SExt,
            };
            value = code.reinterpret(value, Ty::scalar(ty.bits()));
            value = code.resize(extension, value, route.extended_bits);
            value = code.resize(Opcode::AnyExt, value, route.piece.bits() * count as u32);
        }
        if count == 1 {
            return self.put(code, route.locations[0], value);
        }
        let pieces: Regs = (0..count).map(|_| code.function.add_vreg(route.piece)).collect();
        let defs = pieces.iter().copied().map(Operand::def);
        code.emit(Opcode::Unmerge, &defs.chain([Operand::read(value)]).collect::<Vec<_>>());
        for (&location, piece) in route.locations.iter().zip(pieces) {
            self.put(code, location, piece);
        }
    }

    pub fn put(&mut self, code: &mut Builder, location: Location, piece: VReg) {
        match location {
            Location::Register(reg) => self.registers.push((reg, piece)),
            Location::Operand(class) => {
                self.operands.push(Operand::read(code.in_class(piece, class)))
            }
            Location::Stack { offset, bytes } => {
                let filled = code.resize(Opcode::AnyExt, piece, 8 * bytes);
                let address = outgoing_address(code, offset);
                code.store(filled, address, plain(1));
            }
            Location::Buffer { offset } => {
                let address = code.offset(self.buffer.expect("the plan has a buffer"), offset);
                code.store(piece, address, plain(align_at(STACK_ALIGN, offset)));
            }
        }
    }

    /// Sets the registers, and gives the operands that pass all the values.
    pub fn finish(mut self, code: &mut Builder) -> Vec<Operand> {
        for (reg, value) in self.registers {
            code.emit(Opcode::Copy, &[Operand::def(reg), Operand::read(value)]);
            self.operands.push(Operand::implicit_read(reg));
        }
        self.operands
    }
}

/// Nothing is known of its alignment, since only frame lowering aligns the stack pointer.
fn outgoing_address(code: &mut Builder, offset: u64) -> VReg {
    let register = code.function.registers().stack_pointer.expect("arguments are on the stack");
    let base = code.define(Opcode::Copy, code.pointer_ty(), &[Operand::read(register)]);
    code.offset(base, offset)
}

/// The arguments of a function, on their way in.
pub(crate) struct Incoming {
    convention: &'static dyn Convention,
    operands_taken: i64,
}

impl Incoming {
    pub fn new(convention: &'static dyn Convention) -> Self {
        Self { convention, operands_taken: 0 }
    }

    pub fn receive(&mut self, code: &mut Builder, route: &Route, ty: Ty) -> VReg {
        let pieces: Regs =
            route.locations.iter().map(|&at| self.take(code, at, route.piece)).collect();
        assemble(code, route, &pieces, ty)
    }

    pub fn take(&mut self, code: &mut Builder, location: Location, ty: Ty) -> VReg {
        match location {
            Location::Register(reg) => live_in(code, reg, ty),
            Location::Operand(class) => {
                let opcode = self.convention.argument_opcode(class).expect("it has such locations");
                let value = code.function.add_vreg(ty);
                code.function.vreg_mut(value).class = Some(class);
                if self.operands_taken == 0 {
                    code.function
                        .block_mut(code.block)
                        .live_ins
                        .extend_from_slice(opcode.desc().implicit_uses);
                }
                code.emit_complete(
                    opcode,
                    vec![Operand::def(value), Operand::Imm(self.operands_taken)],
                );
                self.operands_taken += 1;
                value
            }
            Location::Stack { offset, .. } => {
                let address = incoming_address(code, offset, ty.bytes().into(), true);
                code.load(ty, address, plain(align_at(STACK_ALIGN, offset)))
            }
            Location::Buffer { .. } => unreachable!("a function has no names for those arguments"),
        }
    }
}

/// The value that a register has when the current block is entered.
pub(crate) fn live_in(code: &mut Builder, reg: PhysReg, ty: Ty) -> VReg {
    let live_ins = &mut code.function.block_mut(code.block).live_ins;
    if !live_ins.contains(&reg) {
        live_ins.push(reg);
    }
    code.define(Opcode::Copy, ty, &[Operand::read(reg)])
}

/// The address of a new stack object, for what the caller left at `offset`.
pub(crate) fn incoming_address(
    code: &mut Builder,
    offset: u64,
    bytes: u64,
    immutable: bool,
) -> VReg {
    let kind = StackKind::Fixed { offset: offset as i64, immutable };
    let object = StackObject::new(kind, bytes.max(1), align_at(STACK_ALIGN, offset));
    let slot = code.function.frame.stack.push(StackObject { is_aliased: !immutable, ..object });
    code.define(Opcode::FrameIndex, code.pointer_ty(), &[Operand::Stack(slot)])
}

/// The value of type `ty` that arrived in `pieces`. A false extension is undefined behaviour.
pub(crate) fn assemble(code: &mut Builder, route: &Route, pieces: &[VReg], ty: Ty) -> VReg {
    let mut value = match pieces {
        [only] => *only,
        _ => {
            code.apply(Opcode::Merge, Ty::scalar(route.piece.bits() * pieces.len() as u32), pieces)
        }
    };
    if code.ty(value) == ty {
        return value;
    }
    if route.extension != Extension::Any && ty.bits() < route.extended_bits {
        let is_signed = route.extension == Extension::Sign;
        let opcode = if is_signed { Opcode::AssertSext } else { Opcode::AssertZext };
        value = code.resize(Opcode::AnyExt, value, route.extended_bits);
        let inputs = [Operand::read(value), Operand::Imm(ty.bits().into())];
        value = code.define(opcode, code.ty(value), &inputs);
    }
    value = code.resize(Opcode::AnyExt, value, ty.bits());
    code.reinterpret(value, ty)
}
