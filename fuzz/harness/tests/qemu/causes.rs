//! Tells the disagreements that a known bug of LLVM explains from all others.
//!
//! A bug names the instructions that it miscompiles. It explains a disagreement only if that goes
//! away when their results are taken as undefined, so all else in the function is still compared.
//! A bug that makes invalid code can spoil any value; there, LLVM's verifier must name it as well.

use std::cell::OnceCell;
use std::fmt::Write;
use std::sync::LazyLock;

use mirdiff_generator::NamedInput;
use mirdiff_mir::{Function, Inst, Opcode, Operand, Position, Target, text, verify};
use mirdiff_test_support::in_repository;
use regex_lite::{Captures, Regex};

use crate::driver::{self, Seen};
use crate::script::{Script, Watched, Wrong, differences, typed_defs};

pub struct Bug {
    pub name: String,
    pattern: Regex,
    /// What LLVM's verifier says, if the code is invalid in a way that can spoil other values.
    complaint: Option<Regex>,
    /// A few lines that show it.
    pub case: Function,
}

pub static BUGS: LazyLock<Vec<Bug>> = LazyLock::new(|| {
    let path = in_repository("fuzz/harness/tests/qemu/llvm_bugs.txt");
    std::fs::read_to_string(path).unwrap().split("\nbug: ").skip(1).map(Bug::parse).collect()
});

impl Bug {
    fn parse(entry: &str) -> Self {
        let mut lines = entry.lines().filter(|line| !line.is_empty()).peekable();
        let name = lines.next().unwrap().to_owned();
        let mut regex = |key| {
            let line = lines.next_if(|line| line.starts_with(key))?;
            Some(Regex::new(line.strip_prefix(key)?).unwrap())
        };
        let (pattern, complaint) = (regex("at: ").expect(&name), regex("verifier: "));
        let body: String = lines.map(|line| format!("    {line}\n")).collect();
        let result = body.lines().last().unwrap().split_whitespace().next().unwrap();
        let file = format!(
            "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    \
             liveins: $x0, $x1, $x2, $q0, $q1\n{body}    RET_ReallyLR implicit {result}\n"
        );
        let module = text::parse(&file, Some(Target::AArch64));
        let case = module.unwrap_or_else(|error| panic!("{name}: {error}")).functions.remove(0);
        let case = case.unwrap();
        verify(&case).unwrap_or_else(|error| panic!("{name}: {error}"));
        Self { name, pattern, complaint, case }
    }

    fn hits(&self, function: &Function, inst: Inst) -> bool {
        self.pattern.is_match(&signature(function, inst))
    }
}

/// An instruction with types in place of registers, then those that define its inputs in brackets.
fn signature(function: &Function, inst: Inst) -> String {
    static REGISTER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(%\d+)(:_)?(\([^)]*\))?").unwrap());
    let typed = |inst| {
        let ty_of = |found: &Captures| {
            let mut regs = function.operands(inst).iter().filter_map(Operand::as_vreg);
            function.ty(regs.find(|reg| reg.to_string() == found[1]).unwrap()).to_string()
        };
        REGISTER.replace_all(&text::print_inst(function, inst), ty_of).into_owned()
    };
    let inputs = function.operands(inst)[function.def_count(inst)..].iter();
    let sources = inputs.filter_map(|input| function.unique_def(input.as_vreg()?));
    sources.fold(typed(inst), |all, source| format!("{all} [{}]", typed(source.inst)))
}

/// `function` with undefined values for what `insts` give or store.
pub fn blurred(function: &Function, insts: impl IntoIterator<Item = Inst>) -> Watched {
    let mut blurred = function.clone();
    for inst in insts {
        for (index, reg) in typed_defs(function, inst).enumerate() {
            let unread = blurred.add_vreg(function.ty(reg));
            blurred.set_operand(inst, index, Operand::def(unread));
            let at = match function.opcode(inst) {
                Opcode::Phi => blurred.after_phis(function.block_of(inst)),
                _ => Position::After(inst),
            };
            blurred.insert(at, Opcode::Undef, &[Operand::def(reg)]);
        }
        if function.opcode(inst) == Opcode::Store {
            let ty = function.ty(function.operands(inst)[0].as_vreg().unwrap());
            let stored = blurred.add_vreg(ty);
            blurred.insert(Position::Before(inst), Opcode::Undef, &[Operand::def(stored)]);
            blurred.set_operand(inst, 0, Operand::read(stored));
        }
    }
    Watched::new(&blurred)
}

/// A function, and the runs on which the processor departs from its scripts.
pub struct Disagreement<'a> {
    function: &'a Function,
    runs: Vec<(&'a Script, &'a Seen)>,
    complaints: OnceCell<String>,
}

impl<'a> Disagreement<'a> {
    pub fn find(function: &'a Function, scripts: &'a [Script], seen: &'a [Seen]) -> Option<Self> {
        let differs = |(script, seen): &(&Script, &Seen)| {
            seen.as_ref().is_none_or(|seen| !differences(&script.stops, seen).is_empty())
        };
        let runs: Vec<_> = scripts.iter().zip(seen).filter(differs).collect();
        (!runs.is_empty()).then_some(Self { function, runs, complaints: OnceCell::new() })
    }

    /// The function with all that `bugs` miscompile undefined.
    fn allowing(&self, bugs: &[&Bug]) -> Watched {
        let is_hit = |&inst: &Inst| {
            bugs.iter().any(|bug| bug.complaint.is_none() && bug.hits(self.function, inst))
        };
        blurred(self.function, self.function.all_insts().filter(is_hit))
    }

    fn is_made_invalid_by(&self, bug: &Bug) -> bool {
        let function = self.function;
        bug.complaint.as_ref().is_some_and(|complaint| {
            function.all_insts().any(|inst| bug.hits(function, inst))
                && complaint.is_match(self.complaints.get_or_init(|| driver::complaints(function)))
        })
    }

    pub fn is_explained_by(&self, bugs: &[&Bug]) -> bool {
        if bugs.iter().any(|bug| self.is_made_invalid_by(bug)) {
            return true;
        }
        let allowing = self.allowing(bugs);
        self.runs.iter().all(|(script, seen)| {
            let (stops, has_returned) = allowing.stops(&script.input, &script.chunks);
            seen.as_ref().map_or(!has_returned, |seen| differences(&stops, seen).is_empty())
        })
    }

    /// Known bugs that explain this together, and none of which can be spared.
    pub fn known_causes(&self) -> Option<Vec<&'static Bug>> {
        let mut bugs: Vec<_> = BUGS.iter().collect();
        if !self.is_explained_by(&bugs) {
            return None;
        }
        for index in (0..bugs.len()).rev() {
            let spared = bugs.remove(index);
            if !self.is_explained_by(&bugs) {
                bugs.insert(index, spared);
            }
        }
        Some(bugs)
    }

    /// Of the wrong values that `bugs` don't explain, the one that the fewest instructions feed.
    pub fn describe(&self, bugs: &[&Bug]) -> String {
        let (function, allowing) = (self.function, self.allowing(bugs));
        let each_blurred: Vec<_> =
            function.all_insts().map(|inst| (inst, blurred(function, [inst]))).collect();
        let mut descriptions = Vec::new();
        for &(script, seen) in &self.runs {
            let Some(seen) = seen else { continue };
            let stops = |watched: &Watched| watched.stops(&script.input, &script.chunks).0;
            let each_run: Vec<_> = each_blurred.iter().map(|(i, w)| (*i, stops(w))).collect();
            for wrong @ Wrong { stop, cell, bits } in differences(&stops(&allowing), seen) {
                let feeding = each_run.iter().filter(|(_, stops)| {
                    stops.get(stop).is_some_and(|stop| stop.expected[cell].unknown() & bits != 0)
                });
                let listing = self.listing(script, feeding.map(|&(inst, _)| inst));
                descriptions.push(format!("{}\n{listing}", script.describe(wrong, seen)));
            }
        }
        let shortest = descriptions.into_iter().min_by_key(|text| text.lines().count());
        shortest.unwrap_or_else(|| {
            let input = NamedInput::new(allowing.program.params(), &self.runs[0].0.input);
            let input = input.print(Target::AArch64);
            format!("on {input}, the run faults, hangs or makes other calls\n{function}")
        })
    }

    /// The instructions, each with its results.
    fn listing(&self, script: &Script, insts: impl Iterator<Item = Inst>) -> String {
        let mut text = String::new();
        for inst in insts {
            let results = script.results.get(&inst).into_iter().flatten();
            let results: String = results.map(|lane| format!(" {lane}")).collect();
            writeln!(text, "    {}  ;{results}", text::print_inst(self.function, inst)).unwrap();
        }
        text
    }
}
