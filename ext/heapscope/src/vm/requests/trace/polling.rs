//! Finds fiber switches without a hook.
//!
//! On Ruby 3.1, a hook on any event that a TracePoint has makes YJIT drop its code, and it never compiles a method
//! twice. So there, each allocation asks which fiber is running.

use super::active::Active;
use super::fiber_id::FiberId;
use super::fibers::{Wake, Worker, starts_in_c};
use crate::vm::heap::running_fiber;
use rustc_hash::FxHashMap;
use std::rc::Rc;

impl Worker {
    /// Follows a switch since the last call. How a fiber woke is unknown, so only an Enumerator's counts as resumed.
    ///
    /// # Safety
    /// The calling thread is this worker's, and holds the GVL.
    #[inline(always)]
    pub unsafe fn poll(&mut self, traces: &FxHashMap<u64, Rc<Active>>) {
        if !cfg!(ruby_gte_3_2) && self.fiber.is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.follow_fiber(traces) }
        }
    }

    #[inline(never)]
    unsafe fn follow_fiber(&mut self, traces: &FxHashMap<u64, Rc<Active>>) {
        // SAFETY: the caller's promise.
        let fiber = unsafe { running_fiber() }.map(FiberId);
        if fiber != self.fiber {
            let own = traces.values().find(|active| active.fiber == fiber && active.owner.strong_count() > 0);
            // SAFETY: the GVL is held.
            let wake = if own.is_none() && unsafe { starts_in_c() } { Wake::Resumed } else { Wake::Transferred };
            self.switch(wake, own.cloned().map(Some));
            self.fiber = fiber;
        }
    }
}
