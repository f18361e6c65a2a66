//! Turns a function that fails into a finding: blames a rule, reduces, and names the cause.

pub mod known;
mod reduction;
pub mod signature;

use std::fmt;
use std::path::{Path, PathBuf};

use signature::signature;

use crate::store::files::write_atomically;
use crate::subject::Subject;
use crate::{
    Case, Cause, Checker, Corpus, Effort, Error, Finding, Kind, Known, Mismatch, Result, Rule,
    Rules,
};

/// A case that a subject gets wrong.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub case: Case,
    pub mismatch: Mismatch,
    /// The rule to blame, once known.
    pub rule: Option<Rule>,
}

impl Suspect {
    /// The case remembers the input that showed the mismatch.
    pub fn new(mut case: Case, mismatch: Mismatch) -> Self {
        if let Some(witness) = &mismatch.witness {
            case.first_input = Some(witness.input.clone());
        }
        Self { case, mismatch, rule: None }
    }

    /// Whether a rule or a message tells the cause. Otherwise only reduction can.
    pub(crate) fn has_named_cause(&self) -> bool {
        let Mismatch { kind, cause, .. } = &self.mismatch;
        self.rule.is_some() || *kind == Kind::Crash && matches!(cause, Cause::Words(_))
    }
}

impl fmt::Display for Suspect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, size) =
            (self.case.function.name.escape_debug(), self.case.function.inst_count());
        write!(f, "{} in `{name}`, of {size} instructions", self.mismatch.kind)
    }
}

impl AsRef<Case> for Suspect {
    fn as_ref(&self) -> &Case {
        &self.case
    }
}

pub struct Triage<'a> {
    checker: Checker<'a>,
}

/// What became of a suspect.
pub struct Filed {
    pub finding: Finding,
    /// Its file, which for a known finding is the one that it repeats.
    pub path: Result<PathBuf>,
    pub is_known: bool,
    /// What cut the work short. The finding is then in a file named `unreduced-*`.
    pub stopped_by: Option<Error>,
}

impl<'a> Triage<'a> {
    pub fn new(subject: &'a dyn Subject) -> Self {
        let mut checker = Checker::new(subject, Effort::CLOSE);
        checker.hasty = true;
        Self { checker }
    }

    /// Blames a rule, reduces the case, and describes the result.
    pub fn investigate(&mut self, mut suspect: Suspect) -> Result<Finding> {
        self.blame(&mut suspect)?;
        self.reduce(&mut suspect)?;
        Ok(self.finding(suspect))
    }

    pub fn blame(&mut self, suspect: &mut Suspect) -> Result<()> {
        self.checker.oracle.wanted = Some(suspect.mismatch.kind);
        // A case that brings its own IR module could not share a batch with its variants.
        if suspect.case.function.context.ir.is_some() {
            let mut detached = suspect.case.clone();
            detached.function.detach_from_ir();
            if let Some(mismatch) =
                self.checker.fails(&detached, suspect.mismatch.kind, Rules::All)?
            {
                *suspect = Suspect::new(detached, mismatch);
            }
        }
        log::info!("blame: {suspect}");
        self.checker.subject.blame(suspect, &mut self.checker)?;
        match &suspect.rule {
            Some(rule) => log::info!("blame: {rule} is at fault"),
            None => log::info!("blame: no rule can be named"),
        }
        Ok(())
    }

    /// For each suspect of this kind, whether one of `rules` is to blame.
    pub fn explained(
        &mut self,
        rules: &[Rule],
        kind: Kind,
        suspects: &[&Suspect],
    ) -> Result<Vec<bool>> {
        self.checker.oracle.wanted = Some(kind);
        let cases: Vec<_> = suspects.iter().map(|suspect| &suspect.case).collect();
        self.checker.subject.explains(rules, kind, &cases, &mut self.checker)
    }

    /// Makes the case as small as it gets while it fails in the same way, for the same rule. If
    /// this is interrupted, the suspect is the smallest so far.
    pub fn reduce(&mut self, suspect: &mut Suspect) -> Result<()> {
        let before = suspect.clone();
        log::info!("reduce: {suspect}");
        reduction::reduce(suspect, &mut self.checker)?;
        if !self.is_real(suspect)? {
            log::info!("reduce: the result ends within the full time limit, so it is dropped");
            *suspect = before;
        }
        Ok(())
    }

    /// False for what was hastily called a hang, but ends within the full time limit.
    pub fn is_real(&mut self, suspect: &Suspect) -> Result<bool> {
        if suspect.mismatch.kind != Kind::Hang {
            return Ok(true);
        }
        let mut patient = Checker::new(self.checker.subject, Effort::FUZZ);
        Ok(patient.fails(&suspect.case, Kind::Hang, Rules::All)?.is_some())
    }

    /// Saves a blamed suspect, reduces it, and saves the result in its place, unless it is known.
    /// Whatever goes wrong, the unreduced file stays until it is not needed.
    pub fn save_and_reduce(
        &mut self,
        mut suspect: Suspect,
        corpus: &Corpus,
        known: &Known,
    ) -> Filed {
        let unreduced = corpus.save_unreduced(&self.finding(suspect.clone()));
        let reduced =
            self.reduce(&mut suspect).and_then(|()| self.find_first_symptom(&mut suspect));
        let finding = self.finding(suspect);
        let (path, is_known) =
            match reduced.and_then(|()| known.find(&finding, self.checker.subject)) {
                Ok(Some(repeated)) => (Ok(repeated.to_owned()), true),
                Ok(None) => (corpus.save(&finding), false),
                Err(error) => {
                    // What has been gained is kept, if it can be.
                    let path =
                        unreduced.inspect(|path| drop(write_atomically(path, &finding.to_text())));
                    return Filed { finding, path, is_known: false, stopped_by: Some(error) };
                }
            };
        if let (Ok(_), Ok(unreduced)) = (&path, unreduced) {
            // If it stays, it is only a duplicate.
            let _ = std::fs::remove_file(unreduced);
        }
        Filed { finding, path, is_known, stopped_by: None }
    }

    /// One wrong value can go on to show as a wrong call, a bad address or an endless loop, and poison
    /// as a wrong value. This trades such a symptom for the first, so that one bug makes one finding.
    fn find_first_symptom(&mut self, suspect: &mut Suspect) -> Result<()> {
        if let Some(earlier) = reduction::first_wrong_value(suspect, &mut self.checker)? {
            log::info!("reduce: an earlier value goes wrong, and is shown instead");
            *suspect = earlier;
            self.reduce(suspect)?;
        }
        Ok(())
    }

    pub fn finding(&self, mut suspect: Suspect) -> Finding {
        let subject = self.checker.subject;
        // The file must be one that this `llc` reads.
        if subject.origin().release().is_some() {
            suspect.case.function.set_syntax(subject.dialect().syntax);
        }
        let signature = signature(subject, &suspect);
        Finding {
            role: subject.role(),
            origin: subject.origin(),
            build: subject.build(),
            signature,
            suspect,
            notes: Vec::new(),
        }
    }
}

/// The shell command that shows a saved finding again. `args` are [`Subject::repro_args`].
pub fn repro_command(path: &Path, args: &[String]) -> String {
    let path = path.to_string_lossy();
    let path = if path.starts_with('-') { format!("./{path}") } else { path.into_owned() };
    let words = ["mirdiff", "repro", &path].into_iter().chain(args.iter().map(String::as_str));
    shlex::try_join(words).unwrap_or_default()
}
