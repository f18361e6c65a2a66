//! The content of one or more corpus folders, joined.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::pipeline::{IrFinding, is_ir};
use crate::store::corpus::finding_files;
use crate::store::files::files_in;
use crate::store::record::{Entry, Record};
use crate::{Corpus, Finding, Result, SourceFile};

/// A finding, and the file that it was read from.
pub struct Saved {
    pub finding: Finding,
    pub file: SourceFile,
    /// Whether it does not count as new.
    pub is_known: bool,
}

impl Saved {
    /// Findings with the same of this have one cause, as far as can be told.
    fn cause(&self) -> (&str, Option<&str>, bool) {
        (&self.finding.signature, self.finding.build.as_deref(), self.is_known)
    }
}

/// The record of a run, and the file that it was read from.
pub struct Run {
    pub record: Record,
    pub file: SourceFile,
}

/// A file that is in several of the folders counts once.
#[derive(Default)]
pub struct Collection {
    pub findings: Vec<Saved>,
    pub ir_findings: Vec<SourceFile>,
    pub runs: Vec<Run>,
    /// Every file that was read.
    pub paths: Vec<PathBuf>,
}

impl Collection {
    /// Reads the findings and the records of runs in these folders and below them.
    pub fn read(folders: &[PathBuf]) -> Result<Self> {
        let (mut collection, mut texts) = (Self::default(), BTreeSet::new());
        for folder in folders {
            let mut paths = finding_files(folder)?;
            paths.extend(IrFinding::files_in(folder)?);
            let is_record = |path: &PathBuf| is_in(path, Corpus::RUNS);
            paths.extend(files_in(folder, "json")?.into_iter().filter(is_record));
            for path in paths {
                let file = SourceFile::read(&path)?;
                if texts.insert(file.text.clone()) {
                    collection.add(file)?;
                }
                collection.paths.push(path);
            }
        }
        Ok(collection)
    }

    fn add(&mut self, file: SourceFile) -> Result<()> {
        if file.path.extension().is_some_and(|extension| extension == "json") {
            let record = serde_json::from_str(&file.text)
                .map_err(|error| file.error(error.line(), error))?;
            self.runs.push(Run { record, file });
            return Ok(());
        }
        if is_ir(&file.path) {
            IrFinding::read_header(&file)?;
            self.ir_findings.push(file);
            return Ok(());
        }
        let mut finding = Finding::read(&file)?;
        // Only a reduced case tells its cause, and a file written by hand may have no signature.
        if finding.signature.is_empty() || stem(&file.path).starts_with(Corpus::UNREDUCED) {
            let hash = xxhash_rust::xxh3::xxh3_64(file.text.as_bytes()) as u32;
            finding.signature = format!("{}-{hash:08x}", stem(&file.path));
        }
        self.findings.push(Saved { finding, file, is_known: false });
        Ok(())
    }

    /// The index of the smallest finding for each cause, in order of signature.
    fn smallest(&self) -> Vec<usize> {
        // The text breaks ties, so that the order of the folders doesn't matter.
        let size = |index: usize| {
            let Saved { finding, file, .. } = &self.findings[index];
            (finding.instructions(), &file.text)
        };
        let mut smallest = BTreeMap::new();
        for (index, saved) in self.findings.iter().enumerate() {
            let best = smallest.entry(saved.cause()).or_insert(index);
            if size(index) < size(*best) {
                *best = index;
            }
        }
        smallest.into_values().collect()
    }

    /// The smallest finding for each cause, in order of signature.
    pub fn causes(&self) -> Vec<&Saved> {
        self.smallest().into_iter().map(|index| &self.findings[index]).collect()
    }

    /// For each signature, the first time that a run saw it, in seconds since 1970.
    pub fn first_seen(&self) -> BTreeMap<&str, f64> {
        let mut times = BTreeMap::<&str, f64>::new();
        for Run { record, .. } in &self.runs {
            for entry in &record.findings {
                let time = record.started.unwrap_or(0.0) + entry.seconds;
                let first = times.entry(&entry.signature).or_insert(time);
                *first = first.min(time);
            }
        }
        times
    }

    /// All runs as one. Its `seconds` are the sum of theirs.
    pub fn record(&self) -> Record {
        let started = self.runs.iter().filter_map(|run| run.record.started).reduce(f64::min);
        let mut total = Record { started, ..Record::default() };
        for Run { record, .. } in &self.runs {
            total.tally += &record.tally;
            total.seconds += record.seconds;
            total.interrupted |= record.interrupted;
        }
        let first_seen = self.first_seen();
        for Saved { finding, file, is_known } in self.causes() {
            let seen = first_seen.get(&*finding.signature).zip(started);
            total.findings.push(Entry {
                known: *is_known,
                seconds: seen.map_or(0.0, |(seen, started)| seen - started),
                ..Entry::new(finding, Some(&file.path), Duration::ZERO)
            });
        }
        self.ir_findings.iter().for_each(|file| total.add(IrFinding::saved_entry(file)));
        total
    }

    /// Copies each file that a corpus lacks into it, as it is. Only one case of a cause goes on top.
    pub fn save_into(&mut self, corpus: &Corpus) -> Result<()> {
        let folder = corpus.folder().to_owned();
        let there = if folder.exists() { Self::read(&[folder])? } else { Self::default() };
        let files = there.findings.iter().map(|saved| &saved.file);
        let files = files.chain(&there.ir_findings).chain(there.runs.iter().map(|run| &run.file));
        let places: BTreeMap<_, _> = files.map(|file| (&file.text, &file.path)).collect();
        let smallest = self.smallest();
        for (index, Saved { finding, file, .. }) in self.findings.iter_mut().enumerate() {
            if let Some(&place) = places.get(&file.text) {
                file.path.clone_from(place);
                continue;
            }
            let has_cause = |other: &Saved| {
                (&other.finding.signature, &other.finding.build)
                    == (&finding.signature, &finding.build)
            };
            let is_further_case =
                !smallest.contains(&index) || there.findings.iter().any(has_cause);
            let subfolder = if is_further_case { Corpus::SAME_CAUSE } else { "" };
            file.path = corpus.add(subfolder, &stem(&file.path), "mir", &file.text)?;
        }
        for file in &mut self.ir_findings {
            file.path = match places.get(&file.text) {
                Some(&place) => place.clone(),
                None => corpus.add("", &stem(&file.path), "ll", &file.text)?,
            };
        }
        for Run { file, .. } in &self.runs {
            if !places.contains_key(&file.text) {
                corpus.add(Corpus::RUNS, &stem(&file.path), "json", &file.text)?;
            }
        }
        Ok(())
    }
}

fn is_in(path: &Path, folder: &str) -> bool {
    path.parent().is_some_and(|parent| parent.ends_with(folder))
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
