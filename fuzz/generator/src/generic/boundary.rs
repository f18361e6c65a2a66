//! Where values enter and leave: arguments, calls and returns.

use mirdiff_mir::{Function, Inst, Opcode, Operand, Position, Target, Ty, VReg};
use smallvec::SmallVec;

use super::Builder;
use crate::convention::{Convention, Values};
use crate::source::Choose;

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

    pub fn has_room(&self, target: Target, ty: Ty) -> bool {
        let convention = Convention::of(target);
        convention
            .passing(ty)
            .is_some_and(|passing| self.taken[passing.bank] < convention.room(passing.bank))
    }
}

impl Builder<'_> {
    /// A value that the inputs decide: a new argument if there is room, else something made of one.
    pub fn argument(&mut self, ty: Ty) -> VReg {
        let target = self.recipe.target;
        let convention = Convention::of(target);
        if let Some(passing) =
            convention.passing(ty).filter(|_| self.arguments.has_room(target, ty))
        {
            let (at, index) =
                (self.arguments.end(&self.function), self.arguments.taken[passing.bank]);
            self.arguments.taken[passing.bank] += 1;
            let (mut inst, mut value) =
                convention.take_argument(&mut self.function, at, passing, index);
            if passing.ty != ty {
                self.arguments.values.push(value);
                let wide = std::mem::replace(&mut value, self.function.add_vreg(ty));
                inst = self.function.insert(
                    Position::After(inst),
                    Opcode::Trunc,
                    &[Operand::def(value), Operand::read(wide)],
                );
            }
            self.arguments.values.push(value);
            self.arguments.last = Some(inst);
            return value;
        }
        if ty.is_vector() {
            let lanes: SmallVec<[_; 8]> = (0..ty.lanes()).map(|_| self.solid(ty.lane())).collect();
            return self.plain(Opcode::BuildVector, ty, &lanes);
        }
        if ty.bits() > 64 {
            let halves = [self.solid(Ty::S64), self.solid(Ty::S64)];
            let whole = self.plain(Opcode::Merge, Ty::S128, &halves);
            return self.resized(whole, ty);
        }
        // The registers are all taken, so there are arguments to choose from.
        let is_number = |value: &VReg| !self.function.ty(*value).is_vector();
        let candidates: Values = self.arguments.values.iter().copied().filter(is_number).collect();
        let mut value = self.source.pick(&candidates);
        if self.ty(value).is_pointer() {
            value = self.plain(Opcode::PtrToInt, target.index_ty(), &[value]);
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
            values.push(if self.source.one_in(3) {
                self.base(true).pointer
            } else {
                self.value(ty)
            });
        }
        let (callee, ty) =
            (self.source.pick(&self.world.callees), self.source.pick(&[Ty::S32, Ty::S64]));
        let result = Convention::of(self.recipe.target).call(
            &mut self.function,
            self.block,
            callee,
            values,
            ty,
        );
        self.scope.push(result);
    }

    /// The values from `scope[first..]` that nothing reads, and now and then one that something does.
    pub fn unseen_values(&mut self, first: usize) -> Values {
        let mut unseen = Values::new();
        for index in first..self.scope.len() {
            let value = self.scope[index];
            // Dead code, and a second use, are both things that a rule must not trip over.
            let is_shown = match self.function.uses(value).next() {
                None => !self.source.one_in(32),
                Some(_) => self.source.one_in(24),
            };
            if is_shown && !self.is_constant(value) {
                unseen.push(value);
            }
        }
        unseen
    }

    /// Returns, showing the values that nothing reads.
    pub fn leave(&mut self) {
        let convention = Convention::of(self.recipe.target);
        let mut values = self.unseen_values(0);
        let stored = if convention.has_signatures() && self.returns_early {
            std::mem::take(&mut values)
        } else {
            convention.take_unreturnable(&self.function, &mut values)
        };
        stored.into_iter().for_each(|value| self.store_to_out(value));
        convention.leave(&mut self.function, self.block, values);
    }
}
