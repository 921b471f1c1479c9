//! A copy of this process that the app cannot see. Every child that heapscope makes is one. See `docs/vm.md`.
//!
//! It comes from a bare `clone` with no exit signal. So no `SIGCHLD` arrives, no `wait` of the app's finds it, and no
//! fork handler runs. The price is that it has every lock as it was, the allocator's too, and may wait for one for ever.

mod budget;
mod mailbox;
mod start;

pub use budget::within_budget;
pub use start::call_in_each_copy;

use super::os::rss_bytes;
use crate::vm::base::signals::without_signals;
use heapscope_core::native::{Limits, Room, Stat};
use mailbox::Mailbox;
use serde::{Serialize, de::DeserializeOwned};
use std::ffi::c_int;
use std::marker::PhantomData;
use std::os::fd::RawFd;
use std::time::{Duration, Instant};
use std::{io, mem, process};

/// A copy of an idle process needs this for its buffers and a trial. Its page tables and a walk's marks follow RSS.
const OWN_BYTES: u64 = 16 << 20;
const RSS_PER_OWN_BYTE: u64 = 64;

/// A busy process makes the kernel copy up to about 2 MB of shared pages in a millisecond.
const LOOK_EVERY: Duration = Duration::from_millis(10);

/// A copy has no other thread to release a lock. This is long enough to tell that wait from a passing one.
const STUCK_AFTER: Duration = Duration::from_millis(100);

/// What a copy needs if the process changes none of its pages meanwhile.
pub fn bytes_for_a_copy() -> u64 {
    OWN_BYTES + rss_bytes().unwrap_or(0) / RSS_PER_OWN_BYTE
}

/// Says that there was room for a copy just now.
pub struct Permit(Limits);

impl Permit {
    /// The error is the limit that a copy would not fit in.
    pub fn ask() -> Result<Self, Room> {
        let limits = Limits::of_this_process();
        limits.too_tight_for(bytes_for_a_copy()).map_or(Ok(Self(limits)), Err)
    }
}

#[derive(Clone, Copy)]
pub enum Ending {
    Exited,
    Killed(c_int),
    /// The app asked the kernel for this kind of child too, and reaped it.
    Unknown,
}

/// Why a copy has been killed.
pub enum Trouble {
    NoRoom(Room),
    Stuck,
}

/// `T` is its answer. Dropping it kills and reaps the copy.
pub struct ProcessCopy<T> {
    pid: libc::pid_t,
    owner: u32,
    ending: Option<Ending>,
    mailbox: Mailbox,
    limits: Limits,
    looked_at: Instant,
    /// The CPU time with which it was last found asleep, and since when.
    asleep: Option<(u64, Instant)>,
    answer: PhantomData<fn() -> T>,
}

impl<T: Serialize + DeserializeOwned> ProcessCopy<T> {
    /// The copy has no descriptor but `kept`. It does `work`, and ends itself soon after `time_limit`.
    ///
    /// # Safety
    /// `work` starts no thread, runs no Ruby code, and reads nothing that another thread may be changing without a lock.
    pub unsafe fn start(
        Permit(limits): Permit,
        kept: Option<RawFd>,
        time_limit: Duration,
        work: impl FnOnce() -> T,
    ) -> io::Result<Self> {
        let (mut mailbox, owner) = (Mailbox::new()?, process::id());
        // SAFETY: the caller's promise. Signals are blocked, so none of the app's handlers runs in the copy.
        let pid = without_signals(|| unsafe { start::copy(kept, time_limit, || mailbox.put(&work())) })?;
        Ok(Self {
            pid,
            owner,
            ending: None,
            mailbox,
            limits,
            looked_at: Instant::now(),
            asleep: None,
            answer: PhantomData,
        })
    }

    /// `None` unless it has ended, with its work done.
    pub fn answer(&self) -> Option<T> {
        // SAFETY: the only writer has ended.
        self.ending.and_then(|_| unsafe { self.mailbox.take() })
    }
}

impl<T> ProcessCopy<T> {
    /// Call it every few milliseconds. `may_sleep` says whether the copy has cause to, or had since the last call.
    pub fn watch(&mut self, may_sleep: bool) -> Result<(), Trouble> {
        self.asleep = self.asleep.filter(|_| !may_sleep);
        if self.ending.is_some() || self.looked_at.elapsed() < LOOK_EVERY {
            return Ok(());
        }
        self.looked_at = Instant::now();
        let trouble = self.limits.too_tight_for(0).map(Trouble::NoRoom);
        let trouble = trouble.or_else(|| (!may_sleep && self.is_stuck()).then_some(Trouble::Stuck));
        trouble.inspect(|_| self.kill_and_reap()).map_or(Ok(()), Err)
    }

    /// False too where `/proc` does not tell.
    fn is_stuck(&mut self) -> bool {
        let stat = std::fs::read(format!("/proc/{}/stat", self.pid)).ok().and_then(|text| Stat::parse(&text));
        let ticks = stat.filter(|stat| stat.state == 'S' && stat.parent == self.owner).map(|stat| stat.cpu_ticks);
        self.asleep = ticks.map(|now| self.asleep.filter(|&(then, _)| then == now).unwrap_or((now, Instant::now())));
        self.asleep.is_some_and(|(_, since)| since.elapsed() > STUCK_AFTER)
    }

    /// Reaps it if it has ended.
    pub fn ending(&mut self) -> Option<Ending> {
        self.wait(libc::WNOHANG)
    }

    pub fn kill_and_reap(&mut self) {
        if self.ending().is_none() {
            // SAFETY: it has not been reaped, so the pid is still its own.
            unsafe { libc::kill(self.pid, libc::SIGKILL) };
            self.wait(0);
        }
    }

    fn wait(&mut self, flags: c_int) -> Option<Ending> {
        while self.ending.is_none() {
            // SAFETY: `siginfo_t` is plain data, and `waitid` fills in the fields that are read, or leaves them 0.
            self.ending = unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                if libc::waitid(libc::P_PID, self.pid as _, &mut info, libc::WEXITED | libc::__WCLONE | flags) != 0 {
                    (io::Error::last_os_error().kind() != io::ErrorKind::Interrupted).then_some(Ending::Unknown)
                } else if info.si_pid() == 0 {
                    return None;
                } else if info.si_code == libc::CLD_EXITED {
                    Some(Ending::Exited)
                } else {
                    Some(Ending::Killed(info.si_status()))
                }
            };
        }
        self.ending
    }
}

impl<T> Drop for ProcessCopy<T> {
    fn drop(&mut self) {
        if self.owner == process::id() {
            self.kill_and_reap();
        }
    }
}
