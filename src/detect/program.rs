//! What the detectors ask of Ruby, and what the caller tells them.

use super::Work;
use crate::growth::{Place, Rule, schedule};
use crate::heap::Reading;
use serde::Deserialize;

/// What only Ruby can answer. It knows nothing of the program if the samples came from another process.
pub trait Program {
    /// Whether the user ignores this class name or path.
    fn ignores(&self, name: &str) -> bool;
    /// Whether one of the default patterns matches it, and those are on.
    fn is_noise(&self, name: &str) -> bool;
    /// A variable or method of the class's instance that has about this many entries.
    fn bound(&self, class: &str, reader: &str, entries: f64) -> Option<f64>;
    /// What the code says of the collections at a place, whose entries were made in `files`.
    fn readings(&self, place: &Place, files: &[&str]) -> Vec<Reading>;
    /// Whether the open transactions are a test's.
    fn is_in_fixture(&self) -> bool;
    /// The library that defines a constant, or "" for the app.
    fn library_of(&self, constant: &str) -> Option<String>;
    /// A `file:line` as reports show it.
    fn shorten(&self, site: &str) -> String;
}

/// What the caller knows about a run, and the user's settings.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Settings {
    /// The fewest cycles that the user trusts a trend from. The rule has a minimum of its own.
    pub min_cycles: usize,
    /// The samples are captures of a process that was serving requests.
    pub live: bool,
    pub work: Work,
    /// The samples were taken ever further apart.
    pub widening: bool,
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
    pub fn rule(&self, samples: usize) -> Rule {
        if self.live {
            Rule::for_captures(samples)
        } else if self.widening && schedule::cycle_of(samples.max(1) - 1) >= Rule::cycles_needed(self.min_cycles) {
            Rule::Widening
        } else {
            Rule::for_run(samples, self.min_cycles)
        }
    }
}
