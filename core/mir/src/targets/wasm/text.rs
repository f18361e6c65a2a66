//! What MIR text needs for wasm32 alone.
//!
//! LLVM does not print which registers are stackified. We note them in a comment after the
//! instruction that pushes them, `; stackified %3 %4`, which `llc` skips.

use std::fmt::Write;

use super::{Op, Signature, ValType};
use crate::targets::{hooks::TextHooks, wasm};
use crate::text::{Cursor, Entry, Node, ParseError, Reader, Stop};
use crate::{Function, Inst, Opcode, Operand};

const STACKIFIED: &str = "; stackified";
/// The `stack-id` of objects that are not in memory.
const LOCAL_STACK: &str = "wasm-local";

impl TextHooks for super::Model {
    fn read_entry(reader: &mut Reader<'_, '_>, entry: &Entry<'_>) -> Result<bool, Stop> {
        if entry.key == "machineFunctionInfo" {
            reader.function.signature = read_signature(entry)?;
            return Ok(true);
        }
        if matches!(entry.key, "stack" | "fixedStack") && entry.lines.text.contains(LOCAL_STACK) {
            let objects = Node::read(entry)?.children;
            if let Some(local) = objects.iter().find(|item| item.text("stack-id") == LOCAL_STACK) {
                let cause = ParseError::new(local.line, "a stack object in a Wasm local");
                return Err(Stop::Unsupported(cause));
            }
        }
        Ok(false)
    }

    /// LLVM's build numbers a few opcodes, as in `anonymous_8877MEMORY_COPY_A32`.
    fn respelled_opcode(name: &str) -> Option<Opcode> {
        let stem = name.strip_prefix("anonymous_")?.trim_start_matches(char::is_numeric);
        let mut opcodes = wasm::Opcode::all().map(Opcode::Wasm);
        opcodes.find(|opcode| stem.starts_with("MEMORY_") && opcode.name().ends_with(stem))
    }

    fn finish(reader: &mut Reader<'_, '_>) -> Result<(), Stop> {
        // LLVM turns `IMPLICIT_DEF` into a constant without this operand, which its parser demands.
        let function = &mut *reader.function;
        let lacks_operand = |&inst: &Inst| {
            matches!(wasm::op(function, inst), Some(Op::Const | Op::VectorConst(_)))
                && function.reg_operands(inst).all(|at| at.1.phys() != Some(wasm::ARGUMENTS))
        };
        for inst in function.all_insts().filter(lacks_operand).collect::<Vec<_>>() {
            function.edit_operands(inst, |operands| {
                operands.push(Operand::implicit_def(wasm::ARGUMENTS))
            });
        }
        if wasm::is_structured(function) {
            super::structure::complete_edges(function);
        }
        Ok(find_stackified(reader)?)
    }

    fn print_entries(out: &mut String, function: &Function) {
        let Signature { params, results } = Signature::of(function);
        let name = |&ty: &ValType| if ty == ValType::V128 { "v4i32" } else { ty.name() };
        let [params, results] =
            [params, results].map(|types| types.iter().map(name).collect::<Vec<_>>().join(", "));
        let structured = if wasm::is_structured(function) { ", isCFGStackified: true" } else { "" };
        let _ = writeln!(
            out,
            "machineFunctionInfo: {{ params: [{params}], results: [{results}]{structured} }}"
        );
    }

    fn print_comment(out: &mut String, function: &Function, inst: Inst) {
        let results = function.operands(inst)[..function.def_count(inst)].iter();
        let pushed =
            results.filter_map(Operand::as_vreg).filter(|&reg| function.vreg(reg).stackified);
        for (index, reg) in pushed.enumerate() {
            if index == 0 {
                out.extend([" ", STACKIFIED]);
            }
            let _ = write!(out, " {reg}");
        }
    }

    /// An object file takes its types from the IR.
    fn ir_head(name: &str, function: &Function, user: Option<Inst>) -> Option<String> {
        let signature = match user {
            Some(user) => Signature::of_call(function, user)?,
            None => Signature::of(function),
        };
        let list = |types: &[ValType]| types.iter().map(ir_type).collect::<Vec<_>>().join(", ");
        let (params, results) = (list(&signature.params), list(&signature.results));
        Some(match signature.results.len() {
            0 => format!("void {name}({params})"),
            1 => format!("{results} {name}({params})"),
            _ => format!("{{ {results} }} {name}({params})"),
        })
    }

    /// Outside memory a variable is a Wasm global, which must have a value type.
    fn ir_variable_type(function: &Function, user: Inst) -> Option<&'static str> {
        let Opcode::Wasm(opcode) = function.opcode(user) else { return None };
        matches!(opcode.op(), Op::GlobalGet | Op::GlobalSet).then(|| ir_type(&opcode.ty()))
    }
}

fn read_signature(entry: &Entry<'_>) -> Result<Signature, Stop> {
    let info = Node::read(entry)?;
    let unsupported = |cause: String| Stop::Unsupported(ParseError::new(info.line, cause));
    let ty = |Node { scalar: name, .. }: &Node| {
        let vector = name.starts_with('v').then_some(ValType::V128);
        let unknown = || unsupported(format!("a parameter or result of type `{name}`"));
        ValType::from_name(name).or(vector).ok_or_else(unknown)
    };
    let types = |key| info.list(key).iter().map(ty).collect::<Result<_, _>>();
    Ok(Signature { params: types("params")?, results: types("results")? })
}

fn find_stackified(reader: &mut Reader<'_, '_>) -> Result<(), ParseError> {
    let mut has_comments = false;
    for (number, line) in reader.body.numbered() {
        let Some((_, regs)) = line.split_once(STACKIFIED) else { continue };
        let mut regs = Cursor::new(regs, number);
        while regs.starts_with("%") {
            let reg = reader.vreg(&mut regs)?;
            reader.function.vreg_mut(reg).stackified = true;
            has_comments = true;
        }
    }
    let function = &mut *reader.function;
    let ops = || function.all_insts().filter_map(|inst| wasm::op(function, inst));
    let names_local = |op| matches!(op, Op::LocalGet | Op::LocalSet | Op::LocalTee | Op::Drop);
    if !has_comments && ops().any(names_local) && !ops().any(|op| op == Op::Argument) {
        wasm::stackify_all(function);
    }
    Ok(())
}

fn ir_type(ty: &ValType) -> &'static str {
    match ty {
        ValType::I32 | ValType::I64 => ty.name(),
        ValType::F32 => "float",
        ValType::F64 => "double",
        ValType::V128 => "<4 x i32>",
    }
}
