//! Finds fiber switches without a hook.
//!
//! On Ruby 3.1, a hook on any event that a TracePoint has makes YJIT drop its code, and it never compiles a method
//! twice. So there, each allocation asks which fiber is running.

use super::fiber_id::FiberId;
use super::fibers::{Wake, starts_in_c};
use super::strand::Requests;
use super::worker::Worker;
use crate::vm::heap::running_fiber;

impl Worker {
    /// Follows a switch since the last call. How a fiber woke is unknown, so only an Enumerator's counts as resumed.
    ///
    /// # Safety
    /// The calling thread is this worker's, and holds the GVL.
    #[inline(always)]
    pub unsafe fn poll(&mut self, requests: &Requests) {
        if !cfg!(ruby_gte_3_2) && self.fiber.is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.follow_fiber(requests) }
        }
    }

    #[inline(never)]
    unsafe fn follow_fiber(&mut self, requests: &Requests) {
        // SAFETY: the caller's promise.
        let fiber = unsafe { running_fiber() }.map(FiberId);
        if fiber != self.fiber {
            let own = requests
                .values()
                .find(|own| own.fiber.get() == fiber && own.thread.get().is_some() && own.owner.strong_count() > 0);
            // SAFETY: the GVL is held.
            let wake = if own.is_none() && unsafe { starts_in_c() } { Wake::Resumed } else { Wake::Transferred };
            self.switch(wake, own.cloned());
            self.fiber = fiber;
        }
    }
}
