//! The variables in scope, and the choice of inputs and results among them.

use mirdiff_mir::targets::wasm::{IntBinary, Op, ValType};
use mirdiff_mir::{Operand, RegFlags, RegOperand, VReg};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::at_i32;
use crate::Choose;

pub(super) const MAX_INDEX: u32 = 8;

/// What a variable holds after every one of its defs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Data(ValType),
    /// Data that may have undefined bits, and so must not decide a branch, an address or a trap.
    MaybeUndefined(ValType),
    /// An `i32` of at most [`MAX_INDEX`].
    Index,
    /// An address at most [`MAX_INDEX`] into a buffer.
    Pointer,
}

impl Kind {
    pub fn ty(self) -> ValType {
        match self {
            Self::Data(ty) | Self::MaybeUndefined(ty) => ty,
            Self::Index | Self::Pointer => ValType::I32,
        }
    }

    /// Whether a value of kind `other` will do.
    pub fn accepts(self, other: Self) -> bool {
        match (self, other) {
            (Self::Data(ty) | Self::MaybeUndefined(ty), Self::Data(_) | Self::Index) => {
                ty == other.ty()
            }
            _ => self == other,
        }
    }
}

/// A register that is defined on every path to the current point.
#[derive(Clone, Copy)]
pub(super) struct Variable {
    pub reg: VReg,
    pub kind: Kind,
    /// Whether nothing has read its latest value.
    pub is_unread: bool,
    /// How many defs it has had.
    pub defs: u8,
}

impl Builder<'_> {
    pub fn ty(&self, reg: VReg) -> ValType {
        ValType::of_vreg(&self.function, reg).expect("every register has a class")
    }

    /// A new variable, which the caller must define at once.
    pub fn declare(&mut self, kind: Kind) -> VReg {
        let reg = self.function.add_vreg(kind.ty().class());
        self.adopt(reg, kind);
        reg
    }

    pub fn adopt(&mut self, reg: VReg, kind: Kind) {
        self.scope.push(Variable { reg, kind, is_unread: true, defs: 1 });
    }

    /// Notes a new def of the variable at this position in `scope`.
    pub fn overwrite(&mut self, position: usize) -> VReg {
        let variable = &mut self.scope[position];
        (variable.is_unread, variable.defs) = (true, variable.defs.wrapping_add(1));
        variable.reg
    }

    /// A variable for a result of `kind`: a new one, or an old one that is not among `taken`.
    pub fn destination(&mut self, kind: Kind, taken: &[Operand]) -> VReg {
        let fits = |variable: &Variable| {
            variable.kind.accepts(kind) && !taken.contains(&Operand::def(variable.reg))
        };
        let overwrites = self.source.below(8) < self.swarm.overwrites;
        // Overwriting a value that nothing has read makes dead code, which a little of is enough.
        let spares_unread = !self.source.one_in(6);
        let can_go = |variable: &Variable| fits(variable) && !(spares_unread && variable.is_unread);
        if overwrites && let Some(position) = self.find(can_go) {
            return self.overwrite(position);
        }
        self.declare(kind)
    }

    /// Variables for the results of one instruction. Now and then nothing will read a later one.
    pub fn destinations(&mut self, kinds: impl Iterator<Item = Kind>) -> SmallVec<[Operand; 8]> {
        let mut results = SmallVec::new();
        for kind in kinds {
            let reg = self.destination(kind, &results);
            if !results.is_empty() && self.source.one_in(4) {
                self.mark_read(reg);
            }
            results.push(Operand::def(reg));
        }
        results
    }

    /// The position in `scope` of some variable that is `wanted`. Recent ones are likelier.
    pub fn find(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<usize> {
        let reach = if self.source.one_in(2) { 16 } else { 3 };
        let mut fitting = (0..self.scope.len()).rev().filter(|&index| wanted(&self.scope[index]));
        let count = fitting.clone().take(reach).count();
        if count == 0 { None } else { fitting.nth(self.source.below(count)) }
    }

    pub fn mark_read(&mut self, reg: VReg) -> Kind {
        let position = self.scope.iter().rposition(|other| other.reg == reg).expect("in scope");
        (self.code.last_input, self.scope[position].is_unread) = (position, false);
        self.scope[position].kind
    }

    /// Chooses or computes a variable that `kind` accepts, for the caller to read.
    pub fn variable(&mut self, kind: Kind) -> VReg {
        let fits = |variable: &Variable| kind.accepts(variable.kind);
        let is_unread = |variable: &Variable| variable.is_unread && fits(variable);
        // Neighbours in the scope are often the results of one instruction.
        let next = self.code.last_input + 1;
        let position = match self.source.below(16) {
            0..=2 if self.scope.get(next).is_some_and(fits) => Some(next),
            0..=9 => self.find(is_unread).or_else(|| self.find(fits)),
            10..=12 => self.find(fits),
            _ => None,
        };
        let reg = position.map(|found| self.scope[found].reg).unwrap_or_else(|| self.produce(kind));
        self.mark_read(reg);
        reg
    }

    /// An input that `kind` accepts, which may be `undef`, and what kind it is.
    pub fn input_of_kind(&mut self, kind: Kind) -> (Operand, Kind) {
        if let Kind::MaybeUndefined(ty) = kind
            && self.swarm.undefined != 0
            && self.source.one_in(16)
        {
            let reg = self.function.add_vreg(ty.class());
            return (Operand::Reg(RegOperand::new(reg, RegFlags::UNDEF)), kind);
        }
        (Operand::read(self.variable(kind)), self.scope[self.code.last_input].kind)
    }

    pub fn input(&mut self, kind: Kind) -> Operand {
        self.input_of_kind(kind).0
    }

    /// Emits code for a value that `kind` accepts. It goes to a new variable, so that inputs
    /// chosen before it keep their values and their kinds.
    fn produce(&mut self, kind: Kind) -> VReg {
        let overwrites = std::mem::take(&mut self.swarm.overwrites);
        self.code.depth += 1;
        let is_leaf = self.code.depth > 2 || self.source.one_in(2);
        let reg = match kind {
            Kind::Index | Kind::Pointer => self.address_part(kind, is_leaf),
            _ if is_leaf => self.any_constant(kind.ty()),
            Kind::MaybeUndefined(ty) if self.swarm.types.contains(&ty) => self.compute(ty),
            _ => self.load(kind.ty()),
        };
        self.code.depth -= 1;
        self.swarm.overwrites = overwrites;
        reg
    }

    /// Defines an index or a pointer.
    fn address_part(&mut self, kind: Kind, is_constant: bool) -> VReg {
        let literal = match kind {
            Kind::Pointer => Operand::symbol(self.buffer()),
            _ if is_constant => Operand::Imm(self.source.pick(&[0, 0, 0, 4, 8, 1])),
            _ => Operand::Imm(self.source.pick(&[4, 8, 7, 3])),
        };
        let constant = at_i32(Op::Const);
        if is_constant {
            return self.assign(kind, constant, &[literal]);
        }
        let (op, variable) = match kind {
            Kind::Pointer => (IntBinary::Add, self.input(Kind::Index)),
            _ => (IntBinary::And, self.input(Kind::Data(ValType::I32))),
        };
        let fixed = Operand::read(self.private(constant, &[literal]));
        self.assign(kind, at_i32(Op::IntBinary(op)), &[variable, fixed])
    }
}
