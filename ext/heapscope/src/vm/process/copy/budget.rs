//! Stops C code in a copy of the process once it has had too many of the app's pages copied.

use crate::vm::process::os::touched_by_process;
use rb_sys::{Qnil, VALUE};
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{mem, ptr};

/// Ruby's `TAG_THROW`. Any but an exception's would do, since it only leads to the `rb_protect` below.
const JUMP: c_int = 7;

static LIMIT: AtomicU64 = AtomicU64::new(0);

/// `None` if `work` was stopped. The kernel's clock ticks at least every 10 ms, and it is checked at each tick.
///
/// # Safety
/// This is a copy that was made with the GVL held. `work` holds nothing to drop, and may be left by a jump at any point,
/// so whatever lock it takes must not be needed afterwards.
pub unsafe fn within_budget<T>(bytes: u64, work: impl FnOnce() -> T) -> Option<T> {
    extern "C" fn check(_: c_int) {
        if touched_by_process() > LIMIT.load(Relaxed) {
            // SAFETY: the timer runs only under `rb_protect`, and the frames up to there hold nothing to drop.
            unsafe { rb_sys::rb_jump_tag(JUMP) };
        }
    }
    let tick = |micros| {
        let interval = libc::timeval { tv_sec: 0, tv_usec: micros };
        // SAFETY: the timer is plain data, and the old one is not asked for.
        unsafe {
            libc::setitimer(
                libc::ITIMER_PROF,
                &libc::itimerval { it_interval: interval, it_value: interval },
                ptr::null_mut(),
            )
        };
    };
    LIMIT.store(touched_by_process() + bytes, Relaxed);
    let mut outcome = None;
    mem::forget(magnus::rb_sys::protect(|| {
        // SAFETY: the handler makes one system call, or jumps. After a jump, its signal stays blocked.
        unsafe { libc::signal(libc::SIGPROF, check as *const () as libc::sighandler_t) };
        tick(1000);
        let done = work();
        tick(0);
        outcome = Some(done);
        Qnil as VALUE
    }));
    tick(0);
    outcome
}
