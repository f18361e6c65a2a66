//! Arguments, calls and returns.

use std::rc::Rc;

use mirdiff_mir::Operand;
use mirdiff_mir::targets::wasm::{ARGUMENTS, Op, Opcode, ValType};
use smallvec::SmallVec;

use super::catalogue::{at_i32, families};
use super::memory::ZERO;
use super::{Builder, Kind};
use crate::Choose;

impl Builder<'_> {
    pub fn take_arguments(&mut self) {
        self.function.live_ins.push((ARGUMENTS, None));
        self.function.block_mut(self.block).live_ins.push(ARGUMENTS);
        for number in 0..self.source.range(1, 4) {
            let ty = self.source.pick(&self.swarm.types);
            let ty = if number == 1 { ValType::I32 } else { ty };
            let opcode = self.source.pick(&families(ty).arguments);
            let reg = self.declare(Kind::Data(ty));
            self.emit_to(reg, opcode, &[Operand::Imm(number.into())]);
            self.mark_read(reg);
        }
    }

    pub fn call(&mut self, ty: ValType) {
        let catalogue = Rc::clone(&self.code.catalogue);
        let [simple, several] = &catalogue.callees[ty as usize];
        let group =
            if self.source.below(8) < self.swarm.several_results { several } else { simple };
        let callees = &group[self.source.below(group.len())];
        let callee = Operand::symbol(self.source.pick(&callees.symbols));
        let address = self.source.one_in(8).then(|| self.private(at_i32(Op::Const), &[callee]));
        let params = callees.signature.params.iter();
        let arguments: SmallVec<[_; 3]> = params.map(|&ty| self.input(Kind::Data(ty))).collect();

        let results = callees.signature.results.iter().copied().map(Kind::Data);
        let mut operands = self.destinations(results);
        let (op, head): (_, &[_]) = match address {
            Some(_) => (Op::CallIndirect, &[ZERO, ZERO]),
            None => (Op::Call, &[callee]),
        };
        operands.extend(head.iter().copied().chain(arguments).chain(address.map(Operand::read)));
        self.emit(at_i32(op), &operands);
    }

    /// Stores what is unread in `scope[first..]`, and returns.
    pub fn leave(&mut self, first: usize) {
        let types = self.code.result_types.clone().into_iter();
        let results: SmallVec<[_; 2]> =
            types.map(|ty| self.input(Kind::MaybeUndefined(ty))).collect();
        self.close_scope(first, &[]);
        self.emit(Opcode::RETURN, &results);
    }
}
