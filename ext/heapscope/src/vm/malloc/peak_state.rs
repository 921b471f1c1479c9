//! What a peak's watch keeps besides its blocks.

use crate::vm::heap::StackNote;
use crate::vm::process::os::cpu_nanos;
use heapscope_core::native::{Blocks, SlotClassId, Swept};
use heapscope_core::peak::{Curve, Schedule, Sighting};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};
use std::time::Instant;

/// Some peak waits for the postponed job, and no thread that may ask for that has come by yet.
pub static WANTS_JOB: AtomicBool = AtomicBool::new(false);
/// The [`Swept`] of the object that the GC is freeing, or 0 once the program has gone on.
static SWEEPING: AtomicU8 = AtomicU8::new(0);

#[inline(always)]
pub fn set_sweeping(swept: Option<Swept>) {
    SWEEPING.store(swept.map_or(0, |it| it as u8), Relaxed);
}

pub fn sweeping() -> Option<Swept> {
    [Swept::String, Swept::Array, Swept::Hash, Swept::Other].into_iter().find(|&it| it as u8 == SWEEPING.load(Relaxed))
}

pub struct PeakState {
    /// It moves on by the time of each walk.
    pub started: Instant,
    pub cpu_at_start: u64,
    pub curve: Curve,
    pub schedule: Schedule,
    /// By [`SlotClassId`].
    pub classes: Vec<String>,
    class_ids: FxHashMap<String, SlotClassId>,
    /// Oldest first, each with the bytes that were in use.
    pub notes: Vec<(u64, StackNote)>,
    pub sighting: Option<Sighting>,
    pub walk_lost: Option<&'static str>,
}

impl PeakState {
    pub fn new() -> Self {
        let (curve, schedule, classes, class_ids, notes) = Default::default();
        let (started, cpu_at_start) = (Instant::now(), cpu_nanos());
        Self { started, cpu_at_start, curve, schedule, classes, class_ids, notes, sighting: None, walk_lost: None }
    }

    pub fn changed(&mut self, blocks: &Blocks) {
        self.curve.add(self.started.elapsed().as_micros() as u64, blocks.bytes());
        if self.schedule.changed(blocks.bytes(), blocks.peak()) {
            WANTS_JOB.store(true, Relaxed);
        }
    }

    pub fn class_id(&mut self, name: String) -> SlotClassId {
        *self.class_ids.entry(name).or_insert_with_key(|name| {
            self.classes.push(name.clone());
            SlotClassId(self.classes.len() as u32 - 1)
        })
    }
}
