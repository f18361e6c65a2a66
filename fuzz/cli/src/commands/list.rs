use mirdiff_harness::subject::{LlcSetup, machine_passes};
use mirdiff_harness::{Pass, Result, Target};
use mirdiff_mir::Opcode;
use serde::Serialize;

use crate::output::Format;
use crate::{Status, args};

/// List the planted faults, the rules of the built-in passes, the opcodes that have a model, or an llc's machine passes
#[derive(clap::Args)]
pub struct List {
    what: What,
    /// The llc whose passes to list
    #[arg(long, value_name = "PROGRAM", required_if_eq("what", "passes"))]
    llc: Option<String>,
    /// The target whose passes to list [default: all]
    #[arg(long, value_parser = args::target(), requires = "llc")]
    target: Option<Target>,
    #[command(flatten)]
    format: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum What {
    Faults,
    Rules,
    Opcodes,
    Passes,
}

#[derive(Default, Serialize)]
struct Row {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pass: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    summary: Option<&'static str>,
    /// The code that a pass of LLVM takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    stage: Option<&'static str>,
}

impl List {
    pub fn run(self) -> Result<Status> {
        let mut rows = Vec::new();
        for pass in Pass::ALL {
            let row =
                |name: &str| Row { name: name.into(), pass: Some(pass.name()), ..Row::default() };
            match self.what {
                What::Faults => {
                    rows.extend(pass.faults().iter().map(|fault| Row {
                        rule: Some(fault.rule),
                        summary: Some(fault.summary),
                        ..row(fault.name)
                    }));
                }
                What::Rules => rows.extend(pass.rules().iter().map(|&rule| row(rule))),
                What::Opcodes | What::Passes => {}
            }
        }
        if let What::Opcodes = self.what {
            let own = Target::ALL.iter().flat_map(|target| {
                target.own_opcodes().into_iter().map(|opcode| (opcode, target.name()))
            });
            let all = Opcode::SHARED.iter().map(|&opcode| (opcode, "all")).chain(own);
            rows.extend(all.map(|(opcode, target)| Row {
                name: opcode.name().into(),
                target: Some(target),
                ..Row::default()
            }));
        }
        if let (What::Passes, Some(program)) = (self.what, self.llc) {
            let setup = LlcSetup { program, ..LlcSetup::default() };
            for &target in
                Target::ALL.iter().filter(|&&own| self.target.is_none_or(|wanted| wanted == own))
            {
                for (name, place) in machine_passes(&setup, target)? {
                    let (target, stage) = (Some(target.name()), Some(place.name()));
                    if !rows.iter().any(|row| (&row.name, row.target) == (&name, target)) {
                        rows.push(Row { name, target, stage, ..Row::default() });
                    }
                }
            }
        }
        self.format.emit(&rows);
        if !self.format.json {
            let width = rows.iter().map(|row| row.name.len() + 2).max().unwrap_or(0);
            let line = |row: &Row| {
                let owner = row.pass.or(row.target).unwrap_or_default();
                format!(
                    "{:<width$}{owner:<12}{}",
                    row.name,
                    row.summary.or(row.stage).unwrap_or_default()
                )
                .trim_end()
                .to_owned()
            };
            self.format.say(rows.iter().map(line).collect::<Vec<_>>().join("\n"));
        }
        Ok(Status::Clean)
    }
}
