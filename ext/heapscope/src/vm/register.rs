//! Marks every object of a test suite with the stretch of the run that made it.

use super::frames::Frame;
use super::lot::Ticket;
use heapscope_core::heap::SiteId;
use heapscope_core::suite::{Stretch, Thinning};
use rustc_hash::FxHashSet;
use std::collections::HashMap;

/// Under a library's frames, the search for the app's line is made for one object in this many.
const ONE_IN: u8 = 64;
/// In every eighth example it is also made for each line's first object, so that a rare line is not missed.
const THOROUGH_EVERY: u32 = 8;

pub struct Register {
    now: Stretch,
    /// The stretch in which the running or last GC began, and the one in which the last finished GC did.
    collecting: Stretch,
    collected: Stretch,
    /// A GC has ended since the table was last looked at.
    is_swept: bool,
    /// The lines of libraries that this stretch has searched under.
    seen: FxHashSet<Frame>,
    random: fastrand::Rng,
}

impl Register {
    pub fn new() -> Self {
        let (now, collecting, collected, seen) = Default::default();
        Self { now, collecting, collected, seen, is_swept: false, random: fastrand::Rng::with_seed(1) }
    }

    #[inline]
    pub fn ticket(&self) -> Ticket {
        Ticket::new(self.now.0, 1)
    }

    /// Whether to search for the app's line under this one of a library's.
    #[inline]
    pub fn seeks_app(&mut self, frame: Frame) -> bool {
        let is_thorough = self.now.0 % THOROUGH_EVERY == 1;
        self.random.u8(..) % ONE_IN == 0 || (is_thorough && self.seen.try_reserve(1).is_ok() && self.seen.insert(frame))
    }

    pub fn gc_started(&mut self) {
        self.collecting = self.now;
    }

    pub fn gc_ended(&mut self) {
        (self.collected, self.is_swept) = (self.collecting, true);
    }

    /// Begins a stretch, and thins the objects that have outlived a GC if they are too many. The others are mostly
    /// garbage, which Ruby's own heap bounds.
    pub fn enter<K, S>(&mut self, stretch: Stretch, objects: &mut HashMap<K, (SiteId, Ticket), S>) {
        self.now = stretch;
        self.seen.clear();
        let collected = self.collected.0;
        let settled = || objects.values().filter(|(_, ticket)| ticket.source() < collected);
        if !std::mem::take(&mut self.is_swept) || settled().count() < Thinning::MOST {
            return;
        }
        let thinning = Thinning::new(settled().map(|(site, ticket)| (*site, ticket.weight())));
        objects.retain(|_, (site, ticket)| {
            ticket.source() >= collected
                || thinning
                    .reweigh(*site, ticket.weight(), self.random.u8(..))
                    .map(|weight| *ticket = Ticket::new(ticket.source(), weight))
                    .is_some()
        });
    }
}
