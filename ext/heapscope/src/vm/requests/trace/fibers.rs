//! Which request a thread is working for, as it switches between fibers.
//!
//! A request belongs to the fiber that began it. A fiber with no request of its own, such as an Enumerator's, works
//! for whoever resumed it. The switch event fires in the fiber that wakes, inside the method that it was waiting in,
//! and that method tells a fiber that is being resumed from one that is being returned to.

use crate::vm::base::text::name_bytes;
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{Error, Fixnum, Ruby, Value};
use rb_sys::{ID, Qnil, VALUE, rb_trace_arg_t};
use std::sync::OnceLock;

/// The fiber-local key. It is set only while a request is open.
fn key() -> ID {
    static KEY: OnceLock<ID> = OnceLock::new();
    // SAFETY: every caller holds the GVL, and the name is a C string.
    *KEY.get_or_init(|| unsafe { rb_sys::rb_intern(c"__heapscope_request__".as_ptr()) })
}

/// The number in the running fiber's local. It may be another thread's request: some libraries copy fiber locals.
pub fn open_request(_: &Ruby) -> Option<u64> {
    // SAFETY: the GVL is held. It reads a table, and gives nil or an object that the fiber keeps alive.
    let local = unsafe { Value::from_raw(rb_sys::rb_thread_local_aref(rb_sys::rb_thread_current(), key())) };
    Fixnum::from_value(local).map(|number| number.to_i64() as u64)
}

/// Whether a scheduler may run other fibers whenever this one waits.
pub(super) fn is_scheduled(_: &Ruby) -> bool {
    unsafe extern "C" {
        fn rb_fiber_scheduler_get() -> VALUE;
    }
    // SAFETY: the GVL is held, and it reads a field of the running thread.
    unsafe { rb_fiber_scheduler_get() != Qnil as VALUE }
}

/// `None` removes the key. It fails on a frozen Thread.
pub fn set_open_request(_: &Ruby, request: Option<Value>) -> Result<(), Error> {
    let value = request.map_or(Qnil as VALUE, AsRawValue::as_raw);
    // SAFETY: the GVL is held, and `protect` catches the FrozenError.
    protect(|| unsafe { rb_sys::rb_thread_local_aset(rb_sys::rb_thread_current(), key(), value) }).map(drop)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wake {
    Resumed,
    ReturnedTo,
    /// By `transfer` or a scheduler, which leaves nobody waiting.
    Transferred,
}

impl Wake {
    /// # Safety
    /// `trace` is the argument of a fiber switch event that is being handled.
    pub unsafe fn of(trace: *mut rb_trace_arg_t) -> Self {
        // SAFETY: it gives a method's Symbol, or nil in a new fiber.
        match unsafe { name_bytes(rb_sys::rb_tracearg_method_id(trace)) } {
            None | Some(b"yield") => Self::Resumed,
            // An Enumerator's fiber waits in a C block of the `next` that started it, so it has that name too.
            // SAFETY: the GVL is held.
            Some(b"next" | b"next_values" | b"peek" | b"peek_values") if unsafe { starts_in_c() } => Self::Resumed,
            Some(b"next" | b"next_values" | b"peek" | b"peek_values" | b"resume" | b"raise" | b"kill") => {
                Self::ReturnedTo
            }
            Some(_) => Self::Transferred,
        }
    }
}

/// Whether the running fiber's outermost frame is C code, as an Enumerator's is. A very deep stack counts as one.
///
/// # Safety
/// The calling thread holds the GVL.
pub(super) unsafe fn starts_in_c() -> bool {
    const MAX_FRAMES: usize = 256;
    let (mut frames, mut lines) = ([0; MAX_FRAMES], [0; MAX_FRAMES]);
    // SAFETY: the caller holds the GVL, and both buffers have the room.
    let count = unsafe { rb_sys::rb_profile_frames(0, MAX_FRAMES as _, frames.as_mut_ptr(), lines.as_mut_ptr()) };
    match (count as usize).checked_sub(1) {
        // SAFETY: the frame is on the stack. Its path is nil or a String that it already holds.
        Some(last) if last + 1 < MAX_FRAMES => unsafe { rb_sys::rb_profile_frame_path(frames[last]) == Qnil as VALUE },
        _ => true,
    }
}
