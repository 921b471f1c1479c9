//! Tells when a thread is made and when one takes the GVL, and runs a job at Ruby's next safe point. It needs Ruby 3.3.
//!
//! Ruby 3.1 has no such events, and Ruby 3.2 does not say which thread made a new one.

pub(super) use ruby::{ask_for_job, subscribe};

#[cfg_attr(not(ruby_gte_3_3), expect(dead_code))]
pub(super) enum ThreadEvent {
    /// The calling thread has made this one.
    Made(rb_sys::VALUE),
    /// The calling thread has just taken its Ractor's GVL, though Ruby does not say so yet. It holds the scheduler's
    /// lock, so it must not allocate from Ruby, or wait for another Ruby thread.
    Resumed,
}

pub(super) trait Subscriber {
    /// The threads of every Ractor call it.
    fn on(event: ThreadEvent);

    fn job(ruby: &magnus::Ruby);
}

#[cfg(ruby_gte_3_3)]
mod ruby {
    use super::{Subscriber, ThreadEvent};
    use magnus::Ruby;
    use rb_sys::{VALUE, rb_event_flag_t};
    use std::ffi::{c_uint, c_void};
    use std::panic::catch_unwind;
    use std::ptr::null_mut;
    use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

    const STARTED: rb_event_flag_t = 1 << 0;
    const RESUMED: rb_event_flag_t = 1 << 2;
    const NO_JOB: c_uint = c_uint::MAX;

    static JOB: AtomicU32 = AtomicU32::new(NO_JOB);

    /// The event's data begins with its thread.
    type Callback = unsafe extern "C" fn(rb_event_flag_t, *const VALUE, *mut c_void);

    unsafe extern "C" {
        fn rb_internal_thread_add_event_hook(callback: Callback, events: u32, data: *mut c_void) -> *mut c_void;
        fn rb_postponed_job_preregister(flags: c_uint, job: extern "C" fn(*mut c_void), data: *mut c_void) -> c_uint;
        fn rb_postponed_job_trigger(handle: c_uint);
    }

    /// Call it once. The hook stays for good: taking one out needs a lock that a fork can leave held.
    pub fn subscribe<S: Subscriber>(_: &Ruby) -> bool {
        // SAFETY: the GVL is held, and both functions have the types that Ruby calls them by.
        unsafe {
            JOB.store(rb_postponed_job_preregister(0, job::<S>, null_mut()), Relaxed);
            JOB.load(Relaxed) != NO_JOB
                && !rb_internal_thread_add_event_hook(on_event::<S>, STARTED | RESUMED, null_mut()).is_null()
        }
    }

    /// # Safety
    /// The calling thread holds the GVL. It may be in the GC, or in a thread's event.
    pub unsafe fn ask_for_job() {
        let job = JOB.load(Relaxed);
        if job != NO_JOB {
            // SAFETY: Ruby gave the handle, and the call only sets a bit in its table and one in the running fiber.
            unsafe { rb_postponed_job_trigger(job) }
        }
    }

    unsafe extern "C" fn on_event<S: Subscriber>(flag: rb_event_flag_t, data: *const VALUE, _: *mut c_void) {
        // SAFETY: Ruby passes the event's data.
        let event = if flag == STARTED { ThreadEvent::Made(unsafe { *data }) } else { ThreadEvent::Resumed };
        // A panic must not cross into the VM. The objects so far then go to whoever is counted next.
        let _ = catch_unwind(|| S::on(event));
    }

    extern "C" fn job<S: Subscriber>(_: *mut c_void) {
        // SAFETY: Ruby runs a postponed job on one of its threads, with the GVL and outside the GC.
        let _ = catch_unwind(|| S::job(&unsafe { Ruby::get_unchecked() }));
    }
}

#[cfg(not(ruby_gte_3_3))]
mod ruby {
    pub fn subscribe<S: super::Subscriber>(_: &magnus::Ruby) -> bool {
        let _ = (S::on, S::job);
        false
    }

    /// # Safety
    /// It has no precondition here.
    pub unsafe fn ask_for_job() {}
}
