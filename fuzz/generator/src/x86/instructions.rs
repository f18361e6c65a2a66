//! Any computing instruction, built from the places that its opcode lists.

use mirdiff_mir::targets::x86::{ImmKind, Info, Op, Opcode, Place, RAX, RDX, Slot};
use mirdiff_mir::{Operand, OperandKind, PhysReg, RegClass, RegFlags, RegOperand};
use smallvec::SmallVec;

use super::memory::Address;
use super::variables::Value;
use super::{Builder, FlagsDef};
use crate::source::Choose;

/// An instruction whose operands are being gathered.
struct Draft {
    info: &'static Info,
    /// The explicit inputs.
    uses: SmallVec<[Operand; 8]>,
    /// The values that go in physical registers first.
    fixed: SmallVec<[(PhysReg, Value); 2]>,
    address: Option<Address>,
    is_solid: bool,
}

impl Draft {
    fn class(&self, index: u8) -> RegClass {
        match self.info.desc.operand_kind(self.info.desc.defs.len(), index.into()) {
            Some(OperandKind::Class(class)) => class,
            _ => unreachable!("a register operand has a class"),
        }
    }

    fn push(&mut self, value: Value) {
        self.uses.push(value.into());
        self.is_solid &= value.is_solid;
    }
}

impl Builder<'_> {
    pub fn any_instruction(&mut self) {
        let opcode = self.source.pick(&self.swarm.opcodes);
        self.instruction(opcode, false);
    }

    /// A tied instruction that could be commuted, often with its result copied to its other input.
    pub fn commutable(&mut self) {
        let opcode =
            self.swarm.draw_opcode(self.recipe, &mut self.source, &self.catalogue.commutable);
        let inputs = self.instruction(opcode, false);
        if self.source.one_in(6) {
            self.show_any();
        }
        if let [Some(result), Some(other)] = [0, 1].map(|index| inputs[index].as_vreg())
            && !self.source.one_in(4)
        {
            self.copy_whole(other, result);
            // With both live, the two can't simply be joined.
            if let Some(result) = self.variable(result).filter(|_| self.source.one_in(2)) {
                self.wrote(RegOperand::new(result.reg, RegFlags::DEF), result.solid);
            }
        }
    }

    /// Sets the flags from solid values.
    pub fn compare(&mut self) {
        let opcode =
            self.source.pick(&self.catalogue.compares).at(self.source.pick(&self.swarm.widths));
        self.instruction(opcode, true);
    }

    /// Makes sure that there are flags to read. Returns whether they are solid.
    pub fn require_flags(&mut self, must_be_solid: bool) -> bool {
        let is_usable = self.flags.is_some_and(|flags| {
            flags.is_solid || !must_be_solid && self.swarm.is_native | self.source.one_in(3)
        });
        if !is_usable {
            // Rematerializing this constant while the flags are live must not clobber them.
            if self.source.one_in(4) {
                self.any_constant();
            }
            self.compare();
        }
        self.flags.is_some_and(|flags| flags.is_solid)
    }

    /// Emits `opcode`, and returns its explicit inputs.
    fn instruction(&mut self, opcode: Opcode, must_be_solid: bool) -> SmallVec<[Operand; 8]> {
        let info = opcode.info();
        let is_solid = !info.reads_flags || self.require_flags(false);
        self.keeps_flags = info.reads_flags;
        if info.reads_flags && self.source.one_in(3) {
            self.any_copy();
        }
        let mut draft =
            Draft { info, uses: SmallVec::new(), fixed: SmallVec::new(), address: None, is_solid };
        match info.op {
            Op::Div | Op::Idiv => self.division_inputs(&mut draft),
            Op::DisjointAdd => self.disjoint_inputs(&mut draft),
            _ => self.inputs(&mut draft, must_be_solid),
        }
        let defs = self.results(&draft);
        draft.fixed.iter().for_each(|&(reg, value)| {
            self.put(reg, value, info.op != Op::Div && info.op != Op::Idiv)
        });
        if info.op == Op::Idiv && draft.fixed.len() == 1 {
            self.emit(self.catalogue.sign_fill[info.bits as usize / 32], &[]);
        }

        let operands: SmallVec<[_; 10]> =
            defs.iter().map(|&def| Operand::Reg(def)).chain(draft.uses.iter().copied()).collect();
        let inst = self.emit(opcode, &operands);
        self.keeps_flags = false;
        if let Some(address) = &draft.address {
            self.describe_access(inst, info, address);
        }
        let is_solid = draft.is_solid && is_always_defined(info);
        if info.writes_flags {
            self.flags = Some(FlagsDef { inst, is_solid: is_solid && sets_all_flags(info.op) });
        }
        for def in defs {
            self.computed(def, info.bits, is_solid);
        }
        self.take_fixed_results(info, is_solid);
        // Otherwise few flags but those of comparisons would ever be read.
        if info.writes_flags
            && !must_be_solid
            && self.chance(if self.swarm.is_native { 10 } else { 2 })
        {
            self.show_flags();
        }
        draft.uses
    }

    fn inputs(&mut self, draft: &mut Draft, must_be_solid: bool) {
        let info = draft.info;
        if let Some(Slot { place: Place::Memory(_), .. }) =
            info.result.filter(|&result| !info.inputs.contains(&result))
        {
            self.address_input(draft, info.bits);
        }
        for &input in &info.inputs {
            match input.place {
                Place::Reg(index) => {
                    let is_tied = info.desc.ties.iter().any(|&(_, tied)| tied == index);
                    let class = draft.class(index);
                    let value = if is_tied {
                        self.tied_input(draft, class)
                    } else {
                        self.input(class, must_be_solid)
                    };
                    draft.push(value);
                }
                Place::Memory(_) => self.address_input(draft, input.bits),
                Place::Address(_) => self.sum_inputs(draft),
                Place::Fixed(reg) => self.fixed_input(draft, reg),
                _ => draft.uses.extend(self.immediate(info, input)),
            }
        }
        if matches!(info.op, Op::WideMul | Op::WideImul) {
            self.fixed_input(draft, info.desc.implicit_uses[0]);
        }
    }

    /// A variable to change in place, or a copy of one, as two-address lowering leaves it.
    fn tied_input(&mut self, draft: &Draft, class: RegClass) -> Value {
        let value = self.source_of(class, false);
        let is_taken = draft.uses.iter().any(|earlier| earlier.as_vreg() == value.operand.vreg());
        // LLVM's fast allocator may give a dead def that is tied to `undef` a register in use.
        let is_taken = is_taken || self.swarm.is_native && value.operand.is_undef();
        let in_place =
            self.fits(value.operand, class) && !is_taken && self.chance(self.swarm.reuse + 2);
        if in_place { value } else { self.copied(value, class) }
    }

    fn fixed_input(&mut self, draft: &mut Draft, reg: PhysReg) {
        let value = self.physical_source(self.registers.regs[reg].bits);
        draft.fixed.push((reg, value));
        // Another value may be laid over it.
        draft.is_solid = false;
    }

    fn address_input(&mut self, draft: &mut Draft, bits: u32) {
        let address = self.address(draft.info, bits);
        draft.uses.extend(address.operands);
        draft.is_solid &= address.is_constant();
        draft.address = Some(address);
    }

    /// The operands of an `LEA` that does arithmetic.
    fn sum_inputs(&mut self, draft: &mut Draft) {
        let none = Operand::read(mirdiff_mir::Reg::None);
        for class in [self.catalogue.general_class(64), self.catalogue.index_class] {
            if self.source.one_in(4) {
                draft.uses.push(none);
            } else {
                draft.push(self.input(class, false));
            }
            draft.uses.push(Operand::Imm(if class == self.catalogue.index_class {
                self.number(32)
            } else {
                self.source.pick(&[1, 2, 4, 8])
            }));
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
            (ImmKind::Byte, Op::ShuffleWords) => self.source.byte().into(),
            (ImmKind::Byte, _) if self.source.one_in(8) => {
                self.source.pick(&[0, 1, info.bits, info.bits + 1, 255]).into()
            }
            (ImmKind::Byte, _) => self.source.range(1, info.bits - 1).into(),
        }))
    }

    /// A dividend of single width and an even divisor that is not zero: the quotient always fits.
    fn division_inputs(&mut self, draft: &mut Draft) {
        let (info, bits) = (draft.info, draft.info.bits);
        let class = self.catalogue.general_class(bits);
        let mut divisor = self.source_of(class, true);
        for (opcode, number) in [(self.catalogue.and, -2), (self.catalogue.or, 2)] {
            divisor = self.combined(opcode.at(bits), divisor, class, number);
        }
        if let Place::Memory(_) = info.inputs[0].place {
            let address = self.stored(divisor, bits);
            draft.uses.extend(address.operands);
            draft.address = Some(address);
        } else {
            draft.push(divisor);
        }
        let part = |root, offset| self.registers.part(root, offset, bits).expect("a register");
        let (low, high) = (part(RAX, 0), if bits == 8 { part(RAX, 8) } else { part(RDX, 0) });
        draft.fixed.push((low, self.input(class, true)));
        if bits == 8 {
            let zero = self.literal(16, 0);
            draft.fixed.insert(0, (self.registers.part(RAX, 0, 16).expect("a register"), zero));
        } else if info.op == Op::Div || self.source.one_in(4) {
            draft.fixed.push((high, self.literal(bits, 0)));
        }
    }

    fn disjoint_inputs(&mut self, draft: &mut Draft) {
        let (info, class) = (draft.info, draft.class(1));
        let immediate = self.immediate(info, info.inputs[1]);
        let mask = immediate
            .and_then(|operand| operand.as_imm())
            .unwrap_or_else(|| self.number(info.bits.min(32)));
        for mask in [!mask, mask].into_iter().take(if immediate.is_some() { 1 } else { 2 }) {
            let value = self.source_of(class, false);
            draft.push(self.combined(self.catalogue.and.at(info.bits), value, class, mask));
        }
        draft.uses.extend(immediate);
    }

    fn results(&mut self, draft: &Draft) -> SmallVec<[RegOperand; 2]> {
        let desc = &draft.info.desc;
        let result = |index: usize| match desc.ties.get(index) {
            Some(&(_, tied)) => {
                let input =
                    draft.uses[usize::from(tied) - desc.defs.len()].as_reg().expect("a register");
                let is_partial_undef = input.is_undef() && input.sub.is_some();
                RegOperand {
                    flags: RegFlags::DEF
                        | if is_partial_undef { RegFlags::UNDEF } else { RegFlags::empty() },
                    ..input
                }
            }
            None => self.output(draft.class(index as u8)),
        };
        (0..desc.defs.len()).map(result).collect()
    }

    /// Copies out some of the results that are in physical registers.
    fn take_fixed_results(&mut self, info: &Info, is_solid: bool) {
        let is_result = |reg: &&PhysReg| [RAX, RDX].contains(&self.registers.regs[**reg].root);
        let results: SmallVec<[PhysReg; 3]> =
            info.desc.implicit_defs.iter().filter(is_result).copied().collect();
        for reg in results {
            if !self.source.one_in(4) {
                self.take(reg, is_solid);
            }
        }
    }
}

fn is_always_defined(info: &Info) -> bool {
    use Op::*;
    match info.op {
        Bsf | Bsr | DisjointAdd | LooseMin | LooseMax => false,
        FloatAdd | FloatSub | FloatMul | FloatDiv | FloatSqrt | FloatResize => false,
        Shld | Shrd => info.bits != 16,
        _ => true,
    }
}

fn sets_all_flags(op: Op) -> bool {
    use Op::*;
    matches!(op, Add | Adc | Sub | Sbb | And | Or | Xor | Neg | Xadd | Popcnt | FloatCompare)
}
