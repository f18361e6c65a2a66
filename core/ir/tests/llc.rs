//! Compares each function in `programs/` with what `llc` makes of it. A file's first line lists the
//! releases and the targets that it is for.

use std::path::Path;
use std::process::{Command, ExitCode};

use mirdiff_harness::{Case, Effort, Oracle, Verdict};
use mirdiff_ir::Module;
use mirdiff_mir::{Target, text};
use mirdiff_test_support::{in_repository, run, test};

/// The ways to MIR that the interpreter can run, on each target.
fn pipelines(target: Target) -> &'static [&'static str] {
    match target {
        Target::AArch64 => &["-O0 -global-isel -global-isel-abort=1 -stop-after=irtranslator"],
        Target::X86_64 => &["-O0 -stop-after=finalize-isel", "-O2 -stop-after=finalize-isel"],
        Target::Wasm32 => &["-O2 -stop-after=finalize-isel"],
    }
}

fn compare(path: &Path, llc: &str, target: Target, options: &str) {
    let mut command = Command::new(llc);
    command.args(["-mtriple", target.triple(), "-o", "-"]).args(options.split(' ')).arg(path);
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let compiled = text::parse(str::from_utf8(&output.stdout).unwrap(), Some(target)).unwrap();
    let module = Module::parse(&std::fs::read_to_string(path).unwrap(), Some(target)).unwrap();

    let (mut agreeing, mut failures) = (0, Vec::new());
    for definition in module.definitions() {
        let case = Case::new(module.translate(definition).unwrap());
        // The MIR of a few has instructions without a model.
        let mut readable = compiled.functions.iter().flatten();
        let Some(after) = readable.find(|after| after.name == definition.name) else { continue };
        match Oracle::new(Effort::THOROUGH).judge(&case, after) {
            Verdict::Agrees { compared: 1.. } => agreeing += 1,
            Verdict::Differs(wrong) => {
                failures.push(format!("{}: {:?}", after.name, wrong.witness))
            }
            other => failures.push(format!("{}: {other:?}", after.name)),
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(2 * agreeing > module.definitions().len(), "only {agreeing} were compared");
}

fn main() -> ExitCode {
    let mut tests = Vec::new();
    for entry in std::fs::read_dir(in_repository("core/ir/tests/programs")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let (_, lists) = text.lines().next().unwrap().split_once("llc: ").unwrap();
        let (releases, targets) = lists.split_once("; targets: ").unwrap();
        for llc in releases.split(' ').map(|release| format!("llc-{release}")) {
            for target in targets.split(' ').map(|name| Target::from_name(name).unwrap()) {
                for options in pipelines(target) {
                    let name =
                        format!("{} {llc} {target} {options}", path.file_name().unwrap().display());
                    let (path, program) = (path.clone(), llc.clone());
                    tests.push(test(name, &[&llc], move || {
                        compare(&path, &program, target, options)
                    }));
                }
            }
        }
    }
    run(tests)
}
