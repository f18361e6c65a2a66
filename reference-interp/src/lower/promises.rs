//! What an original function promises, and so what new code may promise too.
//!
//! A pass moves, copies and merges flags in too many right ways to follow each. But it can't make up one
//! that the whole function lacked. Such a flag is taken at its word in new code, to the worst effect.

use mirdiff_mir::{AccessFlags, Function, InstFlags, Opcode, RegMask, Shape};
use smallvec::SmallVec;

#[derive(Clone, Default)]
pub(crate) struct Promises {
    /// Those that any instruction has.
    flags: InstFlags,
    /// Those of the inexact flags that allow some rewrite of this function's operations.
    usable: InstFlags,
    pub has_invariant_loads: bool,
    pub has_alias_metadata: bool,
    /// For each callee, by address, the mask of all its calls. `None` where they differ.
    masks: SmallVec<[(Option<u64>, Option<RegMask>); 4]>,
}

impl Promises {
    pub fn of(function: &Function) -> Self {
        let mut promises = Self { usable: InstFlags::REASSOC, ..Self::default() };
        let (mut multiplies, mut adds) = (false, false);
        for inst in function.all_insts() {
            let (opcode, flags) = (function.opcode(inst), function.flags(inst));
            promises.flags |= flags;
            for mem in function.mem_operands(inst) {
                promises.has_invariant_loads |= mem.flags.contains(AccessFlags::INVARIANT);
                promises.has_alias_metadata |= mem.metadata.is_some();
            }
            if !flags.intersects(InstFlags::INEXACT) && opcode != Opcode::FMul {
                continue;
            }
            match opcode {
                Opcode::FAdd | Opcode::FSub => adds = true,
                Opcode::FMul => multiplies = true,
                // These are exact whatever their flags, or have no arithmetic.
                Opcode::FNeg | Opcode::FAbs | Opcode::FCopySign => {}
                _ if matches!(
                    opcode.desc().shape,
                    Some(Shape::Select | Shape::FloatCompare | Shape::Phi)
                ) => {}
                _ => promises.usable = InstFlags::INEXACT,
            }
        }
        if multiplies && adds {
            promises.usable |= InstFlags::CONTRACT;
        }
        promises
    }

    /// The fast-math flags that have an effect: in the original, to leave bits of a result open, and in
    /// new code, to get them wrong.
    pub fn in_effect(&self, flags: InstFlags, is_original: bool) -> InstFlags {
        let idle = if is_original {
            InstFlags::INEXACT - self.usable
        } else {
            self.flags & (InstFlags::INEXACT | InstFlags::NSZ)
        };
        flags - idle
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
