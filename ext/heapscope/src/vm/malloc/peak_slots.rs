//! Samples the slots of Ruby's objects for a peak, and follows them until they are freed.

use super::filter::filter;
use super::gate;
use super::lookout::{seated, with_peak};
use super::peak_state::{LIBRARY_SAMPLES, set_sweeping};
use super::stack::{self, Reach};
use super::stack_space::is_readable;
use super::watch::Sampled;
use super::watches::{Watches, forget, is_due, is_on};
use crate::vm::alloc::compaction::Follower;
use crate::vm::alloc::hook::{Event, Listener};
use crate::vm::heap::{new_object_class, slot_size};
use heapscope_core::native::{Caller, Swept};
use heapscope_core::peak::{Peak, WRAPPER_WEIGHT};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

pub struct Slots {
    id: u64,
    countdown: AtomicUsize,
    /// [`LIBRARY_SAMPLES`] when the last wrapper was sampled.
    wrapped: AtomicUsize,
}

impl Slots {
    /// `id` is the watch's.
    pub fn new(id: u64) -> Self {
        Self { id, countdown: (Peak::gap(0) / 2).into(), wrapped: LIBRARY_SAMPLES.load(Relaxed).into() }
    }

    /// Whether it may be the object that wraps what a C library has just allocated.
    ///
    /// # Safety
    /// The object is in the allocation hook.
    #[inline(always)]
    unsafe fn is_wrapper(&self, object: VALUE) -> bool {
        // SAFETY: a new object has its flags and its class.
        let is_made_in_c = unsafe {
            rb_sys::RB_BUILTIN_TYPE(object) == RUBY_T_DATA
                && ![0, rb_sys::rb_cProc].contains(&(*(object as *const rb_sys::RBasic)).klass)
        };
        is_made_in_c && self.wrapped.load(Relaxed) != LIBRARY_SAMPLES.load(Relaxed)
    }

    /// `size` is `None` for a wrapper.
    ///
    /// # Safety
    /// The object is in the allocation hook.
    #[cold]
    #[inline(never)]
    unsafe fn sample(&self, object: VALUE, size: Option<usize>) {
        let bytes = size.unwrap_or(WRAPPER_WEIGHT as usize);
        let block = Sampled { address: object as usize, size: bytes, new: bytes };
        gate::pass(|seat| {
            // SAFETY: the caller's promise.
            let class = unsafe { new_object_class(object) };
            Watches::in_hook(seat, |all| {
                if size.is_some() {
                    all.add_to(self.id, &self.countdown, block, Reach::Now)?;
                } else {
                    self.wrapped.store(LIBRARY_SAMPLES.load(Relaxed), Relaxed);
                    all.find(self.id)?.keep(block, Caller::default(), Reach::Now);
                }
                all.find(self.id)?.mark_slot(block.address, class)
            })?
        });
    }
}

impl Listener for Slots {
    const WATCHES_GC: bool = true;

    #[inline(always)]
    fn on(&self, event: Event) {
        match event {
            Event::Allocated(object) if is_on() => {
                set_sweeping(None);
                // SAFETY: the object is in the hook.
                unsafe {
                    let size = slot_size(object);
                    if is_due(&self.countdown, size) {
                        self.sample(object, Some(size));
                    } else if self.is_wrapper(object) {
                        self.sample(object, None);
                    }
                }
            }
            Event::Freed(object) => {
                // SAFETY: a dying object still has its flags.
                set_sweeping(Some(match unsafe { rb_sys::RB_BUILTIN_TYPE(object) } {
                    RUBY_T_STRING => Swept::String,
                    RUBY_T_ARRAY => Swept::Array,
                    RUBY_T_HASH => Swept::Hash,
                    _ => Swept::Other,
                }));
                forget(object as usize);
            }
            // The notes of the stack are out of date.
            // SAFETY: the hook runs with the GVL.
            Event::MarkEnded if is_on() => _ = unsafe { stack::ask_for_job() },
            Event::GcEnded => set_sweeping(None),
            _ => {}
        }
    }
}

impl Follower for Slots {
    fn objects_moved(&self) {
        // A slot whose free went unseen may be on a page that has been given back.
        // SAFETY: the collector is updating references, and the slot can be read. The result is only a key.
        let moved = |slot| unsafe {
            let has_moved =
                is_readable(slot) && *(slot as *const VALUE) & RUBY_T_MASK as VALUE == RUBY_T_MOVED as VALUE;
            if has_moved { rb_sys::rb_gc_location(slot as VALUE) as usize } else { slot }
        };
        let rekeyed = |address, is_new| {
            if is_new {
                filter(address).fetch_add(1, Relaxed)
            } else {
                filter(address).fetch_sub(1, Relaxed)
            };
        };
        seated(|seat| with_peak(seat, self.id, |_, blocks| blocks.follow_moves(moved, rekeyed)));
    }
}
