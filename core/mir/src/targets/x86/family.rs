//! Turns one description of an operation into its opcodes, one for each size and form.

use super::{EFLAGS, ImmKind, Info, Op, Place, REGISTERS, Slot, class};
use crate::{Desc, OperandKind, PhysReg, Traits};

/// The register classes of an opcode's result and source. They also give the widths in memory.
#[derive(Clone, Copy)]
pub(super) struct Size {
    /// What stands for `{size}` in a name.
    name: &'static str,
    result: &'static str,
    source: &'static str,
}

/// A size whose result and source are of one class.
pub(super) const fn on(class: &'static str) -> Size {
    Size { name: "", result: class, source: class }
}

impl Size {
    pub const fn to(self, result: &'static str) -> Self {
        Self { result, ..self }
    }

    pub const fn named(self, name: &'static str) -> Self {
        Self { name, ..self }
    }
}

/// What stands for `{form}` in a name, and the operands in order.
pub(super) type Form = (&'static str, &'static [Role]);

/// What an operand is for. The first four have the size of the result.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Def,
    /// An input in the register of a result.
    Tied,
    Store,
    /// Memory that is read and then written.
    Update,
    Reg,
    Load,
    Address,
    /// It has at most 32 bits, so at 64 the name of the form gains a `32`.
    Imm,
    /// An immediate or a symbol of the full width.
    FullImm,
    /// Bytes have no such form: their ordinary immediate is as short.
    SignedByte,
    UnsignedByte,
    Condition,
    Block,
    /// These two are inputs that no explicit operand stands for.
    Cl,
    Constant(i8),
}

impl Role {
    /// Where the value is, and the explicit operands that say so from `index` on.
    fn place(self, index: u8, size: Size) -> (Slot, Vec<OperandKind>) {
        use {ImmKind::Value, OperandKind as Kind, Role::*};
        let is_result_sized = matches!(self, Def | Tied | Store | Update);
        let own = class(if is_result_sized { size.result } else { size.source });
        let is_byte = matches!(self, UnsignedByte | Condition | Cl);
        let bits = if is_byte { 8 } else { REGISTERS.classes[own].bits };
        let (place, kinds) = match self {
            Def | Tied | Reg => (Place::Reg(index), vec![Kind::Class(own)]),
            Load | Store | Update => (Place::Memory(index), address(size)),
            Address => (Place::Address(index), address(size)),
            Imm => (Place::Imm(index, Value(bits.min(32) as u8)), vec![Kind::ImmOrAddress]),
            FullImm => (Place::Imm(index, Value(bits as u8)), vec![Kind::ImmOrAddress]),
            SignedByte => (Place::Imm(index, Value(8)), vec![Kind::ImmOrAddress]),
            UnsignedByte => (Place::Imm(index, ImmKind::Byte), vec![Kind::Imm]),
            Condition => (Place::Imm(index, ImmKind::Condition), vec![Kind::Imm]),
            Block => (Place::Block(index), vec![Kind::Block]),
            Cl => (fixed("cl").place, vec![]),
            Constant(value) => (Place::Constant(value), vec![]),
        };
        (Slot { place, bits }, kinds)
    }
}

fn address(size: Size) -> Vec<OperandKind> {
    // Instructions that name a high byte have no REX prefix, so their addresses can't use one.
    let no_rex = [size.result, size.source].contains(&"gr8_norex");
    let names = if no_rex { ["gr64_norex", "gr64_norex_nosp"] } else { ["gr64", "gr64_nosp"] };
    let [base, index] = names.map(|name| OperandKind::Address(class(name)));
    let segment = OperandKind::Address(class("segment_reg"));
    vec![base, OperandKind::Imm, index, OperandKind::ImmOrAddress, segment]
}

fn fixed(name: &str) -> Slot {
    let reg = REGISTERS.list(name)[0];
    Slot { place: Place::Fixed(reg), bits: REGISTERS.regs[reg].bits }
}

pub(super) struct Family {
    name: &'static str,
    op: Op,
    sizes: Vec<Size>,
    forms: Vec<Form>,
    implicit_defs: Vec<PhysReg>,
    implicit_uses: Vec<PhysReg>,
    /// The result and the first input, where no operand stands for them.
    fixed: Option<(Slot, Slot)>,
    traits: Traits,
    commutes: bool,
    align: u32,
    needs_context: bool,
    releases: (u32, u32),
}

/// An operation in each of `sizes` and `forms`.
pub(super) fn family(name: &'static str, op: Op, sizes: &[Size], forms: &[Form]) -> Family {
    let (sizes, forms, implicit_defs, implicit_uses) = (sizes.into(), forms.into(), vec![], vec![]);
    let (fixed, traits, commutes, align, releases) =
        (None, Traits::empty(), false, 1, (0, u32::MAX));
    Family {
        name,
        op,
        sizes,
        forms,
        implicit_defs,
        implicit_uses,
        fixed,
        traits,
        commutes,
        align,
        needs_context: false,
        releases,
    }
}

/// An operation that has one form.
pub(super) fn single(name: &'static str, op: Op, sizes: &[Size], form: &'static [Role]) -> Family {
    family(name, op, sizes, &[("", form)])
}

impl Family {
    /// Takes the names of registers, separated by spaces, as [`Self::reads`] does.
    pub fn writes(self, names: &str) -> Self {
        Self { implicit_defs: REGISTERS.list(names), ..self }
    }

    pub fn reads(self, names: &str) -> Self {
        Self { implicit_uses: REGISTERS.list(names), ..self }
    }

    pub fn sets_flags(self) -> Self {
        self.writes("eflags")
    }

    /// The operation always goes from one register to another.
    pub fn between(self, input: &str, result: &str) -> Self {
        Self { fixed: Some((fixed(result), fixed(input))), ..self.reads(input).writes(result) }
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

    /// See [`Info::needs_context`].
    pub fn in_context(self) -> Self {
        Self { needs_context: true, ..self }
    }

    pub fn since(self, release: u32) -> Self {
        Self { releases: (release, u32::MAX), ..self }
    }

    pub fn until(self, release: u32) -> Self {
        Self { releases: (0, release), ..self }
    }

    pub fn opcodes(&self) -> impl Iterator<Item = Info> {
        self.sizes.iter().flat_map(move |&size| {
            let exists =
                move |form: &&Form| size.source != "gr8" || !form.1.contains(&Role::SignedByte);
            self.forms.iter().filter(exists).map(move |&form| self.opcode(size, form))
        })
    }

    fn opcode(&self, size: Size, (form, roles): Form) -> Info {
        let is_short = size.result == "gr64" && roles.contains(&Role::Imm);
        let form = format!("{form}{}", if is_short { "32" } else { "" });
        let mut desc =
            Desc::new(self.name.replace("{size}", size.name).replace("{form}", &form).leak());
        desc.traits = self.traits;

        let (mut result, first_input) = self.fixed.unzip();
        let (mut inputs, mut implicit_uses) =
            (Vec::from_iter(first_input), self.implicit_uses.clone());
        let (mut operands, mut ties) = (Vec::new(), Vec::new());
        for &role in roles {
            let index = operands.len() as u8;
            let (slot, kinds) = role.place(index, size);
            operands.extend(kinds);
            match role {
                Role::Tied => ties.push((ties.len() as u8, index)),
                Role::Load => desc.traits |= Traits::LOADS,
                Role::Store => desc.traits |= Traits::STORES,
                Role::Update => desc.traits |= Traits::LOADS | Traits::STORES,
                Role::Cl => implicit_uses.insert(0, REGISTERS.list("cl")[0]),
                _ => {}
            }
            if matches!(role, Role::Def | Role::Store | Role::Update) {
                result.get_or_insert(slot);
            }
            if !matches!(role, Role::Def | Role::Store) {
                inputs.push(slot);
            }
        }

        let defs = roles.iter().take_while(|&&role| role == Role::Def).count();
        debug_assert!(!roles[defs..].contains(&Role::Def), "the defs of {} come first", desc.name);
        (desc.defs, desc.uses) = operands.leak().split_at(defs);
        (desc.implicit_defs, desc.implicit_uses) =
            (self.implicit_defs.clone().leak(), implicit_uses.leak());
        desc.ties = ties.leak();
        if matches!(self.op, Op::Return | Op::SaveVectors) {
            desc.more_uses = &[OperandKind::AnyReg];
        }
        if self.commutes
            && let [Slot { place: Place::Reg(a), .. }, Slot { place: Place::Reg(b), .. }] =
                inputs[..]
        {
            desc.commutes = Some((a, b));
        }
        Info {
            desc,
            op: self.op,
            bits: REGISTERS.classes[class(size.result)].bits,
            result,
            inputs,
            reads_flags: desc.implicit_uses.contains(&EFLAGS),
            writes_flags: desc.implicit_defs.contains(&EFLAGS),
            align: self.align,
            needs_context: self.needs_context,
            releases: self.releases,
        }
    }
}
