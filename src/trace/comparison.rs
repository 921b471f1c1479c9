//! All that changed between two sets of totals.

use super::Settled;
use super::compare::{EndpointChange, OF_ENDPOINT, Pair, Sides};
use super::compare_gc::GcChange;
use super::gate::Rise;
use serde::Serialize;

#[derive(Debug, Default, Serialize)]
pub struct Comparison<'a> {
    /// The largest change first.
    pub changed: Vec<EndpointChange<'a>>,
    pub unchanged: Vec<&'a str>,
    /// Either side has too few traced requests to tell.
    pub unsure: Vec<&'a str>,
    pub added: Vec<&'a str>,
    pub removed: Vec<&'a str>,
    /// The minor collections, and then the major ones.
    pub gc: Vec<GcChange>,
    /// Only with a threshold.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rises: Option<Vec<Rise<'a>>>,
}

impl Settled {
    /// `threshold` is the share by which a figure may rise.
    pub fn compare<'a>(&'a self, earlier: &'a Self, threshold: Option<f64>) -> Comparison<'a> {
        let mut comparison = Comparison { gc: self.compare_gc(earlier), ..Comparison::default() };
        let least = threshold.map_or(OF_ENDPOINT, |threshold| threshold.min(OF_ENDPOINT));
        let [before, after] = [&earlier.0.endpoints, &self.0.endpoints];
        comparison.removed.extend(before.keys().filter(|name| !after.contains_key(*name)).map(|name| &**name));
        for (name, endpoint) in self.0.endpoints() {
            let Some(sides) = before.get(name).map(|before| Sides([before, endpoint])) else {
                comparison.added.push(name);
                continue;
            };
            match sides.change(name, least) {
                Some(change) => comparison.changed.push(change),
                None if sides.requests(0).is_none() => comparison.unsure.push(name),
                None => comparison.unchanged.push(name),
            }
        }
        let bloat = |change: &EndpointChange| change.rss_growth.map_or(0.0, Pair::size);
        comparison
            .changed
            .sort_by(|a, b| bloat(b).total_cmp(&bloat(a)).then(b.amounts.size().total_cmp(&a.amounts.size())));
        comparison.rises = threshold.map(|threshold| self.rises(earlier, &comparison.gc, threshold));
        comparison
    }
}
