//! Makes the copy, and cuts it off from all that it shares with the app.

use crate::vm::base::allocator::pool;
use crate::vm::process::os::thread_id;
use std::ffi::{c_int, c_uint};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::time::Duration;
use std::{io, mem, process, ptr};

const FAILED: c_int = 1;

static FIRST_CALL: OnceLock<extern "C" fn()> = OnceLock::new();

/// A copy runs no fork handler, so it calls this instead, before it allocates. There is room for one function, which
/// may only use atomics.
pub fn call_in_each_copy(call: extern "C" fn()) {
    FIRST_CALL.get_or_init(|| call);
}

/// Gives the copy's pid. `work` says whether it succeeded.
///
/// # Safety
/// As for `ProcessCopy::start`, and all signals are blocked.
pub unsafe fn copy(kept: Option<c_int>, time_limit: Duration, work: impl FnOnce() -> bool) -> io::Result<libc::pid_t> {
    let (parent, thread) = (process::id(), thread_id());
    // SAFETY: with no flag and no stack it is a `fork`, but for the exit signal. The copy never returns, and `_exit`
    // runs no exit handler and flushes nothing.
    unsafe {
        match libc::syscall(libc::SYS_clone, 0_usize, 0_usize, 0_usize, 0_usize, 0_usize) {
            -1 => Err(io::Error::last_os_error()),
            0 => {
                let succeeded = catch_unwind(AssertUnwindSafe(|| {
                    if cfg!(target_env = "musl") {
                        disown(thread);
                    }
                    FIRST_CALL.get().inspect(|call| call());
                    pool::open();
                    close_all_but(kept);
                    reset_signals();
                    become_expendable(parent, time_limit);
                    work()
                }));
                libc::_exit(if succeeded.is_ok_and(|it| it) { 0 } else { FAILED })
            }
            pid => Ok(pid as libc::pid_t),
        }
    }
}

/// musl sends the signal of `abort` to the id in its record of the thread, which is still the app's thread's.
unsafe fn disown(app_thread: c_int) {
    /// The id lies among these on every processor, and the record is longer.
    const FIELDS: usize = 16;
    // SAFETY: a `pthread_t` of musl's is the address of that record, and the copy has no other thread.
    let fields = unsafe { &mut *(libc::pthread_self() as *mut [c_int; FIELDS]) };
    fields.iter_mut().filter(|field| **field == app_thread).for_each(|field| *field = thread_id());
}

/// A peer of the app's must see its connection end when the app closes it.
unsafe fn close_all_but(kept: Option<c_int>) {
    // SAFETY: nothing in the copy uses another descriptor.
    unsafe {
        let close_range = |first: c_uint, last: c_uint| libc::syscall(libc::SYS_close_range, first, last, 0) == 0;
        let is_done = match kept.map(|kept| kept as c_uint) {
            Some(kept) => (kept == 0 || close_range(0, kept - 1)) && close_range(kept + 1, c_uint::MAX),
            None => close_range(0, c_uint::MAX),
        };
        if is_done {
            return;
        }
        // Linux before 5.9. The limit can be a billion, so the list is asked for first.
        let listed = std::fs::read_dir("/proc/self/fd")
            .map(|entries| entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).max());
        let last = listed.ok().flatten().unwrap_or_else(|| libc::sysconf(libc::_SC_OPEN_MAX) as c_int);
        for descriptor in (0..=last).filter(|&descriptor| Some(descriptor) != kept) {
            libc::close(descriptor);
        }
    }
}

/// Ruby's handlers would swallow SIGTERM, and turn a fault into an exception.
unsafe fn reset_signals() {
    // SAFETY: the default action needs no handler, and a signal set is plain data.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
}

/// It dies with its parent, after its time, and first when memory runs out. It leaves no core, which would hold values.
unsafe fn become_expendable(parent: u32, time_limit: Duration) {
    // SAFETY: each call sets an attribute of this process, from constants.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if libc::getppid() as u32 != parent {
            libc::_exit(FAILED);
        }
        // The parent enforces the limit. This is for a parent that is stopped.
        libc::alarm(time_limit.as_secs() as c_uint + 2);
        libc::prctl(libc::PR_SET_NAME, c"heapscope".as_ptr());
        // Without /proc the capture is still worth making.
        let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
        // Linux ignores a limit of 0 when cores go to a program, and takes 1 to mean none. A hard limit of 0 forbids
        // that. The other way gives the copy's files in /proc to root, so it comes last.
        if libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 1, rlim_max: 1 }) != 0 {
            libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        }
    }
}
