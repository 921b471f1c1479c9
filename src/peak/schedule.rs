//! When to walk the heap for a peak's holders.
//!
//! A walk at each tenth of the rise would cost eleven walks of the final heap, so those are taken only while they are
//! cheap. Otherwise a walk is owed, and can wait for as long as the program keeps what it held at the top. A GC frees
//! none of that. What a call held in its locals is whole until the next GC, even after the call has returned. So the
//! stack is noted as the memory rises, which costs next to nothing, and the walk is made when a lasting variable has
//! gone from it, when the program frees memory itself, or when the watch ends.

/// A walk serves for a peak if this share of it was in use.
const NEAR: f64 = 0.9;
/// It does not serve if it knows nothing of one part in this many.
const MOST_MISSED: u64 = 5;
/// The rise between two early walks. With a note's step, it stays within the inverse of `NEAR`.
const RISE: f64 = 1.08;
/// The memory in use has fallen once it is down by one part in this many of the peak.
const FALL: u64 = 20;
/// The stack is noted at each rise of one part in this many, or of the least step.
const NOTES: u64 = 64;
const LEAST_STEP: u64 = 16 << 10;
/// Walks on the way up may take this share of the program's CPU time.
const EARLY_SHARE: f64 = 0.05;
/// A variable has lasted if it was there before this share of the peak was.
const LASTING: f64 = 0.75;
/// A peak of less than this for each object in the process is smaller than the graph that would explain it. It gets a
/// walk only within the share, or one that takes less than a moment.
const BYTES_PER_OBJECT: u64 = 32;
const MOMENT: f64 = 0.03;
/// What a walk takes for each object, until one has been timed.
const SECONDS_PER_OBJECT: f64 = 100e-9;

/// What may be spent on walks that could wait.
struct Budget {
    /// The share of the CPU time for those on the way up and those after a GC, and the seconds in a short run.
    share: f64,
    allowance: f64,
    /// A smaller peak gets a walk only at the end.
    floor: u64,
    /// A rise by this factor gets a walk whatever that costs. All of those add up to little more than the last.
    sure_rise: Option<u64>,
}

impl Default for Budget {
    fn default() -> Self {
        Self { share: 0.15, allowance: 0.15, floor: 0, sure_rise: None }
    }
}

/// A whole program also pays for loading heapscope, and its boot passes through many small peaks. Its last walk on the
/// way up is all that there is if it is killed.
const OF_PROGRAM: Budget = Budget { share: 0.08, allowance: 0.05, floor: 8 << 20, sure_rise: Some(3) };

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
    budget: Budget,
    level: u64,
    peak: u64,
    /// The peak at the last walk.
    walked: u64,
    /// The level from which the next step counts, and that and the GC's count at the last note.
    called: u64,
    noted: (u64, usize),
    /// The level at the last top, or as the GC left it since.
    settled: u64,
    /// What `falls` gave at the last change.
    fell: (bool, bool),
    spent: f64,
    seconds_per_object: Option<f64>,
}

impl Schedule {
    pub fn for_program() -> Self {
        Self { budget: OF_PROGRAM, ..Self::default() }
    }

    /// Call it at each change. True if it wants a safe point.
    pub fn changed(&mut self, level: u64, peak: u64, is_sweeping: bool) -> bool {
        if is_sweeping || level == peak {
            self.settled = level;
        }
        (self.level, self.peak) = (level, peak);
        let has_risen = level >= self.called + (peak / NOTES).max(LEAST_STEP);
        if has_risen || (level < self.called && self.is_owed()) {
            self.called = level;
        }
        let (before, now) = (self.fell, self.falls());
        self.fell = now;
        has_risen || (self.is_owed() && ((now.0 && !before.0) || (now.1 && !before.1)))
    }

    pub fn step(&mut self, now: Moment) -> Option<Step> {
        let cost = now.objects as f64 * self.seconds_per_object.unwrap_or(SECONDS_PER_OBJECT);
        let fits = |share: f64, least: f64| self.spent + cost <= (share * (now.seconds - self.spent)).max(least);
        let least = now.objects * BYTES_PER_OBJECT;
        let (has_fallen, is_freeing) = self.falls();
        let is_early_due = self.level >= ((self.walked as f64 * RISE) as u64).max(self.walked + least / 2).max(least);
        let Budget { share, allowance, floor, sure_rise } = self.budget;
        let is_early_paid = sure_rise
            .map_or(fits(EARLY_SHARE, allowance), |rise| self.level >= self.walked * rise || fits(EARLY_SHARE, 0.0));
        let may_walk = now.is_end || self.peak >= floor;
        if !(self.peak >= least || cost <= MOMENT || fits(share, 0.0)) {
            None
        } else if may_walk && self.is_owed() && (now.is_end || is_freeing || (has_fallen && fits(share, allowance))) {
            Some(Step::WalkLate)
        } else if !self.is_owed() && !self.is_near(self.level) {
            None
        } else if now.is_end {
            Some(Step::Note)
        } else if may_walk && is_early_due && !has_fallen && is_early_paid {
            Some(Step::Walk)
        } else {
            let note = (self.called, now.collections);
            (std::mem::replace(&mut self.noted, note) != note).then_some(Step::Note)
        }
    }

    /// Whether the walk can wait no longer, now that a variable has gone which was first noted at this peak.
    pub fn is_urgent(&self, first_noted: u64) -> bool {
        self.peak >= self.budget.floor && self.is_owed() && (first_noted as f64) < self.peak as f64 * LASTING
    }

    /// A walk that failed counts too, so that it is not tried again at once.
    pub fn walked(&mut self, peak: u64, objects: u64, seconds: f64) {
        (self.walked, self.spent) = (peak, self.spent + seconds);
        self.seconds_per_object = Some(seconds / objects.max(1) as f64);
    }

    /// Whether the peak is newer than the last walk, and that still counts as serving for it.
    pub fn leans_on_walk(&self) -> bool {
        self.peak > self.walked && !self.is_owed()
    }

    /// These bytes of the peak are from lines that the last walk did not see. If they are many, the program has gone on
    /// to other work since, and only happens to use as much.
    pub fn missed(&mut self, bytes: u64) {
        if bytes > self.peak / MOST_MISSED {
            self.walked = self.walked.min(self.peak - bytes);
        }
    }

    /// Whether so much in use is as good as the peak.
    pub fn is_near(&self, level: u64) -> bool {
        level as f64 >= self.peak as f64 * NEAR
    }

    fn is_owed(&self) -> bool {
        !self.is_near(self.walked)
    }

    /// Whether the level has fallen from the peak, and whether the program's own frees have made it fall.
    fn falls(&self) -> (bool, bool) {
        let raised = self.level + self.peak / FALL;
        (raised < self.peak, raised < self.settled)
    }
}
