//! Hooks on the VM's internal events.
//!
//! Ruby's allocation hook is unsafe beside Ractors. So a hook is refused while one runs or is being made, and
//! it takes itself out as soon as one is allocated, which is before that Ractor's thread starts.

use super::overflow_guard;
use crate::vm::base::gvl_state::in_mutator;
use crate::vm::base::headroom::is_stack_low;
use crate::vm::heap::{LOW_STACK, hook_hazard};
use crate::vm::heap::{is_ractor_class, ractor_count};
use magnus::{Error, Ruby};
use rb_sys::{VALUE, rb_event_flag_t, rb_trace_arg_t, ruby_value_type};
use std::ffi::{CStr, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

const NEWOBJ: rb_event_flag_t = rb_sys::RUBY_INTERNAL_EVENT_NEWOBJ;
const FREEOBJ: rb_event_flag_t = rb_sys::RUBY_INTERNAL_EVENT_FREEOBJ;
const GC_START: rb_event_flag_t = rb_sys::RUBY_INTERNAL_EVENT_GC_START;
const MARK_END: rb_event_flag_t = rb_sys::RUBY_INTERNAL_EVENT_GC_END_MARK;
const GC_END: rb_event_flag_t = rb_sys::RUBY_INTERNAL_EVENT_GC_END_SWEEP;
const ANY_EVENT: rb_event_flag_t = 0;

/// `RUBY_EVENT_HOOK_FLAG_SAFE | RUBY_EVENT_HOOK_FLAG_RAW_ARG`. It gives the callback the type `RawCallback`.
const SAFE_WITH_RAW_ARG: c_int = 0x01 | 0x04;

type RawCallback = unsafe extern "C" fn(VALUE, *mut rb_trace_arg_t);

unsafe extern "C" {
    fn rb_add_event_hook2(callback: RawCallback, events: rb_event_flag_t, data: VALUE, flags: c_int);
    fn rb_remove_event_hook_with_data(callback: RawCallback, data: VALUE) -> c_int;
    fn rb_objspace_data_type_name(object: VALUE) -> *const c_char;
}

/// What was asked for, or the hazard that forbids it.
pub type Hooked<T> = Result<T, String>;

#[derive(Clone, Copy)]
pub enum Event {
    /// Only the object's flags and class are set so far.
    Allocated(VALUE),
    /// The object is about to be freed. What it refers to may be gone already.
    Freed(VALUE),
    GcStarted,
    /// What is not marked now will be freed.
    MarkEnded,
    /// The sweep is over.
    GcEnded,
}

/// Receives the events of all threads, with the GVL held. It must not allocate a Ruby object, call Ruby or raise.
pub trait Listener: Send + Sync + 'static {
    /// Whether it wants the other events besides `Allocated`.
    const WATCHES_GC: bool;

    fn on(&self, event: Event);

    /// Why the hook is to take itself out now, if it is.
    #[inline]
    fn trouble(&self) -> Option<&'static str> {
        None
    }
}

/// A hook that is installed until `remove` or its drop.
pub struct Hook<L: Listener>(Arc<Shared<L>>);

/// The VM owns one count of this for as long as the hook is in its list.
struct Shared<L> {
    listener: Arc<L>,
    is_listed: AtomicBool,
    is_closed: AtomicBool,
    lost: OnceLock<&'static str>,
}

impl<L> Shared<L> {
    #[cold]
    fn give_up(&self, reason: &'static str) {
        if !self.is_closed.swap(true, Relaxed) {
            self.lost.get_or_init(|| reason);
        }
    }
}

impl<L: Listener> Hook<L> {
    pub fn install(ruby: &Ruby, listener: Arc<L>) -> Result<Hooked<Self>, Error> {
        if let Some(hazard) = hook_hazard(ruby)? {
            return Ok(Err(hazard));
        }
        let (is_listed, is_closed) = (AtomicBool::new(true), AtomicBool::new(false));
        let hook = Self(Arc::new(Shared { listener, is_listed, is_closed, lost: OnceLock::new() }));
        let events = if L::WATCHES_GC { NEWOBJ | FREEOBJ | GC_START | MARK_END | GC_END } else { NEWOBJ };
        let data = as_fixnum(Arc::into_raw(hook.0.clone()));
        overflow_guard::acquire(ruby);
        // SAFETY: the GVL is held, the events are all internal, and the flags match the callback's type.
        unsafe { rb_add_event_hook2(dispatch::<L>, events, data, SAFE_WITH_RAW_ARG) };
        // Where the count of Ractors takes a call, another thread may have run since the check.
        let hazard = if ractor_count(ruby)? == Some(1) { None } else { hook_hazard(ruby)? };
        Ok(hazard.map_or(Ok(hook), Err))
    }

    /// No event reaches the listener after this. Any thread may call it, also from the GC: where the VM's list cannot
    /// be changed, the hook takes itself out at the next allocation.
    pub fn remove(&self) {
        self.0.is_closed.store(true, Relaxed);
        unlist(&self.0);
    }

    pub fn listener(&self) -> &L {
        &self.0.listener
    }

    /// Why events stopped early, if they did.
    pub fn lost(&self) -> Option<&'static str> {
        self.0.lost.get().copied()
    }
}

impl<L: Listener> Drop for Hook<L> {
    fn drop(&mut self) {
        self.remove();
    }
}

/// Calls its callback at some of Ruby's public events, until it is dropped. Drop it with the GVL held.
pub struct EventHook(RawCallback);

impl EventHook {
    pub fn install(_: &Ruby, events: rb_event_flag_t, callback: RawCallback) -> Self {
        // SAFETY: the GVL is held, and the flags match the callback's type.
        unsafe { rb_add_event_hook2(callback, events, rb_sys::Qnil as VALUE, SAFE_WITH_RAW_ARG) };
        Self(callback)
    }
}

impl Drop for EventHook {
    fn drop(&mut self) {
        if in_mutator() {
            // SAFETY: the GVL is held.
            unsafe { rb_remove_event_hook_with_data(self.0, rb_sys::Qnil as VALUE) };
        }
    }
}

/// Ruby marks a hook's data as an object. With its lowest bit set, an aligned pointer passes for an Integer.
fn as_fixnum<T>(pointer: *const T) -> VALUE {
    pointer as VALUE | 1
}

fn unlist<L: Listener>(shared: &Arc<Shared<L>>) {
    if !shared.is_listed.load(Relaxed) || !in_mutator() {
        return;
    }
    // SAFETY: the GVL is held. Ruby never calls a removed hook, even if it is going through its list now, so the count
    // that `install` gave it can go. `shared` is another count.
    unsafe {
        if rb_remove_event_hook_with_data(dispatch::<L>, as_fixnum(Arc::as_ptr(shared))) > 0 {
            shared.is_listed.store(false, Relaxed);
            overflow_guard::release();
            Arc::decrement_strong_count(Arc::as_ptr(shared));
        }
    }
}

/// Until it has checked the stack, it may use no more than the overflow guard's margin.
unsafe extern "C" fn dispatch<L: Listener>(data: VALUE, trace: *mut rb_trace_arg_t) {
    let pointer = (data & !1) as *const Shared<L>;
    // SAFETY: the hook is in the VM's list, which owns a count, and it runs with the GVL. `trace` is its argument.
    unsafe {
        let flag = if L::WATCHES_GC { rb_sys::rb_tracearg_event_flag(trace) } else { NEWOBJ };
        if flag == FREEOBJ {
            deliver::<L, FREEOBJ>(pointer, trace)
        } else if is_stack_low() {
            stop_for_stack(pointer, trace)
        } else if flag == NEWOBJ {
            deliver::<L, NEWOBJ>(pointer, trace)
        } else {
            deliver::<L, ANY_EVENT>(pointer, trace)
        }
    }
}

/// A caller that knows the event's `FLAG` has nothing left to choose.
///
/// # Safety
/// `trace` is the argument of the hook that Ruby is calling, for an event with that flag unless it is `ANY_EVENT`.
#[inline(always)]
unsafe fn event<const FLAG: rb_event_flag_t>(trace: *mut rb_trace_arg_t) -> Event {
    // SAFETY: the caller's promise. Only the two object events are asked for an object.
    unsafe {
        match if FLAG == ANY_EVENT { rb_sys::rb_tracearg_event_flag(trace) } else { FLAG } {
            NEWOBJ => Event::Allocated(rb_sys::rb_tracearg_object(trace)),
            FREEOBJ => Event::Freed(rb_sys::rb_tracearg_object(trace)),
            GC_START => Event::GcStarted,
            MARK_END => Event::MarkEnded,
            _ => Event::GcEnded,
        }
    }
}

/// # Safety
/// As for [`event`], and `pointer` is that hook's data.
#[inline(never)]
unsafe fn deliver<L: Listener, const FLAG: rb_event_flag_t>(pointer: *const Shared<L>, trace: *mut rb_trace_arg_t) {
    // SAFETY: the caller's promise. The VM's list owns a count.
    let (shared, event) = unsafe { (&*pointer, event::<FLAG>(trace)) };
    if !shared.is_closed.load(Relaxed) {
        shared.give_up(match ractor_trouble(event).or_else(|| shared.listener.trouble()) {
            None if catch_unwind(AssertUnwindSafe(|| shared.listener.on(event))).is_ok() => return,
            None => "the allocation hook hit a bug in heapscope",
            Some(reason) => reason,
        });
    }
    // SAFETY: the caller's promise.
    unsafe { leave(pointer) }
}

/// Leaving the list calls `free`, which may need more than the margin. So that waits for an allocation with room, unless
/// waiting is the greater risk.
///
/// # Safety
/// As for [`deliver`].
#[cold]
#[inline(never)]
unsafe fn stop_for_stack<L: Listener>(pointer: *const Shared<L>, trace: *mut rb_trace_arg_t) {
    // SAFETY: the caller's promise. The VM's list owns a count.
    unsafe {
        (*pointer).give_up(LOW_STACK);
        if !overflow_guard::is_in_place() || ractor_trouble(event::<ANY_EVENT>(trace)).is_some() {
            leave(pointer);
        }
    }
}

/// # Safety
/// `pointer` is the data of the hook that Ruby is calling.
#[cold]
#[inline(never)]
unsafe fn leave<L: Listener>(pointer: *const Shared<L>) {
    // SAFETY: the list's count is still there, and this takes one more to outlive it.
    unlist(&unsafe {
        Arc::increment_strong_count(pointer);
        Arc::from_raw(pointer)
    });
}

#[inline(always)]
fn ractor_trouble(event: Event) -> Option<&'static str> {
    // SAFETY: a new object has its flags and its class, which is live or 0. A dying one still has its flags and its
    // data type, which is static. Neither call allocates or raises.
    unsafe {
        match event {
            Event::Allocated(object) if rb_sys::RB_BUILTIN_TYPE(object) == ruby_value_type::RUBY_T_DATA => {
                let is_ractor = is_ractor_class((*(object as *const rb_sys::RBasic)).klass);
                is_ractor.then_some("a Ractor was started, and an allocation hook can crash Ruby beside one")
            }
            Event::Freed(object) if !cfg!(ruby_gte_4_0) && rb_sys::RB_TYPE(object) == ruby_value_type::RUBY_T_DATA => {
                let name = rb_objspace_data_type_name(object);
                let is_ractor = !name.is_null() && CStr::from_ptr(name) == c"ractor";
                is_ractor.then_some("Ruby turned the allocation hook off when it collected a Ractor (Ruby bug 19112)")
            }
            _ => None,
        }
    }
}
