//! Keeps a fiber alive for as long as a native thread borrows from it.
//!
//! A signal handler or a finalizer can leave the fiber that waits for such a thread, and never come back. The GC would
//! then free that fiber's stack, and Ruby's exit the objects that it holds.

use heapscope_core::Cancel;
use magnus::rb_sys::protect;
use magnus::{Error, Ruby};
use rb_sys::{Qnil, VALUE};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use std::{mem, process, thread};

const EXIT_POLL: Duration = Duration::from_millis(1);

/// Locked only with the GVL held, and never across a call into Ruby.
static PINNED: Mutex<Vec<Pinned>> = Mutex::new(Vec::new());
static IS_EXIT_WATCHED: AtomicBool = AtomicBool::new(false);

/// The native thread owns it, and drops it once it has stopped borrowing.
pub struct FiberPin(Arc<AtomicBool>);

struct Pinned {
    /// The GC marks and pins what is at this address.
    fiber: Box<VALUE>,
    cancel: Arc<Cancel>,
    is_dropped: Arc<AtomicBool>,
    pid: u32,
}

impl FiberPin {
    /// Pins the running fiber. If the process begins to exit meanwhile, `cancel` is raised and the exit waits.
    pub fn new(_: &Ruby, cancel: Arc<Cancel>) -> Result<Self, Error> {
        let mut fiber = Box::new(Qnil as VALUE);
        // SAFETY: the GVL is held. The box is registered last, so it stays registered only if it reaches the list.
        protect(|| unsafe {
            if !IS_EXIT_WATCHED.load(Ordering::Relaxed) {
                rb_sys::rb_set_end_proc(Some(stop_all), Qnil as VALUE);
                IS_EXIT_WATCHED.store(true, Ordering::Relaxed);
            }
            let running = rb_sys::rb_fiber_current();
            rb_sys::rb_gc_register_address(&raw mut *fiber);
            *fiber = running;
            running
        })?;
        let is_dropped = Arc::new(AtomicBool::new(false));
        pinned().push(Pinned { fiber, cancel, is_dropped: is_dropped.clone(), pid: process::id() });
        Ok(Self(is_dropped))
    }
}

impl Drop for FiberPin {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Release);
    }
}

impl Pinned {
    /// A forked child has none of its parent's native threads.
    fn is_borrowed(&self) -> bool {
        self.pid == process::id() && !self.is_dropped.load(Ordering::Acquire)
    }
}

/// Lets go of each fiber whose pin was dropped.
pub fn release(_: &Ruby) {
    let (borrowed, free): (Vec<_>, Vec<_>) = mem::take(&mut *pinned()).into_iter().partition(Pinned::is_borrowed);
    *pinned() = borrowed;
    for mut pinned in free {
        // SAFETY: the GVL is held, and this address was registered.
        unsafe { rb_sys::rb_gc_unregister_address(&raw mut *pinned.fiber) };
    }
}

fn pinned() -> MutexGuard<'static, Vec<Pinned>> {
    PINNED.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Ruby calls it once, among the `at_exit` blocks. Work that a later block begins asks for it again.
unsafe extern "C" fn stop_all(_: VALUE) {
    IS_EXIT_WATCHED.store(false, Ordering::Relaxed);
    let all = pinned();
    all.iter().for_each(|pinned| pinned.cancel.cancel());
    while all.iter().any(Pinned::is_borrowed) {
        thread::sleep(EXIT_POLL);
    }
}
