//! What an original function promises, and so what new code may promise too.
//!
//! New code is taken at its word, to the worst effect. That is harmless where the original gave the same
//! leave, since its result is then left open. But a pass moves, copies and merges some promises in too many
//! right ways to follow each, so those count only if the whole function lacked them.

use mirdiff_mir::{AccessFlags, Function, InstFlags, Opcode, Ordering, RegMask, Shape};
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub(crate) struct Promises {
    /// The fast-math flags that new code may have to no effect.
    harmless: InstFlags,
    /// The inexact flags that allow some rewrite of a sum or a product in this function.
    for_sums: InstFlags,
    pub has_invariant_loads: bool,
    pub has_dereferenceable_loads: bool,
    pub acquires: bool,
    /// A volatile `memcpy` or the like may become any run of volatile accesses.
    pub has_volatile_bulk: bool,
    /// For each callee, by address, the mask of all its calls. `None` where they differ.
    masks: SmallVec<[(Option<u64>, Option<RegMask>); 4]>,
}

fn is_sum_or_product(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::FAdd | Opcode::FSub | Opcode::FMul | Opcode::Fma)
}

/// Whether a result is exact whatever its flags, since there is no arithmetic in it.
fn is_always_exact(opcode: Opcode) -> bool {
    matches!(opcode, Opcode::FNeg | Opcode::FAbs | Opcode::FCopySign)
        || matches!(opcode.desc().shape, Some(Shape::Select | Shape::FloatCompare | Shape::Phi))
}

impl Promises {
    pub fn of(function: &Function) -> Self {
        let mut promises = Self {
            for_sums: InstFlags::REASSOC,
            has_dereferenceable_loads: function.context.has_dereferenceable_pointers(),
            ..Self::default()
        };
        let (mut multiplies, mut adds) = (false, false);
        let mut flagged = SmallVec::<[_; 8]>::new();
        for inst in function.all_insts() {
            let (opcode, flags) = (function.opcode(inst), function.flags(inst));
            promises.harmless |= flags & InstFlags::NSZ;
            promises.acquires |= opcode == Opcode::Fence;
            for mem in function.mem_operands(inst) {
                promises.has_invariant_loads |= mem.flags.contains(AccessFlags::INVARIANT);
                promises.has_dereferenceable_loads |=
                    mem.flags.contains(AccessFlags::DEREFERENCEABLE);
                promises.has_volatile_bulk |= mem.flags.contains(AccessFlags::VOLATILE)
                    && matches!(
                        opcode.desc().shape,
                        Some(
                            Shape::MemCopy
                                | Shape::MemCopyInline
                                | Shape::MemSet
                                | Shape::MemSetInline
                                | Shape::MemZero
                        )
                    );
                promises.acquires |= mem.ordering >= Some(Ordering::Acquire);
            }
            multiplies |= matches!(opcode, Opcode::FMul | Opcode::Fma);
            if flags.intersects(InstFlags::INEXACT) {
                flagged.push((opcode, flags & InstFlags::INEXACT));
                adds |= matches!(opcode, Opcode::FAdd | Opcode::FSub | Opcode::Fma);
                // A sum or a product may be rewritten along with a quotient, a root and the like.
                if !is_sum_or_product(opcode) && !is_always_exact(opcode) {
                    promises.for_sums = InstFlags::INEXACT;
                }
            }
        }
        if multiplies && adds {
            promises.for_sums |= InstFlags::CONTRACT;
        }
        // A flag that leaves no bit open here may still be copied to where it would.
        for (opcode, flags) in flagged {
            if !opcode.is_generic()
                || is_always_exact(opcode)
                || (flags & promises.usable(opcode)).is_empty()
            {
                promises.harmless |= flags;
            }
        }
        promises
    }

    /// The inexact flags that allow some rewrite of `opcode`.
    fn usable(&self, opcode: Opcode) -> InstFlags {
        if is_sum_or_product(opcode) || is_always_exact(opcode) {
            self.for_sums
        } else {
            InstFlags::INEXACT
        }
    }

    /// The fast-math flags that have an effect: in the original, to leave bits of a result open, and in
    /// new code, to get them wrong.
    pub fn in_effect(&self, opcode: Opcode, flags: InstFlags, is_original: bool) -> InstFlags {
        flags - if is_original { InstFlags::INEXACT - self.usable(opcode) } else { self.harmless }
    }

    /// The mask to go by for a call. That of the original says what the callee really keeps.
    pub fn mask(
        &mut self,
        callee: Option<u64>,
        own: Option<RegMask>,
        is_original: bool,
    ) -> Option<RegMask> {
        let known = self.masks.iter_mut().find(|(known, _)| *known == callee);
        match known {
            Some((_, mask)) if !is_original => return mask.or(own),
            Some((_, mask)) if *mask != own => *mask = None,
            None if is_original => self.masks.push((callee, own)),
            _ => {}
        }
        own
    }
}
