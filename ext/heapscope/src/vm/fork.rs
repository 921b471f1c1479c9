//! Captures the heap in a forked child, so that the process pauses only for the fork. See `docs/vm.md`.

mod child;
mod handle;
mod relay;

use super::gc_stat::{allocated_objects, is_collecting};
use super::heap::{CaptureRequest, Pause, Prepared};
use super::memory::Gauge;
use super::signals::without_signals;
use super::{Findings, Job, Peer, error, resources, without_gvl};
use child::Task;
use handle::Handle;
use heapscope_core::heap::Folders;
use heapscope_core::native::Memory;
use magnus::{Error, Ruby};
use relay::{Relay, Relayed};
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::rc::Rc;
use std::time::{Duration, Instant};

/// How long a busy process is given to finish a collection by itself.
const GC_PATIENCE: Duration = Duration::from_secs(2);
const GC_RETRY: Duration = Duration::from_millis(20);

/// A lock is seldom held at the moment of a fork, so a child that inherits one is replaced.
const MAX_FORKS: usize = 3;

const WITHOUT_FORK: &str = "--in-process captures without a fork, and pauses the process meanwhile";

/// Sends the job's answer to `peer`, and gives how long the process was paused and the parts of its RSS. The child is
/// gone when it returns. `close_window` is called once, with the GC off, and must call no Ruby method.
pub fn capture_forked(
    ruby: &Ruby,
    peer: &mut Peer,
    job: Job,
    folders: Option<Rc<Folders>>,
    close_window: impl Fn() -> Findings,
) -> Result<(Duration, Option<Memory>), Error> {
    let (mut pause, resources) = (Duration::ZERO, without_gvl(ruby, |_| Ok(resources()))?);
    let mut left_over = None;
    for _ in 0..MAX_FORKS {
        let (started, mut prepared) = prepare_between_collections(ruby)?;
        prepared.origin.usage.resources = resources;
        prepared.folders.clone_from(&folders);
        let still = Pause::begin(ruby);
        let findings = left_over.take().unwrap_or_else(&close_window);
        let task = Task { pause: &still, prepared: &prepared, gauge: Gauge::read(ruby), findings: &findings, job };
        let forked = fork(task, peer.time_limit());
        drop(still);
        left_over = Some(findings.without_window("the child that had them waited for a lock, and was replaced"));
        pause += started.elapsed();
        prepared.values.clear()?;
        let (child, pipe) = forked
            .map_err(|cause| error(ruby, "CapabilityError", format!("cannot fork a child: {cause}; {WITHOUT_FORK}")))?;
        let mut relay = Relay::new(child, pipe, peer);
        match without_gvl(ruby, |cancel| relay.run(cancel))?.map_err(|cause| error(ruby, "SnapshotError", cause))? {
            Relayed::Answer => return Ok((pause, relay.memory())),
            Relayed::Deadlock => {}
        }
    }
    let cause = format!("{MAX_FORKS} times, the child waited for a lock that another thread held at the fork");
    Err(error(ruby, "SnapshotError", format!("{cause}; {WITHOUT_FORK}")))
}

/// Turning the GC off finishes a collection that is under way, which would lengthen the pause, so this waits for one
/// to end. Only allocation advances it: in an idle process, or after [`GC_PATIENCE`], the pause does finish it.
fn prepare_between_collections(ruby: &Ruby) -> Result<(Instant, Prepared), Error> {
    let (deadline, mut is_idle) = (Instant::now() + GC_PATIENCE, false);
    loop {
        let started = Instant::now();
        let is_last_try = is_idle || started >= deadline;
        if is_last_try || !is_collecting(ruby)? {
            let prepared = Prepared::new(ruby, &CaptureRequest::default())?;
            if is_last_try || !is_collecting(ruby)? {
                return Ok((started, prepared));
            }
            prepared.values.clear()?;
        }
        let allocated = allocated_objects(ruby)?;
        ruby.thread_sleep(GC_RETRY)?;
        is_idle = allocated_objects(ruby)? == allocated;
    }
}

/// Ruby's own `fork` would drop the other threads, and what they hold. Gives the child and the pipe that it writes to.
fn fork(task: Task, time_limit: Duration) -> io::Result<(Handle, File)> {
    let (reader, writer) = pipe()?;
    let parent = std::process::id();
    // SAFETY: the GVL is held and there is one Ractor, so no other thread is changing the heap, and the C library keeps
    // `malloc` usable across `fork`. Signals are blocked so that none of the app's handlers runs in the child, which
    // never returns.
    let forked = without_signals(|| unsafe {
        match libc::fork() {
            0 => child::run(task, writer, parent, time_limit),
            -1 => Err(io::Error::last_os_error()),
            pid => Ok(Handle::new(pid)),
        }
    });
    Ok((forked?, reader))
}

fn pipe() -> io::Result<(File, File)> {
    let mut ends = [0; 2];
    // SAFETY: the array has room for both descriptors, which are new and so have no other owner.
    unsafe {
        if libc::pipe2(ends.as_mut_ptr(), libc::O_CLOEXEC) != 0 {
            return Err(io::Error::last_os_error());
        }
        Ok((File::from_raw_fd(ends[0]), File::from_raw_fd(ends[1])))
    }
}
