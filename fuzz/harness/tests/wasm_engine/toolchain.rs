//! Compiles functions to a module, with `llc` and `wasm-ld`.

use std::path::Path;
use std::process::Command;

use mirdiff_mir::{Function, text};

pub const LLC: &str = "llc-22";
pub const LINKER: &str = "wasm-ld-22";
const FEATURES: &str = "-mattr=+simd128,+multivalue,+wide-arithmetic -target-abi=experimental-mv";

/// A folder, in which `a.mir` holds the functions.
pub struct Toolchain<'a>(&'a Path);

impl<'a> Toolchain<'a> {
    pub fn new(folder: &'a Path, functions: &[Function]) -> Self {
        let source = text::print(functions);
        // The buffers need definitions, and an indirect call needs the table, which LLVM declares only
        // if the IR takes some function's address.
        let needs_table = source.contains("CALL_INDIRECT");
        let define = |line: &str| match line.contains(" x i8]") {
            true => format!("{} zeroinitializer\n", line.replace("external ", "")),
            false if needs_table && line.contains("target triple") => {
                format!("{line}\n  @address = global ptr @{}\n", functions[0].name)
            }
            false => format!("{line}\n"),
        };
        std::fs::write(folder.join("a.mir"), source.lines().map(define).collect::<String>())
            .unwrap();
        Self(folder)
    }

    fn run(&self, program: &str, arguments: &str) {
        let mut command = Command::new(program);
        let output =
            command.args(arguments.split_whitespace()).current_dir(self.0).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }

    pub fn without_stackifier(&self) -> Vec<u8> {
        self.run(
            LLC,
            "-verify-machineinstrs -run-pass=wasm-fix-irreducible-control-flow a.mir -o b.mir",
        );
        self.module(LLC, "-O0 -start-after=wasm-reg-stackify b.mir")
    }

    pub fn with_stackifier(&self, llc: &str) -> Vec<u8> {
        self.module(llc, "-start-before=wasm-reg-stackify a.mir")
    }

    fn module(&self, llc: &str, arguments: &str) -> Vec<u8> {
        self.run(llc, &format!("{FEATURES} {arguments} -filetype=obj -o b.o"));
        // Two pages and room to grow to eight, as the interpreter has it.
        let memory = "--export=__stack_pointer --initial-memory=131072 --max-memory=524288";
        let loose = "--no-entry --export-all --allow-undefined --no-check-features";
        self.run(LINKER, &format!("{loose} {memory} b.o -o b.wasm"));
        std::fs::read(self.0.join("b.wasm")).unwrap()
    }

    /// Each function as LLVM stackifies it.
    pub fn stackified(&self) -> Vec<Function> {
        self.run(LLC, "-run-pass=wasm-reg-stackify,wasm-explicit-locals a.mir -o stackified.mir");
        let stackified = std::fs::read_to_string(self.0.join("stackified.mir")).unwrap();
        text::parse(&stackified, None).unwrap().functions.into_iter().map(Result::unwrap).collect()
    }
}
