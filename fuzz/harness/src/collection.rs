//! The content of one or more corpus folders, joined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::corpus::{files_in, finding_files};
use crate::record::{Entry, Record};
use crate::{Corpus, Error, Finding, Result, SourceFile};

/// A finding, and the file that it was read from.
pub struct Saved {
    pub finding: Finding,
    pub file: SourceFile,
}

#[derive(Default)]
pub struct Collection {
    /// The smallest for each signature.
    pub findings: BTreeMap<String, Saved>,
    /// By file name, which is unique to a run: a folder merged twice counts once.
    pub runs: BTreeMap<String, Record>,
    /// The signatures that don't count as new.
    pub known: BTreeSet<String>,
}

impl Collection {
    /// Reads the findings and the records of runs in these folders and below them.
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let mut collection = Self::default();
        for folder in folders {
            for path in finding_files(folder)? {
                collection.add(SourceFile::read(&path)?)?;
            }
            for path in files_in(folder, "json")?
                .into_iter()
                .filter(|path| path.parent().is_some_and(|runs| runs.ends_with(Corpus::RUNS)))
            {
                let file = SourceFile::read(&path)?;
                let record = serde_json::from_str(&file.text)
                    .map_err(|error| file.error(error.line(), error))?;
                collection.runs.insert(stem(&path), record);
            }
        }
        Ok(collection)
    }

    fn add(&mut self, file: SourceFile) -> Result<()> {
        let mut finding = Finding::read(&file)?;
        // Only a reduced case tells its cause, and a file written by hand may have no signature.
        if finding.signature.is_empty() || stem(&file.path).starts_with(Corpus::UNREDUCED) {
            finding.signature = stem(&file.path);
        }
        // The text breaks ties, so that the order of the folders doesn't matter.
        let is_smaller = |saved: &Saved| {
            (finding.instructions(), &file.text) < (saved.finding.instructions(), &saved.file.text)
        };
        if self.findings.get(&finding.signature).is_none_or(is_smaller) {
            self.findings.insert(finding.signature.clone(), Saved { finding, file });
        }
        Ok(())
    }

    /// Takes as known the findings in these folders, and those that the runs knew.
    pub fn set_known(&mut self, folders: &[PathBuf]) -> Result<()> {
        self.known = Self::read(folders)?.findings.into_keys().collect();
        let entries = self.runs.values().flat_map(|run| &run.findings);
        self.known.extend(entries.filter(|entry| entry.known).map(|entry| entry.signature.clone()));
        Ok(())
    }

    /// For each signature, the first time that a run saw it, in seconds since 1970.
    pub fn first_seen(&self) -> BTreeMap<&str, f64> {
        let mut times = BTreeMap::<&str, f64>::new();
        for (run, entry) in
            self.runs.values().flat_map(|run| run.findings.iter().map(move |entry| (run, entry)))
        {
            let time = run.started.unwrap_or(0.0) + entry.seconds;
            times
                .entry(&entry.signature)
                .and_modify(|first| *first = first.min(time))
                .or_insert(time);
        }
        times
    }

    /// All runs as one. Its `seconds` are the sum of theirs.
    pub fn record(&self) -> Record {
        let started = self.runs.values().filter_map(|run| run.started).reduce(f64::min);
        let mut total = Record { started, ..Record::default() };
        for run in self.runs.values() {
            total.tally += &run.tally;
            total.seconds += run.seconds;
        }
        let first_seen = self.first_seen();
        let entries = self.findings.iter().map(|(signature, Saved { finding, file })| Entry {
            known: self.known.contains(signature),
            seconds: first_seen
                .get(&**signature)
                .zip(started)
                .map_or(0.0, |(seen, started)| seen - started),
            ..Entry::new(finding, Some(&file.path), Duration::ZERO)
        });
        total.findings = entries.collect();
        total
    }

    /// Copies everything into a corpus, as it is, unless a smaller finding is there already.
    pub fn save_into(&mut self, corpus: &Corpus) -> Result<(), Error> {
        for Saved { finding, file } in self.findings.values_mut() {
            file.path = corpus.save_text(finding, |_| file.text.clone())?;
        }
        self.runs.iter().try_for_each(|(name, run)| corpus.save_record_as(name, run))
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
