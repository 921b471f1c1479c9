//! A descriptor that the app may close at any time, as some servers do with all of them after a fork.

use std::io;
use std::os::fd::RawFd;

/// The app may then open a file of its own under the same number, so each use checks first.
pub struct CheckedFd {
    fd: RawFd,
    identity: Option<(libc::dev_t, libc::ino_t)>,
}

impl CheckedFd {
    pub fn new(fd: RawFd) -> Self {
        Self { fd, identity: stat(fd).map(|it| (it.st_dev, it.st_ino)) }
    }

    /// It fails once the number is no longer this file's.
    pub fn get(&self) -> io::Result<RawFd> {
        self.stat().map(|_| self.fd).ok_or_else(|| io::Error::from_raw_os_error(libc::EBADF))
    }

    /// Whether it is still open, and its file still has a name.
    pub fn is_linked(&self) -> bool {
        self.stat().is_some_and(|it| it.st_nlink > 0)
    }

    fn stat(&self) -> Option<libc::stat> {
        stat(self.fd).filter(|it| Some((it.st_dev, it.st_ino)) == self.identity)
    }
}

fn stat(fd: RawFd) -> Option<libc::stat> {
    // SAFETY: `stat` is plain data, and the call takes any number.
    unsafe {
        let mut stat = std::mem::zeroed();
        (libc::fstat(fd, &mut stat) == 0).then_some(stat)
    }
}
