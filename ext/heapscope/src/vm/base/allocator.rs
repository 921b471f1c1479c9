//! The extension's allocator: large blocks come straight from the kernel, and small ones from `malloc`.
//!
//! A dropped graph must leave the process, or it would show as the app's own growth in RSS. And each time glibc frees
//! a block that it had mapped, it raises its threshold for mapping to that size, for good: the app's own large buffers
//! would from then on stay in the `malloc` heap.

pub mod pool;

use super::headroom::with_reserve;
use super::mapping;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr;
use std::sync::atomic::{AtomicIsize, Ordering::Relaxed};

/// Below glibc's lowest threshold for mapping (128 KiB), so that it never maps a block of ours.
const LARGE: usize = 64 << 10;

/// A mapping is aligned to a page, and no system has smaller pages than this.
const PAGE_ALIGN: usize = 4096;

/// The kernel fills a block's pages in one go for about half the cost of a fault on each. A larger block is left to
/// fault, so that a reservation that is far too large costs only address space.
const MAX_POPULATED: usize = 64 << 20;

struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

/// What the extension holds now, so that no measurement takes it for the app's.
static MALLOC_BLOCKS: AtomicIsize = AtomicIsize::new(0);
static MALLOC_BYTES: AtomicIsize = AtomicIsize::new(0);
static MAPPED_BYTES: AtomicIsize = AtomicIsize::new(0);

/// The bytes that it has from `malloc`, each of whose blocks has a header of this size, and those that it has mapped.
pub fn own_bytes(header: usize) -> (u64, u64) {
    let allocated = MALLOC_BYTES.load(Relaxed) + MALLOC_BLOCKS.load(Relaxed) * header as isize;
    (allocated.max(0) as u64, MAPPED_BYTES.load(Relaxed).max(0) as u64)
}

/// Adds a block to the counts, or with a `sign` of -1 takes it out.
///
/// # Safety
/// The block is null, or is mapped, or is live and has this layout.
#[inline]
unsafe fn count(block: *mut u8, layout: Layout, sign: isize) -> *mut u8 {
    if block.is_null() {
    } else if is_mapped(layout) {
        MAPPED_BYTES.fetch_add(sign * layout.size() as isize, Relaxed);
    } else {
        #[cfg(target_os = "linux")]
        // SAFETY: the block came from `malloc`.
        let size = unsafe { libc::malloc_usable_size(block.cast()) };
        #[cfg(not(target_os = "linux"))]
        let size = layout.size();
        MALLOC_BYTES.fetch_add(sign * size as isize, Relaxed);
        MALLOC_BLOCKS.fetch_add(sign, Relaxed);
    }
    block
}

fn is_mapped(layout: Layout) -> bool {
    layout.size() >= LARGE && layout.align() <= PAGE_ALIGN
}

/// Zeroed memory, or null.
fn map(size: usize) -> *mut u8 {
    mapping::map(size, size <= MAX_POPULATED)
}

#[inline]
fn pooled(layout: Layout) -> Option<*mut u8> {
    if is_mapped(layout) { None } else { pool::take(layout) }
}

// SAFETY: a block's address and layout decide where it came from, and callers pass the same layout for all of its life.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if let Some(block) = pooled(layout) {
            return block;
        }
        with_reserve(layout.size(), || {
            // SAFETY: `System` has the same contract as this method, and the block is new.
            unsafe { count(if is_mapped(layout) { map(layout.size()) } else { System.alloc(layout) }, layout, 1) }
        })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if let Some(block) = pooled(layout) {
            // SAFETY: the block is new, and at least this long.
            unsafe { block.write_bytes(0, layout.size()) };
            return block;
        }
        with_reserve(layout.size(), || {
            // SAFETY: `System` has the same contract as this method, and the block is new.
            unsafe {
                count(if is_mapped(layout) { map(layout.size()) } else { System.alloc_zeroed(layout) }, layout, 1)
            }
        })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if pool::owns(block) {
            // SAFETY: the caller passes a live block with its layout, and is done with it.
            return unsafe { pool::give_back(block, layout) };
        }
        // SAFETY: the caller passes a live block with its layout.
        unsafe { count(block, layout, -1) };
        if is_mapped(layout) {
            // SAFETY: the block is a mapping of this size, and the caller is done with it.
            unsafe { libc::munmap(block.cast(), layout.size()) };
        } else {
            // SAFETY: the block came from `System` with this layout.
            unsafe { System.dealloc(block, layout) };
        }
    }

    /// It never calls `realloc`, which in glibc works in the block's arena and not this thread's. Sorting another thread's
    /// free blocks writes to each, and while a capture's child lives, those pages would be copied.
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` is valid for this alignment and that `block` has the layout `old`,
        // which says where it came from. A copy goes to a new block, and is no longer than either.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            #[cfg(target_os = "linux")]
            if is_mapped(old) && is_mapped(new) {
                let remap = || mapping::mapped(libc::mremap(block.cast(), old.size(), size, libc::MREMAP_MAYMOVE));
                let resized = count(with_reserve(size, remap), new, 1);
                count(resized, old, -1);
                return resized;
            }
            let moved = self.alloc(new);
            if !moved.is_null() {
                ptr::copy_nonoverlapping(block, moved, size.min(old.size()));
                self.dealloc(block, old);
            }
            moved
        }
    }
}
