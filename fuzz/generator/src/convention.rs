//! How generic code takes arguments, calls and returns. The reducer uses it too.

use std::sync::OnceLock;

use mirdiff_mir::{
    Block, Function, Inst, Opcode, Operand, PhysReg, Position, RegClass, RegMask, RegisterFile,
    Symbol, Target, Ty, VReg, VRegData,
};
use smallvec::{SmallVec, smallvec};

pub type Values = SmallVec<[VReg; 16]>;
type Operands = SmallVec<[Operand; 16]>;
/// The type of a value while it travels, and its register if it has one.
type Place = (Ty, Option<PhysReg>);

/// Integer registers by their names for 32 and 64 bits, then vector registers by those for 64 and 128.
type Banks = [Vec<[PhysReg; 2]>; 2];

pub struct Convention {
    pub(crate) call: Opcode,
    pub(crate) ret: Opcode,
    pub(crate) carriers: Carriers,
}

/// What values travel in.
pub(crate) enum Carriers {
    /// Short vectors are those of 64 bits.
    Registers { arguments: Banks, results: Banks, mask: RegMask, has_short_vectors: bool },
    /// The operands of calls and returns. For 32 and 64 bits: the class of a value, and the opcode
    /// that takes an argument by its number.
    Operands([(RegClass, Opcode); 2]),
}

/// Gives each of the integer and vector registers in `roots` its two names.
pub(crate) fn banks(registers: &RegisterFile, roots: &[Vec<PhysReg>; 2]) -> Banks {
    let narrow = |root| registers.part(root, 0, registers.regs[root].bits / 2).unwrap_or(root);
    roots.each_ref().map(|roots| roots.iter().map(|&root| [narrow(root), root]).collect())
}

/// How a value of some type travels.
#[derive(Clone, Copy)]
pub struct Passing {
    /// 0 for integer registers, 1 for vector registers.
    pub bank: usize,
    /// 0 for a register's narrow name, 1 for its wide one.
    width: usize,
    /// The value's type while it travels.
    pub ty: Ty,
}

impl Convention {
    const MOST_NUMBERED: usize = 8;

    pub fn of(target: Target) -> &'static Self {
        static ALL: [OnceLock<Convention>; Target::ALL.len()] = [const { OnceLock::new() }; _];
        ALL[target as usize].get_or_init(|| crate::targets::hooks(target).convention())
    }

    /// Whether every return of a function must give the same types.
    pub fn has_signatures(&self) -> bool {
        matches!(self.carriers, Carriers::Operands(_))
    }

    pub fn passing(&self, mut ty: Ty) -> Option<Passing> {
        if ty.is_scalar() {
            ty = Ty::scalar(ty.bits().next_power_of_two().max(32));
        }
        let (bank, width) = match (ty.bits(), &self.carriers) {
            (32, _) if !ty.is_vector() => (0, 0),
            (64, _) if !ty.is_vector() => (0, 1),
            (64, Carriers::Registers { has_short_vectors: true, .. }) => (1, 0),
            (128, Carriers::Registers { .. }) => (1, 1),
            _ => return None,
        };
        Some(Passing { bank, width, ty })
    }

    /// How many arguments can travel in `bank`.
    pub fn room(&self, bank: usize) -> usize {
        match &self.carriers {
            Carriers::Registers { arguments, .. } => arguments[bank].len(),
            Carriers::Operands(_) => Self::MOST_NUMBERED,
        }
    }

    /// The first argument of `bank` that `f` does not take.
    pub fn first_free(&self, f: &Function, bank: usize) -> Option<usize> {
        let takes = |inst, index: usize| match (&self.carriers, f.operands(inst)) {
            (Carriers::Registers { arguments, .. }, [_, Operand::Reg(source)]) => {
                let [_, wide] = arguments[bank][index];
                source.phys().is_some_and(|reg| f.registers().overlap(wide, reg))
            }
            (Carriers::Operands(widths), &[_, Operand::Imm(number), ..]) => {
                number == index as i64 && widths.iter().any(|&(_, of)| of == f.opcode(inst))
            }
            _ => false,
        };
        let is_taken = |index| f.insts(f.entry()).any(|inst| takes(inst, index));
        (0..self.room(bank)).find(|&index| !is_taken(index))
    }

    /// A register for a value that arrives.
    fn add_vreg(&self, f: &mut Function, Passing { width, ty, .. }: Passing) -> VReg {
        let mut data = VRegData::from(ty);
        if let Carriers::Operands(widths) = self.carriers {
            data.class = Some(widths[width].0);
        }
        f.add_vreg(data)
    }

    /// Inserts the instruction that reads argument `index` of its bank.
    pub fn take_argument(
        &self,
        f: &mut Function,
        at: Position,
        passing: Passing,
        index: usize,
    ) -> (Inst, VReg) {
        debug_assert!(index < self.room(passing.bank));
        let value = self.add_vreg(f, passing);
        let (reg, inst) = match &self.carriers {
            Carriers::Registers { arguments, .. } => {
                let reg = arguments[passing.bank][index][passing.width];
                (reg, f.insert(at, Opcode::Copy, &[Operand::def(value), Operand::read(reg)]))
            }
            Carriers::Operands(widths) => {
                let (_, opcode) = widths[passing.width];
                let (marker, number) = (opcode.desc().implicit_uses[0], Operand::Imm(index as i64));
                let operands = [Operand::def(value), number, Operand::implicit_read(marker)];
                (marker, f.insert(at, opcode, &operands))
            }
        };
        let live_ins = &mut f.block_mut(f.entry()).live_ins;
        if !live_ins.contains(&reg) {
            live_ins.push(reg);
        }
        (inst, value)
    }

    /// Where a value goes after the `taken` ones of each bank, if it fits.
    fn place(&self, ty: Ty, banks: Option<&Banks>, taken: &mut [usize; 2]) -> Option<Place> {
        let Passing { bank, width, ty } = self.passing(ty)?;
        let reg = match banks {
            Some(banks) => Some(banks[bank].get(taken[bank])?[width]),
            None => None,
        };
        taken[bank] += 1;
        Some((ty, reg))
    }

    /// Widens those of `values` that fit, puts them in place, and returns the operands that pass them.
    fn pass(&self, f: &mut Function, at: Block, values: Values, to: Option<&Banks>) -> Operands {
        let (mut taken, mut moves) = ([0; 2], SmallVec::<[_; 16]>::new());
        for mut value in values {
            let Some((ty, carrier)) = self.place(f.ty(value), to, &mut taken) else { continue };
            if ty != f.ty(value) {
                let narrow = std::mem::replace(&mut value, f.add_vreg(ty));
                f.append(at, Opcode::ZExt, &[Operand::def(value), Operand::read(narrow)]);
            }
            moves.push((carrier, value));
        }
        let mut operands = Operands::new();
        for (carrier, value) in moves {
            if let Some(reg) = carrier {
                f.append(at, Opcode::Copy, &[Operand::def(reg), Operand::read(value)]);
            }
            operands.push(carrier.map_or(Operand::read(value), Operand::implicit_read));
        }
        operands
    }

    /// Appends a call that passes those of `args` that fit, and returns its result of 32 or 64 bits.
    pub fn call(&self, f: &mut Function, at: Block, callee: Symbol, args: Values, ty: Ty) -> VReg {
        let passing = self.passing(ty).expect("the result can travel");
        let mut operands: Operands = smallvec![Operand::symbol(callee)];
        let Carriers::Registers { arguments, results, mask, .. } = &self.carriers else {
            operands.extend(self.pass(f, at, args, None));
            let result = self.add_vreg(f, passing);
            operands.insert(0, Operand::def(result));
            transfer(f, at, self.call, operands);
            return result;
        };
        let reg = results[passing.bank][0][passing.width];
        operands.push(Operand::RegMask(*mask));
        operands.extend(self.pass(f, at, args, Some(arguments)));
        operands.push(Operand::implicit_def(reg));
        transfer(f, at, self.call, operands);
        let result = self.add_vreg(f, passing);
        f.append(at, Opcode::Copy, &[Operand::def(result), Operand::read(reg)]);
        result
    }

    fn results(&self) -> Option<&Banks> {
        if let Carriers::Registers { results, .. } = &self.carriers { Some(results) } else { None }
    }

    /// Takes out of `values` those that a return can't carry.
    pub fn take_unreturnable(&self, f: &Function, values: &mut Values) -> Values {
        let (mut taken, mut rest) = ([0; 2], Values::new());
        for value in std::mem::take(values) {
            match self.place(f.ty(value), self.results(), &mut taken) {
                Some(_) => values.push(value),
                None => rest.push(value),
            }
        }
        rest
    }

    /// Appends a return of those of `values` that fit.
    pub fn leave(&self, f: &mut Function, block: Block, values: Values) {
        // The only operand that a return may have of its own is the number of bytes to pop.
        let mut operands: Operands = smallvec![Operand::Imm(0); self.ret.desc().uses.len()];
        operands.extend(self.pass(f, block, values, self.results()));
        transfer(f, block, self.ret, operands);
    }
}

/// Appends a call or a return, with the implicit operands that its opcode demands.
fn transfer(f: &mut Function, block: Block, opcode: Opcode, mut operands: Operands) {
    crate::builder::add_implicit(&mut operands, opcode.desc());
    f.append(block, opcode, &operands);
}
