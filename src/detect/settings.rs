//! What the caller tells the detectors.

use crate::growth::Rule;
use serde::Deserialize;

/// What the caller knows about a run, and the user's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The fewest cycles that the user trusts a trend from. The rule has a minimum of its own.
    pub min_cycles: usize,
    /// The samples are captures of a process that was serving requests.
    pub live: bool,
    /// The work done at each sample, in any unit. It is empty if that is not known.
    pub work: Vec<f64>,
    /// The time from the first sample to the last.
    pub seconds: Option<f64>,
    /// The work was repeated to get a trend, so one comparison is no answer.
    pub repeats: bool,
    /// The run chose its own number of cycles.
    pub auto: bool,
    /// While such a run goes on: whether it has cost little so far, the seconds that it may take in all, and how many
    /// times its cycles so far would fit in those.
    pub is_early: bool,
    pub within: f64,
    pub reach: f64,
    /// Each cycle does more than the one before, so the run could not reach a cap.
    pub snowballs: bool,
    /// One request or job was measured from inside a server.
    pub in_flight: bool,
    /// Each cycle reloaded the app's code.
    pub reloading: bool,
    /// A GC was forced before each sample, which older files do not record.
    pub forced_gc: bool,
    /// A cap cut a sample short, so no figure is whole.
    pub capped: bool,
    /// The codes that are switched off.
    pub off: Vec<String>,
    /// Where the user puts a pattern to ignore.
    pub patterns_go: String,
}

impl Settings {
    /// Makes `work` count from 0, in the unit that rates are given in: cycles, or else the mean work between two
    /// samples. Work that does not fit the samples is dropped.
    pub fn for_samples(mut self, samples: usize) -> Self {
        let (first, last) = self.work.first().zip(self.work.last()).map_or((0.0, 0.0), |(first, last)| (*first, *last));
        let unit = if self.auto { 1.0 } else { (last - first) / (samples.max(2) - 1) as f64 };
        if self.work.len() != samples || !self.work.is_sorted() || !unit.is_normal() {
            self.work.clear();
        }
        self.work.iter_mut().for_each(|done| *done = (*done - first) / unit);
        self
    }

    pub fn rule(&self, samples: usize) -> Rule<'_> {
        let rule = if self.live { Rule::LIVE } else { Rule::CYCLES }.over(&self.work);
        let needed = if self.live { 2 } else { Rule::cycles_needed(self.min_cycles) };
        if rule.done(samples).round() >= needed as f64 { rule } else { Rule::ONCE }
    }
}
