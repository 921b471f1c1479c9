//! Gives each collection, with its cause, to the request that started it.
//!
//! Before Ruby 3.3, a hook on the GC's events puts every allocation on the slow path. So a hidden object takes its
//! place. It has no write barrier, and so every collection marks it, minor ones too, on the thread that collects.

use super::thread_events::ask_for_job;
use super::tracer::{TRACER, Tracer};
use crate::vm::base::gvl_state::current_thread;
use crate::vm::base::hidden::keep_hidden_object;
use crate::vm::base::modular_gc::gc_refusal;
use crate::vm::heap::is_own_collection;
use heapscope_core::trace::Cause;
use magnus::{Error, Ruby};
use rb_sys::VALUE;
use std::ffi::{CStr, c_void};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static SYMBOLS: OnceLock<Symbols> = OnceLock::new();
/// `GC.count` and `major_gc_count` at the last collection that was noticed.
static SEEN: AtomicUsize = AtomicUsize::new(0);
static SEEN_MAJORS: AtomicUsize = AtomicUsize::new(0);

/// They are interned at load, because the collector allows no allocation. Symbols of interned names never move.
struct Symbols {
    majors: VALUE,
    gc_by: VALUE,
    major_by: VALUE,
    malloc: VALUE,
    asked: [VALUE; 2],
    major_causes: [(VALUE, Cause); 4],
}

/// Call it at load, once `GC.stat` and `GC.latest_gc_info` have each been read.
pub fn watch_collections(ruby: &Ruby) -> Result<(), Error> {
    if gc_refusal().is_some() {
        return Ok(());
    }
    // SAFETY: the GVL is held, and the name is a C string.
    let symbol = |name: &CStr| unsafe { rb_sys::rb_id2sym(rb_sys::rb_intern(name.as_ptr())) };
    SYMBOLS.get_or_init(|| Symbols {
        majors: symbol(c"major_gc_count"),
        gc_by: symbol(c"gc_by"),
        major_by: symbol(c"major_by"),
        malloc: symbol(c"malloc"),
        asked: [c"method", c"capi"].map(symbol),
        major_causes: [
            (symbol(c"nofree"), Cause::MajorNofree),
            (symbol(c"oldgen"), Cause::MajorOldgen),
            (symbol(c"shady"), Cause::MajorShady),
            (symbol(c"oldmalloc"), Cause::MajorOldmalloc),
        ],
    });
    keep_hidden_object(ruby, c"heapscope/collections", |data_type| data_type.function.dmark = Some(on_mark))?;
    // SAFETY: the GVL is held. The collections so far are no request's.
    unsafe { unnoticed() };
    Ok(())
}

/// Why the latest collection ran, once for each that is not heapscope's own.
///
/// # Safety
/// The calling thread holds the GVL, or is the collector.
unsafe fn unnoticed() -> Option<Cause> {
    let symbols = SYMBOLS.get()?;
    // SAFETY: the caller's promise. Ruby's own GC knows these keys, so the calls only read its fields.
    unsafe {
        let number = rb_sys::rb_gc_count() as usize;
        if SEEN.swap(number, Relaxed) == number {
            return None;
        }
        // `major_by` would not tell: under `rgengc_allow_full_mark: false`, a minor collection can have one.
        let majors = rb_sys::rb_gc_stat(symbols.majors) as usize;
        let is_major = SEEN_MAJORS.swap(majors, Relaxed) != majors;
        let [gc_by, major_by] = [symbols.gc_by, symbols.major_by].map(|key| rb_sys::rb_gc_latest_gc_info(key));
        (!is_own_collection(number)).then(|| match (is_major, symbols.asked.contains(&gc_by)) {
            (true, true) => Cause::MajorMethod,
            (true, false) => {
                symbols.major_causes.iter().find(|it| it.0 == major_by).map_or(Cause::MajorForce, |it| it.1)
            }
            (false, true) => Cause::MinorMethod,
            (false, false) if gc_by == symbols.malloc => Cause::MinorMalloc,
            (false, false) => Cause::MinorNewobj,
        })
    }
}

/// Ruby also calls it outside a collection, to list an object's references.
unsafe extern "C" fn on_mark(_: *mut c_void) {
    // A panic must not cross into the VM. The collection then goes uncounted.
    let _ = std::panic::catch_unwind(|| {
        // SAFETY: while the collector marks, it holds the GVL and every other Ractor is stopped.
        unsafe {
            let cause = (rb_sys::rb_during_gc() != 0).then(|| unnoticed())??;
            TRACER.with_unchecked(|tracer| tracer.as_ref()?.charge_collection(cause))??;
            // The request may be making far more than it usually does, and then wants the hook.
            ask_for_job();
            Some(())
        }
    });
}

impl Tracer {
    /// A major collection marks in steps, and may not have reached the hidden object as the last request ends.
    pub(super) fn claim_collection(&self) {
        if self.workers.iter().map(|worker| worker.requests).sum::<usize>() == 1 {
            // SAFETY: the tracer is used only with the GVL.
            unsafe { unnoticed() }.and_then(|cause| self.charge_collection(cause));
        }
    }

    /// It calls nothing that the collector forbids, so it does not look for a switch of threads or fibers.
    fn charge_collection(&self, cause: Cause) -> Option<()> {
        let thread = current_thread();
        let worker = self.workers.iter().find(|worker| worker.thread == thread)?;
        let request = worker.current.as_ref().map(|it| it.request).or(worker.help.as_ref().map(|it| it.request))?;
        self.requests.get(&request)?.collections.borrow_mut().add(cause, 1);
        Some(())
    }
}
