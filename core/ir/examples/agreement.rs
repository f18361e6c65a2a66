//! Measures how many functions of some IR files are read, and how many of those agree with the MIR
//! that a command makes of them.
//!
//! usage: agreement [--every N] [--only FUNCTION] [--llc 'llc-22 -stop-after=finalize-isel'] FILE.ll...
//!
//! `--every` takes a sample. `--only` takes one function, and prints both of its forms.

use std::collections::BTreeMap;
use std::error::Error;
use std::process::Command;

use mirdiff_harness::{Case, Effort, Oracle, Verdict, gist};
use mirdiff_interp::Program;
use mirdiff_ir::Module;
use mirdiff_mir::{Function, text};

#[derive(Default)]
struct Survey {
    every: Option<usize>,
    only: Option<String>,
    llc: Option<String>,
    seen: usize,
    counts: BTreeMap<String, usize>,
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut survey, mut arguments) = (Survey::default(), std::env::args().skip(1));
    while let Some(argument) = arguments.next() {
        match argument.as_str() {
            "--every" => survey.every = Some(arguments.next().unwrap_or_default().parse()?),
            "--only" => survey.only = arguments.next(),
            "--llc" => survey.llc = arguments.next(),
            path => survey.file(path).map_err(|error| format!("{path}: {error}"))?,
        }
    }
    for (outcome, count) in &survey.counts {
        println!("{count:7} {outcome}");
    }
    println!("{:7} functions", survey.counts.values().sum::<usize>());
    Ok(())
}

impl Survey {
    fn file(&mut self, path: &str) -> Result<(), Box<dyn Error>> {
        let module = Module::parse(&std::fs::read_to_string(path)?, None)?;
        let compiled = self.llc.as_ref().map(|llc| compile(llc, path)).transpose()?;
        for definition in module.definitions() {
            self.seen += 1;
            if !self.seen.is_multiple_of(self.every.unwrap_or(1))
                || self.only.as_ref().is_some_and(|only| *only != definition.name)
            {
                continue;
            }
            let outcome = match (module.translate(definition), &compiled) {
                (Err(error), _) => format!("not read: {}", error.cause),
                (Ok(function), None) => match Program::original(&function) {
                    Ok(_) => "read".to_owned(),
                    Err(error) => format!("read, but can't be run: {}", gist(&error.cause)),
                },
                (Ok(function), Some(compiled)) => match compiled.get(&definition.name) {
                    Some(Ok(after)) => self.compare(path, function, after),
                    Some(Err(error)) => format!("MIR not read: {}", gist(&error.cause)),
                    None => "no MIR".to_owned(),
                },
            };
            *self.counts.entry(outcome).or_default() += 1;
        }
        Ok(())
    }

    fn compare(&self, path: &str, function: Function, after: &Function) -> String {
        if self.only.is_some() {
            println!("{function}\n{after}");
        }
        let mut oracle = Oracle::new(Effort::THOROUGH);
        match oracle.judge(&Case::new(function), after) {
            Verdict::Agrees { compared: 0 } => {
                println!("{path} {} inconclusive: {}", after.name, oracle.why_inconclusive());
                "inconclusive".to_owned()
            }
            Verdict::Agrees { .. } => "agrees".to_owned(),
            Verdict::Differs(mismatch) => {
                let sides = mismatch
                    .witness
                    .as_ref()
                    .map(|own| format!("{} | {}", own.expected, own.actual));
                println!(
                    "{path} {} {}: {}",
                    after.name,
                    mismatch.kind,
                    sides.unwrap_or(mismatch.detail.clone())
                );
                if let (Some(witness), Some(_)) = (&mismatch.witness, &self.only) {
                    println!("{:x?}", witness.input);
                }
                format!("differs: {}", mismatch.kind)
            }
            Verdict::Unsupported(error) => format!("can't be run: {}", gist(&error.cause)),
            Verdict::Rejected(cause) => format!("rejected: {cause}"),
        }
    }
}

type Compiled = BTreeMap<String, Result<Function, text::Unsupported>>;

fn compile(llc: &str, path: &str) -> Result<Compiled, Box<dyn Error>> {
    let mut words = llc.split_whitespace();
    let program = words.next().ok_or("`--llc` is empty")?;
    let output = Command::new(program).args(words).args([path, "-o", "-"]).output()?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    let mut compiled = Compiled::new();
    for function in text::parse(&String::from_utf8_lossy(&output.stdout), None)?.functions {
        let name =
            function.as_ref().map_or_else(|error| &error.function, |function| &function.name);
        compiled.insert(name.clone(), function);
    }
    Ok(compiled)
}
