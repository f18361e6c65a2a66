//! Reads the files in `cases/`, which hold MIR without the ceremony.
//!
//! A case starts with `# KIND: RULE [x86-64] [big-endian] [legalized]`. `# expect: TEXT` and
//! `# absent: TEXT` speak of the printed output. In the code:
//!
//! - `%t:s8 = ...` gives a type; without one it is `s32`.
//! - An operand such as `i32 7` stands for a `G_CONSTANT`.
//! - The registers of [`GIVEN`] are there to be used.
//! - Registers whose names start with `r` are observed at the end.
//! - `{a|b}` and `{0..15}` make one function for each choice.

use std::fmt::Write;
use std::sync::Arc;

use mirdiff_mir::{Function, Properties, Target, text, verify};

/// Each register with its type and its def on AArch64 and on x86-64. Defs come before uses.
const GIVEN: &[(&str, &str, [&str; 2])] = &[
    ("x", "s32", ["COPY $w0", "COPY $edi"]),
    ("y", "s32", ["COPY $w1", "COPY $esi"]),
    ("z", "s32", ["COPY $w2", "COPY $edx"]),
    ("p", "p0", ["COPY $x3", "COPY $rcx"]),
    ("q", "p0", ["COPY $x4", "COPY $r8"]),
    ("long", "s64", ["COPY $x5", "COPY $r9"]),
    ("v", "<4 x s32>", ["COPY $q0", "COPY $xmm0"]),
    ("w", "<4 x s32>", ["COPY $q1", "COPY $xmm1"]),
    ("huge", "s128", ["COPY $q2", "COPY $xmm2"]),
    ("u", "s32", ["G_IMPLICIT_DEF"; 2]),
    ("uv", "<4 x s32>", ["G_IMPLICIT_DEF"; 2]),
    ("k", "s1", ["G_TRUNC %z"; 2]),
    ("byte", "s8", ["G_TRUNC %x"; 2]),
    ("m", "s4", ["G_TRUNC %x"; 2]),
    ("n", "s4", ["G_TRUNC %y"; 2]),
    ("out", "p0", ["G_CONSTANT i64 4096"; 2]),
];

#[derive(Clone, Default)]
pub struct Case {
    pub line: usize,
    pub kind: String,
    pub rule: String,
    pub expected: Vec<String>,
    pub absent: Vec<String>,
    options: Vec<String>,
    code: String,
}

pub fn read(file: &str) -> Vec<Case> {
    let mut cases = Vec::<Case>::new();
    for (index, line) in file.lines().enumerate() {
        match (line.strip_prefix("# ").and_then(|rest| rest.split_once(": ")), cases.last_mut()) {
            (Some((kind @ ("fires" | "spares" | "exhausts" | "analyses"), rest)), _) => {
                let mut words = rest.split(' ').map(String::from);
                let (kind, rule) = (kind.into(), words.next().unwrap());
                cases.push(Case {
                    line: index + 1,
                    kind,
                    rule,
                    options: words.collect(),
                    ..Case::default()
                });
            }
            (Some(("expect", text)), Some(case)) => case.expected.push(text.into()),
            (Some(("absent", text)), Some(case)) => case.absent.push(text.into()),
            (_, Some(case)) if !line.starts_with('#') => writeln!(case.code, "{line}").unwrap(),
            _ => {}
        }
    }
    cases
}

impl Case {
    pub fn functions(&self) -> impl Iterator<Item = Function> {
        choices(&self.code).into_iter().map(|code| self.function(&code))
    }

    fn function(&self, code: &str) -> Function {
        let has = |option| self.options.iter().any(|given| given == option);
        let (target, column, ret) = if has("x86-64") {
            (Target::X86_64, 1, "RET 0")
        } else {
            (Target::AArch64, 0, "RET_ReallyLR")
        };
        let mut body = expand(code) + ret;
        for (name, ty, defs) in GIVEN.iter().rev() {
            if body
                .split(['%'])
                .any(|rest| rest.split(|c: char| !c.is_alphanumeric()).next() == Some(name))
            {
                body = format!("%{name}:_({ty}) = {}\n{body}", defs[column]);
            }
        }
        let mir =
            format!("---\nname: f\nbody: |\n  bb.0:\n    {}\n...\n", body.replace('\n', "\n    "));
        let mir = mir.replace("\n    bb.", "\n  bb.");
        let module =
            text::parse(&mir, Some(target)).unwrap_or_else(|error| panic!("{error}\n{mir}"));
        let mut function = module.functions.into_iter().next().unwrap().unwrap();
        Arc::make_mut(&mut function.context).big_endian = has("big-endian");
        function.properties.set(Properties::LEGALIZED, has("legalized"));
        verify(&function).unwrap_or_else(|error| panic!("{error}\n{mir}"));
        function
    }
}

/// The text once for each way of choosing from its braces.
fn choices(code: &str) -> Vec<String> {
    let Some((before, rest)) = code.split_once('{') else { return vec![code.into()] };
    let (inside, after) = rest.split_once('}').unwrap();
    let options: Vec<String> = match inside.split_once("..") {
        Some((low, high)) => {
            (low.parse::<i64>().unwrap()..=high.parse().unwrap()).map(|n| n.to_string()).collect()
        }
        None => inside.split('|').map(String::from).collect(),
    };
    let tails = choices(after);
    options
        .iter()
        .flat_map(|option| tails.iter().map(move |tail| format!("{before}{option}{tail}")))
        .collect()
}

/// Spells out types and constants, and stores the observed registers.
fn expand(code: &str) -> String {
    let (mut body, mut stores, mut constants) = (String::new(), String::new(), 0);
    for line in code.lines().filter(|line| !line.is_empty()) {
        let (results, operation) = line.split_once(" = ").unwrap_or(("", line));
        let mut operation = operation.to_owned();
        while let Some(range) = inline_constant(&operation) {
            let (constant, bits) = (
                &operation[range.clone()],
                operation[range.start + 1..].split(' ').next().unwrap(),
            );
            constants += 1;
            writeln!(body, "%const{constants}:_(s{bits}) = G_CONSTANT {constant}").unwrap();
            operation.replace_range(range, &format!("%const{constants}"));
        }
        let typed = results.split_terminator(", ").map(|result| {
            let (name, ty) = result.split_once(':').unwrap_or((result, "s32"));
            if name.starts_with("%r") {
                writeln!(stores, "G_STORE {name}, %out :: (volatile store ({ty}))").unwrap();
            }
            if ty.contains('(') { result.into() } else { format!("{name}:_({ty})") }
        });
        let equals = if results.is_empty() { "" } else { " = " };
        writeln!(body, "{}{equals}{operation}", typed.collect::<Vec<_>>().join(", ")).unwrap();
    }
    body + &stores
}

/// The place of the first operand like `i32 7`, outside a `G_CONSTANT`.
fn inline_constant(operation: &str) -> Option<std::ops::Range<usize>> {
    let mut starts = operation.match_indices(" i").map(|(at, _)| at + 1);
    let start = starts.find(|&at| operation[at + 1..].starts_with(|c: char| c.is_ascii_digit()))?;
    let end = start + operation[start..].split([',', ':']).next()?.trim_end().len();
    (!operation.contains("G_CONSTANT")).then_some(start..end)
}
