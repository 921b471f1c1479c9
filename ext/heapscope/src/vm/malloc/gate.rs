//! Decides whether a hook may work now. It may not inside heapscope's own work on the same thread, nor on a stack that
//! is nearly full, nor while a thread forks: the child would have a lock, and not the thread that holds it.
//!
//! The threads at work are in a table, and not in thread-local storage, whose first use calls the loader and `malloc`.

use super::bounded_wait::{self, BoundedWait};
use super::stack_space;
use super::thread::this_thread;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// Each has a thread that is at work, or 0. They are taken from the front.
static SEATS: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];
/// No later seat has ever been taken.
static SEATS_USED: AtomicUsize = AtomicUsize::new(0);
static FORKS: AtomicUsize = AtomicUsize::new(0);

/// While a thread has one, the hooks only pass its calls on. Those come from the allocator, or from a signal handler.
pub struct Seat(&'static AtomicUsize);

impl Seat {
    /// `None` if the thread has one already, or none is free.
    pub fn take() -> Option<Self> {
        let thread = this_thread() as usize;
        if seated().any(|it| it == thread) {
            return None;
        }
        SEATS.iter().enumerate().find_map(|(index, seat)| {
            SEATS_USED.fetch_max(index + 1, SeqCst);
            seat.compare_exchange(0, thread, SeqCst, SeqCst).ok().map(|_| Self(seat))
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.0.store(0, SeqCst);
    }
}

fn seated() -> impl Iterator<Item = usize> {
    SEATS.iter().take(SEATS_USED.load(SeqCst)).map(|seat| seat.load(SeqCst)).filter(|&thread| thread != 0)
}

/// Gives whether forks are watched. The C library has no way to take the handlers out again.
/// `in_child` may only use atomics, and must call [`reset_in_child`].
pub fn watch_forks(in_child: extern "C" fn()) -> bool {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        // A signal handler may fork on a thread that is at work.
        let is_alone = || seated().all(|thread| thread == this_thread() as usize).then_some(());
        // Each fork waits afresh. A child that inherits the unwinder's lock would hang as it loads a library.
        BoundedWait::new().wait(bounded_wait::FOR_WATCH, is_alone);
    }
    extern "C" fn in_parent() {
        FORKS.fetch_sub(1, SeqCst);
    }
    static IS_WATCHING: OnceLock<bool> = OnceLock::new();
    // SAFETY: the handlers only use atomics and the clock.
    *IS_WATCHING.get_or_init(|| unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } == 0)
}

/// Forgets the threads that a new copy of the process does not have. It only stores to atomics.
pub fn reset_in_child() {
    SEATS.iter().chain([&FORKS]).for_each(|it| it.store(0, SeqCst));
}

/// Does a hook's work, if it may. The hook's caller gets no panic, and finds `errno` as it was.
#[inline(always)]
pub fn pass(work: impl FnOnce(&Seat) -> Option<()>) -> Option<()> {
    // SAFETY: every thread has an `errno`, which lives as long as it does.
    let (errno, before) = unsafe { (libc::__errno_location(), *libc::__errno_location()) };
    // The first look keeps new threads off the seats that a fork waits for. The second is the one that it relies on.
    let is_open = || FORKS.load(SeqCst) == 0;
    let outcome = match (is_open() && stack_space::is_enough()).then(Seat::take).flatten() {
        Some(seat) if is_open() => catch_unwind(AssertUnwindSafe(|| work(&seat))).unwrap_or(None),
        _ => None,
    };
    // SAFETY: as above.
    unsafe { *errno = before };
    outcome
}
