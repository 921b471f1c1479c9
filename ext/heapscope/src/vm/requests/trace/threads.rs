//! The threads that work for a request of another thread's.
//!
//! A thread helps the counted request that made it, or any request that it joins. That ends with the thread or with the
//! request, whichever is first, so a pool's worker is charged to no request for long and keeps none open.

use super::active::Active;
use super::burst::start_burst;
use super::fibers::open_request;
use super::strand::Strand;
use super::tracer::{TRACER, Tracer};
use super::worker::{Help, Worker};
use crate::vm::base::gvl_state::current_thread;
use crate::vm::malloc::Tally;
use crate::vm::process::os::{thread_id, touched_by_thread, touched_here};
use heapscope_core::trace::Name;
use magnus::Ruby;
use rb_sys::VALUE;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::rc::Rc;

/// Ruby does not tell when a thread is killed or raises. Beyond this many, the one that has rested longest is let go.
const MAX_WORKERS: usize = 1000;

/// Has the calling thread help the request whose fiber locals it was given, as `ActionController::Live` does.
pub fn join(ruby: &Ruby) {
    let Some(request) = open_request(ruby) else { return };
    TRACER.with(|tracer| {
        let (tracer, thread) = (tracer.as_mut()?, current_thread());
        let own = tracer.requests.get(&request).filter(|own| own.thread.get() != Some(thread))?;
        let is_polled = own.fiber.get().is_some();
        if tracer.worker().and_then(|it| it.help.as_ref()).is_none_or(|help| help.request != request) {
            tracer.release(thread, Some(touched_here()));
            tracer.enlist(thread, request, Vec::new());
            tracer.arrive(thread);
        }
        (!is_polled).then(|| tracer.follow_switches(ruby))
    });
    start_burst(ruby);
}

impl Tracer {
    /// The running thread has just made this one, which may have the address of one that has died.
    #[cold]
    #[inline(never)]
    pub(super) fn thread_made(&mut self, thread: VALUE) {
        self.release(thread, None);
        let Some(maker) = self.worker().and_then(|worker| worker.current.clone()) else { return };
        let Some(trace) = maker.trace.as_ref().filter(|trace| !trace.counts.muted.get()) else { return };
        let spans = trace.recording.try_borrow().map(|it| it.open_spans()).unwrap_or_default();
        self.enlist(thread, maker.request, [&maker.within[..], &spans].concat());
        if self.workers.len() > MAX_WORKERS {
            let rested = self.workers.iter().rfind(|it| it.requests == 0 && it.thread != thread);
            rested.map(|it| it.thread).into_iter().for_each(|thread| self.release(thread, None));
        }
    }

    fn enlist(&mut self, thread: VALUE, request: u64, within: Vec<Name>) {
        let help = Some(Help { request, within, strand: None, native: 0 });
        match self.workers.iter_mut().find(|worker| worker.thread == thread) {
            Some(worker) => worker.help = help,
            None => self.workers.insert(self.workers.len().min(1), Worker { thread, help, ..Worker::default() }),
        }
    }

    /// The running thread is another than the last time. Its worker goes first, where the hook looks for it.
    #[inline(never)]
    pub(super) fn arrive(&mut self, thread: VALUE) {
        self.catch_up();
        self.running = thread;
        Tally::count_none_here();
        let Some(index) = self.workers.iter().position(|worker| worker.thread == thread) else { return };
        self.workers[..=index].rotate_right(1);
        let worker = &mut self.workers[0];
        worker.current.iter().for_each(|current| current.run_here(true));
        if worker.help.as_ref().is_some_and(|help| help.strand.is_none()) {
            self.begin_help();
        }
    }

    /// Gives the running thread a line of work of its own, for the request that it was enlisted for.
    fn begin_help(&mut self) -> Option<()> {
        let help = self.workers[0].help.as_mut()?;
        let (request, within) = (help.request, std::mem::take(&mut help.within));
        let own = self.requests.get(&request).cloned();
        let trace = own.as_ref().and_then(|own| own.trace.as_ref()).map(|trace| {
            let another = |_| Tally::another(self.sampler.library_prefixes.clone(), self.byte_gap(trace.key));
            let (route, tally) =
                (FxBuildHasher.hash_one((trace.route.get(), &within)), trace.tally.as_ref().map(another));
            Active::new(trace.key, route, trace.allowed.lines, tally, trace.abbreviations.clone())
        });
        trace.iter().for_each(|trace| self.begin_segment(trace));
        let worker = &mut self.workers[0];
        let help = worker.help.as_mut()?;
        help.strand = Some(Rc::new(Strand { request, trace, within, ..Strand::default() }));
        help.native = thread_id() as u32;
        worker.current.is_none().then(|| worker.turn_to(worker.helping(), Some(touched_here())))
    }

    /// Ends the help of all of a request's threads. Some may have ended unseen, and then their pages are unknown.
    pub(super) fn release_all(&mut self, request: u64) {
        let helps = |it: &Worker| Some((it.thread, it.help.as_ref().filter(|help| help.request == request)?.native));
        while let Some((thread, native)) = self.workers.iter().find_map(helps) {
            self.release(thread, (native != 0).then(|| touched_by_thread(native)).flatten());
        }
    }

    /// Gives a thread's work to the request that it helps, if any. `touched` is the thread's count now.
    pub(super) fn release(&mut self, thread: VALUE, touched: Option<u64>) {
        self.catch_up();
        let Some(worker) = self.workers.iter_mut().find(|worker| worker.thread == thread) else { return };
        if let Some(strand) = worker.help.take().and_then(|help| help.strand) {
            if worker.current.as_ref().is_some_and(|current| Rc::ptr_eq(current, &strand)) {
                worker.turn_to(None, touched);
            }
            strand.trace.iter().for_each(|trace| self.end_segment(trace));
            self.requests.get(&strand.request).into_iter().for_each(|own| own.take_in(&strand));
        }
        self.workers.retain(|worker| !worker.is_idle());
    }
}
