//! Appends instructions, and builds any that computes from the places that its opcode lists.

use mirdiff_mir::targets::x86::{self, ImmKind, Info, Op, Opcode, Place, RAX, RDX, Slot};
use mirdiff_mir::{
    Inst, Operand, OperandKind, PhysReg, Reg, RegClass, RegFlags, RegOperand, Shape,
};
use smallvec::SmallVec;

use super::Builder;
use super::catalogue::{CATALOGUE, general};
use super::flags::FlagsDef;
use super::memory::{Address, Buffer};
use super::variables::{Input, def};
use crate::Choose;
use crate::builder::add_implicit;

type Uses = SmallVec<[Operand; 8]>;

/// An instruction whose operands are being gathered.
struct Draft {
    info: &'static Info,
    /// The explicit inputs.
    uses: Uses,
    /// The values that go in physical registers first.
    fixed: SmallVec<[(PhysReg, Input); 2]>,
    address: Option<Address>,
    is_defined: bool,
}

impl Draft {
    fn class(&self, index: u8) -> RegClass {
        match self.info.desc.operand_kind(self.info.desc.defs.len(), index.into()) {
            Some(OperandKind::Class(class)) => class,
            _ => unreachable!("a register operand has a class"),
        }
    }

    fn push(&mut self, value: Input) {
        self.uses.push(value.into());
        self.is_defined &= value.is_defined;
    }
}

impl Builder<'_> {
    /// Appends an instruction, and gives it the implicit operands of its opcode.
    pub fn emit(&mut self, opcode: Opcode, operands: &[Operand]) -> Inst {
        let (info, mut operands) = (opcode.info(), SmallVec::from_slice(operands));
        add_implicit(&mut operands, &info.desc);
        if info.reads_flags {
            self.set_flags_dead(false);
        }
        let inst = self.append(opcode.into(), &operands);
        if info.writes_flags {
            self.code.flags = Some(FlagsDef { inst, is_defined: false });
            self.set_flags_dead(true);
        }
        inst
    }

    pub fn any_instruction(&mut self) {
        let opcode = self.source.pick(&self.swarm.opcodes);
        self.instruction(opcode, false);
    }

    /// A tied instruction that could be commuted, often with its result copied to its other input.
    pub fn commutable(&mut self) {
        let opcode = self.swarm.draw_opcode(self.recipe, &mut self.source, &CATALOGUE.commutable);
        let inputs = self.instruction(opcode, false);
        if self.source.one_in(6) {
            self.store_any();
        }
        if let [Some(result), Some(other)] = [0, 1].map(|index| inputs[index].as_vreg())
            && !self.source.one_in(4)
        {
            self.copy_whole(other, result);
            // With both live, the two can't simply be joined.
            if let Some(result) = self.variable(result)
                && self.source.one_in(2)
            {
                self.wrote(def(result.reg), result.defined);
            }
        }
    }

    /// Emits `opcode`, and returns its explicit inputs.
    pub fn instruction(&mut self, opcode: Opcode, must_be_defined: bool) -> Uses {
        let info = opcode.info();
        let is_defined = !info.reads_flags || self.require_flags(false);
        self.code.keeps_flags = info.reads_flags;
        if info.reads_flags && self.source.one_in(3) {
            self.any_copy();
        }
        let (uses, fixed) = (SmallVec::new(), SmallVec::new());
        let mut draft = Draft { info, uses, fixed, address: None, is_defined };
        match info.op {
            Op::Div | Op::Idiv => self.division_inputs(&mut draft),
            Op::DisjointAdd => self.disjoint_inputs(&mut draft),
            _ => self.inputs(&mut draft, must_be_defined),
        }
        let defs: SmallVec<[_; 2]> =
            (0..info.desc.defs.len()).map(|index| self.result(&draft, index)).collect();
        for &(reg, value) in &draft.fixed {
            self.put(reg, value, !matches!(info.op, Op::Div | Op::Idiv));
        }
        if info.op == Op::Idiv && draft.fixed.len() == 1 {
            self.emit(CATALOGUE.sign_fill[info.bits as usize / 32], &[]);
        }

        let operands: SmallVec<[_; 10]> =
            defs.iter().map(|&def| Operand::Reg(def)).chain(draft.uses.iter().copied()).collect();
        let inst = self.emit(opcode, &operands);
        self.code.keeps_flags = false;
        if let Some(address) = &draft.address {
            self.describe_access(inst, info, address);
        }
        let is_defined = draft.is_defined && is_always_defined(info);
        if info.writes_flags {
            let is_defined = is_defined && sets_all_flags(info.op);
            self.code.flags = Some(FlagsDef { inst, is_defined });
        }
        for def in defs {
            self.computed(def, info.bits, is_defined);
        }
        self.take_fixed_results(info, is_defined);
        // Otherwise few flags but those of comparisons would ever be read.
        let odds = if self.swarm.is_native { 10 } else { 2 };
        if info.writes_flags && !must_be_defined && self.source.chance(odds) {
            self.store_flags();
        }
        draft.uses
    }

    fn inputs(&mut self, draft: &mut Draft, must_be_defined: bool) {
        let info = draft.info;
        if let Some(Slot { place: Place::Memory(_), .. }) =
            info.result.filter(|&result| !info.inputs.contains(&result))
        {
            self.address_input(draft, info.bits);
        }
        let is_tied = |index| info.desc.ties.iter().any(|&(_, tied)| tied == index);
        for &input in &info.inputs {
            match input.place {
                Place::Reg(index) if is_tied(index) => self.tied_input(draft, draft.class(index)),
                Place::Reg(index) => draft.push(self.input(draft.class(index), must_be_defined)),
                Place::Memory(_) => self.address_input(draft, input.bits),
                Place::Address(_) => self.sum_inputs(draft),
                Place::Fixed(reg) => self.fixed_input(draft, reg),
                _ => draft.uses.extend(self.immediate(info, input)),
            }
        }
        if matches!(info.op, Op::WideMul | Op::WideImul | Op::CompareExchange) {
            self.fixed_input(draft, info.desc.implicit_uses[0]);
        }
    }

    /// A variable to change in place, or a copy of one, as two-address lowering leaves it.
    fn tied_input(&mut self, draft: &mut Draft, class: RegClass) {
        let value = self.source_of(class, false);
        let is_taken = draft.uses.iter().any(|earlier| earlier.as_vreg() == value.operand.vreg());
        // LLVM's fast allocator may give a dead def that is tied to `undef` a register in use.
        let is_taken = is_taken || self.swarm.is_native && value.operand.is_undef();
        let may_stay = self.fits(value.operand, class) && !is_taken;
        let stays = may_stay && self.source.chance(self.swarm.reuse + 2);
        draft.push(if stays { value } else { self.copied(value, class) });
    }

    fn fixed_input(&mut self, draft: &mut Draft, reg: PhysReg) {
        let value = self.physical_source(self.registers.regs[reg].bits);
        draft.fixed.push((reg, value));
        // Another value may be laid over it.
        draft.is_defined = false;
    }

    fn address_input(&mut self, draft: &mut Draft, bits: u32) {
        let address = self.address(draft.info, bits);
        draft.uses.extend(address.operands);
        draft.is_defined &= address.buffer == Buffer::Table;
        draft.address = Some(address);
    }

    /// The operands of an `LEA` that does arithmetic: a base and the scale, an index and the offset.
    fn sum_inputs(&mut self, draft: &mut Draft) {
        let none = Operand::read(Reg::None);
        for (class, is_base) in [(general(64), true), (CATALOGUE.index_class, false)] {
            if self.source.one_in(4) {
                draft.uses.push(none);
            } else {
                draft.push(self.input(class, false));
            }
            let number = if is_base { self.source.pick(&[1, 2, 4, 8]) } else { self.number(32) };
            draft.uses.push(Operand::Imm(number));
        }
        draft.uses.push(none);
    }

    /// The operand for an input that is an immediate. A constant that the opcode implies has none.
    pub fn immediate(&mut self, info: &Info, input: Slot) -> Option<Operand> {
        let Place::Imm(_, kind) = input.place else { return None };
        Some(Operand::Imm(match (kind, info.op) {
            (ImmKind::Value(bits), _) => self.number(bits.into()),
            (ImmKind::Condition, _) => self.source.below(16) as i64,
            (ImmKind::Byte, Op::FloatMask) => self.source.below(8) as i64,
            (ImmKind::Byte, Op::Halves) => self.source.below(4) as i64,
            (ImmKind::Byte, Op::Packed(..)) if self.source.one_in(2) => {
                self.source.below(20) as i64
            }
            (ImmKind::Byte, Op::ShuffleWords | Op::Packed(..)) => self.source.byte().into(),
            (ImmKind::Byte, _) if self.source.one_in(8) => {
                self.source.pick(&[0, 1, info.bits, info.bits + 1, 255]).into()
            }
            (ImmKind::Byte, _) => self.source.range(1, info.bits - 1).into(),
        }))
    }

    /// A dividend of single width and an even divisor that is not zero: the quotient always fits.
    fn division_inputs(&mut self, draft: &mut Draft) {
        let (info, bits) = (draft.info, draft.info.bits);
        let class = general(bits);
        let mut divisor = self.source_of(class, true);
        for (opcode, number) in [(CATALOGUE.and, -2), (CATALOGUE.or, 2)] {
            divisor = self.combined(opcode.at(bits), divisor, class, number);
        }
        if let Place::Memory(_) = info.inputs[0].place {
            let address = self.stored(divisor, bits);
            draft.uses.extend(address.operands);
            draft.address = Some(address);
        } else {
            draft.push(divisor);
        }
        draft.fixed.push((self.low_part(RAX, bits), self.input(class, true)));
        if bits == 8 {
            let zero = self.literal(16, 0);
            draft.fixed.insert(0, (self.low_part(RAX, 16), zero));
        } else if info.op == Op::Div || self.source.one_in(4) {
            draft.fixed.push((self.low_part(RDX, bits), self.literal(bits, 0)));
        }
    }

    fn disjoint_inputs(&mut self, draft: &mut Draft) {
        let (info, class) = (draft.info, draft.class(1));
        let immediate = self.immediate(info, info.inputs[1]);
        let mask = immediate.and_then(|operand| operand.as_imm());
        let mask = mask.unwrap_or_else(|| self.number(info.bits.min(32)));
        for mask in [!mask, mask].into_iter().take(if immediate.is_some() { 1 } else { 2 }) {
            let value = self.source_of(class, false);
            draft.push(self.combined(CATALOGUE.and.at(info.bits), value, class, mask));
        }
        draft.uses.extend(immediate);
    }

    fn result(&mut self, draft: &Draft, index: usize) -> RegOperand {
        let desc = &draft.info.desc;
        let Some(&(_, tied)) = desc.ties.get(index) else {
            return self.output(draft.class(index as u8));
        };
        let input = draft.uses[usize::from(tied) - desc.defs.len()].as_reg().expect("a register");
        let mut flags = RegFlags::DEF;
        flags.set(RegFlags::UNDEF, input.is_undef() && input.sub.is_some());
        RegOperand { flags, ..input }
    }

    /// Copies out some of the results that are in physical registers.
    fn take_fixed_results(&mut self, info: &Info, is_defined: bool) {
        for &reg in info.desc.implicit_defs {
            if [RAX, RDX].contains(&self.registers.regs[reg].root) && !self.source.one_in(4) {
                self.take(reg, is_defined);
            }
        }
    }
}

fn is_always_defined(info: &Info) -> bool {
    use Op::*;
    match info.op {
        Bsf | Bsr | DisjointAdd | LooseMin | LooseMax => false,
        FloatAdd | FloatSub | FloatMul | FloatDiv | FloatSqrt | FloatResize => false,
        Packed(x86::Packed::Each(opcode), _) => opcode.desc().shape != Some(Shape::FloatBinary),
        Shld | Shrd => info.bits != 16,
        _ => true,
    }
}

fn sets_all_flags(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        Add | Adc | Sub | Sbb | And | Or | Xor | Neg | Xadd | FetchAdd | Popcnt | FloatCompare
    )
}
