//! Marks the work that heapscope does on one of the app's threads, so that no trace counts its objects.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

static DEPTH: AtomicU32 = AtomicU32::new(0);

/// It holds for every thread, so the work must keep the GVL.
pub struct OwnWork(());

impl OwnWork {
    pub fn begin() -> Self {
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
    }
}
