//! Marks the work that heapscope does on one of the app's threads, so that no trace counts its objects.

use magnus::Ruby;
use rb_sys::VALUE;
use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering::Relaxed};

static DEPTH: AtomicU32 = AtomicU32::new(0);
/// The keys of `GC.stat` for the objects that were made and moved. Symbols of interned names never move.
static COUNTERS: OnceLock<[VALUE; 2]> = OnceLock::new();
/// The objects that such work has made.
static OWN: AtomicU64 = AtomicU64::new(0);
/// The app's objects as the work that is under way began.
static BEFORE: AtomicU64 = AtomicU64::new(0);

/// It holds for every thread, so the work must keep the GVL.
pub struct OwnWork(());

impl OwnWork {
    pub fn begin(_: &Ruby) -> Self {
        // SAFETY: a `Ruby` exists only with the GVL.
        BEFORE.store(unsafe { app_objects() }, Relaxed);
        DEPTH.fetch_add(1, Relaxed);
        Self(())
    }

    #[inline]
    pub fn is_under_way() -> bool {
        DEPTH.load(Relaxed) > 0
    }
}

impl Drop for OwnWork {
    fn drop(&mut self) {
        DEPTH.fetch_sub(1, Relaxed);
        // SAFETY: the work has kept the GVL.
        OWN.fetch_add(unsafe { app_objects() }.saturating_sub(BEFORE.load(Relaxed)), Relaxed);
    }
}

/// Makes [`app_objects`] count. Call it only under Ruby's own GC, and once `GC.stat` has been read.
pub fn count_app_objects(_: &Ruby) {
    // SAFETY: the GVL is held, and the name is a C string.
    let symbol = |name: &CStr| unsafe { rb_sys::rb_id2sym(rb_sys::rb_intern(name.as_ptr())) };
    COUNTERS.get_or_init(|| [c"total_allocated_objects", c"total_moved_objects"].map(symbol));
}

/// All the objects that the process has made outside such work, by the VM's own counter.
///
/// # Safety
/// The calling thread holds the GVL.
pub unsafe fn app_objects() -> u64 {
    if OwnWork::is_under_way() {
        return BEFORE.load(Relaxed);
    }
    let Some(&[made, moved]) = COUNTERS.get() else { return 0 };
    // SAFETY: the caller's promise. Ruby's own GC knows the keys, so the call neither raises nor allocates.
    let read = |key| unsafe { rb_sys::rb_gc_stat(key) } as u64;
    // From Ruby 3.4, an object that a compaction moves counts as made again.
    read(made).saturating_sub(OWN.load(Relaxed) + if cfg!(ruby_gte_3_4) { read(moved) } else { 0 })
}
