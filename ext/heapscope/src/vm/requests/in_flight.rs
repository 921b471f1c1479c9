//! The requests, jobs and traces that are in flight, and the fiber that runs each.

use crate::vm::alloc::flight::Flight;
use crate::vm::base::gvl_cell::GvlCell;
use crate::vm::heap::running_fiber;
use crate::vm::process::os::SERVED;
use magnus::Ruby;
use rb_sys::VALUE;
use std::sync::atomic::Ordering::Relaxed;

static OPEN: GvlCell<Open> = GvlCell::new();

struct Open {
    pid: u32,
    flights: Vec<(Place, Flight)>,
}

/// Ruby pins a living Thread, so its address stands for it. Both are compared, and never followed.
#[derive(Clone, Copy, PartialEq)]
struct Place {
    thread: VALUE,
    fiber: Option<usize>,
}

/// The flight that the running fiber works for. A fiber with none, such as an Enumerator's, works for the only one on
/// its thread. It makes no Ruby object, so the allocation hook may ask.
pub fn current() -> Option<Flight> {
    with_place(|open, here| {
        let flights = &open.as_ref()?.flights;
        let mut on_thread = flights.iter().filter(|(place, _)| place.thread == here.thread);
        let own = on_thread.clone().find(|(place, _)| *place == here);
        own.or_else(|| on_thread.next().filter(|_| on_thread.next().is_none())).map(|(_, flight)| flight.clone())
    })?
}

/// Ends the flights whose fibers were collected, and gives them.
pub fn take_abandoned(_: &Ruby) -> Vec<Flight> {
    let take = |open: &mut Open| {
        let (abandoned, live) = open.flights.drain(..).partition(|(_, it)| it.is_abandoned());
        open.flights = live;
        abandoned.into_iter().map(|(_, flight)| flight).collect()
    };
    let has_any = |open: &&mut Open| open.flights.iter().any(|(_, it)| it.is_abandoned());
    OPEN.with(|open| open.as_mut().filter(has_any).map(take)).flatten().unwrap_or_default()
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
            let flights = &mut open.get_or_insert_with(|| Open { pid, flights: Vec::new() }).flights;
            flights.iter().all(|(place, _)| *place != here).then(|| flights.push((here, self.clone())))
        });
        begun.flatten().inspect(|()| _ = SERVED.fetch_add(1, Relaxed)).is_some()
    }

    pub fn end(&self, _: &Ruby) {
        OPEN.with(|open| open.as_mut().map(|open| open.flights.retain(|(_, flight)| flight.id() != self.id())));
    }
}
