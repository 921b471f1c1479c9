//! Tells threads apart, in any hook.

#[inline(always)]
pub fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}
