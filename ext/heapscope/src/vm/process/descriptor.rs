//! Reading a file that Ruby has open, without the GVL.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};

/// How long a read waits for a silent pipe, in milliseconds.
const PATIENCE: i32 = 20;

/// A read that would have to wait fails as `Interrupted`, so that its caller can look for a cancellation.
pub struct Descriptor(File);

impl Descriptor {
    /// `fd` is the `fileno` of an open IO.
    pub fn duplicate(fd: RawFd) -> io::Result<Self> {
        // SAFETY: the caller holds the GVL, so nothing closes the IO during this line.
        Ok(Self(unsafe { BorrowedFd::borrow_raw(fd) }.try_clone_to_owned()?.into()))
    }
}

impl Read for Descriptor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let mut wanted = libc::pollfd { fd: self.0.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: `wanted` is one valid entry.
        match unsafe { libc::poll(&mut wanted, 1, PATIENCE) } {
            -1 => Err(io::Error::last_os_error()),
            0 => Err(ErrorKind::Interrupted.into()),
            _ => self.0.read(buffer),
        }
    }
}
