//! The variables in scope, and the choice of inputs and results among them.

use std::rc::Rc;

use mirdiff_mir::targets::wasm::{self, IntBinary, Op, Opcode, ValType};
use mirdiff_mir::{Block, Function, Inst, Operand, Position, RegFlags, RegOperand, VReg};
use smallvec::SmallVec;

use super::swarm::{Swarm, families};
use super::symbols::Symbols;
use crate::source::{Choose, Source};

/// What a variable holds after every one of its defs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Data(ValType),
    /// Data that may have undefined bits, and so must not decide a branch, an address or a trap.
    Shaky(ValType),
    /// An `i32` of at most [`Builder::MAX_INDEX`].
    Index,
    /// An address at most [`Builder::MAX_INDEX`] into a buffer.
    Pointer,
}

impl Kind {
    pub fn ty(self) -> ValType {
        match self {
            Self::Data(ty) | Self::Shaky(ty) => ty,
            Self::Index | Self::Pointer => ValType::I32,
        }
    }

    /// Whether a value of kind `other` will do.
    fn accepts(self, other: Self) -> bool {
        match (self, other) {
            (Self::Data(ty) | Self::Shaky(ty), Self::Data(_) | Self::Index) => ty == other.ty(),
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

pub(super) struct Builder<'a> {
    pub source: Source<'a>,
    pub swarm: Swarm,
    pub symbols: Rc<Symbols>,
    pub function: Function,
    pub block: Block,
    pub scope: Vec<Variable>,
    pub result_types: SmallVec<[ValType; 2]>,
    /// How deep the current statement is in branches and loops.
    pub nesting: u32,
    /// How much of `@out` is in use.
    pub shown_bytes: u32,
    /// How deep the current instruction is in the inputs of others.
    depth: u32,
    /// The place in `scope` of the latest input.
    pub last_input: usize,
}

impl<'a> Builder<'a> {
    pub const MAX_INDEX: u32 = 8;

    pub fn new(mut source: Source<'a>, swarm: Swarm) -> Self {
        let symbols = Symbols::get();
        let mut function = Function::new("f", symbols.world.context.clone());
        let block = function.add_block();
        function.live_ins.push((wasm::ARGUMENTS, None));
        function.block_mut(block).live_ins.push(wasm::ARGUMENTS);
        let results = source.pick(&[1, 1, 1, 1, 1, 0, 2]);
        let result_types = (0..results).map(|_| source.pick(&swarm.types)).collect();
        let scope = Vec::with_capacity(48);
        let (nesting, shown_bytes, depth, last_input) = (0, 0, 0, 0);
        let mut builder = Self {
            source,
            swarm,
            symbols,
            function,
            block,
            scope,
            result_types,
            nesting,
            shown_bytes,
            depth,
            last_input,
        };
        for number in 0..builder.source.range(1, 4) {
            let ty = builder.source.pick(&builder.swarm.types);
            let ty = if number == 1 { ValType::I32 } else { ty };
            let (opcode, reg) =
                (builder.source.pick(&families(ty).arguments), builder.declare(Kind::Data(ty)));
            builder.emit(opcode, &[Operand::def(reg), Operand::Imm(number.into())]);
            builder.mark_read(reg);
        }
        builder
    }

    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        wasm::insert(&mut self.function, Position::End(self.block), opcode, operands)
    }

    /// Emits an instruction with one result, which is of `kind`.
    pub fn assign(&mut self, kind: Kind, opcode: Opcode, inputs: &[Operand]) -> VReg {
        let result = self.destination(kind, &[]);
        self.emit_to(result, opcode, inputs);
        result
    }

    pub fn emit_to(&mut self, result: VReg, opcode: Opcode, inputs: &[Operand]) -> Inst {
        let mut operands = SmallVec::<[Operand; 6]>::from_elem(Operand::def(result), 1);
        operands.extend_from_slice(inputs);
        self.emit(opcode, &operands)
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

    /// Notes a new def of the variable at this place in `scope`.
    pub fn overwrite(&mut self, place: usize) -> VReg {
        let variable = &mut self.scope[place];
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
        let old = overwrites.then(|| {
            self.find(|variable| fits(variable) && !(spares_unread && variable.is_unread))
        });
        match old.flatten() {
            Some(place) => self.overwrite(place),
            None => self.declare(kind),
        }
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

    /// The place in `scope` of some variable that is `wanted`. Recent ones are likelier.
    fn find(&mut self, wanted: impl Fn(&Variable) -> bool) -> Option<usize> {
        let places = (0..self.scope.len()).rev().filter(|&place| wanted(&self.scope[place]));
        let places: SmallVec<[usize; 16]> = places.take(16).collect();
        let reach = if self.source.one_in(2) { places.len() } else { places.len().min(3) };
        (reach != 0).then(|| places[self.source.below(reach)])
    }

    pub fn existing(&mut self, kind: Kind) -> Option<Variable> {
        self.find(|variable| kind.accepts(variable.kind)).map(|place| self.scope[place])
    }

    pub fn mark_read(&mut self, reg: VReg) -> Kind {
        self.last_input = self.scope.iter().rposition(|other| other.reg == reg).expect("in scope");
        let variable = &mut self.scope[self.last_input];
        variable.is_unread = false;
        variable.kind
    }

    /// Chooses or computes an input that `kind` accepts, and tells what kind it is.
    pub fn input_of_kind(&mut self, kind: Kind) -> (Operand, Kind) {
        if matches!(kind, Kind::Shaky(_)) && self.swarm.undefined != 0 && self.source.one_in(16) {
            let reg = self.function.add_vreg(kind.ty().class());
            return (Operand::Reg(RegOperand::new(reg, RegFlags::UNDEF)), kind);
        }
        let fits = |variable: &Variable| kind.accepts(variable.kind);
        // Neighbours in the scope are often the results of one instruction.
        let next = Some(self.last_input + 1).filter(|&next| self.scope.get(next).is_some_and(fits));
        let place = match self.source.below(16) {
            0..=2 if next.is_some() => next,
            0..=9 => self
                .find(|variable| variable.is_unread && fits(variable))
                .or_else(|| self.find(fits)),
            10..=12 => self.find(fits),
            _ => None,
        };
        let reg = place.map(|place| self.scope[place].reg).unwrap_or_else(|| self.produce(kind));
        (Operand::read(reg), self.mark_read(reg))
    }

    pub fn input(&mut self, kind: Kind) -> Operand {
        self.input_of_kind(kind).0
    }

    /// Emits code for a value that `kind` accepts. It goes to a new variable, so that inputs
    /// chosen before it keep their values and their kinds.
    fn produce(&mut self, kind: Kind) -> VReg {
        let overwrites = std::mem::take(&mut self.swarm.overwrites);
        self.depth += 1;
        let is_leaf = self.depth > 2 || self.source.one_in(2);
        let reg = match kind {
            Kind::Index | Kind::Pointer => self.address_part(kind, is_leaf),
            _ if is_leaf => self.any_constant(kind.ty()),
            Kind::Shaky(ty) if self.swarm.types.contains(&ty) => self.compute(ty),
            _ => self.load(kind.ty()),
        };
        self.depth -= 1;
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
        let constant = Opcode::new(Op::Const, ValType::I32);
        if is_constant {
            return self.assign(kind, constant, &[literal]);
        }
        let (op, variable) = match kind {
            Kind::Pointer => (IntBinary::Add, self.input(Kind::Index)),
            _ => (IntBinary::And, self.input(Kind::Data(ValType::I32))),
        };
        let fixed = self.private(ValType::I32, constant, &[literal]);
        self.assign(kind, Opcode::new(Op::IntBinary(op), ValType::I32), &[variable, fixed])
    }

    /// Emits an instruction whose result is no variable, and returns a read of it.
    pub fn private(&mut self, ty: ValType, opcode: Opcode, inputs: &[Operand]) -> Operand {
        let result = self.function.add_vreg(ty.class());
        self.emit_to(result, opcode, inputs);
        Operand::read(result)
    }

    pub fn private_constant(&mut self, ty: ValType, bits: u128) -> Operand {
        let (opcode, inputs) = wasm::constant(ty, bits);
        self.private(ty, opcode, &inputs)
    }
}
