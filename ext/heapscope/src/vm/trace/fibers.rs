//! Which request a thread is working for, as it switches between fibers.
//!
//! A request belongs to the fiber that began it. A fiber with no request of its own, such as an Enumerator's, works
//! for whoever resumed it. The switch event fires in the fiber that wakes, inside the method that it was waiting in,
//! and that method tells a fiber that is being resumed from one that is being returned to.

use super::active::Active;
use crate::vm::text::name_bytes;
use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{Error, Ruby, Value};
use rb_sys::{ID, Qnil, VALUE, rb_trace_arg_t};
use std::rc::Rc;
use std::sync::OnceLock;

/// Fibers that are started by a transfer are never returned from, and must not pile up.
const MAX_RESUMERS: usize = 64;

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

/// The running fiber's request, or nil.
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
        let by_name = |name: &[u8]| match name {
            b"yield" => Self::Resumed,
            b"resume" | b"next" | b"next_values" | b"peek" | b"peek_values" | b"raise" | b"kill" => Self::ReturnedTo,
            _ => Self::Transferred,
        };
        // SAFETY: it gives nil or a method's Symbol. A new fiber and an Enumerator's are in no method.
        unsafe { name_bytes(rb_sys::rb_tracearg_method_id(trace)) }.map_or(Self::Resumed, by_name)
    }
}

/// A thread that has at least one traced request open.
pub(super) struct Worker {
    pub thread: VALUE,
    pub current: Option<Rc<Active>>,
    /// Whom each waiting resumer was working for.
    resumers: Vec<Option<Rc<Active>>>,
}

impl Worker {
    pub fn new(thread: VALUE) -> Self {
        Self { thread, current: None, resumers: Vec::new() }
    }

    /// `own` is the waking fiber's own request, if it has one, with its trace, if it has one.
    pub fn switch(&mut self, wake: Wake, own: Option<Option<Rc<Active>>>) {
        let inherited = match wake {
            Wake::Resumed => {
                if self.resumers.len() == MAX_RESUMERS {
                    self.resumers.remove(0);
                }
                self.resumers.push(self.current.clone());
                self.current.take()
            }
            Wake::ReturnedTo => self.resumers.pop().flatten(),
            Wake::Transferred => None,
        };
        self.current = own.unwrap_or(inherited).filter(|active| !active.ended.get());
    }
}
