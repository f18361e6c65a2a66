//! Writes a finding up for LLVM's maintainers: a lit test, and a bug report in Markdown.

use std::collections::BTreeMap;
use std::fmt::Write;

use mirdiff_harness::{Finding, Kind, one_line};
use mirdiff_mir::{Function, Inst, InstFlags, Opcode, text};

/// How a release of LLVM fares on a finding: its version, and the way in which it fails.
pub type Release = (String, Option<Kind>);

/// A test that fails for as long as the pass does what the finding shows.
pub fn lit_test(finding: &Finding) -> String {
    let function = &finding.suspect.case.function;
    let mut out = format!("# RUN: {} | FileCheck %s\n\n", finding.run_line());
    for (key, value) in finding.evidence() {
        let _ = writeln!(out, "# {key}: {}", without_directives(&value));
    }
    // The file has one function, so its name adds nothing, and may be any text.
    out += "\n# CHECK-LABEL: {{^}}body:\n";
    if let Some(after) = &finding.suspect.mismatch.after {
        out.extend(check_line(function, after).map(|line| format!("# {line}\n")));
    }
    // A directive counts wherever it stands, in the name of the function or in its IR too.
    let mut input = text::print([function]);
    if without_directives(&input) != input {
        let mut plain = function.clone();
        plain.detach_from_ir();
        plain.name = "f".into();
        input = without_directives(&text::print([&plain]));
    }
    out + "\n" + &input
}

/// Text in which neither lit nor FileCheck sees a directive.
fn without_directives(text: &str) -> String {
    const LIT: [&str; 8] = [
        "RUN:",
        "XFAIL:",
        "REQUIRES:",
        "UNSUPPORTED:",
        "ALLOW_RETRIES:",
        "DEFINE:",
        "END.",
        "COM:",
    ];
    let mut text = text.replace("CHECK", "check");
    for keyword in LIT {
        text = text.replace(keyword, &keyword.to_lowercase());
    }
    text
}

/// A FileCheck pattern that matches `text`, whatever is in it.
fn literal(text: &str) -> String {
    let mut pattern = String::new();
    for c in text.chars() {
        match c {
            '{' | '[' => pattern.extend(["{{\\", &c.to_string(), "}}"]),
            // This also keeps a word that ends in a colon from being a directive.
            ':' if pattern.ends_with(|last: char| last.is_ascii_uppercase()) => pattern += "{{:}}",
            _ => pattern.push(c),
        }
    }
    pattern
}

/// Markdown that shows `text` as it is.
fn plain(text: &str) -> String {
    let mut escaped = String::new();
    for c in one_line(text).chars() {
        match c {
            '<' => escaped += "&lt;",
            '&' => escaped += "&amp;",
            // On GitHub these name people and issues, even after a backslash.
            '@' | '#' => escaped.extend(['`', c, '`']),
            '\\' | '`' | '*' | '_' | '[' | ']' | '!' | '|' | '~' | '>' | '$' | ':' => {
                escaped.extend(['\\', c])
            }
            _ => escaped.push(c),
        }
    }
    escaped
}

/// The right output is not known, so this only rules out the wrong one.
fn check_line(before: &Function, after: &Function) -> Option<String> {
    let (old, new) = (operations(before), operations(after));
    if let Some(added) = new.keys().find(|operation| !old.contains_key(*operation)) {
        return Some(format!("CHECK-NOT: {added}"));
    }
    if let Some((lost, count)) =
        old.iter().find(|(operation, count)| new.get(*operation).is_none_or(|left| left < count))
    {
        return Some(format!("CHECK-COUNT-{count}: {lost}"));
    }
    let lines = |function: &Function| {
        function.all_insts().map(|inst| text::print_inst(function, inst)).collect::<Vec<_>>()
    };
    let old = lines(before);
    let changed = lines(after).into_iter().find(|line| !old.contains(line))?;
    // LLVM prints types on some inputs, and we don't.
    Some(format!("CHECK-NOT: {}", literal(&changed).replace(", ", "{{[^,]*}}, ")))
}

/// How often each opcode occurs with each set of flags, as a FileCheck pattern. Constants are
/// left out, as any rewrite may add one.
fn operations(function: &Function) -> BTreeMap<String, usize> {
    let pattern = |inst: Inst| {
        let flags =
            InstFlags::KEYWORDS.iter().filter(|(flag, _)| function.flags(inst).contains(*flag));
        let words: Vec<_> =
            flags.map(|&(_, keyword)| keyword).chain([function.opcode(inst).name()]).collect();
        format!(
            "{}{}{{{{( |$)}}}}",
            if function.def_count(inst) > 0 { "= " } else { "" },
            words.join(" ")
        )
    };
    let mut counts = BTreeMap::new();
    for inst in function
        .all_insts()
        .filter(|&inst| !matches!(function.opcode(inst), Opcode::Constant | Opcode::FConstant))
    {
        *counts.entry(pattern(inst)).or_default() += 1;
    }
    counts
}

/// `releases` are in order of age.
pub fn bug_report(finding: &Finding, releases: &[Release]) -> String {
    let (case, mismatch) = (&finding.suspect.case, &finding.suspect.mismatch);
    let symptom = match mismatch.kind {
        Kind::WrongValue => "changes a result",
        Kind::WrongEffects => "changes the calls or the volatile accesses",
        Kind::NewUb => "introduces undefined behaviour",
        Kind::NoTermination => "makes a function loop forever",
        Kind::NewPoison => "introduces poison",
        Kind::InvalidOutput => "produces invalid MIR",
        Kind::Crash => "crashes",
        Kind::Hang => "does not finish",
    };
    let mut out = format!("# [{}] The {} {symptom}\n\n", finding.target(), finding.role);
    out.extend(finding.note("summary").map(|summary| format!("{}\n\n", plain(summary))));
    let _ = writeln!(out, "Seen in {}. Save this as `test.mir`:\n", plain(&finding.subject()));
    out += &fenced("yaml", &text::print([&case.function]));
    out += "Run:\n\n";
    out += &fenced("sh", &format!("{}\n", finding.run_line().replace("%s", "test.mir")));
    if let Some(after) = &mismatch.after {
        out += "The function becomes:\n\n";
        out += &fenced("text", &after.to_string());
    }
    out += "## What is wrong\n\n";
    out += &fenced(
        "text",
        &finding
            .evidence()
            .iter()
            .map(|(key, value)| format!("{:<10}{value}\n", format!("{key}:")))
            .collect::<String>(),
    );
    if mismatch.witness.is_some() {
        out += "`expected` is what the input function does on these inputs, and `actual` what the output does. \
                A `?` is an undefined digit. The seed stands for the content of memory and the results of calls.\n\n";
    }
    let _ = writeln!(
        out,
        "## Releases\n\n{}\n\n| LLVM | Result |\n|---|---|",
        plain(&regression_range(releases))
    );
    for (version, failure) in releases {
        let _ = writeln!(out, "| {} | {} |", plain(version), failure.map_or("correct", Kind::name));
    }
    out + "\nFound by mirdiff, on generated MIR. Whether IR can reach this input has not been established.\n"
}

fn regression_range(releases: &[Release]) -> String {
    let fails = |release: &Release| release.1.is_some();
    let (Some(first), Some(last)) =
        (releases.iter().position(fails), releases.iter().rposition(fails))
    else {
        return "No release that was tried fails.".into();
    };
    let start = match first.checked_sub(1) {
        Some(good) => {
            format!("It appeared after {} and by {}.", releases[good].0, releases[first].0)
        }
        None => format!("It is there in {}, the oldest release that was tried.", releases[0].0),
    };
    let end = releases.get(last + 1).map(|(fixed, _)| format!(" It is gone by {fixed}."));
    start + &end.unwrap_or_default()
}

/// A code block whose fence is longer than any run of backticks in it.
fn fenced(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{code}{fence}\n\n")
}
