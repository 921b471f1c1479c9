//! The totals as people read them: each endpoint's summary, and the advice.

use super::advice::advise;
use super::{Advice, EndpointSummary, Settled, SpanSummary};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Summary<'a> {
    pub period: Option<(f64, f64)>,
    pub notes: Vec<&'a str>,
    /// The versions of Ruby that were traced, such as "3.4".
    pub rubies: Vec<&'a str>,
    pub advice: Vec<Advice<'a>>,
    /// Those that bloat first, and then by their allocations in all.
    pub endpoints: Vec<EndpointSummary<'a>>,
}

impl Settled {
    /// The summary without each span's own lines, which are half of it. The text and the page show only an endpoint's.
    pub fn overview(&self) -> Summary<'_> {
        fn drop_lines(span: &mut SpanSummary) {
            (span.sites, span.byte_sites) = Default::default();
            span.children.iter_mut().for_each(drop_lines);
        }
        let mut summary = self.summary();
        summary.endpoints.iter_mut().for_each(|endpoint| drop_lines(&mut endpoint.root));
        summary
    }

    pub fn summary(&self) -> Summary<'_> {
        let mut endpoints: Vec<_> = self.0.endpoints().map(|(name, endpoint)| endpoint.summary(name)).collect();
        endpoints.sort_by(|a, b| {
            let by_bloat = b.rss_growth.bloat().cmp(&a.rss_growth.bloat());
            by_bloat.then(b.total_allocations.total_cmp(&a.total_allocations)).then(b.requests.cmp(&a.requests))
        });
        let all: f64 = endpoints.iter().map(|endpoint| endpoint.total_allocations).sum();
        endpoints.iter_mut().for_each(|endpoint| endpoint.share = endpoint.total_allocations / all.max(1.0));
        let notes = self.0.notes.iter().map(String::as_str).collect();
        let rubies = self.0.rubies.iter().map(String::as_str).collect();
        Summary { period: self.0.period, notes, rubies, advice: advise(&endpoints), endpoints }
    }
}
