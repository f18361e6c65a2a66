//! The interpreter's wasm32 answers to a real engine.
//!
//! Generated functions are compiled by `llc` and `wasm-ld`, leaving out LLVM's stackifier, and run
//! in wasmi. The interpreter runs each on registers first and records what its stubs did; the
//! engine's imports then replay that, and check what they are given. Two stackified forms of each
//! function, ours and LLVM's, run on the interpreter's operand stack and must agree as well.
//!
//! `MIRDIFF_ENGINE_CASES` sets the number of functions.

#[path = "../shared/confirm.rs"]
mod confirm;
mod engine;
mod recording;
mod toolchain;

use std::collections::HashSet;
use std::process::ExitCode;

use confirm::Departures;
use engine::Engine;
use mirdiff_generator::InputChooser;
use mirdiff_harness::subject::LlcSetup;
use mirdiff_harness::{Finding, Profile};
use mirdiff_interp::{Input, Machine, Program};
use mirdiff_mir::targets::wasm::{self, Op, ValType};
use mirdiff_mir::{Function, Opcode, Position, Target, Traits};
use mirdiff_passes::{Options, Pass, Run, Settings};
use mirdiff_test_support::{run, test};
use recording::{FUEL, Recording};
use toolchain::{LINKER, LLC, Toolchain};

const BATCH: u64 = 1000;
/// With fewer functions, some opcode may be missed by chance.
const CASES_FOR_EVERY_OPCODE: u64 = 10_000;

fn main() -> ExitCode {
    if let Some(code) = confirm::if_asked(run_finding) {
        return code;
    }
    let cases = std::env::var("MIRDIFF_ENGINE_CASES").map_or(1000, |cases| cases.parse().unwrap());
    run([test("wasmi agrees with the interpreter", &[LLC, LINKER], move || compare(cases))])
}

fn compare(cases: u64) {
    let folder = tempfile::tempdir().unwrap();
    let (mut covered, mut compared) = (HashSet::new(), 0);
    for first in (0..cases).step_by(BATCH as usize) {
        let functions: Vec<_> = (first..cases.min(first + BATCH)).map(generate).collect();
        let toolchain = Toolchain::new(folder.path(), &functions);
        let mut engine = Engine::new(&toolchain.without_stackifier());
        for (function, by_llvm) in functions.iter().zip(toolchain.stackified()) {
            compared += u64::from(compare_one(&mut engine, function, by_llvm, &mut covered));
        }
    }
    let all = wasm::Opcode::all()
        .filter(|opcode| !opcode.needs_context())
        .map(|opcode| (opcode.op(), opcode.ty()));
    let missed: Vec<_> = all.filter(|operation| !covered.contains(operation)).collect();
    println!("{compared} of {cases} functions compared; {} operations run", covered.len());
    assert!(compared * 100 >= cases * 95);
    assert!(missed.is_empty() || cases < CASES_FOR_EVERY_OPCODE, "never run: {missed:?}");
}

fn generate(index: u64) -> Function {
    let mut function = Profile::new(Pass::Stackifier, Target::Wasm32).case(7, index).function;
    function.name = format!("f{index}");
    runnable(function)
}

/// The function less what no engine can run, and with a `NOP` before each call.
fn runnable(mut function: Function) -> Function {
    for inst in function.all_insts().collect::<Vec<_>>() {
        let (opcode, here) = (function.opcode(inst), Position::Before(inst));
        if opcode.is(Traits::CALL) {
            wasm::insert(&mut function, here, wasm::Opcode::new(Op::Nop, ValType::I32), &[]);
        } else if opcode == Opcode::InlineAsm {
            let [_, outputs] = wasm::asm_operands(&function, inst);
            for output in outputs {
                function.insert(here, Opcode::ImplicitDef, &[output]);
            }
        }
        if opcode == Opcode::InlineAsm || opcode.is(Traits::DEBUG) {
            function.remove(inst);
        }
    }
    function
}

fn run_finding(finding: &Finding, setup: &LlcSetup, _: &Function) -> confirm::Result<Departures> {
    let case = &finding.suspect.case;
    let mut function = case.function.clone();
    function.detach_from_ir();
    // The engine expects calls in their first order, which a pass need not keep.
    let opcodes: Vec<_> = function.all_insts().map(|inst| function.opcode(inst)).collect();
    if opcodes.contains(&Opcode::InlineAsm)
        || opcodes.iter().filter(|opcode| opcode.is(Traits::CALL)).count() > 1
    {
        return Err("the function has inline asm, or several calls".into());
    }
    let recorded = runnable(function.clone());
    let program = Program::original(&recorded)?;
    let input = confirm::witness(finding, &program)?;
    let folder = tempfile::tempdir()?;
    let toolchain = Toolchain::new(folder.path(), std::slice::from_ref(&function));
    // MIR text loses the operand stack, so the pass runs again on the way to the module.
    let modules = [toolchain.without_stackifier(), toolchain.with_stackifier(&setup.program)];
    Ok(modules.map(|module| {
        let recording = Recording::new(&mut Machine::default(), &recorded, &program, &input);
        let replayed = Engine::new(&module).replay(
            &function.name,
            &input.args,
            recording.expect("a witness is conclusive"),
        );
        replayed.err().map(|error| error.to_string())
    }))
}

/// Returns whether any run was conclusive.
fn compare_one(
    engine: &mut Engine,
    function: &Function,
    by_llvm: Function,
    covered: &mut HashSet<(Op, ValType)>,
) -> bool {
    let (mut ours, settings, options) = (function.clone(), Settings::default(), Options::default());
    Pass::Stackifier.run(&mut ours, &mut Run::new(Pass::Stackifier, &settings, &options)).unwrap();
    // LLVM has known bugs with calls, with several results, and with several defs of a register.
    let is_plain = |inst| function.def_count(inst) < 2 && !function.opcode(inst).is(Traits::CALL);
    let is_simple = function.all_insts().all(is_plain)
        && function.vregs().all(|reg| function.defs(reg).nth(1).is_none());
    let stackified = [Some(ours), Some(by_llvm).filter(|_| is_simple)];

    let program = Program::original(function).unwrap();
    let (mut machine, mut on_stack) = (Machine::default(), Machine::default());
    let (mut chooser, mut input) = (InputChooser::new(0, &[function]), Input::default());
    let mut is_conclusive = false;
    let mut cover = |function: &Function, machine: &Machine| {
        for inst in function.all_insts().filter(|&inst| machine.reached(function.block_of(inst))) {
            if let Opcode::Wasm(opcode) = function.opcode(inst) {
                covered.insert((opcode.op(), opcode.ty()));
            }
        }
    };
    for _ in 0..4 {
        chooser.next(program.params(), &mut input);
        let Some(recording) = Recording::new(&mut machine, function, &program, &input) else {
            continue;
        };
        is_conclusive = true;
        if let Err(error) = engine.replay(&function.name, &input.args, recording) {
            panic!("{error}\n{input:x?}\n{function}");
        }
        cover(function, &machine);
        for form in stackified.iter().flatten() {
            let outcome =
                on_stack.run(&Program::transformed(form, &program).unwrap(), &input, FUEL);
            assert_eq!(machine.outcome().difference(outcome), None, "{function}\n{form}");
            cover(form, &on_stack);
        }
    }
    is_conclusive
}
