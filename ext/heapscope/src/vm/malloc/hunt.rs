//! Follows the blocks that each library and line has not freed, for a leak hunt.

use super::calls::{Moment, OpenCalls};
use super::gate;
use super::patch::{Handle, LOST, patch_loaded};
use super::watch::{Purpose, Watch};
use super::watches::Watches;
use crate::vm::alloc::hook::EventHook;
use crate::vm::base::gvl_state::in_mutator;
use crate::vm::base::headroom::is_stack_low;
use crate::vm::heap::id_name;
use heapscope_core::native::{Asker, Call, Caller, Checkpoints, Sampling, Source, Trails};
use magnus::Ruby;
use rb_sys::{VALUE, rb_trace_arg_t};
use rustc_hash::FxHashMap;

pub struct MallocSampler(Handle, Option<EventHook>);

impl MallocSampler {
    /// `gap` is the mean number of bytes between two samples. The error is a clause for a report.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>, gap: usize) -> Result<Self, &'static str> {
        Handle::start(ruby, library_prefixes, gap, || Purpose::Hunt).map(|handle| Self(handle, None))
    }

    /// For a run that takes each [`Self::checkpoint`]. From now on, it also notes the C method that asks for each block,
    /// and whether that call raises.
    pub fn for_run(mut self, ruby: &Ruby) -> Self {
        self.0.with(|watch| (watch.calls, watch.trails) = (Some(OpenCalls::default()), Some(Trails::default())));
        self.1.get_or_insert_with(|| watch_raises(ruby));
        self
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
    pub fn checkpoint(&self) -> FxHashMap<Caller, f64> {
        let check = |watch: &mut Watch| Some(watch.trails.as_mut()?.check(watch.blocks.by_caller(u64::MAX)));
        self.0.with(check).flatten().unwrap_or_default()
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
        let call = |caller: Caller| Some(Call { method: id_name(caller.method as _)?, raised: caller.raised });
        let sources = self.with_names(|_, named| {
            checkpoints.sampling(|caller, rate| Source { call: call(caller), ..named(caller).source(rate) })
        });
        sources.unwrap_or_else(|reason| Sampling::Failed(reason.into()))
    }

    fn with_names<T>(&self, work: impl FnOnce(&Watch, &dyn Fn(Caller) -> Asker) -> T) -> Result<T, &'static str> {
        let names = Watches::with(|watches| watches.code.names.clone()).unwrap_or_default();
        self.0.with(|watch| work(watch, &|caller| caller.named(&names, |site| watch.site(site)))).ok_or(LOST)
    }
}

fn watch_raises(ruby: &Ruby) -> EventHook {
    extern "C" fn on_raise(_: VALUE, _: *mut rb_trace_arg_t) {
        // SAFETY: Ruby calls a hook with the GVL.
        if in_mutator() && !unsafe { is_stack_low() } {
            // SAFETY: as above.
            gate::pass(|seat| Watches::in_hook(seat, |watches| unsafe { watches.settle_calls(Moment::Raise) }));
        }
    }
    EventHook::install(ruby, rb_sys::RUBY_EVENT_RAISE, on_raise)
}
