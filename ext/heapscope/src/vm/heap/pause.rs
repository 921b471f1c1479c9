//! Holds the heap still.

use super::references::without_panic;
use crate::vm::base::errors::error;
use magnus::{Error, Ruby};
use rb_sys::{Qnil, VALUE};
use std::marker::PhantomData;

/// While it lives the GC is off, so no object moves or dies unless Ruby code runs. It puts the GC back as it was.
pub struct Pause {
    was_disabled: bool,
    holds_gvl: PhantomData<*const ()>,
}

impl Pause {
    /// Finishes a collection that is under way, and starts none.
    pub fn begin(_: &Ruby) -> Self {
        // SAFETY: this thread holds the GVL.
        Self { was_disabled: rb_sys::TEST(unsafe { rb_sys::rb_gc_disable() }), holds_gvl: PhantomData }
    }

    /// Runs a walk. Its errors, and the VM's own `NoMemoryError`, become `HeapScope::SnapshotError`.
    pub fn run<T>(&self, ruby: &Ruby, walk: impl FnOnce() -> heapscope_core::Result<T>) -> Result<T, Error> {
        let mut outcome = Err(heapscope_core::Error::OutOfMemory);
        let raised = magnus::rb_sys::protect(|| {
            outcome = without_panic(walk);
            Qnil as VALUE
        });
        match raised {
            Err(error) if !error.is_kind_of(ruby.exception_no_mem_error()) => Err(error),
            _ => outcome.map_err(|cause| match cause {
                heapscope_core::Error::Capped(_) => error(ruby, "AnalysisLimitError", cause.to_string()),
                _ => error(ruby, "SnapshotError", format!("cannot read the heap: {cause}")),
            }),
        }
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        if !self.was_disabled {
            // SAFETY: this thread still holds the GVL, because a `Pause` cannot leave it.
            unsafe { rb_sys::rb_gc_enable() };
        }
    }
}
