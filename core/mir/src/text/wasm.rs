//! What MIR text needs for wasm32 alone.
//!
//! LLVM does not print which registers are stackified. We note them in a comment after the
//! instruction that pushes them, `; stackified %3 %4`, which `llc` skips.

use std::fmt::Write;

use super::body::Reader;
use super::cursor::Cursor;
use super::documents::Entry;
use super::yaml::Node;
use super::{ParseError, Stop};
use crate::targets::wasm::{self, Op, Signature, ValType};
use crate::{Function, Inst, Opcode, Operand};

const STACKIFIED: &str = "; stackified";

/// The variables that a function without an IR module can name in a `DBG_VALUE`.
pub const DEBUG_VARIABLES: [&str; 3] = ["!5", "!6", "!7"];
/// The annotation for such a `DBG_VALUE`.
pub const DEBUG_LOCATION: &str = "debug-location !4";

pub(super) const DEBUG_METADATA: &str = r#"  !llvm.dbg.cu = !{!0}
  !llvm.module.flags = !{!2}
  !variables = !{!4, !5, !6, !7}
  !0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1)
  !1 = !DIFile(filename: "f.c", directory: "")
  !2 = !{i32 2, !"Debug Info Version", i32 3}
  !3 = distinct !DISubprogram(name: "f", type: !DISubroutineType(types: !{}), unit: !0)
  !4 = !DILocation(line: 1, scope: !3)
  !5 = !DILocalVariable(name: "x", scope: !3)
  !6 = !DILocalVariable(name: "y", scope: !3)
  !7 = !DILocalVariable(name: "z", scope: !3)
"#;

impl Reader<'_, '_> {
    /// Reads `machineFunctionInfo`.
    pub(super) fn wasm_signature(&mut self, entry: &Entry<'_>) -> Result<(), Stop> {
        let info = Node::read(entry)?;
        let unsupported = |cause: String| Stop::Unsupported(ParseError::new(info.line, cause));
        if info.text("isCFGStackified") == "true" {
            return Err(unsupported("structured control flow".into()));
        }
        let ty = |Node { scalar: name, .. }: &Node| {
            let vector = name.starts_with('v').then_some(ValType::V128);
            let unknown = || unsupported(format!("a parameter or result of type `{name}`"));
            ValType::from_name(name).or(vector).ok_or_else(unknown)
        };
        let types = |key| info.list(key).iter().map(ty).collect::<Result<_, _>>();
        self.function.signature =
            Signature { params: types("params")?, results: types("results")? };
        Ok(())
    }

    /// Completes a function whose body has been read.
    pub(super) fn finish_wasm(&mut self) -> Result<(), ParseError> {
        // LLVM turns `IMPLICIT_DEF` into a constant without this operand, which its parser demands.
        let function = &mut *self.function;
        let lacks_operand = |&inst: &Inst| {
            matches!(wasm::op(function, inst), Some(Op::Const | Op::VectorConst(_)))
                && function.reg_operands(inst).all(|at| at.1.phys() != Some(wasm::ARGUMENTS))
        };
        for inst in function.all_insts().filter(lacks_operand).collect::<Vec<_>>() {
            function.edit_operands(inst, |operands| {
                operands.push(Operand::implicit_def(wasm::ARGUMENTS))
            });
        }
        self.find_stackified()
    }

    fn find_stackified(&mut self) -> Result<(), ParseError> {
        let mut has_comments = false;
        for (number, line) in self.body.numbered() {
            let Some((_, regs)) = line.split_once(STACKIFIED) else { continue };
            let mut regs = Cursor::new(regs, number);
            while regs.starts_with("%") {
                let reg = self.vreg(&mut regs)?;
                self.function.vreg_mut(reg).stackified = true;
                has_comments = true;
            }
        }
        let function = &mut *self.function;
        let ops = || function.all_insts().filter_map(|inst| wasm::op(function, inst));
        let names_local = |op| matches!(op, Op::LocalGet | Op::LocalSet | Op::LocalTee | Op::Drop);
        if !has_comments && ops().any(names_local) && !ops().any(|op| op == Op::Argument) {
            wasm::stackify_all(function);
        }
        Ok(())
    }
}

pub(super) fn print_stackified(out: &mut String, function: &Function, inst: Inst) {
    let results = function.operands(inst)[..function.def_count(inst)].iter();
    let pushed = results.filter_map(Operand::as_vreg).filter(|&reg| function.vreg(reg).stackified);
    for (index, reg) in pushed.enumerate() {
        if index == 0 {
            out.extend([" ", STACKIFIED]);
        }
        let _ = write!(out, " {reg}");
    }
}

pub(super) fn print_function_info(out: &mut String, function: &Function) {
    let Signature { params, results } = Signature::of(function);
    let name = |&ty: &ValType| if ty == ValType::V128 { "v4i32" } else { ty.name() };
    let [params, results] =
        [params, results].map(|types| types.iter().map(name).collect::<Vec<_>>().join(", "));
    let _ = writeln!(out, "machineFunctionInfo: {{ params: [{params}], results: [{results}] }}");
}

fn ir_type(ty: &ValType) -> &'static str {
    match ty {
        ValType::I32 | ValType::I64 => ty.name(),
        ValType::F32 => "float",
        ValType::F64 => "double",
        ValType::V128 => "<4 x i32>",
    }
}

/// A function's head in IR, such as `i32 @f(float)`. An object file takes its types from there.
pub(super) fn ir_head(name: &str, signature: &Signature) -> String {
    let list = |types: &[ValType]| types.iter().map(ir_type).collect::<Vec<_>>().join(", ");
    let (params, results) = (list(&signature.params), list(&signature.results));
    match signature.results.len() {
        0 => format!("void {name}({params})"),
        1 => format!("{results} {name}({params})"),
        _ => format!("{{ {results} }} {name}({params})"),
    }
}

/// The IR type of the Wasm global that `inst` reads or writes.
pub(super) fn global_type(function: &Function, inst: Inst) -> Option<&'static str> {
    let Opcode::Wasm(opcode) = function.opcode(inst) else { return None };
    matches!(opcode.op(), Op::GlobalGet | Op::GlobalSet).then(|| ir_type(&opcode.ty()))
}
