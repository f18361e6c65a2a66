//! The closing summary of a command that checks functions, as text and as JSON.

use indicatif::HumanCount;
use mirdiff_harness::record::Record;
use mirdiff_harness::{Error, Result, Tally};

use crate::Status;
use crate::output::Format;

fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", HumanCount(count), if count == 1 { "" } else { "s" })
}

pub fn print(record: &Record, format: Format) {
    let Tally { functions, instructions, changed, conclusive, blocks, blocks_reached, .. } =
        record.tally;
    let percent =
        |part: u64, whole: u64| format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64);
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
    for (count, what) in [
        (record.tally.unsupported, "unsupported"),
        (record.tally.rejected, "rejected by the subject"),
    ] {
        lines.extend((count > 0).then(|| format!("{} {what}", counted(count, "function"))));
    }
    let new: Vec<_> = record.findings.iter().filter(|finding| !finding.known).collect();
    lines.push(match (new.len(), record.tally.mismatches) {
        (0, 0) => "no findings".into(),
        (0, failed) => {
            format!("no new findings; {} failed for known causes", counted(failed, "function"))
        }
        (count, _) => format!("{}:", counted(count as u64, "finding")),
    });
    lines.extend(new.iter().map(|finding| {
        let size = counted(finding.instructions as u64, "instruction");
        format!(
            "  {:<15}{size:<18}{}",
            finding.kind,
            finding.file.as_ref().unwrap_or(&finding.signature)
        )
    }));
    format.say(lines.join("\n"));
    format.emit(record);
}

/// Prints the summary, and says how the command should end.
pub fn finish(record: &Record, format: Format) -> Result<Status> {
    print(record, format);
    let Tally { functions, conclusive, unsupported, rejected, .. } = record.tally;
    if record.findings.iter().any(|finding| !finding.known) {
        Ok(Status::Findings)
    } else if conclusive > 0 {
        Ok(Status::Clean)
    } else if functions > unsupported + rejected {
        Err(Error::Setup("nothing could be checked: on every input, the original has undefined behaviour or does not end".into()))
    } else {
        Err(Error::Setup("nothing could be checked".into()))
    }
}
