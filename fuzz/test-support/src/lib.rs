//! Tests that need programs which may not be installed, such as `llc-22`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

pub use libtest_mimic::Trial;

/// The releases of LLVM that `scripts/setup` installs.
pub const RELEASES: [u32; 5] = [13, 14, 16, 19, 22];

/// A test that shows as ignored without one of `programs`, and fails without it when `CI` is set.
pub fn test(
    name: impl Into<String>,
    programs: &[&str],
    body: impl FnOnce() + Send + 'static,
) -> Trial {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let is_installed = |program: &str| {
        std::env::split_paths(&folders).any(|folder| folder.join(program).is_file())
    };
    let missing =
        programs.iter().find(|program| !is_installed(program)).map(|&program| program.to_owned());
    let is_ignored = missing.is_some() && std::env::var_os("CI").is_none();
    let run = move || match missing {
        Some(program) => Err(format!("`{program}` is not installed; run scripts/setup").into()),
        None => {
            body();
            Ok(())
        }
    };
    Trial::test(name, run).with_ignored_flag(is_ignored)
}

pub fn run(tests: impl IntoIterator<Item = Trial>) -> ExitCode {
    libtest_mimic::run(&libtest_mimic::Arguments::from_args(), tests.into_iter().collect())
        .exit_code()
}

/// A path from the root of the repository.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}
