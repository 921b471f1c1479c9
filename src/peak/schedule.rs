//! When to walk the heap for a peak's holders.
//!
//! A walk at each tenth of the rise would cost eleven walks of the final heap. So those are taken only while they are
//! cheap. Otherwise the walk waits until the memory in use first falls, or the watch ends. A GC frees nothing that is
//! held, so just after one the holders are still those of the top. What a call held in its locals may be garbage by the
//! end, but it is whole until the next GC, so near the top the stack is noted, which costs next to nothing.

/// A walk serves for a peak if this share of it was in use.
const NEAR: f64 = 0.9;
/// The rise between two early walks. With a note's step, it stays within the inverse of `NEAR`.
const RISE: f64 = 1.08;
/// Below this share of the peak, the memory in use has fallen.
const FALLEN: f64 = 0.95;
/// The stack is noted at each rise of one part in this many, or of the least step.
const NOTES: u64 = 64;
const LEAST_STEP: u64 = 16 << 10;
/// Early walks may take this share of the program's CPU time, or these seconds in a short run.
const SHARE: f64 = 0.08;
const ALLOWANCE: f64 = 0.25;
/// A peak of less than this for each object in the process is smaller than the graph that would explain it. It gets a
/// walk only within the share, or one that takes less than a moment.
const BYTES_PER_OBJECT: u64 = 32;
const MOMENT: f64 = 0.03;
/// What a walk takes for each object, until one has been timed.
const SECONDS_PER_OBJECT: f64 = 100e-9;

/// What to do at a safe point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    Note,
    /// While the memory in use is at the top.
    Walk,
    /// After the top, with the notes.
    WalkLate,
}

/// How things stand at a safe point.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    /// The CPU time since the watch began, walks included.
    pub seconds: f64,
    pub objects: u64,
    pub collections: usize,
    pub is_end: bool,
}

#[derive(Default)]
pub struct Schedule {
    level: u64,
    peak: u64,
    /// The peak at the last walk, at the last call for a note, and at the last fall.
    walked: u64,
    called: u64,
    fell_from: u64,
    /// The last two at the last note.
    noted: (u64, usize),
    spent: f64,
    seconds_per_object: Option<f64>,
}

impl Schedule {
    /// Call it at each change. True if it wants a safe point.
    pub fn changed(&mut self, level: u64, peak: u64) -> bool {
        (self.level, self.peak) = (level, peak);
        let has_risen = peak >= self.called + (peak / NOTES).max(LEAST_STEP);
        let has_fallen = self.fell_from != peak && self.has_fallen() && self.is_owed();
        if has_risen {
            self.called = peak;
        }
        if has_fallen {
            self.fell_from = peak;
        }
        has_risen || has_fallen
    }

    pub fn step(&mut self, now: Moment) -> Option<Step> {
        if !self.has_fallen() {
            self.fell_from = 0;
        }
        let cost = now.objects as f64 * self.seconds_per_object.unwrap_or(SECONDS_PER_OBJECT);
        let (total, share) = (self.spent + cost, SHARE * (now.seconds - self.spent));
        let is_large = self.peak >= now.objects * BYTES_PER_OBJECT;
        if !(is_large || cost <= MOMENT || total <= share) {
            None
        } else if self.is_owed() && (now.is_end || self.has_fallen()) {
            Some(Step::WalkLate)
        } else if !self.is_near(self.level) {
            None
        } else if now.is_end {
            Some(Step::Note)
        } else if is_large && self.level as f64 >= self.walked as f64 * RISE && total <= share.max(ALLOWANCE) {
            Some(Step::Walk)
        } else {
            let note = (self.called, now.collections);
            (std::mem::replace(&mut self.noted, note) != note).then_some(Step::Note)
        }
    }

    /// A walk that failed counts too, so that it is not tried again at once.
    pub fn walked(&mut self, peak: u64, objects: u64, seconds: f64) {
        (self.walked, self.spent) = (peak, self.spent + seconds);
        self.seconds_per_object = Some(seconds / objects.max(1) as f64);
    }

    /// Whether so much in use is as good as the peak.
    pub fn is_near(&self, level: u64) -> bool {
        level as f64 >= self.peak as f64 * NEAR
    }

    fn is_owed(&self) -> bool {
        !self.is_near(self.walked)
    }

    fn has_fallen(&self) -> bool {
        (self.level as f64) < self.peak as f64 * FALLEN
    }
}
