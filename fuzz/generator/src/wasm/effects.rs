//! Statements with effects: accesses, globals, calls and inline assembly.

use std::rc::Rc;

use mirdiff_mir::targets::wasm::{AsmEffects, Op, Opcode, ValType};
use mirdiff_mir::{
    AccessFlags, AsmKind, Inst, MemOperand, Operand, Symbol, SymbolOperand, Ty, VReg,
};
use smallvec::SmallVec;

use super::swarm::families;
use super::{Builder, Kind};
use crate::source::Choose;
use crate::world::World;

/// The alignment hint, which has no meaning, and the number of a memory, a type or a table.
const ZERO: Operand = Operand::Imm(0);

fn at(symbol: Symbol, offset: u32) -> Operand {
    Operand::Symbol(SymbolOperand { symbol, offset: offset.into(), target_flags: None })
}

impl Builder<'_> {
    /// Mostly the same one, so that accesses alias.
    pub fn buffer(&mut self) -> Symbol {
        self.symbols.world.buffers[usize::from(self.source.one_in(6))]
    }

    /// The offset and address of an access of up to 16 bytes, in a buffer or else in `symbol`.
    fn place(&mut self, symbol: Option<Symbol>) -> [Operand; 2] {
        let offset =
            self.source.pick(&[0, 0, 0, 0, 4, 2, World::BUFFER_BYTES - Self::MAX_INDEX - 16]);
        if symbol.is_none() && self.source.one_in(2) {
            return [Operand::Imm(offset.into()), self.input(Kind::Pointer)];
        }
        [at(symbol.unwrap_or_else(|| self.buffer()), offset), self.input(Kind::Index)]
    }

    /// Gives an access its memory operand. One without any counts as volatile to a pass.
    fn describe(&mut self, inst: Inst, opcode: Opcode, mut flags: AccessFlags) {
        let (Op::Load { bytes, .. } | Op::Store { bytes }) = opcode.op() else { return };
        let is_volatile = self.source.below(8) < self.swarm.volatile;
        flags.set(AccessFlags::VOLATILE, is_volatile);
        if !self.source.one_in(16) {
            let mem = MemOperand::new(flags, Ty::scalar(8 * u32::from(bytes)), 1);
            self.function.set_mem_operands(inst, &[mem]);
        }
    }

    /// The access of the whole type, which is listed last, or now and then any other.
    fn access_opcode(&mut self, family: &[Opcode]) -> Opcode {
        if self.source.one_in(3) { self.source.pick(family) } else { family[family.len() - 1] }
    }

    pub fn load(&mut self, ty: ValType) -> VReg {
        let opcode = self.access_opcode(&families(ty).loads);
        let (symbol, claims) = match self.source.below(16) {
            0..=11 => (None, AccessFlags::empty()),
            12 | 13 => (None, AccessFlags::DEREFERENCEABLE),
            14 => (Some(self.symbols.world.table), AccessFlags::INVARIANT),
            _ => (
                Some(self.symbols.world.table),
                AccessFlags::INVARIANT | AccessFlags::DEREFERENCEABLE,
            ),
        };
        let [offset, address] = self.place(symbol);
        let result = self.destination(Kind::Data(ty), &[]);
        let inst = self.emit_to(result, opcode, &[ZERO, offset, address]);
        self.describe(inst, opcode, AccessFlags::LOAD | claims);
        result
    }

    pub fn store(&mut self, ty: ValType) {
        let opcode = self.access_opcode(&families(ty).stores);
        let (value, [offset, address]) = (self.input(Kind::Data(ty)), self.place(None));
        let inst = self.emit(opcode, &[ZERO, offset, address, value]);
        self.describe(inst, opcode, AccessFlags::STORE);
    }

    /// Stores the data among the variables from `first` on that nothing has read.
    pub fn show_unread(&mut self, first: usize) {
        let mut zero = None;
        for place in first..self.scope.len() {
            let variable = self.scope[place];
            if !variable.is_unread || variable.kind == Kind::Pointer {
                continue;
            }
            let ty = variable.kind.ty();
            let offset = at(self.symbols.world.out, self.shown_bytes % (World::OUT_BYTES - 16));
            self.shown_bytes += ty.bits() / 8;
            let zero = *zero.get_or_insert_with(|| self.private_constant(ValType::I32, 0));
            let opcode = Opcode::new(Op::Store { bytes: (ty.bits() / 8) as u8 }, ty);
            let inst = self.emit(opcode, &[ZERO, offset, zero, Operand::read(variable.reg)]);
            let mem = MemOperand::new(AccessFlags::STORE, Ty::scalar(ty.bits()), 1);
            self.function.set_mem_operands(inst, &[mem]);
        }
    }

    pub fn whole_memory(&mut self) {
        let op = self.source.pick(&[
            Op::MemoryCopy,
            Op::MemoryFill,
            Op::MemorySize,
            Op::MemoryGrow,
            Op::Nop,
        ]);
        let (opcode, int) = (Opcode::new(op, ValType::I32), Kind::Data(ValType::I32));
        let (numbers, kinds): (_, &[_]) = match op {
            _ if !opcode.is_in_release(self.swarm.release) => return,
            Op::MemoryCopy => (2, &[Kind::Pointer, Kind::Pointer, Kind::Index]),
            Op::MemoryFill => (1, &[Kind::Pointer, int, Kind::Index]),
            Op::MemorySize => (1, &[]),
            Op::MemoryGrow => (1, &[Kind::Index]),
            _ => (0, &[]),
        };
        let mut inputs = SmallVec::<[_; 5]>::from_elem(ZERO, numbers);
        inputs.extend(kinds.iter().map(|&kind| self.input(kind)));
        if opcode.desc().defs.is_empty() {
            self.emit(opcode, &inputs);
        } else {
            self.assign(int, opcode, &inputs);
        }
    }

    pub fn global(&mut self, ty: ValType) {
        let (symbol, ty) = match self.source.one_in(2) {
            true => (self.symbols.stack_pointer, ValType::I32),
            false => (self.symbols.globals[ty as usize], ty),
        };
        let (global, kind) = (Operand::symbol(symbol), Kind::Data(ty));
        let (inst, flags) = if self.source.one_in(2) {
            let result = self.destination(kind, &[]);
            (self.emit_to(result, Opcode::new(Op::GlobalGet, ty), &[global]), AccessFlags::LOAD)
        } else {
            let value = self.input(kind);
            (self.emit(Opcode::new(Op::GlobalSet, ty), &[global, value]), AccessFlags::STORE)
        };
        if symbol != self.symbols.stack_pointer {
            let mem = MemOperand::new(flags, Ty::scalar(ty.bits()), 1);
            self.function.set_mem_operands(inst, &[MemOperand { address_space: 1, ..mem }]);
        }
    }

    pub fn call(&mut self, ty: ValType) {
        let symbols = Rc::clone(&self.symbols);
        let has_several = self.source.below(8) < self.swarm.several_results;
        let group = &symbols.callees[ty as usize][usize::from(has_several)];
        let callees = &group[self.source.below(group.len())];
        let callee = Operand::symbol(self.source.pick(&callees.symbols));
        let address = self
            .source
            .one_in(8)
            .then(|| self.private(ValType::I32, Opcode::new(Op::Const, ValType::I32), &[callee]));
        let params = callees.signature.params.iter();
        let arguments: SmallVec<[_; 3]> = params.map(|&ty| self.input(Kind::Data(ty))).collect();

        let mut operands =
            self.destinations(callees.signature.results.iter().copied().map(Kind::Data));
        let (op, head): (_, &[_]) = match address {
            Some(_) => (Op::CallIndirect, &[ZERO, ZERO]),
            None => (Op::Call, &[callee]),
        };
        operands.extend(head.iter().copied().chain(arguments).chain(address));
        self.emit(Opcode::new(op, ValType::I32), &operands);
    }

    pub fn inline_asm(&mut self, ty: ValType) {
        let effects = AsmEffects::from_bits_truncate(self.source.byte().into());
        let input = (!self.source.one_in(3)).then(|| self.input(Kind::Data(ty)));
        let output =
            (!self.source.one_in(3)).then(|| Operand::def(self.destination(Kind::Data(ty), &[])));
        let mut operands =
            vec![Operand::symbol(self.symbols.asm_text), Operand::Imm(effects.bits())];
        for (kind, operand) in [(AsmKind::Def, output), (AsmKind::Use, input)] {
            operands
                .extend(operand.into_iter().flat_map(|operand| [kind.flag_word(None), operand]));
        }
        self.function.append(self.block, mirdiff_mir::Opcode::InlineAsm, &operands);
    }
}
