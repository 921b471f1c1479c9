//! Where a copy of the process gets its small blocks.
//!
//! `malloc` would put them in the holes between the app's, and sort its lists of those holes. Each page that it wrote
//! to would have to be copied.

use std::alloc::Layout;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Address space, of which a capture touches about 2 MB.
const BYTES: usize = 64 << 20;
const SMALLEST: usize = 16;

/// It is 0 except in a copy, which has only one thread.
static START: AtomicUsize = AtomicUsize::new(0);
static USED: AtomicUsize = AtomicUsize::new(0);
/// For each power of two, the last block of that size to be freed. Each holds the address of the one before.
static FREED: [AtomicUsize; usize::BITS as usize] = [const { AtomicUsize::new(0) }; usize::BITS as usize];

/// # Safety
/// The process has one thread, and will start no other.
#[cfg(target_os = "linux")]
pub unsafe fn open() {
    START.store(crate::vm::base::mapping::map(BYTES, false) as usize, Relaxed);
}

#[inline]
fn is_open() -> bool {
    START.load(Relaxed) != 0
}

#[inline]
pub fn owns(block: *mut u8) -> bool {
    is_open() && (block as usize).wrapping_sub(START.load(Relaxed)) < BYTES
}

/// `None` unless it is open and has room.
#[inline]
pub fn take(layout: Layout) -> Option<*mut u8> {
    if !is_open() || layout.align() > SMALLEST {
        return None;
    }
    let (size, freed) = class(layout);
    let block = freed.load(Relaxed) as *mut usize;
    if block.is_null() {
        let used = USED.fetch_update(Relaxed, Relaxed, |used| used.checked_add(size).filter(|&end| end <= BYTES));
        return Some((START.load(Relaxed) + used.ok()?) as *mut u8);
    }
    // SAFETY: `give_back` wrote this word, and nothing has used the block since.
    freed.store(unsafe { block.read() }, Relaxed);
    Some(block.cast())
}

/// # Safety
/// [`take`] gave the block for this layout, and the caller is done with it.
pub unsafe fn give_back(block: *mut u8, layout: Layout) {
    // SAFETY: every block is aligned for a word, and has room for one.
    unsafe { block.cast::<usize>().write(class(layout).1.swap(block as usize, Relaxed)) };
}

fn class(layout: Layout) -> (usize, &'static AtomicUsize) {
    let size = layout.size().next_power_of_two().max(SMALLEST);
    (size, &FREED[size.ilog2() as usize])
}
