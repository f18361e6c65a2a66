//! The interpreter of generic code against an AArch64 processor, as qemu plays it.
//!
//! `MIRDIFF_QEMU_CASES` sets the least number of functions to compare, and `MIRDIFF_QEMU_ONLY` lists
//! the numbers of some to take instead.

mod causes;
#[path = "../shared/confirm.rs"]
mod confirm;
mod driver;
mod finding;
mod script;

use std::collections::{BTreeMap, BTreeSet};
use std::env;
use std::process::ExitCode;

use causes::{BUGS, Disagreement};
use driver::{PROGRAMS, Refusal, Seen};
use mirdiff_generator::InputChooser;
use mirdiff_harness::Profile;
use mirdiff_interp::Input;
use mirdiff_mir::{Function, Opcode, Target};
use mirdiff_passes::Pass;
use mirdiff_test_support::{run, test};
use rayon::prelude::*;
use script::{Script, Watched};

/// The functions that are linked into one program.
const ROUND: u64 = 500;
const INPUTS: usize = 8;

fn main() -> ExitCode {
    if let Some(code) = confirm::if_asked(finding::run) {
        return code;
    }
    run([
        test("processor_agrees", &PROGRAMS, processor_agrees),
        test("known_bugs_show", &PROGRAMS, known_bugs_show),
    ])
}

/// A function that has scripts.
struct Trial {
    number: u64,
    function: Function,
    pinned: Function,
    scripts: Vec<Script>,
}

impl Trial {
    fn new(number: u64, function: Function, inputs: usize) -> Option<Self> {
        let (watched, mut input) = (Watched::new(&function), Input::default());
        let mut chooser = InputChooser::new(number, &[&function]);
        let script = |_| {
            chooser.next(watched.program.params(), &mut input);
            watched.script(&input)
        };
        let scripts: Vec<_> = (0..inputs).filter_map(script).collect();
        let pinned = watched.pinned(&function, &scripts);
        (!scripts.is_empty()).then_some(Self { number, function, pinned, scripts })
    }

    /// Whether `opcode`, which ran, has an effect or decides a bit that is compared. Merely to run
    /// is not enough, as `llc` deletes dead code, even if it could not compile it.
    fn checks(&self, opcode: Opcode) -> bool {
        let function = &self.function;
        let insts = function.all_insts().filter(|&inst| self.pinned.opcode(inst) == opcode);
        let insts: Vec<_> = insts.collect();
        if insts.iter().any(|&inst| function.def_count(inst) == 0) {
            return true;
        }
        let without = causes::blurred(function, insts);
        self.scripts.iter().any(|script| {
            let (stops, _) = without.stops(&script.input, &script.chunks);
            let mut pairs = stops.iter().zip(&script.stops);
            pairs.any(|(blurred, exact)| {
                let mut cells = blurred.expected.iter().zip(&exact.expected);
                cells.any(|(blurred, exact)| blurred.unknown() & !exact.unknown() != 0)
            })
        })
    }
}

fn replay(trials: &[Trial]) -> Vec<Result<Vec<Seen>, Refusal>> {
    driver::replay(&Vec::from_iter(trials.iter().map(|trial| (&trial.pinned, &trial.scripts[..]))))
}

/// Each case must still be miscompiled, and by the instruction that its entry names.
fn known_bugs_show() {
    let trial = |bug: &causes::Bug| Trial::new(0, bug.case.clone(), 200).expect(&bug.name);
    let trials: Vec<_> = BUGS.iter().map(trial).collect();
    let mut stale = Vec::new();
    for ((bug, trial), result) in BUGS.iter().zip(&trials).zip(replay(&trials)) {
        let shown = result.as_ref().map(|seen| Disagreement::find(&bug.case, &trial.scripts, seen));
        match shown {
            Ok(Some(shown)) if shown.is_explained_by(&[bug]) => {
                print!("{}: {}", bug.name, shown.describe(&[]))
            }
            Ok(Some(_)) => stale.push(format!("{}: the pattern misses its case", bug.name)),
            Ok(None) => stale.push(format!("{}: the processor agrees", bug.name)),
            Err(refusal) => stale.push(format!("{}: {refusal:?}", bug.name)),
        }
    }
    assert!(stale.is_empty(), "{stale:#?}");
}

/// What became of a function.
#[derive(Clone)]
enum Fate {
    /// No input gives a run that returns, shows a defined bit, and stays in mapped memory.
    NoRun,
    Refused(Refusal),
    Agrees {
        runs: usize,
        /// Those that it is the first of its round to check.
        opcodes: Vec<Opcode>,
    },
    KnownBugs(Vec<&'static str>),
    Unexplained(u64),
}

fn round(numbers: &[u64]) -> Vec<Fate> {
    let profile = Profile::new(Pass::Combiner, Target::AArch64);
    let trial = |&number: &u64| Trial::new(number, profile.case(1, number).function, INPUTS);
    let trials: Vec<_> = numbers.iter().filter_map(trial).collect();
    let mut fates = vec![Fate::NoRun; numbers.len() - trials.len()];
    let mut checked = BTreeSet::new();
    for (trial, result) in trials.iter().zip(replay(&trials)) {
        let Trial { number, function, scripts, .. } = trial;
        fates.push(match result.as_ref().map(|seen| Disagreement::find(function, scripts, seen)) {
            Err(&refusal) => Fate::Refused(refusal),
            Ok(None) => {
                let ran: BTreeSet<_> = scripts.iter().flat_map(|s| &s.opcodes).copied().collect();
                let new = ran.difference(&checked).copied();
                let opcodes: Vec<_> = new.filter(|&opcode| trial.checks(opcode)).collect();
                checked.extend(&opcodes);
                Fate::Agrees { runs: scripts.len(), opcodes }
            }
            Ok(Some(disagreement)) => match disagreement.known_causes() {
                Some(bugs) => Fate::KnownBugs(bugs.iter().map(|bug| &*bug.name).collect()),
                None => {
                    let description = disagreement.describe(&Vec::from_iter(&*BUGS));
                    println!("function {number}: {description}");
                    Fate::Unexplained(*number)
                }
            },
        });
    }
    fates
}

fn processor_agrees() {
    let cases = env::var("MIRDIFF_QEMU_CASES").map_or(400, |cases| cases.parse().unwrap());
    let agreeing =
        |fates: &[Fate]| fates.iter().filter(|f| matches!(f, Fate::Agrees { .. })).count();
    let mut fates = Vec::new();
    if let Ok(only) = env::var("MIRDIFF_QEMU_ONLY") {
        fates = round(&Vec::from_iter(only.split_whitespace().map(|word| word.parse().unwrap())));
    } else {
        while agreeing(&fates) < cases {
            // As many as are missing, so that the last round goes little past `cases`.
            let (first, missing) = (fates.len() as u64, (cases - agreeing(&fates)) as u64);
            let numbers = Vec::from_iter(first..first + missing.next_multiple_of(ROUND));
            fates.par_extend(numbers.par_chunks(ROUND as usize).flat_map(round));
            assert!(4 * agreeing(&fates) > fates.len(), "too few functions compile and agree");
        }
    }
    report(&fates);
}

fn report(fates: &[Fate]) {
    let mut counts = BTreeMap::<String, usize>::new();
    let mut count = |label: &str, amount| *counts.entry(label.into()).or_default() += amount;
    let (mut reached, mut unexplained) = (BTreeSet::<Opcode>::new(), String::new());
    for fate in fates {
        count("generated", 1);
        match fate {
            Fate::NoRun => count("dropped: no run to compare", 1),
            Fate::Refused(refusal) => count(&format!("dropped: {refusal:?}"), 1),
            Fate::Agrees { runs, opcodes } => {
                count("agree", 1);
                count("agree: runs", *runs);
                reached.extend(opcodes);
            }
            Fate::KnownBugs(names) => {
                count("known bugs", 1);
                names.iter().for_each(|name| count(&format!("known bugs: {name}"), 1));
            }
            Fate::Unexplained(number) => unexplained += &format!("{number} "),
        }
    }
    counts.iter().for_each(|(label, count)| println!("{count:>7} {label}"));
    let missed = Opcode::SHARED.iter().filter(|op| op.is_generic() && !reached.contains(op));
    println!("never checked: {}", Vec::from_iter(missed.map(|opcode| opcode.name())).join(" "));
    assert!(unexplained.is_empty(), "to see them again, set MIRDIFF_QEMU_ONLY='{unexplained}'");
}
