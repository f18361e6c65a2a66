//! Reports on a [`Collection`]: one self-contained HTML page, and JUnit XML.
//!
//! Every value goes through a template engine that escapes it, so a file's text stays text.

mod comparison;
mod coverage;
pub mod export;
mod flow_graph;
mod timeline;

use std::collections::BTreeSet;

use minijinja::{AutoEscape, Environment, context};
use mirdiff_harness::subject::Origin;
use mirdiff_harness::{Collection, Finding, Kind, Saved, key_and_value, repro_command};
use serde::Serialize;

/// What the templates show of one finding.
#[derive(Serialize)]
struct Card {
    signature: String,
    kind: &'static str,
    pass: &'static str,
    subject: String,
    function: String,
    instructions: usize,
    is_known: bool,
    facts: Vec<(String, String)>,
    rows: Vec<comparison::Row>,
    graph: Option<flow_graph::Graph>,
    text: String,
}

/// The column of the overview that a finding counts in.
fn column(finding: &Finding) -> String {
    match (&finding.origin, finding.origin.release()) {
        (_, Some(release)) => format!("llc {release}"),
        (Origin::External { name }, _) => name.clone(),
        _ => "built-in".into(),
    }
}

fn card(saved: &Saved) -> Card {
    let Saved { finding, file, is_known } = saved;
    let function = &finding.suspect.case.function;
    let mut facts: Vec<_> =
        finding.evidence().into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    facts.extend(finding.suspect.rule.as_ref().map(|rule| ("rule".into(), rule.to_string())));
    for note in &finding.notes {
        let (key, value) = key_and_value(note).unwrap_or(("note", note));
        facts.push((key.into(), value.into()));
    }
    facts.push(("repro".into(), repro_command(&file.path, &[])));
    Card {
        signature: finding.signature.clone(),
        kind: finding.kind().name(),
        pass: finding.role.name,
        subject: format!("{} of {}, on {}", finding.role, finding.subject(), finding.target()),
        function: function.name.clone(),
        instructions: finding.instructions(),
        is_known: *is_known,
        facts,
        rows: comparison::side_by_side(&function.to_string(), &Finding::saved_after(file)),
        graph: flow_graph::draw(function),
        text: file.text.clone(),
    }
}

/// New findings first, and then the worst.
fn cards(collection: &Collection) -> Vec<Card> {
    let mut findings = collection.causes();
    findings.sort_by_key(|saved| (saved.is_known, saved.finding.kind()));
    findings.into_iter().map(card).collect()
}

fn render(template: &str, values: minijinja::Value) -> String {
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(|_| AutoEscape::Html);
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.add_filter("grouped", |number: u64| {
        let digits = number.to_string();
        let groups: Vec<_> =
            digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
        groups.join(",")
    });
    let page =
        environment.render_str(template, values).expect("the template is ours, and is tested");
    // XML has no way to write these.
    page.replace(|c: char| c.is_control() && c != '\n' || matches!(c, '\u{fffe}' | '\u{ffff}'), " ")
}

/// Whether `text` is a page that [`html`] made.
pub fn is_page(text: &str) -> bool {
    text.contains("<title>mirdiff report</title>")
}

pub fn html(collection: &Collection) -> String {
    let causes = collection.causes();
    let findings = || causes.iter().map(|saved| &saved.finding);
    let columns: BTreeSet<_> = findings().map(column).collect();
    let count = |kind, name: &String| {
        findings().filter(|finding| finding.kind() == kind && column(finding) == *name).count()
    };
    let kinds = Kind::ALL.iter().filter(|&&kind| findings().any(|finding| finding.kind() == kind));
    let overview: Vec<(_, Vec<_>)> = kinds
        .map(|&kind| (kind.name(), columns.iter().map(|name| count(kind, name)).collect()))
        .collect();
    let record = collection.record();
    let values = context! {
        columns, overview,
        cards => cards(collection),
        runs => collection.runs.len(),
        timeline => timeline::draw(collection),
        coverage => coverage::groups(&record.tally),
        record,
    };
    render(include_str!("page.html"), values)
}

/// A failed test for each new finding, a skipped one for each known one, and one for the run itself.
pub fn junit(collection: &Collection) -> String {
    render(
        include_str!("junit.xml"),
        context! { cards => cards(collection), record => collection.record() },
    )
}
