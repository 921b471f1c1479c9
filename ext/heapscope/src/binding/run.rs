//! `Native::Run`: a series of samples of this process, and the holders across them.

use super::detect::Case;
use super::malloc_watch::MallocWatch;
use super::profile::Profile;
use super::sample::Sample;
use super::{Writer, inventory, tracer};
use crate::vm::{self, Caps, CaptureRequest, Census, SiteRecorder, Trial};
use heapscope_core::detect::{self, Counts};
use heapscope_core::growth::{self, History, Inspection};
use heapscope_core::heap::{Heap, NodeId, PathOptions, PathTree, Site, SiteId};
use heapscope_core::native::{Memory, Sampling, Usage};
use heapscope_core::{Cancel, Result as CoreResult, try_collect};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Module, Object, RArray, RHash, RModule, Ruby, Value};
use rustc_hash::FxHashMap;
use std::cell::{RefCell, RefMut};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

/// A larger graph never waits for the next walk, because two of them would take too much memory.
const MAX_WAITING_BYTES: usize = 128 << 20;

#[magnus::wrap(class = "HeapScope::Native::Run", free_immediately, wb_protected)]
pub struct Run(RefCell<State>);

#[derive(Default)]
struct State {
    samples: Vec<Sample>,
    history: History,
    /// A sample's index and graph, if its paths are still to be found. Another core does that during the next walk.
    waiting: Option<(usize, Heap)>,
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
    /// Where each node's object is, for as long as `GC.count` is this.
    addresses: Vec<usize>,
    gc_count: usize,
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
    class.define_method("walk", method!(Run::walk, 3))?;
    class.define_method("record_sites", method!(Run::record_sites, 1))?;
    class.define_method("watch_malloc", method!(Run::watch_malloc, 2))?;
    class.define_method("note_malloc", method!(Run::note_malloc, 1))?;
    class.define_method("try_giving_back", method!(Run::try_giving_back, 0))?;
    class.define_method("stop_sites", method!(Run::stop_sites, 0))?;
    class.define_method("sample", method!(Run::sample, 1))?;
    class.define_method("profile", method!(Run::profile, 0))?;
    class.define_method("diagnose", method!(Run::diagnose, 3))?;
    class.define_method("outlook", method!(Run::outlook, 2))?;
    class.define_method("survey", method!(Run::survey, 2))?;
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

    /// Takes a sample from the graph. `keep` holds on to the graph, for `diagnose`, `profile` and `survey`. With
    /// `may_wait`, a graph that is not kept may stay until the next walk.
    fn walk(ruby: &Ruby, this: &Self, block: Option<Value>, keep: bool, may_wait: bool) -> Result<(), Error> {
        this.state(ruby)?.take_sample(ruby, |state, sample| state.walk(ruby, sample, block, keep, may_wait))
    }

    /// Gives the reason if the hook is unsafe here.
    fn record_sites(ruby: &Ruby, this: &Self, library_prefixes: Vec<String>) -> Result<Option<String>, Error> {
        let mut state = this.state(ruby)?;
        state.sites_since = (state.history.len() + state.waiting.iter().len()).saturating_sub(1);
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
        this.settled(ruby)?.samples.get(index).map(|sample| sample.to_hash(ruby)).transpose()
    }

    fn profile(ruby: &Ruby, this: &Self) -> Result<Option<Profile>, Error> {
        let profile = this.state(ruby)?.newest.as_ref().map(|newest| newest.profile.try_clone().map(Profile));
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
        let state = this.settled(ruby)?;
        let counts = counts(indexes.iter().filter_map(|&index| state.samples.get(index)));
        state.case(ruby, settings, program, &counts)?.answer(counts, state.sampling())
    }

    fn outlook(ruby: &Ruby, this: &Self, settings: Value, program: Value) -> Result<Value, Error> {
        let state = this.settled(ruby)?;
        let counts = || counts(state.samples.iter());
        let _own_work = state.recorder.as_deref().map(SiteRecorder::pass_over_thread);
        state.case(ruby, settings, program, &counts())?.outlook(counts, &state.sampling())
    }

    /// What `Native.survey` gives, from the kept graph, which this uses up. Nil without one, and after a GC.
    fn survey(ruby: &Ruby, this: &Self, list: RArray, question: Value) -> Result<Option<Value>, Error> {
        let newest = this.state(ruby)?.newest.take().filter(|newest| newest.gc_count == ruby.gc_count());
        let Some(newest) = newest else { return Ok(None) };
        let nodes = newest.nodes_of(list)?;
        inventory::survey_graph(ruby, newest.heap, Some(newest.tree), None, &nodes, question).map(Some)
    }

    /// Removes the hook and frees the memory now, since the GC does not know how much there is.
    fn release(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        *this.state(ruby)? = State::default();
        Ok(())
    }

    /// The state, with no graph waiting.
    fn settled(&self, ruby: &Ruby) -> Result<RefMut<'_, State>, Error> {
        let mut state = self.state(ruby)?;
        state.settle(ruby).map(|()| state)
    }

    fn state(&self, ruby: &Ruby) -> Result<RefMut<'_, State>, Error> {
        self.0.try_borrow_mut().map_err(|_| vm::error(ruby, "SnapshotError", "another thread is sampling this run"))
    }
}

impl Newest {
    /// It makes no Ruby object, so no GC can start.
    fn nodes_of(&self, list: RArray) -> Result<Vec<Option<NodeId>>, Error> {
        let address = |position| list.entry::<Value>(position as isize).map(|object| object.as_raw() as usize);
        let wanted = (0..list.len()).map(address).collect::<Result<Vec<_>, _>>()?;
        let mut nodes: FxHashMap<_, _> = wanted.iter().map(|&address| (address, None)).collect();
        for (node, address) in (0..).map(NodeId).zip(&self.addresses) {
            nodes.get_mut(address).into_iter().for_each(|found| *found = Some(node));
        }
        Ok(wanted.iter().map(|address| nodes[address]).collect())
    }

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

    fn walk(
        &mut self,
        ruby: &Ruby,
        sample: &mut Sample,
        block: Option<Value>,
        keep: bool,
        may_wait: bool,
    ) -> Result<(), Error> {
        self.newest = None;
        let may_wait = may_wait && !keep && self.caps.pause.is_none() && heapscope_core::most_helpers() > 0;
        let allocated = || ruby.gc_stat("total_allocated_objects").map(|count| count as u64);
        let (before, recorder) = (allocated()?, self.recorder().filter(|_| keep));
        let request = CaptureRequest { block, caps: self.caps, with_usage: self.with_usage, ..Default::default() };
        let Self { waiting, history, samples, .. } = self;
        // A process's first thread leaves a little with the allocator, so one starts as early as it can.
        let has_job = waiting.is_some() || may_wait;
        let mut job = || digest_waiting(waiting, history, samples, &Cancel::default());
        let (mut heap, addresses, site_ids, gc_count) =
            vm::capture_beside(ruby, &request, has_job.then_some(&mut job), |capture| {
                let site_ids = recorder.as_ref().map_or(Ok(Vec::new()), |it| sites_at(it, &capture.addresses));
                (capture.heap, if keep { capture.addresses } else { Vec::new() }, site_ids, ruby.gc_count())
            })?;
        self.own_objects += allocated()? - before;
        let site_ids = site_ids.map_err(|cause| vm::core_error(ruby, cause))?;
        self.settle(ruby)?;
        (sample.usage, sample.reachable) = (heap.origin().usage.clone(), true);
        if may_wait && heap.own_bytes() <= MAX_WAITING_BYTES {
            // The next sample takes all of its memory to be resident.
            heap.shrink_to_fit();
            self.waiting = Some((self.samples.len(), heap));
            return Ok(());
        }
        let (sites, history) = (recorder.as_deref().map(SiteRecorder::sites).unwrap_or_default(), &mut self.history);
        let (tree, profile) = vm::without_gvl(ruby, |cancel| digest(&heap, history, sample, cancel))?;
        let sites_since = self.sites_since;
        self.newest = keep.then_some(Newest { heap, tree, profile, sites, site_ids, sites_since, addresses, gc_count });
        Ok(())
    }

    fn settle(&mut self, ruby: &Ruby) -> Result<(), Error> {
        let Self { waiting, history, samples, .. } = self;
        if waiting.is_some() {
            vm::without_gvl(ruby, |cancel| digest_waiting(waiting, history, samples, cancel))?;
        }
        Ok(())
    }
}

/// Adds a graph to the history, and gives its sample the census.
fn digest(
    heap: &Heap,
    history: &mut History,
    sample: &mut Sample,
    cancel: &Cancel,
) -> CoreResult<(PathTree, growth::Profile)> {
    let tree = PathTree::new(heap, &PathOptions::default(), cancel)?;
    let profile = growth::Profile::new(heap, &tree, cancel)?;
    // Nothing after this point can be cancelled, so a rerun never adds the profile twice.
    history.push(&profile)?;
    sample.census = Some(profile.census());
    Ok((tree, profile))
}

fn digest_waiting(
    waiting: &mut Option<(usize, Heap)>,
    history: &mut History,
    samples: &mut [Sample],
    cancel: &Cancel,
) -> CoreResult<()> {
    let Some((index, heap)) = waiting else { return Ok(()) };
    let sample = &mut samples[*index];
    let outcome = digest(heap, history, sample, cancel).map(drop);
    // One that found no memory is given up, so that the run can go on with counts alone.
    if !matches!(outcome, Err(heapscope_core::Error::Cancelled)) {
        (sample.reachable, *waiting) = (outcome.is_ok(), None);
    }
    outcome
}

fn sites_at(recorder: &SiteRecorder, addresses: &[usize]) -> CoreResult<Vec<Option<SiteId>>> {
    try_collect(addresses.iter().map(|&address| recorder.lookup(address)))
}
