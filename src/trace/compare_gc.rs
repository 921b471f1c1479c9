//! Whether the same requests start more or fewer collections than before.
//!
//! Only the sum over all endpoints is judged. Traffic that repeats itself keeps the collections in step with some
//! endpoints, and with others in the next run.

use super::collections::{Collections, Kind};
use super::compare::{ERRORS, Pair};
use super::{Endpoint, Settled};
use serde::Serialize;

/// The heap grows in steps, and its free slots set how often the GC runs. So two processes that do the same work can
/// differ however many requests they answer. This factor is a little over one step, which is at most 1.8 by default.
const HEAP_LUCK: f64 = 2.0;

/// The collections of one kind for one request, as if both sides had the later traffic.
#[derive(Debug, Serialize)]
pub struct GcChange {
    pub kind: Kind,
    #[serde(flatten)]
    pub rate: Pair,
    /// It is beyond the noise.
    pub changed: bool,
}

impl Settled {
    /// Empty if no endpoint has its collections counted on both sides.
    pub(super) fn compare_gc(&self, earlier: &Self) -> Vec<GcChange> {
        let both = self.0.endpoints().filter_map(|(name, after)| Some([earlier.0.endpoints.get(name)?, after]));
        let counted = both.map(|sides| sides.map(|side: &Endpoint| &side.collections));
        let counted: Vec<_> = counted.filter(|sides| sides.iter().all(|it| it.per_request.count() > 0)).collect();
        let kinds = [Kind::Minor, Kind::Major].into_iter().filter(|_| !counted.is_empty());
        kinds.map(|kind| change(kind, &counted)).collect()
    }
}

/// An endpoint's count varies as a Poisson one does, or by more where a few requests start many.
fn change(kind: Kind, endpoints: &[[&Collections; 2]]) -> GcChange {
    let (mut requests, mut expected, mut found, mut variance) = (0.0, 0.0, 0.0, 0.0);
    for sides in endpoints {
        let [before, after] = sides.map(|side| side.per_request.count() as f64);
        let counts = sides.map(|side| side.by_cause.count(kind) as f64);
        let dispersion = sides.iter().map(|side| side.per_request.dispersion()).fold(1.0, f64::max);
        requests += after;
        expected += counts[0] * after / before;
        found += counts[1];
        variance += (counts[0] + counts[1]) * after / before * dispersion;
    }
    let changed = (found - expected).abs() > ERRORS * f64::sqrt(variance)
        && f64::max(found, expected) > HEAP_LUCK * f64::min(found, expected);
    GcChange { kind, rate: [expected / requests, found / requests].into(), changed }
}
