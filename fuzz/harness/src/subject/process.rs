//! Runs a child process that may crash, spin, sleep, or print without end.

use std::ffi::OsStr;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};

use super::descendants::Descendants;
use super::pipes::Pipes;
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

pub(crate) enum Ending {
    Exited(ExitStatus),
    TimedOut,
    /// It printed far more than it was given.
    Flooded,
}

pub(crate) struct Finished {
    pub ending: Ending,
    pub stdout: String,
    /// The last of it, if there was much.
    pub stderr: String,
}

impl Finished {
    pub fn succeeded(&self) -> bool {
        matches!(self.ending, Ending::Exited(status) if status.success())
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
pub(crate) fn run(
    argv: &[impl AsRef<OsStr>],
    input: &str,
    limits: Limits,
    sooner: Option<Duration>,
) -> Result<Finished> {
    let cannot_start = |error| Error::Setup(format!("cannot start a child process: {error}"));
    let seconds = limits.time.as_secs_f64() * (1.0 + input.len() as f64 / 262_144.0);
    let seconds = seconds.round().clamp(1.0, f64::from(u32::MAX)) as u64;
    // A shell sets the limits before the program starts. The crates for this set them on the caller,
    // or on a child that is running already, and `pre_exec` is unsafe.
    let mut set_limits = format!("ulimit -c 0; ulimit -S -t {seconds};");
    if limits.memory != 0 {
        set_limits += &format!("ulimit -S -v {};", limits.memory << 10);
    }
    let mut command = Command::new("sh");
    command.args(["-c", &format!("{{ {set_limits} }} 2>/dev/null; exec \"$@\""), "sh"]).args(argv);
    // Symbolizing a stack trace would take LLVM seconds.
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());

    let descendants = Descendants::new().map_err(cannot_start)?;
    let mut child = descendants.spawn(&mut command).map_err(cannot_start)?;
    let mut pipes = Pipes::of(&mut child, input).map_err(cannot_start)?;
    let watch = Watch {
        most_output: (16 << 20) + 16 * input.len(),
        deadline: Instant::now() + Duration::from_secs(5 * seconds),
        sooner,
    };
    let ending = watch.until_the_end(&descendants, &mut child, &mut pipes);
    drop(descendants);
    let _ = child.kill();
    let _ = child.wait();
    let ending = ending?;
    pipes.pump(Duration::ZERO);
    let [stdout, stderr] =
        [pipes.printed, pipes.complaints].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ok(Finished { ending, stdout, stderr })
}

/// For a program that has failed on `input`: an error, if the memory limit is why.
pub(crate) fn rule_out_memory(
    name: &str,
    argv: &[impl AsRef<OsStr>],
    input: &str,
    limits: Limits,
) -> Result<()> {
    if limits.memory == 0 || !run(argv, input, Limits { memory: 0, ..limits }, None)?.succeeded() {
        return Ok(());
    }
    Err(Error::Setup(format!(
        "cannot run `{name}` within {} MiB of memory; raise --memory-limit, or give 0 for none",
        limits.memory
    )))
}

/// The limits that the system does not enforce for us.
struct Watch {
    most_output: usize,
    deadline: Instant,
    sooner: Option<Duration>,
}

impl Watch {
    fn until_the_end(
        mut self,
        descendants: &Descendants,
        child: &mut Child,
        pipes: &mut Pipes<'_>,
    ) -> Result<Ending> {
        const POLL: Duration = Duration::from_millis(25);
        let start = Instant::now();
        // The pipes close a moment before the status is there.
        let mut moment = Duration::from_micros(20);
        loop {
            if pipes.are_closed() {
                moment = POLL.min(2 * moment);
                pipes.pump(moment);
            } else {
                pipes.pump(POLL);
            }
            interrupt::check()?;
            if pipes.printed.len() >= self.most_output {
                return Ok(Ending::Flooded);
            }
            if let Ok(Some(status)) = child.try_wait() {
                return Ok(ending_of(status));
            }
            if Instant::now() > self.deadline {
                return Ok(Ending::TimedOut);
            }
            if let Some(limit) = self.sooner
                && start.elapsed() > limit
            {
                // The program may be a script around the one that does the work.
                let members = descendants.members();
                let used: Duration = members.iter().filter_map(|&pid| processor_time(pid)).sum();
                if used > limit {
                    // The same signal as the system's, on which LLVM says where it was. Up to 19 it
                    // then carries on, so the signal comes again.
                    for pid in members {
                        let _ = kill_process(pid, Signal::XCPU);
                    }
                    self.sooner = Some(used + POLL);
                }
            }
        }
    }
}

fn ending_of(status: ExitStatus) -> Ending {
    const SIGXCPU: i32 = Signal::XCPU.as_raw();
    // A shell reports its child's signal as a status.
    if status.signal() == Some(SIGXCPU) || status.code() == Some(128 + SIGXCPU) {
        Ending::TimedOut
    } else {
        Ending::Exited(status)
    }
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
