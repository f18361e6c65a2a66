//! The instructions that move the stack pointer, or fill the frame.

use mirdiff_mir::targets::x86::{Info, RBP, RSP};
use mirdiff_mir::{AccessFlags, Operand};

use super::{Operation, Step};
use crate::lower::Decoded;
use crate::memory::Access;
use crate::primitives::Place;
use crate::primitives::integer::Integer;

const WORD: i64 = 8;

impl Step<'_, '_> {
    pub(super) fn stack(&mut self, info: &Info) -> Decoded {
        match info.op {
            Operation::Push => {
                let value = self.inputs(info)?[0];
                let (pointer, access) =
                    (self.decoder.physical(RSP), self.access(AccessFlags::STORE, 64, 1));
                self.decoder.code.store(pointer, -WORD as u64, access, value);
                self.move_stack_pointer(-WORD);
            }
            Operation::Pop => {
                let (value, to) = (self.pop(), self.dest(0, 64));
                self.write(to, value);
            }
            _ => {
                let [frame, pointer] = [RBP, RSP].map(|reg| self.decoder.physical(reg));
                self.decoder.code.fill(pointer, &[frame]);
                let saved = self.pop();
                self.decoder.code.fill(frame, &[saved]);
            }
        }
        Ok(())
    }

    fn pop(&mut self) -> Place {
        let (pointer, access) = (self.decoder.physical(RSP), self.access(AccessFlags::LOAD, 64, 1));
        let value = self.decoder.code.load(pointer, 0, access);
        self.move_stack_pointer(WORD);
        value
    }

    fn move_stack_pointer(&mut self, bytes: i64) {
        if bytes != 0 {
            let pointer = self.decoder.physical(RSP);
            let moved = self.decoder.code.with_number(Integer::Add, pointer, bytes as u128);
            self.decoder.code.assign(pointer, moved);
        }
    }

    /// Makes room for a call's arguments, or gives it back. Opening leaves out what pushes will take,
    /// so an argument has one address whether it is stored or pushed.
    pub(super) fn call_frame(&mut self, info: &Info) {
        let bytes = |index: usize| self.operands[index].as_imm().expect("verified");
        let (all, opens) = (bytes(0), info.op == Operation::OpenCallFrame);
        self.move_stack_pointer(if opens { bytes(2).wrapping_sub(all) } else { all });
        self.lose_flags();
    }

    /// The operands are the count, an address, an offset from it, and the registers.
    pub(super) fn save_vectors(&mut self) -> Decoded {
        let (count, (base, offset)) = (self.register(0, 8), self.memory_operand(1)?);
        let first = offset.wrapping_add(self.number(&self.operands[6])?);
        let (saves, access) = (self.decoder.code.is_set(count), Access::new(16, None));
        let done = self.skip_unless(saves, true);
        let vectors = self.operands[7..].iter().filter_map(Operand::as_reg);
        for (index, vector) in (0..).zip(vectors.filter(|reg| !reg.is_implicit())) {
            let value = self.decoder.place(vector);
            if value.bits() != access.bits() {
                return Err("a saved register is not a vector".into());
            }
            self.decoder.code.store(base, first.wrapping_add(16 * index), access, value);
        }
        self.land(done);
        Ok(())
    }
}
