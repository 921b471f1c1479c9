//! Passes what the child writes on to the client, without the GVL and without keeping it.

use super::child::ANSWER;
use super::handle::{Ending, Handle};
use crate::vm::peer::{Outcome, Peer};
use heapscope_core::native::Memory;
use heapscope_core::{Cancel, Result};
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

/// What a pipe holds.
const CHUNK_BYTES: usize = 65_536;
/// The pipe closes a moment before the child can be reaped.
const REAP_RETRY: Duration = Duration::from_millis(2);

/// Until it writes, the child has nothing to wait for. So one that sleeps this long wants a lock, which it has no
/// other thread to release.
const DEADLOCK_AFTER: Duration = Duration::from_secs(1);

pub enum Relayed {
    Answer,
    /// The child was killed, and nothing has gone to the client.
    Deadlock,
}

pub struct Relay<'a> {
    child: Handle,
    pipe: File,
    peer: &'a mut Peer,
    /// The child's first byte.
    tag: Option<u8>,
    /// What is for the parent: the line before an answer, or the reason.
    note: Vec<u8>,
    /// The CPU time with which the child was last found asleep, and since when.
    asleep: Option<(u64, Instant)>,
}

impl<'a> Relay<'a> {
    pub fn new(child: Handle, pipe: File, peer: &'a mut Peer) -> Self {
        Self { child, pipe, peer, tag: None, note: Vec::new(), asleep: None }
    }

    /// After it was cancelled, it goes on from where it was.
    pub fn run(&mut self, cancel: &Cancel) -> Result<Outcome<Relayed>> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            cancel.check()?;
            match self.step(&mut chunk) {
                Ok(None) if self.tag.is_none() && self.is_deadlocked() => {
                    self.child.kill_and_reap();
                    return Ok(Ok(Relayed::Deadlock));
                }
                Ok(None) => {}
                Ok(Some(ending)) => return Ok(self.judge(ending).map(|()| Relayed::Answer)),
                Err(cause) => {
                    self.child.kill_and_reap();
                    return Ok(Err(cause));
                }
            }
        }
    }

    fn is_deadlocked(&mut self) -> bool {
        let before = self.asleep;
        self.asleep = self
            .child
            .ticks_if_asleep()
            .map(|ticks| before.filter(|(then, _)| *then == ticks).unwrap_or((ticks, Instant::now())));
        // A child that has filled the pipe since the last look sleeps too.
        self.asleep.is_some_and(|(_, since)| since.elapsed() > DEADLOCK_AFTER)
            && self.peer.wait_for(self.pipe.as_raw_fd()) == Ok(false)
    }

    fn step(&mut self, chunk: &mut [u8]) -> Outcome<Option<Ending>> {
        if !self.peer.send_some()? || !self.peer.wait_for(self.pipe.as_raw_fd())? {
            return Ok(None);
        }
        match self.pipe.read(chunk) {
            Ok(0) => {
                std::thread::sleep(REAP_RETRY);
                return Ok(self.child.ending());
            }
            Ok(count) => self.take(&chunk[..count]),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(format!("cannot read from the child: {cause}")),
        }
        Ok(None)
    }

    fn take(&mut self, bytes: &[u8]) {
        let rest = &bytes[usize::from(self.tag.is_none())..];
        let noted = match *self.tag.get_or_insert(bytes[0]) {
            ANSWER if self.note.ends_with(b"\n") => 0,
            ANSWER => rest.iter().position(|&byte| byte == b'\n').map_or(rest.len(), |end| end + 1),
            _ => rest.len(),
        };
        self.note.extend(&rest[..noted]);
        self.peer.queue(rest[noted..].to_vec());
    }

    /// The parts of RSS that came with the answer.
    pub fn memory(&self) -> Option<Memory> {
        serde_json::from_slice(&self.note).ok()?
    }

    fn judge(&self, ending: Ending) -> Outcome {
        Err(match ending {
            // Without the exit status, the heap's checksum still tells the client whether it is whole.
            Ending::Exited(0) | Ending::Unknown if self.tag == Some(ANSWER) => return Ok(()),
            _ if self.tag != Some(ANSWER) && !self.note.is_empty() => {
                format!("the child failed: {}", String::from_utf8_lossy(&self.note))
            }
            Ending::Killed(libc::SIGKILL) => "the child was killed by SIGKILL, perhaps for lack of memory".into(),
            Ending::Killed(libc::SIGALRM) => self.peer.too_late(),
            Ending::Killed(signal) => format!("the child was killed by signal {signal}"),
            Ending::Exited(_) => "the child failed, for lack of memory or from a bug in heapscope".into(),
            Ending::Unknown => "the child died, and the app collected its exit status".into(),
        })
    }
}
