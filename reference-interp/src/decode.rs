//! Turns a function into a [`Program`]: gives registers slots, and objects addresses.

use cranelift_entity::{EntityRef, SecondaryMap};
use mirdiff_mir::text::{Unsupported, print_inst};
use mirdiff_mir::{
    Block, Function, Inst, Opcode, Operand, PhysReg, Reg, RegMask, RegOperand, StackKind,
    StackSlot, Target, Traits, Ty, VReg,
};

use crate::exits::Exits;
use crate::layout::{Key, Region, STACK_POINTER};
use crate::program::{Op, PhiMove, Place, Slot};
use crate::{Label, Param, Program, generic, hash, wasm, x86};

/// The cause, if an instruction has no model.
pub(crate) type Decoded<T = ()> = Result<T, String>;

/// The room for arguments on the stack, on each side of the caller's stack pointer.
const ARGUMENT_AREA: i64 = 1 << 15;

pub(crate) struct Decoder<'a> {
    pub function: &'a Function,
    pub program: Program,
    /// The root registers that have a slot.
    pub roots: Vec<(PhysReg, Slot)>,
    pub wasm: wasm::Frame,
    /// The masks of instructions other than calls.
    pub masks: Vec<RegMask>,
    stack_addresses: SecondaryMap<StackSlot, u64>,
    /// The arguments that this function reads, as it reads them.
    arguments: Vec<(Param, Place)>,
}

impl<'a> Decoder<'a> {
    pub fn decode(
        function: &'a Function,
        original: Option<&Program>,
    ) -> Result<Program, Unsupported> {
        let size = function.inst_count() + 2 * function.blocks().len();
        let program = Program {
            is_original: original.is_none(),
            pointer_bits: function.target().pointer_bits(),
            ops: Vec::with_capacity(2 * size),
            inst_ops: Vec::with_capacity(size),
            block_capacity: function.block_capacity(),
            layout: original.map(|original| original.layout.clone()).unwrap_or_default(),
            exits: original.map_or_else(|| Exits::of_original(function), |old| old.exits.clone()),
            slot_count: 2,
            undefined_at_entry: vec![(Slot::UNDEFINED, 128)],
            vreg_slots: SecondaryMap::with_capacity(function.vregs().len()),
            ..Program::default()
        };
        let (roots, arguments) = (Vec::new(), Vec::new());
        let is_wasm = function.target() == Target::Wasm32;
        let wasm = if is_wasm { wasm::Frame::new(function) } else { wasm::Frame::default() };
        let mut decoder = Self {
            function,
            program,
            roots,
            wasm,
            masks: Vec::new(),
            stack_addresses: SecondaryMap::new(),
            arguments,
        };
        let unsupported =
            |line, cause| Unsupported { line, ..Unsupported::new(&function.name, cause) };

        decoder.place_stack_objects().map_err(|cause| unsupported(None, cause))?;
        if original.is_some() {
            decoder
                .program
                .exits
                .require_kept(function)
                .map_err(|cause| unsupported(None, cause))?;
        }
        decoder.find_register_arguments();
        for &block in function.blocks() {
            decoder.block(block).map_err(|(inst, cause)| {
                unsupported(
                    function.line(inst),
                    format!("{cause}, in `{}`", print_inst(function, inst)),
                )
            })?;
        }
        decoder.find_clobbers();
        decoder.bind_arguments(original);
        decoder.program.roots = decoder.roots;
        Ok(decoder.program)
    }

    fn block(&mut self, block: Block) -> Result<(), (Inst, String)> {
        let function = self.function;
        let start = self.program.ops.len();
        self.program.block_starts[block] = start as u32;
        self.emit(Op::Jump(block));
        let phis = self.phis(block);
        for inst in function.insts(block) {
            let first = self.program.ops.len() as u32;
            self.inst(inst).map_err(|cause| (inst, cause))?;
            self.program.inst_ops.push((first..self.program.ops.len() as u32, inst));
        }
        let next = function.next_block(block);
        if function.can_fall_through(block)
            && !function.successors(block).any(|to| Some(to) == next)
        {
            self.open_end(block);
        }
        let cost = (self.program.ops.len() - start) as u32;
        self.program.ops[start] = Op::Enter { block, cost, phis };
        Ok(())
    }

    fn inst(&mut self, inst: Inst) -> Decoded {
        let function = self.function;
        let opcode = function.opcode(inst);
        let is_typed = |operand: &Operand| {
            operand.as_vreg().is_some_and(|reg| function.vreg(reg).ty.is_some())
        };
        if self.wasm.has_stack() && !opcode.is(Traits::DEBUG) {
            wasm::decode(self, inst)
        } else if opcode.is(Traits::MARKER | Traits::PHI) {
            Ok(())
        } else if opcode.is_generic()
            || opcode == Opcode::Copy && function.operands(inst).iter().any(is_typed)
        {
            generic::decode(self, inst)
        } else {
            match function.target() {
                Target::X86_64 => x86::decode(self, inst),
                Target::Wasm32 => wasm::decode(self, inst),
                Target::AArch64 => generic::aarch64::decode(self, inst),
            }
        }
    }

    /// Lists the moves of a block's PHIs, sorted by the block that they come from.
    fn phis(&mut self, block: Block) -> std::ops::Range<u32> {
        let (function, start) = (self.function, self.program.phi_moves.len());
        for phi in function.phis(block) {
            let def = function.operands(phi)[0].as_reg().expect("verified");
            let lanes = def.vreg().and_then(|reg| function.vreg(reg).ty).map_or(1, Ty::lanes);
            let to = self.place(def).slot;
            for (input, from) in function.phi_inputs(phi) {
                let mut source = self.place(input);
                // A whole register moves with any hidden bits that its target keeps above it.
                if input.sub.is_none() && !input.is_undef() {
                    source.bits = 128;
                }
                self.program.phi_moves.extend((0..lanes).map(|lane| {
                    let slot = if input.is_undef() { source.slot } else { source.slot.lane(lane) };
                    PhiMove { from, to: to.lane(lane), source: Place { slot, ..source } }
                }));
            }
        }
        self.program.phi_moves[start..].sort_by_key(|phi_move| phi_move.from);
        start as u32..self.program.phi_moves.len() as u32
    }

    #[inline]
    pub fn emit(&mut self, op: impl Into<Op>) {
        self.program.ops.push(op.into());
    }

    /// The first of `count` new slots, whose content is arbitrary until written.
    #[inline]
    pub fn temporaries(&mut self, count: u32) -> Slot {
        let first = Slot::new(self.program.slot_count);
        self.program.slot_count += count as usize;
        first
    }

    /// A new slot whose low `bits` are undefined at the start of each run.
    pub fn undefined_slot(&mut self, bits: u32) -> Slot {
        let slot = self.temporaries(1);
        self.program.undefined_at_entry.push((slot, bits));
        slot
    }

    /// A new slot that starts each run with this value.
    pub fn preset_slot(&mut self, bits: u128) -> Slot {
        let slot = self.temporaries(1);
        self.program.presets.push((slot, bits));
        slot
    }

    /// The slot of a register, or of its first lane.
    #[inline]
    pub fn slot(&mut self, reg: VReg) -> Slot {
        if let Some(slot) = self.program.vreg_slots[reg] {
            return slot;
        }
        let data = self.function.vreg(reg);
        let slot = match (data.ty, data.class) {
            // Typed registers are in SSA form, so no run reads one before writing it.
            (Some(ty), _) => self.temporaries(ty.lanes()),
            (None, class) => self.undefined_slot(
                class.map_or(128, |class| self.function.registers().classes[class].bits),
            ),
        };
        self.program.vreg_slots[reg] = Some(slot);
        slot
    }

    /// Where a physical register is, within the slot of its root.
    pub fn phys_place(&mut self, reg: PhysReg) -> Place {
        let registers = self.function.registers();
        let desc = &registers.regs[reg];
        let known = self.roots.iter().find(|&&(root, _)| root == desc.root).map(|&(_, slot)| slot);
        let slot = known.unwrap_or_else(|| {
            let slot = if registers.stack_pointer == Some(desc.root) {
                self.preset_slot(STACK_POINTER.into())
            } else {
                self.undefined_slot(registers.regs[desc.root].bits)
            };
            self.roots.push((desc.root, slot));
            slot
        });
        Place { slot, offset: desc.offset as u8, bits: desc.bits as u8 }
    }

    /// The bits that an operand names; for a vector, its first lane. An `undef` input is undefined.
    pub fn place(&mut self, operand: RegOperand) -> Place {
        let registers = self.function.registers();
        let mut place = match operand.reg {
            Reg::None => Place::low(Slot::ZERO, 128),
            Reg::Physical(reg) => self.phys_place(reg),
            Reg::Virtual(reg) => {
                let data = self.function.vreg(reg);
                let bits = data
                    .ty
                    .map(Ty::lane_bits)
                    .or(data.class.map(|class| registers.classes[class].bits));
                Place::low(self.slot(reg), bits.unwrap_or(128))
            }
        };
        if let Some(sub) = operand.sub.map(|sub| &registers.sub_regs[sub]) {
            (place.offset, place.bits) = (place.offset + sub.offset as u8, sub.bits as u8);
        }
        if operand.is_undef() && !operand.is_def() {
            place.slot = Slot::UNDEFINED;
        }
        place
    }

    /// The address that a symbol, a stack slot or a pool entry stands for.
    pub fn address(&mut self, operand: &Operand) -> Decoded<u64> {
        let (function, layout) = (self.function, &mut self.program.layout);
        let (start, offset) = match *operand {
            Operand::Stack(slot) => (self.stack_addresses[slot], 0),
            Operand::Symbol(symbol) => {
                (layout.symbol(&function.context, symbol.symbol)?, symbol.offset)
            }
            Operand::Pool { entry, offset } => {
                let key = Key::Named(hash::of_name(&function.frame.pool[entry].0));
                (layout.place(key, 1024, Region::Constant)?.start, offset)
            }
            Operand::JumpTable(table) => {
                let bytes = 8 * function.frame.jump_tables[table].len() as u64;
                (layout.place(Key::JumpTable(table.index()), bytes, Region::Constant)?.start, 0)
            }
            _ => return Err("an operand is not an address".into()),
        };
        Ok(start.wrapping_add_signed(offset))
    }

    /// Emits a jump to the block that `index` selects.
    pub fn jump_table(&mut self, index: Slot, targets: &[Block], default: Option<Block>) {
        let start = self.program.targets.len() as u32;
        self.program.targets.extend_from_slice(targets);
        self.emit(Op::JumpTable {
            index,
            targets: start..self.program.targets.len() as u32,
            default,
        });
    }

    fn place_stack_objects(&mut self) -> Decoded {
        let layout = &mut self.program.layout;
        let mut movable = 0..;
        for (slot, object) in &self.function.frame.stack {
            let mut place = |region| {
                let key = Key::Stack(movable.next().unwrap_or_default());
                layout.place(key, object.bytes, region).map(|object| object.start)
            };
            self.stack_addresses[slot] = match object.kind {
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

    /// The slot that receives the argument with this position, on a target without registers.
    pub fn numbered_argument(&mut self, index: u32, bits: u32, ty: Option<Ty>) -> Slot {
        let label = Label::Index(index);
        if let Some((_, place)) = self.arguments.iter().find(|(param, _)| param.label == label) {
            return place.slot;
        }
        let slot = self.undefined_slot(bits);
        self.arguments.push((Param { label, bits, ty }, Place::low(slot, bits)));
        slot
    }

    /// Arguments are the registers that are live in, or that the entry block reads before any def.
    fn find_register_arguments(&mut self) {
        let (function, registers) = (self.function, self.function.registers());
        let entry = function.entry();
        let mut written = Vec::new();
        for inst in function.insts(entry).filter(|&inst| !function.opcode(inst).is(Traits::DEBUG)) {
            let operands = function.operands(inst);
            for (_, operand) in function.reg_operands(inst).filter(|(_, operand)| operand.reads()) {
                if let Some(reg) =
                    operand.phys().filter(|&reg| !written.contains(&registers.regs[reg].root))
                {
                    self.register_argument(
                        reg,
                        operands[0].as_vreg().and_then(|def| function.vreg(def).ty),
                    );
                }
            }
            for (_, operand) in function.reg_operands(inst).filter(|(_, operand)| operand.is_def())
            {
                let root = operand.phys().map(|reg| registers.regs[reg].root);
                written.extend(root.filter(|root| !written.contains(root)));
            }
        }
        let listed = function.live_ins.iter().map(|&(reg, _)| reg);
        for reg in function.block(entry).live_ins.iter().copied().chain(listed) {
            self.register_argument(reg, None);
        }
    }

    fn register_argument(&mut self, reg: PhysReg, ty: Option<Ty>) {
        let registers = self.function.registers();
        let desc = &registers.regs[reg];
        if desc.reserved {
            return;
        }
        let place = self.phys_place(reg);
        let argument = (Param { label: Label::Reg(reg), bits: desc.bits, ty }, place);
        let overlaps = |known: &Param| matches!(known.label, Label::Reg(other) if registers.overlap(other, reg));
        match self.arguments.iter_mut().find(|(known, _)| overlaps(known)) {
            None => self.arguments.push(argument),
            Some(known) if known.0.bits < desc.bits => {
                *known = (Param { ty: known.0.ty, ..argument.0 }, place)
            }
            Some(_) => {}
        }
    }

    fn bind_arguments(&mut self, original: Option<&Program>) {
        let registers = self.function.registers();
        let Some(original) = original else {
            self.arguments.sort_by_key(|(param, _)| match param.label {
                Label::Index(index) => index as usize,
                Label::Reg(reg) => {
                    let mut order = registers.arguments.iter().flatten();
                    order.position(|&root| root == registers.regs[reg].root).unwrap_or(usize::MAX)
                }
            });
            (self.program.params, self.program.param_places) =
                self.arguments.iter().copied().unzip();
            return;
        };
        for &param in &original.params {
            let place = match param.label {
                Label::Reg(reg) => self.phys_place(reg),
                Label::Index(index) => {
                    Place::low(self.numbered_argument(index, param.bits, None), param.bits)
                }
            };
            self.program.param_places.push(place);
        }
        self.program.params.clone_from(&original.params);
    }
}
