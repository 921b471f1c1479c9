//! The process's open requests, and the two hooks that are installed for as long as one of them needs them.

use super::active::Active;
use super::fiber_id::FiberId;
use super::fibers::{Wake, is_scheduled, open_request};
use super::sampling::Sampler;
use super::strand::{Requests, Strand};
use super::worker::{Worker, is_thread};
use crate::vm::alloc::hook::{Event, EventHook, Hook, Listener};
use crate::vm::alloc::jit::jit_hazard;
use crate::vm::base::gvl_cell::GvlCell;
use crate::vm::base::modular_gc::gc_refusal;
use crate::vm::base::own_work::OwnWork;
use crate::vm::heap::{Novelty, novelty, slot_size};
use crate::vm::malloc::Tally;
use crate::vm::process::memory::jit_records;
use crate::vm::process::os::{cpu_nanos, touched_here};
use heapscope_core::trace::{Policy, Request, TraceThrottle};
use magnus::Ruby;
use rb_sys::{VALUE, rb_trace_arg_t};
use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// A fiber wakes, or a thread's block returns.
const SWITCHES: rb_sys::rb_event_flag_t = rb_sys::RUBY_EVENT_FIBER_SWITCH | rb_sys::RUBY_EVENT_THREAD_END;

/// What the throttle is charged: for each allocation on any thread while the hook is on, for each span with its Ruby
/// side, and for installing the hooks and merging a trace. Samples are timed.
const EVENT_NANOS: u64 = 100;
const SPAN_NANOS: u64 = 4_000;
const TRACE_NANOS: u64 = 30_000;

/// `malloc` is sampled once in this many bytes for each object between two samples of objects.
pub(super) const BYTES_PER_OBJECT: usize = 512;

const HOOK_OFF: &str = "Ruby turned the allocation hook off, as it does when it collects a Ractor (Ruby bug 19112)";

pub(super) static TRACER: GvlCell<Tracer> = GvlCell::new();
/// Hooks are numbered across forks, so that nothing of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);
/// Spares each request a look at all the others.
static HAS_ABANDONED: AtomicBool = AtomicBool::new(false);

pub(super) struct Tracer {
    pid: u32,
    pub throttle: TraceThrottle,
    pub sampler: Sampler,
    pub requests: Requests,
    /// How many of them are traced.
    traces: usize,
    /// Those that ran last come first.
    pub workers: Vec<Worker>,
    /// The thread that was last seen running.
    pub running: VALUE,
    counter: Option<(u64, Hook<Counter>)>,
    switches: Option<EventHook>,
    /// That hook stays until no request is open, because an untraced one needs it.
    keeps_switches: bool,
    events: u64,
    events_charged: u64,
}

/// Stands for an open request. If it is dropped without `end`, what was counted is discarded.
pub struct Followed {
    number: u64,
    /// Why its objects are not being counted.
    hazard: Option<String>,
    is_ended: Cell<bool>,
    alive: Arc<()>,
}

impl Drop for Followed {
    fn drop(&mut self) {
        HAS_ABANDONED.fetch_or(!self.is_ended.get(), Relaxed);
    }
}

#[derive(Default)]
pub struct Ended {
    /// Its collections, and what its trace found if it had one.
    pub request: Request,
    /// The bytes of the pages that its fibers and threads were the first to touch.
    pub touched: u64,
    /// Why something was not counted.
    pub note: Option<String>,
}

/// Tells the app's files from libraries', and says how to write their folders.
pub fn configure(library_prefixes: Vec<String>, abbreviations: Vec<(String, String)>) {
    with_tracer(|tracer| tracer.sampler = Sampler::new(library_prefixes, abbreviations));
}

/// Opens a request, with a trace if the policy allows one. Nothing works for it until [`enter`].
pub fn begin(ruby: &Ruby, number: u64, key: u64, policy: Policy, weighs: bool) -> Result<Followed, magnus::Error> {
    let is_refused = gc_refusal().is_some();
    let admitted = with_tracer(|tracer| {
        tracer.settle();
        !is_refused && tracer.throttle.admit(key, policy, cpu_nanos)
    });
    let mut followed = Followed { number, hazard: None, is_ended: false.into(), alive: Arc::new(()) };
    let mut strand = Strand { request: number, owner: Arc::downgrade(&followed.alive), ..Strand::default() };
    if admitted != Some(true) {
        TRACER.with(|tracer| tracer.as_mut().map(|tracer| tracer.requests.insert(number, Rc::new(strand))));
        return Ok(followed);
    }
    if weighs {
        jit_records::find(ruby)?;
    }
    // Installing calls Ruby, so another thread may install one meanwhile. Only the hook that is stored counts.
    let serial = SERIAL.fetch_add(1, Relaxed);
    let install = || jit_hazard(ruby)?.map_or_else(|| Hook::install(ruby, Arc::new(Counter(serial))), |it| Ok(Err(it)));
    let hooked = TRACER.with(|it| it.as_ref().is_some_and(|it| it.counter.is_some())) == Some(true);
    let installed = (!hooked).then(install).transpose()?.transpose();
    let (spare, hazard) = installed.map_or_else(|hazard| (None, Some(hazard)), |hook| (hook, None));
    with_tracer(|tracer| {
        tracer.counter = tracer.counter.take().or(spare.map(|hook| (serial, hook)));
        let stride = tracer.throttle.stride(key);
        let start_tally = || Tally::start(ruby, tracer.sampler.library_prefixes.clone(), stride.gap * BYTES_PER_OBJECT);
        let tally = (weighs && hazard.is_none()).then(start_tally);
        let trace = strand.trace.insert(Active::new(key, stride, tally, tracer.sampler.abbreviations.clone()));
        trace.counts.has_gap.set(hazard.is_some());
        tracer.requests.insert(number, Rc::new(strand));
        tracer.traces += 1;
    });
    followed.hazard = hazard;
    Ok(followed)
}

/// Makes a request the running fiber's. `touched` is the thread's count now, here and in the next two.
pub fn enter(ruby: &Ruby, number: u64, touched: u64) -> Result<(), magnus::Error> {
    let fiber = FiberId::where_polled(ruby)?;
    TRACER.with(|tracer| tracer.as_mut()?.enter(ruby, number, fiber, touched));
    Ok(())
}

/// Leaves a request open, with no fiber of its own.
pub fn leave(number: u64, touched: u64) {
    TRACER.with(|tracer| tracer.as_mut()?.leave(number, Some(touched)));
}

/// It may give `None` after a fork.
pub fn end(ruby: &Ruby, open: &Followed, touched: u64) -> Option<Ended> {
    let (strand, events) = TRACER.with(|tracer| {
        let tracer = tracer.as_mut()?;
        let strand = tracer.close(open.number, Some(touched))?;
        open.is_ended.set(true);
        if strand.trace.is_none() {
            tracer.unhook();
        }
        Some((strand, tracer.events))
    })??;
    let (touched, collections) = (strand.touched.get(), gc_refusal().is_none().then(|| strand.collections.take()));
    let Some(active) = &strand.trace else {
        return Some(Ended { request: Request { collections, ..Request::default() }, touched, note: None });
    };
    // Ruby can turn a hook off and say nothing. One that misses this object may have missed others.
    ruby.ary_new();
    let lost = with_tracer(|tracer| {
        let lost =
            tracer.counter.as_ref().and_then(|(_, hook)| hook.lost().or((tracer.events == events).then_some(HOOK_OFF)));
        if lost.is_some() {
            tracer.counter = None;
            let open = tracer.requests.values().filter_map(|it| it.trace.as_ref());
            open.chain([active]).for_each(|open| open.counts.has_gap.set(true));
        }
        tracer.throttle.charge(TRACE_NANOS + active.counts.spans.get() * SPAN_NANOS);
        tracer.settle();
        lost
    })?;
    let unweighed = active.unweighed.get().map(|reason| format!("bytes were not counted, because {reason}"));
    let off = lost.or(active.counts.has_gap.get().then_some(HOOK_OFF)).map(String::from);
    Some(Ended {
        request: Request { collections, ..active.finish() },
        touched,
        note: open.hazard.clone().or(unweighed).or(off),
    })
}

/// Tells the throttle of a request that has ended, traced or not.
pub fn review(key: u64, request: &Request) {
    with_tracer(|tracer| tracer.throttle.review(key, request));
}

/// Calls `work` with the trace that the running fiber works for, if there is one. It must not run Ruby code.
pub fn with_current<T>(work: impl FnOnce(&Active) -> T) -> Option<T> {
    TRACER.with(|tracer| Some(work(tracer.as_mut()?.worker()?.current.as_ref()?.trace.as_ref()?)))?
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
            requests: Requests::default(),
            traces: 0,
            workers: Vec::new(),
            running: 0,
            keeps_switches: false,
            counter: None,
            switches: None,
            events: 0,
            events_charged: 0,
        }))
    })
}

/// Ruby pins a living Thread, so its address stands for it. A native thread-local would be wrong with M:N threads.
#[inline]
pub(super) fn current_thread() -> VALUE {
    // SAFETY: it reads a field of the running thread, and every caller holds the GVL.
    unsafe { rb_sys::rb_thread_current() }
}

impl Tracer {
    /// The running thread's, if it has one.
    #[inline(always)]
    pub fn worker(&mut self) -> Option<&mut Worker> {
        let thread = current_thread();
        if thread != self.running {
            self.arrive(thread);
        }
        let worker = self.workers.first_mut().filter(|worker| worker.thread == thread)?;
        // SAFETY: it is the running thread's, and the tracer is used only with the GVL.
        unsafe { worker.poll(&self.requests) };
        Some(worker)
    }

    /// For an untraced request whose pages could otherwise be taken for another's.
    pub fn follow_switches(&mut self, ruby: &Ruby) {
        self.keeps_switches = true;
        self.switches.get_or_insert_with(|| EventHook::install(ruby, SWITCHES, on_switch));
    }

    fn enter(&mut self, ruby: &Ruby, number: u64, fiber: Option<FiberId>, touched: u64) -> Option<()> {
        let (strand, thread) = (self.requests.get(&number)?.clone(), current_thread());
        if self.worker().is_none() {
            self.workers.insert(0, Worker { thread, ..Worker::default() });
        }
        let (worker, is_traced) = (&mut self.workers[0], strand.trace.is_some());
        strand.thread.set(Some(thread));
        strand.fiber.set(fiber);
        (worker.fiber, worker.is_helping, worker.requests) = (fiber, false, worker.requests + 1);
        worker.turn_to(Some(strand), Some(touched));
        self.keeps_switches |= worker.requests > 1 || is_scheduled(ruby);
        if fiber.is_none() && (is_traced || self.keeps_switches) {
            self.switches.get_or_insert_with(|| EventHook::install(ruby, SWITCHES, on_switch));
        }
        Some(())
    }

    /// `touched` is the calling thread's, which need not be the request's.
    fn leave(&mut self, number: u64, touched: Option<u64>) -> Option<()> {
        self.worker();
        let thread = self.requests.get(&number)?.thread.take()?;
        if thread == self.running {
            self.claim_collection();
        }
        let (worker, is_here) = (self.workers.iter_mut().find(|it| it.thread == thread)?, thread == self.running);
        if worker.current.as_ref().is_some_and(|current| current.request == number) {
            worker.turn_to(worker.helping().filter(|_| is_here), touched.filter(|_| is_here));
        }
        worker.requests -= 1;
        self.workers.retain(|worker| !worker.is_idle());
        Some(())
    }

    fn close(&mut self, number: u64, touched: Option<u64>) -> Option<Rc<Strand>> {
        self.leave(number, touched);
        self.release_all(number);
        self.requests.remove(&number).inspect(|strand| self.traces -= usize::from(strand.trace.is_some()))
    }

    /// Pays for the hook, drops abandoned requests, and takes out the hooks that are not needed.
    fn settle(&mut self) {
        self.throttle.charge((self.events - self.events_charged) * EVENT_NANOS);
        self.events_charged = self.events;
        if HAS_ABANDONED.swap(false, Relaxed) {
            let abandoned = self.requests.values().filter(|it| it.owner.strong_count() == 0);
            for number in abandoned.map(|it| it.request).collect::<Vec<_>>() {
                self.close(number, None);
            }
        }
        self.unhook();
    }

    fn unhook(&mut self) {
        self.keeps_switches &= !self.requests.is_empty();
        if self.traces == 0 {
            self.counter = None;
            self.switches.take_if(|_| !self.keeps_switches);
        }
    }

    /// # Safety
    /// The calling thread is in the allocation hook for `object`.
    #[inline]
    unsafe fn count(&mut self, object: VALUE) {
        self.events += 1;
        // SAFETY: the caller's promise.
        if unsafe { is_thread(object) } {
            self.thread_made(object);
        }
        let Some(strand) = self.worker().and_then(|worker| worker.current.as_ref()) else { return };
        let Some(active) = &strand.trace else { return };
        // SAFETY: the object is new.
        let (counts, novelty) = (&active.counts, unsafe { novelty(object) });
        if counts.muted.get() || novelty == Novelty::Cache || OwnWork::is_under_way() {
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
        let strand = strand.clone();
        // SAFETY: the caller's promise.
        unsafe { self.sample(strand, object, bytes) }
    }

    /// It is not inlined, so that the objects that are passed over do not pay for its registers.
    ///
    /// # Safety
    /// As for [`Self::count`].
    #[inline(never)]
    unsafe fn sample(&mut self, strand: Rc<Strand>, object: VALUE, bytes: u64) {
        let Some(active) = &strand.trace else { return };
        let (started, mut stride) = (Instant::now(), active.counts.stride.get());
        let weight = self.throttle.sample(active.key, &mut stride);
        active.counts.stride.set(stride);
        // SAFETY: the caller's promise.
        unsafe { self.sampler.sample(active, object, (weight, weight * bytes)) };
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

unsafe extern "C" fn on_switch(_: VALUE, trace: *mut rb_trace_arg_t) {
    // A panic must not cross into the VM. The thread then keeps counting for the fiber before.
    let _ = std::panic::catch_unwind(|| {
        // SAFETY: Ruby runs the hook on a Ruby thread with the GVL, and `trace` is its argument.
        let (ruby, wake) = unsafe {
            let is_switch = rb_sys::rb_tracearg_event_flag(trace) == rb_sys::RUBY_EVENT_FIBER_SWITCH;
            (Ruby::get_unchecked(), is_switch.then(|| Wake::of(trace)))
        };
        let (own, thread) = (open_request(&ruby), current_thread());
        TRACER.with(|tracer| {
            let tracer = tracer.as_mut()?;
            let own = own.and_then(|it| tracer.requests.get(&it)).filter(|it| it.thread.get() == Some(thread)).cloned();
            let worker = tracer.worker()?;
            match wake {
                Some(wake) => worker.switch(wake, own),
                None => tracer.release(thread, Some(touched_here())),
            }
            Some(())
        });
    });
}
