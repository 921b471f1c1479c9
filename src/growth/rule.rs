//! Judges a run's series against the work that was done between its samples.
//!
//! Whether a series rose is read from the samples themselves. Its pace is read from [`Rule::even`], which has the same
//! work between any two values, however the samples were spaced.

use super::series::{at, bounds, deepest_fall, gains, rise, slope};
use super::trend::{self, MIN_RISES, SAME_WORK, TRAFFIC, Trend};

/// A run that skips cycles is judged in this many equal parts, as a run of this many cycles is.
const PARTS: usize = 8;
/// A holder that loses nothing gains at least this share as much in its last cycles as in its first.
const KEPT_PACE: f64 = 0.9;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Samples {
    /// Too few for a trend: whatever ended higher grew.
    Once,
    /// The same work is repeated, and there is a GC before each sample.
    Cycles,
    /// Captures of a process that is serving requests. A floor on the size applies as well.
    Live,
}

/// Whether a run can go on. While it can, whatever may still be growing counts as growing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has cost little so far, so it goes on even for growth within the noise, or growth that has paused.
    Early,
    Open,
    Over,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rule<'a> {
    samples: Samples,
    stage: Stage,
    /// The work done at each sample, from 0. It is empty if there was one unit between any two.
    work: &'a [f64],
}

impl Rule<'static> {
    /// One before the first cycle, and one on each side of each later rise.
    pub const SAMPLES_FOR_A_TREND: usize = MIN_RISES + 2;
    pub const ONCE: Self = Self { samples: Samples::Once, stage: Stage::Over, work: &[] };
    pub const CYCLES: Self = Self { samples: Samples::Cycles, ..Self::ONCE };
    pub const LIVE: Self = Self { samples: Samples::Live, ..Self::ONCE };
}

impl<'a> Rule<'a> {
    /// `min_cycles` can only raise the number of cycles that a trend needs.
    pub fn cycles_needed(min_cycles: usize) -> usize {
        MIN_RISES.max(min_cycles)
    }

    /// `work` rises from 0, and has a value for each sample.
    pub fn over(self, work: &'a [f64]) -> Self {
        let is_even = work.iter().enumerate().all(|(index, &done)| done == index as f64);
        Self { work: if is_even { &[] } else { work }, ..self }
    }

    pub fn at(self, stage: Stage) -> Self {
        Self { stage, ..self }
    }

    pub fn has_trend(self) -> bool {
        self.samples != Samples::Once
    }

    pub fn is_live(self) -> bool {
        self.samples == Samples::Live
    }

    pub fn is_open(self) -> bool {
        self.stage != Stage::Over
    }

    /// What a series must gain for a fall of this size not to hide it.
    pub fn rise_to_show_over(fall: i64) -> i64 {
        fall * SAME_WORK.rise_over_fall
    }

    pub fn trend(self, series: &[i64]) -> Trend {
        if self.is_open() {
            return if !series.is_empty() && self.still_rises(series) { Trend::Growing } else { Trend::Steady };
        } else if rise(series) <= 0 {
            return Trend::Steady;
        }
        let (window, paced) = (self.window(series), self.paced(series));
        let trend = match self.samples {
            Samples::Once => return Trend::Growing,
            Samples::Live => return trend::judge(window, &paced, &TRAFFIC),
            Samples::Cycles => trend::judge(window, &paced, &SAME_WORK),
        };
        match (trend, self.work.is_empty()) {
            // A rhythm of half the run shows only with the first sample.
            (Trend::Steady, true) if trend::over_rhythm(series).is_some() => trend::judge(series, series, &SAME_WORK),
            // Samples that lie apart may be too few to show three rises.
            (Trend::Steady, false) if gains(&paced, 1).iter().all(|&gain| gain > 0) => Trend::Unsure,
            (Trend::Steady, _) if self.rose_twice(series) => Trend::Stepping,
            (_, true) => trend,
            // Between samples that lie apart, a series may swing unseen. So it must have left its earlier sizes behind.
            (Trend::Steady, _) if deepest_fall(window) > 0 && self.still_rises(series) => Trend::Unsure,
            (Trend::Steady, _) => trend,
            _ if self.still_rises(series) => trend,
            _ => Trend::Slowing,
        }
    }

    /// The later half of the work took it to a new high, by more than it ever fell. If it swings, it also stayed above
    /// all that it had been in the first quarter.
    fn still_rises(self, series: &[i64]) -> bool {
        let (window, is_early) = (self.window(series), self.stage == Stage::Early);
        let after = |parts: usize| self.sample_before(series.len(), parts).saturating_sub(self.first(series.len())) + 1;
        let fall = deepest_fall(window);
        let (earlier, later) = window.split_at(after(if is_early && fall == 0 { 1 } else { PARTS / 2 }));
        let ((low, high), noise) = (bounds(later), if is_early { 0 } else { fall });
        !later.is_empty()
            && high - bounds(earlier).1 > noise
            && (fall == 0 || low > bounds(&window[..after(PARTS / 4)]).1)
    }

    /// It rose by like amounts at least twice, once in the later half, and never fell by such an amount.
    fn rose_twice(self, series: &[i64]) -> bool {
        let window = self.window(series);
        let steps = window.windows(2).map(|pair| pair[1] - pair[0]);
        let largest = steps.clone().max().unwrap_or(0);
        let is_large = |step: i64| Self::rise_to_show_over(step) > largest;
        steps.filter(|&step| is_large(step)).count() > 1
            && !is_large(deepest_fall(window))
            && is_large(self.late_gain(series))
    }

    /// The first cycle loads code and fills caches, so it is left out where enough cycles remain.
    fn first(self, samples: usize) -> usize {
        usize::from(self.samples == Samples::Cycles && self.done(samples) > MIN_RISES as f64)
    }

    fn work_at(self, index: usize) -> f64 {
        self.work.get(index).copied().unwrap_or(index as f64)
    }

    /// The last sample within this many parts of the work.
    fn sample_before(self, samples: usize, parts: usize) -> usize {
        let mark = self.done(samples) * parts as f64 / PARTS as f64;
        (0..samples).rfind(|&index| self.work_at(index) <= mark).unwrap_or(0)
    }

    /// The work of the whole run.
    pub fn done(self, samples: usize) -> f64 {
        self.work_at(samples.saturating_sub(1))
    }

    /// The work that [`Self::gain`] covers.
    pub fn span(self, samples: usize) -> f64 {
        (self.done(samples) - self.work_at(self.first(samples))).max(1.0)
    }

    /// The samples that gains are measured over.
    pub fn window(self, series: &[i64]) -> &[i64] {
        &series[self.first(series.len()).min(series.len())..]
    }

    pub fn gain(self, series: &[i64]) -> i64 {
        rise(self.window(series))
    }

    /// What it gained in the later half of the work.
    pub fn late_gain(self, series: &[i64]) -> i64 {
        rise(&series[self.sample_before(series.len(), PARTS / 2).min(series.len())..])
    }

    /// Whether the last quarter of the samples gained about as much for their work as the first quarter. A long run's
    /// first samples lie close together, so they come before anything could expire.
    pub fn keeps_first_pace(self, series: &[i64]) -> bool {
        let (last, part) = (series.len().saturating_sub(1), series.len().div_ceil(4).max(2) - 1);
        let first = self.first(series.len());
        let pace = |from: usize| {
            (series[from + part] - series[from]) as f64 / (self.work_at(from + part) - self.work_at(from))
        };
        first + part <= last && pace(last - part) >= pace(first) * KEPT_PACE
    }

    /// The first and the last cycle that [`Self::gain`] covers, counted from 1.
    pub fn gain_cycles(self, samples: usize) -> [i64; 2] {
        [self.work_at(self.first(samples)) + 1.0, self.done(samples)].map(|cycle| cycle.round() as i64)
    }

    /// Where the values of [`Self::even`] lie in the work.
    fn marks(self, samples: usize) -> impl Iterator<Item = f64> {
        let parts = if self.samples == Samples::Cycles { PARTS } else { samples.max(2) - 1 };
        (0..=parts).map(move |part| self.done(samples) * part as f64 / parts as f64)
    }

    /// The series as if it had been sampled evenly.
    fn even(self, series: &[i64]) -> Vec<i64> {
        if self.work.len() != series.len() || series.is_empty() {
            return series.to_vec();
        }
        self.marks(series.len()).map(|mark| at(self.work, series, mark)).collect()
    }

    /// The even values that pace is measured over.
    pub(super) fn paced(self, series: &[i64]) -> Vec<i64> {
        self.even(series).split_off(self.first(series.len()).min(series.len()))
    }

    /// The series as a report has it: a value for each capture, or for each equal part of the cycles.
    pub fn shown(self, series: &[i64]) -> Vec<i64> {
        if self.samples == Samples::Cycles { self.even(series) } else { series.to_vec() }
    }

    /// For each value of [`Self::shown`], the nearest sample.
    pub fn nearest(self, samples: usize) -> Vec<usize> {
        if self.work.len() != samples || self.samples != Samples::Cycles {
            return (0..samples).collect();
        }
        let distance = |index: usize, mark: f64| (self.work[index] - mark).abs() as u64;
        self.marks(samples).filter_map(|mark| (0..samples).min_by_key(|&index| distance(index, mark))).collect()
    }

    /// Growth for each unit of work: the Theil-Sen slope, which a step does not move. Where growth comes in rare jumps
    /// that is zero, and the mean serves.
    pub fn rate(self, series: &[i64]) -> f64 {
        let first = self.first(series.len()).max(self.sample_before(series.len(), usize::from(!self.work.is_empty())));
        let points = series.iter().enumerate().skip(if self.is_live() { 0 } else { first });
        let slope = slope(&points.map(|(index, &value)| (self.work_at(index), value as f64)).collect::<Vec<_>>());
        if slope > 0.0 { slope } else { self.gain(series) as f64 / self.span(series.len()) }
    }
}

#[cfg(test)]
mod tests;
