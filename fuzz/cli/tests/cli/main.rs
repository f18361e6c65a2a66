//! The commands, run as a user runs them.

mod bad_input;
mod commands;
mod fuzzing;
mod keeping;
mod known;
mod llvm;
mod newer_llvm;
mod oracle;
mod pipeline;
mod sandbox;
mod subjects;
mod unchecked;

/// Makes a test of each function, which takes a [`sandbox::Sandbox`] and needs these programs.
#[macro_export]
macro_rules! tests {
    ($programs:expr; $($function:ident),* $(,)?) => {
        pub fn tests() -> Vec<mirdiff_test_support::Trial> {
            let module = module_path!().trim_start_matches("cli::");
            vec![$(mirdiff_test_support::test(format!("{module}::{}", stringify!($function)), &$programs, || {
                $function(&$crate::sandbox::Sandbox::new())
            })),*]
        }
    };
}

fn main() -> std::process::ExitCode {
    let modules = [
        bad_input::tests,
        commands::tests,
        fuzzing::tests,
        keeping::tests,
        known::tests,
        llvm::tests,
        newer_llvm::tests,
        oracle::tests,
        pipeline::tests,
        subjects::tests,
        unchecked::tests,
    ];
    mirdiff_test_support::run(modules.into_iter().flat_map(|tests| tests()))
}
