//! A child process and all that it starts, which must not outlive their run.
//!
//! They share a process group. One that leaves the group, as with `setsid`, still has their
//! mark in its environment, by which it is found in `/proc`.

use std::fs;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};

/// Kills the group once its input closes, which happens even if we die by `SIGKILL`. In that case no
/// line comes first, and the search for the mark falls to the leader too.
const LEADER: &str = r#"
read -r line || for file in $(grep -lsF "$1" /proc/[0-9]*/environ); do
  file=${file%/*}
  kill -s KILL "${file#/proc/}"
done
kill -s KILL 0
"#;

/// Dropping this kills every member.
pub(super) struct Descendants {
    leader: Child,
    /// The name of a variable, so that under a nested mirdiff a process has both marks.
    mark: String,
}

impl Descendants {
    pub fn new() -> io::Result<Self> {
        let mark = format!("MIRDIFF_FAMILY_{:016X}", RandomState::new().hash_one(()));
        let mut shell = Command::new("sh");
        shell.args(["-c", LEADER, "sh", &mark]).process_group(0);
        let leader = shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        Ok(Self { leader: leader.spawn()?, mark })
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        command.env(&self.mark, "1").process_group(self.leader.id() as i32).spawn()
    }

    /// The members that are alive, in the group or not. Only Linux says.
    pub fn members(&self) -> Vec<Pid> {
        let first = self.leader.id() as i32;
        let load = fs::read_to_string("/proc/loadavg").unwrap_or_default();
        let latest = load.split_whitespace().last().and_then(|pid| pid.parse().ok()).unwrap_or(0);
        let mut members = Vec::new();
        for entry in fs::read_dir("/proc").into_iter().flatten().flatten() {
            let Ok(pid) = entry.file_name().to_string_lossy().parse::<i32>() else { continue };
            // Numbers are given out in order, and wrap round.
            let is_younger = if first <= latest {
                first < pid && pid <= latest
            } else {
                first < pid || pid <= latest
            };
            if !is_younger {
                continue;
            }
            let environment = fs::read(entry.path().join("environ")).unwrap_or_default();
            let mut variables = environment.split(|&byte| byte == 0);
            if variables.any(|variable| variable.starts_with(self.mark.as_bytes())) {
                members.extend(Pid::from_raw(pid));
            }
        }
        members
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        const MOST_ROUNDS: usize = 100;
        if let Some(mut input) = self.leader.stdin.take() {
            let _ = input.write_all(b"\n");
        }
        // The status is that of the leader killing itself.
        let _ = self.leader.wait();
        // A stray may start another before it dies.
        for _ in 0..MOST_ROUNDS {
            let strays = self.members();
            if strays.is_empty() {
                break;
            }
            for stray in strays {
                let _ = kill_process(stray, Signal::KILL);
            }
        }
    }
}
