//! Where values enter and leave: arguments, calls and returns.

use mirdiff_mir::{Function, Inst, Opcode, Operand, Position, Ty, VReg};
use smallvec::SmallVec;

use super::{Builder, Generic};
use crate::Choose;
use crate::convention::{Convention, Passing, Values};
use crate::flow::Nested;

/// The function's arguments, which are added as the code wants them.
#[derive(Default)]
pub(super) struct Arguments {
    pub values: Values,
    /// The last of the instructions that open the entry block.
    pub last: Option<Inst>,
    taken: [usize; 2],
}

impl Arguments {
    /// The end of the instructions that open the entry block, from where all code is dominated.
    pub fn end(&self, function: &Function) -> Position {
        self.last.map_or(Position::Start(function.entry()), Position::After)
    }
}

impl Builder<'_> {
    fn convention(&self) -> &'static Convention {
        Convention::of(self.recipe.target)
    }

    /// How a new argument of type `ty` would travel, if there is room for one.
    pub fn next_argument(&self, ty: Ty) -> Option<Passing> {
        let (convention, taken) = (self.convention(), self.code.arguments.taken);
        convention.passing(ty).filter(|passing| taken[passing.bank] < convention.room(passing.bank))
    }

    /// A value that the inputs decide: a new argument if there is room, else something made of one.
    pub fn argument(&mut self, ty: Ty) -> VReg {
        if let Some(passing) = self.next_argument(ty) {
            let convention = self.convention();
            let (arguments, function) = (&mut self.code.arguments, &mut self.function);
            let (at, index) = (arguments.end(function), arguments.taken[passing.bank]);
            arguments.taken[passing.bank] += 1;
            let (mut inst, mut value) = convention.take_argument(function, at, passing, index);
            if passing.ty != ty {
                arguments.values.push(value);
                let wide = std::mem::replace(&mut value, function.add_vreg(ty));
                let operands = [Operand::def(value), Operand::read(wide)];
                inst = function.insert(Position::After(inst), Opcode::Trunc, &operands);
            }
            arguments.values.push(value);
            arguments.last = Some(inst);
            return value;
        }
        if ty.is_vector() {
            let lanes: SmallVec<[_; 8]> =
                (0..ty.lanes()).map(|_| self.defined(ty.lane())).collect();
            return self.plain(Opcode::BuildVector, ty, &lanes);
        }
        if ty.bits() > 64 {
            let halves = [self.defined(Ty::S64), self.defined(Ty::S64)];
            let whole = self.plain(Opcode::Merge, Ty::S128, &halves);
            return self.resized(whole, ty);
        }
        // The registers are all taken, so there are arguments to choose from.
        let is_number = |value: &VReg| !self.function.ty(*value).is_vector();
        let candidates: Values =
            self.code.arguments.values.iter().copied().filter(is_number).collect();
        let mut value = self.source.pick(&candidates);
        if self.ty(value).is_pointer() {
            value = self.plain(Opcode::PtrToInt, self.index_ty(), &[value]);
        }
        if ty.is_pointer() {
            self.plain(Opcode::IntToPtr, ty, &[value])
        } else {
            self.resized(value, ty)
        }
    }

    pub fn call(&mut self) {
        let mut values = Values::new();
        for _ in 0..self.source.range(0, 2) {
            let ty = self.scalar_ty();
            let is_pointer = self.source.one_in(3);
            values.push(if is_pointer { self.base(true).pointer } else { self.value(ty) });
        }
        let (callee, ty) =
            (self.source.pick(&self.world.callees), self.source.pick(&[Ty::S32, Ty::S64]));
        let result = self.convention().call(&mut self.function, self.block, callee, values, ty);
        self.scope.push(result);
    }

    /// Returns the values that nothing reads, and stores those that it can't.
    pub fn leave(&mut self) {
        let convention = self.convention();
        let mut values = Generic::unread(self, 0);
        let stored = if convention.has_signatures() && self.code.returns_early {
            std::mem::take(&mut values)
        } else {
            convention.take_unreturnable(&self.function, &mut values)
        };
        Generic::store(self, &stored);
        convention.leave(&mut self.function, self.block, values);
    }
}
