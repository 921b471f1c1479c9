//! Walks the calling thread's machine stack.
//!
//! The system's unwinder looks up and interprets each frame's unwind table every time, which was half of a sample's
//! cost. On x86-64 nearly every table comes down to two offsets, and Ruby's are remembered by return address. Any other
//! frame, such as a signal handler's, leaves the whole walk to the system.

use std::ffi::{c_int, c_void};

const GO_ON: c_int = 0;
const STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIPInfo(context: *mut c_void, is_interrupted: *mut c_int) -> usize;
}

/// Is told each frame's address, innermost first. Neither method may panic.
pub trait Visitor: Default {
    /// Gives whether it wants more. The address is 0 at the stack's end.
    fn visit(&mut self, address: usize) -> bool;
    /// A signal interrupted the next frame, so the walk ends.
    fn interrupt(&mut self);
    /// Whether the code at this address is never unloaded.
    #[cfg(target_arch = "x86_64")]
    fn is_lasting(address: usize) -> bool;
}

#[inline(always)]
pub fn walk<V: Visitor>() -> V {
    #[cfg(target_arch = "x86_64")]
    if let Some(visitor) = super::frame_rules::walk(V::default(), V::visit, V::is_lasting) {
        return visitor;
    }
    by_system()
}

#[inline(always)]
pub fn by_system<V: Visitor>() -> V {
    unsafe extern "C" fn step<V: Visitor>(context: *mut c_void, visitor: *mut c_void) -> c_int {
        let mut is_interrupted = 0;
        // SAFETY: the context is the unwinder's, and `visitor` is the one below.
        let (address, visitor) =
            unsafe { (_Unwind_GetIPInfo(context, &raw mut is_interrupted), &mut *visitor.cast::<V>()) };
        if is_interrupted != 0 {
            visitor.interrupt();
        }
        if is_interrupted == 0 && visitor.visit(address) { GO_ON } else { STOP }
    }
    let mut visitor = V::default();
    // SAFETY: `visitor` outlives the call, and `step` cannot panic.
    unsafe { _Unwind_Backtrace(step::<V>, (&raw mut visitor).cast()) };
    visitor
}
