//! What the coalescer and the splitter share: machine code outside SSA form, edited together with
//! its liveness.
//!
//! Computing a range costs as much as the register is large, so doing it after every edit would be
//! quadratic. A range may therefore be *loose*: live in places where nothing reads it any more. It
//! still names the value that the register holds there, so every decision based on it is safe.
//! Small registers are tightened at once, and large ones at the end of a round. Any other work on
//! a large register is paid for from a budget that is linear in the size of the function.

mod accept;
mod dead;
pub(crate) mod lanes;
pub(crate) mod physical;
mod remat;
mod tidy;

use cranelift_entity::SecondaryMap;
use mirdiff_mir::{
    Function, Inst, OperandRef, Reg, RegClass, RegFlags, RegOperand, RegisterFile, SubReg, Traits,
    VReg,
};
pub(crate) use remat::SideDefs;

use crate::PassError;
use crate::analysis::{LiveIntervals, LiveRange, Slot};

/// How far a search along a block may go before it gives the safe answer.
pub(crate) const WINDOW: usize = 256;

/// Work on a register of at most this weight is free.
pub(crate) const LIGHT: usize = 64;

const BUDGET_PER_INST: usize = 32;

/// A planted fault whose condition lies in the shared code.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lapse {
    DeletesEffects,
    DeletesLiveSideDef,
    RepeatsOverSideDef,
    RepeatsMutableLoad,
    RepeatsWithOtherInputs,
    RepeatsPartialDef,
    SeparatesPartialDef,
    SeparatesPhi,
    KeepsKills,
}

#[derive(Clone, Copy, Default)]
struct RegState {
    /// Those of debug instructions are not counted.
    operands: u32,
    /// The time of the last edit, or zero.
    edited_at: u32,
    is_loose: bool,
    /// Whether debug values are known to name the register only where it is live.
    has_sound_debug_uses: bool,
}

pub(crate) struct Code<'f> {
    pub f: &'f mut Function,
    pub live: LiveIntervals,
    pub regs: &'static RegisterFile,
    states: SecondaryMap<VReg, RegState>,
    /// The loose registers that are yet to be looked at, and those found too large.
    loose: Vec<VReg>,
    postponed: Vec<VReg>,
    clock: u32,
    budget: usize,
    has_debug_insts: bool,
    lapse: Option<Lapse>,
}

impl<'f> Code<'f> {
    pub fn new(f: &'f mut Function, lapse: Option<Lapse>) -> Result<Self, PassError> {
        let mut code = Self {
            live: LiveIntervals::new(f),
            regs: f.registers(),
            states: SecondaryMap::with_capacity(f.vregs().len()),
            loose: Vec::new(),
            postponed: Vec::new(),
            clock: 1,
            budget: BUDGET_PER_INST * f.inst_count(),
            has_debug_insts: false,
            lapse,
            f,
        };
        code.accept().map_err(PassError::Unsuitable)?;
        Ok(code)
    }

    fn lapses(&self, lapse: Lapse) -> bool {
        self.lapse == Some(lapse)
    }

    #[inline]
    pub fn range(&self, reg: VReg) -> &LiveRange {
        self.live.range(self.f, reg)
    }

    #[inline]
    pub fn slot(&self, inst: Inst) -> Slot {
        self.live.slots.of(inst)
    }

    #[inline]
    pub fn class(&self, reg: VReg) -> RegClass {
        self.f.vreg(reg).class.expect("only registers with a class are accepted")
    }

    #[inline]
    pub fn operand(&self, at: OperandRef) -> RegOperand {
        self.f.operands(at.inst)[at.index].as_reg().expect("not a register operand")
    }

    /// The operands of `inst` that name `reg`.
    #[inline]
    pub fn operands_of(&self, inst: Inst, reg: VReg) -> impl Iterator<Item = RegOperand> + '_ {
        let operands = self.f.reg_operands(inst).map(|(_, operand)| operand);
        operands.filter(move |operand| operand.reg == Reg::Virtual(reg))
    }

    #[inline]
    pub fn is_debug(&self, inst: Inst) -> bool {
        self.has_debug_insts && self.f.opcode(inst).is(Traits::DEBUG)
    }

    pub fn add_reg(&mut self, class: RegClass) -> VReg {
        let reg = self.f.add_vreg(class);
        self.live.invalidate(reg);
        self.note_edit(reg);
        reg
    }

    pub fn operand_count(&self, reg: VReg) -> usize {
        self.states[reg].operands as usize
    }

    /// About what it costs to compute the range of `reg`.
    pub fn weight(&self, reg: VReg) -> usize {
        self.operand_count(reg) + self.range(reg).value_capacity()
    }

    pub fn has_budget_for(&self, work: usize) -> bool {
        work <= LIGHT || work <= self.budget
    }

    /// Pays for `work`, or refuses it because the budget is spent.
    pub fn afford(&mut self, work: usize) -> bool {
        work <= LIGHT || self.budget.checked_sub(work).map(|left| self.budget = left).is_some()
    }

    /// A time that is later than every edit so far.
    pub fn now(&mut self) -> u32 {
        self.clock += 1;
        self.clock
    }

    pub fn edited_since(&self, reg: VReg, time: u32) -> bool {
        self.states[reg].edited_at >= time
    }

    #[inline]
    pub fn note_edit(&mut self, reg: VReg) {
        self.states[reg].edited_at = self.clock;
    }

    /// Notes that the range of `reg` may now be longer than it needs to be.
    pub fn loosen(&mut self, reg: VReg) {
        self.note_edit(reg);
        if !std::mem::replace(&mut self.states[reg].is_loose, true) {
            self.loose.push(reg);
        }
    }

    /// Has the range of `reg` computed afresh when it is next needed.
    pub fn recompute(&mut self, reg: VReg) {
        self.live.invalidate(reg);
        self.loosen(reg);
    }

    /// Counts the operands of `inst`, which is new, or with `-1` about to go.
    pub fn count_operands(&mut self, inst: Inst, change: i32) {
        for reg in self.f.operands(inst).iter().filter_map(|operand| operand.as_vreg()) {
            let state = &mut self.states[reg];
            state.operands = state.operands.saturating_add_signed(change);
            state.edited_at = self.clock;
        }
    }

    /// Removes `inst` and leaves every range as it is.
    pub fn remove(&mut self, inst: Inst) {
        self.count_operands(inst, -1);
        self.f.remove(inst);
    }

    /// Makes one operand name `to`, and leaves every range as it is.
    #[inline]
    pub fn retarget(&mut self, at: OperandRef, to: VReg) {
        let from = self.operand(at).vreg().expect("not a virtual register");
        if !self.is_debug(at.inst) {
            self.states[from].operands = self.states[from].operands.saturating_sub(1);
            self.states[to].operands += 1;
        }
        self.f.edit_reg(at.inst, at.index, |operand| operand.reg = to.into());
    }

    /// Renames all of `from` to part `part` of `to`. A def of the whole becomes a def of that part,
    /// which is `undef` unless `keeps_rest` says that other lanes are live across its instruction.
    pub fn rename(
        &mut self,
        from: VReg,
        to: VReg,
        part: Option<SubReg>,
        keeps_rest: impl Fn(Slot) -> bool,
    ) {
        let regs = self.regs;
        let next = |f: &Function| f.defs(from).chain(f.uses(from)).next();
        while let Some(at) = next(self.f) {
            let slot = self.slot(at.inst);
            self.f.edit_reg(at.inst, at.index, |operand| {
                if operand.is_def() && operand.sub.is_none() && part.is_some() {
                    operand.flags.set(RegFlags::UNDEF, !keeps_rest(slot));
                }
                (operand.reg, operand.sub) = (to.into(), regs.compose(part, operand.sub));
            });
        }
        let old = std::mem::take(&mut self.states[from]);
        self.states[to].operands += old.operands;
        self.live.invalidate(from);
        if old.is_loose { self.loosen(to) } else { self.note_edit(to) }
    }
}
