//! The process as the system sees it: `/proc`, the allocator's counts, descriptors, copies of it, and attaching.
//! It may use `base`, and reads no object of the heap.

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub mod attach;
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
