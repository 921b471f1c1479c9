//! Knows which example of a test suite is running, and chooses the objects for which the app's line is sought.

use super::frames::Frame;
use super::sample_tag::SampleTag;
use heapscope_core::Stride;
use heapscope_core::suite::ExampleId;
use rustc_hash::FxHashSet;

/// Under a library's frames, the search for the app's line is made for one object in this many.
const ONE_IN: usize = 64;
/// For one id in this many, which is every fourth example, it is also made for each line's first object, so that a
/// rare line is not missed.
const THOROUGH_EVERY: u32 = 8;

pub struct ExampleTracker {
    now: ExampleId,
    /// The lines of libraries that have been searched under since the id last changed.
    seen: FxHashSet<Frame>,
    stride: Stride,
    random: fastrand::Rng,
}

impl ExampleTracker {
    pub fn new() -> Self {
        let ((now, seen), mut random) = (Default::default(), fastrand::Rng::with_seed(1));
        Self { now, seen, stride: Stride::new(ONE_IN, &mut random), random }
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
        self.stride.pass(1, &mut self.random) > 0
            || (is_thorough && self.seen.try_reserve(1).is_ok() && self.seen.insert(frame))
    }
}
