//! Turns a function that fails into a finding: blames a rule, reduces, and names the cause.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mirdiff_generator::Case;
use mirdiff_passes::Pass;

use crate::reduce::{self, Goal};
use crate::signature::signature;
use crate::subject::Subject;
use crate::{Checker, Corpus, Effort, Error, Finding, Kind, Mismatch, Result};

/// A case that a subject gets wrong.
#[derive(Clone, Debug)]
pub struct Suspect {
    pub case: Case,
    pub mismatch: Mismatch,
    /// The rule to blame, once known.
    pub rule: Option<String>,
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
    pub(crate) fn has_named_cause(&self, pass: Pass) -> bool {
        // A pass that corrupts its live ranges falls over wherever it next looks at them.
        let is_anywhere =
            pass != Pass::Combiner && self.mismatch.cause.starts_with(Mismatch::SILENT_CRASH);
        self.rule.is_some() || !(self.mismatch.cause.is_empty() || is_anywhere)
    }
}

pub struct Triage<'a> {
    checker: Checker<'a>,
    /// When to stop reducing, and settle for what there is.
    pub deadline: Option<Instant>,
}

impl<'a> Triage<'a> {
    pub fn new(subject: &'a dyn Subject) -> Self {
        let mut checker = Checker::new(subject, Effort::CLOSE);
        checker.hasty = true;
        Self { checker, deadline: None }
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
            if let Some(mismatch) = self.checker.fails(&detached, suspect.mismatch.kind, &[])? {
                *suspect = Suspect::new(detached, mismatch);
            }
        }
        self.checker.subject.blame(suspect, &mut self.checker)
    }

    /// For each suspect of this kind, whether one of `rules` is to blame.
    pub fn explained(
        &mut self,
        rules: &[String],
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
        let (goal, before) = (Goal::of(suspect, self.deadline), suspect.clone());
        reduce::reduce(suspect, &goal, &mut self.checker)?;
        if !self.is_real(suspect)? {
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
        Ok(patient.fails(&suspect.case, Kind::Hang, &[])?.is_some())
    }

    /// Saves a blamed suspect, reduces it, and saves the result in its place. Whatever goes wrong,
    /// the finding is returned, and the unreduced file stays unless the reduced one is there.
    pub fn save_and_reduce(
        &mut self,
        mut suspect: Suspect,
        corpus: &Corpus,
    ) -> (Finding, Result<PathBuf>) {
        let unreduced = corpus.save_unreduced(&self.finding(suspect.clone()));
        let reduced =
            self.reduce(&mut suspect).and_then(|()| self.find_first_symptom(&mut suspect));
        let finding = self.finding(suspect);
        let saved = match (reduced, unreduced) {
            (Ok(()), unreduced) => corpus.save(&finding).and_then(|path| {
                unreduced
                    .map_or(Ok(()), |file| std::fs::remove_file(&file).map_err(Error::io(&file)))?;
                Ok(path)
            }),
            // The run will meet the same error again, and end with it.
            (Err(_), unreduced) => unreduced,
        };
        (finding, saved)
    }

    /// One wrong value can go on to show as a wrong call, a bad address or an endless loop, and poison
    /// as a wrong value. This trades such a symptom for the first, so that one bug makes one finding.
    fn find_first_symptom(&mut self, suspect: &mut Suspect) -> Result<()> {
        let goal = Goal::of(suspect, self.deadline);
        if let Some(earlier) = reduce::first_wrong_value(suspect, goal, &mut self.checker)? {
            *suspect = earlier;
            self.reduce(suspect)?;
        }
        Ok(())
    }

    pub fn finding(&self, suspect: Suspect) -> Finding {
        let subject = self.checker.subject;
        let signature = signature(subject, &suspect);
        Finding {
            pass: subject.pass(),
            origin: subject.origin(),
            signature,
            suspect,
            notes: Vec::new(),
        }
    }
}

/// The shell command that shows a saved finding again.
pub fn repro_command(subject: &dyn Subject, path: &Path) -> String {
    repro_words(path, subject.repro_args())
}

pub(crate) fn repro_words(path: &Path, args: Vec<String>) -> String {
    let path = if path.as_os_str().as_encoded_bytes().starts_with(b"-") {
        &Path::new(".").join(path)
    } else {
        path
    };
    let words = ["mirdiff".into(), "repro".into(), path.to_string_lossy().into_owned()]
        .into_iter()
        .chain(args);
    shlex::try_join(words.collect::<Vec<_>>().iter().map(String::as_str)).unwrap_or_default()
}
