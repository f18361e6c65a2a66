//! Builds generated functions into a program, and runs them on the processor.
//!
//! The program reads records from standard input until there are none. A record names a function,
//! and holds its argument registers and all its variables. It is written back after the call.

use std::fs;
use std::path::Path;
use std::process::Command;

use mirdiff_mir::{Function, text};

/// Where each register is in a record. The function's index comes first.
pub const REGISTERS: [(&str, usize); 6] =
    [("rax", 8), ("rdi", 16), ("rsi", 24), ("rdx", 32), ("xmm0", 48), ("xmm1", 64)];
/// Each variable's name, place and size.
pub const VARIABLES: [(&str, usize, usize); 4] =
    [("@a", 80, 32), ("@b", 112, 32), ("@table", 144, 32), ("@out", 176, 1024)];
pub const RECORD_BYTES: usize = 1200;

fn driver(functions: &[Function]) -> String {
    let instruction = |name: &str| if name.starts_with('x') { "movaps" } else { "mov" };
    let loads =
        REGISTERS.map(|(name, at)| format!("{} {name}, [record + {at}]\n", instruction(name)));
    let stores =
        REGISTERS.map(|(name, at)| format!("{} [record + {at}], {name}\n", instruction(name)));
    let variables =
        VARIABLES.map(|(name, at, _)| format!(".globl {0}\n.set {0}, record + {at}\n", &name[1..]));
    let table: String =
        functions.iter().map(|function| format!(".quad {}\n", function.name)).collect();
    let transfer = |call| {
        format!(
            "mov eax, {call}\nmov edi, eax\nlea rsi, [record]\nmov edx, {RECORD_BYTES}\nsyscall\n"
        )
    };
    let (read, write) = (transfer(0), transfer(1));
    let [loads, stores, variables] = [loads.concat(), stores.concat(), variables.concat()];
    format!(
        ".intel_syntax noprefix\n.globl _start, pure\n\
         _start:\n{read}test rax, rax\njz done\n\
         {loads}mov r11, [record]\ncall [functions + 8 * r11]\n{stores}{write}jmp _start\n\
         done:\nmov eax, 60\nxor edi, edi\nsyscall\n\
         pure:\nret\n\
         .data\nfunctions:\n{table}.balign 16\nrecord:\n.zero {RECORD_BYTES}\n{variables}"
    )
}

pub fn run_in(folder: &Path, command: &str, input: Option<fs::File>) -> Vec<u8> {
    let mut process = Command::new("timeout");
    process.arg("120").args(command.split(' ')).current_dir(folder);
    if let Some(input) = input {
        process.stdin(input);
    }
    let output = process.output().unwrap();
    assert!(
        output.status.success(),
        "{command}: {}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    output.stdout
}

/// The records, as the functions leave them.
pub fn run(functions: &[Function], records: &[u8]) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("functions.mir"), text::print(functions)).unwrap();
    fs::write(folder.join("driver.s"), driver(functions)).unwrap();
    fs::write(folder.join("records"), records).unwrap();
    // As little optimization as can be, so that a bug in LLVM is not taken for one of ours.
    run_in(folder, "llc-22 -O0 -start-before=regallocfast -filetype=obj functions.mir", None);
    run_in(folder, "clang-22 -nostdlib -static -fuse-ld=lld driver.s functions.o -o program", None);
    run_in(folder, "./program", fs::File::open(folder.join("records")).ok())
}
