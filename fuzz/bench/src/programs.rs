//! Runs the programs that are measured, each in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;

use mirdiff_harness::Pass;
use mirdiff_harness::record::Record;
use mirdiff_harness::subject::{Llc, LlcSetup};
use tempfile::TempDir;

pub const LLC: &str = "llc-22";

pub fn llc(pass: Pass) -> Llc {
    let setup = LlcSetup { program: LLC.into(), ..LlcSetup::default() };
    Llc::new(&setup, pass, Llc::default_target(pass, &setup)).expect("see `scripts/setup`")
}

/// The folder of the release builds, in which this program is.
fn builds() -> PathBuf {
    std::env::current_exe().unwrap().with_file_name("")
}

pub fn fuzz_target(name: &str) -> PathBuf {
    builds().join(format!("../{}-unknown-linux-gnu/release/{name}", std::env::consts::ARCH))
}

pub struct Finished {
    pub seconds: f64,
    pub stdout: String,
    pub stderr: String,
    pub code: Option<i32>,
}

pub struct Scratch(TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, text: &str) {
        std::fs::write(self.path().join(name), text).unwrap();
    }

    /// Runs a shell command, in which `mirdiff` is the release build and `$ROOT` the repository.
    pub fn run(&self, command: &str) -> Finished {
        let path = format!("{}:{}", builds().display(), std::env::var("PATH").unwrap());
        let mut shell = Command::new("sh");
        shell.args(["-c", command]).current_dir(self.path());
        shell.env("PATH", path).env("ROOT", std::env::current_dir().unwrap());
        let start = Instant::now();
        let output = shell.output().unwrap();
        let seconds = start.elapsed().as_secs_f64();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Finished { seconds, stdout, stderr, code: output.status.code() }
    }

    /// As [`Self::run`], for a command that must exit with `code`.
    pub fn expect(&self, code: i32, command: &str) -> Finished {
        let finished = self.run(command);
        assert_eq!(finished.code, Some(code), "{command}\n{}", finished.stderr);
        finished
    }

    /// What a `mirdiff` command prints with `--json`.
    pub fn record(&self, command: &str) -> Record {
        let finished = self.run(&format!("{command} --json"));
        serde_json::from_str(&finished.stdout)
            .unwrap_or_else(|_| panic!("{command}\n{}", finished.stderr))
    }
}
