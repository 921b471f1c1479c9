use crate::{Error, Result, check_memory};
use std::sync::atomic::{AtomicBool, Ordering};

/// A flag that another thread or a signal handler raises to stop a long analysis.
#[derive(Debug, Default)]
pub struct Cancel(AtomicBool);

impl Cancel {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn reset(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    /// It also fails once memory has run out. Two relaxed loads, so a loop may call it for every object.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.0.load(Ordering::Relaxed) { Err(Error::Cancelled) } else { check_memory() }
    }
}
