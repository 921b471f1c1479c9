//! Counts the bytes that one traced request asks of `malloc`, and samples their lines.
//!
//! The counts are in a small table, and not in thread-local storage, whose first use calls the loader and `malloc`.

use super::stack::this_thread;
use super::watch::Purpose;
use super::watches::{Sampled, Watches, is_due, with_stack};
use super::{Handle, LOST, patch_for_good};
use heapscope_core::heap::{Site, SiteId};
use magnus::Ruby;
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

const TOO_MANY: &str = "over 128 requests were traced at once";
/// A request's samples get further apart as it allocates, so that it has about this many, up to a widest gap.
const SAMPLES: u64 = 256;
const MAX_GAP: u64 = 512 << 10;

struct Slot {
    /// The watch that has it, or 0.
    id: AtomicU64,
    /// The thread that works for the request now, or 0. Only that thread changes the next two.
    thread: AtomicUsize,
    bytes: AtomicU64,
    countdown: AtomicUsize,
    has_lines: AtomicBool,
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

/// `reused` is the bytes that the block had before.
#[inline(always)]
pub fn allocated(address: usize, size: usize, reused: usize) {
    #[cold]
    #[inline(never)]
    fn sample(slot: &Slot, block: Sampled) {
        with_stack(|all, stack| _ = all.add_to(slot.id.load(Relaxed), &slot.countdown, block, all.code.reach(stack)));
    }
    if let Some(slot) = own_slot() {
        let new = size.saturating_sub(reused);
        slot.bytes.store(slot.bytes.load(Relaxed).wrapping_add(new as u64), Relaxed);
        if is_due(&slot.countdown, size) {
            sample(slot, Sampled { address, size, new });
        }
    }
}

#[inline(always)]
pub fn is_counting() -> bool {
    own_slot().is_some()
}

#[inline(always)]
fn own_slot() -> Option<&'static Slot> {
    let thread = this_thread() as usize;
    SLOTS.iter().take(SLOTS_USED.load(Relaxed)).find(|slot| slot.thread.load(Relaxed) == thread)
}

/// A watch's slot. It is made and dropped under the watches' lock.
pub struct Claim {
    slot: &'static Slot,
    /// The bytes of each line, since they were last taken.
    lines: FxHashMap<Option<SiteId>, u64>,
}

impl Claim {
    fn new(id: u64, gap: usize) -> Option<Self> {
        let (index, slot) = SLOTS.iter().enumerate().find(|(_, slot)| slot.id.load(Relaxed) == 0)?;
        slot.id.store(id, Relaxed);
        slot.bytes.store(0, Relaxed);
        slot.countdown.store(fastrand::Rng::with_seed(id).usize(..=gap), Relaxed);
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

/// It counts nothing until it is resumed.
pub struct Tally {
    handle: Handle,
    slot: &'static Slot,
}

impl Tally {
    /// The error is a clause for a report.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>, gap: usize) -> Result<Self, &'static str> {
        patch_for_good(ruby)?;
        let mut slot = Err(LOST);
        let id = Watches::begin(library_prefixes, gap, |id| {
            let claim = Claim::new(id, gap);
            slot = claim.as_ref().map(|claim| claim.slot).ok_or(TOO_MANY);
            claim.map(Purpose::Request)
        });
        Ok(Self { slot: slot?, handle: Handle(id.ok_or(LOST)?) })
    }

    /// Says whether the calling thread works for the request from now on.
    pub fn count_here(&self, is_counting: bool) {
        if self.slot.id.load(Relaxed) == self.handle.0 {
            self.slot.thread.store(if is_counting { this_thread() as usize } else { 0 }, Relaxed);
        }
    }

    pub fn bytes(&self) -> u64 {
        self.slot.bytes.load(Relaxed)
    }

    /// The bytes that each line has asked for since the last call, estimated from samples.
    pub fn take_lines(&self) -> Vec<(Option<Site>, u64)> {
        let take = || {
            self.handle.with(|watch| {
                let Purpose::Request(claim) = &mut watch.purpose else { return Vec::new() };
                let lines = std::mem::take(&mut claim.lines).into_iter();
                lines.map(|(site, bytes)| (site.map(|id| watch.site(id)), bytes)).collect()
            })
        };
        self.slot.has_lines.swap(false, Relaxed).then(take).flatten().unwrap_or_default()
    }

    /// What each line had when the request had most at once. `None` if the count has stopped.
    pub fn at_peak(&self) -> Option<Vec<(Option<Site>, u64)>> {
        self.handle.with(|watch| watch.at_peak())
    }
}
