//! Takes a function's arguments, returns its result, and makes its calls, all by the convention.

use mirdiff_mir::text::ir::IrType;
use mirdiff_mir::{IntPredicate, Opcode, Operand, VReg};
use smallvec::smallvec;

use super::Translator;
use crate::attributes::{Attributes, Promise};
use crate::builder::{Regs, plain};
use crate::convention::{Call, Callee, Location, Passing, Plan, Route, Surroundings};
use crate::header::{Parameter, Signature};
use crate::leaves::{leaf, leaves};
use crate::scanner::Name;
use crate::stop::{Read, require};
use crate::transfer::{Incoming, Outgoing, assemble, incoming_address};

/// What each `ret` needs to know.
pub(super) struct Exit {
    result: Parameter,
    /// `None` if the result is stored at `address`.
    routes: Option<Vec<Route>>,
    /// Where the caller wants a result in memory, whether the IR or the convention puts it there.
    address: Option<VReg>,
    /// The argument that the function promises to return.
    returned: Option<VReg>,
}

impl Exit {
    pub fn new(result: Parameter) -> Self {
        Self { result, routes: None, address: None, returned: None }
    }
}

/// What a caller gives the memory for a result that fits no registers, in some releases.
fn least_align(ty: &IrType) -> u32 {
    ty.align.clamp(1, 1 << 31) as u32
}

/// What a callee may assume of that memory. LLVM prefers 8 for any aggregate.
fn result_align(ty: &IrType) -> u32 {
    ty.align.clamp(8, 1 << 31) as u32
}

impl<'a> Translator<'a> {
    fn surroundings(&self, is_caller: bool) -> Surroundings {
        let aligns_i128 = self.module.layout.max_int_align == 16;
        Surroundings { settings: self.settings, aligns_i128, is_caller }
    }

    /// How the result travels. If it goes to memory, this gives `None` and puts a parameter for
    /// its address in front of the others.
    fn route_result(&self, signature: &mut Signature, is_caller: bool) -> Read<Option<Vec<Route>>> {
        for parameter in signature.parameters.iter().chain([&signature.result]) {
            let attributes = &parameter.attributes;
            if attributes.by_value.is_some() || attributes.is_result_address {
                require(leaf(&parameter.ty)?.ty.is_pointer(), "an address is not a pointer")?;
            }
        }
        let (leaves, extension) =
            (leaves(&signature.result.ty)?, signature.result.attributes.extension);
        let routes = self.convention.results(&leaves, extension, self.surroundings(is_caller))?;
        if routes.is_none() {
            let align = Some(result_align(&signature.result.ty));
            let promise = Promise { is_defined: true, align, ..Promise::default() };
            let attributes =
                Attributes { is_result_address: true, promise, ..Attributes::default() };
            signature
                .parameters
                .insert(0, Parameter { ty: self.module.layout.pointer(), attributes });
            signature.variadic_from = signature.variadic_from.map(|first| first + 1);
        }
        Ok(routes)
    }

    /// Fills the prologue with what takes the arguments.
    pub(super) fn enter(&mut self, mut signature: Signature, names: Vec<Option<Name<'a>>>) -> Read {
        self.exit.routes = self.route_result(&mut signature, false)?;
        let plan = self.convention.arguments(&signature, self.surroundings(false))?;
        let (mut incoming, mut arguments) = (Incoming::new(self.convention), Vec::<Regs>::new());
        let (code, pointer) = (&mut self.code, self.module.context().target.pointer_ty());
        for (parameter, passing) in signature.parameters.iter().zip(&plan.arguments) {
            arguments.push(match passing {
                Passing::Leaves(routes) => {
                    let leaves = routes.iter().zip(leaves(&parameter.ty)?);
                    leaves.map(|(route, leaf)| incoming.receive(code, route, leaf.ty)).collect()
                }
                Passing::AddressOfCopy { route, .. } => {
                    smallvec![incoming.receive(code, route, pointer)]
                }
                Passing::CopyOnStack { offset, copy } => {
                    smallvec![incoming_address(code, *offset, copy.bytes, false)]
                }
            });
        }
        if signature.variadic_from.is_some() && self.text.rest().contains("@llvm.va_start") {
            self.argument_list = self.convention.start_variadic(&mut incoming, code, &plan)?;
        }

        let hidden = arguments.len() - names.len();
        let mut names = names.into_iter();
        for (index, (parameter, regs)) in signature.parameters.iter().zip(arguments).enumerate() {
            let attributes = &parameter.attributes;
            if attributes.is_result_address {
                self.exit.address = self.exit.address.or(Some(regs[0]));
            }
            if let (true, &[reg]) = (attributes.is_returned, &regs[..]) {
                self.exit.returned = Some(reg);
            }
            let regs = self.promised(regs, attributes);
            if index >= hidden {
                let name = self.numbered(names.next().flatten());
                self.define(name, regs)?;
            }
        }
        Ok(())
    }

    pub(super) fn promised(&mut self, regs: Regs, attributes: &Attributes) -> Regs {
        regs.into_iter().map(|reg| self.code.promised(reg, &attributes.promise)).collect()
    }

    /// Undefined behaviour unless a result is the argument that was marked `returned`.
    pub(super) fn assume_returned(&mut self, result: &[VReg], argument: Option<VReg>) {
        if let (&[result], Some(argument)) = (result, argument)
            && result != argument
            && self.code.ty(result) == self.code.ty(argument)
        {
            let differs = self.code.compare(IntPredicate::Ne, result, argument);
            self.code.forbid(differs);
        }
    }

    pub(super) fn ret(&mut self) -> Read {
        let regs = if self.text.clone().ty()?.is_sized() {
            self.typed_value()?.regs
        } else {
            self.text.ty()?;
            Regs::new()
        };
        let result = self.exit.result.clone();
        require(self.has_types(&regs, &result.ty)?, "a result is not of the function's type")?;
        if self.settings.never_returns {
            self.code.undefined_behaviour();
        }
        self.assume_returned(&regs, self.exit.returned);
        let (regs, mut outgoing) = (self.promised(regs, &result.attributes), Outgoing::default());
        match (&self.exit.routes, self.exit.address) {
            (Some(routes), _) => outgoing.send_all(&mut self.code, routes, &regs),
            (None, address) => {
                let address = address.expect("`route_result` added it");
                self.store_value(&result.ty, &regs, address, plain(result_align(&result.ty)))?;
            }
        }
        if let (Some(address), Some(reg)) = (self.exit.address, self.convention.returned_address())
        {
            outgoing.put(&mut self.code, Location::Register(reg), address);
        }
        let operands = outgoing.finish(&mut self.code);
        self.convention.emit_return(&mut self.code, operands);
        self.blocks.is_closed = true;
        Ok(())
    }

    /// Makes a call, and gives its result.
    pub(super) fn emit_call(
        &mut self,
        callee: Callee,
        mut signature: Signature,
        mut arguments: Vec<Regs>,
    ) -> Read<Regs> {
        let (routes, ty) = (self.route_result(&mut signature, true)?, signature.result.ty.clone());
        let plan = self.convention.arguments(&signature, self.surroundings(true))?;
        let Some(routes) = routes else {
            let address = self.code.temporary(ty.bytes, least_align(&ty));
            arguments.insert(0, smallvec![address]);
            self.transfer(callee, &plan, arguments, &[]);
            return self.load_value(&ty, address, plain(least_align(&ty)));
        };
        let pieces = self.transfer(callee, &plan, arguments, &routes);
        let parts = routes.iter().zip(pieces).zip(leaves(&ty)?);
        Ok(parts
            .map(|((route, pieces), leaf)| assemble(&mut self.code, route, &pieces, leaf.ty))
            .collect())
    }

    /// Emits all from the start of a call's frame to its end. Gives the pieces of each result.
    fn transfer(
        &mut self,
        callee: Callee,
        plan: &Plan,
        arguments: Vec<Regs>,
        results: &[Route],
    ) -> Vec<Regs> {
        let [setup, destroy] = self.convention.call_frame();
        self.mark_frame(setup, plan.stack_bytes);
        let code = &mut self.code;
        let inputs = Outgoing::of_call(code, plan, arguments).finish(code);
        let (mut defs, mut copies, mut pieces) = (Vec::new(), Vec::new(), Vec::new());
        for route in results {
            let mut own = Regs::new();
            for &location in &route.locations {
                let piece = code.function.add_vreg(route.piece);
                own.push(piece);
                match location {
                    Location::Register(reg) => {
                        defs.push(Operand::implicit_def(reg));
                        copies.push([Operand::def(piece), Operand::read(reg)]);
                    }
                    Location::Operand(class) => {
                        code.function.vreg_mut(piece).class = Some(class);
                        defs.push(Operand::def(piece));
                    }
                    _ => unreachable!("a result in memory has no route"),
                }
            }
            pieces.push(own);
        }
        self.convention.emit_call(code, Call { callee, inputs, results: defs });
        self.mark_frame(destroy, plan.stack_bytes);
        for copy in copies {
            self.code.emit(Opcode::Copy, &copy);
        }
        pieces
    }

    fn mark_frame(&mut self, opcode: Opcode, bytes: u64) {
        let mut operands = vec![Operand::Imm(0); opcode.desc().uses.len()];
        operands[0] = Operand::Imm(bytes as i64);
        self.code.emit_complete(opcode, operands);
    }
}
