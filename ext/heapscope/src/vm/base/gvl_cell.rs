//! A cell for data that only a thread with the GVL may use.

use super::gvl_state::in_mutator;
use std::cell::RefCell;

/// Data that the GVL guards. The allocation hook uses it for every object, where a Mutex would cost as much again.
pub struct GvlCell<T>(RefCell<Option<T>>);

// SAFETY: every access holds the main Ractor's GVL, so no two overlap. The allocation hook is out before another
// Ractor starts, and Ruby lets no other Ractor call an extension that has not declared itself safe for that.
unsafe impl<T> Sync for GvlCell<T> {}

impl<T> GvlCell<T> {
    pub const fn new() -> Self {
        Self(RefCell::new(None))
    }

    /// `work` must not run Ruby code, which could hand the GVL to another thread. `None` if the cell is in use further
    /// up the stack, or if this thread does not hold the GVL.
    pub fn with<R>(&self, work: impl FnOnce(&mut Option<T>) -> R) -> Option<R> {
        // SAFETY: the GVL was just checked.
        in_mutator().then(|| unsafe { self.with_unchecked(work) })?
    }

    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    pub unsafe fn with_unchecked<R>(&self, work: impl FnOnce(&mut Option<T>) -> R) -> Option<R> {
        Some(work(&mut *self.0.try_borrow_mut().ok()?))
    }
}
