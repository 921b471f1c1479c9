//! Makes a stack overflow come before an allocation with a hook, and never in the middle of one.
//!
//! Ruby leaves an overflow by `longjmp`. Out of an allocation with a hook, that keeps the VM's lock taken up to Ruby
//! 3.4, which then spins for ever. On Ruby 4.0 the fiber still counts as inside a hook, and gets no more events. So
//! Ruby's call of the function that begins such an allocation goes through a detour, which first touches as much stack
//! as the allocation needs to reach the hook and return. If the stack ends there, nothing has changed yet, and Ruby
//! raises `SystemStackError` as it does anywhere else.

#[cfg(target_os = "linux")]
mod detour;
#[cfg(target_os = "linux")]
mod import;

use magnus::Ruby;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The argument by which the detour knows an allocation, if this Ruby has a detour.
static KEY: OnceLock<Option<usize>> = OnceLock::new();
/// The key while a hook is on, and otherwise 0.
static ACTIVE_KEY: AtomicUsize = AtomicUsize::new(0);
/// How many hooks are in the VM's list. It changes only with the GVL held.
static HOOKS: AtomicUsize = AtomicUsize::new(0);

/// Call it before a hook joins the VM's list, where a hook is safe. It lets no other thread run.
pub fn acquire(_: &Ruby) {
    // SAFETY: a `Ruby` exists only with the GVL.
    #[cfg(target_os = "linux")]
    let key = unsafe { KEY.get_or_init(|| detour::install()).filter(|_| detour::put_back()) };
    #[cfg(not(target_os = "linux"))]
    let key = *KEY.get_or_init(|| None);
    HOOKS.fetch_add(1, Relaxed);
    ACTIVE_KEY.store(key.unwrap_or(0), Relaxed);
}

/// Call it with the GVL held, once that hook has left the list.
pub fn release() {
    if HOOKS.fetch_sub(1, Relaxed) == 1 {
        ACTIVE_KEY.store(0, Relaxed);
    }
}

/// Unless a hook is on, it leaves Ruby's slot as it was until the next one. That costs two system calls each way.
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub fn withdraw(_: &Ruby) {
    if HOOKS.load(Relaxed) == 0 {
        // SAFETY: a `Ruby` exists only with the GVL.
        unsafe { detour::take_out() };
    }
}

pub fn is_in_place() -> bool {
    ACTIVE_KEY.load(Relaxed) != 0
}
