//! A traced request that is under way.

use super::fiber_id::FiberId;
use crate::vm::malloc::Tally;
use heapscope_core::Stride;
use heapscope_core::heap::Abbreviations;
use heapscope_core::trace::{Held, Recording, Request, UNSAMPLED, Used};
use rustc_hash::FxHashMap;
use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::sync::Weak;
use std::time::Instant;

/// It stands for the class of a line's bytes that are in no slot.
const MALLOC: &str = "(malloc)";

pub struct Active {
    pub(super) id: u64,
    /// The request's route, for the sampling interval.
    pub(super) key: u64,
    pub(super) thread: rb_sys::VALUE,
    /// Only where switches are polled.
    pub(super) fiber: Option<FiberId>,
    /// It dies with a fiber that is dropped in the middle of the request, and so never ends it.
    pub(super) owner: Weak<()>,
    pub(super) started: Instant,
    /// Only where bytes are counted.
    pub(super) tally: Option<Tally>,
    pub(super) abbreviations: Rc<Abbreviations>,
    pub(super) recording: RefCell<Recording>,
    pub(super) counts: Counts,
}

#[derive(Default)]
pub(super) struct Counts {
    pub allocations: Cell<u64>,
    pub slot_bytes: Cell<u64>,
    pub spans: Cell<u64>,
    pub stride: Cell<Stride>,
    /// The hook has been off at some time since the request began.
    pub has_gap: Cell<bool>,
    pub has_compiled: Cell<bool>,
    /// While it is set, what is allocated is heapscope's own.
    pub muted: Cell<bool>,
}

impl Active {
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
            held: largest.map(|(site_bytes, site)| Held {
                bytes,
                site: self.abbreviations.shorten(&site).into(),
                site_bytes,
            }),
            spans: Some(if counted { spans } else { spans.without_counts() }),
            loaded_code: self.counts.has_compiled.get(),
            weighed: counted && at_peak.is_some(),
            counted,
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
