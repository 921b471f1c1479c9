//! A request from its beginning to its end, as the binding sees it.

use super::active::Active;
use super::burst::{install_hook, start_burst};
use super::fiber_id::FiberId;
use super::sampling::Sampler;
use super::strand::Strand;
use super::tracer::{HAS_ABANDONED, TRACER, Tracer, with_tracer};
use super::vm_counter::{BESIDE_RACTOR, count_by_vm, disturbances};
use crate::vm::base::modular_gc::gc_refusal;
use crate::vm::malloc::Tally;
use crate::vm::process::memory::jit_records;
use crate::vm::process::os::cpu_nanos;
use heapscope_core::trace::{Policy, Request};
use magnus::{Error, Ruby};
use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

/// What the throttle is charged besides the hook and its samples: for each span where only the chosen requests have
/// them, for each object's share of the count of `malloc`, and for setting up either.
const SPAN_NANOS: u64 = 4_000;
const WEIGHED_OBJECT_NANOS: u64 = 15;
const TRACE_NANOS: u64 = 30_000;

const HOOK_OFF: &str = "Ruby turned the allocation hook off, as it does when it collects a Ractor (Ruby bug 19112)";

/// Stands for an open request. If it is dropped without `end`, what was counted is discarded.
pub struct Followed {
    number: u64,
    /// Why its objects are not being counted.
    hazard: Option<String>,
    /// As it began. Its counts are good if this has not changed by its end.
    disturbances: Option<u64>,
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

/// Opens a request. Nothing works for it until [`enter`]. If the policy chooses it, it has lines, and bytes if `weighs`.
/// Any other is counted only where the VM can do that. `key` stands for its route, and `outline` for its endpoint.
pub fn begin(
    ruby: &Ruby,
    number: u64,
    [key, outline]: [u64; 2],
    policy: Policy,
    weighs: bool,
) -> Result<Followed, Error> {
    let is_on = gc_refusal().is_none() && policy.is_on();
    let by_vm = is_on && count_by_vm(ruby);
    // With the VM's counts and the bursts' own turns, a rare endpoint needs to be chosen only for its bytes.
    let (policy, group) =
        if by_vm { (policy.beside_counting(), if weighs { outline } else { 0 }) } else { (policy, key) };
    let is_chosen = with_tracer(|tracer| {
        tracer.settle();
        tracer.mark = tracer.mark.or(by_vm.then_some(0));
        is_on && tracer.throttle.admit(key, group, policy, cpu_nanos)
    }) == Some(true);
    if is_chosen && weighs {
        jit_records::find(ruby)?;
    }
    let (hazard, disturbances) = if by_vm {
        let disturbances = disturbances();
        (disturbances.is_none().then(|| BESIDE_RACTOR.into()), disturbances)
    } else if is_chosen {
        (install_hook(ruby)?, unseen_objects(ruby))
    } else {
        (None, None)
    };
    let followed = Followed { number, hazard, disturbances, is_ended: false.into(), alive: Arc::new(()) };
    with_tracer(|tracer| {
        let trace = (is_chosen || by_vm).then(|| {
            let weighs = is_chosen && weighs && followed.hazard.is_none();
            let tally =
                weighs.then(|| Tally::start(ruby, tracer.sampler.library_prefixes.clone(), tracer.byte_gap(key)));
            let active = Active::new(key, outline, is_chosen, tally, tracer.sampler.abbreviations.clone());
            active.counts.has_gap.set(followed.hazard.is_some());
            tracer.begin_segment(&active);
            tracer.traces += 1;
            active
        });
        let strand = Strand { request: number, owner: Arc::downgrade(&followed.alive), trace, ..Strand::default() };
        tracer.requests.insert(number, Rc::new(strand));
    });
    Ok(followed)
}

/// Makes a request the running fiber's. `touched` is the thread's count now, here and in the next two.
pub fn enter(ruby: &Ruby, number: u64, touched: u64) -> Result<(), Error> {
    let fiber = FiberId::where_polled(ruby)?;
    TRACER.with(|tracer| tracer.as_mut()?.enter(ruby, number, fiber, touched));
    start_burst(ruby);
    Ok(())
}

/// Leaves a request open, with no fiber of its own.
pub fn leave(number: u64, touched: u64) {
    TRACER.with(|tracer| tracer.as_mut()?.leave(number, Some(touched)));
}

/// It may give `None` after a fork.
pub fn end(ruby: &Ruby, open: &Followed, touched: u64) -> Option<Ended> {
    let (strand, by_vm) = TRACER.with(|tracer| {
        let tracer = tracer.as_mut()?;
        let strand = tracer.close(open.number, Some(touched))?;
        open.is_ended.set(true);
        if strand.trace.is_none() {
            tracer.unhook();
        }
        Some((strand, tracer.mark.is_some()))
    })??;
    let (touched, collections) = (strand.touched.get(), gc_refusal().is_none().then(|| strand.collections.take()));
    let Some(active) = &strand.trace else {
        return Some(Ended { request: Request { collections, ..Request::default() }, touched, note: None });
    };
    let is_disturbed = open.disturbances != if by_vm { disturbances() } else { unseen_objects(ruby) };
    let lost = with_tracer(|tracer| {
        tracer.end_segment(active);
        let lost = match by_vm {
            true => is_disturbed.then_some(BESIDE_RACTOR),
            false => tracer.lost_hook(is_disturbed && !active.counts.has_gap.get()),
        };
        active.counts.has_gap.set(active.counts.has_gap.get() || lost.is_some());
        tracer.throttle.charge(cost(active, by_vm));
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

/// How many objects the hook has not seen. Ruby can turn it off and say nothing, and another hook turns it on again.
fn unseen_objects(ruby: &Ruby) -> Option<u64> {
    let made = ruby.gc_stat("total_allocated_objects").ok()? as u64;
    TRACER.with(|tracer| Some(made.wrapping_sub(tracer.as_ref()?.events)))?
}

fn cost(Active { allowed, counts, .. }: &Active, by_vm: bool) -> u64 {
    match (by_vm, allowed.bytes) {
        (false, _) => TRACE_NANOS + counts.spans.get() * SPAN_NANOS,
        (true, true) => counts.allocations.get().saturating_mul(WEIGHED_OBJECT_NANOS).saturating_add(TRACE_NANOS),
        (true, false) => 0,
    }
}

/// Tells the throttle of a request that has ended, chosen or not.
pub fn review(key: u64, request: &Request) {
    with_tracer(|tracer| tracer.throttle.review(key, request));
}

/// Calls `work` with the trace that the running fiber works for, if there is one. It must not run Ruby code.
pub fn with_current<T>(work: impl FnOnce(&Active) -> T) -> Option<T> {
    TRACER.with(|tracer| Some(work(tracer.as_mut()?.worker()?.current.as_ref()?.trace.as_ref()?)))?
}

/// The same for work that enters or leaves a span, and so ends a segment.
pub fn at_boundary<T>(ruby: &Ruby, work: impl FnOnce(&Active) -> T) -> Option<T> {
    let (result, lacks_hook) = TRACER.with(|tracer| {
        let tracer = tracer.as_mut()?;
        let strand = tracer.current()?;
        let active = strand.trace.as_ref()?;
        tracer.end_segment(active);
        let result = work(active);
        tracer.begin_segment(active);
        let lacks_hook = tracer.lacks_hook(active);
        if !lacks_hook {
            tracer.unhook();
        }
        Some((result, lacks_hook))
    })??;
    if lacks_hook {
        start_burst(ruby);
    }
    Some(result)
}

impl Tracer {
    /// Why the hook has stopped, if it has. No open request is then counted.
    fn lost_hook(&mut self, has_missed: bool) -> Option<&'static str> {
        let lost = self.counter.as_ref()?.1.lost().or(has_missed.then_some(HOOK_OFF))?;
        self.counter = None;
        self.requests.values().filter_map(|it| it.trace.as_ref()).for_each(|open| open.counts.has_gap.set(true));
        Some(lost)
    }
}
