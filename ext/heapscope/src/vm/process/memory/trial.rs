//! Finds out what the allocator could give back, in a copy of the process, so that the process itself keeps it.

use super::allocator;
use crate::vm::base::gvl::without_gvl;
use crate::vm::process::copy::{Permit, ProcessCopy, within_budget};
use crate::vm::process::pages;
use heapscope_core::native::Allocator;
use magnus::{Error, Ruby};
use std::thread;
use std::time::Duration;

/// For a lock that spins. The copy is then soon ended.
const TIME_LIMIT: Duration = Duration::from_secs(1);
/// glibc first joins its small free blocks to their neighbours, and so writes to each page that has one.
const MAX_COPIED: u64 = 12 << 20;
const POLL: Duration = Duration::from_millis(1);

/// Dropping it ends the copy.
pub struct Trial(ProcessCopy<Option<u64>>);

/// The bytes by which the allocator lowers this process's RSS when it is asked to. `None` if finding out costs too much.
///
/// # Safety
/// This is a copy that was made with the GVL held, and it will not call `malloc` again.
pub unsafe fn give_back() -> Option<u64> {
    let anonymous = || pages::resident().map(|(rss, files)| rss.saturating_sub(files));
    let before = anonymous()?;
    // SAFETY: the caller's promise. The call holds nothing to drop.
    unsafe { within_budget(MAX_COPIED, allocator::give_back) }?
        .then(anonymous)?
        .map(|after| before.saturating_sub(after))
}

impl Trial {
    /// `None` if no copy can be made, or there is no room for one. With the GVL held, few other threads can be inside
    /// `malloc`.
    pub fn start(_: &Ruby) -> Option<Self> {
        if allocator::kind() == Allocator::Other {
            return None;
        }
        // SAFETY: the GVL is held, and the copy only calls the allocator, which takes its own locks.
        unsafe { ProcessCopy::start(Permit::ask().ok()?, None, TIME_LIMIT, || give_back()) }.ok().map(Self)
    }

    /// `None` if the copy did not finish.
    pub fn finish(mut self, ruby: &Ruby) -> Result<Option<u64>, Error> {
        without_gvl(ruby, |cancel| {
            while self.0.ending().is_none() && self.0.watch(false).is_ok() {
                cancel.check()?;
                thread::sleep(POLL);
            }
            Ok(self.0.answer().flatten())
        })
    }
}
