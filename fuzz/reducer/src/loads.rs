//! Edits of generic loads that belong together, which no change of one instruction can shrink.

use mirdiff_mir::{Function, Inst, Int, Opcode, Operand, Position, Ty, VReg};

use super::generic::define;

#[derive(Clone, Copy, Debug)]
pub(super) enum Edit {
    /// Makes the load that this instruction extends do that itself.
    Extend(Inst),
    /// Makes this constant step the base, and moves the other steps from its base to match.
    Rebase(Inst),
    /// Keeps only two of the narrow loads that this `G_OR` puts together. Unless they are
    /// neighbours in the value, the second then reads just after the first.
    KeepPair(Inst, usize, usize),
}

pub(super) fn list(function: &Function) -> Vec<Edit> {
    let mut edits = Vec::new();
    for inst in function.all_insts() {
        match function.opcode(inst) {
            Opcode::ZExt | Opcode::SExt => edits.push(Edit::Extend(inst)),
            Opcode::PtrAdd => edits.push(Edit::Rebase(inst)),
            Opcode::Or => {
                let count = pieces(function, inst).map_or(0, |pieces| pieces.len());
                let pairs = (0..count).flat_map(|low| (0..count).map(move |high| (low, high)));
                let pairs = pairs.filter(|&(low, high)| count > 2 && low != high);
                edits.extend(pairs.map(|(low, high)| Edit::KeepPair(inst, low, high)));
            }
            _ => {}
        }
    }
    edits
}

impl Edit {
    pub fn anchor(&self) -> &Inst {
        let (Self::Extend(inst) | Self::Rebase(inst) | Self::KeepPair(inst, ..)) = self;
        inst
    }

    pub fn apply(self, function: &mut Function) -> Option<()> {
        let root = *self.anchor();
        let (result, input) = (reg(function, root, 0)?, reg(function, root, 1)?);
        let new = match self {
            Self::Extend(_) => {
                let load = def_of(function, input, Opcode::Load)?;
                let is_signed = function.opcode(root) == Opcode::SExt;
                let opcode = if is_signed { Opcode::SExtLoad } else { Opcode::ZExtLoad };
                reload(function, load, opcode, function.ty(result))
            }
            Self::Rebase(_) => {
                let origin = constant(function, reg(function, root, 2)?)?.unsigned();
                let users: Vec<_> = function.uses(input).map(|at| at.inst).collect();
                for step in users.into_iter().filter(|&step| step != root) {
                    let offset =
                        reg(function, step, 2).and_then(|offset| constant(function, offset));
                    if let (Some(old), Opcode::PtrAdd) = (offset, function.opcode(step)) {
                        let moved = Int::new(old.bits(), old.unsigned().wrapping_sub(origin));
                        let moved = new_constant(function, step, moved);
                        function.set_operand(step, 2, Operand::read(moved));
                    }
                }
                input
            }
            Self::KeepPair(_, low, high) => keep_pair(function, root, low, high)?,
        };
        function.replace_uses(result, new);
        Some(())
    }
}

fn keep_pair(function: &mut Function, root: Inst, low: usize, high: usize) -> Option<VReg> {
    let (pieces, are_neighbours) = (pieces(function, root)?, low + 1 == high);
    let (low, high) = (pieces.get(low)?.1, pieces.get(high)?.1);
    let (bits, whole) =
        (function.mem_operands(low).first()?.ty?.bits(), function.ty(reg(function, root, 0)?));
    let ty = (whole.is_scalar() && 2 * bits < whole.bits()).then(|| Ty::scalar(2 * bits))?;
    if !are_neighbours {
        let (base, step) =
            (reg(function, low, 1)?, Int::new(function.target().pointer_bits(), (bits / 8).into()));
        let inputs = [base, new_constant(function, high, step)].map(Operand::read);
        let next =
            define(function, Position::Before(high), Opcode::PtrAdd, function.ty(base), &inputs);
        function.set_operand(high, 1, Operand::read(next));
        function.mem_operands_mut(high).first_mut()?.base_align = 1;
    }
    let [low, high] =
        [low, high].map(|load| Operand::read(reload(function, load, Opcode::ZExtLoad, ty)));
    let (at, amount) =
        (Position::Before(root), new_constant(function, root, Int::new(2 * bits, bits.into())));
    let high = define(function, at, Opcode::Shl, ty, &[high, Operand::read(amount)]);
    let pair = define(function, at, Opcode::Or, ty, &[low, Operand::read(high)]);
    Some(define(function, at, Opcode::ZExt, whole, &[Operand::read(pair)]))
}

/// The loads under a small tree of `G_OR`, each with its shift, lowest first.
fn pieces(function: &Function, root: Inst) -> Option<Vec<(u128, Inst)>> {
    const MOST_NODES: usize = 32;
    let (mut pending, mut pieces) = (vec![reg(function, root, 0)?], Vec::new());
    for _ in 0..MOST_NODES {
        let Some(mut value) = pending.pop() else {
            pieces.sort_unstable();
            return Some(pieces);
        };
        if let Some(or) = def_of(function, value, Opcode::Or) {
            pending.extend([reg(function, or, 1)?, reg(function, or, 2)?]);
            continue;
        }
        let mut shift = 0;
        if let Some(shl) = def_of(function, value, Opcode::Shl) {
            (value, shift) =
                (reg(function, shl, 1)?, constant(function, reg(function, shl, 2)?)?.unsigned());
        }
        pieces.push((shift, def_of(function, value, Opcode::ZExtLoad)?));
    }
    None
}

/// The same access in the same place, with another opcode and result.
fn reload(function: &mut Function, load: Inst, opcode: Opcode, ty: Ty) -> VReg {
    let (copy, value) = (function.duplicate(load, Position::Before(load)), function.add_vreg(ty));
    function.set_opcode(copy, opcode);
    function.set_operand(copy, 0, Operand::def(value));
    value
}

fn new_constant(function: &mut Function, before: Inst, value: Int) -> VReg {
    let ty = Ty::scalar(value.bits());
    define(function, Position::Before(before), Opcode::Constant, ty, &[Operand::Int(value)])
}

fn reg(function: &Function, inst: Inst, index: usize) -> Option<VReg> {
    function.operands(inst).get(index)?.as_vreg()
}

fn def_of(function: &Function, reg: VReg, opcode: Opcode) -> Option<Inst> {
    Some(function.unique_def(reg)?.inst).filter(|&inst| function.opcode(inst) == opcode)
}

fn constant(function: &Function, reg: VReg) -> Option<Int> {
    match function.operands(def_of(function, reg, Opcode::Constant)?)[1] {
        Operand::Int(value) => Some(value),
        _ => None,
    }
}
