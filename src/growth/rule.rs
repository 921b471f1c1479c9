//! Which of a run's samples are judged, and with what tolerance.

use super::schedule::{cycle_of, stride};
use super::series::{bounds, deepest_fall, gains, rise, slope};
use super::trend::{self, MIN_RISES, SAME_WORK, TRAFFIC, Trend};

/// With at least this many samples the first is left out, because the first cycle loads code and fills caches.
const SAMPLES_TO_SKIP_FIRST: usize = MIN_RISES + 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rule {
    /// Too few samples for a trend: whatever ended higher grew.
    Once,
    /// One sample before the first cycle, and one after each.
    Cycles,
    /// Samples ever further apart, as `schedule` has them.
    Widening,
    /// The same samples while the run goes on. Whatever may still be growing counts as growing.
    Suspects,
    /// Captures of a process that is serving requests. A floor on the size applies as well.
    Live,
}

impl Rule {
    /// `min_cycles` can only raise the number of cycles that a trend needs.
    pub fn for_run(samples: usize, min_cycles: usize) -> Self {
        if samples > Self::cycles_needed(min_cycles) { Self::Cycles } else { Self::Once }
    }

    pub fn for_captures(captures: usize) -> Self {
        if captures > 2 { Self::Live } else { Self::Once }
    }

    pub fn cycles_needed(min_cycles: usize) -> usize {
        MIN_RISES.max(min_cycles)
    }

    /// What a series must gain for a fall of this size not to hide it.
    pub fn rise_to_show_over(fall: i64) -> i64 {
        fall * SAME_WORK.rise_over_fall
    }

    pub fn trend(self, series: &[i64]) -> Trend {
        match self {
            Self::Suspects if Stages::of(series).is_suspect(Self::Widening.trend(series)) => Trend::Growing,
            Self::Suspects => Trend::Steady,
            _ if rise(series) <= 0 => Trend::Steady,
            Self::Once => Trend::Growing,
            Self::Live => trend::judge(series, &TRAFFIC),
            Self::Widening if stride(series.len()) > 1 => {
                let window = self.window(series);
                Stages::of(series).weigh(trend::judge(&window, &SAME_WORK), &window)
            }
            // A rhythm of half the run shows only with the first sample.
            _ => match trend::judge(&self.window(series), &SAME_WORK) {
                Trend::Steady if trend::over_rhythm(series).is_some() => trend::judge(series, &SAME_WORK),
                trend => trend,
            },
        }
    }

    /// The cycles between two of the samples that [`Self::even`] gives.
    pub fn stride(self, samples: usize) -> usize {
        if matches!(self, Self::Widening | Self::Suspects) { stride(samples) } else { 1 }
    }

    /// The samples that are evenly spaced over the whole run.
    pub fn even<T: Clone>(self, series: &[T]) -> Vec<T> {
        let stride = self.stride(series.len());
        (0..series.len()).filter(|&at| stride == 1 || cycle_of(at) % stride == 0).map(|at| series[at].clone()).collect()
    }

    /// The samples that gains and rates are measured over.
    pub fn window(self, series: &[i64]) -> Vec<i64> {
        let skips = !matches!(self, Self::Once | Self::Live) && series.len() >= SAMPLES_TO_SKIP_FIRST;
        self.even(series).split_off(usize::from(skips))
    }

    /// The first and the last cycle that [`Self::gain`] covers, counted from 1.
    pub fn gain_cycles(self, samples: usize) -> [i64; 2] {
        let cycle = |at| if self.stride(samples) == 1 { at } else { cycle_of(at) } as i64;
        let window = self.window(&(0..samples).map(cycle).collect::<Vec<_>>());
        [window.first().unwrap_or(&0) + 1, *window.last().unwrap_or(&0)]
    }

    pub fn gain(self, series: &[i64]) -> i64 {
        rise(&self.window(series))
    }

    /// Growth for each cycle: the Theil-Sen slope, which a step does not move. Where growth comes in rare jumps that
    /// is zero, and the mean serves.
    pub fn rate(self, series: &[i64]) -> f64 {
        let window = self.window(series);
        let slope = slope(&window.iter().map(|&value| value as f64).collect::<Vec<_>>());
        let mean = rise(&window) as f64 / (window.len().max(2) - 1) as f64;
        (if slope > 0.0 { slope } else { mean }) / self.stride(series.len()) as f64
    }
}

/// All the samples of a widening run, by when they were taken. The early ones lie close together, so they show how
/// high a series swings where the evenly spaced ones could fall in step with it.
pub(super) struct Stages<'a> {
    first_quarter: &'a [i64],
    first_half: &'a [i64],
    pub later_half: &'a [i64],
}

impl<'a> Stages<'a> {
    pub fn of(series: &'a [i64]) -> Self {
        let cycles = cycle_of(series.len().saturating_sub(1));
        let until = |cycle| (0..series.len()).take_while(|&at| cycle_of(at) <= cycle).count();
        let (first_half, later_half) = series.split_at(until(cycles / 2));
        // The first cycle may free what was there before, so the sample before it is no high to beat.
        let skip = usize::from(first_half.len() > 2);
        Self { first_quarter: &series[skip..until(cycles / 4).max(skip)], first_half: &first_half[skip..], later_half }
    }

    fn sets_new_high(&self) -> bool {
        !self.later_half.is_empty() && bounds(self.later_half).1 > bounds(self.first_half).1
    }

    /// It is cleared by resting for half the run, or by falling back among its earlier values.
    fn is_suspect(&self, trend: Trend) -> bool {
        self.sets_new_high() && (trend != Trend::Steady || bounds(self.later_half).0 >= median(self.first_half))
    }

    /// Growth must also have left the early swings behind. If it has, swings cannot make it steady.
    fn weigh(&self, trend: Trend, window: &[i64]) -> Trend {
        let swings = deepest_fall(window) > 0;
        let outgrew = self.sets_new_high() && median(self.later_half) > bounds(self.first_quarter).1;
        let rises = gains(window, 1).iter().filter(|&&gain| gain > 0).count();
        match trend {
            Trend::Steady if outgrew && swings && rises > MIN_RISES => Trend::Unsure,
            Trend::Unsure if !swings && !self.sets_new_high() => Trend::Slowing,
            Trend::Unsure | Trend::Growing if !outgrew => Trend::Steady,
            trend => trend,
        }
    }
}

/// The lower one, of an even number.
fn median(values: &[i64]) -> i64 {
    let mut sorted = values.to_vec();
    sorted.sort_unstable();
    sorted.get(values.len().saturating_sub(1) / 2).copied().unwrap_or(0)
}

#[cfg(test)]
mod tests;
