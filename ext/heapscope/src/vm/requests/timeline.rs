//! Keeps a timeline's file up to date. Its thread is not Ruby's, so it ticks whoever holds the GVL.

use crate::vm::base::signals::without_signals;
use crate::vm::process::checked_fd::CheckedFd;
use crate::vm::process::os::{rss_bytes, touched_by_process, touched_by_thread, worker};
use heapscope_core::native::{Cluster, Proc};
use heapscope_core::timeline::{Flight, Journal, Process, Pulse, Sink};
use heapscope_core::trace::Name;
use std::fs::File;
use std::mem::{self, ManuallyDrop};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};
use std::{io, process};

/// Waking is most of a tick's cost. But one request can take 100 MB in a twentieth of a second, so it hurries once RSS
/// has risen by this much in one tick.
const RISE_BYTES: u64 = 4 << 20;
const RISING_TICK: Duration = Duration::from_millis(15);
const BUSY_TICK: Duration = Duration::from_millis(60);
const IDLE_TICK: Duration = Duration::from_millis(400);
const STACK_BYTES: usize = 256 << 10;

/// Dropping it ends the thread and closes the file. In a forked child it does nothing but close that.
pub struct Timeline {
    shared: Arc<Shared>,
    file: Arc<CheckedFd>,
    thread: Option<JoinHandle<()>>,
    pid: u32,
}

struct Shared {
    journal: Mutex<Journal<Output>>,
    started: Instant,
    is_idle: AtomicBool,
    is_over: AtomicBool,
}

/// It is written to and not mapped, because a mapping of a file on a full disk ends in SIGBUS.
pub struct Output {
    file: Arc<CheckedFd>,
    failure: Option<io::Error>,
}

impl Sink for Output {
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        if let Ok(fd) = self.file.get() {
            // SAFETY: the descriptor is still the timeline's, and this does not close it.
            let file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
            self.failure = file.write_all_at(bytes, offset).err().or(self.failure.take());
        }
    }
}

impl Timeline {
    /// The file must not exist.
    pub fn start(path: &Path, process: Process) -> io::Result<Self> {
        let (file, started) = (Arc::new(CheckedFd::new(File::create_new(path)?.into_raw_fd())), Instant::now());
        let journal = Journal::new(Output { file: file.clone(), failure: None }, process, pulse(started, 0)).into();
        let shared = Arc::new(Shared { journal, started, is_idle: false.into(), is_over: false.into() });
        let mut timeline = Self { shared: shared.clone(), file, thread: None, pid: process::id() };
        timeline.take_failure().map_or(Ok(()), Err)?;
        let builder = thread::Builder::new().name("heapscope-tick".into()).stack_size(STACK_BYTES);
        timeline.thread = Some(without_signals(|| builder.spawn(move || shared.run()))?);
        Ok(timeline)
    }

    /// `None` in a forked child, where the lock's holder may not exist.
    pub fn with<T>(&self, work: impl FnOnce(&mut Journal<Output>, f64) -> T) -> Option<T> {
        (self.pid == process::id()).then(|| self.shared.with(|journal| work(journal, age(self.shared.started))))
    }

    /// Call it on the flight's own thread.
    pub fn begin(&self, id: u64, name: Name) {
        let is_begun = self.with(|journal, age| journal.begin(Flight { id, name, age }, worker())).is_some();
        if is_begun && self.shared.is_idle.swap(false, Relaxed) {
            self.thread.iter().for_each(|thread| thread.thread().unpark());
        }
    }

    /// Whether the file was removed, or its descriptor closed.
    pub fn is_lost(&self) -> bool {
        !self.file.is_linked()
    }

    pub fn take_failure(&self) -> Option<io::Error> {
        self.with(|journal, _| journal.sink.failure.take())?
    }
}

impl Drop for Timeline {
    fn drop(&mut self) {
        self.shared.is_over.store(true, Relaxed);
        match self.thread.take() {
            Some(thread) if self.pid == process::id() => {
                thread.thread().unpark();
                drop(thread.join());
            }
            inherited => mem::forget(inherited),
        }
        if let Ok(fd) = self.file.get() {
            // SAFETY: the descriptor is still the timeline's, and no thread is left to use it.
            unsafe { libc::close(fd) };
        }
    }
}

impl Shared {
    fn with<T>(&self, work: impl FnOnce(&mut Journal<Output>) -> T) -> T {
        work(&mut self.journal.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// It stays quick for a while after the last flight, so that a busy server seldom has to wake it.
    fn run(&self) {
        let (mut busy_at, mut now) = (Instant::now(), self.with(|journal| journal.latest()));
        let mut cluster = Cluster::new(Proc::default(), process::id());
        while !self.is_over.load(Relaxed) {
            let before = now.rss;
            now = pulse(self.started, before);
            now.pss = cluster.pss(now.age, now.rss, || self.is_over.load(Relaxed));
            let is_idle = self.with(|journal| {
                journal.tick(now, touched_by_thread);
                busy_at = if journal.is_busy() { Instant::now() } else { busy_at };
                self.is_idle.store(busy_at.elapsed() > IDLE_TICK, Relaxed);
                self.is_idle.load(Relaxed)
            });
            let pause = if is_idle { IDLE_TICK } else { BUSY_TICK };
            thread::park_timeout(if now.rss >= before + RISE_BYTES { RISING_TICK } else { pause });
        }
    }
}

/// In whole milliseconds, which keeps a line short.
fn age(started: Instant) -> f64 {
    started.elapsed().as_millis() as f64 / 1000.0
}

/// RSS cannot be read while the process is out of descriptors, and is then taken to be as it was.
fn pulse(started: Instant, last_rss: u64) -> Pulse {
    Pulse { age: age(started), rss: rss_bytes().unwrap_or(last_rss), touched: touched_by_process(), pss: None }
}
