//! What a run did and found, as `--json` prints it and as a corpus keeps it.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::subject::Origin;
use crate::{Finding, Rule, Tally};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Record {
    #[serde(flatten)]
    pub tally: Tally,
    /// Wall time.
    pub seconds: f64,
    /// Of a fuzzing run: its seed, and its start in seconds since 1970.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started: Option<f64>,
    /// Whether a signal ended the work early.
    pub interrupted: bool,
    /// One for each signature.
    pub findings: Vec<Entry>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    pub kind: String,
    pub pass: String,
    /// The passes of `llc` that are to blame, as `-stop-after` names them.
    pub llc_pass: Option<String>,
    /// `ir` if IR shows it through the normal pipeline, and otherwise `mir`.
    pub reach: String,
    pub signature: String,
    pub file: Option<String>,
    pub function: String,
    pub instructions: usize,
    /// When it was first seen, from the start of the run.
    pub seconds: f64,
    pub rule: Option<String>,
    pub known: bool,
}

impl Entry {
    pub fn new(finding: &Finding, file: Option<&Path>, seen_after: Duration) -> Self {
        Self {
            kind: finding.kind().to_string(),
            pass: finding.role.to_string(),
            llc_pass: match &finding.origin {
                Origin::Llc { passes, .. } => Some(passes.clone()),
                _ => None,
            },
            reach: "mir".into(),
            signature: finding.signature.clone(),
            file: file.map(|file| file.display().to_string()),
            function: finding.suspect.case.function.name.clone(),
            instructions: finding.instructions(),
            seconds: seen_after.as_secs_f64(),
            rule: finding.suspect.rule.as_ref().map(Rule::to_string),
            known: false,
        }
    }
}

impl Record {
    /// Adds a finding, unless one with its signature is there.
    pub fn add(&mut self, entry: Entry) {
        if self.findings.iter().all(|other| other.signature != entry.signature) {
            self.findings.push(entry);
        }
    }
}
