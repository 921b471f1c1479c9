//! How much a path must grow to be a leak while requests are in flight, when some of 60,000 always rise by chance.

use super::history::Measure;
use super::noise::{NOTABLE_BYTES, OVER_NOISE, STRAY_BYTES};
use super::region::Region;
use super::series::{bounds, gains};
use super::{History, Rule};
use crate::aside::{TOO_SMALL, UNSURE};
use serde::Serialize;

/// A request's state can rise by chance in every one of fewer captures than this.
const CAPTURES_TO_TRUST_THREADS: usize = 6;

/// The least growth over the whole run, in bytes, that is reported.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Floor {
    /// As a doubt, for a path that rose in every capture and kept its pace.
    pub doubt: i64,
    /// As a leak, for such a path. A worker that is warming up has smaller ones.
    pub steady: i64,
    /// For any other. More threads make more noise, and raise it.
    pub uneven: i64,
}

impl Floor {
    /// The noise is the whole heap's deepest fall. What the regions gained meanwhile would hide it, so that is left out.
    pub(super) fn of(history: &History, regions: &[Region]) -> Self {
        let mut changes = gains(&history.total(history.table().ids(), Measure::Bytes), 1);
        for region in regions {
            let own = gains(&history.total(region.paths.iter().copied(), Measure::Bytes), 1);
            changes.iter_mut().zip(own).for_each(|(change, gain)| *change -= gain.max(0));
        }
        let noise = -bounds(&changes).0;
        Self { doubt: STRAY_BYTES, steady: NOTABLE_BYTES, uneven: NOTABLE_BYTES.max(OVER_NOISE * noise) }
    }

    /// Drops the regions that are under the floor, but for steady ones that are worth a doubt.
    pub(super) fn apply(self, history: &History, rule: Rule, regions: &mut Vec<Region>) {
        let table = history.table();
        let is_passing = |path| table.class(path).kind.has_stack();
        regions.retain_mut(|region| {
            let bytes = history.total(region.paths.iter().copied(), Measure::Bytes);
            let growth = (rule.rate(&bytes) * rule.span(history.len())) as i64;
            let doubtful = history.len() < CAPTURES_TO_TRUST_THREADS && table.ancestry(region.origin).any(is_passing);
            if doubtful && region.measure == Measure::Count && table.parent(region.origin).is_some() {
                // More threads happen to be in the same kind of request.
                return false;
            }
            let steady = !doubtful && gains(&region.series(history), 1).iter().all(|&gain| gain > 0);
            if steady && growth < self.steady {
                region.reason = region.reason.or(Some(&TOO_SMALL)).filter(|&reason| *reason != UNSURE);
                return growth >= self.doubt && region.reason.is_some();
            }
            steady || growth >= self.uneven
        });
    }
}
