//! What a peak's watch keeps besides its blocks.

use super::whole_run::WholeRun;
use crate::vm::heap::{Dropped, Epoch, StackNote};
use crate::vm::process::os::cpu_nanos;
use heapscope_core::native::{Blocks, SlotClassId, Swept};
use heapscope_core::peak::{Curve, Needed, Peak, Schedule, Sighting};
use rustc_hash::FxHashMap;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize, Ordering::Relaxed};
use std::time::Instant;

/// Threads and fibers end unseen, so the table of their variables starts again at this size.
const MAX_STACKS: usize = 64;

/// How many samples have been of a C library's `malloc`.
pub static LIBRARY_SAMPLES: AtomicUsize = AtomicUsize::new(0);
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
    /// Oldest first, each with the peak until then.
    pub notes: Vec<(u64, StackNote)>,
    /// For each stack, the objects in its variables at its last note, with the peak when each was first noted.
    lasting: FxHashMap<usize, (Epoch, FxHashMap<usize, u64>)>,
    /// Since the last walk, a GC may have freed what a lasting variable held.
    pub has_missed_drop: bool,
    pub sighting: Option<Sighting>,
    /// The peak at the last review.
    reviewed: u64,
    pub walk_lost: Option<&'static str>,
    pub whole: Option<WholeRun>,
    /// It takes the place of the schedule.
    pub needed: Option<Needed>,
}

impl PeakState {
    pub fn new(is_whole_run: bool) -> Self {
        let schedule = if is_whole_run { Schedule::for_program() } else { Schedule::default() };
        let (curve, classes, class_ids, notes, lasting) = Default::default();
        let (started, cpu_at_start) = (Instant::now(), cpu_nanos());
        Self {
            started,
            cpu_at_start,
            curve,
            schedule,
            classes,
            class_ids,
            notes,
            lasting,
            has_missed_drop: false,
            sighting: None,
            reviewed: 0,
            walk_lost: None,
            whole: is_whole_run.then(WholeRun::default),
            needed: None,
        }
    }

    pub fn changed(&mut self, blocks: &Blocks) {
        let micros = self.started.elapsed().as_micros() as u64;
        self.curve.add(micros, blocks.bytes());
        self.whole.iter_mut().for_each(|whole| whole.serials.add(micros, blocks.serial()));
        let wants_job = match &mut self.needed {
            Some(needed) => {
                needed.changed(blocks.bytes());
                needed.wants_collection()
            }
            None => self.schedule.changed(blocks.bytes(), blocks.peak(), sweeping().is_some()),
        };
        if wants_job {
            WANTS_JOB.store(true, Relaxed);
        }
    }

    /// The bytes between samples.
    pub fn gap(&self, peak: u64) -> usize {
        match (&self.needed, &self.whole) {
            (Some(_), _) => Needed::gap(peak),
            (_, Some(_)) => Peak::gap_of_program(peak),
            _ => Peak::gap(peak),
        }
    }

    /// Makes a walk due if the last one no longer explains the peak. It looks once at each new peak.
    pub fn review(&mut self, blocks: &Blocks) {
        let is_new = std::mem::replace(&mut self.reviewed, blocks.peak()) != blocks.peak();
        if let Some(sighting) = self.sighting.as_ref().filter(|_| is_new && self.schedule.leans_on_walk()) {
            self.schedule.missed(sighting.misses(&blocks.of_peak().collect::<Vec<_>>()));
        }
    }

    /// Follows the variables to a new note. Gives those that have gone, and whose objects are old enough to have made the peak.
    pub fn follow(&mut self, note: &StackNote, now: Epoch, peak: u64) -> Dropped {
        let (epoch, before) = self.lasting.remove(&note.stack()).unwrap_or_default();
        let kept: FxHashMap<_, _> = note.objects().map(|it| (it, before.get(&it).copied().unwrap_or(peak))).collect();
        let gone =
            before.into_iter().filter(|(object, first)| self.schedule.is_urgent(*first) && !kept.contains_key(object));
        let objects = gone.map(|(object, _)| object).collect();
        if self.lasting.len() == MAX_STACKS {
            self.lasting.clear();
        }
        self.lasting.insert(note.stack(), (now, kept));
        Dropped { objects, epoch }
    }

    pub fn class_id(&mut self, name: String) -> SlotClassId {
        *self.class_ids.entry(name).or_insert_with_key(|name| {
            self.classes.push(name.clone());
            SlotClassId(self.classes.len() as u32 - 1)
        })
    }
}
