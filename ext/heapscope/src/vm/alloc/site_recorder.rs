//! Records where each object is allocated, on all threads, for as long as a `SiteRecorder` is on.

use super::compaction::{self, Follower};
use super::example_tracker::ExampleTracker;
use super::hook::{Event, Hook, Hooked, Listener};
use super::policy::Policy;
use super::site_table::SiteTable;
use crate::vm::base::gvl_state::{current_thread, in_mutator};
use crate::vm::heap::is_collecting;
use heapscope_core::heap::{Site, SiteId};
use heapscope_core::suite::ExampleId;
use magnus::Ruby;
use std::process;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, Once};

const DAMAGED: &str = "the table of allocation sites was damaged";

/// How many forks lie between the first process that opened a window and this one.
static GENERATION: AtomicU32 = AtomicU32::new(0);

/// Each recorder has a hook and a table of its own, so they may nest and overlap. Dropping one stops it.
pub struct SiteRecorder(Arc<Recording>);

struct Recording {
    hook: Hook<Sites>,
    sites: Arc<Sites>,
}

struct Sites {
    table: Mutex<SiteTable>,
    pid: u32,
    /// That of the process which it must stay in, if it must.
    generation: Option<u32>,
}

impl SiteRecorder {
    /// Files under `library_prefixes` are not the app's own.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>) -> Result<Hooked<Self>, magnus::Error> {
        Self::with_policy(ruby, library_prefixes, Policy::Every)
    }

    /// Records every object with the test example that made it. In a forked child it stops at the first event.
    pub fn follow_suite(ruby: &Ruby, library_prefixes: Vec<String>) -> Result<Hooked<Self>, magnus::Error> {
        Self::with_policy(ruby, library_prefixes, Policy::Suite(ExampleTracker::new()))
    }

    /// The objects that follow belong to this example.
    pub fn enter(&self, example: ExampleId) {
        if let Some(SiteTable { policy: Policy::Suite(tracker), .. }) = self.0.table().as_deref_mut() {
            tracker.enter(example);
        }
    }

    /// Until the result is dropped, this thread's new objects get no site. That spares reading its stack for each.
    pub fn pass_over_thread(&self) -> PassingOver<'_> {
        self.0.table().iter_mut().for_each(|table| table.passed_over = Some(current_thread()));
        PassingOver(self)
    }

    pub(super) fn with_policy(
        ruby: &Ruby,
        library_prefixes: Vec<String>,
        policy: Policy,
    ) -> Result<Hooked<Self>, magnus::Error> {
        let generation = (!policy.follows_forks()).then(generation);
        let table = SiteTable::new(library_prefixes, policy);
        let sites = Arc::new(Sites { table: Mutex::new(table), pid: process::id(), generation });
        let recording = match Hook::install(ruby, sites.clone())? {
            Ok(hook) => Arc::new(Recording { hook, sites }),
            Err(hazard) => return Ok(Err(hazard)),
        };
        compaction::follow(ruby, Arc::<Recording>::downgrade(&recording));
        // A third-party collector does not say.
        let is_collecting = is_collecting(ruby).unwrap_or(false);
        if let Some(mut table) = recording.table() {
            table.begin(is_collecting);
        }
        Ok(Ok(Self(recording)))
    }

    /// Removes the hook and frees the table of addresses. `sites` and `lost` still answer afterwards.
    pub fn stop(&self) {
        self.0.hook.remove();
        if let Some(mut table) = self.0.table() {
            table.close(None);
        }
    }

    /// The site of the object that is at `address` now. An address from before the last GC may be out of date.
    pub fn lookup(&self, address: usize) -> Option<SiteId> {
        self.0.table()?.lookup(address).map(|(site, _)| site)
    }

    /// Every site so far, indexed by `SiteId`.
    pub fn sites(&self) -> Vec<Site> {
        self.0.table().map(|table| table.sites()).unwrap_or_default()
    }

    /// Why the sites are missing or incomplete, if they are, as a clause for a report.
    pub fn lost(&self) -> Option<String> {
        let Some(mut table) = self.0.table() else { return Some(DAMAGED.into()) };
        if in_mutator() {
            table.check_gc_count(0);
        }
        table.lost().map(String::from)
    }

    /// Stops it and gives its table, whose addresses hold only for as long as the GC stays off. The error is a clause.
    pub fn into_table(self) -> Result<SiteTable, String> {
        self.lost().map_or(Ok(()), Err)?;
        self.0.hook.remove();
        self.0.table().map(|mut table| std::mem::take(&mut *table)).ok_or_else(|| DAMAGED.into())
    }

    /// The memory that the table of addresses takes, which is no growth of the app's.
    pub fn table_bytes(&self) -> usize {
        self.0.table().map_or(0, |table| table.bytes())
    }
}

impl Drop for SiteRecorder {
    fn drop(&mut self) {
        self.stop();
    }
}

pub struct PassingOver<'a>(&'a SiteRecorder);

impl Drop for PassingOver<'_> {
    fn drop(&mut self) {
        self.0.0.table().iter_mut().for_each(|table| table.passed_over = None);
    }
}

impl Recording {
    /// The table, which is closed first if the hook has stopped early.
    fn table(&self) -> Option<MutexGuard<'_, SiteTable>> {
        let mut table = self.sites.lock()?;
        if let Some(reason) = self.hook.lost() {
            table.close(Some(reason));
        }
        Some(table)
    }
}

impl Sites {
    /// `None` after a panic, and in a forked child where the lock is taken: its holder may not exist there.
    #[inline(always)]
    fn lock(&self) -> Option<MutexGuard<'_, SiteTable>> {
        self.table.try_lock().ok().or_else(|| self.wait_for_lock())
    }

    #[cold]
    #[inline(never)]
    fn wait_for_lock(&self) -> Option<MutexGuard<'_, SiteTable>> {
        (process::id() == self.pid).then(|| self.table.lock().ok())?
    }
}

impl Listener for Sites {
    const WATCHES_GC: bool = true;

    #[inline(always)]
    fn on(&self, event: Event) {
        if let Some(mut table) = self.lock() {
            // SAFETY: only the hook calls this.
            unsafe { table.apply(event) };
        }
    }

    #[inline]
    fn trouble(&self) -> Option<&'static str> {
        self.generation.is_some_and(|own| own != GENERATION.load(Relaxed)).then_some("the process forked")
    }
}

impl Follower for Recording {
    fn objects_moved(&self) {
        if let Some(mut table) = self.table() {
            // SAFETY: the collector calls this, and the table is empty if the hook has stopped.
            unsafe { table.follow_moves() };
        }
    }
}

/// Asking for the pid at each allocation would take a system call.
fn generation() -> u32 {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
    }
    static WATCH: Once = Once::new();
    // SAFETY: the handler only uses an atomic.
    WATCH.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
    GENERATION.load(Relaxed)
}
