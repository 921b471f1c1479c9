//! Finds out what the allocator could give back, in a copy of the process, so that the process itself keeps it.
//!
//! The copy comes from a bare `clone`. So no fork handler runs, no SIGCHLD arrives, and `Process.wait` does not see it.

use super::{allocator, system};
use crate::vm::without_gvl;
use magnus::{Error, Ruby};
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Duration;
use std::{io, process, ptr, thread};

/// The copy hangs if another thread was inside `malloc` as it was made. It ends itself after this many seconds.
#[cfg(target_os = "linux")]
const TIME_LIMIT: u32 = 2;
const POLL: Duration = Duration::from_millis(1);
const NO_ANSWER: u64 = u64::MAX;
/// Linux's `__WALL`, without which a wait ignores such a child.
const ANY_CHILD: i32 = 0x4000_0000;

/// Dropping it ends the copy.
pub struct Trial {
    /// A page that both share.
    answer: *const AtomicU64,
    child: Option<libc::pid_t>,
    owner: u32,
}

/// The bytes by which the allocator lowers this process's RSS when it is asked to. It allocates nothing.
pub(super) fn give_back() -> Option<u64> {
    let anonymous = || system::resident().map(|(rss, files)| rss.saturating_sub(files));
    let before = anonymous()?;
    allocator::give_back().then(anonymous)?.map(|after| before.saturating_sub(after))
}

impl Trial {
    /// With the GVL held, few other threads can be inside `malloc`.
    pub fn start(_: &Ruby) -> Option<Self> {
        if allocator::kind() == heapscope_core::native::Allocator::Other {
            return None;
        }
        let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_SHARED | libc::MAP_ANON);
        // SAFETY: a new anonymous mapping at an address of the kernel's choice overlaps nothing.
        let page = unsafe { libc::mmap(ptr::null_mut(), size_of::<AtomicU64>(), access, kind, -1, 0) };
        let mut trial =
            (page != libc::MAP_FAILED).then(|| Self { answer: page.cast(), child: None, owner: process::id() })?;
        trial.answer().store(NO_ANSWER, SeqCst);
        trial.child = copy_process(trial.answer());
        Some(trial)
    }

    /// `None` if the copy could not be made, or did not finish.
    pub fn finish(mut self, ruby: &Ruby) -> Result<Option<u64>, Error> {
        let child = &mut self.child;
        without_gvl(ruby, |cancel| {
            while child.take_if(|child| reap(*child, libc::WNOHANG)).is_none() && child.is_some() {
                cancel.check()?;
                thread::sleep(POLL);
            }
            Ok(())
        })?;
        Ok(Some(self.answer().load(SeqCst)).filter(|&bytes| bytes != NO_ANSWER))
    }

    fn answer(&self) -> &AtomicU64 {
        // SAFETY: the page is mapped until the drop, and is only used as this atomic.
        unsafe { &*self.answer }
    }
}

impl Drop for Trial {
    fn drop(&mut self) {
        if let Some(child) = self.child.filter(|&child| self.owner == process::id() && !reap(child, libc::WNOHANG)) {
            // SAFETY: it has not been reaped, so the pid is still its own.
            unsafe { libc::kill(child, libc::SIGKILL) };
            while !reap(child, 0) {}
        }
        // SAFETY: it is the mapping that `start` made, and nothing borrows it.
        unsafe { libc::munmap(self.answer as _, size_of::<AtomicU64>()) };
    }
}

/// Whether the child is gone.
fn reap(child: libc::pid_t, flags: i32) -> bool {
    // SAFETY: the only pointer is null, which the call allows.
    match unsafe { libc::waitpid(child, ptr::null_mut(), ANY_CHILD | flags) } {
        -1 => io::Error::last_os_error().kind() != io::ErrorKind::Interrupted,
        pid => pid == child,
    }
}

/// The copy gets no descriptors of its own, so a socket that the app closes meanwhile does close.
#[cfg(target_os = "linux")]
fn copy_process(answer: &AtomicU64) -> Option<libc::pid_t> {
    // SAFETY: all signals are blocked, so none of the app's handlers runs in the copy. That takes no lock but the
    // allocator's, is ended by its alarm if one was taken, and never returns. The signal set is plain data.
    crate::vm::signals::without_signals(|| unsafe {
        let child =
            libc::syscall(libc::SYS_clone, libc::CLONE_FILES as libc::c_long, 0_usize, 0_usize, 0_usize, 0_usize);
        if child == 0 {
            // It leaves the shared table for an empty one, where Linux can do that.
            libc::syscall(libc::SYS_close_range, 0_usize, u32::MAX as usize, libc::CLOSE_RANGE_UNSHARE as usize);
            libc::prctl(libc::PR_SET_DUMPABLE, 0_usize);
            libc::signal(libc::SIGALRM, libc::SIG_DFL);
            let mut alarm = std::mem::zeroed();
            libc::sigemptyset(&mut alarm);
            libc::sigaddset(&mut alarm, libc::SIGALRM);
            libc::sigprocmask(libc::SIG_UNBLOCK, &alarm, ptr::null_mut());
            libc::alarm(TIME_LIMIT);
            answer.store(give_back().unwrap_or(NO_ANSWER), SeqCst);
            libc::_exit(0);
        }
        (child > 0).then_some(child as libc::pid_t)
    })
}

#[cfg(not(target_os = "linux"))]
fn copy_process(_: &AtomicU64) -> Option<libc::pid_t> {
    None
}
