//! What is known of one `llc` program. Each fact costs a process or more, so it is found once.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use mirdiff_generator::Dialect;
use mirdiff_mir::Target;
use mirdiff_mir::text::Syntax;

use crate::subject::process::{self, Ending};
use crate::subject::{Limits, build_id};
use crate::targets::{SampleNames, hooks};
use crate::{Error, Result};

pub(super) struct Build {
    pub program: String,
    /// Such as `22.1.3`.
    pub version: String,
    pub release: u32,
    /// All that `--version` prints.
    banner: String,
    id: OnceLock<String>,
    syntaxes: Mutex<BTreeMap<Target, Syntax>>,
}

impl Build {
    pub fn of(program: &str, limits: Limits) -> Result<Arc<Self>> {
        static BUILDS: Mutex<Vec<Arc<Build>>> = Mutex::new(Vec::new());
        let mut builds = BUILDS.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(build) = builds.iter().find(|build| build.program == program) {
            return Ok(build.clone());
        }
        let build = Arc::new(Self::ask(program, limits)?);
        builds.push(build.clone());
        Ok(build)
    }

    fn ask(program: &str, limits: Limits) -> Result<Self> {
        let argv = [program, "--version"];
        let finished = process::run(&argv, "", limits, None)?;
        if let Some((_, rest)) = finished.stdout.split_once("LLVM version")
            && let Some(version) = rest.split_whitespace().next()
            && let Some(Ok(release)) = version.split('.').next().map(str::parse)
        {
            let (program, version) = (program.to_owned(), version.to_owned());
            let (id, syntaxes) = Default::default();
            return Ok(Self { program, version, release, banner: finished.stdout, id, syntaxes });
        }
        let never_started =
            matches!(finished.ending, Ending::Exited(status) if status.code() == Some(127));
        let reason = if never_started && build_id::file_named(program).is_none() {
            "there is no such program; `scripts/setup` installs LLVM"
        } else {
            if !finished.succeeded() {
                process::rule_out_memory(program, &argv, "", limits)?;
            }
            finished.stderr.lines().next().unwrap_or("`--version` does not name an LLVM version")
        };
        Err(Error::Setup(format!("cannot run `{program}`: {reason}")))
    }

    /// A hash of the program and of the libraries of LLVM that it loads.
    pub fn id(&self) -> &str {
        self.id.get_or_init(|| {
            let mut files = Vec::from_iter(build_id::file_named(&self.program));
            // A request to stop must not change the result, so this is no `process::run`.
            let linked = std::process::Command::new("ldd").args(&files).output();
            let linked = linked.map(|output| output.stdout).unwrap_or_default();
            for line in String::from_utf8_lossy(&linked).lines() {
                if let Some((name, place)) = line.split_once(" => ")
                    && name.contains("LLVM")
                {
                    files.push(PathBuf::from(place.rsplit_once(" (").unwrap_or((place, "")).0));
                }
            }
            // The rest of the banner describes the machine.
            let about = self.banner.split("Default target").next().unwrap_or_default();
            build_id::hash(about, &files)
        })
    }

    /// A build from between two releases has some of the newer forms, so it is asked about each.
    pub fn dialect(&self, target: Target, limits: Limits) -> Result<Dialect> {
        let release = self.release;
        if release <= Syntax::LAST_PLAIN_RELEASE {
            return Ok(Dialect::of(release));
        }
        let mut syntaxes = self.syntaxes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&syntax) = syntaxes.get(&target) {
            return Ok(Dialect { release, syntax });
        }
        let mut syntax = Syntax::all();
        if !self.reads(syntax, target, limits)? {
            for form in Syntax::all() {
                syntax.set(form, self.reads(form, target, limits)?);
            }
        }
        syntaxes.insert(target, syntax);
        Ok(Dialect { release, syntax })
    }

    fn reads(&self, syntax: Syntax, target: Target, limits: Limits) -> Result<bool> {
        let triple = format!("-mtriple={}", target.triple());
        let argv = [&self.program, &triple, "-run-pass=none", "-x=mir", "-o=-"];
        let samples: String = syntax.iter().map(|form| sample(form, target)).collect();
        Ok(samples.is_empty() || process::run(&argv, &samples, limits, None)?.succeeded())
    }
}

/// A function that only an `llc` which has this form reads. It is empty if the target has no use for the form.
fn sample(form: Syntax, target: Target) -> String {
    let SampleNames { class: narrow, wide } = hooks(target).sample_names();
    let mut header = String::new();
    let line = match form {
        Syntax::FLOAT_BITS => "%1:_(s32) = G_FCONSTANT float f0x3F800001".into(),
        Syntax::TYPED_SCALARS => "%1:_(f32) = G_IMPLICIT_DEF".into(),
        Syntax::LR_SPLIT => "%1:_(s32) = lr-split COPY %0".into(),
        Syntax::ASM_WORDS => "INLINEASM &\"\", sideeffect attdialect".into(),
        Syntax::ZERO_POISON => "%1:_(s32) = G_CTLZ_ZERO_POISON %0".into(),
        Syntax::BARE_SUBREG_TO_REG => {
            let Some((wide, part)) = wide else { return String::new() };
            format!("%1:{narrow} = IMPLICIT_DEF\n    %2:{wide} = SUBREG_TO_REG %1, %subreg.{part}")
        }
        Syntax::ASSIGNMENTS => {
            header = format!("registers:\n  - {{ id: 2, class: {narrow}, split-from: '%1' }}\n");
            format!("%1:{narrow} = IMPLICIT_DEF\n    %2 = COPY %1")
        }
        // The first of them to arrive. A build that lacks another rejects the functions that have it.
        Syntax::NEW_OPCODES => "%1:_(s32) = G_CTLS %0".into(),
        _ => return String::new(),
    };
    let name = form.bits();
    format!(
        "---\nname: f{name}\n{header}body: |\n  bb.0:\n    %0:_(s32) = G_IMPLICIT_DEF\n    {line}\n...\n"
    )
}
