//! Tells whether the list of libraries can be read in this process.
//!
//! glibc's `fork` does not reset that list's lock. If another thread had it, as an unwinder may, then every
//! `dl_iterate_phdr` in the child waits for ever. That call has no time limit, so a thread of its own makes the first.

use super::bounded_wait::{self, BoundedWait};
use crate::vm::base::signals::without_signals;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{mem, process, ptr};

/// The last process to start such a thread, and the last in which it got the lock.
static ASKED_IN: AtomicU32 = AtomicU32::new(0);
static FREE_IN: AtomicU32 = AtomicU32::new(0);

/// Only a process's first call waits. A thread that gets the lock later than that still changes the answer.
pub fn can_be_had() -> bool {
    let pid = process::id();
    let is_free = || FREE_IN.load(Relaxed) == pid;
    if ASKED_IN.swap(pid, Relaxed) != pid {
        // SAFETY: the thread takes no data. It is joined or detached once, and only if it was started.
        unsafe {
            let mut thread = mem::zeroed();
            // Rust's own threads call `malloc`, for which glibc would make another arena.
            if without_signals(|| libc::pthread_create(&raw mut thread, ptr::null(), ask, ptr::null_mut())) != 0 {
                ASKED_IN.store(0, Relaxed);
            } else if BoundedWait::new().wait(bounded_wait::FOR_WATCH, || is_free().then_some(())).is_some() {
                libc::pthread_join(thread, ptr::null_mut());
            } else {
                libc::pthread_detach(thread);
            }
        }
    }
    is_free()
}

extern "C" fn ask(_: *mut c_void) -> *mut c_void {
    extern "C" fn stop(_: *mut libc::dl_phdr_info, _: usize, _: *mut c_void) -> c_int {
        1
    }
    // SAFETY: the callback reads nothing.
    unsafe { libc::dl_iterate_phdr(Some(stop), ptr::null_mut()) };
    FREE_IN.store(process::id(), Relaxed);
    ptr::null_mut()
}
