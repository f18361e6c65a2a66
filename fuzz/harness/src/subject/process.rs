//! Runs a child process that may crash, spin, sleep, or print without end.

use std::ffi::OsStr;
use std::io::{Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use crate::{Error, Result, interrupt};

/// What one child may use.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Processor time for a small input, so that a busy machine can't make a hang. A child gets as
    /// much again for each 256 KiB of input, and may wait for five times as long as it may compute.
    pub time: Duration,
    /// Address space, in MiB. Zero for no limit, which a build with AddressSanitizer needs.
    pub memory: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { time: Duration::from_secs(2), memory: 4096 }
    }
}

pub(super) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// It printed far more than it was given.
    Flooded,
}

pub(super) struct Finished {
    pub ending: Ending,
    pub stdout: String,
    /// The last of it, if there was much.
    pub stderr: String,
}

/// The leader of a process group. It kills the group once our end of its pipe closes, which
/// happens even if we die by `SIGKILL`.
struct Lifeline(Child);

impl Lifeline {
    fn start() -> std::io::Result<Self> {
        let mut shell = Command::new("sh");
        shell.args(["-c", "read -r line; kill -s KILL 0"]).process_group(0);
        shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Lifeline {
    fn drop(&mut self) {
        // This closes the pipe first. The status is that of the leader killing itself.
        let _ = self.0.wait();
    }
}

/// The processor time that a running process has used. Only Linux says.
fn processor_time(pid: Pid) -> Option<Duration> {
    let status = std::fs::read_to_string(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?;
    let user_and_system = status.rsplit_once(')')?.1.split_whitespace().skip(11).take(2);
    let ticks: u64 = user_and_system.filter_map(|ticks| ticks.parse::<u64>().ok()).sum();
    Some(Duration::from_millis(ticks * 1000 / rustix::param::clock_ticks_per_second()))
}

/// Runs a program on `input`. The system's time limit counts whole seconds; `sooner` is a finer one.
pub(super) fn run(
    argv: &[impl AsRef<OsStr>],
    input: &str,
    limits: Limits,
    mut sooner: Option<Duration>,
) -> Result<Finished> {
    const POLL: Duration = Duration::from_millis(25);
    const SIGXCPU: i32 = Signal::XCPU.as_raw();
    let cannot_start = |error| Error::Setup(format!("cannot start a child process: {error}"));
    let seconds = (limits.time.as_secs_f64() * (1.0 + input.len() as f64 / 262_144.0))
        .round()
        .max(1.0) as u64;
    let memory = if limits.memory == 0 {
        String::new()
    } else {
        format!("ulimit -S -v {};", limits.memory << 10)
    };
    let lifeline = Lifeline::start().map_err(cannot_start)?;
    let mut child = Command::new("sh")
        .args([
            "-c",
            &format!(
                "{{ ulimit -c 0; ulimit -S -t {seconds}; {memory} }} 2>/dev/null; exec \"$@\""
            ),
            "sh",
        ])
        .args(argv)
        // Symbolizing a stack trace would take LLVM seconds.
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .process_group(lifeline.0.id() as i32)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .map_err(cannot_start)?;
    let (mut stdin, stdout, stderr) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take());
    let pid = Pid::from_child(&child);
    let most_output = (16 << 20) + 16 * input.len();
    let deadline = Instant::now() + Duration::from_secs(5 * seconds);

    thread::scope(|scope| {
        let (report, endings) = mpsc::channel();
        let flood = report.clone();
        // A child that stops reading closes the pipe, and its status tells the rest.
        scope.spawn(move || stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes())));
        let stderr = scope.spawn(|| stderr.map(read_tail));
        let stdout = scope.spawn(move || {
            let mut bytes = Vec::with_capacity(2 * input.len());
            let _ = stdout.map(|stdout| stdout.take(most_output as u64).read_to_end(&mut bytes));
            if bytes.len() == most_output {
                let _ = flood.send(Ending::Flooded);
            }
            bytes
        });
        scope.spawn(move || child.wait().map(|status| report.send(Ending::Exited(status))));

        let ending = loop {
            match (endings.recv_timeout(POLL), interrupt::check()) {
                (_, Err(interrupted)) => break Err(interrupted),
                (Ok(ending), _) => break Ok(ending),
                (Err(_), _) if Instant::now() > deadline => break Ok(Ending::TimedOut),
                (Err(_), _) => {
                    // The same signal as the system's, on which LLVM says where it was. Up to 19 it then
                    // carries on, so the signal comes again.
                    if let Some(used) =
                        sooner.and_then(|limit| processor_time(pid).filter(|&used| used > limit))
                    {
                        let _ = kill_process(pid, Signal::XCPU);
                        sooner = Some(used + POLL);
                    }
                }
            }
        };
        // Ends the child and all that it started, which closes their ends of the pipes.
        drop(lifeline);
        let stdout = stdout.join().unwrap_or_default();
        let ending = match ending? {
            _ if stdout.len() == most_output => Ending::Flooded,
            // A shell reports its child's signal as a status.
            Ending::Exited(status)
                if status.signal() == Some(SIGXCPU) || status.code() == Some(128 + SIGXCPU) =>
            {
                Ending::TimedOut
            }
            ending => ending,
        };
        let stderr = stderr.join().ok().flatten().unwrap_or_default();
        let [stdout, stderr] =
            [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Ok(Finished { ending, stdout, stderr })
    })
}

/// Reads to the end, and keeps the last megabyte or two.
fn read_tail(mut pipe: impl Read) -> Vec<u8> {
    const PIECE: usize = 1 << 20;
    let mut bytes = Vec::new();
    while pipe.by_ref().take(PIECE as u64).read_to_end(&mut bytes).is_ok_and(|read| read == PIECE) {
        bytes.drain(..bytes.len() - PIECE);
    }
    bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_survives_one_signal_is_stopped() {
        let script =
            "trap 'trap - XCPU' XCPU; i=0; while [ $i -lt 9000000 ]; do i=$((i + 1)); done";
        let limits = Limits { time: Duration::from_secs(600), ..Limits::default() };
        let finished = run(&["sh", "-c", script], "", limits, Some(Duration::ZERO)).unwrap();
        assert!(matches!(finished.ending, Ending::TimedOut));
    }
}
