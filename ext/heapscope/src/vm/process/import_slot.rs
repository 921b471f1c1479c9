//! Changes one slot of an import table.

use super::pages::page_size;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire, Ordering::Release};

/// A sealed page is made writable for the one store. False if the system refuses, or the slot does not hold `old`.
///
/// # Safety
/// The slot's page holds only data. It is read-only if `is_sealed`, and otherwise writable. `new` is a function of the
/// same type as `old`.
pub unsafe fn replace(slot: &AtomicUsize, is_sealed: bool, old: usize, new: usize) -> bool {
    let (size, address) = (page_size(), slot.as_ptr() as usize);
    // SAFETY: the page holds only data, and is left as it was.
    let allow = |access| !is_sealed || unsafe { libc::mprotect((address / size * size) as _, size, access) } == 0;
    if !allow(libc::PROT_READ | libc::PROT_WRITE) {
        return false;
    }
    let outcome = slot.compare_exchange(old, new, Release, Acquire);
    allow(libc::PROT_READ);
    outcome.is_ok()
}
