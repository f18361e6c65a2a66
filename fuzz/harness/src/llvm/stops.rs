//! Runs the real pipeline of an `llc` on IR, as far as any of its passes.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use mirdiff_mir::Target;

use super::{Build, LlcSetup, OLDEST, TABLE, failure, options};
use crate::subject::process::{self, Ending, Finished};
use crate::subject::{Limits, Origin};
use crate::targets::hooks;
use crate::{Error, Result};

/// One run of a pass in the pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stop {
    /// As `-stop-after` takes it.
    pub pass: String,
    /// How many runs of the same pass come before it.
    pub instance: usize,
    /// Whether it works on machine code, and not on IR.
    pub is_machine: bool,
    /// Whether MIR leaves out some of what it did, until a later pass makes that explicit.
    pub is_hidden: bool,
}

impl fmt::Display for Stop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.instance {
            0 => f.write_str(&self.pass),
            instance => write!(f, "{},{instance}", self.pass),
        }
    }
}

/// What `llc` made of a module.
pub(crate) enum Compiled {
    /// A MIR file. After a pass on IR, only its IR module counts.
    Text(String),
    /// `llc` can't stop after that pass.
    NoStop,
    /// Why it failed, and the line of the IR that it named.
    Failed(String, Option<usize>),
}

pub struct Pipeline {
    build: Arc<Build>,
    pub target: Target,
    args: Vec<String>,
    limits: Limits,
    /// In order. `llc` can stop after the last.
    pub stops: Vec<Stop>,
}

/// These only compute facts or print. Leaving one out saves a run of `llc`, and nothing more.
const ANALYSES: &str = "aa assumption-cache-tracker basic-aa block-freq branch-prob collector-metadata cseinfo \
    debug-ata domtree edge-bundles gc-analysis gisel-known-bits gisel-value-tracking iv-users lazy-block-freq \
    lazy-branch-prob lazy-machine-block-freq libcall-lowering-info livedebugvars liveintervals liveregmatrix \
    livestacks loops machine-block-freq machine-branch-prob machine-cycles machine-domfrontier machine-loops \
    machine-opt-remark-emitter machine-trace-metrics machinedomtree machinemoduleinfo machinepostdomtree \
    opt-remark-emitter postdomtree profile-summary-info reaching-defs-analysis reaching-deps-analysis \
    regalloc-evict regalloc-priority runtime-library-info scalar-evolution scoped-noalias-aa slotindexes \
    spill-code-placement stack-frame-layout targetlibinfo targetpassconfig tbaa tti verify virtregmap \
    wasm-exception-info";

/// The passes that `-debug-pass=Arguments` has listed.
fn listed(stderr: &str) -> impl Iterator<Item = &str> {
    let line = stderr.lines().find_map(|line| line.strip_prefix("Pass Arguments:"));
    line.unwrap_or_default().split_whitespace().map(|word| word.trim_start_matches('-'))
}

/// The line of a module that names its target.
pub(crate) fn triple_line(module: &str) -> Option<usize> {
    let is_triple = |line: &str| {
        line.trim_start_matches('\u{feff}').split_whitespace().take(2).eq(["target", "triple"])
    };
    module
        .lines()
        .position(|line| is_triple(line.split('=').next().unwrap_or(line)))
        .map(|index| index + 1)
}

impl Pipeline {
    /// Finds the passes that `llc` runs with the user's options.
    pub fn new(setup: &LlcSetup, target: Target) -> Result<Self> {
        let build = Build::of(&setup.program, setup.limits)?;
        if build.release < OLDEST {
            let Build { program, version, .. } = &*build;
            return Err(Error::Setup(format!(
                "`{program}` is LLVM {version}, but mirdiff needs {OLDEST} or later"
            )));
        }
        let (mut args, reach) = (setup.args.clone(), hooks(target).pipeline_reach());
        for arg in reach.args.iter().filter(|arg| !options::sets(&setup.args, arg)) {
            args.push((*arg).to_owned());
        }
        // The limit is for one generated function. A real one may rightly take far longer.
        let limits = Limits { time: 10 * setup.limits.time, ..setup.limits };
        let mut pipeline = Self { build, target, args, limits, stops: Vec::new() };

        let empty = format!("target triple = \"{}\"\n", target.triple());
        let finished = pipeline.run(&empty, "-", &["-debug-pass=Arguments".into()])?;
        let passes: Vec<_> =
            listed(&finished.stderr).take_while(|&pass| Some(pass) != reach.ends_before).collect();
        let first_machine =
            passes.iter().position(|&pass| pass.ends_with("-isel") || pass == "irtranslator");
        let mut shown_by = None;
        for (index, &pass) in passes.iter().enumerate() {
            let row = TABLE.iter().find(|row| row.name == pass);
            shown_by =
                row.and_then(|row| row.then.last()).or(shown_by).filter(|&&later| later != pass);
            if !ANALYSES.split_whitespace().any(|analysis| analysis == pass)
                && !pass.ends_with("-asm-printer")
            {
                let instance = passes[..index].iter().filter(|&&other| other == pass).count();
                let is_machine = first_machine.is_some_and(|first| index >= first);
                pipeline.stops.push(Stop {
                    pass: pass.into(),
                    instance,
                    is_machine,
                    is_hidden: shown_by.is_some(),
                });
            }
        }
        while let Some(last) =
            pipeline.stops.last().filter(|last| last.is_machine && finished.succeeded())
        {
            if matches!(pipeline.compile(&empty, last)?, Compiled::Text(_)) {
                return Ok(pipeline);
            }
            pipeline.stops.pop();
        }
        let mut lines = finished.stderr.lines().filter(|line| !line.starts_with("Pass Arguments:"));
        let reason = lines.next().unwrap_or("it lists no machine pass that it can stop after");
        Err(Error::Setup(format!(
            "`{}` cannot compile for {target}: {reason}",
            pipeline.build.program
        )))
    }

    pub fn last(&self) -> &Stop {
        self.stops.last().expect("a pipeline has passes")
    }

    /// The first point at which all of a function is machine code that can be read back.
    pub(crate) fn first_machine_stop(&self) -> &Stop {
        let is_generic = self.stops.iter().all(|stop| stop.pass != "finalize-isel");
        let wanted = if is_generic { "irtranslator" } else { "finalize-isel" };
        self.stops.iter().find(|stop| stop.pass == wanted).unwrap_or(self.last())
    }

    pub(crate) fn origin(&self, stop: &Stop) -> Origin {
        Origin::Llc {
            version: self.build.version.clone(),
            passes: stop.pass.clone(),
            args: self.args.clone(),
        }
    }

    pub(crate) fn build_id(&self) -> &str {
        self.build.id()
    }

    fn run(&self, input: &str, path: &str, more: &[String]) -> Result<Finished> {
        let mut argv =
            vec![self.build.program.clone(), "-x=ir".into(), "-o=-".into(), "-simplify-mir".into()];
        let has_triple = path != "-" || triple_line(input).is_some();
        if !has_triple && !options::sets(&self.args, "-mtriple") {
            argv.push(format!("-mtriple={}", self.target.triple()));
        }
        argv.extend(self.args.iter().chain(more).cloned().chain([path.to_owned()]));
        process::run(&argv, input, self.limits, None)
    }

    pub(crate) fn compile(&self, module: &str, stop: &Stop) -> Result<Compiled> {
        let more = [format!("-stop-after={stop}"), "-debug-pass=Arguments".into()];
        let finished = self.run(module.trim_start_matches('\u{feff}'), "-", &more)?;
        if !finished.succeeded() {
            return Ok(self.failure(&finished));
        }
        // An analysis that others ask for is listed like a pass, but is not counted like one.
        let runs = listed(&finished.stderr).filter(|&pass| pass == stop.pass).count();
        let has_stopped = finished.stdout.starts_with("---") && runs <= stop.instance + 1;
        Ok(if has_stopped { Compiled::Text(finished.stdout) } else { Compiled::NoStop })
    }

    fn failure(&self, finished: &Finished) -> Compiled {
        let (program, stderr) = (&self.build.program, &finished.stderr);
        if !matches!(finished.ending, Ending::Exited(_)) {
            return Compiled::Failed(
                format!("`{program}` does not finish; --timeout gives it longer"),
                None,
            );
        }
        if let Some((_, place)) = stderr.split_once("<stdin>:")
            && let Some((line, _)) = place.split_once(':')
            && let Ok(line) = line.parse()
            && let Some((_, message)) = place.split_once("error: ")
        {
            return Compiled::Failed(message.lines().next().unwrap_or_default().into(), Some(line));
        }
        let is_news = |line: &&str| {
            !line.starts_with("Pass Arguments:") && !line.starts_with("PLEASE submit")
        };
        let words = stderr
            .lines()
            .find(is_news)
            .filter(|line| *line != "Stack dump:")
            .unwrap_or("it crashes");
        let running = stderr
            .lines()
            .rfind(|line| line.contains("Running pass '") && line.contains("on function"));
        let place =
            match (running.and_then(|line| line.split('\'').nth(1)), failure::culprit(stderr)) {
                (Some(pass), Some(function)) => format!(", in \"{pass}\" on `{function}`"),
                _ => String::new(),
            };
        Compiled::Failed(format!("`{program}` fails{place}: {words}"), None)
    }

    /// The text of a bitcode file, inside a MIR file.
    pub(crate) fn disassemble(&self, path: &Path, bytes: usize) -> Result<Compiled> {
        let path = std::path::absolute(path).map_err(Error::io(path))?;
        // The limits of a run go by the size of its input, which `llc` does not read here.
        let padding = "\n".repeat(4 * bytes);
        let finished = self.run(
            &padding,
            &path.to_string_lossy(),
            &[format!("-stop-before={}", self.stops[0])],
        )?;
        Ok(if finished.succeeded() {
            Compiled::Text(finished.stdout)
        } else {
            self.failure(&finished)
        })
    }
}
