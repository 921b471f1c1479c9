//! Keeps the imports patched for as long as there is a watch.

use super::watch::{Purpose, Watch};
use super::watches::{self, Watches};
use super::{hooks, imports, loaded, loader_lock, lookout, stack};
use magnus::Ruby;
use std::ffi::c_void;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

const NOT_PATCHED: &str = "this system does not let a process patch its libraries' import tables";
const LIST_LOCKED: &str = "the list of libraries is locked, as it stays after a fork beside a thread that reads it";
pub const LOST: &str = "the sampling of malloc stopped, because its table stayed locked or the process forked";

/// Each try waits for the load that is under way, so only a process that loads all the time runs out of them.
const PATCH_TRIES: usize = 100;

/// The loader's count of loads when patching for good was last tried, or 0, and whether that failed.
static PATCHED_FOR_GOOD: AtomicU64 = AtomicU64::new(0);
static IS_REFUSED: AtomicBool = AtomicBool::new(false);
/// The same count when any patching was last tried.
static PATCHED_AT: AtomicU64 = AtomicU64::new(0);

/// Stands for a watch. Dropping the last one puts every import back, unless they were patched for good.
pub struct Handle(pub u64);

impl Handle {
    pub fn start(
        ruby: &Ruby,
        library_prefixes: Vec<String>,
        gap: usize,
        purpose: impl FnOnce() -> Purpose,
    ) -> Result<Self, &'static str> {
        patch(ruby)?;
        let id = Watches::begin(library_prefixes, gap, |_| Some(purpose()));
        // Without an id it stands for no watch, and only puts the imports back.
        Some(Self(id.unwrap_or(0))).filter(|_| id.is_some()).ok_or(LOST)
    }

    pub fn with<T>(&self, work: impl FnOnce(&mut Watch) -> T) -> Option<T> {
        Watches::with(|watches| watches.find(self.0).map(work))?
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        Watches::end(self.0);
        if !watches::is_on() && PATCHED_FOR_GOOD.load(Relaxed) == 0 && loader_lock::can_be_had() {
            imports::restore(&hooks::swaps());
        }
    }
}

fn patch(ruby: &Ruby) -> Result<(), &'static str> {
    crate::vm::base::modular_gc::gc_refusal().map_or(Ok(()), Err)?;
    loader_lock::can_be_had().then_some(()).ok_or(LIST_LOCKED)?;
    hooks::find_originals().filter(|()| watches::end_in_children()).ok_or(NOT_PATCHED)?;
    stack::prepare(ruby, job);
    patch_loaded().filter(|&hooked| hooked > 0).map(drop).ok_or(NOT_PATCHED)
}

/// Gives the number of slots that lead to a hook. It tries again if a library was being loaded or unloaded.
pub fn patch_loaded() -> Option<usize> {
    let swaps = hooks::swaps();
    PATCHED_AT.store(loaded::loads(), Relaxed);
    (0..PATCH_TRIES).find_map(|_| {
        Watches::learn(&loaded::libraries());
        imports::patch(&swaps)
    })
}

extern "C" fn job(_: *mut c_void) {
    // SAFETY: this is the postponed job.
    unsafe { lookout::at_safe_point(patch_new) }
}

/// For a watch that is on, in which the program may load more libraries.
fn patch_new() {
    if PATCHED_AT.load(Relaxed) != loaded::loads() {
        patch_loaded();
    }
}

/// For a server, whose requests would otherwise patch and put back all day. It patches again only after a load.
pub fn patch_for_good(ruby: &Ruby) -> Result<(), &'static str> {
    let loads = loader_lock::can_be_had().then(loaded::loads).ok_or(LIST_LOCKED)?;
    if PATCHED_FOR_GOOD.swap(loads, Relaxed) != loads {
        IS_REFUSED.store(patch(ruby).is_err(), Relaxed);
    }
    if IS_REFUSED.load(Relaxed) { Err(NOT_PATCHED) } else { Ok(()) }
}
