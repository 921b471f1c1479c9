//! Memory that a process shares with its copy, for one short answer.

use serde::{Serialize, de::DeserializeOwned};
use std::{io, ptr, slice};

const BYTES: usize = 16 << 10;

/// The address of its mapping.
pub struct Mailbox(usize);

impl Mailbox {
    pub fn new() -> io::Result<Self> {
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: a new anonymous mapping at an address of the kernel's choice overlaps nothing.
        match unsafe { libc::mmap(ptr::null_mut(), BYTES, access, kind, -1, 0) } {
            libc::MAP_FAILED => Err(io::Error::last_os_error()),
            address => Ok(Self(address as usize)),
        }
    }

    /// False if the answer does not fit.
    pub fn put(&mut self, answer: &impl Serialize) -> bool {
        // SAFETY: the mapping has this size, and nothing reads it while its writer lives.
        serde_json::to_writer(unsafe { slice::from_raw_parts_mut(self.0 as *mut u8, BYTES) }, answer).is_ok()
    }

    /// # Safety
    /// No process can still write to it.
    pub unsafe fn take<T: DeserializeOwned>(&self) -> Option<T> {
        // SAFETY: the mapping has this size, and the caller's promise.
        let bytes = unsafe { slice::from_raw_parts(self.0 as *const u8, BYTES) };
        serde_json::from_slice(bytes.split(|&byte| byte == 0).next()?).ok()
    }
}

impl Drop for Mailbox {
    fn drop(&mut self) {
        // SAFETY: it is the mapping that `new` made, and nothing borrows it.
        unsafe { libc::munmap(self.0 as _, BYTES) };
    }
}
