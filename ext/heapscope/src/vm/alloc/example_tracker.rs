//! Knows which example of a test suite is running, and spares most of its objects a reading of the stack.

use super::frames::{Frame, Line, Position};
use super::sample_tag::SampleTag;
use heapscope_core::heap::SiteId;
use heapscope_core::suite::ExampleId;
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;

/// Under a library's frames, the search for the app's line is made for one object in this many.
const ONE_IN: u8 = 64;
/// For one id in this many, which is every fourth example, it is also made for each line's first object, so that a
/// rare line is not missed.
const THOROUGH_EVERY: u32 = 8;
/// About as many lines as allocate between two GCs.
const RECENT_LINES: usize = 4096;

/// A line's innermost frame, and the site of that alone.
type Known = (Position, SiteId);

pub struct ExampleTracker {
    now: ExampleId,
    recent: Vec<Option<(Line, Known)>>,
    /// The lines of libraries that have been searched under since the id last changed.
    seen: FxHashSet<Frame>,
    random: fastrand::Rng,
}

impl ExampleTracker {
    pub fn new() -> Self {
        let (now, seen) = Default::default();
        Self { now, recent: vec![None; RECENT_LINES], seen, random: fastrand::Rng::with_seed(1) }
    }

    pub fn enter(&mut self, example: ExampleId) {
        self.now = example;
        self.seen.clear();
    }

    #[inline]
    pub fn tag(&self) -> SampleTag {
        SampleTag::new(self.now.0, 1)
    }

    /// Whether to search for the app's line under this one of a library's.
    #[inline]
    pub fn seeks_app(&mut self, frame: Frame) -> bool {
        let is_thorough = self.now.0 % THOROUGH_EVERY == 1;
        self.random.u8(..) % ONE_IN == 0 || (is_thorough && self.seen.try_reserve(1).is_ok() && self.seen.insert(frame))
    }

    #[inline]
    pub fn recall(&self, line: Line) -> Option<Known> {
        self.recent[place(line)].filter(|&(known, _)| known == line).map(|(_, known)| known)
    }

    pub fn remember(&mut self, line: Line, known: Known) {
        self.recent[place(line)] = Some((line, known));
    }

    /// Must be called before a GC frees objects, and after it moves them.
    pub fn forget_lines(&mut self) {
        self.recent.fill(None);
    }
}

#[inline]
fn place(line: Line) -> usize {
    FxBuildHasher.hash_one(line) as usize % RECENT_LINES
}
