//! Keeps a `fork` from happening while a hook is at work. The child would have the table's lock, or the loader's, and
//! not the thread that holds it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

/// No hook takes this long, unless it is on the waiting thread itself, under a signal handler.
const PATIENCE: Duration = Duration::from_secs(1);

static AT_WORK: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// Gives whether forks are watched. The C library has no way to take the handlers out again.
pub fn watch_forks() -> bool {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        wait_for(|| (AT_WORK.load(SeqCst) == 0).then_some(()));
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    extern "C" fn in_child() {
        [&FORKS, &AT_WORK, &super::stack::STARTING].into_iter().for_each(|count| count.store(0, SeqCst));
        super::watches::turn_off();
    }
    static IS_WATCHING: OnceLock<bool> = OnceLock::new();
    // SAFETY: the handlers only use atomics and the clock.
    *IS_WATCHING.get_or_init(|| unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } == 0)
}

/// Does a hook's work, unless a thread is forking. The hook's caller gets no panic, and finds `errno` as it was.
pub fn pass(work: impl FnOnce() -> Option<()>) {
    AT_WORK.fetch_add(1, SeqCst);
    if FORKS.load(SeqCst) == 0 {
        // SAFETY: every thread has an `errno`, which lives as long as it does.
        unsafe {
            let errno = *libc::__errno_location();
            drop(catch_unwind(AssertUnwindSafe(work)));
            *libc::__errno_location() = errno;
        }
    }
    AT_WORK.fetch_sub(1, SeqCst);
}

/// Tries again and again, for a time. It never sleeps on a lock, so it cannot hang a `malloc`. Once it has given up, it
/// never waits again: a hook that Ruby left by a jump would otherwise stall every request.
pub fn wait_for<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    static HAS_GIVEN_UP: AtomicBool = AtomicBool::new(false);
    let mut since = None;
    loop {
        let outcome = attempt();
        if outcome.is_some() || HAS_GIVEN_UP.load(SeqCst) {
            return outcome;
        }
        HAS_GIVEN_UP.fetch_or(since.get_or_insert_with(Instant::now).elapsed() > PATIENCE, SeqCst);
        thread::yield_now();
    }
}
