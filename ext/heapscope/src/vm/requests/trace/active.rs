//! The counts and spans of a counted request that is under way, or of one of its threads.

use super::counts::Counts;
use crate::vm::malloc::Tally;
use heapscope_core::heap::Abbreviations;
use heapscope_core::trace::{Allowed, Held, Name, Recording, Request, UNSAMPLED, Used};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::{Cell, RefCell};
use std::hash::BuildHasher;
use std::rc::Rc;
use std::time::Instant;

/// It stands for the class of a line's bytes that are in no slot.
const MALLOC: &str = "(malloc)";

pub struct Active {
    /// The request's route, for the sampling interval.
    pub(super) key: u64,
    /// Stands for its endpoint, as well as that is known so far.
    pub(super) route: Cell<u64>,
    pub(super) allowed: Allowed,
    pub(super) started: Instant,
    /// Only where bytes are counted.
    pub(super) tally: Option<Tally>,
    pub(super) abbreviations: Rc<Abbreviations>,
    pub(super) recording: RefCell<Recording>,
    pub(super) counts: Counts,
    /// The most that any of its other threads held.
    held: RefCell<Option<Held>>,
    /// Why the bytes of one of its threads were not counted.
    pub(super) unweighed: Cell<Option<&'static str>>,
}

impl Active {
    pub(super) fn new(
        key: u64,
        route: u64,
        has_lines: bool,
        tally: Option<Result<Tally, &'static str>>,
        abbreviations: Rc<Abbreviations>,
    ) -> Self {
        let (tally, unweighed) = tally.transpose().map_or_else(|reason| (None, Some(reason)), |tally| (tally, None));
        let allowed = Allowed { lines: has_lines, bytes: tally.is_some() };
        Self {
            key,
            route: route.into(),
            allowed,
            started: Instant::now(),
            tally,
            abbreviations,
            recording: RefCell::default(),
            counts: Counts::new(allowed),
            held: RefCell::default(),
            unweighed: unweighed.into(),
        }
    }

    /// Gives the token for `leave`. Without one from the caller it is new, and odd.
    pub fn enter(&self, name: &str, token: Option<u64>) -> u64 {
        self.counts.spans.set(self.counts.spans.get() + 1);
        let (token, used) = (token.unwrap_or(self.counts.spans.get() * 2 + 1), self.used());
        self.recording.borrow_mut().enter(name, token, used);
        token
    }

    pub fn leave(&self, token: u64) {
        let used = self.used();
        self.recording.borrow_mut().leave(token, used);
    }

    /// Says which endpoint it is, so that its segments are taken with those of its like, whatever their paths.
    pub fn route_to(&self, name: &str) {
        self.route.set(FxBuildHasher.hash_one(name));
    }

    /// Stands for the kind of the segment that begins now.
    pub(super) fn place(&self) -> u64 {
        FxBuildHasher.hash_one((self.route.get(), self.recording.borrow().place()))
    }

    /// Gives whether it was muted.
    pub fn mute(&self, is_muted: bool) -> bool {
        let was_muted = self.counts.muted.replace(is_muted);
        self.run_here(true);
        was_muted
    }

    /// Says whether the calling thread works for it from now on.
    pub(super) fn run_here(&self, is_running: bool) {
        self.tally.iter().for_each(|tally| tally.count_here(is_running && !self.counts.muted.get()));
    }

    /// Adds the work of another of the request's threads, which is over.
    pub(super) fn take_in(&self, other: &Self, within: &[Name]) {
        let work = other.finish();
        work.spans.iter().for_each(|spans| self.recording.borrow_mut().take_in(spans, within));
        self.counts.spans.set(self.counts.spans.get() + other.counts.spans.get());
        self.counts.unwatched.set(self.counts.unwatched.get() + work.unwatched);
        self.counts.has_compiled.set(self.counts.has_compiled.get() || work.loaded_code);
        self.unweighed.set(self.unweighed.get().or(other.unweighed.get()));
        self.held.replace(self.or_more_held(work.held));
    }

    fn or_more_held(&self, held: Option<Held>) -> Option<Held> {
        held.into_iter().chain(self.held.take()).max_by_key(|held| held.bytes)
    }

    /// Its times and its growth of RSS are left to the caller.
    pub(super) fn finish(&self) -> Request {
        let (used, counted) = (self.used(), !self.counts.has_gap.get());
        let (spans, at_peak) = (self.recording.take().finish(used), self.tally.as_ref().and_then(Tally::at_peak));
        let mut lines = FxHashMap::<_, u64>::default();
        for (site, bytes) in at_peak.iter().flatten() {
            *lines.entry(site.as_ref().map(|site| site.place())).or_default() += bytes;
        }
        let bytes = lines.values().sum();
        let largest = lines.into_iter().filter_map(|(site, bytes)| Some((bytes, site?))).max();
        Request {
            held: self.or_more_held(largest.map(|(site_bytes, site)| Held {
                bytes,
                site: self.abbreviations.shorten(&site).into(),
                site_bytes,
            })),
            spans: Some(if counted { spans } else { spans.without_counts() }),
            loaded_code: self.counts.has_compiled.get(),
            weighed: counted && at_peak.is_some() && self.unweighed.get().is_none(),
            counted,
            is_chosen: self.allowed.lines,
            unwatched: self.counts.unwatched.get(),
            ..Request::default()
        }
    }

    /// It also gives the innermost span the lines that `malloc` has sampled since the last call.
    fn used(&self) -> Used {
        for (site, bytes) in self.tally.iter().flat_map(Tally::take_lines) {
            let own = site.as_ref().map(|site| self.abbreviations.shorten(&site.place()));
            let inner = site.and_then(|site| site.allocated_in).map(|inner| self.abbreviations.shorten(&inner));
            let (line, app_line) = (inner.as_ref().or(own.as_ref()), inner.as_ref().and(own.as_deref()));
            let (line, class) = line.map_or((UNSAMPLED, UNSAMPLED), |line| (line, MALLOC));
            self.recording.borrow_mut().sample(line, app_line, class, (0, bytes));
        }
        let bytes = self.tally.as_ref().map_or(0, |tally| tally.bytes() + self.counts.slot_bytes.get());
        Used { nanos: self.started.elapsed().as_nanos() as u64, allocations: self.counts.allocations.get(), bytes }
    }
}
