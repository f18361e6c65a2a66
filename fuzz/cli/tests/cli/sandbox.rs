//! An empty folder to run `mirdiff` in.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

/// `(x >>s 3) * -1`, of which a planted fault or a sloppy pass can spoil either half.
pub const FUNCTION: &str = "\
---
name: f
tracksRegLiveness: true
body: |
  bb.0:
    liveins: $w0
    %0:_(s32) = COPY $w0
    %1:_(s32) = G_CONSTANT i32 3
    %2:_(s32) = G_ASHR %0, %1
    %3:_(s32) = G_CONSTANT i32 -1
    %4:_(s32) = nuw G_MUL %2, %3
    $w0 = COPY %4
    RET_ReallyLR implicit $w0
...
";

/// A command that gets [`FUNCTION`] wrong, once that has no `nuw`.
pub const SLOPPY: &str = "--command 'sed s/G_ASHR/G_LSHR/'";

pub struct Sandbox(tempfile::TempDir);

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("{error}: {}", self.stdout))
    }

    /// One field of each finding in the JSON.
    pub fn findings(&self, field: &str) -> Vec<String> {
        let findings = self.json()["findings"].as_array().unwrap().clone();
        findings
            .iter()
            .map(|finding| {
                finding[field].as_str().map_or_else(|| finding[field].to_string(), String::from)
            })
            .collect()
    }

    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in:\n{}{}",
            self.stdout,
            self.stderr
        );
        self
    }
}

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
    }

    /// Writes a shell script that can be run as `./NAME`.
    pub fn script(&self, name: &str, body: &str) {
        // A child writes it, since a file that this process has open for writing can't be run.
        self.write("script.txt", format!("#!/bin/sh\n{body}\n"));
        self.run(0, &format!("install script.txt {name}"));
    }

    /// Copies a file or a folder of the repository into the sandbox.
    pub fn fetch(&self, path: &str) {
        self.run(0, &format!("cp -r '{}' .", mirdiff_test_support::in_repository(path).display()));
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// A shell command, with `mirdiff` on the path.
    pub fn command(&self, line: &str) -> Command {
        let built = PathBuf::from(env!("CARGO_BIN_EXE_mirdiff"));
        let path =
            format!("{}:{}", built.parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("sh");
        command.args(["-c", line]).current_dir(self.0.path()).env("PATH", path);
        command
    }

    /// Runs a shell command, which must end with `status`.
    #[track_caller]
    pub fn run(&self, status: i32, line: &str) -> Ran {
        let output = self.command(line).output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "{line}\n{stdout}{stderr}");
        Ran { stdout, stderr }
    }
}
