//! Memory that comes straight from the kernel.

use std::ffi::{c_int, c_void};
use std::ptr;

/// Zeroed memory, or null. With `populate`, Linux fills the pages now instead of at their first use.
pub fn map(size: usize, populate: bool) -> *mut u8 {
    #[cfg(target_os = "linux")]
    const POPULATE: c_int = libc::MAP_POPULATE;
    #[cfg(not(target_os = "linux"))]
    const POPULATE: c_int = 0;

    let kind = libc::MAP_PRIVATE | libc::MAP_ANON | if populate { POPULATE } else { 0 };
    // SAFETY: a new anonymous mapping at an address of the kernel's choice overlaps nothing.
    mapped(unsafe { libc::mmap(ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0) })
}

/// Takes what `mmap` or `mremap` returned.
pub fn mapped(block: *mut c_void) -> *mut u8 {
    if block == libc::MAP_FAILED { ptr::null_mut() } else { block.cast() }
}
