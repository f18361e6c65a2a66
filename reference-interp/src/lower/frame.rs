//! Gives stack objects their addresses, and notes what a frame that has been laid out must preserve.

use cranelift_entity::EntityRef;
use mirdiff_mir::{Inst, Opcode, PhysReg, RegMask, StackKind, StackSlot};

use super::{Decoded, Decoder, escapes};
use crate::frames::{Frames, Local};
use crate::layout::{Key, Region, STACK, STACK_POINTER, WINDOW};
use crate::primitives::{Op, Place};
use crate::{Label, Param, hash};

/// The room for arguments on the stack, on each side of the caller's stack pointer.
const ARGUMENT_AREA: i64 = 1 << 15;

impl Decoder<'_> {
    pub(super) fn place_stack_objects(&mut self) -> Decoded {
        if self.program.frames == Frames::Same {
            return self.place_shared_objects();
        }
        let frame = &self.function.frame;
        self.program.layout.add_stack();
        for (slot, _) in &frame.stack {
            if let Some(offset) = frame.offset(slot) {
                self.stack_addresses[slot] = STACK_POINTER.wrapping_add_signed(offset);
            }
        }
        if frame.is_laid_out {
            Ok(())
        } else if self.code.is_original {
            self.place_locals()
        } else if self.stacked_bytes.is_some() {
            self.stack_objects()
        } else {
            self.place_own_objects()
        }
    }

    /// Both functions have the same objects, in the same places.
    fn place_shared_objects(&mut self) -> Decoded {
        let layout = &mut self.program.layout;
        let mut movable = 0..;
        // New code keeps the regions of the original, whose objects are placed already.
        let has_locals =
            self.function.frame.stack.values().any(|object| object.kind == StackKind::Local);
        let escaping =
            (has_locals && self.code.is_original).then(|| escapes::escaping(self.function));
        for (slot, object) in &self.function.frame.stack {
            let mut place = |region| {
                let key = Key::Stack(movable.next().unwrap_or_default());
                layout.place(key, object.bytes, region).map(|object| object.start)
            };
            self.stack_addresses[slot] = match object.kind {
                StackKind::Local if escaping.as_ref().is_some_and(|set| !set.contains(&slot)) => {
                    place(Region::Unescaped)?
                }
                StackKind::Local => place(Region::Local)?,
                StackKind::Spill => place(Region::Private)?,
                StackKind::Fixed { offset, .. } => {
                    let area = layout.place(
                        Key::IncomingArguments,
                        2 * ARGUMENT_AREA as u64,
                        Region::Private,
                    )?;
                    area.start.wrapping_add_signed(ARGUMENT_AREA + offset)
                }
            };
        }
        Ok(())
    }

    fn movable_slots(&self) -> Vec<StackSlot> {
        let objects = self.function.frame.stack.iter();
        objects.filter(|(_, object)| !object.is_fixed()).map(|(slot, _)| slot).collect()
    }

    /// The objects of an original whose frame is to be matched, and then a mirror for each.
    fn place_locals(&mut self) -> Decoded {
        let (function, slots) = (self.function, self.movable_slots());
        let is_dynamic = |inst| function.opcode(inst) == Opcode::DynStackAlloc;
        if function.frame.stack.values().any(|object| object.is_variable_sized)
            || function.all_insts().any(is_dynamic)
        {
            return Err("a stack object of variable size, in a frame that the pass changes".into());
        }
        let layout = &mut self.program.layout;
        for (index, &slot) in slots.iter().enumerate() {
            let bytes = function.frame.stack[slot].bytes;
            self.stack_addresses[slot] =
                layout.place(Key::Stack(index), bytes, Region::Unescaped)?.start;
        }
        for (index, &slot) in slots.iter().enumerate() {
            let object = &function.frame.stack[slot];
            let (bytes, align) = (object.bytes, object.align.max(1).into());
            let mirror = layout.place(Key::Mirror(index), bytes, Region::Local)?.start;
            let home = self.stack_addresses[slot];
            self.program.locals.push(Local { home, mirror, bytes, align, is_marked: false });
        }
        Ok(())
    }

    /// New code's objects are in the other order, and no more aligned than they must be. An original that
    /// depends on where its objects are then differs from itself, which tells that from a bug.
    fn place_own_objects(&mut self) -> Decoded {
        for slot in self.movable_slots().into_iter().rev() {
            let object = &self.function.frame.stack[slot];
            let start = WINDOW - u64::from(object.align).clamp(1, WINDOW);
            let (key, layout) = (Key::Own(slot.index()), &mut self.program.layout);
            self.stack_addresses[slot] =
                layout.place_past(start, key, object.bytes, Region::Private)?.start;
        }
        Ok(())
    }

    fn stack_objects(&mut self) -> Decoded {
        let mut top = STACK_POINTER - 16;
        for slot in self.movable_slots() {
            let object = &self.function.frame.stack[slot];
            top = top.saturating_sub(object.bytes) / u64::from(object.align.max(1))
                * u64::from(object.align.max(1));
            self.stack_addresses[slot] = top;
        }
        self.stacked_bytes = Some(STACK_POINTER - (top & !15));
        if STACK.contains(&top) { Ok(()) } else { Err("its locals do not fit the stack".into()) }
    }

    /// Lowers a lifetime marker. Only an original whose frame is matched has a use for one.
    pub(super) fn lifetime(&mut self, inst: Inst) {
        let Some(slot) = self.function.lifetime_object(inst).filter(|_| self.code.is_original)
        else {
            return;
        };
        let locals = &mut self.program.locals;
        if let Ok(index) =
            locals.binary_search_by_key(&self.stack_addresses[slot], |local| local.home)
        {
            let starts = self.function.opcode(inst) == Opcode::LifetimeStart;
            locals[index].is_marked |= starts;
            self.code.emit(Op::Lifetime { local: index as u32, starts });
        }
    }

    /// No caller passes a value in a register that it wants back, so that is a read of the frame's address.
    pub(super) fn refuse_frame_pointer(&self) -> Decoded {
        let registers = self.function.registers();
        let usual = registers.masks.get(RegMask::new(0));
        let is_saved = |param: &Param| match (param.label, usual) {
            (Label::Reg(reg), Some(usual)) => usual.preserved.contains(&registers.regs[reg].root),
            _ => false,
        };
        if self.program.frames == Frames::Matched && self.program.params.iter().any(is_saved) {
            return Err("a read of the frame pointer, in a frame that the pass changes".into());
        }
        Ok(())
    }

    /// The stack pointer at the start of a run. A frame that has been laid out counts the return address.
    pub fn first_stack_pointer(&self) -> u64 {
        let pushed = self.function.registers().return_address_bytes;
        if self.function.frame.is_laid_out {
            STACK_POINTER - pushed
        } else {
            STACK_POINTER - self.stacked_bytes.unwrap_or(0)
        }
    }

    /// If the function must hand `root` back as it found it: a variable for it, with a value to know it by.
    pub(super) fn saved_register(&mut self, root: PhysReg) -> Option<Place> {
        let (function, registers) = (self.function, self.function.registers());
        let usual = registers.masks.get(RegMask::new(0))?;
        if !function.frame.is_laid_out
            || !usual.preserved.contains(&root)
            || !function.context.has_usual_convention(&function.name)
        {
            return None;
        }
        let value = hash::mix(root.index() as u64, 0).into();
        let place = self.code.variable(registers.regs[root].bits, value);
        self.program.saved_registers.push((root, place, value));
        Some(place)
    }
}
