//! Captures the heap in a copy of the process, so that the process pauses only for the fork. See `docs/vm.md`.

mod child;
mod relay;

use super::gc_stat::{allocated_objects, is_collecting};
use super::line_source::LineSource;
use super::pause::Pause;
use super::prepare::{CaptureRequest, Prepared};
use crate::vm::base::errors::error;
use crate::vm::base::gvl::without_gvl;
use crate::vm::process::copy::{Permit, ProcessCopy, Trouble, bytes_for_a_copy};
use crate::vm::process::memory::resources;
use crate::vm::process::memory::{Gauge, allocator_kind, sort_free_blocks};
use crate::vm::process::peer::{Job, Peer};
use child::{Answer, Task};
use heapscope_core::native::Memory;
use magnus::{Error, Ruby};
use relay::{Relay, Relayed};
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd};
use std::time::{Duration, Instant};

/// How long a busy process is given to finish a collection by itself.
const GC_PATIENCE: Duration = Duration::from_secs(2);
const GC_RETRY: Duration = Duration::from_millis(20);

/// A lock is seldom held at the moment of a fork, so a child that inherits one is replaced.
const MAX_FORKS: usize = 20;
/// Counting the allocator's bytes takes all of its locks, and may take long. After this many children, the parent does it.
const FORKS_THAT_COUNT: usize = 2;

const WITHOUT_FORK: &str = "--in-process captures without a fork, and pauses the process meanwhile";

/// Sends the job's answer to `peer`, and gives how long the process was paused and the parts of its RSS. The child is
/// gone when it returns. `close_window` is called once, with the GC off, and must call no Ruby method.
pub fn capture_forked<L: LineSource>(
    ruby: &Ruby,
    peer: &mut Peer,
    job: Job,
    request: &CaptureRequest,
    close_window: impl Fn() -> L,
) -> Result<(Duration, Option<Memory>), Error> {
    let (mut pause, resources) = (Duration::ZERO, without_gvl(ruby, |_| Ok(resources()))?);
    let (mut lines, allocator) = (None, allocator_kind());
    for attempt in 0..MAX_FORKS {
        let permit = without_gvl(ruby, |_| {
            sort_free_blocks(allocator);
            Ok(Permit::ask())
        })?;
        let permit =
            permit.map_err(|room| error(ruby, "CapabilityError", room.refusal("a child", bytes_for_a_copy())))?;
        let (started, mut prepared) = prepare_between_collections(ruby)?;
        prepared.origin.usage.resources = resources;
        prepared.folders.clone_from(&request.folders);
        prepared.origin.bounds.clone_from(&request.bounds);
        let still = Pause::begin(ruby);
        let lines = lines.get_or_insert_with(&close_window);
        lines.drop_stale_window(ruby);
        let task = Task { pause: &still, prepared: &prepared, lines, job, is_replacing: peer.has_begun() };
        let forked = fork(ruby, permit, task, peer.time_limit(), attempt < FORKS_THAT_COUNT);
        drop(still);
        pause += started.elapsed();
        prepared.values.clear()?;
        let (child, pipe) = forked
            .map_err(|cause| error(ruby, "CapabilityError", format!("cannot fork a child: {cause}; {WITHOUT_FORK}")))?;
        let mut relay = Relay::new(child, pipe, peer);
        match without_gvl(ruby, |cancel| relay.run(cancel))?.map_err(|cause| error(ruby, "SnapshotError", cause))? {
            Relayed::Answer(memory) => return Ok((pause, memory)),
            Relayed::Killed(Trouble::NoRoom(room)) => return Err(error(ruby, "CapabilityError", room.shortage())),
            Relayed::Killed(Trouble::Stuck) => {}
        }
    }
    let cause = format!("{MAX_FORKS} times, the child waited for a lock that another thread held at the fork");
    Err(error(ruby, "SnapshotError", format!("{cause}; {WITHOUT_FORK}")))
}

/// Turning the GC off finishes a collection that is under way, which would lengthen the pause, so this waits for one
/// to end. Only allocation advances it: in an idle process, or after [`GC_PATIENCE`], the pause does finish it.
fn prepare_between_collections(ruby: &Ruby) -> Result<(Instant, Prepared<'static>), Error> {
    let (deadline, mut is_idle) = (Instant::now() + GC_PATIENCE, false);
    loop {
        let started = Instant::now();
        let is_last_try = is_idle || started >= deadline;
        if is_last_try || !is_collecting(ruby)? {
            let prepared = Prepared::new(ruby, &CaptureRequest { with_work: true, ..CaptureRequest::default() })?;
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
fn fork(
    ruby: &Ruby,
    permit: Permit,
    task: Task<impl LineSource>,
    time_limit: Duration,
    child_counts: bool,
) -> io::Result<(ProcessCopy<Answer>, File)> {
    let ((reader, writer), gauge) = (pipe()?, Gauge::read(ruby));
    let counted = gauge.clone().filter(|_| !child_counts).map(Gauge::with_allocator);
    let work = || child::run(task, counted.or_else(|| gauge.map(Gauge::with_allocator)), child_counts, &writer);
    // SAFETY: the GVL is held and there is one Ractor, so no other thread is changing the heap.
    Ok((unsafe { ProcessCopy::start(permit, Some(writer.as_raw_fd()), time_limit, work) }?, reader))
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
