//! The process's open requests, and the two hooks that are installed for as long as one of them needs them.

use super::fiber_id::FiberId;
use super::fibers::{Wake, is_scheduled, open_request};
use super::sampling::Sampler;
use super::strand::{Requests, Strand};
use super::worker::Worker;
use crate::vm::alloc::hook::{Event, EventHook, Hook, Listener};
use crate::vm::base::gvl_cell::GvlCell;
use crate::vm::base::gvl_state::current_thread;
use crate::vm::process::os::touched_here;
use heapscope_core::trace::{Bursts, TraceThrottle};
use magnus::Ruby;
use rb_sys::{VALUE, rb_trace_arg_t};
use std::hash::{BuildHasher, RandomState};
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A fiber wakes, or a thread's block returns.
const SWITCHES: rb_sys::rb_event_flag_t = rb_sys::RUBY_EVENT_FIBER_SWITCH | rb_sys::RUBY_EVENT_THREAD_END;

/// What the throttle is charged for each allocation on any thread while the hook is on.
const EVENT_NANOS: u64 = 100;

/// `malloc` is sampled once in this many bytes for each object between two samples of objects.
const BYTES_PER_OBJECT: usize = 512;

pub(super) static TRACER: GvlCell<Tracer> = GvlCell::new();
/// Spares each request a look at all the others.
pub(super) static HAS_ABANDONED: AtomicBool = AtomicBool::new(false);

pub(super) struct Tracer {
    pub pid: u32,
    pub throttle: TraceThrottle,
    pub bursts: Bursts,
    pub sampler: Sampler,
    pub requests: Requests,
    /// How many of them have a trace.
    pub traces: usize,
    /// Those that ran last come first.
    pub workers: Vec<Worker>,
    /// The thread that was last seen running.
    pub running: VALUE,
    /// The VM's counter at its last reading, where the counts come from there.
    pub mark: Option<u64>,
    pub counter: Option<(u64, Hook<Counter>)>,
    /// Each segment that is watched has a copy.
    pub leases: Rc<()>,
    switches: Option<EventHook>,
    /// That hook stays until no request is open, because an untraced one needs it.
    keeps_switches: bool,
    /// The allocations that the hook has seen, and those of them that the throttle has not paid for.
    pub events: u64,
    pub uncharged: u64,
    /// `events` as a segment was last seen at work under the hook.
    pub last_watched: u64,
}

/// A forked child starts afresh: the threads that its parent's traces ran on are gone.
pub(super) fn with_tracer<T>(work: impl FnOnce(&mut Tracer) -> T) -> Option<T> {
    TRACER.with(|slot| {
        let pid = std::process::id();
        let sampler = slot.take_if(|tracer| tracer.pid != pid).map(|parent| parent.sampler);
        work(slot.get_or_insert_with(|| Tracer {
            pid,
            throttle: TraceThrottle::new(RandomState::new().hash_one(pid)),
            bursts: Bursts::new(RandomState::new().hash_one(pid)),
            sampler: sampler.unwrap_or_default(),
            requests: Requests::default(),
            traces: 0,
            workers: Vec::new(),
            running: 0,
            keeps_switches: false,
            mark: None,
            counter: None,
            leases: Rc::default(),
            switches: None,
            events: 0,
            uncharged: 0,
            last_watched: 0,
        }))
    })
}

impl Tracer {
    /// The running thread's, if it has one. Every count is then up to date.
    pub fn worker(&mut self) -> Option<&mut Worker> {
        self.catch_up();
        self.running_worker()
    }

    /// The line of work that the running fiber does.
    pub fn current(&mut self) -> Option<Rc<Strand>> {
        self.worker()?.current.clone()
    }

    /// For the allocation hook, which has no time to read the VM's counter.
    #[inline(always)]
    pub fn running_worker(&mut self) -> Option<&mut Worker> {
        let thread = current_thread();
        if thread != self.running {
            self.arrive(thread);
        }
        let worker = self.workers.first_mut().filter(|worker| worker.thread == thread)?;
        // SAFETY: it is the running thread's, and the tracer is used only with the GVL.
        unsafe { worker.poll(&self.requests) };
        Some(worker)
    }

    /// The gap between a request's samples of `malloc`.
    pub fn byte_gap(&mut self, key: u64) -> usize {
        self.throttle.stride(key, 1).gap * BYTES_PER_OBJECT
    }

    /// For an untraced request whose pages could otherwise be taken for another's.
    pub fn follow_switches(&mut self, ruby: &Ruby) {
        self.keeps_switches = true;
        self.switches.get_or_insert_with(|| EventHook::install(ruby, SWITCHES, on_switch));
    }

    pub fn enter(&mut self, ruby: &Ruby, number: u64, fiber: Option<FiberId>, touched: u64) -> Option<()> {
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
    pub fn leave(&mut self, number: u64, touched: Option<u64>) -> Option<()> {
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

    pub fn close(&mut self, number: u64, touched: Option<u64>) -> Option<Rc<Strand>> {
        self.leave(number, touched);
        self.release_all(number);
        self.requests.remove(&number).inspect(|strand| self.traces -= usize::from(strand.trace.is_some()))
    }

    /// Pays for the hook, drops abandoned requests, and takes out the hooks that are not needed.
    pub fn settle(&mut self) {
        self.throttle.charge(std::mem::take(&mut self.uncharged) * EVENT_NANOS);
        if HAS_ABANDONED.swap(false, Relaxed) {
            let abandoned = self.requests.values().filter(|it| it.owner.strong_count() == 0);
            for number in abandoned.map(|it| it.request).collect::<Vec<_>>() {
                self.close(number, None);
            }
        }
        self.unhook();
    }

    pub fn unhook(&mut self) {
        self.keeps_switches &= !self.requests.is_empty();
        self.switches.take_if(|_| self.traces == 0 && !self.keeps_switches);
        self.counter.take_if(|_| Rc::strong_count(&self.leases) == 1);
    }
}

/// The allocation hook.
pub(super) struct Counter {
    pub serial: u64,
    /// It is of no use to whatever runs now, and is to take itself out.
    pub is_idle: AtomicBool,
}

impl Listener for Counter {
    const WATCHES_GC: bool = false;

    #[inline]
    fn on(&self, event: Event) {
        let Event::Allocated(object) = event else { return };
        // SAFETY: a listener runs with the GVL held, in the hook for this object.
        unsafe {
            TRACER.with_unchecked(|tracer| match tracer {
                Some(tracer) if tracer.counter.as_ref().is_some_and(|(serial, _)| *serial == self.serial) => {
                    self.is_idle.store(!tracer.see(object), Relaxed)
                }
                _ => {}
            });
        }
    }

    #[inline]
    fn trouble(&self) -> Option<&'static str> {
        self.is_idle.load(Relaxed).then_some("the process forked")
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
            tracer.ask_for_burst();
            Some(())
        });
    });
}
