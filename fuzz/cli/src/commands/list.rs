use mirdiff_harness::{Pass, Result, Target};
use mirdiff_mir::Opcode;
use serde::Serialize;

use crate::Status;
use crate::output::Format;

/// List the planted faults, the rules of the built-in passes, or the opcodes that have a model
#[derive(clap::Args)]
pub struct List {
    what: What,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Faults,
    Rules,
    Opcodes,
}

#[derive(Default, Serialize)]
struct Row {
    name: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
}

impl List {
    pub fn run(self) -> Result<Status> {
        let mut rows = Vec::new();
        for pass in Pass::ALL {
            let row = |name| Row { name, pass: Some(pass.name()), ..Row::default() };
            match self.what {
                What::Faults => {
                    rows.extend(pass.faults().iter().map(|fault| Row {
                        rule: Some(fault.rule),
                        summary: Some(fault.summary),
                        ..row(fault.name)
                    }));
                }
                What::Rules => rows.extend(pass.rules().iter().map(|&rule| row(rule))),
                What::Opcodes => {}
            }
        }
        if let What::Opcodes = self.what {
            let own = Target::ALL.iter().flat_map(|target| {
                target.own_opcodes().into_iter().map(|opcode| (opcode, target.name()))
            });
            let all = Opcode::SHARED.iter().map(|&opcode| (opcode, "all")).chain(own);
            rows.extend(all.map(|(opcode, target)| Row {
                name: opcode.name(),
                target: Some(target),
                ..Row::default()
            }));
        }
        self.format.emit(&rows);
        if !self.format.json {
            let width = rows.iter().map(|row| row.name.len() + 2).max().unwrap_or(0);
            let line = |row: &Row| {
                let owner = row.pass.or(row.target).unwrap_or_default();
                format!("{:<width$}{owner:<12}{}", row.name, row.summary.unwrap_or_default())
                    .trim_end()
                    .to_owned()
            };
            self.format.say(rows.iter().map(line).collect::<Vec<_>>().join("\n"));
        }
        Ok(Status::Clean)
    }
}
