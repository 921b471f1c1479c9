//! The socket of an agent's client, or a file, written to without the GVL. No call on a socket blocks for longer than
//! [`TICK_MS`].

use super::checked_fd::CheckedFd;
use heapscope_core::{Cancel, Result};
use std::ffi::{c_int, c_short};
use std::io::{self, ErrorKind};
use std::os::fd::RawFd;
use std::time::{Duration, Instant};

/// How soon an interrupt is noticed, or a lack of room.
const TICK_MS: c_int = 10;

/// The error is a sentence for the client.
pub type Outcome<T = ()> = std::result::Result<T, String>;

/// What a client asks for: a saved heap, or the parts of RSS as JSON.
#[derive(Clone, Copy)]
pub enum Job {
    Heap,
    Memory,
}

pub struct Peer {
    /// Ruby owns it. The number is only for waiting on.
    socket: RawFd,
    file: CheckedFd,
    queued: Vec<u8>,
    sent: usize,
    has_begun: bool,
    started: Instant,
    time_limit: Duration,
    progressed: Instant,
    stall_limit: Duration,
    /// The error number with which a file refused a write.
    pub file_error: Option<i32>,
}

impl Peer {
    /// `time_limit` is for the whole capture, and `stall_limit` for a client that takes nothing.
    pub fn new(socket: RawFd, time_limit: Duration, stall_limit: Duration) -> Self {
        let now = Instant::now();
        Self {
            socket,
            file: CheckedFd::new(socket),
            queued: Vec::new(),
            sent: 0,
            has_begun: false,
            started: now,
            time_limit,
            progressed: now,
            stall_limit,
            file_error: None,
        }
    }

    /// What was queued before must have been sent.
    pub fn queue(&mut self, bytes: Vec<u8>) {
        (self.queued, self.sent, self.progressed, self.has_begun) = (bytes, 0, Instant::now(), true);
    }

    /// Whether anything has been queued.
    #[cfg(target_os = "linux")]
    pub(in crate::vm) fn has_begun(&self) -> bool {
        self.has_begun
    }

    /// After it was cancelled, it goes on from where it was.
    pub fn send_all(&mut self, cancel: &Cancel) -> Result<Outcome> {
        loop {
            cancel.check()?;
            match self.send_some() {
                Ok(false) => {}
                outcome => return Ok(outcome.map(drop)),
            }
        }
    }

    /// Whether all that was queued has gone.
    pub(in crate::vm) fn send_some(&mut self) -> Outcome<bool> {
        if self.sent < self.queued.len() && self.poll(self.socket, libc::POLLOUT)? {
            match self.write() {
                Ok(count) => (self.sent, self.progressed) = (self.sent + count, Instant::now()),
                Err(cause) if matches!(cause.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {}
                Err(cause) => return Err(format!("cannot write to the client: {cause}")),
            }
        }
        let is_done = self.sent == self.queued.len();
        if !is_done && self.progressed.elapsed() > self.stall_limit {
            return Err("the client stopped reading".into());
        }
        Ok(is_done)
    }

    fn write(&mut self) -> io::Result<usize> {
        let (rest, flags) = (&self.queued[self.sent..], libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL);
        let fd = self.file.get()?;
        let checked = |count: isize| usize::try_from(count).map_err(|_| io::Error::last_os_error());
        // SAFETY: the pointer and the length are the slice's.
        match checked(unsafe { libc::send(fd, rest.as_ptr().cast(), rest.len(), flags) }) {
            Err(cause) if cause.raw_os_error() == Some(libc::ENOTSOCK) => {
                // SAFETY: as above.
                let written = checked(unsafe { libc::write(fd, rest.as_ptr().cast(), rest.len()) });
                self.file_error = written.as_ref().err().and_then(io::Error::raw_os_error);
                written
            }
            sent => sent,
        }
    }

    /// Whether `source` can be read.
    #[cfg(target_os = "linux")]
    pub(in crate::vm) fn wait_for(&self, source: RawFd) -> Outcome<bool> {
        self.poll(source, libc::POLLIN)
    }

    #[cfg(target_os = "linux")]
    pub(in crate::vm) fn time_limit(&self) -> Duration {
        self.time_limit
    }

    pub(in crate::vm) fn too_late(&self) -> String {
        format!("the capture was stopped at its time limit of {} s", self.time_limit.as_secs_f64())
    }

    /// Fails once the time is up or the client has left.
    fn poll(&self, fd: RawFd, events: c_short) -> Outcome<bool> {
        if self.started.elapsed() > self.time_limit {
            return Err(self.too_late());
        }
        let mut watched = [(fd, events), (self.socket, 0)].map(|(fd, events)| libc::pollfd { fd, events, revents: 0 });
        // SAFETY: the count is the array's. If the call fails, no event is set.
        unsafe { libc::poll(watched.as_mut_ptr(), 2, TICK_MS) };
        if watched[1].revents == 0 { Ok(watched[0].revents != 0) } else { Err("the client left".into()) }
    }
}
