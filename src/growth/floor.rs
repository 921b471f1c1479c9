//! How much a path must grow to be a leak while requests are in flight, when some of 60,000 always rise by chance.

use super::history::Measure;
use super::region::Region;
use super::series::{deepest_fall, gains};
use super::{History, Rule};
use crate::aside::{TOO_SMALL, UNSURE};
use serde::Serialize;

/// Growth that chance could explain must be this many times the largest fall of the whole heap.
const OVER_NOISE: f64 = 2.0;
/// A request's state can rise by chance in every one of fewer captures than this.
const CAPTURES_TO_TRUST_THREADS: usize = 6;

/// The least growth over the whole run, in bytes, that is reported.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Floor {
    /// For a path that rose in every capture.
    pub steady: f64,
    /// For any other. More threads make more noise, and raise it.
    pub uneven: f64,
}

impl Floor {
    /// With this floor a busy Rails app had no false holder, and with a quarter of it one in every few runs.
    pub const MIN_BYTES: f64 = 1_048_576.0;

    pub fn of(history: &History) -> Self {
        let total = history.total(history.table().ids(), Measure::Bytes);
        let noise = deepest_fall(&total);
        Self { steady: Self::MIN_BYTES, uneven: Self::MIN_BYTES.max(OVER_NOISE * noise as f64) }
    }
}

/// Sets aside the steady regions that are under the floor, and drops the other ones that are.
pub(super) fn apply(history: &History, regions: &mut Vec<Region>) {
    let (floor, table) = (Floor::of(history), history.table());
    let is_passing = |path| table.class(path).kind.has_stack();
    regions.retain_mut(|region| {
        let bytes = history.total(region.paths.iter().copied(), Measure::Bytes);
        let growth = Rule::Live.rate(&bytes) * (history.len() - 1) as f64;
        let doubtful = history.len() < CAPTURES_TO_TRUST_THREADS && table.ancestry(region.origin).any(is_passing);
        if doubtful && region.measure == Measure::Count && table.parent(region.origin).is_some() {
            // More threads happen to be in the same kind of request.
            return false;
        }
        let steady = !doubtful && gains(&region.series(history), 1).iter().all(|&gain| gain > 0);
        if steady && growth < floor.steady {
            region.reason = region.reason.filter(|&reason| *reason != UNSURE).or(Some(&TOO_SMALL));
        }
        steady || growth >= floor.uneven
    });
}
