//! Waits for another thread, but never for long, and never twice for the same holdup.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::Duration;

/// For a call of the app's. A thread's work takes microseconds, unless it has lost its CPU or is in a signal handler.
pub const IN_HOOK: Duration = Duration::from_millis(100);
/// For starting, reading and ending a watch, which is lost if the wait fails, and for a fork.
pub const FOR_WATCH: Duration = Duration::from_millis(500);

const NOT_HELD_UP: u64 = u64::MAX;

/// The time, in nanoseconds, since which every attempt has failed.
pub struct BoundedWait(AtomicU64);

impl BoundedWait {
    pub const fn new() -> Self {
        Self(AtomicU64::new(NOT_HELD_UP))
    }

    /// Tries until `limit` has passed since the holdup began. It sleeps on no lock, and is no cancellation point.
    pub fn wait<T>(&self, limit: Duration, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
        let mut since = NOT_HELD_UP;
        loop {
            if let Some(outcome) = attempt() {
                self.0.store(NOT_HELD_UP, Relaxed);
                return Some(outcome);
            }
            let now = now();
            since = since.min(now).min(self.0.fetch_min(now, Relaxed));
            if now - since >= limit.as_nanos() as u64 {
                return None;
            }
            thread::yield_now();
        }
    }

    /// Nothing waits again until an attempt has succeeded.
    pub fn exhaust(&self) {
        self.0.store(0, Relaxed);
    }
}

fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it writes only `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
