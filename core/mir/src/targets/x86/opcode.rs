//! An opcode of x86-64, which is an index into the table.

use std::fmt;
use std::sync::LazyLock;

use super::{EFLAGS, Info, Op, Place, Slot, table};
use crate::targets::{constants::opcode_constants, hooks::OpcodeHooks};
use crate::{Desc, Function, Operand, StackKind};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Opcode(u16);

opcode_constants! {
    RET = "RET",
    CALL = "CALL64pcrel32",
    CALL_FRAME_SETUP = "ADJCALLSTACKDOWN64",
    CALL_FRAME_DESTROY = "ADJCALLSTACKUP64",
    JMP = "JMP_1",
    JCC = "JCC_1",
    NOOP = "NOOP",
    MOV32RI = "MOV32ri",
}

static TABLE: LazyLock<Vec<Info>> = LazyLock::new(|| {
    let mut rows = table::build();
    put_constants_first(&mut rows, |row| row.desc.name);
    rows
});

impl Opcode {
    pub fn all() -> impl Iterator<Item = Self> {
        (0..TABLE.len() as u16).map(Self)
    }

    /// The opcode with this name, which must exist. This hashes, so keep the answer.
    pub fn named(name: &str) -> Self {
        match crate::Target::X86_64.find_opcode(name) {
            Some(crate::Opcode::X86(opcode)) => opcode,
            _ => panic!("{name} is not an opcode of x86-64"),
        }
    }

    #[inline]
    pub fn info(self) -> &'static Info {
        &TABLE[usize::from(self.0)]
    }

    #[inline]
    pub fn desc(self) -> &'static Desc {
        &self.info().desc
    }
}

impl OpcodeHooks for Opcode {
    fn family(&self) -> &'static str {
        // Each is the other with its inputs exchanged.
        if matches!(self.info().op, Op::Shld | Op::Shrd) {
            return "double shift";
        }
        let ends = |letter: char| letter.is_ascii_digit() || letter.is_ascii_lowercase();
        self.desc().name.split(ends).next().unwrap_or_default()
    }

    fn is_move(&self, function: &Function, operands: &[Operand]) -> bool {
        let info = self.info();
        let (Op::Move, Some(to), [from]) = (info.op, info.result, &info.inputs[..]) else {
            return false;
        };
        let is_home = |place| match place {
            Place::Memory(base) => match operands[usize::from(base)] {
                Operand::Stack(slot) => function.frame.stack[slot].kind == StackKind::Spill,
                _ => false,
            },
            _ => matches!(place, Place::Reg(_)),
        };
        to.bits == from.bits && is_home(to.place) && is_home(from.place)
    }

    fn mirrored(&self, operands: &[Operand]) -> Option<(crate::Opcode, i64)> {
        let Info { op, bits, inputs, .. } = self.info();
        let [_, Slot { place: Place::Reg(2), .. }, Slot { place: Place::Imm(3, _), .. }] =
            inputs[..]
        else {
            return None;
        };
        let immediate = operands[3].as_imm()?;
        let opposite = match op {
            // Conditions come in pairs that differ in their lowest bit.
            Op::Cmov => return Some(((*self).into(), immediate ^ 1)),
            Op::Shld => Op::Shrd,
            Op::Shrd => Op::Shld,
            _ => return None,
        };
        // The opposite shift sets other flags, and a count of zero has no opposite.
        let mut defs = operands.iter().filter_map(Operand::as_reg).filter(|reg| reg.is_def());
        let flags_read = defs
            .any(|def| def.phys() == Some(EFLAGS) && !def.flags.contains(crate::RegFlags::DEAD));
        if flags_read || !(1..i64::from(*bits)).contains(&immediate) {
            return None;
        }
        let twin =
            Self::all().find(|twin| twin.info().op == opposite && twin.info().inputs == *inputs);
        Some((twin?.into(), i64::from(*bits) - immediate))
    }

    /// `MOV32r0` and its kin set the flags.
    fn without_side_defs(&self) -> Option<(crate::Opcode, Operand)> {
        let info = self.info();
        match info.inputs[..] {
            [Slot { place: Place::Constant(value), .. }] if info.writes_flags => {
                Some((Self::MOV32RI.into(), Operand::Imm(value.into())))
            }
            _ => None,
        }
    }
}

impl fmt::Debug for Opcode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.desc().name)
    }
}
