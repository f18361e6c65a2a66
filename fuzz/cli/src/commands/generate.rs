use mirdiff_generator::Dialect;
use mirdiff_harness::{Pass, Profile, Result, Target, interrupt};
use mirdiff_mir::text;

use crate::{Status, args, output};

/// Print generated MIR, ready for llc
#[derive(clap::Args)]
pub struct Gen {
    #[arg(long, value_parser = args::pass())]
    pass: Pass,
    /// [default: the pass's first]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// How many functions to print
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = 1..=1_000_000)]
    cases: i64,
    /// The number of the first, in the series that the seed names
    #[arg(long, value_name = "N", default_value_t = 0)]
    first: u64,
    /// Use only what this release of LLVM understands
    #[arg(long, value_name = "N", default_value_t = Dialect::LATEST.release)]
    release: u32,
}

impl Gen {
    pub fn run(self) -> Result<Status> {
        let target = self.target.unwrap_or(self.pass.targets()[0]);
        args::require_target(self.pass, target)?;
        let profile = Profile::in_dialect(self.pass, target, Dialect::of(self.release));
        let function = |offset: u64| {
            let number = self.first.wrapping_add(offset);
            let mut function = profile.case(self.seed, number).function.compacted();
            function.name = format!("f{number}");
            function
        };
        let functions =
            || (0..self.cases as u64).take_while(|_| interrupt::check().is_ok()).map(function);
        let mut pending = String::new();
        text::print_stream(functions, |piece| {
            pending += piece;
            if pending.len() > 1 << 16 {
                output::print(std::mem::take(&mut pending));
            }
        });
        output::print(pending);
        if !output::is_closed() {
            interrupt::check()?;
        }
        Ok(Status::Clean)
    }
}
