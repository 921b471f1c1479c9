//! Reads memory that may not be there, to check a private layout without the risk of a crash.

use std::io::Read;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

pub const WORD: usize = size_of::<usize>();

/// Copies memory through the kernel, which answers a bad address with an error instead of a signal.
pub struct Probe {
    sender: UnixStream,
    receiver: UnixStream,
}

impl Probe {
    pub fn new() -> Option<Self> {
        let (sender, receiver) = UnixStream::pair().ok()?;
        Some(Self { sender, receiver })
    }

    pub fn word(&self, address: usize, index: usize) -> Option<usize> {
        let address = address.checked_add(index * WORD).filter(|address| address % WORD == 0)?;
        // SAFETY: the kernel checks the address, and an aligned word lies within one page.
        let sent = unsafe { libc::write(self.sender.as_raw_fd(), address as *const libc::c_void, WORD) };
        let mut bytes = [0; WORD];
        (sent == WORD as isize && (&self.receiver).read_exact(&mut bytes).is_ok()).then(|| usize::from_ne_bytes(bytes))
    }

    /// Up to `count` words, as far as the memory goes.
    pub fn words(&self, address: usize, count: usize) -> Vec<usize> {
        (0..count).map_while(|index| self.word(address, index)).collect()
    }
}

/// # Safety
/// `address` is that of an aligned struct with more than `index` words.
#[inline]
pub unsafe fn word(address: usize, index: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { *(address as *const usize).add(index) }
}
