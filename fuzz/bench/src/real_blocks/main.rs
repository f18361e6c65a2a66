//! Measures the search for inputs: how many blocks of real code it reaches.
//!
//! No tool can say which blocks some input reaches. So this counts them all, and also those that any of
//! many longer searches enters.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use mirdiff_harness::files::files_in;
use mirdiff_harness::{Case, Effort, Oracle, Result, SourceFile};
use mirdiff_mir::Function;

/// Counts the blocks that `mirdiff check` reaches, and those that far longer searches do
#[derive(Parser)]
#[command(name = "real-blocks")]
struct Args {
    /// Folders of MIR files, such as those that `scripts/real-code` wrote
    #[arg(required = true)]
    folders: Vec<PathBuf>,
    /// How many longer searches to make, each with its own seed and four times the effort
    #[arg(long, default_value_t = 8)]
    searches: u64,
    /// List each function, with the blocks that no search enters though one enters a predecessor
    #[arg(long)]
    list: bool,
}

#[derive(Default)]
struct Counts {
    all: usize,
    by_default: usize,
    by_any: usize,
}

fn main() -> ExitCode {
    let args = Args::parse();
    println!("| Folder | Blocks | Reached by any search | By `check` | Of all | Of those |");
    println!("|---|--:|--:|--:|--:|--:|");
    for folder in &args.folders {
        if let Err(error) = measure(&args, folder) {
            eprintln!("real-blocks: {error}");
            return ExitCode::from(2);
        }
    }
    ExitCode::SUCCESS
}

fn measure(args: &Args, folder: &Path) -> Result<()> {
    let mut total = Counts::default();
    for path in files_in(folder, "mir")? {
        for function in SourceFile::read(&path)?.functions(None)?.into_iter().flatten() {
            let counts = count(args, &path, function);
            total.all += counts.all;
            total.by_default += counts.by_default;
            total.by_any += counts.by_any;
        }
    }
    let Counts { all, by_default, by_any } = total;
    let share = |whole: usize| 100.0 * by_default as f64 / whole.max(1) as f64;
    let (folder, of_all, of_any) = (folder.display(), share(all), share(by_any));
    println!("| {folder} | {all} | {by_any} | {by_default} | {of_all:.0}% | {of_any:.0}% |");
    Ok(())
}

fn count(args: &Args, path: &Path, function: Function) -> Counts {
    let (mut case, mut oracle) = (Case::new(function), Oracle::new(Effort::THOROUGH));
    oracle.judge(&case, &case.function);
    let (by_default, mut reached) = (oracle.blocks_reached(), oracle.reached().to_vec());
    let Effort { compared, tried, steps, .. } = Effort::THOROUGH;
    oracle.effort =
        Effort { compared: 4 * compared, tried: 4 * tried, steps: 4 * steps, ..Effort::THOROUGH };
    for seed in 1..=args.searches {
        if !reached.contains(&false) {
            break;
        }
        case.input_seed = seed;
        oracle.judge(&case, &case.function);
        reached.iter_mut().zip(oracle.reached()).for_each(|(any, &this)| *any |= this);
    }
    let by_any = reached.iter().filter(|&&reached| reached).count();
    let counts = Counts { all: reached.len(), by_default, by_any };
    if args.list {
        list(path, &case.function, &reached, &counts);
    }
    counts
}

fn list(path: &Path, function: &Function, reached: &[bool], counts: &Counts) {
    let Counts { all, by_default, by_any } = counts;
    let mut line =
        format!("{} {}: {by_default}, {by_any} of {all};", path.display(), function.name);
    let blocks = function.blocks().iter().zip(reached);
    let entered: Vec<_> =
        blocks.filter(|(_, reached)| **reached).map(|(&block, _)| block).collect();
    for &from in &entered {
        for to in function.successors(from).filter(|to| !entered.contains(to)) {
            line += &format!(" {from}>{to}");
        }
    }
    eprintln!("{line}");
}
