//! A thread that works for requests, and the one that it works for now.

use super::fiber_id::FiberId;
use super::fibers::Wake;
use super::strand::Strand;
use crate::vm::process::os::touched_here;
use heapscope_core::trace::Name;
use rb_sys::VALUE;
use rb_sys::ruby_value_type::{RUBY_T_CLASS, RUBY_T_DATA};
use std::rc::Rc;

pub(super) struct Help {
    pub request: u64,
    pub within: Vec<Name>,
    /// `None` until the thread is seen running.
    pub strand: Option<Rc<Strand>>,
    /// The kernel's id of the thread, from then on.
    pub native: u32,
}

#[derive(Default)]
pub(super) struct Worker {
    pub thread: VALUE,
    /// The fiber that was last seen running, where switches are polled.
    pub fiber: Option<FiberId>,
    pub current: Option<Rc<Strand>>,
    /// The running fiber only works for `current`, and is not the one that began it.
    pub is_helping: bool,
    /// How many requests are open on its fibers.
    pub requests: usize,
    /// The request that it works for when it has none of its own.
    pub help: Option<Help>,
    /// What the thread had touched when `current` was last given its part.
    pub touched: u64,
}

impl Worker {
    /// `own` is the waking fiber's own request, if it has one. A request's own fiber that gives control back is
    /// pausing, and whoever ran it does not work for it.
    pub fn switch(&mut self, wake: Wake, own: Option<Rc<Strand>>) {
        let goes_on = wake == Wake::Resumed || (wake == Wake::ReturnedTo && self.is_helping);
        self.is_helping = own.is_none();
        let next = own.or_else(|| self.current.clone().filter(|_| goes_on)).or_else(|| self.helping());
        if next.as_ref().map(Rc::as_ptr) != self.current.as_ref().map(Rc::as_ptr) {
            self.turn_to(next, Some(touched_here()));
        }
    }

    /// The pages that the thread has touched since the last turn go to the strand that had it. Only the thread itself
    /// may turn to a strand, but any may turn it to none.
    pub fn turn_to(&mut self, next: Option<Rc<Strand>>, touched: Option<u64>) {
        let before = std::mem::replace(&mut self.current, next);
        let since = touched.map_or(0, |now| now.saturating_sub(std::mem::replace(&mut self.touched, now)));
        if let Some(before) = before {
            before.touched.set(before.touched.get() + since);
            before.run_here(false);
        }
        self.current.iter().for_each(|current| current.run_here(true));
    }

    pub fn helping(&self) -> Option<Rc<Strand>> {
        self.help.as_ref()?.strand.clone()
    }

    pub fn is_idle(&self) -> bool {
        self.requests == 0 && self.help.is_none()
    }
}

/// # Safety
/// The calling thread is in the allocation hook for `object`.
#[inline(always)]
pub(super) unsafe fn is_thread(object: VALUE) -> bool {
    // SAFETY: a new object has its flags and its class, which is live or 0. Two classes are compared without raising
    // or allocating.
    unsafe {
        rb_sys::RB_BUILTIN_TYPE(object) == RUBY_T_DATA && {
            let class = (*(object as *const rb_sys::RBasic)).klass;
            rb_sys::RB_TYPE(class) == RUBY_T_CLASS
                && rb_sys::rb_class_inherited_p(class, rb_sys::rb_cThread) == rb_sys::Qtrue as VALUE
        }
    }
}
