//! The process as the system sees it: `/proc`, the allocator's counts, descriptors, and copies of it.
//! It may use `base`, and reads no object of the heap.

pub mod checked_fd;
#[cfg(target_os = "linux")]
pub mod copy;
pub mod descriptor;
#[cfg(target_os = "linux")]
pub mod image;
#[cfg(target_os = "linux")]
pub mod import_slot;
pub mod memory;
pub mod os;
pub mod pages;
pub mod peer;
