//! A request, job or trace, to which the objects that it makes are credited.

use heapscope_core::trace::{Name, clip};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Flights are numbered across forks, so that none of the parent's passes for the child's.
static SERIAL: AtomicU64 = AtomicU64::new(1);
/// Spares each flight a look at all the others.
static HAS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// One request, job or trace. It outlives its end for whoever keeps it.
#[derive(Clone)]
pub struct Flight(Arc<Shared>);

struct Shared {
    id: u64,
    /// The name, and whether it is final. Only a thread with the GVL takes the lock, so a fork never finds it taken.
    name: Mutex<(Name, bool)>,
    is_open: AtomicBool,
    is_abandoned: AtomicBool,
}

impl Flight {
    pub fn new(name: &str, is_final: bool) -> Self {
        let (id, name) = (SERIAL.fetch_add(1, Relaxed), Mutex::new((clip(name).into(), is_final)));
        Self(Arc::new(Shared { id, name, is_open: false.into(), is_abandoned: false.into() }))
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

    /// For one whose fiber will never run again. The GC may call it.
    pub fn abandon(&self) {
        self.0.is_abandoned.store(true, Relaxed);
        HAS_ABANDONED.fetch_or(self.0.is_open.load(Relaxed), Relaxed);
    }

    /// Whether an open one has been abandoned since the last call.
    pub(in crate::vm) fn any_abandoned() -> bool {
        HAS_ABANDONED.swap(false, Relaxed)
    }

    pub(in crate::vm) fn set_open(&self, is_open: bool) {
        self.0.is_open.store(is_open, Relaxed);
    }

    pub(in crate::vm) fn is_abandoned(&self) -> bool {
        self.0.is_abandoned.load(Relaxed)
    }

    fn lock(&self) -> MutexGuard<'_, (Name, bool)> {
        self.0.name.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
