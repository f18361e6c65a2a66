//! Follows the functions of an IR module through the real pipeline of an `llc`.
//!
//! Only the two ends are compared: the IR, as our own reader has it, and the code after the last pass. That
//! takes one run of `llc` for the whole module. The passes between are looked at only to [blame] one.

mod blame;
mod finding;

use std::path::Path;
use std::sync::OnceLock;

pub use finding::IrFinding;
use mirdiff_generator::NamedInput;
use mirdiff_ir::{Definition, Module};
use mirdiff_mir::text::{self, Obstacle, Unsupported};
use mirdiff_mir::{Function, Properties, Target, verify};
use rustc_hash::FxHashMap;

use crate::llvm::{Compiled, triple_line};
pub use crate::llvm::{Pipeline, Stop};
use crate::{Case, Effort, Error, Mismatch, Oracle, Result, SourceFile, Tally, Verdict, gist};

/// Whether a file holds LLVM IR, going by its name.
pub fn is_ir(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "ll" || extension == "bc")
}

/// Reads IR as text. Bitcode takes an `llc`, for which any target will do.
pub fn read_ir(
    path: &Path,
    any: impl FnOnce() -> Result<std::sync::Arc<Pipeline>>,
) -> Result<SourceFile> {
    const MAGIC: [&[u8]; 2] = [b"BC\xc0\xde", b"\xde\xc0\x17\x0b"];
    let bytes = SourceFile::read_bytes(path)?;
    if !MAGIC.iter().any(|magic| bytes.starts_with(magic)) {
        return SourceFile::from_bytes(path, bytes);
    }
    let empty = SourceFile { path: path.to_owned(), text: String::new() };
    match any()?.disassemble(path, bytes.len())? {
        Compiled::Text(text) => Ok(SourceFile { text: embedded_ir(&text), ..empty }),
        Compiled::Failed(reason, _) => Err(empty.error(1, reason)),
        Compiled::NoStop => unreachable!("it does not ask"),
    }
}

/// The module that opens a MIR file.
fn embedded_ir(mir: &str) -> String {
    let lines = mir.lines().skip(1).take_while(|line| *line != "...");
    lines.flat_map(|line| [line.strip_prefix("  ").unwrap_or(line), "\n"]).collect()
}

type Read = std::result::Result<Function, Unsupported>;

/// The functions of a module after some pass, by name.
struct Functions(FxHashMap<String, Read>);

impl Functions {
    fn of_mir(mir: &str, target: Target) -> std::result::Result<Self, String> {
        let module = text::parse(mir, Some(target)).map_err(|error| error.message)?;
        let name = |read: &Read| {
            read.as_ref().map_or_else(|error| error.function.clone(), |own| own.name.clone())
        };
        Ok(Self(module.functions.into_iter().map(|read| (name(&read), read)).collect()))
    }

    /// Real code has no word on liveness that a run needs, and LLVM is laxer about it than our verifier.
    fn get(&self, name: &str) -> Read {
        let missing = || Unsupported::new(name, "`llc` makes no machine code of it");
        let mut function = self.0.get(name).ok_or_else(missing)?.clone()?;
        function.properties.remove(Properties::TRACKS_LIVENESS);
        verify(&function).map_err(|error| {
            Unsupported::new(name, format!("our verifier refuses it: {}", error.rule))
        })?;
        Ok(function)
    }
}

/// A module of IR, and the `llc` that compiles it.
pub struct Program<'a> {
    pub pipeline: &'a Pipeline,
    pub file: &'a SourceFile,
    module: Module,
    /// The first machine code, for the functions that our reader can't take.
    first: OnceLock<std::result::Result<Functions, String>>,
}

/// A module after the last pass.
pub struct Output(Functions);

/// What stands for a function of the IR.
struct Reference {
    case: Case,
    /// Why that is its first machine code, if it is.
    unread: Option<Unsupported>,
}

/// A file of IR as our reader has it. `target` is for one that has no triple.
pub fn parse(file: &SourceFile, target: Option<Target>) -> Result<Module> {
    let triple = triple_line(&file.text);
    let module = Module::parse(&file.text, target.filter(|_| triple.is_none()));
    let module = module.map_err(|error| file.error(error.line, error.message))?;
    match (triple, target, module.context().target) {
        (Some(line), Some(given), own) if given != own => {
            Err(file.error(line, format!("this is IR for {own}, not for {given}")))
        }
        _ => Ok(module),
    }
}

/// A large module in parts, each with the index of its first function. `llc` takes time for the whole
/// module with each function that it prints as MIR, so on a large one it would take far longer than to
/// compile it.
pub fn split(file: &SourceFile, module: &Module) -> Option<Vec<(usize, SourceFile)>> {
    const MOST_FUNCTIONS: usize = 128;
    if module.definitions().len() <= 2 * MOST_FUNCTIONS {
        return None;
    }
    let parts = mirdiff_reducer::ir::split(&file.text, MOST_FUNCTIONS)?.into_iter();
    Some(
        (0..)
            .step_by(MOST_FUNCTIONS)
            .zip(parts.map(|text| SourceFile { path: file.path.clone(), text }))
            .collect(),
    )
}

impl<'a> Program<'a> {
    pub fn new(pipeline: &'a Pipeline, file: &'a SourceFile, module: Module) -> Self {
        Self { pipeline, file, module, first: OnceLock::new() }
    }

    pub fn definitions(&self) -> &[Definition] {
        self.module.definitions()
    }

    /// An error if `llc` refuses the IR.
    pub fn validate(&self) -> Result<()> {
        match self.pipeline.compile(&self.file.text, &self.pipeline.stops[0])? {
            Compiled::Failed(reason, line) => Err(self.file.error(line.unwrap_or(1), reason)),
            _ => Ok(()),
        }
    }

    /// Runs the whole pipeline. IR that `llc` refuses is an error.
    pub fn compile(&self) -> Result<Output> {
        match self.pipeline.compile(&self.file.text, self.pipeline.last())? {
            Compiled::Text(_) if self.definitions().is_empty() => {
                Ok(Output(Functions(FxHashMap::default())))
            }
            Compiled::Text(mir) => {
                Functions::of_mir(&mir, self.pipeline.target).map(Output).map_err(|reason| {
                    self.file.error(1, format!("cannot read what `llc` makes of it: {reason}"))
                })
            }
            Compiled::Failed(reason, line) => Err(self.file.error(line.unwrap_or(1), reason)),
            Compiled::NoStop => {
                Err(self.file.error(1, "`llc` runs other passes on it than on an empty module"))
            }
        }
    }

    /// A function after one pass, or why it can't be had. With it comes its text, if that is IR.
    fn after(
        &self,
        name: &str,
        stop: &Stop,
    ) -> Result<std::result::Result<(Function, Option<String>), Unsupported>> {
        let unsupported = |cause: String| Unsupported::new(name, cause);
        Ok(match self.pipeline.compile(&self.file.text, stop)? {
            Compiled::Text(mir) if stop.is_machine => Functions::of_mir(&mir, self.pipeline.target)
                .map_err(unsupported)
                .and_then(|functions| Ok((functions.get(name)?, None))),
            Compiled::Text(mir) => {
                let ir = embedded_ir(&mir);
                let module = Module::parse(&ir, Some(self.pipeline.target));
                module.map_err(|error| unsupported(error.message)).and_then(|module| {
                    let own = module.find(name).ok_or_else(|| unsupported("it is gone".into()))?;
                    Ok((module.translate(own)?, Some(ir[own.range.clone()].to_owned())))
                })
            }
            Compiled::Failed(reason, _) => Err(unsupported(reason)),
            Compiled::NoStop => Err(unsupported(format!("`llc` does not stop after {stop}"))),
        })
    }

    fn reference(
        &self,
        definition: &Definition,
    ) -> Result<std::result::Result<Reference, Unsupported>> {
        let read = self.module.translate(definition).and_then(|function| {
            mirdiff_interp::Program::original_apart(&function)?;
            Ok(function)
        });
        let unread = match read {
            Ok(function) => return Ok(Ok(Reference { case: Case::new(function), unread: None })),
            // `llc` has taken the file, so even what looks broken is only beyond our reader.
            Err(unread) => Unsupported { obstacle: Obstacle::NoModel, ..unread },
        };
        let (pipeline, mut stopped) = (self.pipeline, None);
        let first = self.first.get_or_init(|| {
            match pipeline.compile(&self.file.text, pipeline.first_machine_stop()) {
                Ok(Compiled::Text(mir)) => Functions::of_mir(&mir, pipeline.target),
                other => {
                    stopped = other.err();
                    Err(unread.cause.clone())
                }
            }
        });
        stopped.map_or(Ok(()), Err::<(), Error>)?;
        let function = first.as_ref().map_err(|cause| Unsupported::new(&definition.name, cause));
        Ok(function
            .and_then(|functions| functions.get(&definition.name))
            .map(|function| Reference { case: Case::new(function), unread: Some(unread) }))
    }

    /// Compares the two ends of one function, and counts it. `hint` is an input to try first.
    pub fn check(
        &self,
        definition: &Definition,
        output: &Output,
        hint: Option<NamedInput>,
        tally: &mut Tally,
    ) -> Result<Verdict> {
        crate::interrupt::check()?;
        let ends = match output.0.get(&definition.name) {
            Ok(after) => self.reference(definition)?.map(|reference| (reference, after)),
            Err(cause) => Err(Unsupported { line: None, ..cause }),
        };
        let (Reference { mut case, unread }, after) = match ends {
            Ok(ends) => ends,
            Err(cause) => {
                let verdict = Verdict::Unsupported(cause);
                tally.count(&verdict, "");
                return Ok(verdict);
            }
        };
        case.first_input = hint;
        let mut oracle = oracle_for(&case.function, self.pipeline);
        let verdict = oracle.judge(&case, &after);
        tally.count(&verdict, oracle.why_inconclusive());
        tally.instructions += case.function.inst_count() as u64;
        if matches!(verdict, Verdict::Agrees { .. } | Verdict::Differs(_)) {
            tally.changed += 1;
            tally.blocks += case.function.blocks().len() as u64;
            tally.blocks_reached += oracle.blocks_reached() as u64;
            if let Some(unread) = unread {
                *tally.unread.entry(gist(&unread.cause)).or_default() += 1;
            }
        }
        Ok(verdict)
    }

    /// Whether a function is wrong after `stop`, starting from the input of an earlier mismatch.
    fn judge_at(&self, reference: &Case, stop: &Stop, earlier: &Mismatch) -> Result<Probe> {
        let Ok((after, ir)) = self.after(&reference.function.name, stop)? else {
            return Ok(Probe::Unknown);
        };
        let first_input = earlier.witness.as_ref().map(|witness| witness.input.clone());
        let case = Case { first_input, ..reference.clone() };
        let text = ir.unwrap_or_else(|| after.to_string());
        Ok(match oracle_for(&case.function, self.pipeline).judge(&case, &after) {
            Verdict::Differs(mismatch) => Probe::Wrong(text, mismatch),
            Verdict::Agrees { compared: 1.. } => Probe::Right(text),
            _ => Probe::Unknown,
        })
    }
}

/// How a function stands after one pass, with its text there.
enum Probe {
    Right(String),
    Wrong(String, Box<Mismatch>),
    Unknown,
}

/// A program has many functions, so each gets time by its size and by the number of passes, as from `llc`.
fn oracle_for(function: &Function, pipeline: &Pipeline) -> Oracle {
    let size = function.inst_count() as u64;
    let compared = (64 + 4 * size).min(Effort::THOROUGH.compared.into()) as u32;
    let steps = (20_000 + 10 * pipeline.stops.len() as u64 * size).min(Effort::THOROUGH.steps);
    let mut oracle = Oracle::new(Effort {
        compared,
        tried: 2 * compared,
        steps,
        patience: 4,
        ..Effort::THOROUGH
    });
    oracle.matches_frames = true;
    oracle
}
