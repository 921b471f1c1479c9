//! Keeps a timeline's file up to date. Its thread is not Ruby's, so it ticks whoever holds the GVL.

use crate::vm::base::headroom::start_thread;
use crate::vm::process::checked_fd::CheckedFd;
use crate::vm::process::os::{rss_bytes, touched_by_process, touched_by_thread, worker};
use heapscope_core::native::{Cluster, Limits, Proc};
use heapscope_core::timeline::{Flight, Journal, Process, Pulse, Sink};
use heapscope_core::trace::Name;
use std::fs::{self, File};
use std::mem::{self, ManuallyDrop};
use std::os::fd::{FromRawFd, IntoRawFd};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};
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
    thread: Option<JoinHandle<()>>,
    pid: u32,
}

struct Shared {
    stage: Mutex<Stage>,
    file: Arc<OnceLock<CheckedFd>>,
    started: Instant,
    first: Pulse,
    is_idle: AtomicBool,
    is_over: AtomicBool,
}

enum Stage {
    /// The file is still to be made.
    Due(PathBuf, Process),
    Open(Box<Journal<Output>>),
    /// It was given up, or could not be made.
    Lost,
}

/// It is written to and not mapped, because a mapping of a file on a full disk ends in SIGBUS.
pub struct Output {
    file: Arc<OnceLock<CheckedFd>>,
    failure: Option<io::Error>,
}

impl Sink for Output {
    fn write(&mut self, offset: u64, bytes: &[u8]) {
        if let Some(Ok(fd)) = self.file.get().map(CheckedFd::get) {
            // SAFETY: the descriptor is still the timeline's, and this does not close it.
            let file = ManuallyDrop::new(unsafe { File::from_raw_fd(fd) });
            self.failure = file.write_all_at(bytes, offset).err().or(self.failure.take());
        }
    }
}

impl Timeline {
    /// The file must not exist. If the process `is_young`, the file and its folder wait for the first flight, a crash or
    /// the first tick, because they would cost a child that ends at once more than its fork did.
    pub fn start(path: PathBuf, process: Process, is_young: bool) -> io::Result<Self> {
        let (stage, started) = (Stage::Due(path, process).into(), Instant::now());
        let (file, first) = (Arc::default(), pulse(started, 0));
        let shared = Arc::new(Shared { stage, file, started, first, is_idle: false.into(), is_over: false.into() });
        let mut timeline = Self { shared: shared.clone(), thread: None, pid: process::id() };
        let builder = thread::Builder::new().name("heapscope-tick".into()).stack_size(STACK_BYTES);
        if !is_young {
            shared.open()?;
        }
        let run = move || {
            if is_young {
                thread::park_timeout(RISING_TICK);
            }
            shared.run();
        };
        timeline.thread = Some(start_thread(|| builder.spawn(run))?);
        Ok(timeline)
    }

    /// `None` while there is no file, and in a forked child, where the lock's holder may not exist.
    pub fn with<T>(&self, work: impl FnOnce(&mut Journal<Output>, f64) -> T) -> Option<T> {
        self.own()?.with(|journal| work(journal, age(self.shared.started)))
    }

    /// The same, and makes the file if that is still due.
    pub fn with_file<T>(&self, work: impl FnOnce(&mut Journal<Output>, f64) -> T) -> Option<T> {
        self.own()?.open().ok()?;
        self.with(work)
    }

    pub fn latest(&self) -> Pulse {
        self.with(|journal, _| journal.latest()).unwrap_or(self.shared.first)
    }

    /// Call it on the flight's own thread.
    pub fn begin(&self, id: u64, name: Name) {
        let is_begun = self.with_file(|journal, age| journal.begin(Flight { id, name, age }, worker())).is_some();
        if is_begun && self.shared.is_idle.swap(false, Relaxed) {
            self.thread.iter().for_each(|thread| thread.thread().unpark());
        }
    }

    /// Gives up a file that is still due, and says whether there was one.
    pub fn forgo(&self) -> bool {
        self.own().is_some_and(|shared| shared.stage().take_due().is_some())
    }

    /// Whether the file was given up or removed, or its descriptor closed.
    pub fn is_lost(&self) -> bool {
        match self.own().map(Shared::stage).as_deref() {
            Some(Stage::Due(..)) => false,
            Some(Stage::Open(_)) => !self.shared.file.get().is_some_and(CheckedFd::is_linked),
            Some(Stage::Lost) | None => true,
        }
    }

    pub fn take_failure(&self) -> Option<io::Error> {
        self.with(|journal, _| journal.sink.failure.take())?
    }

    fn own(&self) -> Option<&Shared> {
        (self.pid == process::id()).then_some(&self.shared)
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
        if let Some(Ok(fd)) = self.shared.file.get().map(CheckedFd::get) {
            // SAFETY: the descriptor is still the timeline's, and no thread is left to use it.
            unsafe { libc::close(fd) };
        }
    }
}

impl Stage {
    fn take_due(&mut self) -> Option<(PathBuf, Process)> {
        match mem::replace(self, Self::Lost) {
            Self::Due(path, process) => return Some((path, process)),
            other => *self = other,
        }
        None
    }
}

impl Shared {
    fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn with<T>(&self, work: impl FnOnce(&mut Journal<Output>) -> T) -> Option<T> {
        if let Stage::Open(journal) = &mut *self.stage() { Some(work(journal)) } else { None }
    }

    /// Makes the file and its folder if they are still due. A failure leaves neither.
    fn open(&self) -> io::Result<()> {
        let mut stage = self.stage();
        let Some((path, process)) = stage.take_due() else { return Ok(()) };
        let folder = path.parent().unwrap_or(&path);
        let made = fs::create_dir_all(folder).and_then(|()| self.write(&path, process));
        *stage = Stage::Open(made.inspect_err(|_| drop(fs::remove_dir(folder)))?.into());
        Ok(())
    }

    fn write(&self, path: &Path, process: Process) -> io::Result<Journal<Output>> {
        let container_limit = Limits::of_this_process().container().map(|room| room.limit);
        let fd = File::create_new(path)?.into_raw_fd();
        self.file.get_or_init(|| CheckedFd::new(fd));
        let output = Output { file: self.file.clone(), failure: None };
        let mut journal = Journal::new(output, Process { container_limit, ..process }, self.first);
        journal.sink.failure.take().map_or(Ok(journal), Err).inspect_err(|_| drop(fs::remove_file(path)))
    }

    /// It stays quick for a while after the last flight, so that a busy server seldom has to wake it.
    fn run(&self) {
        let (mut busy_at, mut now) = (Instant::now(), self.first);
        let mut cluster = Cluster::new(Proc::default(), process::id());
        while !self.is_over.load(Relaxed) && self.open().is_ok() {
            let before = now.rss;
            now = pulse(self.started, before);
            now.pss = cluster.pss(now.age, now.rss, || self.is_over.load(Relaxed));
            let is_idle = self.with(|journal| {
                journal.tick(now, touched_by_thread);
                busy_at = if journal.is_busy() { Instant::now() } else { busy_at };
                self.is_idle.store(busy_at.elapsed() > IDLE_TICK, Relaxed);
                self.is_idle.load(Relaxed)
            });
            let Some(is_idle) = is_idle else { return };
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
