//! Allocation that fails with an error. Whatever grows with the heap uses it: `Vec::push` would abort the process.

use crate::{Error, Result};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static IS_SCARCE: AtomicBool = AtomicBool::new(false);

/// For an allocator that has begun to draw on a reserve, and has refilled it. Meanwhile all work stops with an error.
pub fn set_memory_scarce(is_scarce: bool) {
    IS_SCARCE.store(is_scarce, Relaxed);
}

/// One relaxed load. Call it in any loop whose small allocations add up.
#[inline]
pub fn check_memory() -> Result<()> {
    if IS_SCARCE.load(Relaxed) { Err(Error::OutOfMemory) } else { Ok(()) }
}

pub fn try_collect<T>(source: impl IntoIterator<Item = T>) -> Result<Vec<T>> {
    let (mut source, mut items) = (source.into_iter(), Vec::new());
    items.try_reserve_exact(source.size_hint().0)?;
    source.try_for_each(|item| check_memory().and_then(|()| items.try_push(item)))?;
    Ok(items)
}

pub fn try_filled<T: Clone>(value: T, len: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(len)?;
    check_memory()?;
    items.resize(len, value);
    Ok(items)
}

pub fn try_copy(text: &str) -> Result<String> {
    let mut copy = String::new();
    copy.try_reserve_exact(text.len())?;
    copy.push_str(text);
    Ok(copy)
}

pub trait TryPush<T> {
    fn try_push(&mut self, item: T) -> Result<()>;
}

impl<T> TryPush<T> for Vec<T> {
    #[inline(always)]
    fn try_push(&mut self, item: T) -> Result<()> {
        if self.len() == self.capacity() {
            grow(self)?;
        }
        self.push(item);
        Ok(())
    }
}

#[cold]
fn grow<T>(items: &mut Vec<T>) -> Result<()> {
    items.try_reserve(1)?;
    check_memory()
}
