//! The counts of the traced requests' bytes.
//!
//! They are in a small table, and not in thread-local storage, whose first use calls the loader and `malloc`.

use super::thread::this_thread;
use heapscope_core::Stride;
use heapscope_core::heap::SiteId;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

/// A request's samples get further apart as it allocates, so that it has about this many, up to a widest gap.
const SAMPLES: u64 = 256;
const MAX_GAP: u64 = 512 << 10;

pub struct Slot {
    /// The watch that has it, or 0.
    pub id: AtomicU64,
    /// The thread that works for the request now, or 0. Only that thread changes the next two.
    pub thread: AtomicUsize,
    pub bytes: AtomicU64,
    pub countdown: AtomicUsize,
    pub has_lines: AtomicBool,
}

static SLOTS: [Slot; 128] = [const { Slot::new() }; 128];
/// No later slot is in use.
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);

impl Slot {
    const fn new() -> Self {
        let (id, thread, bytes) = (AtomicU64::new(0), AtomicUsize::new(0), AtomicU64::new(0));
        Self { id, thread, bytes, countdown: AtomicUsize::new(0), has_lines: AtomicBool::new(false) }
    }
}

#[inline(always)]
pub fn is_counting() -> bool {
    own_slot().is_some()
}

#[inline(always)]
pub fn own_slot() -> Option<&'static Slot> {
    let thread = this_thread() as usize;
    SLOTS.iter().take(SLOTS_USED.load(Relaxed)).find(|slot| slot.thread.load(Relaxed) == thread)
}

/// A watch's slot. It is made and dropped under the watches' lock.
pub struct Claim {
    pub slot: &'static Slot,
    /// The bytes of each line, since they were last taken.
    pub lines: FxHashMap<Option<SiteId>, u64>,
}

impl Claim {
    pub fn new(id: u64, gap: usize) -> Option<Self> {
        let (index, slot) = SLOTS.iter().enumerate().find(|(_, slot)| slot.id.load(Relaxed) == 0)?;
        slot.id.store(id, Relaxed);
        slot.bytes.store(0, Relaxed);
        slot.countdown.store(Stride::new(gap, &mut fastrand::Rng::with_seed(id)).left, Relaxed);
        SLOTS_USED.fetch_max(index + 1, Relaxed);
        Some(Self { slot, lines: FxHashMap::default() })
    }

    pub fn credit(&mut self, site: Option<SiteId>, bytes: u64) {
        if self.lines.try_reserve(1).is_ok() {
            *self.lines.entry(site).or_default() += bytes;
            self.slot.has_lines.store(true, Relaxed);
        }
    }

    pub fn widen(&self, gap: usize) -> usize {
        gap.max((self.slot.bytes.load(Relaxed) / SAMPLES).min(MAX_GAP) as usize)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.slot.thread.store(0, Relaxed);
        self.slot.id.store(0, Relaxed);
        SLOTS_USED.store(SLOTS.iter().rposition(|slot| slot.id.load(Relaxed) != 0).map_or(0, |last| last + 1), Relaxed);
    }
}
