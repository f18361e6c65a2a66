//! Copies of a function that are fit to show: densely numbered, or cut loose from the IR module.

use std::sync::Arc;

use cranelift_entity::{EntityRef, SecondaryMap};

use super::{Assignment, Block, Function, JumpTable, PoolEntry, StackObject, StackSlot, VReg};
use crate::{Context, Opcode, Operand, Pointee, Reg, Traits};

/// Gives entities new indexes as they are first met.
struct Renumbering<K: EntityRef>(SecondaryMap<K, Option<K>>);

impl<K: EntityRef> Renumbering<K> {
    fn new() -> Self {
        Self(SecondaryMap::new())
    }

    fn map(&mut self, old: K, add: impl FnOnce() -> K) -> K {
        *self.0[old].get_or_insert_with(add)
    }
}

impl Function {
    /// A copy in which everything is numbered in order of appearance, and nothing unused remains.
    pub fn compacted(&self) -> Self {
        let mut new = Self::new(self.name.clone(), self.context.clone());
        (new.stage, new.properties) = (self.stage, self.properties);
        new.signature.clone_from(&self.signature);
        new.other_entries.clone_from(&self.other_entries);
        new.frame.jump_table_kind = self.frame.jump_table_kind;
        new.frame.is_laid_out = self.frame.is_laid_out;
        new.frame.stack_size = self.frame.stack_size;

        let new_block = |block| Block::new(self.block_position(block));
        new.renumber_frame_info(
            |old| if self.has_block(old) { new_block(old) } else { Block::new(0) },
        );
        let mut vregs = Renumbering::<VReg>::new();
        let mut slots = Renumbering::<StackSlot>::new();
        let mut tables = Renumbering::<JumpTable>::new();
        let mut pool = Renumbering::<PoolEntry>::new();
        let mut new_slot = |new: &mut Self, slot| {
            let object = StackObject { number: None, ..self.frame.stack[slot] };
            slots.map(slot, || new.frame.stack.push(object))
        };
        // These count though no operand names them.
        for (slot, object) in &self.frame.stack {
            if self.frame.is_laid_out || object.is_variable_sized {
                new_slot(&mut new, slot);
            }
        }
        new.frame.protector = self.frame.protector.map(|slot| new_slot(&mut new, slot));
        for &old_block in self.blocks() {
            let block = new.add_block();
            *new.block_mut(block) = self.block(old_block).clone();
            new.block_mut(block).edges.iter_mut().for_each(|edge| edge.to = new_block(edge.to));
            for old in self.insts(old_block) {
                let mut operands = self.operands(old).to_vec();
                for operand in &mut operands {
                    match operand {
                        Operand::Reg(operand) => {
                            if let Reg::Virtual(reg) = &mut operand.reg {
                                *reg = vregs.map(*reg, || new.add_vreg(self.vreg(*reg)));
                            }
                        }
                        Operand::Block(block) => *block = new_block(*block),
                        Operand::Stack(slot) => *slot = new_slot(&mut new, *slot),
                        Operand::JumpTable(table) => {
                            let blocks = self.frame.jump_tables[*table].iter();
                            let blocks = blocks.map(|&block| new_block(block));
                            *table =
                                tables.map(*table, || new.frame.jump_tables.push(blocks.collect()));
                        }
                        Operand::Pool { entry, .. } => {
                            let constant = &self.frame.pool[*entry];
                            *entry = pool.map(*entry, || new.frame.pool.push(constant.clone()));
                        }
                        Operand::ShuffleMask(mask) => {
                            *mask = new.add_mask(self.mask(*mask).to_vec())
                        }
                        _ => {}
                    }
                }
                let mut mem = self.mem_operands(old).to_vec();
                for access in &mut mem {
                    if let Pointee::Stack(slot) = &mut access.pointee {
                        *slot = new_slot(&mut new, *slot);
                    }
                }
                let inst = new.append(block, self.opcode(old), &operands);
                new.set_flags(inst, self.flags(old));
                new.set_annotations(inst, self.annotations(old));
                new.set_mem_operands(inst, &mem);
            }
        }
        let live_ins = self.live_ins.iter();
        new.live_ins =
            live_ins.map(|&(phys, reg)| (phys, reg.and_then(|reg| vregs.0[reg]))).collect();
        for old in &self.assignments {
            if let Some(reg) = vregs.0[old.reg] {
                let split_from = old.split_from.and_then(|parent| vregs.0[parent]);
                new.assignments.push(Assignment { reg, split_from, phys: old.phys });
            }
        }
        new
    }

    /// Drops the IR module and every reference into it but symbols, which the printer declares.
    /// A function that takes the address of a block can't do without, and stays as it is.
    pub fn detach_from_ir(&mut self) {
        let is_block_address = |operand: &Operand| matches!(operand, Operand::BlockAddress(_));
        if self.context.ir.is_none()
            || self.all_insts().any(|inst| self.operands(inst).iter().any(is_block_address))
        {
            return;
        }
        let mut context = Context::clone(&self.context);
        context.ir = None;
        self.context = Arc::new(context);
        // All but `machineFunctionInfo` can name IR values.
        self.other_entries.retain(|entry| entry.starts_with("machineFunctionInfo:"));
        for block in self.blocks().to_vec() {
            let data = self.block_mut(block);
            (data.ir_name, data.attributes, data.address) = (None, None, None);
        }
        for inst in self.all_insts().collect::<Vec<_>>() {
            if self.opcode(inst).is(Traits::DEBUG) {
                self.remove(inst);
                continue;
            }
            if matches!(self.opcode(inst), Opcode::InlineAsm | Opcode::InlineAsmBr) {
                self.edit_operands(inst, |operands| {
                    operands.retain(|operand| !matches!(operand, Operand::Text(_)));
                });
            }
            self.set_annotations(inst, None);
            for access in self.mem_operands_mut(inst) {
                (access.range, access.metadata) = (None, None);
                if let Pointee::Other(_) = access.pointee {
                    (access.base_align, access.offset) = (access.align(), 0);
                    access.pointee = Pointee::Unknown;
                }
            }
        }
    }
}
