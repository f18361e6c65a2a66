//! Shapes of code that rules look for, and near misses of them.
//!
//! Most are one line of `patterns.txt`. A pattern is expanded from its root down: each operation
//! is told its result type and works out those of its inputs. Where that can't be done, as for an
//! extension to one bit, a plain value stands in. So every instance is valid whatever is drawn.
//!
//! Half of the instances are *bent*: at each node there is a small chance of another opcode,
//! another width, a neighbouring constant, a second user, or a copy or freeze in between. These
//! are the inputs on which a rule with a missing condition goes wrong.

mod grammar;
mod leaves;
mod memory;
mod operations;
mod regrouping;

use grammar::{Expr, GRAMMAR, Head, Name, Operation, Pattern, ResultKind};
use mirdiff_mir::{Opcode, Ty, VReg};
use smallvec::SmallVec;

use super::Builder;
use super::memory::Address;
use crate::Choose;

/// What a value is for, which decides what numbers and variables suit it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Int,
    Float,
    Divisor,
    Condition,
    /// A shift amount for a value of this width.
    Amount(u32),
    /// The size of a field or an access, within a value of this width.
    Size(u32),
    /// An index into this many lanes.
    Index(u32),
}

/// One expansion of a pattern.
struct Instance<'a, 'b> {
    b: &'a mut Builder<'b>,
    is_bent: bool,
    /// The lane type of what comparisons compare, and of what conversions convert.
    compared: Ty,
    /// Three widths in rising order. Casts step between them, so a cast and its inverse meet.
    widths: [u32; 3],
    /// The number of pieces in a merge, and the type of shift amounts if it is not the usual one.
    pieces: u32,
    amount_bits: Option<u32>,
    variables: SmallVec<[(Name, VReg); 4]>,
    numbers: SmallVec<[(Name, u128); 2]>,
    members: SmallVec<[(usize, Operation); 4]>,
    /// The index among the inputs of the nearest merge or build, and their count.
    position: Option<(u32, u32)>,
    /// What is left of the last unmerge, last piece first.
    spare_pieces: SmallVec<[VReg; 8]>,
    /// The last address used, and the bytes that it has room for.
    address: Option<(Address, u32)>,
    /// The instance's own values, kept out of scope so that its variables are not drawn from them.
    own: SmallVec<[VReg; 16]>,
    outer_scope: usize,
    depth: u32,
}

impl Builder<'_> {
    pub fn idiom(&mut self) {
        // Flags matter most where several instructions of one idiom have them.
        let usual_odds = self.swarm.flag_odds;
        if self.source.one_in(4) {
            self.swarm.flag_odds = 2;
        }
        match self.source.below(64) {
            60 => self.stepped_access(),
            61 => self.bulk_operation(),
            62 => self.assembled_load(),
            63 => self.scattered_store(),
            _ => {
                let index = self.source.bits(16) as usize % GRAMMAR.patterns.len();
                self.expand(&GRAMMAR.patterns[index]);
            }
        }
        self.swarm.flag_odds = usual_odds;
    }

    fn expand(&mut self, pattern: &Pattern) {
        let (mut ty, role) = match pattern.result {
            ResultKind::Int => (self.int_ty(), Role::Int),
            ResultKind::Scalar => (self.scalar_ty(), Role::Int),
            ResultKind::Bool => (self.maybe_vector(Ty::S1), Role::Int),
            ResultKind::Pointer => (self.pointer_ty(), Role::Int),
            ResultKind::Float => (self.float_ty(), Role::Float),
            ResultKind::Vector => (self.vector_ty(), Role::Int),
        };
        // Now and then a width from outside the swarm, as some rules need an odd or a huge one.
        let is_free =
            matches!(pattern.result, ResultKind::Int | ResultKind::Scalar) && !ty.is_vector();
        if is_free && self.source.one_in(12) {
            ty = Ty::scalar(self.source.pick(&[128, 128, 24, 48, 7, 2]));
        }
        let compared =
            if ty.lane() == Ty::S1 || ty.holds_pointers() { self.scalar_ty() } else { ty.lane() };

        let mut instance = Instance::new(self, compared);
        let results: SmallVec<[_; 3]> =
            pattern.statements.iter().map(|root| instance.value(root, ty, role)).collect();
        // Inner values mostly stay out of reach, as many rules want them to have one use.
        let (own, shares) = (instance.own, self.source.one_in(4));
        for value in own {
            if shares || self.function.uses(value).next().is_none() || results.contains(&value) {
                self.scope.push(value);
            }
        }
    }
}

impl<'a, 'b> Instance<'a, 'b> {
    /// How deep choices may nest before each takes its first alternative.
    const MAX_DEPTH: u32 = 4;

    fn new(b: &'a mut Builder<'b>, compared: Ty) -> Self {
        let bits = compared.lane_bits();
        let narrow = b.source.pick(&[bits / 2, bits / 2, 8, 16, 32, 1, bits - 1]);
        let wide = b.source.pick(&[2 * bits, 2 * bits, 32, 64, 64, 128, bits + 1]);
        let narrow = if narrow < bits { narrow } else { bits / 2 };
        let widths = [narrow, bits, if wide > bits { wide } else { 2 * bits }];
        Self {
            is_bent: b.source.one_in(2),
            compared,
            widths,
            pieces: b.source.pick(&[2, 2, 2, 4]),
            amount_bits: b.source.one_in(5).then(|| b.source.pick(&[64, 64, 32, 8])),
            variables: SmallVec::new(),
            numbers: SmallVec::new(),
            members: SmallVec::new(),
            position: None,
            spare_pieces: SmallVec::new(),
            address: None,
            own: SmallVec::new(),
            outer_scope: b.scope.len(),
            depth: 0,
            b,
        }
    }

    /// Whether to depart from the pattern here: one time in `n`, in a bent instance.
    fn bends(&mut self, n: usize) -> bool {
        self.is_bent && self.b.source.one_in(n)
    }

    fn value(&mut self, expr: &Expr, ty: Ty, role: Role) -> VReg {
        let value = match expr {
            Expr::Any => self.fresh(ty, role),
            Expr::Undef => self.b.plain(Opcode::Undef, ty, &[]),
            Expr::Variable(name) => self.variable(*name, ty, role),
            Expr::Number(number) => self.constant(*number, ty, role),
            Expr::Bind(name, expr) => {
                let value = self.value(expr, ty, role);
                self.variables.push((*name, value));
                value
            }
            Expr::Choice(choice) => {
                let alternatives = &GRAMMAR.choices[*choice];
                let is_deep = self.depth >= Self::MAX_DEPTH;
                let index = if is_deep { 0 } else { self.b.source.below(alternatives.len()) };
                self.depth += 1;
                let value = self.value(&alternatives[index], ty, role);
                self.depth -= 1;
                value
            }
            Expr::Apply(head, inputs) => {
                let operation = self.operation(*head);
                let value =
                    self.apply(operation, inputs, ty, role).unwrap_or_else(|| self.fresh(ty, role));
                self.obscured(value)
            }
        };
        self.own.extend(self.b.scope.drain(self.outer_scope..));
        value
    }

    fn operation(&mut self, head: Head) -> Operation {
        let (class, is_shared) = match head {
            Head::One(Operation::Opcode(opcode)) if self.bends(24) => {
                return Operation::Opcode(self.sibling(opcode));
            }
            Head::One(operation) => return operation,
            Head::Class(class) => (class, !self.bends(8)),
            Head::AnyOf(class) => (class, false),
        };
        if is_shared && let Some(member) = lookup(&self.members, class) {
            return member;
        }
        let member = self.b.source.pick(&GRAMMAR.classes[class]);
        if is_shared {
            self.members.push((class, member));
        }
        member
    }

    /// An opcode that takes the same operands.
    fn sibling(&mut self, opcode: Opcode) -> Opcode {
        let is_like =
            |other: &Opcode| opcode.is_generic() && other.desc().shape == opcode.desc().shape;
        let siblings: SmallVec<[_; 32]> = Opcode::SHARED.iter().copied().filter(is_like).collect();
        if siblings.is_empty() { opcode } else { self.b.source.pick(&siblings) }
    }

    /// Mostly `value` as it is. Else it gets another user, or something to look through.
    fn obscured(&mut self, value: VReg) -> VReg {
        if !self.bends(10) {
            return value;
        }
        let ty = self.b.ty(value);
        match self.b.source.pick(&[None, None, Some(Opcode::Copy), Some(Opcode::Freeze)]) {
            Some(opcode) => return self.b.plain(opcode, ty, &[value]),
            None => self.b.store_to_out(value),
        }
        value
    }

    /// `ty` with the next width down, if there is one.
    fn narrower(&mut self, ty: Ty) -> Option<Ty> {
        let bits = ty.lane_bits();
        let next = self.widths.into_iter().rfind(|&width| width < bits).unwrap_or(bits / 2);
        let next = if bits > 1 && self.bends(6) { self.b.source.range(1, bits - 1) } else { next };
        (next > 0).then(|| ty.with_lane_bits(next))
    }

    fn wider(&mut self, ty: Ty) -> Option<Ty> {
        let bits = ty.lane_bits();
        let next = self.widths.into_iter().find(|&width| width > bits).unwrap_or(2 * bits);
        let next = if self.bends(6) { bits + self.b.source.pick(&[1, 8, 32, bits]) } else { next };
        (bits < Ty::MAX_BITS).then(|| ty.with_lane_bits(next.min(Ty::MAX_BITS)))
    }
}

fn lookup<T: Copy>(entries: &[(usize, T)], wanted: usize) -> Option<T> {
    entries.iter().find(|&&(key, _)| key == wanted).map(|&(_, value)| value)
}
