//! Counts the top bits that are equal, even where their value is unknown.

use mirdiff_mir::{Opcode::*, VReg};

use super::{MAX_VISITS, Query};
use crate::bits::below;
use crate::node::{Matchers, Node};

impl Query<'_> {
    pub(super) fn sign_bits(&mut self, reg: VReg) -> u32 {
        let copies = self.visit(reg, Self::sign_transfer).unwrap_or(1);
        let known = self.bits(reg);
        copies.max(known.leading_zeros()).max((!known).leading_zeros()).clamp(1, known.width)
    }

    /// The count may exceed the width, or be 0.
    fn sign_transfer(&mut self, node: &Node) -> Option<u32> {
        let (function, width) = (self.function, node.width());
        let Node { a, b, c, .. } = *node;
        Some(match node.op {
            Copy | ExtractLane => self.sign_bits(a),
            SExt | Trunc => (self.sign_bits(a) + width).checked_sub(function.ty(a).lane_bits())?,
            SExtInReg | AssertSext => self.sign_bits(a).max(width - function.immediate(node)? + 1),
            SExtLoad => width - self.loaded_bits(node)? + 1,
            AShr => self.sign_bits(a) + below(self.bits(b).min(), width)?,
            Shl => self.sign_bits(a).checked_sub(below(self.bits(b).max(), width)?)?,
            Sbfx => width - self.field_bits(node)? + 1,
            Shuffle if function.shuffle_mask(node)?.contains(&-1) => return None,
            And | Or | Xor | SMin | SMax | UMin | UMax | Shuffle | InsertLane => {
                self.sign_bits(a).min(self.sign_bits(b))
            }
            // A carry can take one away.
            Add | Sub => self.sign_bits(a).min(self.sign_bits(b)) - 1,
            Mul => (self.sign_bits(a) + self.sign_bits(b)).checked_sub(width + 1)?,
            Select => self.sign_bits(b).min(self.sign_bits(c)),
            Phi | BuildVector | Concat
                if function.operands(node.inst).len() < MAX_VISITS as usize =>
            {
                function.inputs(node.inst).map(|input| self.sign_bits(input)).min()?
            }
            ICmp | FCmp if node.ty.is_vector() => width,
            SCmp | UCmp => width - 1,
            _ => return None,
        })
    }
}
