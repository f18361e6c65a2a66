//! What the interpreter saw at each point where a function meets the world outside it.

use std::collections::VecDeque;

use mirdiff_interp::{Halt, Input, Label, Machine, Program, Value};
use mirdiff_mir::targets::wasm::{self, Op};
use mirdiff_mir::{Function, Inst, Operand, Symbol, SymbolKind, Traits};

pub const FUEL: u64 = 1 << 20;

/// Values that change hands, and the content of each variable then, in chunks of 16 bytes.
#[derive(Default)]
pub struct Meeting {
    pub values: Vec<Value>,
    pub variables: Vec<(String, Vec<Value>)>,
}

#[derive(Default)]
pub struct Recording {
    pub start: Meeting,
    /// Before and after each call in turn.
    pub calls: VecDeque<Meeting>,
    /// Absent after a trap.
    pub end: Option<Meeting>,
    pub final_stack_pointer: Option<Value>,
}

impl Recording {
    /// Runs a function that has a `NOP` before each call. Fails if the run is not conclusive.
    pub fn new(
        machine: &mut Machine,
        function: &Function,
        program: &Program,
        input: &Input,
    ) -> Option<Self> {
        let variables = variables(function);
        let meeting = |machine: &Machine, values| {
            let content = |&symbol| {
                let name = &function.context.symbol(symbol).name;
                (name[1..].to_owned(), machine.variable(program, name).expect("it is in use"))
            };
            Meeting { values, variables: variables.iter().map(content).collect() }
        };
        let at_call = |machine: &Machine, operands: &[Operand]| {
            let regs = operands.iter().filter_map(Operand::as_vreg);
            meeting(machine, regs.map(|reg| machine.lanes(program, function, reg)[0]).collect())
        };
        let is_call = |inst: &Inst| function.opcode(*inst).is(Traits::CALL);

        let mut recording = Self::default();
        machine.trace(program, input, FUEL, |machine, inst| {
            if function.first_inst(function.entry()) == Some(inst) {
                recording.start = meeting(machine, Vec::new());
            }
            if is_call(&inst) {
                let results = &function.operands(inst)[..function.def_count(inst)];
                recording.calls.push_back(at_call(machine, results));
            } else if let Some(call) = function.next_inst(inst).filter(is_call) {
                let mut before =
                    at_call(machine, &function.operands(call)[function.def_count(call)..]);
                if wasm::op(function, call) == Some(Op::CallIndirect) {
                    before.values.pop();
                }
                recording.calls.push_back(before);
            }
        });

        let outcome = machine.outcome();
        let mut results = outcome.results().to_vec();
        let stack_pointer = results.pop_if(|(label, _)| matches!(label, Label::Reg(_)));
        recording.final_stack_pointer = stack_pointer.map(|(_, value)| value);
        let results = results.into_iter().map(|(_, value)| value).collect();
        recording.end = (outcome.halt == Halt::Returned).then(|| meeting(machine, results));
        outcome.is_conclusive().then_some(recording)
    }
}

fn variables(function: &Function) -> Vec<Symbol> {
    let operands = function.all_insts().flat_map(|inst| function.operands(inst));
    let symbols = operands.filter_map(|operand| match operand {
        Operand::Symbol(operand) => Some(operand.symbol),
        _ => None,
    });
    let is_variable = |&symbol: &Symbol| {
        matches!(function.context.symbol(symbol).kind, SymbolKind::Variable { .. })
    };
    let mut variables: Vec<_> = symbols.filter(is_variable).collect();
    variables.sort_unstable();
    variables.dedup();
    variables
}
