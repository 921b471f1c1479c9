//! Takes the requests' counts from the VM's own counter, which needs no allocation hook.
//!
//! One thread runs at a time. So the counter is read whenever the thread, its fiber's request or that request's span
//! changes, and the objects since the last reading go to whoever was running.

use super::burst::start_burst;
use super::thread_events::{Subscriber, ThreadEvent, subscribe};
use super::tracer::{TRACER, Tracer};
use crate::vm::base::gvl_state::{current_thread, has_gvl};
use crate::vm::base::modular_gc::gc_refusal;
use crate::vm::base::own_work::{app_objects, count_app_objects};
use crate::vm::heap::is_only_ractor;
use crate::vm::malloc::may_have_importer;
use magnus::Ruby;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

pub(super) const BESIDE_RACTOR: &str =
    "another Ractor was running, and Ruby counts the objects of all Ractors together";

/// The process that loaded the extension.
static LOADER: AtomicU32 = AtomicU32::new(0);
static DISTURBANCES: AtomicU64 = AtomicU64::new(0);

/// Call it as the extension loads.
pub fn note_loader() {
    LOADER.store(std::process::id(), Relaxed);
}

/// Whether this process can count so. The first call subscribes to the threads' events, so make it before a fork.
///
/// Subscribing waits for a lock of Ruby's, which a child can inherit from another gem's hook, held for good. So a child
/// subscribes only if no other library can have such a hook.
pub fn count_by_vm(ruby: &Ruby) -> bool {
    static IS_AVAILABLE: OnceLock<bool> = OnceLock::new();
    let is_possible = || gc_refusal().is_none() && is_only_ractor().is_some();
    let is_safe =
        || LOADER.load(Relaxed) == std::process::id() || !may_have_importer(c"rb_internal_thread_add_event_hook");
    *IS_AVAILABLE.get_or_init(|| {
        let is_on = is_possible() && is_safe() && subscribe::<Events>(ruby);
        is_on.then(|| count_app_objects(ruby)).is_some()
    })
}

/// It changes if another Ractor has run meanwhile, and is `None` while one does.
pub(super) fn disturbances() -> Option<u64> {
    is_only_ractor()?.then(|| DISTURBANCES.load(Relaxed))
}

struct Events;

impl Subscriber for Events {
    fn on(event: ThreadEvent) {
        // A Ractor counts from before its first thread is made until its last has ended.
        if is_only_ractor() != Some(true) {
            DISTURBANCES.fetch_add(1, Relaxed);
        } else if matches!(event, ThreadEvent::Resumed) || has_gvl() {
            // SAFETY: the calling thread holds the only Ractor's GVL.
            unsafe {
                TRACER.with_unchecked(|tracer| tracer.as_mut().filter(|it| !it.workers.is_empty())?.notice(event))
            };
        }
    }

    fn job(ruby: &Ruby) {
        if is_only_ractor() == Some(true) {
            start_burst(ruby);
        }
    }
}

impl Tracer {
    fn notice(&mut self, event: ThreadEvent) -> Option<()> {
        match event {
            ThreadEvent::Made(thread) => self.thread_made(thread),
            ThreadEvent::Resumed if current_thread() != self.running => self.ask_for_burst(),
            ThreadEvent::Resumed => {}
        }
        Some(())
    }

    /// Gives the objects since the last call to the request that was running.
    pub(super) fn catch_up(&mut self) {
        let Some(mark) = &mut self.mark else { return };
        // SAFETY: the tracer is used only with the GVL.
        let now = unsafe { app_objects() };
        let made = now.saturating_sub(std::mem::replace(mark, now));
        let strand = self.workers.first().filter(|it| it.thread == self.running).and_then(|it| it.current.as_ref());
        strand.and_then(|it| it.trace.as_ref()).into_iter().for_each(|active| active.counts.add(made));
    }
}
