//! Marks every object of a test suite with the stretch of the run that made it.

use super::lot::Ticket;
use heapscope_core::heap::SiteId;
use heapscope_core::suite::{Stretch, Thinning};
use std::collections::HashMap;

/// Under a library's frames, the search for the app's line is made for one object in this many.
const ONE_IN: u8 = 32;

pub struct Register {
    now: Stretch,
    /// The stretch in which the running or last GC began, and the one in which the last finished GC did.
    collecting: Stretch,
    collected: Stretch,
    /// A GC has ended since the table was last looked at.
    is_swept: bool,
    random: fastrand::Rng,
}

impl Register {
    pub fn new() -> Self {
        let (now, collecting, collected) = Default::default();
        Self { now, collecting, collected, is_swept: false, random: fastrand::Rng::with_seed(1) }
    }

    /// The ticket of a new object, and whether to search for the app's line.
    #[inline]
    pub fn draw(&mut self) -> (Ticket, bool) {
        (Ticket::new(self.now.0, 1), self.random.u8(..) % ONE_IN == 0)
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
