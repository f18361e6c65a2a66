//! The closing summary of `fuzz`, `check`, `diff` and `repro`, as text and as JSON.

use std::path::Path;
use std::time::Duration;

use indicatif::HumanCount;
use mirdiff_harness::{Error, Finding, Result, Tally};
use serde::{Deserialize, Serialize};

use crate::Status;
use crate::output::Format;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    #[serde(flatten)]
    pub tally: Tally,
    /// Wall time.
    pub seconds: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// One for each signature.
    pub findings: Vec<FindingEntry>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct FindingEntry {
    pub kind: String,
    pub pass: String,
    pub signature: String,
    pub file: Option<String>,
    pub function: String,
    pub instructions: usize,
    /// When it was first seen.
    pub seconds: f64,
    pub rule: Option<String>,
    pub known: bool,
}

impl FindingEntry {
    pub fn new(finding: &Finding, file: Option<&Path>, seen_after: Duration) -> Self {
        Self {
            kind: finding.kind().to_string(),
            pass: finding.pass.to_string(),
            signature: finding.signature.clone(),
            file: file.map(|file| file.display().to_string()),
            function: finding.suspect.case.function.name.clone(),
            instructions: finding.instructions(),
            seconds: seen_after.as_secs_f64(),
            rule: finding.suspect.rule.clone(),
            known: false,
        }
    }
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

impl Results {
    /// Adds a finding, unless one with its signature is there.
    pub fn add(&mut self, entry: FindingEntry) {
        if self.findings.iter().all(|other| other.signature != entry.signature) {
            self.findings.push(entry);
        }
    }

    /// Prints the summary, and says how the command should end.
    pub fn finish(&self, format: Format) -> Result<Status> {
        let Tally {
            functions,
            instructions,
            changed,
            conclusive,
            unsupported,
            rejected,
            blocks,
            blocks_reached,
            ..
        } = self.tally;
        let percent =
            |part: u64, whole: u64| format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
        let mut lines = vec![
            format!(
                "checked {} ({}) in {:.1} s",
                counted(functions, "function"),
                counted(instructions, "instruction"),
                self.seconds
            ),
            format!(
                "{} changed, {} conclusive, {} of blocks reached",
                percent(changed, functions),
                percent(conclusive, functions),
                percent(blocks_reached, blocks)
            ),
        ];
        for (count, what) in [(unsupported, "unsupported"), (rejected, "rejected by the subject")] {
            lines.extend((count > 0).then(|| format!("{} {what}", counted(count, "function"))));
        }
        let new = self.findings.iter().filter(|finding| !finding.known).count();
        lines.push(match (new, self.findings.len() - new) {
            (0, 0) if self.tally.mismatches == 0 => "no findings".into(),
            (new, 0) if new > 0 => format!("{}:", counted(new as u64, "finding")),
            (new, _) => format!(
                "{}; known ones account for the other failures",
                counted(new as u64, "new finding")
            ),
        });
        for finding in self.findings.iter().filter(|finding| !finding.known) {
            let size = counted(finding.instructions as u64, "instruction");
            lines.push(format!(
                "  {:<15}{size:<18}{}",
                finding.kind,
                finding.file.as_ref().unwrap_or(&finding.signature)
            ));
        }
        format.say(lines.join("\n"));
        format.emit(self);
        match (new, conclusive) {
            (1.., _) => Ok(Status::Findings),
            (0, 1..) => Ok(Status::Clean),
            (0, 0) if functions > unsupported + rejected => {
                Err(Error::Setup("nothing could be checked: on every input, the original has undefined behaviour or does not end".into()))
            }
            (0, 0) => Err(Error::Setup("nothing could be checked".into())),
        }
    }
}
