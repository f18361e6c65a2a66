//! Arguments, calls and returns.

use mirdiff_mir::targets::x86::{CSR_64, Opcode, RAX, RDX, RSP, SSP, XMM0};
use mirdiff_mir::text::FrameInfo;
use mirdiff_mir::{Operand, OperandKind, PhysReg, Symbol};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::{CATALOGUE, general};
use super::memory::symbol_address;
use super::variables::{def, read_back};
use crate::Choose;

type Operands = SmallVec<[Operand; 16]>;

impl Builder<'_> {
    pub fn take_arguments(&mut self) {
        let [integer, vector] = &self.registers.arguments;
        let count = self.source.range(2, 3) as usize;
        let mut arguments: SmallVec<[PhysReg; 6]> = integer[..count].into();
        for reg in &mut arguments[1..] {
            let bits = self.source.pick(&self.swarm.widths);
            *reg = self.low_part(*reg, bits);
        }
        if self.swarm.has_vectors {
            arguments.extend_from_slice(&vector[..2]);
        }
        self.function.block_mut(self.block).live_ins.extend_from_slice(&arguments);
        // Results go to new variables, or one argument would overwrite another.
        let settings = (self.swarm.reuse, self.swarm.parts);
        (self.swarm.reuse, self.swarm.parts) = (0, 0);
        for reg in arguments {
            self.take(reg, true);
        }
        (self.swarm.reuse, self.swarm.parts) = settings;
        for argument in &mut self.scope {
            argument.is_unread = false;
        }
        if self.source.one_in(4) {
            self.add_pointer();
        }
    }

    /// One of `opcodes`, which reach a callee directly, through a register and through memory.
    fn reach(&mut self, callee: Symbol, opcodes: [Opcode; 3]) -> (Opcode, Operands) {
        let opcode = opcodes[self.source.pick(&[0, 0, 0, 0, 1, 2])];
        let class = match opcode.desc().uses[0] {
            OperandKind::Class(class) => class,
            OperandKind::Address(_) => general(64),
            _ => return (opcode, smallvec::smallvec![Operand::symbol(callee)]),
        };
        let pointer = self.address_in_register(symbol_address(Operand::symbol(callee)), class);
        if opcode == opcodes[1] {
            return (opcode, smallvec::smallvec![Operand::read(pointer)]);
        }
        (opcode, self.parked(read_back(def(pointer), true)).into_iter().collect())
    }

    fn pass_arguments(&mut self, operands: &mut Operands) {
        let [integer, vector] = &self.registers.arguments;
        let count = self.source.range(0, 3) as usize;
        let vectors = if self.swarm.has_vectors && self.source.one_in(2) { 1 } else { 0 };
        for &root in integer[..count].iter().chain(&vector[..vectors]) {
            operands.push(Operand::implicit_read(self.fill(root)));
        }
    }

    pub fn call(&mut self) {
        // Without this, LLVM refuses call frames in code that is not in SSA form.
        if !self.function.frame_info().has_calls {
            self.function.set_frame_info(FrameInfo::CALLS);
        }
        let callee = if self.swarm.is_native {
            self.world.pure_callee()
        } else {
            self.source.pick(&self.world.callees)
        };
        let (opcode, mut operands) = self.reach(callee, CATALOGUE.calls);
        operands.push(Operand::RegMask(CSR_64));
        self.emit(Opcode::CALL_FRAME_SETUP, &[Operand::Imm(0); 3]);
        self.pass_arguments(&mut operands);
        let bits = self.source.pick(&self.swarm.widths);
        let gives_vector = self.swarm.has_vectors && self.source.one_in(3);
        let result = if gives_vector { XMM0 } else { self.low_part(RAX, bits) };
        operands.extend([RSP, SSP, result].map(Operand::implicit_def));
        self.emit(opcode, &operands);
        self.emit(Opcode::CALL_FRAME_DESTROY, &[Operand::Imm(0); 2]);
        self.code.flags = None;
        // No real callee returns what the interpreter's stub does.
        if !self.swarm.is_native {
            self.take(result, false);
        }
    }

    /// Ends the function on this path, and stores what is left of its variables.
    pub fn leave(&mut self) {
        let way = if self.swarm.is_native { 0 } else { self.source.below(32) };
        let (opcode, mut operands) = match way {
            31 if self.function.next_block(self.block).is_some() => {
                self.emit(CATALOGUE.trap, &[]);
                return;
            }
            28.. => self.reach(self.world.callees[0], CATALOGUE.tail_calls),
            _ => (Opcode::RET, Operands::new()),
        };
        // The last variable is likely to be returned, and need not be stored as well.
        let spared = if self.source.one_in(2) { 1 } else { 0 };
        for position in (0..self.scope.len()).rev().skip(spared) {
            self.retire(self.scope[position], self.swarm.graph.pressure);
        }
        operands.push(Operand::Imm(0));
        if opcode == Opcode::RET {
            let has_two = self.source.one_in(4);
            for (root, is_used) in [(RAX, true), (RDX, has_two), (XMM0, self.swarm.has_vectors)] {
                if is_used {
                    operands.push(Operand::implicit_read(self.fill(root)));
                }
            }
        } else {
            operands.push(Operand::RegMask(CSR_64));
            self.pass_arguments(&mut operands);
        }
        self.emit(opcode, &operands);
    }
}
