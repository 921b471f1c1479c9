//! Captures the object graph: a step that may call Ruby, then a walk that does not.

use super::pause::Pause;
use super::prepare::{CaptureRequest, Prepared};
use super::walk::{Capture, graph};
use crate::vm::process::memory::Gauge;
use magnus::{Error, Ruby};

/// What the roots reach now. It runs no GC and no code of the application's.
pub fn capture(ruby: &Ruby, request: &CaptureRequest) -> Result<Capture, Error> {
    capture_then(ruby, request, |capture| capture)
}

/// Calls `then` while the GC is still off, so the addresses hold for as long as it calls no Ruby method.
pub fn capture_then<T>(ruby: &Ruby, request: &CaptureRequest, then: impl FnOnce(Capture) -> T) -> Result<T, Error> {
    let prepared = Prepared::new(ruby, request)?;
    let pause = Pause::begin(ruby);
    let reading = request.with_usage.then(|| Gauge::read(ruby)).flatten().map(Gauge::with_allocator);
    let objects = request.with_helper.then(|| ruby.gc_stat("heap_live_slots").ok()).flatten();
    let capture = pause.run(ruby, || graph(&pause, &prepared, request.caps, reading, objects));
    // A stale pointer to the Array on this stack must not keep the roots alive.
    prepared.values.clear()?;
    Ok(then(capture?))
}
