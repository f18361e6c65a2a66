//! Edits of typed SSA code: of values, and of types.

use cranelift_entity::SecondaryMap;
use mirdiff_generator::convention::Convention;
use mirdiff_interp::{Machine, Program};
use mirdiff_mir::{
    AccessFlags, Function, Inst, Int, MemOperand, Opcode, Operand, Position, Reg, Traits, Ty, VReg,
};

use super::control::clear_ending;
use super::retype::retype;
use crate::Case;

/// A typed register, and the instruction that defines it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Def {
    inst: Inst,
    reg: VReg,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// Returns the value as soon as it is known. What doesn't feed it then dies.
    ReturnValue(Def),
    /// Returns nothing, right after this instruction.
    ReturnAfter(Inst),
    Substitute(Def, VReg),
    /// Replaces one use only.
    SubstituteAt(Inst, usize, VReg),
    /// Replaces a value by a new argument, to which the witness gives these bits.
    Argument(Def, u128),
    /// The same for the result of a call, which goes too. Either step alone would make no gain.
    ArgumentForCall(Def, u128),
    Constant(Def, u128),
    /// Changes every lane of one width to another.
    Rewidth(u32, u32),
    /// Changes every vector of so many lanes to fewer.
    Shorten(u32, u32),
}

fn defs(function: &Function) -> impl DoubleEndedIterator<Item = Def> + '_ {
    function.all_insts().flat_map(move |inst| {
        let regs =
            function.operands(inst)[..function.def_count(inst)].iter().filter_map(Operand::as_vreg);
        regs.filter(|&reg| function.vreg(reg).ty.is_some()).map(move |reg| Def { inst, reg })
    })
}

/// Whether the instruction reads no typed value: an argument, a constant or an address.
fn is_leaf(function: &Function, inst: Inst) -> bool {
    function.operands(inst)[function.def_count(inst)..]
        .iter()
        .all(|operand| operand.as_vreg().is_none())
}

/// The call that makes the value of `inst`: itself, or the one whose result it copies.
fn call_behind(function: &Function, inst: Inst) -> Option<Inst> {
    let is_call = |&inst: &Inst| function.opcode(inst).is(Traits::CALL);
    if function.opcode(inst) != Opcode::Copy || !is_leaf(function, inst) {
        return Some(inst).filter(is_call);
    }
    std::iter::successors(Some(inst), |&later| function.prev_inst(later)).find(is_call)
}

pub(super) fn value_returns(function: &Function) -> impl Iterator<Item = Edit> + '_ {
    defs(function).filter(|def| !is_leaf(function, def.inst)).map(Edit::ReturnValue)
}

pub(super) fn returns(function: &Function) -> Vec<Edit> {
    let mut edits: Vec<_> = value_returns(function).collect();
    if defs(function).next().is_some() {
        for inst in function.all_insts() {
            if function.has_effects(inst) && !function.opcode(inst).is(Traits::TERMINATOR) {
                edits.push(Edit::ReturnAfter(inst));
            }
        }
    }
    edits
}

pub(super) fn list(case: &Case) -> Vec<Edit> {
    const NEARBY: usize = 3;
    let function = &case.function;
    let all: Vec<_> = defs(function).collect();
    let seen = if all.is_empty() { SecondaryMap::new() } else { witness_values(case) };
    let mut edits = Vec::new();
    for (position, &def) in all.iter().enumerate().rev() {
        let ty = function.ty(def.reg);
        let inputs = function
            .reg_operands(def.inst)
            .filter(|(_, operand)| !operand.is_def())
            .filter_map(|(_, operand)| operand.vreg());
        let earlier = all[..position].iter().map(|def| def.reg);
        let alike = |reg: &VReg| function.vreg(*reg).ty == Some(ty);
        let mut substitutes: Vec<_> = inputs.filter(alike).collect();
        substitutes.extend(earlier.clone().rev().take(64).filter(alike).take(NEARBY));
        substitutes.extend(earlier.take(16).filter(alike).take(NEARBY));
        substitutes.sort_unstable();
        substitutes.dedup();
        edits.push(Edit::Argument(def, seen[def.reg].unwrap_or(0)));
        if call_behind(function, def.inst).is_some() {
            edits.push(Edit::ArgumentForCall(def, seen[def.reg].unwrap_or(0)));
        }
        edits.extend(substitutes.iter().map(|&reg| Edit::Substitute(def, reg)));
        if !is_leaf(function, def.inst) || function.opcode(def.inst) == Opcode::Undef {
            edits.extend(
                seen[def.reg].into_iter().chain([0, 1]).map(|value| Edit::Constant(def, value)),
            );
        }
        if function.real_uses(def.reg).nth(1).is_some() {
            for at in function.real_uses(def.reg).take(8) {
                for &reg in substitutes.iter().take(2) {
                    edits.push(Edit::SubstituteAt(at.inst, at.index, reg));
                }
            }
        }
    }

    let mut types: Vec<_> = all.iter().map(|def| function.ty(def.reg)).collect();
    types.sort_unstable();
    types.dedup();
    for ty in types.into_iter().filter(|ty| !ty.holds_pointers()) {
        for lanes in [1, 2].into_iter().filter(|&lanes| lanes < ty.lanes()) {
            edits.push(Edit::Shorten(ty.lanes(), lanes));
        }
        for bits in [32, 64, 16, 8].into_iter().filter(|&bits| bits != ty.lane_bits()) {
            edits.push(Edit::Rewidth(ty.lane_bits(), bits));
        }
    }
    edits
}

/// What each register first holds on the case's own input, if that is defined and fits.
fn witness_values(case: &Case) -> SecondaryMap<VReg, Option<u128>> {
    let (function, mut seen) = (&case.function, SecondaryMap::<VReg, Option<u128>>::new());
    let (Ok(program), Some(input)) = (Program::original(function), &case.first_input) else {
        return seen;
    };
    let input = input.bind(function.target(), program.params());
    Machine::default().trace(&program, &input, 100_000, |machine, inst| {
        for reg in
            function.operands(inst)[..function.def_count(inst)].iter().filter_map(Operand::as_vreg)
        {
            if let (Some(ty), None) = (function.vreg(reg).ty, seen[reg]) {
                let mut lanes = machine.lanes(&program, function, reg).into_iter().rev();
                seen[reg] = lanes.try_fold(0_u128, |bits, lane| {
                    Some(bits.unbounded_shl(ty.lane_bits()) | lane.defined()?)
                });
            }
        }
    });
    seen
}

impl Edit {
    pub fn anchor(&self) -> Option<&Inst> {
        match self {
            Self::ReturnValue(def)
            | Self::Substitute(def, _)
            | Self::Argument(def, _)
            | Self::ArgumentForCall(def, _)
            | Self::Constant(def, _) => Some(&def.inst),
            Self::ReturnAfter(inst) | Self::SubstituteAt(inst, ..) => Some(inst),
            Self::Rewidth(..) | Self::Shorten(..) => None,
        }
    }

    pub fn apply(self, case: &mut Case) -> Option<()> {
        let function = &mut case.function;
        match self {
            Self::ReturnValue(def) => return_after(function, def.inst, Some(def.reg))?,
            Self::ReturnAfter(inst) => return_after(function, inst, None)?,
            Self::Substitute(def, new) => function.replace_uses(def.reg, new),
            Self::SubstituteAt(inst, index, new) => {
                function.operands(inst).get(index)?.as_vreg()?;
                function.edit_reg(inst, index, |operand| operand.reg = Reg::Virtual(new));
            }
            Self::Argument(def, bits) => {
                let known = Program::original(function).ok()?.params().to_vec();
                let new = new_argument(function, function.ty(def.reg))?;
                function.replace_uses(def.reg, new);
                let program = Program::original(function).ok()?;
                let added = program.params().iter().find(|param| !known.contains(param))?.label;
                if let Some(input) = &mut case.first_input {
                    input.args.push((added, bits));
                }
            }
            Self::ArgumentForCall(def, bits) => {
                let call = call_behind(function, def.inst)?;
                Self::Argument(def, bits).apply(case)?;
                case.function.remove(call);
                if call != def.inst {
                    case.function.remove(def.inst);
                }
            }
            Self::Constant(def, bits) => {
                let (ty, at) = (function.ty(def.reg), insertion_point(function, def.inst));
                let value = [Operand::Int(Int::new(ty.lane_bits(), bits))];
                let mut new = define(function, at, Opcode::Constant, ty.lane(), &value);
                if ty.is_vector() {
                    let at = Position::After(function.unique_def(new)?.inst);
                    let lanes = vec![Operand::read(new); ty.lanes() as usize];
                    new = define(function, at, Opcode::BuildVector, ty, &lanes);
                }
                function.replace_uses(def.reg, new);
            }
            Self::Rewidth(from, to) => {
                let is_meant = |ty: Ty| ty.lane_bits() == from && !ty.holds_pointers();
                retype(function, |ty| if is_meant(ty) { ty.with_lane_bits(to) } else { ty })?;
            }
            Self::Shorten(from, to) => {
                retype(function, |ty| if ty.lanes() == from { ty.with_lanes(to) } else { ty })?
            }
        }
        Some(())
    }
}

/// The first place after `inst` for an ordinary instruction.
fn insertion_point(function: &Function, inst: Inst) -> Position {
    if function.opcode(inst).is(Traits::PHI) {
        function.after_phis(function.block_of(inst))
    } else {
        Position::After(inst)
    }
}

pub(super) fn define(
    function: &mut Function,
    at: Position,
    opcode: Opcode,
    ty: Ty,
    inputs: &[Operand],
) -> VReg {
    let reg = function.add_vreg(ty);
    function.insert(at, opcode, &[&[Operand::def(reg)], inputs].concat());
    reg
}

fn new_argument(function: &mut Function, ty: Ty) -> Option<VReg> {
    let convention = Convention::of(function.target());
    let passing = convention.passing(ty)?;
    let index = convention.first_free(function, passing.bank)?;
    let (inst, value) =
        convention.take_argument(function, Position::Start(function.entry()), passing, index);
    if passing.ty == ty {
        return Some(value);
    }
    // Where arguments are numbered, nothing may come between them.
    let opening = function
        .insts(function.entry())
        .take_while(|&other| is_leaf(function, other) && !function.opcode(other).is_generic());
    let at = Position::After(
        opening.filter(|&other| !function.has_effects(other)).last().unwrap_or(inst),
    );
    Some(define(function, at, Opcode::Trunc, ty, &[Operand::read(value)]))
}

fn return_after(function: &mut Function, inst: Inst, value: Option<VReg>) -> Option<()> {
    let (block, convention) = (function.block_of(inst), Convention::of(function.target()));
    let Position::After(last) = insertion_point(function, inst) else { return None };
    clear_ending(function, block);
    while let Some(later) = function.next_inst(last) {
        function.remove(later);
    }
    let mut values = value.into_iter().collect();
    for value in convention.take_unreturnable(function, &mut values) {
        let ty = function.ty(value);
        if !ty.bits().is_multiple_of(8) {
            return None;
        }
        let address = new_argument(function, function.target().pointer_ty())?;
        let store =
            function.append(block, Opcode::Store, &[Operand::read(value), Operand::read(address)]);
        function.set_mem_operands(store, &[MemOperand::new(AccessFlags::STORE, ty, 1)]);
    }
    convention.leave(function, block, values);
    Some(())
}
