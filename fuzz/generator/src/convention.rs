//! How generic code takes arguments, calls and returns on each target. The reducer uses it too.

use std::sync::OnceLock;

use mirdiff_mir::{
    Block, Function, Inst, Opcode, Operand, PhysReg, Position, RegClass, RegMask, Symbol, Target,
    Ty, VReg, VRegData,
};
use smallvec::SmallVec;

pub type Values = SmallVec<[VReg; 16]>;

/// Integer registers by their names for 32 and 64 bits, then vector registers by those for 64 and 128.
type Carriers = [Vec<[PhysReg; 2]>; 2];

/// A target's convention, with its names looked up once.
pub struct Convention {
    target: Target,
    arguments: Carriers,
    results: Carriers,
    /// Without registers: the class and the opcode that takes an argument, for 32 and 64 bits.
    numbered: Vec<(RegClass, Opcode)>,
    call: Opcode,
    mask: Option<RegMask>,
    ret: Opcode,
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
        ALL[target as usize].get_or_init(|| Self::new(target))
    }

    fn new(target: Target) -> Self {
        let registers = target.registers();
        let opcode = |name| target.find_opcode(name).expect("the target has this opcode");
        let carriers = |roots: &[PhysReg]| {
            let narrow = |root: PhysReg| {
                registers.part(root, 0, registers.regs[root].bits / 2).unwrap_or(root)
            };
            roots.iter().map(|&root| [narrow(root), root]).collect()
        };
        let named = |names: &str| {
            names.split(' ').filter_map(|name| registers.find_reg(name)).collect::<Vec<_>>()
        };
        let (call, mask, ret, results) = match target {
            Target::X86_64 => {
                ("CALL64pcrel32", "csr_64", "RET", [named("rax rdx rcx"), named("xmm0 xmm1")])
            }
            Target::AArch64 => {
                ("BL", "csr_aarch64_aapcs", "RET_ReallyLR", registers.arguments.clone())
            }
            Target::Wasm32 => ("CALL", "", "RETURN", Default::default()),
        };
        let numbered = [("i32", "ARGUMENT_i32"), ("i64", "ARGUMENT_i64")].into_iter();
        Self {
            target,
            arguments: registers.arguments.each_ref().map(|roots| carriers(roots)),
            results: results.map(|roots| carriers(&roots)),
            numbered: numbered
                .filter_map(|(class, name)| {
                    registers.find_class(class).zip(target.find_opcode(name))
                })
                .collect(),
            call: opcode(call),
            mask: registers.find_mask(mask),
            ret: opcode(ret),
        }
    }

    /// Whether every return of a function must give the same types.
    pub fn has_signatures(&self) -> bool {
        !self.numbered.is_empty()
    }

    pub fn passing(&self, ty: Ty) -> Option<Passing> {
        let travels =
            if ty.is_scalar() { Ty::scalar(ty.bits().next_power_of_two().max(32)) } else { ty };
        let (bank, width) = match (travels.bits(), ty.is_vector(), self.target) {
            (32, false, _) => (0, 0),
            (64, false, _) => (0, 1),
            (64, true, Target::AArch64) => (1, 0),
            (128, _, Target::AArch64 | Target::X86_64) => (1, 1),
            _ => return None,
        };
        Some(Passing { bank, width, ty: travels })
    }

    /// How many arguments can travel in `bank`.
    pub fn room(&self, bank: usize) -> usize {
        if self.has_signatures() { Self::MOST_NUMBERED } else { self.arguments[bank].len() }
    }

    /// The first argument of `bank` that `function` does not take.
    pub fn first_free(&self, function: &Function, bank: usize) -> Option<usize> {
        let index_of = |inst: Inst| match function.operands(inst) {
            [_, Operand::Imm(index), ..]
                if self.numbered.iter().any(|&(_, opcode)| opcode == function.opcode(inst)) =>
            {
                usize::try_from(*index).ok()
            }
            [_, Operand::Reg(source)] => {
                let reg = source.phys()?;
                self.arguments[bank]
                    .iter()
                    .position(|names| function.registers().overlap(names[1], reg))
            }
            _ => None,
        };
        let taken: Vec<_> = function.insts(function.entry()).filter_map(index_of).collect();
        (0..self.room(bank)).find(|index| !taken.contains(index))
    }

    /// Inserts the instruction that reads argument `index` of its bank.
    pub fn take_argument(
        &self,
        function: &mut Function,
        at: Position,
        passing: Passing,
        index: usize,
    ) -> (Inst, VReg) {
        let numbered = self.numbered.get(passing.width);
        let value = function
            .add_vreg(VRegData { class: numbered.map(|&(class, _)| class), ..passing.ty.into() });
        let (reg, inst) = match numbered {
            Some(&(_, opcode)) => {
                let marker = opcode.desc().implicit_uses[0];
                let operands = [
                    Operand::def(value),
                    Operand::Imm(index as i64),
                    Operand::implicit_read(marker),
                ];
                (marker, function.insert(at, opcode, &operands))
            }
            None => {
                let reg = self.arguments[passing.bank][index][passing.width];
                (reg, function.insert(at, Opcode::Copy, &[Operand::def(value), Operand::read(reg)]))
            }
        };
        let live_ins = &mut function.block_mut(function.entry()).live_ins;
        if !live_ins.contains(&reg) {
            live_ins.push(reg);
        }
        (inst, value)
    }

    /// Takes the values that fit out of `values`, widens them, and returns the operands that pass them.
    fn hand_over(
        &self,
        function: &mut Function,
        block: Block,
        values: &mut Values,
        carriers: &Carriers,
    ) -> SmallVec<[Operand; 16]> {
        let mut taken = [0; 2];
        let mut moves = SmallVec::<[(Option<PhysReg>, VReg); 16]>::new();
        values.retain(|&mut mut value| {
            let Some(Passing { bank, width, ty }) = self.passing(function.ty(value)) else {
                return true;
            };
            let carrier = carriers[bank].get(taken[bank]).map(|names| names[width]);
            if carrier.is_none() && !self.has_signatures() {
                return true;
            }
            taken[bank] += 1;
            if ty != function.ty(value) {
                let narrow = std::mem::replace(&mut value, function.add_vreg(ty));
                function.append(block, Opcode::ZExt, &[Operand::def(value), Operand::read(narrow)]);
            }
            moves.push((carrier, value));
            false
        });
        let operands = moves.into_iter().map(|(carrier, value)| match carrier {
            Some(reg) => {
                function.append(block, Opcode::Copy, &[Operand::def(reg), Operand::read(value)]);
                Operand::implicit_read(reg)
            }
            None => Operand::read(value),
        });
        operands.collect()
    }

    /// Appends a call that passes those of `values` that fit, and returns its result of 32 or 64 bits.
    pub fn call(
        &self,
        function: &mut Function,
        block: Block,
        callee: Symbol,
        mut values: Values,
        ty: Ty,
    ) -> VReg {
        let arguments = self.hand_over(function, block, &mut values, &self.arguments);
        let inputs = [Operand::symbol(callee)]
            .into_iter()
            .chain(self.mask.map(Operand::RegMask))
            .chain(arguments);
        let width = usize::from(ty.bits() == 64);
        let class = self.numbered.get(width).map(|&(class, _)| class);
        let result = function.add_vreg(VRegData { class, ..ty.into() });
        if self.has_signatures() {
            transfer(function, block, self.call, [Operand::def(result)].into_iter().chain(inputs));
        } else {
            let reg = self.results[0][0][width];
            transfer(function, block, self.call, inputs.chain([Operand::implicit_def(reg)]));
            function.append(block, Opcode::Copy, &[Operand::def(result), Operand::read(reg)]);
        }
        result
    }

    /// Takes out of `values` those that a return can't carry.
    pub fn take_unreturnable(&self, function: &Function, values: &mut Values) -> Values {
        let (mut taken, mut rest) = ([0; 2], Values::new());
        values.retain(|&mut value| {
            let fits = self.passing(function.ty(value)).is_some_and(|Passing { bank, .. }| {
                taken[bank] += 1;
                self.has_signatures() || taken[bank] <= self.results[bank].len()
            });
            rest.extend((!fits).then_some(value));
            fits
        });
        rest
    }

    /// Appends a return of those of `values` that fit.
    pub fn leave(&self, function: &mut Function, block: Block, mut values: Values) {
        let results = self.hand_over(function, block, &mut values, &self.results);
        let popped_bytes = self.ret.desc().uses.iter().map(|_| Operand::Imm(0));
        transfer(function, block, self.ret, popped_bytes.chain(results));
    }
}

/// Appends a call or a return, with the implicit operands that its opcode demands.
fn transfer(
    function: &mut Function,
    block: Block,
    opcode: Opcode,
    operands: impl IntoIterator<Item = Operand>,
) {
    let desc = opcode.desc();
    let demanded = desc.implicit_defs.iter().map(|&reg| Operand::implicit_def(reg));
    let demanded =
        demanded.chain(desc.implicit_uses.iter().map(|&reg| Operand::implicit_read(reg)));
    let mut operands: SmallVec<[_; 16]> = demanded.chain(operands).collect();
    operands.sort_by_key(Operand::is_implicit);
    function.append(block, opcode, &operands);
}
