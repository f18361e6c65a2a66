//! The x86-64 interpreter against the processor, and the generator against LLVM's verifier.
//!
//! `MIRDIFF_X86_CASES` sets the number of functions. From 20,000 on, they must also cover every
//! opcode that can run natively.

#[path = "../shared/confirm.rs"]
mod confirm;
mod driver;
mod trial;

use std::collections::BTreeSet;
use std::process::ExitCode;

use confirm::Departures;
use driver::RECORD_BYTES;
use mirdiff_generator::{Dialect, InputChooser, Source, seeded_bytes};
use mirdiff_harness::subject::LlcSetup;
use mirdiff_harness::{Finding, Profile};
use mirdiff_interp::{Halt, Input, Machine, Program, Ub};
use mirdiff_mir::targets::x86::{self, Op};
use mirdiff_mir::{Function, Opcode, Target, Traits, text, verify};
use mirdiff_passes::{Pass, Run, Settings};
use mirdiff_test_support::{RELEASES, run, test};
use trial::Trial;

const BATCH: usize = 2000;
const RUNS: usize = 6;

fn main() -> ExitCode {
    if let Some(code) = confirm::if_asked(run_finding) {
        return code;
    }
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
    let dialect = Dialect::of(release);
    for is_output in [false, true].into_iter().take(if dialect == Dialect::LATEST { 2 } else { 1 })
    {
        let make = |index| {
            let pass = [Pass::Coalescer, Pass::Splitter][index as usize % 2];
            let mut case = Profile::in_dialect(pass, Target::X86_64, dialect).case(2, index);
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

fn interpret(index: usize, function: &Function, covered: &mut BTreeSet<Opcode>) -> Vec<Trial> {
    verify(function).unwrap();
    let (program, mut machine) = (Program::original(function).unwrap(), Machine::default());
    let mut chooser = InputChooser::new(index as u64, &[function]);
    let trial = |_| {
        let mut input = Input::default();
        chooser.next(program.params(), &mut input);
        let trial = Trial::new(index, &program, &mut machine, input);
        let reached = function.blocks().iter().filter(|&&block| machine.reached(block));
        covered.extend(
            reached.flat_map(|&block| function.insts(block)).map(|inst| function.opcode(inst)),
        );
        // The upper half of a virtual register is vague after a 32-bit def, and may reach a branch.
        let is_vague = matches!(
            machine.outcome().halt,
            Halt::Undefined(Ub::Branch | Ub::Address | Ub::Division)
        );
        assert!(trial.is_some() || is_vague, "it does not return:\n{function}");
        trial
    };
    (0..RUNS).filter_map(trial).collect()
}

fn run_finding(finding: &Finding, _: &LlcSetup, after: &Function) -> confirm::Result<Departures> {
    let case = &finding.suspect.case;
    let (program, mut machine) = (Program::original(&case.function)?, Machine::default());
    let trial = Trial::new(0, &program, &mut machine, confirm::witness(finding, &program)?);
    let trial = trial.filter(|_| machine.outcome().events.is_empty());
    let trial = trial.ok_or("the function calls, has asm with effects, or does not return")?;
    Ok([&case.function, after].map(|function| {
        let mut function = function.clone();
        function.detach_from_ir();
        trial.departure(&driver::run(&[function], &trial.before))
    }))
}

fn processor_agrees(cases: usize) {
    let profile = Profile::new(Pass::Coalescer, Target::X86_64);
    let (mut covered, mut mismatches) = (BTreeSet::new(), Vec::new());
    for functions in
        batches(cases, |index| profile.recipe.native_function(Source::new(&seeded_bytes(1, index))))
    {
        let trials = functions
            .iter()
            .enumerate()
            .flat_map(|(index, function)| interpret(index, function, &mut covered));
        let trials: Vec<_> = trials.collect();
        assert!(
            100 * trials.len() >= 95 * RUNS * functions.len(),
            "only {} runs return",
            trials.len()
        );
        let records = driver::run(
            &functions,
            &trials.iter().flat_map(|trial| trial.before.clone()).collect::<Vec<_>>(),
        );
        assert_eq!(records.len(), trials.len() * RECORD_BYTES);
        for (trial, record) in trials.iter().zip(records.chunks(RECORD_BYTES)) {
            if let Some(departure) = trial.departure(record) {
                let function = &functions[trial.function];
                mismatches.push((function.inst_count(), format!("{departure}\n{function}")));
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
        && !info.needs_context
        && !info.desc.traits.contains(Traits::CALL | Traits::RETURN)
}
