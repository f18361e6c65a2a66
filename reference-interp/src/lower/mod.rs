//! Lowers a function to a [`Program`]: gives registers slots, and objects addresses.

mod arguments;
mod builder;
mod calls;
mod escapes;
mod exits;
mod frame;
mod idioms;
mod promises;

pub(crate) use builder::Builder;
use cranelift_entity::{EntityRef, SecondaryMap};
pub(crate) use exits::Exits;
use mirdiff_mir::text::{Unsupported, print_inst};
use mirdiff_mir::{
    Block, Function, Inst, Opcode, Operand, PhysReg, Reg, RegMask, RegOperand, StackSlot, Traits,
    Ty, VReg,
};
pub(crate) use promises::Promises;

use crate::frames::Frames;
use crate::layout::{Key, Region};
use crate::primitives::{Op, Place};
use crate::program::PhiMove;
use crate::targets::Lowering;
use crate::{Param, Program, generic, hash};

/// The cause, if an instruction has no model.
pub(crate) type Decoded<T = ()> = Result<T, String>;

pub(crate) const NO_SEMANTICS: &str = "the opcode has no semantics";

/// Which of two functions is being lowered.
#[derive(Clone, Copy)]
pub(crate) enum Side<'a> {
    Original(Frames),
    /// With the original.
    New(&'a Program),
    /// The original as new code, with its locals side by side on the stack, as a back end would put them.
    Stacked(&'a Program),
}

pub(crate) struct Decoder<'a> {
    pub function: &'a Function,
    /// All of the program but its code, which goes in at the end.
    pub program: Program,
    pub code: Builder,
    /// Whether a trace may ask for any register after any instruction.
    pub is_watched: bool,
    /// The masks of all instructions so far.
    masks: Vec<RegMask>,
    stack_addresses: SecondaryMap<StackSlot, u64>,
    original: Option<&'a Program>,
    /// For [`Side::Stacked`]: the bytes that its locals take.
    stacked_bytes: Option<u64>,
    /// The arguments that this function reads, as it reads them.
    arguments: Vec<(Param, Place)>,
    /// The stack pointer as of the last `EH_LABEL`.
    stack_at_label: Option<Place>,
}

impl<'a> Decoder<'a> {
    pub fn decode<L: Lowering>(
        function: &'a Function,
        side: Side<'a>,
        is_watched: bool,
    ) -> Result<Program, Unsupported> {
        let (original, frames) = match side {
            Side::Original(frames) => (None, frames),
            Side::New(original) | Side::Stacked(original) => (Some(original), original.frames),
        };
        const FEW: usize = 16;
        let size = function.inst_count() + function.blocks().len();
        let promises = original.map_or_else(|| Promises::of(function), |old| old.promises.clone());
        let program = Program {
            // A load that was invariant in the original may be moved to where that can't be told, and
            // selection knows of constants that a run does not.
            checks_invariants: original.is_none()
                || !promises.has_invariant_loads && frames != Frames::Matched,
            may_alias: !function.context.has_noalias_pointer(&function.name),
            promises,
            frames,
            locals: original.map(|old| old.locals.clone()).unwrap_or_default(),
            named_registers: original.map(|old| old.named_registers.clone()).unwrap_or_default(),
            registers: Some(function.registers()),
            aligns_calls: frames == Frames::Matched
                && function.frame.is_laid_out
                && function.context.has_usual_convention(&function.name),
            pointer_bits: function.target().pointer_bits(),
            inst_ops: Vec::with_capacity(size),
            block_capacity: function.block_capacity(),
            layout: original.map(|original| original.layout.clone()).unwrap_or_default(),
            exits: original.map_or_else(|| Exits::of_original(function), |old| old.exits.clone()),
            first_lanes: SecondaryMap::with_capacity(function.vregs().len()),
            lanes: Vec::with_capacity(2 * function.vregs().len()),
            labelled: Vec::with_capacity(FEW),
            roots: Vec::with_capacity(FEW),
            block_starts: SecondaryMap::with_capacity(function.block_capacity()),
            ..Program::default()
        };
        let code = Builder::new(original.is_none(), size);
        let (masks, stack_addresses, arguments) = Default::default();
        let mut decoder = Self {
            function,
            program,
            code,
            is_watched,
            masks,
            stack_addresses,
            original,
            stacked_bytes: matches!(side, Side::Stacked(_)).then_some(0),
            arguments,
            stack_at_label: None,
        };
        let unsupported =
            |line, cause| Unsupported { line, ..Unsupported::new(&function.name, cause) };

        decoder.place_stack_objects().map_err(|cause| unsupported(None, cause))?;
        match original {
            Some(old) => {
                old.exits.require_kept(function).map_err(|cause| unsupported(None, cause))?
            }
            None => decoder.find_register_arguments(),
        }
        let mut lowering = L::new(function);
        for &block in function.blocks() {
            decoder.block(&mut lowering, block).map_err(|(inst, cause)| {
                unsupported(
                    function.line(inst),
                    format!("{cause}, in `{}`", print_inst(function, inst)),
                )
            })?;
        }
        // Only now does each input of a PHI have its place.
        for &block in function.blocks() {
            decoder.phis(block);
        }
        decoder.bind_arguments(original);
        decoder.find_clobbers();
        decoder.refuse_frame_pointer().map_err(|cause| unsupported(None, cause))?;
        Ok(Program { code: decoder.code, ..decoder.program })
    }

    fn block(&mut self, lowering: &mut impl Lowering, block: Block) -> Result<(), (Inst, String)> {
        let (function, start) = (self.function, self.code.ops.len());
        self.program.block_starts[block] = start as u32;
        self.code.emit(Op::Enter { block, cost: 0, phis: 0..0 });
        let mut landing =
            function.block(block).is_landing_pad.then(|| function.landing_label(block)).flatten();
        for inst in function.insts(block) {
            // The unwinder enters below these.
            if landing.take_if(|label| *label == inst).is_none() && landing.is_some() {
                continue;
            }
            let first = self.code.ops.len() as u32;
            if function.opcode(inst) == Opcode::EhLabel
                && let Some([pointer, at_label]) = self.unwound_stack_pointer()
            {
                self.code.fill(at_label, &[pointer]);
            }
            lowering.instruction(self, inst).map_err(|cause| (inst, cause))?;
            self.code.keep_result();
            self.program.inst_ops.push((first..self.code.ops.len() as u32, inst));
        }
        let next = function.next_block(block);
        if function.can_fall_through(block)
            && !function.successors(block).any(|to| Some(to) == next)
        {
            self.open_end(block);
        }
        let cost = (self.code.ops.len() - start) as u32;
        self.code.ops[start] = Op::Enter { block, cost, phis: 0..0 };
        Ok(())
    }

    /// Lowers an instruction that means the same on every target. `None` if it is not one of those.
    #[inline]
    pub fn common(&mut self, inst: Inst) -> Option<Decoded> {
        let (function, opcode) = (self.function, self.function.opcode(inst));
        let is_typed = |operand: &Operand| {
            operand.as_vreg().is_some_and(|reg| function.vreg(reg).ty.is_some())
        };
        if opcode.is(Traits::MARKER | Traits::PHI) {
            if !self.program.locals.is_empty() {
                self.lifetime(inst);
            }
            Some(Ok(()))
        } else if opcode.is_generic()
            || opcode == Opcode::Copy && function.operands(inst).iter().any(is_typed)
        {
            Some(generic::lower(self, inst))
        } else {
            None
        }
    }

    /// Lists the moves of a block's PHIs, sorted by the block that they come from.
    fn phis(&mut self, block: Block) {
        let (function, start) = (self.function, self.program.phi_moves.len());
        for phi in function.phis(block) {
            let def = function.operands(phi)[0].as_reg().expect("verified");
            let lanes = def.vreg().and_then(|reg| function.vreg(reg).ty).map_or(1, Ty::lanes);
            for ((input, from), lane) in
                function.phi_inputs(phi).flat_map(|input| (0..lanes).map(move |lane| (input, lane)))
            {
                let (to, mut source) = (self.lane_of(def, lane), self.lane_of(input, lane));
                // A whole register moves with any hidden bits that its target keeps above it.
                if input.sub.is_none() && source.offset() == 0 {
                    source = source.whole_slots();
                }
                for (to, source) in to.pieces().zip(source.pieces()) {
                    self.program.phi_moves.push(PhiMove { from, to: to.slot, source });
                }
            }
        }
        self.program.phi_moves[start..].sort_by_key(|phi_move| phi_move.from);
        if let Op::Enter { phis, .. } =
            &mut self.code.ops[self.program.block_starts[block] as usize]
        {
            *phis = start as u32..self.program.phi_moves.len() as u32;
        }
    }

    fn lane_of(&mut self, operand: RegOperand, lane: u32) -> Place {
        match operand.vreg() {
            Some(reg) if lane > 0 && !operand.is_undef() => self.lanes(reg)[lane as usize],
            _ => self.place(operand),
        }
    }

    /// The place of each lane of a virtual register, which becomes a variable if it has none yet.
    #[inline]
    pub fn lanes(&mut self, reg: VReg) -> &[Place] {
        let data = self.function.vreg(reg);
        let count = data.ty.map_or(1, Ty::lanes) as usize;
        let first = *self.program.first_lanes[reg].get_or_insert_with(|| {
            let first = self.program.lanes.len() as u32;
            let class_bits =
                data.class.map_or(128, |class| self.function.registers().classes[class].bits);
            for _ in 0..count {
                self.program.lanes.push(match data.ty {
                    // Typed registers are in SSA form, so no run reads one before writing it.
                    Some(ty) => self.code.variable(ty.lane_bits(), 0),
                    None => self.code.undefined_variable(class_bits),
                });
            }
            first
        });
        &self.program.lanes[first as usize..][..count]
    }

    /// Gives a register with one def its value, which nothing may overwrite while the register is live.
    /// That takes no operation, unless a use has come first in the layout.
    #[inline]
    pub fn define(&mut self, reg: VReg, lanes: &[Place]) {
        if self.program.first_lanes[reg].is_none() {
            self.program.first_lanes[reg] = Some(self.program.lanes.len() as u32);
            for &lane in lanes {
                self.program.lanes.push(self.code.aligned(lane));
            }
            return;
        }
        for (index, &lane) in lanes.iter().enumerate() {
            let to = self.lanes(reg)[index];
            self.code.fill(to, &[lane]);
        }
    }

    /// The variable of a physical register's root.
    pub fn root(&mut self, reg: PhysReg) -> Place {
        let registers = self.function.registers();
        let root = registers.regs[reg].root;
        if let Some(&(_, place)) = self.program.roots.iter().find(|&&(known, _)| known == root) {
            return place;
        }
        let bits = registers.regs[root].bits;
        let place = if registers.stack_pointer == Some(root) {
            self.add_stack_pointer(root, bits)
        } else {
            self.saved_register(root).unwrap_or_else(|| self.code.undefined_variable(bits))
        };
        self.program.roots.push((root, place));
        place
    }

    /// A variable for the stack pointer, which messages call `reg`.
    pub fn add_stack_pointer(&mut self, reg: PhysReg, bits: u32) -> Place {
        let first = self.first_stack_pointer().into();
        let place = self.code.variable(bits, first);
        self.program.stack_pointer = Some((reg, place));
        self.program.saved_registers.push((reg, place, first));
        place
    }

    pub fn physical(&mut self, reg: PhysReg) -> Place {
        let desc = &self.function.registers().regs[reg];
        self.root(reg).field(desc.offset, desc.bits)
    }

    /// All of the register of which an operand names a part: a root, or a virtual register.
    #[inline]
    pub fn whole(&mut self, operand: RegOperand) -> Place {
        match operand.reg {
            Reg::None => Builder::zero(128),
            Reg::Physical(reg) => self.root(reg),
            Reg::Virtual(reg) => self.lanes(reg)[0],
        }
    }

    /// The bits that an operand names; for a vector, its first lane. An `undef` input is undefined.
    #[inline]
    pub fn place(&mut self, operand: RegOperand) -> Place {
        let mut place = match operand.reg {
            Reg::Physical(reg) => self.physical(reg),
            _ => self.whole(operand),
        };
        if let Some(sub) = operand.sub {
            let sub = &self.function.registers().sub_regs[sub];
            place = place.field(sub.offset, sub.bits);
        }
        if operand.is_undef() && !operand.is_def() {
            // With the hidden bits above it.
            let undefined =
                self.code.undefined(Place::low(place.slot, place.bits()).whole_slots().bits());
            place = undefined.field(0, place.bits());
        }
        place
    }

    /// The address that a symbol, a stack slot or a pool entry stands for.
    pub fn address(&mut self, operand: &Operand) -> Decoded<u64> {
        let (function, layout) = (self.function, &mut self.program.layout);
        let (start, offset) = match *operand {
            Operand::Stack(slot) => (self.stack_addresses[slot], 0),
            Operand::Symbol(symbol) => {
                let address = layout.symbol(&function.context, symbol.symbol)?;
                self.require_known_routine(symbol.symbol, address)?;
                (address, symbol.offset)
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

    /// Emits a jump to the block that `index`, of at most 128 bits, selects.
    pub fn jump_table(&mut self, index: Place, targets: &[Block], has_default: bool) {
        let start = self.program.targets.len() as u32;
        self.program.targets.extend_from_slice(targets);
        let targets = start..self.program.targets.len() as u32;
        self.code.emit(Op::JumpTable { index, targets, has_default });
    }

    /// Emits a jump that is taken if the condition, of one bit, is as `is` says.
    pub fn jump_if(&mut self, condition: Place, is: bool, to: Block) {
        let condition = self.code.aligned(condition).slot;
        self.code.emit(Op::JumpIf { condition, is, to });
    }
}
