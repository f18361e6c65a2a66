use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use indicatif::{HumanCount, ProgressBar, ProgressDrawTarget, ProgressStyle};
use mirdiff_harness::campaign::{Budget, Campaign, Lane, Observer, Report, Shard};
use mirdiff_harness::files::is_same_file;
use mirdiff_harness::record::{Entry, Record};
use mirdiff_harness::subject::Llc;
use mirdiff_harness::{
    Corpus, Error, Known, Pass, Result, Tally, Target, Verdict, gist, interrupt,
};

use crate::Status;
use crate::args::{self, SubjectArgs};
use crate::output::{self, Format};
use crate::summary::{self, Standard};

/// Generate functions, test a pass on them, and save minimized findings
#[derive(clap::Args)]
pub struct Fuzz {
    /// The passes to test [default: all that suit the other options]
    #[arg(value_name = "PASS", value_parser = args::pass())]
    passes: Vec<Pass>,
    /// [default: every target of a built-in pass; the usual one for llc or a command]
    #[arg(long, value_parser = args::target())]
    target: Option<Target>,
    /// How long to run, such as 90s or 8h
    #[arg(long, value_parser = args::duration, default_value = "60s")]
    time: Duration,
    /// Stop after this many functions, over all shards, instead of after a time
    #[arg(long, value_name = "N", conflicts_with = "time")]
    cases: Option<u64>,
    /// [default: 0 with --cases or --shard, else taken from the clock]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Do part I of N of the work, counting from 1
    #[arg(long, value_name = "I/N", value_parser = shard)]
    shard: Option<Shard>,
    /// Where to save findings, and the run's statistics [default: corpus, or findings if that is --known]
    #[arg(long, value_name = "DIR")]
    corpus: Option<PathBuf>,
    /// A folder of findings that don't count as new
    #[arg(long, value_name = "DIR")]
    known: Vec<PathBuf>,
    /// Stop at the first new finding
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    standard: Standard,
    #[command(flatten)]
    format: Format,
    #[command(flatten)]
    subject: SubjectArgs,
}

fn shard(text: &str) -> Result<Shard, &'static str> {
    match text.split_once('/').map(|(index, count)| (index.parse::<u32>(), count.parse::<u32>())) {
        Some((Ok(index @ 1..), Ok(count))) if index <= count => {
            Ok(Shard { index: (index - 1).into(), count: count.into() })
        }
        _ => Err("expected I/N, with I from 1 to N"),
    }
}

impl Fuzz {
    pub fn run(self) -> Result<Status> {
        let budget = self.cases.map_or(Budget::Time(self.time), Budget::Cases);
        let folder = self.corpus.clone().unwrap_or_else(|| self.default_corpus());
        let mut campaign = Campaign::new(self.lanes()?, budget, Corpus::new(&folder));
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        let clock = || now.as_millis() as u64 % 1_000_000_000;
        campaign.seed = self.seed.unwrap_or_else(|| {
            if self.cases.is_some() || self.shard.is_some() { 0 } else { clock() }
        });
        campaign.jobs = self.jobs.map_or(campaign.jobs, usize::from);
        campaign.shard = self.shard.unwrap_or(campaign.shard);
        campaign.fail_fast = self.fail_fast;
        campaign.known = Known::read(&self.known)?;

        let display = Display::start(&campaign, self.format);
        let summary = campaign.run(&display)?;
        display.bar.finish_and_clear();
        let entry = |report: &Report| {
            let file = report.saved.as_ref().ok().map(|(path, _)| &**path);
            Entry { known: report.is_known, ..Entry::new(&report.finding, file, report.seen_after) }
        };
        let findings = summary.reports.iter().map(entry).collect();
        self.print_rules(&summary.tally);
        let record = Record {
            tally: summary.tally,
            seconds: summary.elapsed.as_secs_f64(),
            seed: Some(campaign.seed),
            started: Some(now.as_secs_f64()),
            interrupted: interrupt::check().is_err(),
            findings,
        };
        // A run that found nothing makes no folder unasked.
        if self.corpus.is_some() || folder.exists() {
            campaign.corpus.save_record(&record).unwrap_or_else(|error| {
                output::note(format_args!("the statistics are not saved: {error}"))
            });
        }
        let status = summary::finish(&record, self.format, self.standard);
        match summary.error {
            None | Some(Error::Interrupted) => status,
            Some(error) => Err(error),
        }
    }

    /// A folder of known findings is only read. A new finding in it would pass for known in the next run.
    fn default_corpus(&self) -> PathBuf {
        let is_known =
            |name: &str| self.known.iter().any(|known| is_same_file(known, Path::new(name)));
        let free = ["corpus", "findings"].into_iter().find(|name| !is_known(name));
        free.unwrap_or("new-findings").into()
    }

    fn lanes(&self) -> Result<Vec<Lane>> {
        let mut passes: BTreeSet<_> = self.passes.iter().copied().collect();
        if passes.is_empty() {
            if self.subject.command.is_some()
                || self.subject.llc_pass.is_some()
                || !self.subject.disable_rule.is_empty()
            {
                return Err(Error::Setup(
                    "name the kind of pass to test, as in `mirdiff fuzz combiner ...`".into(),
                ));
            }
            match (self.subject.faulty_pass()?, self.target) {
                (Some(faulty), _) => passes.extend([faulty]),
                (None, Some(target)) => {
                    passes.extend(Pass::ALL.iter().filter(|pass| pass.targets().contains(&target)))
                }
                (None, None) => passes.extend(Pass::ALL),
            }
        }
        let mut lanes = Vec::new();
        for pass in passes {
            for setup in self.subject.llc_setups() {
                let target = self.target.unwrap_or_else(|| Llc::default_target(pass, &setup));
                args::require_target(pass, target)?;
                let variants = Llc::new(&setup, pass, target)?.variants();
                lanes.extend(
                    variants.into_iter().map(|llc| Lane { subject: Box::new(llc), target }),
                );
            }
            let targets = match &self.target {
                _ if !self.subject.llc.is_empty() => &[],
                Some(target) => std::slice::from_ref(target),
                None if self.subject.command.is_some() => &pass.targets()[..1],
                None => pass.targets(),
            };
            for &target in targets {
                lanes.push(Lane {
                    subject: self.subject.subject(pass.into(), target, None)?,
                    target,
                });
            }
        }
        Ok(lanes)
    }

    fn print_rules(&self, tally: &Tally) {
        const COLUMNS: usize = 3;
        let cells: Vec<_> = tally
            .rules
            .iter()
            .map(|(rule, &count)| format!("{:>12} {rule:<27}", HumanCount(count).to_string()))
            .collect();
        let fired = tally.rules.values().filter(|&&count| count > 0).count();
        if !cells.is_empty() {
            let rows: Vec<_> =
                cells.chunks(COLUMNS).map(|row| row.concat().trim_end().to_owned()).collect();
            self.format.say(format_args!(
                "{}\n{fired} of {} rules fired",
                rows.join("\n"),
                cells.len()
            ));
        }
    }
}

/// Shows progress on a terminal, and findings as they come.
struct Display {
    bar: ProgressBar,
    format: Format,
    seed: u64,
    /// The reasons for skipping a function that have been given already.
    explained: Mutex<BTreeSet<String>>,
}

impl Display {
    fn start(campaign: &Campaign, format: Format) -> Self {
        let mut names: Vec<_> = campaign
            .lanes
            .iter()
            .map(|lane| format!("{} on {}", lane.subject.role(), lane.target))
            .collect();
        names.dedup();
        let budget = match campaign.budget {
            Budget::Time(time) => humantime::format_duration(time).to_string(),
            Budget::Cases(count) => format!("{} functions", HumanCount(count)),
        };
        output::note(format_args!(
            "fuzzing {} for {budget}, with --seed {} --jobs {}",
            names.join(", "),
            campaign.seed,
            campaign.jobs
        ));
        let style = ProgressStyle::with_template(
            "{spinner} {elapsed_precise} {human_pos} functions ({per_sec:0}), {msg}",
        );
        let bar = ProgressBar::no_length().with_style(style.expect("the template is valid"));
        if log::log_enabled!(log::Level::Info) {
            bar.set_draw_target(ProgressDrawTarget::hidden());
        }
        bar.enable_steady_tick(Duration::from_millis(200));
        Self { bar, format, seed: campaign.seed, explained: Mutex::default() }
    }
}

impl Observer for Display {
    fn progress(&self, functions: u64, findings: usize) {
        self.bar.inc(functions);
        self.bar.set_message(format!("findings: {findings}"));
    }

    fn finding(&self, report: &Report) {
        let Report { finding, saved, is_known, .. } = report;
        let text = match saved {
            Ok(_) if *is_known => return,
            Ok((path, command)) => {
                format!("{finding}saved:    {}\nrepro:    {command}\n", path.display())
            }
            Err(error) => format!("{finding}{}", output::unsaved(finding, error)),
        };
        self.bar.suspend(|| self.format.say(text));
    }

    fn skipped(&self, verdict: &Verdict, lane: &Lane, case: u64) {
        const MOST_REASONS: usize = 100;
        let reason = match verdict {
            Verdict::Unsupported(unsupported) => format!("is unsupported: {}", unsupported.cause),
            Verdict::Rejected(reason) => format!("was rejected: {reason}"),
            Verdict::Agrees { .. } | Verdict::Differs(_) => return,
        };
        let gist = gist(&reason).replace(|c: char| c.is_ascii_digit(), "");
        let mut given = self.explained.lock().unwrap_or_else(PoisonError::into_inner);
        if given.len() < MOST_REASONS && given.insert(gist) {
            let options = format!(
                "--pass {} --target {} --release {} --seed {}",
                lane.subject.role(),
                lane.target,
                lane.subject.dialect().release,
                self.seed
            );
            self.bar.suspend(|| {
                output::note(format_args!(
                    "the function of `mirdiff gen {options} --first {case}` {reason}"
                ))
            });
        }
    }
}
