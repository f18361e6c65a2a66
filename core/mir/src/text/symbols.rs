//! The IR that stands in for a module, where functions have none: a stub for each, and their symbols.

use std::collections::BTreeMap;

use super::ir_module::{print_attributes, print_declaration};
use super::{names, wasm};
use crate::targets::wasm::Signature;
use crate::{Function, Opcode, Operand, SymbolKind, Target, Traits};

#[derive(Default)]
pub(super) struct Symbols {
    by_name: BTreeMap<String, Declaration>,
    has_debug_values: bool,
}

struct Declaration {
    kind: SymbolKind,
    text: String,
    /// A Wasm symbol takes its type from a call, if there is one.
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
                    let mut text = String::new();
                    print_declaration(&mut text, symbol, function, inst);
                    let declaration = Declaration { kind: symbol.kind, text, is_from_call };
                    self.by_name.insert(symbol.name.clone(), declaration);
                }
            }
        }
    }

    /// The stub takes the place of any declaration of its name.
    pub fn print_stub(&mut self, out: &mut String, name: &str, function: &Function) {
        let name = names::global(name.as_bytes());
        let is_wasm = function.target() == Target::Wasm32;
        let signature = if is_wasm { Signature::of(function) } else { Signature::default() };
        out.extend(["  define ", &wasm::ir_head(&name, &signature)]);
        if let Some(Declaration { kind: SymbolKind::Function(callee), .. }) =
            self.by_name.remove(&*name)
        {
            print_attributes(out, callee);
        }
        out.push_str(" { unreachable }\n");
    }

    pub fn print_declarations(&self, out: &mut String) {
        out.extend(self.by_name.values().map(|declaration| &*declaration.text));
    }

    pub fn metadata(&self) -> &'static str {
        if self.has_debug_values { wasm::DEBUG_METADATA } else { "" }
    }
}
