//! The time and memory of each command, on input of one size and of ten times that.

use std::fmt::Write;

use crate::programs::Scratch;
use crate::{heading, median};

/// Instructions in a function, and findings in a report. Any fewer, and starting up would hide the work.
const USUAL: usize = 500;
const FAULT: &str = "zero-minus-x";

/// With the exit status of each.
const COMMANDS: [(&str, i32); 6] = [
    ("check in.mir --pass combiner", 0),
    ("diff in.mir out.mir", 0),
    ("run in.mir --args 1,2 --trace", 0),
    ("repro finding.mir", 1),
    ("reduce finding.mir", 0),
    ("report findings -o report.html", 0),
];

/// A chain of arithmetic, in the middle of which [`FAULT`] strikes.
fn function(size: usize) -> String {
    const OPCODES: [&str; 4] = ["G_ADD", "G_XOR", "G_ROTL", "G_SUB"];
    let mut text = String::from(
        "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n    liveins: $w0, $w1\n",
    );
    text.push_str(
        "    %0:_(s32) = G_CONSTANT i32 0\n    %1:_(s32) = COPY $w0\n    %2:_(s32) = COPY $w1\n",
    );
    for reg in 3..size {
        let (opcode, left, right) = match reg {
            _ if reg == size / 2 => ("G_SUB", 0, reg - 1),
            _ if reg % 16 == 0 => ("G_OR", reg - 1, 0),
            _ => (OPCODES[reg % OPCODES.len()], reg - 1, 1 + reg % 3 % 2),
        };
        writeln!(text, "    %{reg}:_(s32) = {opcode} %{left}, %{right}").unwrap();
    }
    text + &format!("    $w0 = COPY %{}\n    RET_ReallyLR implicit $w0\n...\n", size - 1)
}

fn inputs(size: usize) -> Scratch {
    let (scratch, function) = (Scratch::new(), function(size));
    scratch.write("in.mir", &function);
    scratch.write("finding.mir", &format!("# pass: combiner\n# fault: {FAULT}\n{function}"));
    scratch.write("out.mir", &scratch.expect(0, "mirdiff opt in.mir --pass combiner").stdout);
    let reduced = scratch.expect(0, "mkdir findings; mirdiff reduce finding.mir").stdout;
    for number in 0..size {
        let renamed = reduced.replace("# signature: ", &format!("# signature: {number}-"));
        scratch.write(&format!("findings/{number}.mir"), &renamed);
    }
    scratch
}

pub fn measure() {
    heading(&["Command", "Time", "At 10x", "Memory", "At 10x"]);
    let sizes = [USUAL, 10 * USUAL].map(inputs);
    for (command, code) in COMMANDS {
        let [small, large] = sizes.each_ref().map(|scratch| {
            let runs = [(); 5]
                .map(|()| scratch.expect(code, &format!("/usr/bin/time -f %M mirdiff {command}")));
            let kib: f64 = runs[0].stderr.lines().last().unwrap().parse().unwrap();
            (median(runs.iter().map(|run| run.seconds).collect()), kib / 1024.0)
        });
        let name = command.split(' ').next().unwrap();
        println!(
            "| `{name}` | {:.0} ms | {:.1}x | {:.0} MiB | {:.1}x |",
            1000.0 * small.0,
            large.0 / small.0,
            small.1,
            large.1 / small.1
        );
    }
}
