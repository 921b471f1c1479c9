//! Which request a thread is working for, as it switches between fibers.
//!
//! A request belongs to the fiber that began it. A fiber with no request of its own, such as an Enumerator's, works
//! for whoever resumed it. The switch event fires in the fiber that wakes, inside the method that it was waiting in,
//! and that method tells a fiber that is being resumed from one that is being returned to.

use super::active::Active;
use super::fiber_id::FiberId;
use crate::vm::base::text::name_bytes;
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{Error, Ruby, Value};
use rb_sys::{ID, Qnil, VALUE, rb_trace_arg_t};
use std::rc::Rc;
use std::sync::OnceLock;

/// The fiber-local key. It is set only while a request is open.
fn key() -> ID {
    static KEY: OnceLock<ID> = OnceLock::new();
    // SAFETY: every caller holds the GVL, and the name is a C string.
    *KEY.get_or_init(|| unsafe { rb_sys::rb_intern(c"__heapscope_request__".as_ptr()) })
}

/// What a fiber-local request must tell the switch hook.
pub trait OpenRequest {
    /// The id of its trace, or `Some(None)` for a request without one. `None` if the value is no open request of
    /// this thread's: some libraries copy fiber locals to other threads.
    fn trace_of(value: Value) -> Option<Option<u64>>;
}

/// The number of the running fiber's request, or nil.
pub fn open_request(_: &Ruby) -> Value {
    // SAFETY: the GVL is held. It reads a table, and gives nil or an object that the fiber keeps alive.
    unsafe { Value::from_raw(rb_sys::rb_thread_local_aref(rb_sys::rb_thread_current(), key())) }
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

/// A thread that has at least one traced request open.
pub(super) struct Worker {
    pub thread: VALUE,
    /// The fiber that was last seen running, where switches are polled.
    pub fiber: Option<FiberId>,
    pub current: Option<Rc<Active>>,
    /// The running fiber only works for `current`, and is not the one that began it.
    pub is_helping: bool,
}

impl Worker {
    /// `own` is the waking fiber's own request, if it has one, with its trace, if it has one. A request's own fiber
    /// that gives control back is pausing, and whoever ran it does not work for it.
    pub fn switch(&mut self, wake: Wake, own: Option<Option<Rc<Active>>>) {
        let goes_on = wake == Wake::Resumed || (wake == Wake::ReturnedTo && self.is_helping);
        self.is_helping = own.is_none();
        self.current.iter().for_each(|current| current.run_here(false));
        self.current = own.unwrap_or(self.current.take().filter(|_| goes_on));
        self.current.iter().for_each(|current| current.run_here(true));
    }
}
