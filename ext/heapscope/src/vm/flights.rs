//! The requests, jobs and traces that are in flight, and the fiber that runs each.

use super::cell::GvlCell;
use super::heap::running_fiber;
use heapscope_core::trace::{Name, clip};
use magnus::Ruby;
use rb_sys::VALUE;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

static OPEN: GvlCell<Open> = GvlCell::new();
/// Flights are numbered across forks, so that none of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);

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

/// One request, job or trace. It outlives its end for whoever keeps it.
#[derive(Clone)]
pub struct Flight(Arc<Shared>);

struct Shared {
    id: u64,
    /// The name, and whether it is final. Only a thread with the GVL takes the lock, so a fork never finds it taken.
    name: Mutex<(Name, bool)>,
    is_abandoned: AtomicBool,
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
        let (abandoned, live) = open.flights.drain(..).partition(|(_, it)| it.0.is_abandoned.load(Relaxed));
        open.flights = live;
        abandoned.into_iter().map(|(_, flight)| flight).collect()
    };
    let has_any = |open: &&mut Open| open.flights.iter().any(|(_, it)| it.0.is_abandoned.load(Relaxed));
    OPEN.with(|open| open.as_mut().filter(has_any).map(take)).flatten().unwrap_or_default()
}

fn with_place<T>(work: impl FnOnce(&mut Option<Open>, Place) -> T) -> Option<T> {
    // SAFETY: the cell calls this only with the GVL, and both calls read fields of the running thread.
    OPEN.with(|open| work(open, unsafe { Place { thread: rb_sys::rb_thread_current(), fiber: running_fiber() } }))
}

impl Flight {
    pub fn new(name: &str, is_final: bool) -> Self {
        let (id, name) = (SERIAL.fetch_add(1, Relaxed), Mutex::new((clip(name).into(), is_final)));
        Self(Arc::new(Shared { id, name, is_abandoned: AtomicBool::new(false) }))
    }

    pub fn id(&self) -> u64 {
        self.0.id
    }

    pub fn name(&self) -> Name {
        self.lock().0.clone()
    }

    pub fn is_named(&self) -> bool {
        self.lock().1
    }

    /// Gives it its final name. False if it has one.
    pub fn rename(&self, name: &str) -> bool {
        let mut known = self.lock();
        let is_new = !known.1;
        if is_new {
            *known = (clip(name).into(), true);
        }
        is_new
    }

    /// Makes it the running fiber's. False if that has one already, of which this is then only a part.
    pub fn begin(&self, _: &Ruby) -> bool {
        let begun = with_place(|open, here| {
            let pid = std::process::id();
            open.take_if(|open| open.pid != pid);
            let flights = &mut open.get_or_insert_with(|| Open { pid, flights: Vec::new() }).flights;
            flights.iter().all(|(place, _)| *place != here).then(|| flights.push((here, self.clone())))
        });
        begun.flatten().is_some()
    }

    pub fn end(&self, _: &Ruby) {
        OPEN.with(|open| open.as_mut().map(|open| open.flights.retain(|(_, flight)| flight.id() != self.id())));
    }

    /// For one whose fiber will never run again. The GC may call it.
    pub fn abandon(&self) {
        self.0.is_abandoned.store(true, Relaxed);
    }

    fn lock(&self) -> MutexGuard<'_, (Name, bool)> {
        self.0.name.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
