//! Feeds a child process and collects what it prints, without ever waiting on it for long.

use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::AsFd;
use std::process::{Child, ChildStderr, ChildStdin, ChildStdout};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::ioctl_fionbio;

/// The most that one read takes, and the least of standard error that is kept.
const PIECE: usize = 1 << 20;

/// A pipe is `None` once it has closed.
pub(super) struct Pipes<'a> {
    stdin: Option<ChildStdin>,
    stdout: Option<ChildStdout>,
    stderr: Option<ChildStderr>,
    unsent: &'a [u8],
    pub printed: Vec<u8>,
    /// The last of it, if there was much.
    pub complaints: Vec<u8>,
}

impl<'a> Pipes<'a> {
    pub fn of(child: &mut Child, input: &'a str) -> io::Result<Self> {
        let pipes = Self {
            stdin: child.stdin.take(),
            stdout: child.stdout.take(),
            stderr: child.stderr.take(),
            unsent: input.as_bytes(),
            printed: Vec::with_capacity(2 * input.len()),
            complaints: Vec::new(),
        };
        for pipe in pipes.open() {
            ioctl_fionbio(pipe.as_fd(), true)?;
        }
        Ok(pipes)
    }

    fn open(&self) -> Vec<PollFd<'_>> {
        let mut open = Vec::new();
        open.extend(self.stdin.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::OUT)));
        open.extend(self.stdout.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        open.extend(self.stderr.as_ref().map(|pipe| PollFd::new(pipe, PollFlags::IN)));
        open
    }

    pub fn are_closed(&self) -> bool {
        self.stdout.is_none() && self.stderr.is_none()
    }

    /// Waits at most `patience` for a pipe to be ready, and then moves what it can.
    pub fn pump(&mut self, patience: Duration) {
        let _ = poll(&mut self.open(), Timespec::try_from(patience).ok().as_ref());
        if let Some(stdin) = &mut self.stdin {
            match stdin.write(self.unsent) {
                Ok(sent) => self.unsent = &self.unsent[sent..],
                Err(error) if is_temporary(&error) => {}
                // A child that stops reading closes the pipe, and its status tells the rest.
                Err(_) => self.unsent = &[],
            }
            if self.unsent.is_empty() {
                self.stdin = None;
            }
        }
        read_some(&mut self.stdout, &mut self.printed);
        read_some(&mut self.stderr, &mut self.complaints);
        if self.complaints.len() > 2 * PIECE {
            self.complaints.drain(..self.complaints.len() - PIECE);
        }
    }
}

fn read_some(pipe: &mut Option<impl Read>, bytes: &mut Vec<u8>) {
    let Some(open) = pipe else { return };
    match open.take(PIECE as u64).read_to_end(bytes) {
        Ok(PIECE) => {}
        Err(error) if is_temporary(&error) => {}
        _ => *pipe = None,
    }
}

fn is_temporary(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}
