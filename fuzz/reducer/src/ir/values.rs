//! Edits of instructions, operands and parameters.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::function::{Function, Replacements, Value};
use super::instruction::Inst;
use super::operands::{Call, Constant, is_pointer, operands};
use super::sites::Sites;
use super::tidy::used_values;
use super::tokens::splice;

/// What takes the place of a value that is deleted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Substitute {
    Parameter,
    /// Never for a pointer, since an access through a constant one is undefined.
    Constant(Constant),
    /// Of the operands that are values of the same type.
    FirstOperand,
    LastOperand,
    /// The nearest earlier value of the same type.
    Earlier,
    /// For a load, what was last stored through the same pointer.
    Stored,
}

/// What a walk through the text has passed. A value that does not dominate is left to the repair.
#[derive(Default)]
struct Passed {
    latest_of_type: FxHashMap<Rc<str>, Value>,
    /// By pointer and type.
    stored: FxHashMap<(String, String), String>,
}

impl Passed {
    fn define(&mut self, function: &Function, value: Option<Value>) {
        if let Some(value) = value
            && let Some(ty) = function.type_of(value)
        {
            self.latest_of_type.insert(ty, value);
        }
    }

    fn store(&mut self, inst: &Inst) {
        if inst.opcode() == "store"
            && let [(ty, value), (_, pointer)] = *inst.inputs()
            && !is_undefined(value)
        {
            self.stored.insert((pointer.to_owned(), ty.to_owned()), value.to_owned());
        }
    }

    /// `inst` is `None` for a parameter.
    fn substitute(&self, substitute: Substitute, ty: &str, inst: Option<&Inst>) -> Option<String> {
        let inputs = || inst.map(Inst::inputs).unwrap_or_default().into_iter();
        let fits = |&(own, text): &(&str, &str)| own == ty && Value::named(text).is_some();
        match substitute {
            Substitute::Parameter => None,
            Substitute::Constant(_) if is_pointer(ty) => None,
            Substitute::Constant(constant) => Some(constant.spelled(ty).to_owned()),
            Substitute::FirstOperand => inputs().find(fits).map(|(_, text)| text.to_owned()),
            Substitute::LastOperand => {
                inputs().filter(fits).skip(1).last().map(|(_, text)| text.to_owned())
            }
            Substitute::Earlier => self.latest_of_type.get(ty).map(Value::to_string),
            Substitute::Stored if inst?.opcode() == "load" => {
                let (_, pointer) = inputs().next()?;
                self.stored.get(&(pointer.to_owned(), ty.to_owned())).cloned()
            }
            Substitute::Stored => None,
        }
    }
}

fn is_undefined(constant: &str) -> bool {
    constant.contains("undef") || constant.contains("poison")
}

pub fn delete_instructions(function: &mut Function, substitute: Substitute, sites: &mut Sites) {
    let (mut passed, mut replacements) = (Passed::default(), Replacements::default());
    for parameter in &function.header.parameters {
        passed.define(function, parameter.value());
    }
    for position in 0..function.blocks.len() {
        let mut insts = std::mem::take(&mut function.blocks[position].insts);
        insts.retain(|inst| {
            if inst.is_pad() {
                return true;
            }
            // The repair makes a parameter of any value that is missing.
            if substitute == Substitute::Parameter {
                return !sites.take();
            }
            if let Some(result) = inst.result
                && let Some(ty) = function.type_of(result)
                && let Some(new) = passed.substitute(substitute, &ty, Some(inst))
                && sites.take()
            {
                replacements.insert(result, new);
                return false;
            }
            passed.define(function, inst.result);
            passed.store(inst);
            true
        });
        function.blocks[position].insts = insts;
    }
    function.replace_uses(&replacements);
}

/// Deletes instructions that have effects, with no result that is used. Dead code goes with them.
pub fn delete_effects(function: &mut Function, sites: &mut Sites) {
    let used = used_values(function);
    for block in &mut function.blocks {
        block.insts.retain(|inst| {
            let is_used = inst.result.is_some_and(|result| used.contains(&result));
            is_used || inst.is_pad() || inst.is_debug() || !sites.take()
        });
    }
}

pub fn drop_unused_parameters(function: &mut Function, sites: &mut Sites) {
    let used = used_values(function);
    let is_used = |value: Option<Value>| value.is_some_and(|value| used.contains(&value));
    function.header.parameters.retain(|parameter| is_used(parameter.value()) || !sites.take());
}

pub fn replace_parameters(function: &mut Function, substitute: Substitute, sites: &mut Sites) {
    let (mut passed, mut replacements) = (Passed::default(), Replacements::default());
    let mut parameters = std::mem::take(&mut function.header.parameters);
    parameters.retain(|parameter| {
        if let Some(value) = parameter.value()
            && let Some(new) = passed.substitute(substitute, &parameter.ty, None)
            && sites.take()
        {
            replacements.insert(value, new);
            return false;
        }
        passed.define(function, parameter.value());
        true
    });
    function.header.parameters = parameters;
    function.replace_uses(&replacements);
}

/// Makes parameters of the operands that name globals or are constant expressions.
pub fn replace_globals(function: &mut Function, sites: &mut Sites) {
    let mut blocks = std::mem::take(&mut function.blocks);
    let mut parameters = FxHashMap::<String, String>::default();
    for inst in blocks.iter_mut().flat_map(|block| block.lines_mut()) {
        if inst.is_phi() || inst.is_pad() || inst.text.contains("@llvm.threadlocal.") {
            continue;
        }
        let mut changes = Vec::new();
        for operand in operands(&inst.text) {
            let constant = operand.value.text;
            if constant.contains(['@', '(']) && sites.take() {
                let name = parameters.entry(constant.to_owned());
                let name = name.or_insert_with(|| function.add_parameter(operand.ty));
                changes.push((operand.value.range(), name.clone()));
            }
        }
        inst.text = splice(&inst.text, changes);
    }
    function.blocks = blocks;
}

/// Makes single uses zero where that frees the value from a call, a store or a `ret`.
pub fn zero_operands(function: &mut Function, sites: &mut Sites) {
    for inst in function.lines_mut() {
        let is_call = Call::read(&inst.text).is_some();
        let count = match inst.opcode() {
            "store" | "ret" => 1,
            _ if is_call && !inst.is_debug() => usize::MAX,
            _ => continue,
        };
        let mut changes = Vec::new();
        for operand in operands(&inst.text).into_iter().take(count) {
            let zero = Constant::Zero.spelled(operand.ty);
            if operand.value.text != zero && !is_pointer(operand.ty) && sites.take() {
                changes.push((operand.value.range(), zero));
            }
        }
        inst.text = splice(&inst.text, changes);
    }
}
