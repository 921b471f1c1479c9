//! Samples `malloc` by patching the import tables of the loaded libraries. See `docs/vm.md`.

mod backlog;
mod binding;
mod gate;
mod hooks;
mod imports;
mod loaded;
mod loader_lock;
mod patience;
mod peak;
mod room;
mod stack;
mod tally;
mod watch;
mod watches;

pub use gate::turn_off_in_child;
pub use peak::PeakSampler;
pub use tally::Tally;

use heapscope_core::native::{Asker, Caller, Checkpoints, Sampling};
use magnus::Ruby;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use watch::{Purpose, Watch};
use watches::Watches;

const NOT_PATCHED: &str = "this system does not let a process patch its libraries' import tables";
const LIST_LOCKED: &str = "the list of libraries is locked, as it stays after a fork beside a thread that reads it";
const LOST: &str = "the sampling of malloc stopped, because its table stayed locked or the process forked";

/// Each try waits for the load that is under way, so only a process that loads all the time runs out of them.
const PATCH_TRIES: usize = 100;

/// The loader's count of loads when patching for good was last tried, or 0, and whether that failed.
static PATCHED_FOR_GOOD: AtomicU64 = AtomicU64::new(0);
static IS_REFUSED: AtomicBool = AtomicBool::new(false);

/// Stands for a watch. Dropping the last one puts every import back, unless they were patched for good.
struct Handle(u64);

impl Handle {
    fn start(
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

    fn with<T>(&self, work: impl FnOnce(&mut Watch) -> T) -> Option<T> {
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
    super::gc_refusal().map_or(Ok(()), Err)?;
    loader_lock::can_be_had().then_some(()).ok_or(LIST_LOCKED)?;
    hooks::find_originals().filter(|()| gate::watch_forks()).ok_or(NOT_PATCHED)?;
    stack::prepare(ruby);
    patch_loaded().filter(|&hooked| hooked > 0).map(drop).ok_or(NOT_PATCHED)
}

/// Gives the number of slots that lead to a hook. It tries again if a library was being loaded or unloaded.
fn patch_loaded() -> Option<usize> {
    let swaps = hooks::swaps();
    (0..PATCH_TRIES).find_map(|_| {
        Watches::learn(&loaded::libraries());
        imports::patch(&swaps)
    })
}

/// For a server, whose requests would otherwise patch and put back all day. It patches again only after a load.
fn patch_for_good(ruby: &Ruby) -> Result<(), &'static str> {
    let loads = loader_lock::can_be_had().then(loaded::loads).ok_or(LIST_LOCKED)?;
    if PATCHED_FOR_GOOD.swap(loads, Relaxed) != loads {
        IS_REFUSED.store(patch(ruby).is_err(), Relaxed);
    }
    if IS_REFUSED.load(Relaxed) { Err(NOT_PATCHED) } else { Ok(()) }
}

/// Samples for a leak hunt, with each block's library.
pub struct MallocSampler(Handle);

impl MallocSampler {
    /// `gap` is the mean number of bytes between two samples. The error is a clause for a report.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>, gap: usize) -> Result<Self, &'static str> {
        Handle::start(ruby, library_prefixes, gap, || Purpose::Hunt).map(Self)
    }

    /// Also patches what was loaded since the last time.
    pub fn go_on(&self, gap: usize) {
        let widened = Watches::with(|watches| {
            watches.find(self.0.0)?.stride.gap = gap;
            watches.hint();
            Some(())
        });
        widened.flatten().and_then(|()| patch_loaded());
    }

    /// The estimated bytes that each caller has not freed.
    pub fn live_bytes(&self) -> FxHashMap<Caller, f64> {
        self.0.with(|watch| watch.blocks.by_caller(u64::MAX)).unwrap_or_default()
    }

    /// Stands for now, in [`Self::survivors`].
    pub fn mark(&self) -> u64 {
        self.0.with(|watch| watch.blocks.serial()).unwrap_or(0)
    }

    /// The estimated bytes that each caller asked for before a mark, and has not freed.
    pub fn survivors(&self, mark: u64) -> Result<Vec<(Asker, u64)>, &'static str> {
        self.with_names(|watch, named| {
            watch.blocks.by_caller(mark).into_iter().map(|(caller, bytes)| (named(caller), bytes as u64)).collect()
        })
    }

    pub fn sources(&self, checkpoints: &Checkpoints) -> Sampling {
        let sources = self.with_names(|_, named| checkpoints.sampling(|caller, rate| named(caller).source(rate)));
        sources.unwrap_or_else(|reason| Sampling::Failed(reason.into()))
    }

    fn with_names<T>(&self, work: impl FnOnce(&Watch, &dyn Fn(Caller) -> Asker) -> T) -> Result<T, &'static str> {
        let names = Watches::with(|watches| watches.code.names.clone()).unwrap_or_default();
        self.0.with(|watch| work(watch, &|caller| caller.named(&names, |site| watch.site(site)))).ok_or(LOST)
    }
}
