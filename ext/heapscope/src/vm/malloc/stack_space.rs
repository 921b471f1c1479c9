//! Tells whether the machine stack has room for a hook's work, on any thread and without a fault.
//!
//! An overflow would crash a library's thread. On one of Ruby's, it would leave the hook by a jump, with its locks held.

use super::thread::this_thread;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::{io, mem, ptr};

/// No guard below a stack is smaller.
const STEP: usize = 4096;
/// The work takes about 4 KB, most of it in the unwinder, and an allocator's slow path some more.
const STEPS: usize = 3;

/// The places that had room, each as a hash of the page and the thread. Most calls come from a few.
static ROOMY: [AtomicUsize; 256] = [const { AtomicUsize::new(0) }; 256];

/// It may change `errno`.
#[inline(never)]
pub fn is_enough() -> bool {
    let marker = 0_u8;
    let page = (&raw const marker) as usize / STEP;
    let place = page ^ (this_thread() as usize).rotate_left(usize::BITS / 2);
    let known = &ROOMY[page % ROOMY.len()];
    if known.load(Relaxed) == place {
        return true;
    }
    let has_room = !is_on_signal_stack() && (1..=STEPS).all(|step| is_readable((page - step) * STEP));
    if has_room {
        known.store(place, Relaxed);
    }
    has_room
}

/// Such a stack is small, and often has other data below it in place of a guard.
fn is_on_signal_stack() -> bool {
    // SAFETY: `stack_t` is plain data, and the call only fills it in.
    unsafe {
        let mut stack: libc::stack_t = mem::zeroed();
        libc::sigaltstack(ptr::null(), &raw mut stack) == 0 && stack.ss_flags & libc::SS_ONSTACK != 0
    }
}

/// Linux reads a signal mask before it looks at what to do with it.
pub fn is_readable(address: usize) -> bool {
    const NO_SUCH_ACTION: isize = -1;
    // SAFETY: the call always fails, so it changes nothing.
    unsafe { libc::syscall(libc::SYS_rt_sigprocmask, NO_SUCH_ACTION, address, 0_usize, size_of::<u64>()) };
    io::Error::last_os_error().raw_os_error() != Some(libc::EFAULT)
}
