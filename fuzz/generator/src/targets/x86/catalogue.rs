//! The opcodes and classes that the generator draws from, looked up once.

use std::sync::LazyLock;

use mirdiff_mir::targets::x86::{Op, Opcode, Packed, Place, class};
use mirdiff_mir::{OperandKind, RegClass, Traits};

/// One opcode for each of 8, 16, 32 and 64 bits.
#[derive(Clone, Copy)]
pub(super) struct ByWidth([Opcode; 4]);

impl ByWidth {
    pub fn at(self, bits: u32) -> Opcode {
        self.0[size_index(bits)]
    }
}

pub(super) fn size_index(bits: u32) -> usize {
    bits.ilog2() as usize - 3
}

/// The widest class of general registers with this many bits.
pub(super) fn general(bits: u32) -> RegClass {
    CATALOGUE.general[size_index(bits)][0]
}

pub(super) fn is_vector(class: RegClass) -> bool {
    CATALOGUE.vector.contains(&class)
}

pub(super) static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(Catalogue::new);

pub(super) struct Catalogue {
    /// The opcodes that compute something, grouped by operation.
    pub general_operations: Vec<Vec<Opcode>>,
    pub vector_operations: Vec<Vec<Opcode>>,
    /// Those that LLVM can commute.
    pub commutable: Vec<Opcode>,
    /// Those that can be rematerialized.
    pub constants: Vec<Opcode>,
    /// For each width, the widest class and then some narrower ones.
    pub general: [Vec<RegClass>; 4],
    /// `fr32`, `fr64` and `vr128`.
    pub vector: [RegClass; 3],
    pub index_class: RegClass,
    pub no_rex_bytes: RegClass,
    pub store: ByWidth,
    pub vector_store: [Opcode; 3],
    pub literal: ByWidth,
    pub and: ByWidth,
    pub or: ByWidth,
    pub sign_fill: [Opcode; 3],
    pub compares: [ByWidth; 4],
    pub lea: Opcode,
    pub short_address: Opcode,
    pub load: ByWidth,
    pub zero_extend: Opcode,
    pub move_quad: Opcode,
    pub decrement: Opcode,
    /// Through a register, and through memory.
    pub indirect_jumps: [Opcode; 2],
    /// Direct, through a register, and through memory.
    pub calls: [Opcode; 3],
    pub tail_calls: [Opcode; 3],
    pub trap: Opcode,
    pub store_condition: Opcode,
}

impl Catalogue {
    fn new() -> Self {
        let classes = |names: &str| names.split(' ').map(class).collect();
        let by_width = |names: [&str; 4]| ByWidth(names.map(Opcode::named));
        let vector = ["fr32", "fr64", "vr128"].map(class);
        let uses_vectors = |opcode: &Opcode| {
            let mut kinds = opcode.desc().defs.iter().chain(opcode.desc().uses);
            kinds.any(|kind| matches!(kind, OperandKind::Class(class) if vector.contains(class)))
        };
        let is_constant = |opcode: &Opcode| opcode.desc().traits.contains(Traits::REMATERIALIZABLE);
        let (on_vectors, others) = Opcode::all().filter(computes).partition(uses_vectors);
        Self {
            general_operations: by_operation(others),
            vector_operations: by_operation(on_vectors),
            commutable: Opcode::all().filter(may_commute).collect(),
            constants: Opcode::all().filter(is_constant).collect(),
            general: [
                classes("gr8 gr8_norex gr8_abcd_l"),
                classes("gr16 gr16_abcd gr16_norex"),
                classes("gr32 gr32_abcd gr32_nosp gr32_norex"),
                classes(
                    "gr64 gr64_abcd gr64_with_sub_8bit gr64_nosp gr64_with_sub_8bit gr64_norex_nosp",
                ),
            ],
            vector,
            index_class: class("gr64_nosp"),
            no_rex_bytes: class("gr8_norex"),
            store: by_width(["MOV8mr", "MOV16mr", "MOV32mr", "MOV64mr"]),
            vector_store: ["MOVSSmr", "MOVSDmr", "MOVUPSmr"].map(Opcode::named),
            literal: by_width(["MOV8ri", "MOV16ri", "MOV32ri", "MOV64ri32"]),
            and: by_width(["AND8ri", "AND16ri", "AND32ri", "AND64ri32"]),
            or: by_width(["OR8ri", "OR16ri", "OR32ri", "OR64ri32"]),
            sign_fill: ["CWD", "CDQ", "CQO"].map(Opcode::named),
            compares: [
                ["CMP8rr", "CMP16rr", "CMP32rr", "CMP64rr"],
                ["CMP8ri", "CMP16ri", "CMP32ri", "CMP64ri32"],
                ["TEST8ri", "TEST16ri", "TEST32ri", "TEST64ri32"],
                ["TEST8rr", "TEST16rr", "TEST32rr", "TEST64rr"],
            ]
            .map(by_width),
            lea: Opcode::named("LEA64r"),
            short_address: Opcode::named("MOV32ri64"),
            load: by_width(["MOV8rm", "MOV16rm", "MOV32rm", "MOV64rm"]),
            zero_extend: Opcode::named("MOV32rr"),
            move_quad: Opcode::named("MOV64rr"),
            decrement: Opcode::named("DEC32r"),
            indirect_jumps: ["JMP64r", "JMP64m"].map(Opcode::named),
            calls: ["CALL64pcrel32", "CALL64r", "CALL64m"].map(Opcode::named),
            tail_calls: ["TCRETURNdi64", "TCRETURNri64", "TCRETURNmi64"].map(Opcode::named),
            trap: Opcode::named("TRAP"),
            store_condition: Opcode::named("SETCCm"),
        }
    }
}

fn by_operation(opcodes: Vec<Opcode>) -> Vec<Vec<Opcode>> {
    // Moves are many, so those that extend make a group of their own.
    let key = |opcode: Opcode| {
        let info = opcode.info();
        let extends = info.inputs.first().is_some_and(|input| input.bits < info.bits);
        match info.op {
            // These are many too, and alike to a pass, so each width of lane is one group.
            Op::Packed(_, bits) => (Op::Packed(Packed::Lowest, bits), false),
            op => (op, op == Op::Move && extends),
        }
    };
    let mut groups: Vec<Vec<Opcode>> = Vec::new();
    for opcode in opcodes {
        match groups.iter_mut().find(|group| key(group[0]) == key(opcode)) {
            Some(group) => group.push(opcode),
            None => groups.push(vec![opcode]),
        }
    }
    groups
}

fn computes(opcode: &Opcode) -> bool {
    use Op::*;
    let info = opcode.info();
    let steers = matches!(
        info.op,
        Nop | Trap | Jump | JumpIf | JumpIndirect | Call | Return | OpenCallFrame | CloseCallFrame
    );
    !steers && !info.needs_context
}

/// Whether a second register input could take the place of the tied one, with some change or none.
fn may_commute(opcode: &Opcode) -> bool {
    use Op::*;
    let info = opcode.info();
    let changes = matches!(info.op, Cmov | Shld | Shrd | FloatMask | Halves | HighToLow);
    info.desc.ties.len() == 1
        && (info.desc.commutes.is_some() || changes && info.inputs[1].place == Place::Reg(2))
}
