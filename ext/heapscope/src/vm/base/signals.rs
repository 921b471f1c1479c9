//! Keeps the app's signals out of a new thread or process, which inherits its creator's mask.

use std::{mem, ptr};

/// Blocks every signal in this thread while `work` runs.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: the signal sets are plain data, and this thread's mask is put back.
    unsafe {
        let (mut all, mut before) = (mem::zeroed(), mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        let outcome = work();
        libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
        outcome
    }
}
