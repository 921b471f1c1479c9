//! A traced request that is under way.

use super::polling::FiberId;
use heapscope_core::trace::Recording;
use std::cell::{Cell, RefCell};
use std::sync::Weak;
use std::time::Instant;

pub struct Active {
    pub(super) id: u64,
    /// The request's route, for the sampling interval.
    pub(super) key: u64,
    pub(super) thread: rb_sys::VALUE,
    /// Only where switches are polled.
    pub(super) fiber: Option<FiberId>,
    /// It dies with a fiber that is dropped in the middle of the request, and so never ends it.
    pub(super) owner: Weak<()>,
    pub(super) started: Instant,
    pub(super) recording: RefCell<Recording>,
    pub(super) allocations: Cell<u64>,
    /// The hook has been on since the request began.
    pub(super) counted: Cell<bool>,
    /// The allocation that is sampled next, and how many it stands for.
    pub(super) next_sample: Cell<(u64, u64)>,
    pub(super) spans: Cell<u64>,
    /// While it is set, what is allocated is heapscope's own.
    pub muted: Cell<bool>,
}

impl Active {
    /// Gives the token for `leave`. Without one from the caller it is new, and odd.
    pub fn enter(&self, name: &str, token: Option<u64>) -> u64 {
        self.spans.set(self.spans.get() + 1);
        let token = token.unwrap_or(self.spans.get() * 2 + 1);
        self.recording.borrow_mut().enter(name, token, self.nanos(), self.allocations.get());
        token
    }

    pub fn leave(&self, token: u64) {
        self.recording.borrow_mut().leave(token, self.nanos(), self.allocations.get());
    }

    fn nanos(&self) -> u64 {
        self.started.elapsed().as_nanos() as u64
    }
}
