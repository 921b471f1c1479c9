//! Follows the memory that is allocated from now on, in `malloc`'s blocks and in Ruby's slots.

use super::filter::filter;
use super::gate::{self, Seat};
use super::lookout::{self, seated, with_peak};
use super::patch::{Handle, LOST};
use super::peak_state::{LIBRARY_SAMPLES, PeakState, set_sweeping};
use super::stack::{self, Reach};
use super::stack_space::is_readable;
use super::watch::{Purpose, Sampled};
use super::watches::{Watches, forget, is_due, is_on};
use crate::vm::alloc::compaction::{self, Follower};
use crate::vm::alloc::hook::{Event, Hook, Hooked, Listener};
use crate::vm::base::headroom;
use crate::vm::heap::{new_object_class, slot_size};
use heapscope_core::native::{Block, Caller, Swept};
use heapscope_core::peak::{Account, Line, Peak, Sighting, Step, WRAPPER_WEIGHT, account};
use magnus::{Error, Ruby};
use rb_sys::VALUE;
use rb_sys::ruby_value_type::*;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// If more than one part in this many of what is held has no variable, the end of the watch may know its name.
const NAMELESS_PARTS: u64 = 5;
const NO_ROOM: &str = "there was too little memory or stack to find the holders";

/// It may be started and finished on any threads, with any code between.
pub struct PeakSampler {
    slots: Hooked<Hook<Slots>>,
    handle: Handle,
}

struct Slots {
    id: u64,
    countdown: AtomicUsize,
    /// [`LIBRARY_SAMPLES`] when the last wrapper was sampled.
    wrapped: AtomicUsize,
}

impl PeakSampler {
    /// The inner error is a clause that says why `malloc` cannot be sampled.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>) -> Result<Result<Self, &'static str>, Error> {
        let purpose = || Purpose::Peak(Box::new(PeakState::new()));
        let handle = match Handle::start(ruby, library_prefixes, Peak::gap(0), purpose) {
            Ok(handle) => handle,
            Err(reason) => return Ok(Err(reason)),
        };
        let (countdown, wrapped) = ((Peak::gap(0) / 2).into(), LIBRARY_SAMPLES.load(Relaxed).into());
        let slots = Arc::new(Slots { id: handle.0, countdown, wrapped });
        compaction::follow(ruby, Arc::downgrade(&slots) as _);
        Ok(Ok(Self { slots: Hook::install(ruby, slots)?, handle }))
    }

    /// Call it as a watched block returns, before any Ruby method, to learn what it last put in its variables.
    pub fn returned(&self, ruby: &Ruby) {
        let read = |state: &mut PeakState| state.notes.iter_mut().for_each(|(_, note)| note.read_assignments(ruby));
        seated(|seat| with_peak(seat, self.handle.0, |state, _| read(state)));
    }

    pub fn finish(self, ruby: &Ruby) -> Result<Peak, &'static str> {
        let (id, handle) = (self.handle.0, &self.handle);
        let slots_lost =
            self.slots.as_ref().map_or_else(|hazard| Some(&**hazard), |hook| hook.lost()).map(String::from);
        let last_step = lookout::next_step(ruby, id, true);
        if last_step == Some(Step::WalkLate) {
            lookout::look(ruby, id, Step::WalkLate);
        }
        let top = handle.with(|watch| {
            watch.changed();
            let Purpose::Peak(state) = &mut watch.purpose else { return None };
            let peak = Peak {
                bytes: watch.blocks.peak(),
                seconds: state.started.elapsed().as_secs_f64(),
                holders: Vec::new(),
                lines: Vec::new(),
                walked_at: None,
                walk_lost: state.walk_lost,
                curve: state.curve.points().into(),
                slots_lost,
            };
            Some((peak, watch.blocks.of_peak().collect::<Vec<_>>(), state.classes.clone(), state.sighting.take()))
        });
        let (mut peak, blocks, classes, sighting) = top.flatten().ok_or(LOST)?;

        let mut best = sighting.and_then(|sighting| {
            explain(ruby, &blocks, &classes, sighting).or_else(|| peak.walk_lost.replace(NO_ROOM).and(None))
        });
        let lacks_names =
            |(_, it): &(u64, Account)| it.nameless_bytes * NAMELESS_PARTS > it.nameless_bytes + it.named_bytes;
        if last_step == Some(Step::Note) && best.as_ref().is_some_and(lacks_names) {
            let late = lookout::walk(ruby, id, Step::WalkLate).and_then(|it| explain(ruby, &blocks, &classes, it));
            best = late.into_iter().chain(best).max_by_key(|(_, account)| account.named_bytes);
        }
        peak.walked_at = best.as_ref().map(|&(level, _)| level.min(peak.bytes));
        let account = best.map_or_else(|| account(&blocks, &classes, None), |(_, it)| Ok(it)).map_err(|_| NO_ROOM)?;
        let lines = handle.with(|watch| {
            let named = |Line { site, class_name, is_garbage, bytes }| Line {
                site: Option::map(site, |id| watch.site(id)),
                class_name,
                is_garbage,
                bytes,
            };
            account.lines.into_iter().map(named).collect()
        });
        Ok(Peak { lines: lines.ok_or(LOST)?, holders: account.holders, ..peak })
    }
}

/// The level of the walk, and its account. The seat keeps this work out of an outer peak.
fn explain(ruby: &Ruby, blocks: &[Block], classes: &[String], sighting: Sighting) -> Option<(u64, Account)> {
    let (_seat, _headroom) = (Seat::take(), headroom::secure(ruby).ok()?);
    Some((sighting.level, account(blocks, classes, Some(&sighting)).ok()?))
}

impl Slots {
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
