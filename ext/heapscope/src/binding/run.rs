//! `Native::Run`: a series of samples of this process, and the holders across them.

use super::detect::Case;
use super::malloc_watch::MallocWatch;
use super::profile::Profile;
use super::sample::Sample;
use super::{Writer, tracer};
use crate::vm::{self, Caps, CaptureRequest, Census, SiteRecorder, Trial};
use heapscope_core::detect::{self, Counts};
use heapscope_core::growth::{self, History, Inspection};
use heapscope_core::heap::{Heap, PathOptions, PathTree, Site, SiteId};
use heapscope_core::native::{Memory, Sampling, Usage};
use heapscope_core::try_collect;
use magnus::{Error, Module, Object, RHash, RModule, Ruby, Value};
use std::cell::{RefCell, RefMut};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

#[magnus::wrap(class = "HeapScope::Native::Run", free_immediately, wb_protected)]
pub struct Run(RefCell<State>);

#[derive(Default)]
struct State {
    samples: Vec<Sample>,
    history: History,
    newest: Option<Newest>,
    caps: Caps,
    with_usage: bool,
    recorder: Option<Arc<SiteRecorder>>,
    /// The index of the last profile before the recorder began.
    sites_since: usize,
    malloc: Option<MallocWatch>,
    /// What the samples themselves have added to RSS and to the allocation count. Later samples leave it out.
    own_rss: i64,
    own_objects: u64,
}

/// The graph of the last sample, if it was asked to stay.
struct Newest {
    heap: Heap,
    tree: PathTree,
    profile: growth::Profile,
    sites: Vec<Site>,
    site_ids: Vec<Option<SiteId>>,
    sites_since: usize,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Run>(ruby, native, "Run")?;
    class.define_singleton_method("new", function!(Run::new, 5))?;
    class.define_singleton_method("collect", function!(vm::full_gc, 0))?;
    class.define_singleton_method("scrub_stack", function!(vm::scrub_stack, 0))?;
    class.define_singleton_method("rss_bytes", function!(vm::rss_bytes, 0))?;
    class.define_method("discount_rss", method!(Run::discount_rss, 1))?;
    class.define_method("sites", method!(Run::sites, 0))?;
    class.define_method("read_counters", method!(Run::read_counters, 0))?;
    class.define_method("count", method!(Run::count, 0))?;
    class.define_method("walk", method!(Run::walk, 2))?;
    class.define_method("record_sites", method!(Run::record_sites, 1))?;
    class.define_method("watch_malloc", method!(Run::watch_malloc, 2))?;
    class.define_method("note_malloc", method!(Run::note_malloc, 1))?;
    class.define_method("try_giving_back", method!(Run::try_giving_back, 0))?;
    class.define_method("stop_sites", method!(Run::stop_sites, 0))?;
    class.define_method("sample", method!(Run::sample, 1))?;
    class.define_method("profile", method!(Run::profile, 0))?;
    class.define_method("diagnose", method!(Run::diagnose, 3))?;
    class.define_method("outlook", method!(Run::outlook, 2))?;
    class.define_method("release", method!(Run::release, 0))
}

impl Run {
    fn new(
        ruby: &Ruby,
        objects: Option<usize>,
        edges: Option<usize>,
        depth: Option<usize>,
        pause_ms: Option<f64>,
        with_usage: bool,
    ) -> Result<Self, Error> {
        vm::require_default_gc(ruby)?;
        let pause = pause_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
        Ok(Self(RefCell::new(State { caps: Caps { objects, edges, depth, pause }, with_usage, ..State::default() })))
    }

    /// For memory that heapscope took between samples.
    fn discount_rss(ruby: &Ruby, this: &Self, bytes: i64) -> Result<(), Error> {
        this.state(ruby)?.own_rss += bytes;
        Ok(())
    }

    /// The sites of all that the kept graph holds.
    fn sites(ruby: &Ruby, this: &Self) -> Result<Value, Error> {
        let state = this.state(ruby)?;
        let newest = state.newest.as_ref().filter(|newest| !newest.site_ids.is_empty()).map(Newest::inspection);
        Writer::new(ruby).write(&newest.map_or(Ok(Vec::new()), |newest| vm::without_gvl(ruby, |_| newest.all_sites()))?)
    }

    /// Takes a sample of `GC.stat` and RSS alone.
    fn read_counters(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        this.state(ruby)?.take_sample(ruby, |_, _| Ok(()))
    }

    /// Takes a sample with a census of the heap's pages. Gives the reason if a cap cut it short.
    fn count(ruby: &Ruby, this: &Self) -> Result<Option<String>, Error> {
        this.state(ruby)?.take_sample(ruby, |state, sample| {
            let Census { classes, memory, capped } = vm::census(ruby, state.caps, state.with_usage)?;
            let resources = state.with_usage.then(vm::resources).flatten();
            (sample.census, sample.usage) = (Some(classes), Usage { memory, resources, ..Usage::default() });
            Ok(capped)
        })
    }

    /// Takes a sample from the graph. `keep` holds on to the graph, for `diagnose` and `profile`.
    fn walk(ruby: &Ruby, this: &Self, block: Option<Value>, keep: bool) -> Result<(), Error> {
        this.state(ruby)?.take_sample(ruby, |state, sample| {
            state.newest = None;
            let newest = state.capture(ruby, block, keep)?;
            (sample.census, sample.reachable) = (Some(newest.profile.census()), true);
            sample.usage = newest.heap.origin().usage.clone();
            state.newest = keep.then_some(newest);
            Ok(())
        })
    }

    /// Gives the reason if the hook is unsafe here.
    fn record_sites(ruby: &Ruby, this: &Self, library_prefixes: Vec<String>) -> Result<Option<String>, Error> {
        let mut state = this.state(ruby)?;
        state.sites_since = state.history.len().saturating_sub(1);
        Ok(SiteRecorder::start(ruby, library_prefixes)?.map(|recorder| state.recorder = Some(Arc::new(recorder))).err())
    }

    /// Lets the run sample `malloc` once native memory is suspect. `cycles` is their number, if that is fixed.
    fn watch_malloc(ruby: &Ruby, this: &Self, prefixes: Vec<String>, cycles: Option<usize>) -> Result<(), Error> {
        this.state(ruby)?.malloc = Some(MallocWatch::new(prefixes, cycles));
        Ok(())
    }

    /// Call it after each sample, with the cycles so far.
    fn note_malloc(ruby: &Ruby, this: &Self, cycles: usize) -> Result<(), Error> {
        let mut state = this.state(ruby)?;
        let memory = state.memory();
        state.malloc.iter_mut().for_each(|watch| watch.step(ruby, &memory, cycles));
        Ok(())
    }

    /// If the allocator has kept much, finds out how much of that it could give back. Call it after the last sample.
    fn try_giving_back(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        let mut state = this.state(ruby)?;
        let trial = detect::is_retaining(&state.memory()).then(|| Trial::start(ruby)).flatten();
        let returned = trial.map(|trial| trial.finish(ruby)).transpose()?.flatten();
        let last = state.samples.last_mut().and_then(|sample| sample.usage.memory.as_mut());
        if let Some((memory, returned)) = last.zip(returned) {
            memory.limit_free_to(returned);
        }
        Ok(())
    }

    /// Also ends the sampling of `malloc`. Gives the reason if sites were lost.
    fn stop_sites(ruby: &Ruby, this: &Self) -> Result<Option<String>, Error> {
        let mut state = this.state(ruby)?;
        state.malloc.iter_mut().for_each(MallocWatch::stop);
        Ok(state.recorder.take().and_then(|recorder| recorder.lost()))
    }

    fn sample(ruby: &Ruby, this: &Self, index: usize) -> Result<Option<RHash>, Error> {
        this.state(ruby)?.samples.get(index).map(|sample| sample.to_hash(ruby)).transpose()
    }

    fn profile(ruby: &Ruby, this: &Self) -> Result<Option<Profile>, Error> {
        let profile = this.state(ruby)?.newest.as_ref().map(|newest| newest.profile.try_clone().map(Profile::from));
        profile.transpose().map_err(|cause| vm::core_error(ruby, cause))
    }

    /// The diagnosis of the samples at `indexes`. It has holders if they all came from the graph.
    fn diagnose(
        ruby: &Ruby,
        this: &Self,
        settings: Value,
        program: Value,
        indexes: Vec<usize>,
    ) -> Result<Value, Error> {
        let state = this.state(ruby)?;
        let counts = counts(indexes.iter().filter_map(|&index| state.samples.get(index)));
        state.case(ruby, settings, program, &counts)?.answer(counts, state.sampling())
    }

    fn outlook(ruby: &Ruby, this: &Self, settings: Value, program: Value) -> Result<Value, Error> {
        let state = this.state(ruby)?;
        let counts = || counts(state.samples.iter());
        let _own_work = state.recorder.as_deref().map(SiteRecorder::pass_over_thread);
        state.case(ruby, settings, program, &counts())?.outlook(counts, &state.sampling())
    }

    /// Removes the hook and frees the memory now, since the GC does not know how much there is.
    fn release(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        *this.state(ruby)? = State::default();
        Ok(())
    }

    fn state(&self, ruby: &Ruby) -> Result<RefMut<'_, State>, Error> {
        self.0.try_borrow_mut().map_err(|_| vm::error(ruby, "SnapshotError", "another thread is sampling this run"))
    }
}

impl Newest {
    fn inspection(&self) -> Inspection<'_> {
        Inspection {
            heap: &self.heap,
            tree: &self.tree,
            sites: &self.sites,
            site_ids: &self.site_ids,
            sites_since: self.sites_since,
        }
    }
}

fn counts<'a>(samples: impl Iterator<Item = &'a Sample>) -> Counts {
    Counts::of(&samples.map(Sample::reading).collect::<Vec<_>>())
}

impl State {
    fn case<'a>(&'a self, ruby: &'a Ruby, settings: Value, program: Value, counts: &Counts) -> Result<Case<'a>, Error> {
        let (history, newest) = (counts.reachable.then_some(&self.history), self.newest.as_ref());
        Case::new(ruby, settings, program, history, newest.map(Newest::inspection), counts.samples)
    }

    fn memory(&self) -> Vec<Memory> {
        self.samples.iter().map(|sample| sample.usage.memory.clone()).collect::<Option<_>>().unwrap_or_default()
    }

    fn sampling(&self) -> Sampling {
        self.malloc.as_ref().map(MallocWatch::sampling).unwrap_or_default()
    }

    fn recorder(&self) -> Option<Arc<SiteRecorder>> {
        self.recorder.clone().or_else(tracer::current)
    }

    fn take_sample<T>(
        &mut self,
        ruby: &Ruby,
        count: impl FnOnce(&mut Self, &mut Sample) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let (started, rss) = (Instant::now(), vm::rss_bytes());
        let own_rss = self.own_rss + self.recorder().map_or(0, |recorder| recorder.table_bytes()) as i64;
        let mut sample = Sample {
            taken_at: SystemTime::now(),
            duration: Default::default(),
            collected: vm::just_collected(ruby),
            gc_stat: vm::gc_stat(ruby)?,
            rss_bytes: rss.map(|rss| rss.saturating_add_signed(-own_rss)),
            usage: Usage::default(),
            census: None,
            reachable: false,
        };
        for (key, value) in &mut sample.gc_stat {
            if key == "total_allocated_objects" || (sample.collected && key == "total_freed_objects") {
                *value = value.saturating_sub(self.own_objects);
            }
        }
        let outcome = count(self, &mut sample)?;
        sample.usage.memory.iter_mut().for_each(|memory| memory.charge_own(own_rss.max(0) as u64));
        sample.duration = started.elapsed();
        self.samples.push(sample);
        self.own_rss += vm::rss_bytes().zip(rss).map_or(0, |(after, before)| after as i64 - before as i64);
        Ok(outcome)
    }

    fn capture(&mut self, ruby: &Ruby, block: Option<Value>, with_sites: bool) -> Result<Newest, Error> {
        let allocated = || ruby.gc_stat("total_allocated_objects").map(|count| count as u64);
        let (before, recorder) = (allocated()?, self.recorder().filter(|_| with_sites));
        let (recorder, caps, with_usage) = (recorder.as_deref(), self.caps, self.with_usage);
        let (heap, site_ids) =
            vm::capture_then(ruby, &CaptureRequest { block, caps, with_usage, ..Default::default() }, |capture| {
                let site_ids = recorder.map_or(Ok(Vec::new()), |recorder| sites_at(recorder, &capture.addresses));
                (capture.heap, site_ids)
            })?;
        self.own_objects += allocated()? - before;
        let site_ids = site_ids.map_err(|cause| vm::core_error(ruby, cause))?;
        let (sites, history) = (recorder.map(SiteRecorder::sites).unwrap_or_default(), &mut self.history);
        let (tree, profile) = vm::without_gvl(ruby, |cancel| {
            let tree = PathTree::new(&heap, &PathOptions::default(), cancel)?;
            let profile = growth::Profile::new(&heap, &tree, cancel)?;
            // Nothing after this point can be cancelled, so a rerun never adds the profile twice.
            history.push(&profile)?;
            Ok((tree, profile))
        })?;
        Ok(Newest { heap, tree, profile, sites, site_ids, sites_since: self.sites_since })
    }
}

fn sites_at(recorder: &SiteRecorder, addresses: &[usize]) -> heapscope_core::Result<Vec<Option<SiteId>>> {
    try_collect(addresses.iter().map(|&address| recorder.lookup(address)))
}
