//! Shares work among the cores. No thread outlives it, because a pool would be lost in a fork.

use super::signals::without_signals;
use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

/// Each thread gets an arena of its own from glibc, which stays in the app's process.
const MAX_THREADS: usize = 4;

/// What `work` makes of each part, in their order. The calling thread works too, and alone if no other can start.
pub fn in_parallel<P: Sync, T: Send>(parts: &[P], work: impl Fn(&P) -> T + Sync) -> Vec<T> {
    let next = AtomicUsize::new(0);
    let take_turns = || {
        let indexes = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        indexes.map_while(|index| Some((index, work(parts.get(index)?)))).collect::<Vec<_>>()
    };
    let cores = if parts.len() > 1 { thread::available_parallelism().map_or(1, usize::from) } else { 1 };
    let mut done = thread::scope(|scope| {
        let start =
            |_| without_signals(|| thread::Builder::new().name("heapscope".into()).spawn_scoped(scope, take_turns));
        let helpers: Vec<_> = (1..cores.min(MAX_THREADS).min(parts.len())).map(start).filter_map(Result::ok).collect();
        let mut done = take_turns();
        done.extend(helpers.into_iter().flat_map(|helper| helper.join().unwrap_or_else(|panic| resume_unwind(panic))));
        done
    });
    done.sort_unstable_by_key(|(index, _)| *index);
    done.into_iter().map(|(_, result)| result).collect()
}
