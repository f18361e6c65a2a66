//! The IR that stands in for a module, where functions have none: a stub for each, and their symbols.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::{callees, initializer, names};
use crate::targets::hook;
use crate::{Function, Inst, Opcode, Operand, Symbol, SymbolData, SymbolKind, Traits};

/// The variables that a function without an IR module can name in a `DBG_VALUE`.
pub const DEBUG_VARIABLES: [&str; 3] = ["!5", "!6", "!7"];
/// The annotation for such a `DBG_VALUE`.
pub const DEBUG_LOCATION: &str = "debug-location !4";

const DEBUG_METADATA: &str = r#"  !llvm.dbg.cu = !{!0}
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

#[derive(Default)]
pub(super) struct Symbols {
    by_name: BTreeMap<String, Declaration>,
    has_debug_values: bool,
}

struct Declaration {
    text: String,
    /// The end of `text`, for a function.
    attributes: String,
    /// Where functions have types, a symbol takes its own from a call, if there is one.
    is_from_call: bool,
}

impl Symbols {
    /// Takes in the symbols that `function` uses.
    pub fn note(&mut self, function: &Function) {
        for inst in function.all_insts() {
            self.has_debug_values |= function.opcode(inst) == Opcode::DbgValue;
            for operand in function.operands(inst) {
                let Operand::Symbol(operand) = operand else { continue };
                let symbol = function.context.symbol(operand.symbol);
                let is_from_call = function.opcode(inst).is(Traits::CALL);
                let known = self.by_name.get(&symbol.name);
                if known.is_none_or(|known| is_from_call && !known.is_from_call) {
                    let attributes = callees::print(&function.context, operand.symbol);
                    let mut text = String::new();
                    print_declaration(&mut text, operand.symbol, &attributes, function, inst);
                    let declaration = Declaration { text, attributes, is_from_call };
                    self.by_name.insert(symbol.name.clone(), declaration);
                }
            }
        }
    }

    /// The stub takes the place of any declaration of its name.
    pub fn print_stub(&mut self, out: &mut String, name: &str, function: &Function) {
        let name = names::global(name.as_bytes());
        out.extend(["  define ", &ir_head(&name, function, None)]);
        out.extend(self.by_name.remove(&*name).map(|declaration| declaration.attributes));
        out.push_str(" { unreachable }\n");
    }

    pub fn print_declarations(&self, out: &mut String) {
        out.extend(self.by_name.values().map(|declaration| &*declaration.text));
    }

    pub fn metadata(&self) -> &'static str {
        if self.has_debug_values { DEBUG_METADATA } else { "" }
    }
}

/// Declares a symbol that `user` names. A constant whose value is known is defined.
fn print_declaration(
    out: &mut String,
    symbol: Symbol,
    attributes: &str,
    function: &Function,
    user: Inst,
) {
    let SymbolData { name, kind } = function.context.symbol(symbol);
    match *kind {
        SymbolKind::Function(_) => {
            out.extend(["  declare ", &ir_head(name, function, Some(user)), attributes]);
        }
        SymbolKind::Variable { bytes, constant, address_space } => {
            let own_ty = hook!(function.target(), TextHooks::ir_variable_type(function, user));
            let value = if own_ty.is_none() { function.context.initializer(symbol) } else { None };
            let linkage = if value.is_some() { "" } else { "external " };
            let _ = write!(out, "  {name} = {linkage}dso_local ");
            if address_space != 0 {
                let _ = write!(out, "addrspace({address_space}) ");
            }
            out.push_str(if constant { "constant " } else { "global " });
            let bytes = bytes.unwrap_or(0);
            match (own_ty, value) {
                (Some(ty), _) => out.push_str(ty),
                (None, Some(value)) => initializer::print(out, value, bytes),
                (None, None) => out.push_str(&format!("[{bytes} x i8]")),
            }
        }
        SymbolKind::External => return,
    }
    out.push('\n');
}

fn ir_head(name: &str, function: &Function, user: Option<Inst>) -> String {
    let own = hook!(function.target(), TextHooks::ir_head(name, function, user));
    own.unwrap_or_else(|| format!("void {name}()"))
}
