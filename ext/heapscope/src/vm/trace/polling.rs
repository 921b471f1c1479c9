//! Finds fiber switches without a hook.
//!
//! On Ruby 3.1, a hook on any event that a TracePoint has makes YJIT drop its code, and it never compiles a method
//! twice. So there, each allocation asks which fiber is running.

use super::active::Active;
use super::fibers::{Wake, Worker, starts_in_c};
use crate::vm::heap::running_fiber;
use magnus::{Error, Module, Ruby};
use std::rc::Rc;
use std::sync::OnceLock;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct FiberId(usize);

impl FiberId {
    /// The running fiber, if this process needs polling.
    pub fn where_polled(ruby: &Ruby) -> Result<Option<Self>, Error> {
        if cfg!(ruby_gte_3_2) || !has_yjit(ruby)? {
            return Ok(None);
        }
        // SAFETY: a `Ruby` exists only with the GVL.
        Ok(unsafe { running_fiber() }.map(Self))
    }
}

/// Why adding even an allocation hook would cost the process its compiled code, if it would. Ruby 3.1 drops that at each
/// change to a list of hooks that has a TracePoint in it.
pub fn jit_hazard(ruby: &Ruby) -> Result<Option<String>, Error> {
    let is_at_risk = has_costly_trace_point(ruby) && has_yjit(ruby)?;
    Ok(is_at_risk.then(|| "a TracePoint is on, and another hook would make Ruby 3.1 drop YJIT's code".into()))
}

#[cfg(ruby_lt_3_2)]
fn has_costly_trace_point(_: &Ruby) -> bool {
    unsafe extern "C" {
        static mut ruby_vm_event_flags: rb_sys::rb_event_flag_t;
    }
    // SAFETY: Ruby changes it only with the GVL, which a `Ruby` stands for.
    unsafe { ruby_vm_event_flags & rb_sys::RUBY_EVENT_TRACEPOINT_ALL != 0 }
}

#[cfg(ruby_gte_3_2)]
fn has_costly_trace_point(_: &Ruby) -> bool {
    false
}

/// Ruby 3.1 cannot turn YJIT on later, so it is asked once.
fn has_yjit(ruby: &Ruby) -> Result<bool, Error> {
    static HAS_YJIT: OnceLock<bool> = OnceLock::new();
    if let Some(&known) = HAS_YJIT.get() {
        return Ok(known);
    }
    let description: String = ruby.class_object().const_get("RUBY_DESCRIPTION")?;
    Ok(*HAS_YJIT.get_or_init(|| description.contains("+YJIT")))
}

impl Worker {
    /// Follows a switch since the last call. How a fiber woke is unknown, so only an Enumerator's counts as resumed.
    ///
    /// # Safety
    /// The calling thread is this worker's, and holds the GVL.
    #[inline(always)]
    pub unsafe fn poll<'a>(&mut self, traces: impl Iterator<Item = &'a Rc<Active>>) {
        if !cfg!(ruby_gte_3_2) && self.fiber.is_some() {
            // SAFETY: the caller's promise.
            unsafe { self.follow_fiber(traces) }
        }
    }

    #[inline(never)]
    unsafe fn follow_fiber<'a>(&mut self, mut traces: impl Iterator<Item = &'a Rc<Active>>) {
        // SAFETY: the caller's promise.
        let fiber = unsafe { running_fiber() }.map(FiberId);
        if fiber != self.fiber {
            let own = traces.find(|active| active.fiber == fiber && active.owner.strong_count() > 0);
            // SAFETY: the GVL is held.
            let wake = if own.is_none() && unsafe { starts_in_c() } { Wake::Resumed } else { Wake::Transferred };
            self.switch(wake, own.cloned().map(Some));
            self.fiber = fiber;
        }
    }
}
