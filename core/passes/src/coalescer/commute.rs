//! `a = op a, b` ... `b = COPY a` becomes `b = op b, a`, and the copy goes.

use mirdiff_mir::{Inst, OperandRef, RegOperand, VReg};
use smallvec::SmallVec;

use super::{Coalescer, Fault, Rule};
use crate::analysis::Value;

type Readers = SmallVec<[OperandRef; 8]>;

impl Coalescer<'_, '_> {
    pub(super) fn commute_def(&mut self, copy: Inst, b: VReg, a: VReg) -> bool {
        let Some((op, value)) = self.commutable_def(copy, b, a) else { return false };
        let code = &mut self.code;
        if !code.afford(code.weight(a) + code.weight(b)) {
            return false;
        }
        let Some(class) = code.regs.common_subclass(code.class(a), code.class(b)) else {
            return false;
        };
        let Some(readers) = self.movable_readers(a, value) else { return false };
        let is_free = self.is_free_for(b, copy, a, value) || self.planted(Fault::CommuteOverlap);
        let feeds_phi = self.feeds_phi(a, value) && !self.planted(Fault::CommuteIntoPhi);
        if !is_free || feeds_phi || !self.begin(Rule::CommuteDef) {
            return false;
        }
        let code = &mut self.code;
        code.drop_stale_debug_uses(b);
        code.f.commute(op);
        code.retarget(OperandRef { inst: op, index: 0 }, b);
        readers.into_iter().for_each(|at| code.retarget(at, b));
        code.remove(copy);
        code.f.vreg_mut(b).class = Some(class);
        code.recompute(a);
        code.recompute(b);
        true
    }

    /// The value that `copy` reads and its def, if commuting that would tie it to `b`.
    fn commutable_def(&self, copy: Inst, b: VReg, a: VReg) -> Option<(Inst, Value)> {
        let (code, f) = (&self.code, &*self.code.f);
        let value = code.range(a).value_into(code.slot(copy))?;
        let op = code.range(a).def(value).inst?;
        let (first, second) = f.commutable(op)?;
        let (_, tied) = f.ties(op).find(|&(def, _)| def == 0)?;
        let free = [(first, second), (second, first)].into_iter().find(|pair| pair.0 == tied)?.1;
        let [result, input] = [0, free].map(|index| f.operands(op)[index].as_reg());
        let (result, input) = (result?, input?);
        let is_whole = result.sub.is_none() && input.sub.is_none()
            || result.sub == input.sub && self.planted(Fault::CommutePartialDef);
        let defs = |reg| code.operands_of(op, reg).filter(|operand| operand.is_def()).count();
        let fits = result.vreg() == Some(a) && input.vreg() == Some(b) && input.reads();
        let b_dies = code.range(b).value_out_of(code.slot(op)).is_none();
        let is_early = code.range(a).def(value).slot.is_early();
        (fits && is_whole && b_dies && !is_early && defs(a) == 1 && defs(b) == 0)
            .then_some((op, value))
    }

    /// The operands that read `value`, unless one of them needs it to stay in `a`.
    fn movable_readers(&self, a: VReg, value: Value) -> Option<Readers> {
        let (code, f) = (&self.code, &*self.code.f);
        let finds_value =
            |at: &OperandRef| code.range(a).value_into(code.slot(at.inst)) == Some(value);
        let mut redefs = f.defs(a).filter(finds_value).map(|at| code.operand(at));
        if redefs.any(RegOperand::reads) && !self.planted(Fault::CommutePartialRedef) {
            return None;
        }
        let is_tied = |at: OperandRef| f.ties(at.inst).any(|(_, read)| read == at.index);
        f.uses(a).filter(finds_value).map(|at| (!is_tied(at)).then_some(at)).collect()
    }

    /// Whether `b` holds nothing but the result of `copy` while `value` of `a` is live.
    fn is_free_for(&self, b: VReg, copy: Inst, a: VReg, value: Value) -> bool {
        let (of_a, of_b) = (self.code.range(a), self.code.range(b));
        let copied = of_b.value_defined_at(self.code.slot(copy));
        of_a.segments().filter(|segment| segment.value == value).all(|segment| {
            of_b.overlapping(segment.start..segment.end).all(|other| Some(other.value) == copied)
        })
    }

    fn feeds_phi(&self, reg: VReg, value: Value) -> bool {
        let (live, f, range) = (&self.code.live, &*self.code.f, self.code.range(reg));
        let phis = range.values().map(|value| range.def(value)).filter(|def| def.inst.is_none());
        phis.flat_map(|phi| live.cfg.predecessors(live.slots.block_at(f, phi.slot)))
            .any(|&from| range.value_before(live.slots.span(f, from).end) == Some(value))
    }
}
