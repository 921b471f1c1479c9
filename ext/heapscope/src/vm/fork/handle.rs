//! The parent's hold on its child.
//!
//! The app's own `Process.wait` may reap the child first, and the pid may then go to another process. A pidfd always
//! means the same process. Without one, the pid is signalled only just after `waitid` has said that it is a live child.

use heapscope_core::native::Stat;
use std::ffi::c_int;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::{io, mem, ptr};

#[derive(Clone, Copy)]
pub enum Ending {
    Exited(c_int),
    Killed(c_int),
    /// The app reaped it, or ignores SIGCHLD.
    Unknown,
}

/// Dropping it kills and reaps the child.
pub struct Handle {
    pid: libc::pid_t,
    pidfd: Option<OwnedFd>,
    ending: Option<Ending>,
    owner: u32,
}

impl Handle {
    pub fn new(pid: libc::pid_t) -> Self {
        // SAFETY: the call takes no pointer, and gives a new descriptor or -1.
        let pidfd = unsafe {
            let descriptor = libc::syscall(libc::SYS_pidfd_open, pid, 0) as c_int;
            (descriptor >= 0).then(|| OwnedFd::from_raw_fd(descriptor))
        };
        Self { pid, pidfd, ending: None, owner: std::process::id() }
    }

    /// Reaps the child if it has ended.
    pub fn ending(&mut self) -> Option<Ending> {
        self.wait(libc::WNOHANG)
    }

    /// If the child is asleep, the CPU time that it has used, in clock ticks. `None` too where `/proc` does not tell.
    pub fn ticks_if_asleep(&self) -> Option<u64> {
        let stat = Stat::parse(&std::fs::read(format!("/proc/{}/stat", self.pid)).ok()?)?;
        (stat.state == 'S' && stat.parent == self.owner).then_some(stat.cpu_ticks)
    }

    pub fn kill_and_reap(&mut self) {
        if self.ending().is_some() {
            return;
        }
        // SAFETY: the only pointer is null, which the call allows.
        unsafe {
            let by_pidfd = |pidfd: &OwnedFd| {
                libc::syscall(libc::SYS_pidfd_send_signal, pidfd.as_raw_fd(), libc::SIGKILL, ptr::null::<u8>(), 0) == 0
            };
            if !self.pidfd.as_ref().is_some_and(by_pidfd) && self.ending().is_none() {
                libc::kill(self.pid, libc::SIGKILL);
            }
        }
        self.wait(0);
    }

    fn wait(&mut self, flags: c_int) -> Option<Ending> {
        while self.ending.is_none() {
            let (kind, id) = self.pidfd.as_ref().map_or((libc::P_PID, self.pid), |fd| (libc::P_PIDFD, fd.as_raw_fd()));
            // SAFETY: `siginfo_t` is plain data, and `waitid` fills in the fields that are read, or leaves them 0.
            self.ending = unsafe {
                let mut info: libc::siginfo_t = mem::zeroed();
                if libc::waitid(kind, id as libc::id_t, &mut info, libc::WEXITED | flags) != 0 {
                    self.after_error(io::Error::last_os_error())
                } else if info.si_pid() == 0 {
                    return None;
                } else if info.si_code == libc::CLD_EXITED {
                    Some(Ending::Exited(info.si_status()))
                } else {
                    Some(Ending::Killed(info.si_status()))
                }
            };
        }
        self.ending
    }

    /// `None` to wait again.
    fn after_error(&mut self, error: io::Error) -> Option<Ending> {
        match error.raw_os_error() {
            Some(libc::EINTR) => None,
            // Linux 5.3 has pidfds, but cannot wait on one.
            Some(libc::EINVAL) if self.pidfd.take().is_some() => None,
            _ => Some(Ending::Unknown),
        }
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            self.kill_and_reap();
        }
    }
}
