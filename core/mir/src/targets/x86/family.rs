//! Turns one description of an operation into its opcodes, one for each size and form.
//!
//! A form is written `suffix:operands`, with a letter for each operand in order:
//!
//! | Letter | Operand | Letter | Operand |
//! |---|---|---|---|
//! | `=` | register result | `i` | immediate, of at most 32 bits |
//! | `t` | register input, tied to a result | `q` | immediate of the full width |
//! | `r` | register input | `b` | signed byte |
//! | `m` | memory input | `n` | unsigned byte |
//! | `w` | memory result | `c` | condition |
//! | `M` | memory input and result | `C` | `$cl` |
//! | `a` | address | `0` `1` `3` `-` | the constant 0, 1, 3 or -1 |
//! | `l` | block | `s` | symbol |
//!
//! Results, `t` and `M` have the size's first type, and the others its second.

use super::{EFLAGS, ImmKind, Info, Op, Place, REGISTERS, Slot, class};
use crate::{Desc, OperandKind, PhysReg, Traits};

/// The name of a register class, which also gives a width.
pub(super) type Type = &'static str;

/// What stands for `#` in a name, then the types of the result and of the source.
pub(super) type Size = (&'static str, Type, Type);

#[derive(Clone, Copy)]
pub(super) struct Family {
    /// `#` stands for the size and `*` for the form's suffix.
    pub name: &'static str,
    pub op: Op,
    pub sizes: &'static [Size],
    pub forms: &'static str,
    /// The implicit registers. `a` and `d` stand for the parts of `rax` and `rdx` of the size.
    pub defs: &'static str,
    pub uses: &'static str,
    /// A register that is the result, and one that is the first input, though no operand says so.
    pub fixed: Option<(&'static str, &'static str)>,
    pub traits: Traits,
    pub commutes: bool,
    pub align: u32,
    pub releases: (u32, u32),
}

impl Family {
    pub fn new(name: &'static str, op: Op, sizes: &'static [Size], forms: &'static str) -> Self {
        let (traits, releases) = (Traits::empty(), (0, u32::MAX));
        let (defs, uses, fixed, commutes, align) = ("", "", None, false, 1);
        Self { name, op, sizes, forms, defs, uses, fixed, traits, commutes, align, releases }
    }

    pub fn implicit(self, defs: &'static str, uses: &'static str) -> Self {
        Self { defs, uses, ..self }
    }

    pub fn sets_flags(self) -> Self {
        Self { defs: "eflags", ..self }
    }

    pub fn reads(self, uses: &'static str) -> Self {
        Self { uses, ..self }
    }

    pub fn is(self, traits: Traits) -> Self {
        Self { traits: self.traits | traits, ..self }
    }

    /// Two register inputs can be exchanged.
    pub fn commutes(self) -> Self {
        Self { commutes: true, ..self }
    }

    pub fn aligned(self) -> Self {
        Self { align: 16, ..self }
    }

    pub fn since(self, release: u32) -> Self {
        Self { releases: (release, u32::MAX), ..self }
    }

    pub fn until(self, release: u32) -> Self {
        Self { releases: (0, release), ..self }
    }

    pub fn opcodes(self) -> impl Iterator<Item = Info> {
        self.sizes.iter().flat_map(move |&size| {
            self.forms.split_whitespace().filter_map(move |form| {
                let (suffix, operands) = form.split_once(':').expect("a form has a colon");
                // For bytes, the short immediate is the ordinary one.
                (size.1 != "gr8" || !operands.contains('b'))
                    .then(|| self.opcode(size, suffix, operands))
            })
        })
    }

    fn opcode(self, (size, result, source): Size, suffix: &str, operands: &str) -> Info {
        let is_short = result == "gr64" && operands.contains('i');
        let suffix = format!("{suffix}{}", if is_short { "32" } else { "" });
        let name = self.name.replace('#', size).replace('*', &suffix);
        let bits = width(result);

        let mut layout = Layout { traits: self.traits, ..Layout::new(result, source) };
        layout.implicit_uses = registers(self.uses, bits);
        if let Some((result, input)) = self.fixed {
            let [result, input] = [result, input].map(|name| {
                let reg = registers(name, bits)[0];
                Slot { place: Place::Fixed(reg), bits: REGISTERS.regs[reg].bits }
            });
            (layout.result, layout.inputs) = (Some(result), vec![input]);
        }
        operands.chars().for_each(|letter| layout.add(letter));

        let commutes = match layout.inputs[..] {
            [Slot { place: Place::Reg(a), .. }, Slot { place: Place::Reg(b), .. }] => Some((a, b)),
            _ => None,
        };
        let desc = Desc {
            defs: layout.defs.leak(),
            uses: layout.uses.leak(),
            more_uses: if self.op == Op::Return { &[OperandKind::AnyReg] } else { &[] },
            implicit_defs: registers(self.defs, bits).leak(),
            implicit_uses: layout.implicit_uses.leak(),
            ties: layout.ties.leak(),
            commutes: commutes.filter(|_| self.commutes),
            traits: layout.traits,
            ..Desc::new(name.leak())
        };
        Info {
            desc,
            op: self.op,
            bits,
            result: layout.result,
            inputs: layout.inputs,
            reads_flags: desc.implicit_uses.contains(&EFLAGS),
            writes_flags: desc.implicit_defs.contains(&EFLAGS),
            align: self.align,
            releases: self.releases,
        }
    }
}

fn width(ty: Type) -> u32 {
    REGISTERS.classes[class(ty)].bits
}

fn registers(names: &str, bits: u32) -> Vec<PhysReg> {
    let find = |name| match name {
        "a" => REGISTERS.part(super::RAX, 0, bits),
        "d" => REGISTERS.part(super::RDX, 0, bits),
        _ => REGISTERS.find_reg(name),
    };
    names.split_whitespace().map(|name| find(name).expect("not a register")).collect()
}

/// The operands of one opcode, as they are read from its form.
struct Layout {
    types: (Type, Type),
    defs: Vec<OperandKind>,
    uses: Vec<OperandKind>,
    implicit_uses: Vec<PhysReg>,
    ties: Vec<(u8, u8)>,
    traits: Traits,
    result: Option<Slot>,
    inputs: Vec<Slot>,
}

impl Layout {
    fn new(result: Type, source: Type) -> Self {
        Self {
            types: (result, source),
            defs: Vec::new(),
            uses: Vec::new(),
            implicit_uses: Vec::new(),
            ties: Vec::new(),
            traits: Traits::empty(),
            result: None,
            inputs: Vec::new(),
        }
    }

    fn add(&mut self, letter: char) {
        let index = (self.defs.len() + self.uses.len()) as u8;
        let ty = if "=twM".contains(letter) { self.types.0 } else { self.types.1 };
        let bits = if "ncC".contains(letter) { 8 } else { width(ty) };
        let place = match letter {
            '=' | 't' | 'r' => Place::Reg(index),
            'm' | 'w' | 'M' => Place::Memory(index),
            'a' => Place::Address(index),
            'i' => Place::Imm(index, ImmKind::Value(bits.min(32) as u8)),
            'q' | 's' => Place::Imm(index, ImmKind::Value(bits as u8)),
            'b' => Place::Imm(index, ImmKind::Value(8)),
            'n' => Place::Imm(index, ImmKind::Byte),
            'c' => Place::Imm(index, ImmKind::Condition),
            'l' => Place::Block(index),
            'C' => Place::Fixed(registers("cl", bits)[0]),
            '-' => Place::Constant(-1),
            _ => Place::Constant(letter.to_digit(10).expect("not an operand") as i8),
        };
        match place {
            Place::Reg(_) if letter == '=' => self.defs.push(OperandKind::Class(class(ty))),
            Place::Reg(_) => self.uses.push(OperandKind::Class(class(ty))),
            Place::Memory(_) | Place::Address(_) => self.add_address(),
            Place::Imm(_, ImmKind::Value(_)) => self.uses.push(OperandKind::ImmOrAddress),
            Place::Imm(..) => self.uses.push(OperandKind::Imm),
            Place::Block(_) => self.uses.push(OperandKind::Block),
            Place::Fixed(reg) => self.implicit_uses.insert(0, reg),
            Place::Constant(_) => {}
        }
        if letter == 't' {
            self.ties.push((self.ties.len() as u8, index));
        }
        if "mM".contains(letter) {
            self.traits |= Traits::LOADS;
        }
        if "wM".contains(letter) {
            self.traits |= Traits::STORES;
        }
        if "=wM".contains(letter) {
            self.result.get_or_insert(Slot { place, bits });
        }
        if !"=w".contains(letter) {
            self.inputs.push(Slot { place, bits });
        }
    }

    fn add_address(&mut self) {
        use OperandKind::{Address, Imm, ImmOrAddress};
        // Instructions that name a high byte have no REX prefix, so their addresses can't use one.
        let no_rex = [self.types.0, self.types.1].contains(&"gr8_norex");
        let names = if no_rex { ["gr64_norex", "gr64_norex_nosp"] } else { ["gr64", "gr64_nosp"] };
        let [base, index] = names.map(|name| Address(class(name)));
        // No segment register is modelled, so the last operand is always `$noreg`.
        self.uses.extend([base, Imm, index, ImmOrAddress, base]);
    }
}
