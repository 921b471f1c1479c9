//! Samples `malloc` by patching the import tables of the loaded libraries. See `docs/vm.md`.

mod gate;
mod hooks;
mod imports;
mod recording;
mod stack;

use heapscope_core::native::{Caller, Checkpoints, Sampling};
use magnus::Ruby;
use recording::Recording;
use rustc_hash::FxHashMap;
use std::process;

const IN_USE: &str = "another run in this process was sampling malloc";
const NOT_PATCHED: &str = "this system does not let a process patch its libraries' import tables";
const LOST: &str = "the sampling of malloc stopped, because its table stayed locked or the process forked";

/// A process has one at a time. Dropping it puts every import back.
pub struct MallocSampler {
    pid: u32,
}

impl MallocSampler {
    /// `gap` is the mean number of bytes between two samples. The error is a clause for a report.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>, gap: usize) -> Result<Self, &'static str> {
        hooks::find_originals().filter(|()| gate::watch_forks()).ok_or(NOT_PATCHED)?;
        stack::prepare(ruby);
        let sampler = Recording::begin(library_prefixes).then(|| Self { pid: process::id() }).ok_or(IN_USE)?;
        if sampler.patch(gap) == Some(0) { Err(NOT_PATCHED) } else { Ok(sampler) }
    }

    /// Also patches what was loaded, or first called, since the last time.
    pub fn go_on(&self, gap: usize) {
        self.patch(gap);
    }

    /// `None` in a forked child, which may have a recording of its own by now.
    fn with<T>(&self, work: impl FnOnce(&mut Recording) -> T) -> Option<T> {
        (self.pid == process::id()).then(|| Recording::with(work))?
    }

    fn patch(&self, gap: usize) -> Option<usize> {
        let libraries = imports::libraries();
        self.with(|recording| recording.learn(&libraries))?;
        hooks::sample_every(Some(gap));
        imports::patch(&hooks::swaps())
    }

    /// The estimated bytes that each caller has not freed.
    pub fn live_bytes(&self) -> FxHashMap<Caller, f64> {
        self.with(|recording| recording.blocks.by_caller()).unwrap_or_default()
    }

    pub fn sources(&self, checkpoints: &Checkpoints) -> Sampling {
        self.with(|recording| recording.sources(checkpoints)).unwrap_or_else(|| Sampling::Failed(LOST.into()))
    }
}

impl Drop for MallocSampler {
    fn drop(&mut self) {
        if self.pid != process::id() && Recording::is_on() {
            return;
        }
        hooks::sample_every(None);
        imports::restore(&hooks::swaps());
        Recording::end();
    }
}
