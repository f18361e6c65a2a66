//! Generates selected x86-64 code that is not in SSA form, for the coalescer and the splitter.
//!
//! The generator keeps a pool of variables: virtual registers that have a def on every path, each
//! with the lanes that surely hold defined values. Statements read and overwrite them, whole or in
//! part, through many copies. Where paths meet, variables that one path lacks are given a def there,
//! much as PHI elimination would. A value that nothing reads is stored before it is forgotten.

mod boundary;
mod catalogue;
mod control;
mod copies;
mod instructions;
mod memory;
mod physical;
mod swarm;
mod variables;

use catalogue::Catalogue;
use mirdiff_mir::targets::x86::{self, EFLAGS};
use mirdiff_mir::{Block, Function, Inst, Operand, RegFlags, RegisterFile, StackSlot, VReg};
use smallvec::SmallVec;
use swarm::{Statement, Swarm};
use variables::Pool;

use crate::Recipe;
use crate::source::{Choose, Source};
use crate::world::World;

/// The last instruction of the current block to set the flags.
#[derive(Clone, Copy)]
struct FlagsDef {
    inst: Inst,
    /// Whether all the flags are surely defined.
    is_solid: bool,
}

struct Builder<'a> {
    source: Source<'a>,
    recipe: Recipe,
    swarm: Swarm,
    catalogue: &'static Catalogue,
    registers: &'static RegisterFile,
    world: World,
    function: Function,
    block: Block,
    pool: Pool,
    flags: Option<FlagsDef>,
    /// Set while the flags wait for their reader.
    keeps_flags: bool,
    /// The last few whole copies, as destination and source.
    copies: SmallVec<[(VReg, VReg); 4]>,
    /// Defined at the entry and never changed.
    pointers: SmallVec<[(VReg, memory::Buffer); 2]>,
    /// Counts down at every back edge.
    countdown: Option<VReg>,
    stack_slot: Option<StackSlot>,
    /// How much of `@out` is taken.
    shown_bytes: u32,
}

/// `is_native` leaves out all that a processor could not run, or would run to another result.
pub(crate) fn generate(recipe: Recipe, mut source: Source<'_>, is_native: bool) -> Function {
    let (catalogue, world) = (Catalogue::get(), World::of(recipe.target));
    let swarm = Swarm::draw(recipe, &mut source, is_native);
    let mut function = Function::new("f", world.context.clone());
    let block = function.add_block();
    let mut builder = Builder {
        source,
        recipe,
        swarm,
        catalogue,
        registers: function.registers(),
        world,
        function,
        block,
        pool: Pool::new(),
        flags: None,
        keeps_flags: false,
        copies: SmallVec::new(),
        pointers: SmallVec::new(),
        countdown: None,
        stack_slot: None,
        shown_bytes: 0,
    };
    builder.take_arguments();
    builder.fill_blocks();
    builder.function
}

impl Builder<'_> {
    fn statements(&mut self, count: u32) {
        for _ in 0..count {
            if self.source.is_empty() {
                break;
            }
            self.retire_surplus();
            match self.source.weighted(&self.swarm.statements) {
                Statement::Instruction => self.any_instruction(),
                Statement::Commutable => self.commutable(),
                Statement::Constant => self.any_constant(),
                Statement::Copy => self.any_copy(),
                Statement::CopyAgain => self.copy_again(),
                Statement::Widen => self.widen(),
                Statement::Undefined => self.undefined(),
                Statement::Show => self.show_any(),
                Statement::Physical => self.round_trip(),
                Statement::Reserved => self.stack_pointer(),
                Statement::Call => self.call(),
                Statement::Clobber => self.clobber(),
                Statement::InlineAsm => self.inline_asm(&[]),
            }
        }
    }

    /// True `sixteenths` times in 16.
    fn chance(&mut self, sixteenths: u8) -> bool {
        sixteenths != 0 && 15 - self.source.below(16) < sixteenths.into()
    }

    /// Appends an instruction, with the implicit operands of its opcode after `operands`.
    fn emit(&mut self, opcode: x86::Opcode, operands: &[Operand]) -> Inst {
        let info = opcode.info();
        let mut all = SmallVec::<[Operand; 20]>::from_slice(operands);
        let explicit = operands.iter().take_while(|operand| !operand.is_implicit()).count();
        let defs = info.desc.implicit_defs.iter().map(|&reg| Operand::implicit_def(reg));
        let uses = info.desc.implicit_uses.iter().map(|&reg| Operand::implicit_read(reg));
        all.insert_many(explicit, defs.chain(uses));
        if info.reads_flags {
            self.set_flags_dead(false);
        }
        let inst = self.function.append(self.block, opcode.into(), &all);
        if info.writes_flags {
            self.flags = Some(FlagsDef { inst, is_solid: false });
            self.set_flags_dead(true);
        }
        inst
    }

    fn set_flags_dead(&mut self, is_dead: bool) {
        let Some(FlagsDef { inst, .. }) = self.flags else { return };
        let def = self
            .function
            .reg_operands(inst)
            .find(|(_, reg)| reg.is_def() && reg.phys() == Some(EFLAGS));
        if let Some((index, _)) = def {
            self.function.edit_reg(inst, index, |def| def.flags.set(RegFlags::DEAD, is_dead));
        }
    }
}
