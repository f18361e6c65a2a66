//! Shapes of code that rules look for.

use mirdiff_mir::Opcode;

use super::Builder;
use crate::source::Choose;

impl Builder<'_> {
    /// Two operations with constants, one on the other's result.
    pub fn idiom(&mut self) {
        use Opcode::*;
        let ty = self.int_ty();
        let mut value = self.variable(ty);
        let first = self.source.pick(&[Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr]);
        let second = self.source.pick(&[first, first, And, Or, Shl, LShr, AShr]);
        for opcode in [first, second] {
            let operand = if matches!(opcode, Shl | LShr | AShr) {
                self.amount(ty)
            } else {
                self.any_constant(ty)
            };
            value = self.op(opcode, ty, &[value, operand]);
        }
    }
}
