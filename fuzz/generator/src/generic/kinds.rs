//! Turns `s32` into `i32` and `f32`, for the releases that tell them apart.
//!
//! A value has the kind that its instruction gives it. Where a reader needs the other kind, it reads
//! a `G_BITCAST` that follows the def.

use cranelift_entity::SecondaryMap;
use mirdiff_mir::ScalarKind::{Any, Float, Int};
use mirdiff_mir::{
    Function, Inst, Opcode, Operand, OperandKind, Position, Reg, ScalarKind, Shape, Traits, VReg,
    VRegData,
};

pub(super) fn assign(function: &mut Function) {
    let insts: Vec<_> = function.all_insts().collect();
    for &inst in &insts {
        for index in 0..function.def_count(inst) {
            if let Some(reg) = scalar(function, inst, index) {
                let kind = wanted(function, inst, index);
                function.vreg_mut(reg).kind = if kind == Any { Int } else { kind };
            }
        }
    }
    let mut casts = SecondaryMap::<VReg, Option<VReg>>::new();
    for &inst in &insts {
        for index in function.def_count(inst)..function.operands(inst).len() {
            let Some(reg) = scalar(function, inst, index) else { continue };
            let kind = wanted(function, inst, index);
            if !kind.matches(function.vreg(reg).kind) {
                let cast = *casts[reg].get_or_insert_with(|| cast(function, reg, kind));
                function.edit_reg(inst, index, |operand| operand.reg = Reg::Virtual(cast));
            }
        }
        let value = if function.opcode(inst) == Opcode::IndexedStore { 1 } else { 0 };
        if let Some(value) = scalar(function, inst, value)
            && let kind = function.vreg(value).kind
            && let [mem] = function.mem_operands_mut(inst)
        {
            mem.kind = kind;
        }
    }
}

/// The register of an operand, if it holds numbers.
fn scalar(function: &Function, inst: Inst, index: usize) -> Option<VReg> {
    let reg = function.operands(inst).get(index)?.as_vreg()?;
    (!function.vreg(reg).ty?.holds_pointers()).then_some(reg)
}

/// The kind that an operand must have. `Any` if either will do.
fn wanted(function: &Function, inst: Inst, index: usize) -> ScalarKind {
    use Opcode::*;
    use Shape as S;
    let (opcode, defs) = (function.opcode(inst), function.def_count(inst));
    let desc = opcode.desc();
    let is_like_first = desc.operand_kind(defs, index) == Some(OperandKind::Typed(0));
    let float_if = |is_float| if is_float { Float } else { Int };
    // An instruction that only moves values has the kind of its first, if that is known by then.
    let moved = |first: usize| {
        let result = if index == 0 { None } else { scalar(function, inst, 0) };
        let model = result.or(scalar(function, inst, first));
        float_if(model.is_some_and(|reg| function.vreg(reg).kind == Float))
    };
    match desc.shape {
        None if opcode == Copy && function.operands(inst)[0].as_vreg().is_some() => moved(1),
        None | Some(S::Bitcast | S::Store) => Any,
        Some(S::Phi | S::Identity | S::BuildVector | S::Concat | S::Shuffle) => moved(1),
        Some(S::Select) if is_like_first => moved(2),
        Some(S::ExtractLane) if index < 2 => moved(1),
        Some(S::InsertLane) if index < 3 => moved(1),
        Some(S::FloatConstant | S::FloatUnary | S::FloatBinary | S::FloatTernary) => Float,
        Some(S::CopySign | S::FloatExtend | S::FloatTruncate | S::FloatReduce) => Float,
        Some(S::OrderedReduce | S::FloatExtendingLoad | S::FloatTruncatingStore) => Float,
        Some(S::FloatScale | S::IntToFloat) => float_if(is_like_first),
        Some(S::FloatCompare | S::FloatClass | S::FloatToInt) => float_if(!is_like_first),
        _ => match opcode {
            AtomicFAdd | AtomicFSub | AtomicFMax | AtomicFMin | AtomicFMaximum | AtomicFMinimum => {
                Float
            }
            AtomicFMaximumNum | AtomicFMinimumNum => Float,
            _ => Int,
        },
    }
}

fn cast(function: &mut Function, reg: VReg, kind: ScalarKind) -> VReg {
    let def = function.unique_def(reg).expect("generic code is in SSA form").inst;
    let at = if function.opcode(def).is(Traits::PHI) {
        function.after_phis(function.block_of(def))
    } else {
        Position::After(def)
    };
    let cast = function.add_vreg(VRegData { kind, ..function.ty(reg).into() });
    function.insert(at, Opcode::Bitcast, &[Operand::def(cast), Operand::read(reg)]);
    cast
}
