//! Captures the object graph: a step that may call Ruby, then a walk that does not.

use super::pause::Pause;
use super::prepare::{CaptureRequest, Prepared};
use super::references::without_panic;
use super::walk::{Capture, graph};
use crate::vm::base::errors::core_error;
use crate::vm::process::memory::Gauge;
use heapscope_core::with_helpers;
use magnus::{Error, Ruby};
use std::sync::Mutex;

/// What the roots reach now. It runs no GC and no code of the application's.
pub fn capture(ruby: &Ruby, request: &CaptureRequest) -> Result<Capture, Error> {
    capture_then(ruby, request, |capture| capture)
}

/// Calls `then` while the GC is still off, so the addresses hold for as long as it calls no Ruby method.
pub fn capture_then<T>(ruby: &Ruby, request: &CaptureRequest, then: impl FnOnce(Capture) -> T) -> Result<T, Error> {
    capture_beside(ruby, request, None, then)
}

/// Also runs `job` on another core, if there is one. Its thread lives only during the walk: after the process's memory
/// has been read, and while no Ruby code runs that could fork.
pub fn capture_beside<T>(
    ruby: &Ruby,
    request: &CaptureRequest,
    job: Option<&mut (dyn FnMut() -> heapscope_core::Result<()> + Send)>,
    then: impl FnOnce(Capture) -> T,
) -> Result<T, Error> {
    let prepared = Prepared::new(ruby, request)?;
    let pause = Pause::begin(ruby);
    let reading = request.with_usage.then(|| Gauge::read(ruby)).flatten().map(Gauge::with_allocator);
    let objects = request.with_helper.then(|| ruby.gc_stat("heap_live_slots").ok()).flatten();
    let walk = || pause.run(ruby, || graph(&pause, &prepared, request.caps, reading, objects));
    let (helpers, job) = (job.iter().len(), Mutex::new(job));
    let help = || job.lock().ok().and_then(|mut job| job.take()).map_or(Ok(()), without_panic);
    let (capture, mut helped) = with_helpers(helpers, walk, help);
    // A stale pointer to the Array on this stack must not keep the roots alive.
    prepared.values.clear()?;
    helped.pop().transpose().map_err(|cause| core_error(ruby, cause))?;
    Ok(then(capture?))
}
