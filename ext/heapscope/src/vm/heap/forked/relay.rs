//! Passes what the child writes on to the client, without the GVL and without keeping it.

use super::child::Answer;
use crate::vm::process::copy::{Ending, ProcessCopy, Trouble};
use crate::vm::process::peer::{Outcome, Peer};
use heapscope_core::native::Memory;
use heapscope_core::{Cancel, Result};
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::os::fd::AsRawFd;
use std::time::Duration;

/// What a pipe holds.
const CHUNK_BYTES: usize = 65_536;
/// The pipe closes a moment before the child can be reaped.
const REAP_RETRY: Duration = Duration::from_millis(2);

pub enum Relayed {
    /// With the parts of RSS.
    Answer(Option<Memory>),
    /// After [`Trouble::Stuck`], all that the child wrote has gone to the client.
    Killed(Trouble),
}

pub struct Relay<'a> {
    child: ProcessCopy<Answer>,
    pipe: File,
    peer: &'a mut Peer,
}

impl<'a> Relay<'a> {
    pub fn new(child: ProcessCopy<Answer>, pipe: File, peer: &'a mut Peer) -> Self {
        Self { child, pipe, peer }
    }

    /// After it was cancelled, it goes on from where it was.
    pub fn run(&mut self, cancel: &Cancel) -> Result<Outcome<Relayed>> {
        let mut chunk = vec![0; CHUNK_BYTES];
        loop {
            cancel.check()?;
            if let Some(outcome) = self.step(&mut chunk).transpose() {
                self.child.kill_and_reap();
                return Ok(outcome);
            }
        }
    }

    fn step(&mut self, chunk: &mut [u8]) -> Outcome<Option<Relayed>> {
        let has_sent = self.peer.send_some()?;
        let is_readable = has_sent && self.peer.wait_for(self.pipe.as_raw_fd())?;
        // Only a full pipe gives the child cause to sleep.
        let may_sleep = !has_sent || is_readable;
        if let Err(trouble) = self.child.watch(may_sleep) {
            return Ok(Some(Relayed::Killed(trouble)));
        }
        if !is_readable {
            return Ok(None);
        }
        match self.pipe.read(chunk) {
            Ok(0) => {
                std::thread::sleep(REAP_RETRY);
                return self.child.ending().map(|ending| self.judge(ending)).transpose();
            }
            Ok(count) => self.peer.queue(chunk[..count].to_vec()),
            Err(cause) if cause.kind() == ErrorKind::Interrupted => {}
            Err(cause) => return Err(format!("cannot read from the child: {cause}")),
        }
        Ok(None)
    }

    fn judge(&self, ending: Ending) -> Outcome<Relayed> {
        Err(match (self.child.answer(), ending) {
            (Some(Ok(memory)), _) => return Ok(Relayed::Answer(memory)),
            (Some(Err(cause)), _) => format!("the child failed: {cause}"),
            (_, Ending::Killed(libc::SIGKILL)) => "the child was killed by SIGKILL, perhaps for lack of memory".into(),
            (_, Ending::Killed(libc::SIGALRM)) => self.peer.too_late(),
            (_, Ending::Killed(signal)) => format!("the child was killed by signal {signal}"),
            (_, Ending::Exited) => "the child failed, for lack of memory or from a bug in heapscope".into(),
            (_, Ending::Unknown) => "the child died, and the app collected its exit status".into(),
        })
    }
}
