//! Every Wasm opcode, built family by family: one description for each operation, over its types.

use super::ValType::{self, F32, F64, I32, I64, V128};
use super::{
    ARGUMENTS, Conversion, FloatBinary, FloatUnary, IntBinary, IntUnary, Lanes, Op, SP32, SP64,
    WideOp,
};
use crate::OperandKind::{self, Address, Any, AnyReg, Class, Float, Imm, ImmOrAddress, Label};
use crate::{Desc, FloatPredicate, IntPredicate, Traits};

pub(super) struct Row {
    pub op: Op,
    pub ty: ValType,
    pub desc: Desc,
}

struct Table(Vec<Row>);

pub(super) fn build() -> Vec<Row> {
    let mut table = Table(Vec::new());
    table.calling_convention();
    table.control();
    ValType::ALL.iter().for_each(|&ty| table.moves(ty));
    ValType::ALL.iter().for_each(|&ty| table.accesses(ty));
    table.whole_memory();
    [I32, I64].into_iter().for_each(|ty| table.integers(ty));
    [F32, F64].into_iter().for_each(|ty| table.floats(ty));
    table.conversions();
    table.wide_arithmetic();
    table.vectors();
    table.before_expansion();
    table.structure();
    table.0
}

/// An input of type `ty`. Until frames are laid out, a stack slot can stand for any `i32`.
fn input(ty: ValType) -> OperandKind {
    if ty == I32 { Address(ty.class()) } else { Class(ty.class()) }
}

fn literal(ty: ValType) -> OperandKind {
    if ty.is_float() { Float } else { Imm }
}

fn upper(ty: ValType) -> String {
    ty.name().to_uppercase()
}

const CONSTANT: Traits = Traits::CHEAP.union(Traits::REMATERIALIZABLE);

impl Table {
    fn add(
        &mut self,
        name: impl Into<String>,
        (op, ty): (Op, ValType),
        results: &[ValType],
        inputs: &[OperandKind],
    ) -> &mut Desc {
        let defs: Vec<_> = results.iter().map(|ty| Class(ty.class())).collect();
        let desc = Desc {
            defs: defs.leak(),
            uses: inputs.to_vec().leak(),
            implicit_defs: &[ARGUMENTS],
            ..Desc::new(name.into().leak())
        };
        &mut self.0.push_mut(Row { op, ty, desc }).desc
    }

    /// Adds `STEM_TYPE`, whose inputs are all values.
    fn typed(
        &mut self,
        stem: &str,
        (op, ty): (Op, ValType),
        results: &[ValType],
        inputs: &[ValType],
    ) -> &mut Desc {
        let inputs: Vec<_> = inputs.iter().copied().map(input).collect();
        self.add(format!("{stem}_{}", upper(ty)), (op, ty), results, &inputs)
    }

    fn argument(&mut self, suffix: &str, ty: ValType) {
        let desc = self.add(format!("ARGUMENT_{suffix}"), (Op::Argument, ty), &[ty], &[Imm]);
        (desc.implicit_defs, desc.implicit_uses) = (&[], &[ARGUMENTS]);
    }

    fn call(&mut self, name: &str, op: Op, inputs: &[OperandKind]) {
        let desc = self.add(name, (op, I32), &[], inputs);
        (desc.more_defs, desc.more_uses) = (Some(AnyReg), &[Any]);
        (desc.implicit_uses, desc.traits) = (&[SP32, SP64], Traits::CALL);
    }

    fn calling_convention(&mut self) {
        self.argument("i32", I32);
        self.argument("i64", I64);
        self.call("CALL", Op::Call, &[OperandKind::Symbol]);
        let desc = self.add("RETURN", (Op::Return, I32), &[], &[]);
        (desc.more_uses, desc.traits) = (&[Any], Traits::RETURNS);

        self.call("CALL_INDIRECT", Op::CallIndirect, &[Imm, Any, Any]);
        self.argument("f32", F32);
        self.argument("f64", F64);
        for shape in ["v4i32", "v16i8", "v8i16", "v2i64", "v4f32", "v2f64"] {
            self.argument(shape, V128);
        }
    }

    fn control(&mut self) {
        let conditional = Traits::BRANCH | Traits::TERMINATOR;
        self.add("BR", (Op::Br, I32), &[], &[Label]).traits = Traits::JUMPS;
        self.add("BR_IF", (Op::BrIf, I32), &[], &[Label, input(I32)]).traits = conditional;
        self.add("BR_UNLESS", (Op::BrUnless, I32), &[], &[Label, input(I32)]).traits = conditional;
        let desc = self.add("BR_TABLE_I32", (Op::BrTable, I32), &[], &[input(I32), Label]);
        (desc.more_uses, desc.traits) = (&[Label], Traits::JUMPS);
        self.add("UNREACHABLE", (Op::Unreachable, I32), &[], &[]).traits =
            Traits::SIDE_EFFECTS | Traits::TERMINATOR | Traits::BARRIER;
        self.add("DEBUG_UNREACHABLE", (Op::Unreachable, I32), &[], &[]).traits =
            Traits::SIDE_EFFECTS;
        self.add("NOP", (Op::Nop, I32), &[], &[]);
        for name in ["ADJCALLSTACKDOWN", "ADJCALLSTACKUP"] {
            let desc = self.add(name, (Op::Nop, I32), &[], &[Imm, Imm]);
            (desc.implicit_defs, desc.implicit_uses) = (&[SP32, SP64], &[SP32, SP64]);
            desc.traits = Traits::SIDE_EFFECTS | Traits::MARKER | Traits::CALL_FRAME;
        }
    }

    /// Pseudo-instructions that only last until the end of selection.
    fn before_expansion(&mut self) {
        let desc = self.add("CALL_PARAMS", (Op::CallParams, I32), &[], &[Any]);
        (desc.more_uses, desc.implicit_defs, desc.traits) = (&[Any], &[], Traits::SIDE_EFFECTS);
        let desc = self.add("CALL_RESULTS", (Op::CallResults, I32), &[], &[]);
        (desc.more_defs, desc.traits) = (Some(AnyReg), Traits::CALL);

        let int = input(I32);
        self.add("MEMCPY_A32", (Op::MemoryCopy, I32), &[], &[Imm, Imm, int, int, int]).traits =
            Traits::LOADS | Traits::STORES;
        self.add("MEMSET_A32", (Op::MemoryFill, I32), &[], &[Imm, int, int, int]).traits =
            Traits::STORES;
        for (to, from) in [(I32, F32), (I32, F64), (I64, F32), (I64, F64)] {
            for (stem, signed) in [("FP_TO_SINT", true), ("FP_TO_UINT", false)] {
                let name = format!("{stem}_{}_{}", upper(to), upper(from));
                self.add(name, (Op::GuardedTrunc { signed, from }, to), &[to], &[input(from)]);
            }
        }
    }

    /// Structured control flow. An immediate is the type of the construct.
    fn structure(&mut self) {
        let marker = Traits::SIDE_EFFECTS | Traits::MARKER;
        let rows: [(_, _, &[_], _); _] = [
            ("BLOCK", Op::Block, &[Imm], marker),
            ("LOOP", Op::Loop, &[Imm], marker),
            ("END_BLOCK", Op::EndBlock, &[], marker),
            ("END_LOOP", Op::EndLoop, &[], marker),
            ("END_FUNCTION", Op::EndFunction, &[], marker | Traits::TERMINATOR | Traits::BARRIER),
        ];
        for (name, op, inputs, traits) in rows {
            let desc = self.add(name, (op, I32), &[], inputs);
            (desc.implicit_defs, desc.traits) = (&[], traits);
        }
        let desc = self.add("FALLTHROUGH_RETURN", (Op::Return, I32), &[], &[]);
        (desc.more_uses, desc.traits) = (&[Any], Traits::RETURNS);
    }

    fn moves(&mut self, ty: ValType) {
        if ty != V128 {
            let value = if ty.is_float() { Float } else { ImmOrAddress };
            let name = format!("CONST_{}", upper(ty));
            self.add(name, (Op::Const, ty), &[ty], &[value]).traits = CONSTANT;
        }
        self.typed("COPY", (Op::Copy, ty), &[ty], &[ty]).traits = Traits::CHEAP;
        self.typed("TEE", (Op::Tee, ty), &[ty, ty], &[ty]);
        self.typed("SELECT", (Op::Select, ty), &[ty], &[ty, ty, I32]);
        self.typed("DROP", (Op::Drop, ty), &[], &[ty]);

        let (global, value) = (OperandKind::Symbol, input(ty));
        let variables: [(_, _, &[_], &[_], _); _] = [
            ("LOCAL_GET", Op::LocalGet, &[ty], &[Imm], Traits::LOADS),
            ("LOCAL_SET", Op::LocalSet, &[], &[Imm, value], Traits::STORES),
            ("LOCAL_TEE", Op::LocalTee, &[ty], &[Imm, value], Traits::STORES),
            ("GLOBAL_GET", Op::GlobalGet, &[ty], &[global], Traits::LOADS),
            ("GLOBAL_SET", Op::GlobalSet, &[], &[global, value], Traits::STORES),
        ];
        for (stem, op, results, inputs, traits) in variables {
            self.add(format!("{stem}_{}", upper(ty)), (op, ty), results, inputs).traits = traits;
        }
    }

    fn accesses(&mut self, ty: ValType) {
        let place = [Imm, ImmOrAddress, input(I32), input(ty)];
        let widths: &[u32] = match ty {
            I32 => &[8, 16, 32],
            I64 => &[8, 16, 32, 64],
            _ => &[ty.bits()],
        };
        for &bits in widths {
            let (bytes, is_full) = ((bits / 8) as u8, bits == ty.bits());
            let width = if is_full { String::new() } else { bits.to_string() };
            let signs: &[_] = if is_full { &[""] } else { &["_S", "_U"] };
            for &sign in signs {
                let name = format!("LOAD{width}{sign}_{}_A32", upper(ty));
                let op = Op::Load { bytes, signed: sign == "_S" };
                self.add(name, (op, ty), &[ty], &place[..3]).traits = Traits::LOADS;
            }
            let name = format!("STORE{width}_{}_A32", upper(ty));
            self.add(name, (Op::Store { bytes }, ty), &[], &place).traits = Traits::STORES;
        }
    }

    /// The immediates choose a memory. The names are those of LLVM 22.
    fn whole_memory(&mut self) {
        let (int, both) = (input(I32), Traits::LOADS | Traits::STORES);
        let rows: [(_, _, &[_], &[_], _); _] = [
            ("MEMORY_COPY_A32", Op::MemoryCopy, &[], &[Imm, Imm, int, int, int], both),
            ("MEMORY_FILL_A32", Op::MemoryFill, &[], &[Imm, int, int, int], Traits::STORES),
            ("anonymous_14627MEMORY_SIZE_A32", Op::MemorySize, &[I32], &[Imm], Traits::LOADS),
            ("anonymous_14627MEMORY_GROW_A32", Op::MemoryGrow, &[I32], &[Imm, int], both),
        ];
        for (name, op, results, inputs, traits) in rows {
            self.add(name, (op, I32), results, inputs).traits = traits;
        }
    }

    fn integers(&mut self, ty: ValType) {
        use {IntBinary::*, IntPredicate::*};
        for &op in IntUnary::ALL {
            self.typed(op.name(), (Op::IntUnary(op), ty), &[ty], &[ty]);
        }
        for &op in IntBinary::ALL {
            let desc = self.typed(op.name(), (Op::IntBinary(op), ty), &[ty], &[ty, ty]);
            desc.commutes = matches!(op, Add | Mul | And | Or | Xor).then_some((1, 2));
            desc.traits.set(Traits::TRAPS, matches!(op, DivS | DivU | RemS | RemU));
        }
        self.typed("EQZ", (Op::Eqz, ty), &[I32], &[ty]);
        for &predicate in IntPredicate::ALL {
            let is_symmetric = matches!(predicate, Eq | Ne);
            let name = predicate.name().to_uppercase();
            let stem = if is_symmetric { name } else { format!("{}_{}", &name[1..], &name[..1]) };
            self.typed(&stem, (Op::IntCompare(predicate), ty), &[I32], &[ty, ty]).commutes =
                is_symmetric.then_some((1, 2));
        }
    }

    fn floats(&mut self, ty: ValType) {
        use {FloatBinary::*, FloatPredicate::*};
        for &op in FloatUnary::ALL {
            self.typed(op.name(), (Op::FloatUnary(op), ty), &[ty], &[ty]);
        }
        for &op in FloatBinary::ALL {
            self.typed(op.name(), (Op::FloatBinary(op), ty), &[ty], &[ty, ty]).commutes =
                matches!(op, Add | Mul | Min | Max).then_some((1, 2));
        }
        for predicate in [Oeq, Une, Olt, Ole, Ogt, Oge] {
            let stem = predicate.name()[1..].to_uppercase();
            self.typed(&stem, (Op::FloatCompare(predicate), ty), &[I32], &[ty, ty]).commutes =
                matches!(predicate, Oeq | Une).then_some((1, 2));
        }
    }

    fn conversions(&mut self) {
        use Conversion::*;
        for &conversion in Conversion::ALL {
            let pairs: &[_] = match conversion {
                Wrap => &[(I32, I64)],
                ExtendS | ExtendU => &[(I64, I32)],
                Extend8 | Extend16 => &[(I32, I32), (I64, I64)],
                Extend32 => &[(I64, I64)],
                TruncS | TruncU | TruncSatS | TruncSatU => {
                    &[(I32, F32), (I32, F64), (I64, F32), (I64, F64)]
                }
                ConvertS | ConvertU => &[(F32, I32), (F32, I64), (F64, I32), (F64, I64)],
                Demote => &[(F32, F64)],
                Promote => &[(F64, F32)],
                Reinterpret => &[(I32, F32), (I64, F64), (F32, I32), (F64, I64)],
            };
            for &(to, from) in pairs {
                let name = format!("{}_{conversion}_{}", upper(to), upper(from));
                let desc =
                    self.add(name, (Op::Convert(conversion, from), to), &[to], &[input(from)]);
                desc.traits.set(Traits::TRAPS, matches!(conversion, TruncS | TruncU));
            }
        }
    }

    fn wide_arithmetic(&mut self) {
        for &op in WideOp::ALL {
            let inputs = if matches!(op, WideOp::Add | WideOp::Sub) { 4 } else { 2 };
            self.add(
                format!("I64_{op}"),
                (Op::Wide(op), I64),
                &[I64; 2],
                &vec![input(I64); inputs],
            );
        }
    }

    fn vectors(&mut self) {
        use IntBinary::*;
        let vector = input(V128);
        for op in [And, Or, Xor] {
            self.add(op.name(), (Op::IntBinary(op), V128), &[V128], &[vector; 2]).commutes =
                Some((1, 2));
        }
        for &lanes in Lanes::ALL {
            let lane = lanes.lane_ty();
            let mut add = |stem: &str, op, inputs: &[_]| {
                let desc = self.add(format!("{stem}_{lanes}"), (op, V128), &[V128], inputs);
                desc.commutes = matches!(op, Op::LaneWise(Add, _)).then_some((1, 2));
                desc.traits.set(CONSTANT, matches!(op, Op::VectorConst(_)));
            };
            add("CONST_V128", Op::VectorConst(lanes), &vec![literal(lane); lanes.count() as usize]);
            add("SPLAT", Op::Splat(lanes), &[input(lane)]);
            add("REPLACE_LANE", Op::ReplaceLane(lanes), &[vector, Imm, input(lane)]);
            if !lane.is_float() {
                add("ADD", Op::LaneWise(Add, lanes), &[vector; 2]);
                add("SUB", Op::LaneWise(Sub, lanes), &[vector; 2]);
            }
            let signs: &[_] = if lanes.lane_bits() < 32 { &["_s", "_u"] } else { &[""] };
            for &sign in signs {
                let op = Op::ExtractLane { lanes, signed: sign == "_s" };
                self.add(
                    format!("EXTRACT_LANE_{lanes}{sign}"),
                    (op, lane),
                    &[lane],
                    &[vector, Imm],
                );
            }
        }
    }
}
