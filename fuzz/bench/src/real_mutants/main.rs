//! Measures the oracle: breaks real code in one place at a time, and counts the mutants caught.
//!
//! A survivor need not be a miss, since some edits change no behaviour. Only reading it tells.

mod mutation;
#[cfg(test)]
mod tests;
mod trial;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use clap::{Parser, ValueEnum};
use mirdiff_harness::{Error, Result};
use mirdiff_mir::{Target, text};

use crate::mutation::Mutation;
use crate::trial::{Fate, Mutant, Trial};

/// Breaks real code in one place at a time, and counts the mutants that `mirdiff diff` would catch
#[derive(Parser)]
#[command(name = "real-mutants")]
struct Args {
    /// What `scripts/real-code` wrote
    dir: PathBuf,
    /// Mutants for each model, shared evenly among the kinds
    #[arg(long, default_value_t = 500)]
    count: u32,
    #[arg(long, default_value_t = 0)]
    seed: u32,
    /// Only this model [default: all]
    #[arg(long)]
    model: Option<Model>,
    /// Write each survivor into this folder, as a pair of files for `mirdiff diff`
    #[arg(long, value_name = "DIR")]
    survivors: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Model {
    /// Generic code for AArch64
    Generic,
    /// Selected code
    #[value(name = "x86-64")]
    X86_64,
    /// Selected code
    Wasm32,
}

impl Model {
    /// The pass whose input has code of this model, and the target.
    fn source(self) -> (&'static str, Target) {
        match self {
            Self::Generic => ("combiner", Target::AArch64),
            Self::X86_64 => ("coalescer", Target::X86_64),
            Self::Wasm32 => ("coalescer", Target::Wasm32),
        }
    }
}

fn name(value: impl ValueEnum) -> String {
    value.to_possible_value().expect("no value is hidden").get_name().to_owned()
}

fn main() -> ExitCode {
    match run(&Args::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("real-mutants: {error}");
            ExitCode::from(2)
        }
    }
}

fn run(args: &Args) -> Result<()> {
    if let Some(folder) = &args.survivors {
        std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    }
    println!(
        "| Model | Kind | Mutants | Caught | Share | Survived | Of those, unreached | Seconds |"
    );
    println!("|---|---|--:|--:|--:|--:|--:|--:|");
    for &model in Model::value_variants() {
        if args.model.is_none_or(|wanted| wanted == model) {
            measure(args, model)?;
        }
    }
    Ok(())
}

fn measure(args: &Args, model: Model) -> Result<()> {
    let (start, (pass, target)) = (Instant::now(), model.source());
    let folder = args.dir.join(pass).join(target.name());
    let mut trial = Trial::load(&folder, target)?;
    let (kinds, mut all) = (Mutation::value_variants(), Vec::new());
    for (first, &kind) in (0..).zip(kinds) {
        let (start, mut fates) = (Instant::now(), Vec::new());
        for number in (first..args.count).step_by(kinds.len()) {
            let seed = u64::from(args.seed) << 32 | u64::from(number);
            let Some(mutant) = trial.run(kind, seed) else {
                eprintln!("{}: found no mutant of the kind `{}`", folder.display(), name(kind));
                break;
            };
            if let Some(folder) = &args.survivors
                && mutant.fate != Fate::Caught
            {
                save(folder, &format!("{}-{}-{number}", name(model), name(kind)), &trial, &mutant)?;
            }
            fates.push(mutant.fate);
        }
        print_row(model, &name(kind), &fates, start);
        all.extend(fates);
    }
    print_row(model, "all", &all, start);
    Ok(())
}

fn print_row(model: Model, kind: &str, fates: &[Fate], start: Instant) {
    let count = |wanted| fates.iter().filter(|&&fate| fate == wanted).count();
    let (total, caught) = (fates.len(), count(Fate::Caught));
    println!(
        "| {} | {kind} | {total} | {caught} | {:.0}% | {} | {} | {:.1} |",
        name(model),
        100.0 * caught as f64 / total.max(1) as f64,
        total - caught,
        count(Fate::Unreached),
        start.elapsed().as_secs_f64()
    );
}

/// Both files open with a comment that says where the edit is.
fn save(folder: &Path, stem: &str, trial: &Trial, mutant: &Mutant) -> Result<()> {
    let original = &trial.originals[mutant.original];
    let before = &original.case.function;
    let reach = if mutant.fate == Fate::Reached { "reached" } else { "unreached" };
    let comment = format!(
        "# `{}` of {}, edited in {} ({reach}) at `{}`\n",
        before.name,
        original.path.display(),
        before.block_of(mutant.site),
        text::print_inst(before, mutant.site)
    );
    for (side, function) in [("before", before), ("after", &mutant.function)] {
        let path = folder.join(format!("{stem}-{reach}.{side}.mir"));
        std::fs::write(&path, comment.clone() + &text::print([function]))
            .map_err(Error::io(&path))?;
    }
    Ok(())
}
