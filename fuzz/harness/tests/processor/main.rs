//! The x86-64 interpreter against the processor, and the generator against LLVM's verifier.
//!
//! `MIRDIFF_X86_CASES` sets the number of functions. From 20,000 on, they must also cover every
//! opcode that can run natively.

mod driver;

use std::collections::BTreeSet;
use std::process::ExitCode;

use driver::{RECORD_BYTES, REGISTERS, VARIABLES};
use mirdiff_generator::{Dialect, InputChooser, Profile};
use mirdiff_interp::{Halt, Input, Label, Machine, Program, Value};
use mirdiff_mir::target::x86::{self, Op};
use mirdiff_mir::{Function, Opcode, Target, Traits, text, verify};
use mirdiff_passes::{Pass, Run, Settings};
use mirdiff_test_support::{RELEASES, run, test};

const BATCH: usize = 2000;
const RUNS: usize = 6;

fn main() -> ExitCode {
    let cases = std::env::var("MIRDIFF_X86_CASES").map_or(600, |cases| cases.parse().unwrap());
    let is_x86 = cfg!(all(target_arch = "x86_64", target_os = "linux"));
    let native = test("processor_agrees", &["llc-22", "clang-22"], move || processor_agrees(cases));
    let verifiers = RELEASES.map(|release| {
        let llc = format!("llc-{release}");
        test(format!("llc_{release}_accepts"), &[&llc], move || llc_accepts(release, cases))
    });
    run(verifiers.into_iter().chain(is_x86.then_some(native)))
}

fn batches(cases: usize, make: impl Fn(u64) -> Function) -> impl Iterator<Item = Vec<Function>> {
    (0..cases).step_by(BATCH).map(move |first| {
        let named = |index| {
            let mut function = make(index as u64);
            function.name = format!("f{index}");
            function
        };
        (first..cases.min(first + BATCH)).map(named).collect()
    })
}

/// Generated functions for both passes. The newest release also gets the passes' output for them.
fn llc_accepts(release: u32, cases: usize) {
    let folder = tempfile::tempdir().unwrap();
    let dialect = Dialect { release };
    for is_output in [false, true].into_iter().take(if dialect == Dialect::LATEST { 2 } else { 1 })
    {
        let make = |index| {
            let pass = [Pass::Coalescer, Pass::Splitter][index as usize % 2];
            let mut case = Profile { dialect, ..Profile::new(pass, Target::X86_64) }.case(2, index);
            if is_output {
                pass.run(
                    &mut case.function,
                    &mut Run::new(pass, &Settings::default(), &case.options),
                )
                .unwrap();
            }
            case.function.compacted()
        };
        for functions in batches(cases, make) {
            std::fs::write(folder.path().join("all.mir"), text::print(&functions)).unwrap();
            let command =
                format!("llc-{release} -run-pass=none -verify-machineinstrs -o /dev/null all.mir");
            driver::run_in(folder.path(), &command, None);
        }
    }
}

/// A record as the function gets it, and as it should leave it.
struct Trial {
    function: usize,
    input: Input,
    before: Vec<u8>,
    after: Vec<Value>,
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

fn interpret(index: usize, function: &Function, covered: &mut BTreeSet<Opcode>) -> Vec<Trial> {
    verify(function).unwrap();
    let (program, mut machine) = (Program::original(function).unwrap(), Machine::default());
    let mut chooser = InputChooser::new(index as u64, &[function]);
    let trial = |_| {
        let mut input = Input::default();
        chooser.next(program.params(), &mut input);
        machine.run(&program, &input, 0);
        let mut before = variables(&machine, &program);
        put(&mut before, 0, Value::new(index as u128), 8);
        for (param, &argument) in program.params().iter().zip(&input.args) {
            put_register(&mut before, param.label, Value::new(argument));
        }

        let outcome = machine.run(&program, &input, 100_000).clone();
        assert_eq!(outcome.halt, Halt::Returned, "{input:x?}\n{function}");
        let mut after = variables(&machine, &program);
        outcome.results().iter().for_each(|&(label, value)| put_register(&mut after, label, value));
        let reached = function.blocks().iter().filter(|&&block| machine.reached(block));
        covered.extend(
            reached.flat_map(|&block| function.insts(block)).map(|inst| function.opcode(inst)),
        );
        Trial {
            function: index,
            input,
            before: before.iter().map(|byte| byte.bits as u8).collect(),
            after,
        }
    };
    (0..RUNS).map(trial).collect()
}

fn processor_agrees(cases: usize) {
    let profile = Profile::new(Pass::Coalescer, Target::X86_64);
    let (mut covered, mut mismatches) = (BTreeSet::new(), Vec::new());
    for functions in batches(cases, |index| profile.native_function(1, index)) {
        let trials = functions
            .iter()
            .enumerate()
            .flat_map(|(index, function)| interpret(index, function, &mut covered));
        let trials: Vec<_> = trials.collect();
        let records = driver::run(
            &functions,
            &trials.iter().flat_map(|trial| trial.before.clone()).collect::<Vec<_>>(),
        );
        assert_eq!(records.len(), trials.len() * RECORD_BYTES);
        for (trial, record) in trials.iter().zip(records.chunks(RECORD_BYTES)) {
            let differs =
                |(expected, &actual): (&Value, &u8)| expected.wrong_bits(actual.into()) != 0;
            if let Some(at) = trial.after.iter().zip(record).position(differs) {
                let (function, Trial { input, after, .. }) = (&functions[trial.function], trial);
                let message = format!(
                    "byte {at} of the record is {:#x}, not {}, for {input:x?}\n{function}",
                    record[at], after[at]
                );
                mismatches.push((function.inst_count(), message));
            }
        }
    }
    mismatches.sort();
    let smallest: String =
        mismatches.iter().step_by(RUNS).take(3).map(|(_, text)| &**text).collect();
    assert!(mismatches.is_empty(), "{} runs differ, such as these:\n{smallest}", mismatches.len());

    let runnable: Vec<_> = x86::Opcode::all().filter(|&opcode| runs_natively(opcode)).collect();
    let missed: Vec<_> =
        runnable.iter().filter(|&&opcode| !covered.contains(&opcode.into())).collect();
    println!(
        "{cases} functions agree, and ran {} of {} opcodes",
        runnable.len() - missed.len(),
        runnable.len()
    );
    assert!(cases < 20_000 || missed.is_empty(), "never run: {missed:?}");
}

/// After a trap or a tail call, the interpreter has no final state to compare.
fn runs_natively(opcode: x86::Opcode) -> bool {
    let info = opcode.info();
    (info.releases.0..=info.releases.1).contains(&Dialect::LATEST.release)
        && info.op != Op::Trap
        && !info.desc.traits.contains(Traits::CALL | Traits::RETURN)
}
