//! Shares work among the cores. No thread outlives it, because a pool would be lost in a fork.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Barrier, OnceLock};
use std::thread::{self, Scope, ScopedJoinHandle};

/// Each thread gets an arena of its own from glibc, which stays in the app's process.
const MAX_THREADS: usize = 4;

static AROUND_START: OnceLock<fn(&mut dyn FnMut())> = OnceLock::new();

/// Every thread is started inside `around`, which can give it a mask of signals, or not start it.
pub fn start_threads_within(around: fn(&mut dyn FnMut())) {
    AROUND_START.get_or_init(|| around);
}

/// What `work` makes of each part, in their order. The calling thread works too, and alone if no other can start.
pub fn in_parallel<P: Sync, T: Send>(parts: &[P], work: impl Fn(&P) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        indexes.map_while(|index| Some((index, work(parts.get(index)?)))).collect::<Vec<_>>()
    };
    let (mut done, theirs) = with_helpers(parts.len().saturating_sub(1), take_turns, take_turns);
    done.extend(theirs.into_iter().flatten());
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}

/// Runs two jobs at once, or in turn if no thread can start. Give the one with many small allocations as `here`.
pub fn side_by_side<A, B: Send>(here: impl FnOnce() -> A, beside: impl Fn() -> B + Sync) -> (A, B) {
    let (ours, mut theirs) = with_helpers(1, here, &beside);
    (ours, theirs.pop().unwrap_or_else(beside))
}

/// Runs `here`, and meanwhile `help` on each of up to `most` other threads. There may be none.
pub fn with_helpers<A, B: Send>(most: usize, here: impl FnOnce() -> A, help: impl Fn() -> B + Sync) -> (A, Vec<B>) {
    let most = if most > 0 { most.min(most_helpers()) } else { 0 };
    thread::scope(|scope| {
        let helpers: Vec<_> = (0..most).map_while(|_| start(scope, &help)).collect();
        let ours = here();
        (ours, helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))).collect())
    })
}

/// How many threads may work beside the calling one.
pub fn most_helpers() -> usize {
    thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS) - 1
}

/// It waits until the thread runs. glibc ends the process if that finds no memory, which the caller could use up.
fn start<'scope, T: Send + 'scope>(
    scope: &'scope Scope<'scope, '_>,
    work: &'scope (impl Fn() -> T + Sync),
) -> Option<ScopedJoinHandle<'scope, T>> {
    let (mut helper, running) = (None, Arc::new(Barrier::new(2)));
    let mut spawn = || {
        let running = running.clone();
        let run = move || {
            running.wait();
            work()
        };
        helper = thread::Builder::new().name("heapscope".into()).spawn_scoped(scope, run).ok();
    };
    match AROUND_START.get() {
        Some(around) => around(&mut spawn),
        None => spawn(),
    }
    helper.inspect(|_| _ = running.wait())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_part_is_worked_on_once_and_keeps_its_place() {
        let (parts, calls) = (Vec::from_iter(0..1000), AtomicUsize::new(0));
        let squares = in_parallel(&parts, |part| {
            calls.fetch_add(1, Relaxed);
            part * part
        });
        assert!(squares.into_iter().eq((0..1000).map(|part| part * part)));
        assert_eq!(calls.into_inner(), 1000);
    }
}
