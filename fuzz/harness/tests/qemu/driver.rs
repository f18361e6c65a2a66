//! Compiles generic functions with GlobalISel, and replays scripts on them under qemu.
//!
//! The program reads a record for each script: a header, the addresses of the chunks, and the
//! cells of each stop, all 16 bytes wide. At a stop it exchanges the cells with the machine's
//! state. After the return it writes the record back, which then holds what the processor had.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Seek, SeekFrom};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Output, Stdio};

use mirdiff_mir::{Function, Operand, text};
use tempfile::TempDir;

use crate::script::{MAPPED, Script};

pub const PROGRAMS: [&str; 4] = ["llc-22", "clang-22", "qemu-aarch64", "prlimit"];
/// No combiner runs, so that a disagreement is about the meaning of the instructions as written.
const LLC: &str = "llc-22 -O0 -global-isel -global-isel-abort=2 -start-before=legalizer \
                   -mattr=+lse -filetype=obj";
/// A crash wastes the work on its batch, and about one function in two hundred crashes or hangs.
const BATCH: usize = 50;
const MOST_RECORD_BYTES: usize = 64 << 20;

/// Why a function has no machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    FallsBack,
    Crashes,
    Hangs,
}

/// The cells of each stop, or `None` if the run faulted, hung, or made another number of calls.
pub type Seen = Option<Vec<Vec<u128>>>;

/// For each function, what the processor made of each of its scripts.
pub fn replay(jobs: &[(&Function, &[Script])]) -> Vec<Result<Vec<Seen>, Refusal>> {
    let functions: Vec<_> = jobs.iter().map(|&(function, _)| function).collect();
    let build = Build::new(&functions);
    build.link();
    let compiled = jobs.iter().enumerate().filter(|&(index, _)| build.refusals[index].is_none());
    let runs = compiled.flat_map(|(index, (_, scripts))| scripts.iter().map(move |s| (index, s)));
    let mut seen = build.run(&runs.collect::<Vec<_>>()).into_iter();
    let results = jobs.iter().zip(build.refusals).map(|((_, scripts), refusal)| {
        refusal.map_or_else(|| Ok(seen.by_ref().take(scripts.len()).collect()), Err)
    });
    results.collect()
}

/// What `llc` says when its verifier checks the output of each pass.
pub fn complaints(function: &Function) -> String {
    let build = Build::new(&[]);
    fs::write(build.folder.path().join("alone.mir"), text::print([function])).unwrap();
    let output = build.start(5, &format!("{LLC} -verify-machineinstrs alone.mir"), Stdio::null());
    String::from_utf8_lossy(&output.stderr).into_owned()
}

struct Build<'a> {
    functions: &'a [&'a Function],
    folder: TempDir,
    objects: Vec<String>,
    refusals: Vec<Option<Refusal>>,
}

impl<'a> Build<'a> {
    fn new(functions: &'a [&'a Function]) -> Self {
        let (folder, refusals) = (tempfile::tempdir().unwrap(), vec![None; functions.len()]);
        let mut build = Self { functions, folder, objects: Vec::new(), refusals };
        let mut waiting = Vec::from_iter(0..functions.len());
        while !waiting.is_empty() {
            let batch = &waiting[..waiting.len().min(BATCH)];
            match build.compile(batch) {
                Ok(()) => drop(waiting.drain(..waiting.len().min(BATCH))),
                Err(culprit) => waiting.retain(|&index| index != culprit),
            }
        }
        build
    }

    /// The limit is on processor time, so that a busy machine can't make a hang.
    fn start(&self, seconds: u32, command: &str, input: Stdio) -> Output {
        let mut process = Command::new("prlimit");
        process.arg(format!("--cpu={seconds}:{}", seconds + 5)).arg("--core=0");
        process.args(command.split_whitespace()).current_dir(self.folder.path()).stdin(input);
        process.env("LLVM_DISABLE_SYMBOLIZATION", "1").output().unwrap()
    }

    /// Fails with the function that brought `llc` down.
    fn compile(&mut self, batch: &[usize]) -> Result<(), usize> {
        let names: Vec<_> = batch.iter().map(|index| format!("f{index}")).collect();
        let named = names.iter().zip(batch).map(|(name, &index)| (&**name, self.functions[index]));
        let file = text::print_named(&named.collect::<Vec<_>>(), text::Syntax::empty());
        fs::write(self.folder.path().join("batch.mir"), file).unwrap();
        let object = format!("{}.o", self.objects.len());
        let output = self.start(1, &format!("{LLC} batch.mir -o {object}"), Stdio::null());
        let said = String::from_utf8_lossy(&output.stderr);
        let named_after = |marker| {
            let numbers = said.split(marker).skip(1);
            numbers.map(|rest| rest.split(['\'', '\n']).next().unwrap().parse::<usize>().unwrap())
        };
        if !output.status.success() {
            let culprit = named_after("' on function '@f").last();
            let culprit = culprit.unwrap_or_else(|| panic!("llc: {}\n{said}", output.status));
            let hangs = output.status.signal() == Some(rustix::process::Signal::XCPU.as_raw());
            self.refusals[culprit] = Some(if hangs { Refusal::Hangs } else { Refusal::Crashes });
            return Err(culprit);
        }
        for index in named_after("used fallback path for f") {
            self.refusals[index] = Some(Refusal::FallsBack);
        }
        self.objects.push(object);
        Ok(())
    }

    fn link(&self) {
        fs::write(self.folder.path().join("driver.s"), self.driver()).unwrap();
        let command = format!(
            "clang-22 --target=aarch64-linux-gnu -static -fuse-ld=lld driver.s {} -lm -o program",
            self.objects.join(" ")
        );
        let output = self.start(60, &command, Stdio::null());
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    fn driver(&self) -> String {
        let mut callees = BTreeSet::new();
        for function in self.functions {
            for operand in function.all_insts().flat_map(|inst| function.operands(inst)) {
                if let Operand::Symbol(callee) = operand {
                    callees.extend(function.context.symbol(callee.symbol).name.strip_prefix('@'));
                }
            }
        }
        let callees: String = callees.iter().map(|c| format!(".globl {c}\n{c}:\n")).collect();
        let entry = |(index, refusal): (usize, &Option<_>)| match refusal {
            None => format!(".quad f{index}\n"),
            Some(_) => ".quad 0\n".into(),
        };
        let table: String = self.refusals.iter().enumerate().map(entry).collect();
        let general = (0..8).map(|n| format!("ldr x12, [x9]; str x{n}, [x9], 16; mov x{n}, x12\n"));
        let vector =
            (0..8).map(|n| format!("ldr q16, [x9]; str q{n}, [x9], 16; mov v{n}.16b, v16.16b\n"));
        let swap_registers: String = general.chain(vector).collect();
        let (start, length) = (MAPPED.start, MAPPED.end - MAPPED.start);
        // A header is the function's index, the number of chunks, and the length of the record.
        // `cursor` holds the next stop and the record's end.
        format!(
            ".globl main\nmain:\n\
             ldr x0, ={start}; ldr x1, ={length}; mov x2, 3; mov x3, 0x32; mov x4, -1; mov x5, 0\n\
             bl mmap\n\
             next:\n\
             ldr x19, =record; mov x0, 0; mov x1, x19; mov x2, 16; bl read; cbz x0, quit\n\
             mov x0, 0; add x1, x19, 16; ldr x20, [x19, 8]; sub x2, x20, 16; bl read\n\
             ldr w9, [x19, 4]; add x9, x19, x9, lsl 4; add x9, x9, 16; add x10, x19, x20\n\
             ldr x11, =cursor; stp x9, x10, [x11]\n\
             bl stop\n\
             ldr w9, [x19]; ldr x10, =functions; ldr x9, [x10, x9, lsl 3]; blr x9\n\
             bl stop\n\
             ldr x11, =cursor; ldp x9, x10, [x11]; cmp x9, x10; b.ne astray\n\
             mov x0, 1; mov x1, x19; mov x2, x20; bl write; b next\n\
             astray: mov x0, 1\n\
             quit: bl _exit\n\
             {callees}stop:\n\
             ldr x11, =cursor; ldp x9, x10, [x11]; cmp x9, x10; b.eq astray\n\
             {swap_registers}\
             ldr x13, =record; ldr w14, [x13, 4]\n\
             1: cbz w14, 2f\n\
             ldr x15, [x13, 16]!; ldr q16, [x9]; ldr q17, [x15]; str q16, [x15]; str q17, [x9], 16\n\
             sub w14, w14, 1; b 1b\n\
             2: str x9, [x11]; ret\n\
             .data\n.balign 16\ncursor: .zero 16\nfunctions:\n{table}\
             .bss\n.balign 16\nrecord: .zero {MOST_RECORD_BYTES}\n"
        )
    }

    /// Starts the program again after each run that it does not survive.
    fn run(&self, runs: &[(usize, &Script)]) -> Vec<Seen> {
        let records: Vec<_> = runs.iter().map(|&(index, script)| record(index, script)).collect();
        let path = self.folder.path().join("records");
        fs::write(&path, records.concat()).unwrap();
        let mut seen = Vec::new();
        while seen.len() < runs.len() {
            let mut input = File::open(&path).unwrap();
            let done: usize = records[..seen.len()].iter().map(Vec::len).sum();
            input.seek(SeekFrom::Start(done as u64)).unwrap();
            let output = self.start(5, "qemu-aarch64 ./program", input.into());
            let mut written = &output.stdout[..];
            while let Some(record) = records.get(seen.len()) {
                let answer = written.split_off(..record.len());
                seen.push(answer.map(|answer| cells_of_stops(runs[seen.len()].1, answer)));
                if answer.is_none() {
                    break;
                }
            }
        }
        seen
    }
}

fn record(function: usize, script: &Script) -> Vec<u8> {
    let mut cells = vec![0];
    cells.extend(script.chunks.iter().map(|&address| u128::from(address)));
    cells.extend(script.stops.iter().flat_map(|stop| &stop.given));
    let bytes = 16 * cells.len();
    assert!(bytes <= MOST_RECORD_BYTES);
    cells[0] = function as u128 | (script.chunks.len() as u128) << 32 | (bytes as u128) << 64;
    cells.iter().flat_map(|cell| cell.to_le_bytes()).collect()
}

fn cells_of_stops(script: &Script, record: &[u8]) -> Vec<Vec<u128>> {
    let cells = &record.as_chunks().0[1 + script.chunks.len()..];
    let stops = cells.chunks(script.stops[0].given.len());
    stops.map(|stop| stop.iter().copied().map(u128::from_le_bytes).collect()).collect()
}
