//! The requests, jobs and traces that are in flight, and the fiber that runs each.

use crate::vm::alloc::flight::Flight;
use crate::vm::base::gvl_cell::GvlCell;
use crate::vm::heap::running_fiber;
use crate::vm::process::os::SERVED;
use magnus::Ruby;
use rb_sys::VALUE;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

static OPEN: GvlCell<Open> = GvlCell::new();

#[derive(Default)]
struct Open {
    pid: u32,
    /// Those of one thread are together.
    flights: BTreeMap<Place, Flight>,
    /// By the flights' ids.
    places: FxHashMap<u64, Place>,
}

impl Open {
    fn remove(&mut self, flight: &Flight) {
        self.places.remove(&flight.id()).and_then(|place| self.flights.remove(&place));
    }
}

/// Ruby pins a living Thread, so its address stands for it. Both are compared, and never followed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    thread: VALUE,
    fiber: Option<usize>,
}

/// The flight that the running fiber works for. A fiber with none, such as an Enumerator's, works for the only one on
/// its thread. It makes no Ruby object, so the allocation hook may ask.
pub fn current() -> Option<Flight> {
    with_place(|open, here| {
        let flights = &open.as_ref()?.flights;
        let only = || {
            let from = flights.range(Place { fiber: None, ..here }..);
            let mut on_thread = from.take_while(|(place, _)| place.thread == here.thread).map(|(_, flight)| flight);
            on_thread.next().filter(|_| on_thread.next().is_none())
        };
        flights.get(&here).or_else(only).cloned()
    })?
}

/// Ends the flights whose fibers were collected, and gives them.
pub fn take_abandoned(_: &Ruby) -> Vec<Flight> {
    let take = |open: &mut Open| {
        let abandoned: Vec<_> = open.flights.values().filter(|it| it.is_abandoned()).cloned().collect();
        abandoned.iter().for_each(|flight| open.remove(flight));
        abandoned
    };
    OPEN.with(|open| open.as_mut().filter(|_| Flight::any_abandoned()).map(take)).flatten().unwrap_or_default()
}

fn with_place<T>(work: impl FnOnce(&mut Option<Open>, Place) -> T) -> Option<T> {
    // SAFETY: the cell calls this only with the GVL, and both calls read fields of the running thread.
    OPEN.with(|open| work(open, unsafe { Place { thread: rb_sys::rb_thread_current(), fiber: running_fiber() } }))
}

impl Flight {
    /// Makes it the running fiber's. False if that has one already, of which this is then only a part.
    pub fn begin(&self, _: &Ruby) -> bool {
        let begun = with_place(|open, here| {
            let pid = std::process::id();
            open.take_if(|open| open.pid != pid);
            let open = open.get_or_insert_with(|| Open { pid, ..Open::default() });
            (!open.flights.contains_key(&here)).then(|| {
                self.set_open(true);
                open.flights.insert(here, self.clone());
                open.places.insert(self.id(), here);
            })
        });
        begun.flatten().inspect(|()| _ = SERVED.fetch_add(1, Relaxed)).is_some()
    }

    pub fn end(&self, _: &Ruby) {
        self.set_open(OPEN.with(|open| open.iter_mut().for_each(|open| open.remove(self))).is_none());
    }
}
