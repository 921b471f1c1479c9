//! What one line of a request's work has made so far, and how its current segment is watched.

use heapscope_core::Stride;
use heapscope_core::trace::{Allowed, Seen, Segment};
use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub(super) struct Counts {
    pub allocations: Cell<u64>,
    /// Those that were made while the hook was off.
    pub unwatched: Cell<u64>,
    /// Up to the last boundary.
    pub slot_bytes: Cell<u64>,
    pub spans: Cell<u64>,
    /// Some of its objects may have been missed, or be another's.
    pub has_gap: Cell<bool>,
    pub has_compiled: Cell<bool>,
    /// While it is set, what is allocated is heapscope's own.
    pub muted: Cell<bool>,

    pub segment: Cell<Segment>,
    /// `allocations` as the segment began.
    pub segment_start: Cell<u64>,
    /// It keeps the hook on while the segment is watched.
    pub lease: RefCell<Option<Rc<()>>>,
    /// What the segment has made while the hook was off, as of its last turning on, and while it was on.
    pub missed: Cell<u64>,
    pub seen: Cell<Seen>,
    pub stride: Cell<Stride>,
    /// The segment's density that the stride was drawn for, or 0.
    pub density: Cell<usize>,
}

impl Counts {
    pub fn new(allowed: Allowed) -> Self {
        Self {
            allocations: Cell::new(0),
            unwatched: Cell::new(0),
            slot_bytes: Cell::new(0),
            spans: Cell::new(0),
            has_gap: Cell::new(false),
            has_compiled: Cell::new(false),
            muted: Cell::new(false),
            segment: Segment::always_watched(allowed).into(),
            segment_start: Cell::new(0),
            lease: RefCell::default(),
            missed: Cell::new(0),
            seen: Cell::default(),
            stride: Cell::default(),
            density: Cell::new(0),
        }
    }

    #[inline]
    pub fn add(&self, objects: u64) {
        if !self.muted.get() {
            self.allocations.set(self.allocations.get().wrapping_add(objects));
        }
    }

    /// The count may be below 0 until these are added.
    #[inline]
    pub fn take_back(&self, objects: u64) {
        self.allocations.set(self.allocations.get().wrapping_sub(objects));
    }

    /// By the current segment.
    pub fn made(&self) -> u64 {
        (self.allocations.get().wrapping_sub(self.segment_start.get()) as i64).max(0) as u64
    }

    #[inline]
    pub fn is_watched(&self) -> bool {
        self.lease.borrow().is_some()
    }
}
