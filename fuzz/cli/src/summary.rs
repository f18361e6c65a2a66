//! The closing summary of a command that checks functions, as text and as JSON.

use std::collections::BTreeMap;

use indicatif::HumanCount;
use mirdiff_harness::record::Record;
use mirdiff_harness::{Error, Result, Tally};

use crate::Status;
use crate::output::Format;

/// What a run must have checked to count as clean.
#[derive(Clone, Copy, clap::Args)]
pub struct Standard {
    /// Exit with 2, not 0, if fewer than this percentage of the functions are conclusive
    #[arg(long, value_name = "PERCENT", default_value_t = 90, value_parser = clap::value_parser!(u64).range(..=100))]
    min_conclusive: u64,
}

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

/// Rounded down, so that only all is 100%.
fn percent(part: u64, whole: u64) -> String {
    format!("{:.1}%", (1000.0 * part as f64 / whole.max(1) as f64).floor() / 10.0)
}

pub fn print(record: &Record, format: Format) {
    let Tally { functions, instructions, changed, conclusive, blocks, blocks_reached, .. } =
        record.tally;
    let mut lines = vec![
        format!(
            "checked {} ({}) in {:.1} s",
            counted(functions, "function"),
            counted(instructions, "instruction"),
            record.seconds
        ),
        format!(
            "{} changed, {} conclusive, {} of blocks reached",
            percent(changed, functions),
            percent(conclusive, functions),
            percent(blocks_reached, blocks)
        ),
    ];
    lines.extend(lines_of_causes(&record.tally.unread, "checked only after instruction selection"));
    lines.extend(lines_of_causes(&record.tally.unchecked, "unchecked"));
    if record.tally.unreduced > 0 {
        let count = counted(record.tally.unreduced, "failure");
        lines.push(format!("{count} looked like a finding that the run had, and went unreduced"));
    }
    let new: Vec<_> = record.findings.iter().filter(|finding| !finding.known).collect();
    let mut verdict = match (new.len(), record.tally.mismatches) {
        (0, 0) => "no findings".into(),
        (0, failed) => {
            format!("no new findings; {} failed for known causes", counted(failed, "function"))
        }
        (count, _) => counted(count as u64, "finding"),
    };
    let doubts = doubts(record);
    if !doubts.is_empty() && (new.is_empty() || record.interrupted) {
        verdict += &format!(", but {}", doubts.join(", and "));
    }
    lines.push(verdict + if new.is_empty() { "" } else { ":" });
    for finding in new {
        let size = counted(finding.instructions as u64, "instruction");
        let place = finding.file.as_ref().unwrap_or(&finding.signature);
        let blame = finding.llc_pass.as_ref().filter(|_| finding.reach == "ir");
        let blame = blame.map(|pass| format!("  ({pass})")).unwrap_or_default();
        lines.push(format!("  {:<15}{size:<17} {place}{blame}", finding.kind));
    }
    format.say(lines.join("\n"));
    format.emit(record);
}

/// The commonest causes first. The JSON has them all.
fn lines_of_causes(counts: &BTreeMap<String, u64>, fate: &str) -> Vec<String> {
    const MOST_CAUSES: usize = 12;
    let mut causes: Vec<_> = counts.iter().map(|(cause, &count)| (count, cause.clone())).collect();
    if causes.is_empty() {
        return Vec::new();
    }
    causes.sort_by_key(|&(count, _)| std::cmp::Reverse(count));
    let total = causes.iter().map(|(count, _)| count).sum();
    if causes.len() > MOST_CAUSES {
        let rest = causes.split_off(MOST_CAUSES - 1);
        causes.push((
            rest.iter().map(|(count, _)| count).sum(),
            format!("{} other causes", rest.len()),
        ));
    }
    let mut lines = vec![format!("{} {fate}:", counted(total, "function"))];
    lines.extend(
        causes
            .iter()
            .map(|(count, cause)| format!("{:>9}  {cause}", HumanCount(*count).to_string())),
    );
    lines
}

/// The reasons why a run may have missed a bug.
fn doubts(record: &Record) -> Vec<String> {
    let Tally { functions, conclusive, changed, .. } = record.tally;
    let mut doubts = Vec::new();
    if record.interrupted {
        doubts.push("the run was interrupted".into());
    }
    if conclusive < functions {
        doubts.push(format!("{} went unchecked", counted(functions - conclusive, "function")));
    }
    if conclusive > 0 && changed == 0 && record.tally.mismatches == 0 {
        doubts.push("the pass changed no function, so nothing that it does was tested".into());
    }
    doubts
}

/// Prints the summary, and says how the command should end.
pub fn finish(record: &Record, format: Format, standard: Standard) -> Result<Status> {
    print(record, format);
    let Tally { functions, conclusive, .. } = record.tally;
    let least = standard.min_conclusive;
    if record.findings.iter().any(|finding| !finding.known) {
        Ok(Status::Findings)
    } else if record.interrupted {
        Err(Error::Interrupted)
    } else if conclusive == 0 {
        Err(Error::Setup("nothing could be checked".into()))
    } else if 100 * conclusive < least * functions {
        Err(Error::Setup(format!(
            "only {} of the functions are conclusive, and a clean run needs {least}%; --min-conclusive lowers that",
            percent(conclusive, functions)
        )))
    } else {
        Ok(Status::Clean)
    }
}
