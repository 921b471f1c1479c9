//! Tells what the calling thread may do in the VM.

use std::ffi::c_int;

unsafe extern "C" {
    fn ruby_thread_has_gvl_p() -> c_int;
}

/// Whether this thread may call into the VM, and is not inside the collector.
pub fn in_mutator() -> bool {
    // SAFETY: it is asked only with the GVL.
    has_gvl() && unsafe { rb_sys::rb_during_gc() } == 0
}

/// Ruby pins a living Thread, so its address stands for it. A native thread-local would be wrong with M:N threads.
/// Call it only on one of Ruby's threads.
#[inline]
pub fn current_thread() -> rb_sys::VALUE {
    // SAFETY: it reads a field of the running thread.
    unsafe { rb_sys::rb_thread_current() }
}

pub fn has_gvl() -> bool {
    // SAFETY: any thread may ask.
    unsafe { ruby_thread_has_gvl_p() != 0 }
}
