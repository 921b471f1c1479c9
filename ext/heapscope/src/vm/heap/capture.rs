//! Captures the object graph: a step that may call Ruby, then a walk that does not.

use super::Caps;
use super::pause::Pause;
use super::prepare::Prepared;
use super::walk::walk;
use heapscope_core::heap::Heap;
use magnus::{Error, RArray, Ruby, Value};

/// Roots to add to the process's own. It must stay on the stack, where the GC sees the values and does not move them.
#[derive(Default)]
pub struct CaptureRequest {
    /// The Proc under test.
    pub block: Option<Value>,
    /// A list's elements and one object more. Each root is named by its position.
    pub given: Option<(RArray, Value)>,
    /// A walk that reaches one fails with `AnalysisLimitError`.
    pub caps: Caps,
}

pub struct Capture {
    pub heap: Heap,
    /// Where each node's object was, by its id. These are stale as soon as the GC can run.
    pub addresses: Vec<usize>,
}

/// What the roots reach now. It runs no GC and no code of the application's.
pub fn capture(ruby: &Ruby, request: &CaptureRequest) -> Result<Capture, Error> {
    capture_then(ruby, request, |capture| capture)
}

/// Calls `then` while the GC is still off, so the addresses hold for as long as it calls no Ruby method.
pub fn capture_then<T>(ruby: &Ruby, request: &CaptureRequest, then: impl FnOnce(Capture) -> T) -> Result<T, Error> {
    let prepared = Prepared::new(ruby, request)?;
    let pause = Pause::begin(ruby);
    let capture = pause.run(ruby, || walk(&pause, &prepared, request.caps));
    // A stale pointer to the Array on this stack must not keep the roots alive.
    prepared.values.clear()?;
    Ok(then(capture?))
}
