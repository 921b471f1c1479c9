//! The allocation hook's work: it samples the lines of the segments that are watched, and counts where the VM cannot.
//!
//! The hook is on for as long as a segment has a lease of it. `heapscope_core::trace::Bursts` chooses those. While they
//! all wait, it takes itself out, so that other threads do not pay for it, and it is put back as one of them goes on.

use super::active::Active;
use super::strand::Strand;
use super::thread_events::ask_for_job;
use super::tracer::{Counter, TRACER, Tracer, with_tracer};
use super::worker::is_thread;
use crate::vm::alloc::hook::Hook;
use crate::vm::alloc::jit::jit_hazard;
use crate::vm::base::own_work::OwnWork;
use crate::vm::heap::{Novelty, novelty, slot_size};
use heapscope_core::trace::{Seen, Segment, UNSAMPLED};
use magnus::{Error, Ruby};
use rb_sys::VALUE;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// It takes itself out once other work has made this many objects in a row.
const MAX_IDLE_EVENTS: u64 = 10_000;

/// Hooks are numbered across forks, so that nothing of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);

/// Puts the hook in, unless it is there. Gives the hazard that forbids it.
pub(super) fn install_hook(ruby: &Ruby) -> Result<Option<String>, Error> {
    // Where the hook does the counting, one that is lost stays until a request's end has told the others.
    let is_in = |tracer: &Tracer| if tracer.mark.is_some() { tracer.has_hook() } else { tracer.counter.is_some() };
    if TRACER.with(|tracer| tracer.as_ref().is_some_and(is_in)) == Some(true) {
        return Ok(None);
    }
    // Installing may call Ruby, so another thread may install one meanwhile. Only the hook that is stored counts.
    let serial = SERIAL.fetch_add(1, Relaxed);
    let counter = Arc::new(Counter { serial, is_idle: false.into() });
    let hook = jit_hazard(ruby)?.map_or_else(|| Hook::install(ruby, counter), |it| Ok(Err(it)))?;
    let store =
        |hook| TRACER.with(|it| it.as_mut().filter(|it| !is_in(it)).map(|it| it.counter = Some((serial, hook))));
    Ok(hook.map(store).err())
}

/// Turns the hook on for the running fiber's segment, if that wants it. Where it cannot be had, the segment has no lines.
pub(super) fn start_burst(ruby: &Ruby) {
    // The second look drops the requests that a forked child has of its parent's.
    let is_wanted = TRACER.with(|tracer| tracer.as_mut().is_some_and(Tracer::wants_burst)) == Some(true);
    if !is_wanted || with_tracer(Tracer::wants_burst) != Some(true) {
        return;
    }
    let (started, own) = (Instant::now(), OwnWork::begin(ruby));
    // With the VM's counter, this calls no Ruby method, so no interrupt can come of it.
    let is_in = matches!(install_hook(ruby), Ok(None));
    drop(own);
    TRACER.with(|tracer| {
        let tracer = tracer.as_mut()?;
        let strand = tracer.current()?;
        let active = strand.trace.as_ref()?;
        if is_in {
            tracer.watch(active);
        }
        active.allowed.lines.then(|| tracer.throttle.charge(started.elapsed().as_nanos() as u64))
    });
}

impl Tracer {
    /// Whether the running fiber's segment should be watched, and is not yet.
    fn wants_burst(&mut self) -> bool {
        self.current().is_some_and(|strand| strand.trace.as_ref().is_some_and(|active| self.lacks_hook(active)))
    }

    /// For a caller that cannot add a hook. The job does that.
    pub(super) fn ask_for_burst(&mut self) {
        if self.wants_burst() {
            // SAFETY: the tracer is used only with the GVL.
            unsafe { ask_for_job() }
        }
    }

    fn has_hook(&self) -> bool {
        self.counter.as_ref().is_some_and(|(_, hook)| hook.lost().is_none() && !hook.listener().is_idle.load(Relaxed))
    }

    pub(super) fn lacks_hook(&self, active: &Active) -> bool {
        let (counts, is_in) = (&active.counts, active.counts.is_watched() && self.has_hook());
        self.mark.is_some() && !is_in && self.bursts.wants_hook(&counts.segment.get(), counts.made())
    }

    pub(super) fn watch(&mut self, active: &Active) {
        let counts = &active.counts;
        counts.lease.replace(Some(self.leases.clone()));
        counts.missed.set(counts.made().saturating_sub(counts.seen.get().objects));
        self.last_watched = self.events;
        let density = counts.segment.get().density;
        if counts.density.replace(density) != density {
            counts.stride.set(self.throttle.stride(active.key, density));
        }
    }

    pub(super) fn begin_segment(&mut self, active: &Active) {
        let segment = match self.mark {
            Some(_) => self.bursts.begin(active.place(), active.allowed),
            None => Segment::always_watched(active.allowed),
        };
        active.counts.segment.set(segment);
        active.counts.segment_start.set(active.counts.allocations.get());
        if self.mark.is_none() {
            self.watch(active);
        }
    }

    pub(super) fn end_segment(&mut self, active: &Active) {
        let counts = &active.counts;
        let seen = counts.seen.take();
        counts.lease.take();
        counts.slot_bytes.set(counts.slot_bytes.get() + seen.slot_bytes);
        if self.mark.is_none() {
            return;
        }
        let (segment, made) = (counts.segment.get(), counts.made());
        let unseen = self.bursts.end(&segment, made, seen);
        counts.slot_bytes.set(counts.slot_bytes.get() + unseen.slot_bytes);
        counts.unwatched.set(counts.unwatched.get() + made.saturating_sub(seen.objects));
        if unseen.excess > 0 {
            let bytes = unseen.slot_bytes / (made - seen.objects) * unseen.excess * u64::from(active.allowed.bytes);
            active.recording.borrow_mut().sample(UNSAMPLED, None, UNSAMPLED, (unseen.excess, bytes));
        }
        if !active.allowed.lines {
            // `Bursts` has paid for these.
            self.uncharged = self.uncharged.saturating_sub(seen.objects);
        }
    }

    /// Gives whether the hook is still of use.
    ///
    /// # Safety
    /// The calling thread is in the allocation hook for `object`.
    #[inline]
    pub(super) unsafe fn see(&mut self, object: VALUE) -> bool {
        let does_count = self.mark.is_none();
        self.events += 1;
        self.uncharged += 1;
        // SAFETY: the caller's promise.
        if does_count && unsafe { is_thread(object) } {
            self.thread_made(object);
        }
        // SAFETY: the caller's promise.
        if unsafe { self.take_in(object) }.is_some() {
            self.last_watched = self.events;
        }
        // A child's requests are its parent's, and may never end.
        let is_parents = || self.events % MAX_IDLE_EVENTS == 0 && self.pid != std::process::id();
        (does_count || self.events - self.last_watched < MAX_IDLE_EVENTS) && !is_parents()
    }

    /// `None` unless the running fiber's segment is watched.
    ///
    /// # Safety
    /// As for [`Self::see`].
    #[inline]
    unsafe fn take_in(&mut self, object: VALUE) -> Option<()> {
        let does_count = self.mark.is_none();
        let strand = self.running_worker()?.current.as_ref()?;
        let counts = Some(&strand.trace.as_ref()?.counts).filter(|counts| counts.is_watched())?;
        if counts.muted.get() || OwnWork::is_under_way() {
            return Some(());
        }
        // SAFETY: the object is new.
        match unsafe { novelty(object) } {
            // The VM's counter has it, and gives it to this request later.
            Novelty::Cache if counts.segment.get().is_first => {
                counts.take_back((!does_count).into());
                return Some(());
            }
            Novelty::Compiled => counts.has_compiled.set(true),
            _ => {}
        }
        // SAFETY: as above.
        let (seen, bytes) = (counts.seen.get(), unsafe { slot_size(object) } as u64);
        counts.seen.set(Seen { objects: seen.objects + 1, slot_bytes: seen.slot_bytes + bytes });
        counts.add(does_count.into());
        let mut stride = counts.stride.get();
        if stride.skip(1) {
            counts.stride.set(stride);
        } else {
            let strand = strand.clone();
            // SAFETY: the caller's promise.
            unsafe { self.sample(strand, object, bytes) }
        }
        Some(())
    }

    /// It is not inlined, so that the objects that are passed over do not pay for its registers.
    ///
    /// # Safety
    /// As for [`Self::see`].
    #[inline(never)]
    unsafe fn sample(&mut self, strand: Rc<Strand>, object: VALUE, bytes: u64) {
        let Some(active @ Active { counts, .. }) = &strand.trace else { return };
        let (started, mut stride) = (Instant::now(), counts.stride.get());
        let gap = self.throttle.sample(active.key, counts.density.get(), &mut stride);
        counts.stride.set(stride);
        let [objects, weighed] = counts.segment.get().weights(counts.missed.get() + counts.seen.get().objects);
        // SAFETY: the caller's promise.
        unsafe { self.sampler.sample(active, object, (gap * objects, gap * weighed * bytes)) };
        self.throttle.charge(started.elapsed().as_nanos() as u64);
    }
}
