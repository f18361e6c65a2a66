//! One run of one function, as the interpreter sees it and as the driver takes it.

use mirdiff_interp::{Halt, Input, Label, Machine, Program, Value};
use mirdiff_mir::Target;

use crate::driver::{RECORD_BYTES, REGISTERS, VARIABLES};

/// A record as the function gets it, and as it should leave it.
pub struct Trial {
    pub function: usize,
    input: Input,
    pub before: Vec<u8>,
    after: Vec<Value>,
}

impl Trial {
    /// `None` unless the function returns. `function` is its index in the driver's table.
    pub fn new(
        function: usize,
        program: &Program,
        machine: &mut Machine,
        input: Input,
    ) -> Option<Self> {
        machine.run(program, &input, 0);
        let mut before = variables(machine, program);
        put(&mut before, 0, Value::new(function as u128), 8);
        for (param, &argument) in program.params().iter().zip(&input.args) {
            put_register(&mut before, param.label, Value::new(argument));
        }
        let outcome = machine.run(program, &input, 100_000).clone();
        let mut after = variables(machine, program);
        outcome.results().iter().for_each(|&(label, value)| put_register(&mut after, label, value));
        let before = before.iter().map(|byte| byte.bits as u8).collect();
        (outcome.halt == Halt::Returned).then_some(Self { function, input, before, after })
    }

    /// How the record that the processor left differs from the interpreter's.
    pub fn departure(&self, record: &[u8]) -> Option<String> {
        let differs = |(expected, &actual): (&Value, &u8)| expected.wrong_bits(actual.into()) != 0;
        let at = self.after.iter().zip(record).position(differs)?;
        let (actual, expected, input) = (record[at], self.after[at], &self.input);
        Some(format!("byte {at} of the record is {actual:#x}, not {expected}, for {input:x?}"))
    }
}

fn put(record: &mut [Value], at: usize, value: Value, bytes: usize) {
    for (index, byte) in record[at..at + bytes].iter_mut().enumerate() {
        let part = |word: u128| word >> (8 * index) & 0xff;
        *byte = Value { bits: part(value.bits), undef: part(value.unknown()), poison: 0 };
    }
}

fn put_register(record: &mut [Value], label: Label, value: Value) {
    let Label::Reg(reg) = label else { unreachable!("x86-64 passes values in registers") };
    let regs = &Target::X86_64.registers().regs;
    let root = regs[reg].root;
    let (_, at) = REGISTERS.into_iter().find(|&(name, _)| name == regs[root].name).unwrap();
    put(record, at, value, regs[reg].bits as usize / 8);
}

/// A record with the machine's variables, in which all else is undefined.
fn variables(machine: &Machine, program: &Program) -> Vec<Value> {
    let mut record = vec![Value { bits: 0xa5, undef: 0xff, poison: 0 }; RECORD_BYTES];
    for (name, at, bytes) in VARIABLES {
        let chunks = machine.variable(program, name).unwrap_or_default();
        for (offset, chunk) in (0..bytes).step_by(16).zip(chunks) {
            put(&mut record, at + offset, chunk, 16);
        }
    }
    record
}
