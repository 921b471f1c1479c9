//! The process's traced requests, and the two hooks that are installed for as long as there is one.

use super::active::{Active, Counts};
use super::fiber_id::FiberId;
use super::fibers::{OpenRequest, Wake, Worker, open_request};
use super::sampling::Sampler;
use crate::vm::alloc::hook::{Event, FiberHook, Hook, Listener};
use crate::vm::alloc::jit::jit_hazard;
use crate::vm::base::gvl_cell::GvlCell;
use crate::vm::heap::{Novelty, novelty, slot_size};
use crate::vm::malloc::Tally;
use crate::vm::process::os::cpu_nanos;
use heapscope_core::trace::{Policy, Request, TraceThrottle};
use magnus::Ruby;
use rb_sys::{VALUE, rb_trace_arg_t};
use rustc_hash::FxHashMap;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// What the throttle is charged: for each allocation on any thread while the hook is on, for each span with its Ruby
/// side, and for installing the hooks and merging a trace. Samples are timed.
const EVENT_NANOS: u64 = 100;
const SPAN_NANOS: u64 = 4_000;
const TRACE_NANOS: u64 = 30_000;

/// `malloc` is sampled once in this many bytes for each object between two samples of objects.
const BYTES_PER_OBJECT: usize = 512;

const HOOK_OFF: &str = "Ruby turned the allocation hook off, as it does when it collects a Ractor (Ruby bug 19112)";

static TRACER: GvlCell<Tracer> = GvlCell::new();
/// Traces and hooks are numbered across forks, so that nothing of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);

struct Tracer {
    pid: u32,
    throttle: TraceThrottle,
    sampler: Sampler,
    traces: FxHashMap<u64, Rc<Active>>,
    workers: Vec<Worker>,
    counter: Option<(u64, Hook<Counter>)>,
    switches: Option<FiberHook>,
    events: u64,
    events_charged: u64,
}

/// Stands for a traced request. If it is dropped without `end`, the trace is discarded.
pub struct OpenTrace {
    pub id: u64,
    /// Why its objects, or its bytes, are not being counted.
    note: Option<String>,
    _alive: Arc<()>,
}

/// Tells the app's files from libraries', and says how to write their folders.
pub fn configure(library_prefixes: Vec<String>, abbreviations: Vec<(String, String)>) {
    with_tracer(|tracer| tracer.sampler = Sampler::new(library_prefixes, abbreviations));
}

/// Begins a trace for the running fiber, if the policy allows one.
pub fn begin<R: OpenRequest>(
    ruby: &Ruby,
    key: u64,
    policy: Policy,
    weighs: bool,
) -> Result<Option<OpenTrace>, magnus::Error> {
    if crate::vm::base::modular_gc::gc_refusal().is_some() {
        return Ok(None);
    }
    let admitted = with_tracer(|tracer| {
        tracer.settle();
        tracer.throttle.admit(key, policy, cpu_nanos).then(|| tracer.counter.is_some())
    });
    let Some(hooked) = admitted.flatten() else { return Ok(None) };
    let fiber = FiberId::where_polled(ruby)?;
    // Installing calls Ruby, so another thread may install one meanwhile. Only the hook that is stored counts.
    let serial = SERIAL.fetch_add(1, Relaxed);
    let install = || jit_hazard(ruby)?.map_or_else(|| Hook::install(ruby, Arc::new(Counter(serial))), |it| Ok(Err(it)));
    let installed = (!hooked).then(install).transpose()?.transpose();
    let alive = Arc::new(());
    Ok(with_tracer(|tracer| {
        let (spare, hazard) = installed.map_or_else(|hazard| (None, Some(hazard)), |hook| (hook, None));
        tracer.counter = tracer.counter.take().or(spare.map(|hook| (serial, hook)));
        if fiber.is_none() {
            tracer.switches.get_or_insert_with(|| FiberHook::install(ruby, on_switch::<R>));
        }
        let stride = tracer.throttle.stride(key);
        let start_tally = || Tally::start(ruby, tracer.sampler.library_prefixes.clone(), stride.gap * BYTES_PER_OBJECT);
        let tally = (weighs && hazard.is_none()).then(start_tally).transpose();
        let unweighed = tally.as_ref().err().map(|reason| format!("bytes were not counted, because {reason}"));
        tracer.open(Active {
            id: serial,
            key,
            thread: current_thread(),
            fiber,
            owner: Arc::downgrade(&alive),
            started: Instant::now(),
            tally: tally.ok().flatten(),
            abbreviations: tracer.sampler.abbreviations.clone(),
            recording: Default::default(),
            counts: Counts { has_gap: hazard.is_some().into(), stride: stride.into(), ..Counts::default() },
        });
        OpenTrace { id: serial, note: hazard.or(unweighed), _alive: alive }
    }))
}

/// What the trace found, and why something was not counted, if it was not. `None` after a fork.
pub fn end(ruby: &Ruby, open: &OpenTrace) -> Option<(Request, Option<String>)> {
    let (active, events) = with_tracer(|tracer| Some((tracer.close(open.id)?, tracer.events)))??;
    // Ruby can turn a hook off and say nothing. One that misses this object may have missed others.
    ruby.ary_new();
    let lost = with_tracer(|tracer| {
        let lost =
            tracer.counter.as_ref().and_then(|(_, hook)| hook.lost().or((tracer.events == events).then_some(HOOK_OFF)));
        if lost.is_some() {
            tracer.counter = None;
            tracer.traces.values().chain([&active]).for_each(|open| open.counts.has_gap.set(true));
        }
        tracer.throttle.charge(TRACE_NANOS + active.counts.spans.get() * SPAN_NANOS);
        tracer.settle();
        lost
    })?;
    let note = open.note.clone().or(lost.or(active.counts.has_gap.get().then_some(HOOK_OFF)).map(String::from));
    Some((active.finish(), note))
}

/// Tells the throttle of a request that has ended, traced or not.
pub fn review(key: u64, request: &Request) {
    with_tracer(|tracer| tracer.throttle.review(key, request));
}

/// Calls `work` with the trace that the running fiber works for, if there is one. It must not run Ruby code.
pub fn with_current<T>(work: impl FnOnce(&Active) -> T) -> Option<T> {
    TRACER.with(|tracer| Some(work(tracer.as_mut()?.worker()?.current.as_ref()?)))?
}

/// A forked child starts afresh: the threads that its parent's traces ran on are gone.
fn with_tracer<T>(work: impl FnOnce(&mut Tracer) -> T) -> Option<T> {
    TRACER.with(|slot| {
        let pid = std::process::id();
        let sampler = slot.take_if(|tracer| tracer.pid != pid).map(|parent| parent.sampler);
        work(slot.get_or_insert_with(|| Tracer {
            pid,
            throttle: TraceThrottle::new(RandomState::new().hash_one(pid)),
            sampler: sampler.unwrap_or_default(),
            traces: FxHashMap::default(),
            workers: Vec::new(),
            counter: None,
            switches: None,
            events: 0,
            events_charged: 0,
        }))
    })
}

/// Ruby pins a living Thread, so its address stands for it. A native thread-local would be wrong with M:N threads.
#[inline]
fn current_thread() -> VALUE {
    // SAFETY: it reads a field of the running thread, and every caller holds the GVL.
    unsafe { rb_sys::rb_thread_current() }
}

impl Tracer {
    #[inline(always)]
    fn worker(&mut self) -> Option<&mut Worker> {
        let thread = current_thread();
        let worker = self.workers.iter_mut().find(|worker| worker.thread == thread)?;
        // SAFETY: it is the running thread's, and the tracer is used only with the GVL.
        unsafe { worker.poll(&self.traces) };
        Some(worker)
    }

    fn open(&mut self, active: Active) {
        self.worker().and_then(|worker| worker.current.as_ref()).inspect(|before| before.run_here(false));
        active.run_here(true);
        let active = Rc::new(active);
        self.traces.insert(active.id, active.clone());
        self.workers.retain(|worker| worker.thread != active.thread);
        self.workers.push(Worker {
            thread: active.thread,
            fiber: active.fiber,
            current: Some(active),
            is_helping: false,
        });
    }

    fn close(&mut self, id: u64) -> Option<Rc<Active>> {
        let active = self.traces.remove(&id)?;
        active.run_here(false);
        self.workers.iter_mut().for_each(|worker| drop(worker.current.take_if(|current| current.id == id)));
        if self.traces.values().all(|other| other.thread != active.thread) {
            self.workers.retain(|worker| worker.thread != active.thread);
        }
        Some(active)
    }

    /// Pays for the hook, drops abandoned traces, and takes the hooks out if no trace is left.
    fn settle(&mut self) {
        self.throttle.charge((self.events - self.events_charged) * EVENT_NANOS);
        self.events_charged = self.events;
        while let Some(id) = self.traces.values().find(|active| active.owner.strong_count() == 0).map(|it| it.id) {
            self.close(id);
        }
        if self.traces.is_empty() {
            (self.counter, self.switches) = (None, None);
        }
    }

    /// # Safety
    /// The calling thread is in the allocation hook for `object`.
    #[inline]
    unsafe fn count(&mut self, object: VALUE) {
        self.events += 1;
        let Some(active) = self.worker().and_then(|worker| worker.current.as_ref()) else { return };
        // SAFETY: the object is new.
        let (counts, novelty) = (&active.counts, unsafe { novelty(object) });
        if counts.muted.get() || novelty == Novelty::Cache {
            return;
        }
        if novelty == Novelty::Compiled {
            counts.has_compiled.set(true);
        }
        // SAFETY: as above.
        let bytes = if active.tally.is_some() { unsafe { slot_size(object) as u64 } } else { 0 };
        counts.allocations.set(counts.allocations.get() + 1);
        counts.slot_bytes.set(counts.slot_bytes.get() + bytes);
        let mut stride = counts.stride.get();
        if stride.skip(1) {
            return counts.stride.set(stride);
        }
        let active = active.clone();
        // SAFETY: the caller's promise.
        unsafe { self.sample(active, object, bytes) }
    }

    /// It is not inlined, so that the objects that are passed over do not pay for its registers.
    ///
    /// # Safety
    /// As for [`Self::count`].
    #[inline(never)]
    unsafe fn sample(&mut self, active: Rc<Active>, object: VALUE, bytes: u64) {
        let (started, mut stride) = (Instant::now(), active.counts.stride.get());
        let weight = self.throttle.sample(active.key, &mut stride);
        active.counts.stride.set(stride);
        // SAFETY: the caller's promise.
        unsafe { self.sampler.sample(&active, object, (weight, weight * bytes)) };
        self.throttle.charge(started.elapsed().as_nanos() as u64);
    }
}

/// The allocation hook, with its serial number.
struct Counter(u64);

impl Listener for Counter {
    const WATCHES_GC: bool = false;

    #[inline]
    fn on(&self, event: Event) {
        let Event::Allocated(object) = event else { return };
        // SAFETY: a listener runs with the GVL held, in the hook for this object.
        unsafe {
            TRACER.with_unchecked(|tracer| match tracer {
                Some(tracer) if tracer.counter.as_ref().is_some_and(|(serial, _)| *serial == self.0) => {
                    tracer.count(object)
                }
                _ => {}
            });
        }
    }
}

unsafe extern "C" fn on_switch<R: OpenRequest>(_: VALUE, trace: *mut rb_trace_arg_t) {
    // A panic must not cross into the VM. The thread then keeps counting for the fiber before.
    let _ = std::panic::catch_unwind(|| {
        // SAFETY: Ruby runs the hook on a Ruby thread with the GVL, and `trace` is its argument.
        let (ruby, wake) = unsafe { (Ruby::get_unchecked(), Wake::of(trace)) };
        let own = R::trace_of(open_request(&ruby));
        TRACER.with(|tracer| {
            let tracer = tracer.as_mut()?;
            let own = own.map(|id| id.and_then(|id| tracer.traces.get(&id).cloned()));
            tracer.worker().map(|worker| worker.switch(wake, own))
        });
    });
}
