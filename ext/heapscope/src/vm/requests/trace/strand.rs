//! One line of work for a request, traced or not: that of its own fiber, or of a thread that helps it.

use super::active::Active;
use super::fiber_id::FiberId;
use heapscope_core::trace::{Causes, Name};
use rb_sys::VALUE;
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Weak;

/// The open requests' own strands, by their numbers.
pub(super) type Requests = FxHashMap<u64, Rc<Strand>>;

#[derive(Default)]
pub(super) struct Strand {
    pub request: u64,
    /// It dies with a fiber that is dropped in the middle of the request, and so never ends it.
    pub owner: Weak<()>,
    /// `None` while a request's body waits to be read.
    pub thread: Cell<Option<VALUE>>,
    /// Only where switches are polled.
    pub fiber: Cell<Option<FiberId>>,
    /// The bytes of the pages that were first touched while it ran.
    pub touched: Cell<u64>,
    /// Those that the request started, on any of its threads. A helping thread's own stay empty.
    pub collections: RefCell<Causes>,
    pub trace: Option<Active>,
    /// For a helping thread, the request's spans that were open as it was started.
    pub within: Vec<Name>,
}

impl Strand {
    /// Says whether the calling thread works for it from now on.
    pub fn run_here(&self, is_running: bool) {
        self.trace.iter().for_each(|trace| trace.run_here(is_running));
    }

    /// Adds the work of a helping thread, which is over.
    pub fn take_in(&self, helper: &Self) {
        self.touched.set(self.touched.get() + helper.touched.get());
        if let Some((trace, other)) = self.trace.as_ref().zip(helper.trace.as_ref()) {
            trace.take_in(other, &helper.within);
        }
    }
}
