//! The totals as people read them: means for each request, with the samples scaled up to the exact counts.

use super::advice::advise;
use super::{Advice, Endpoint, Line, Span, Stats, Totals};
use serde::Serialize;
use std::collections::BTreeMap;

/// Where a span allocated, but too little for any sample to fall there.
const UNSAMPLED: &str = "(not sampled)";

#[derive(Debug, Serialize)]
pub struct Summary<'a> {
    pub period: Option<(f64, f64)>,
    pub notes: Vec<&'a str>,
    pub advice: Vec<Advice<'a>>,
    /// Most allocations in all first.
    pub endpoints: Vec<EndpointSummary<'a>>,
}

#[derive(Debug, Serialize)]
pub struct EndpointSummary<'a> {
    pub name: &'a str,
    pub requests: u64,
    /// The requests whose allocations were counted.
    pub traced_requests: u64,
    /// For all requests, estimated from the traced ones.
    pub total_allocations: f64,
    /// Its part of every endpoint's allocations, from 0 to 1.
    pub share: f64,
    pub allocations: Option<Stats>,
    pub duration_ms: Option<Stats>,
    pub gc_ms: Option<Stats>,
    /// The whole request, as the span above all others.
    pub root: SpanSummary<'a>,
    pub sites: Vec<SiteSummary<'a>>,
    /// The same allocations by the app's line that led to them, largest first.
    pub app_lines: Vec<AppLine<'a>>,
}

#[derive(Debug, Serialize)]
pub struct SpanSummary<'a> {
    pub name: &'a str,
    pub calls: f64,
    /// `None` if no request was counted.
    pub allocations: Option<f64>,
    pub self_allocations: Option<f64>,
    pub duration_ms: f64,
    /// The lines of its own allocations, largest first.
    pub sites: Vec<SiteSummary<'a>>,
    /// In the order that they first ran.
    pub children: Vec<SpanSummary<'a>>,
}

#[derive(Debug, Serialize)]
pub struct SiteSummary<'a> {
    pub site: &'a str,
    pub allocations: f64,
    pub classes: BTreeMap<&'a str, f64>,
    /// The lines of the app's own code that led here. A site in the app leads to itself, and lists none.
    pub app_sites: BTreeMap<&'a str, f64>,
}

/// The nearest line in the app's own code, or the allocating line where the stack had none.
#[derive(Debug, Serialize)]
pub struct AppLine<'a> {
    pub site: &'a str,
    pub allocations: f64,
    pub classes: BTreeMap<&'a str, f64>,
}

impl<'a> SiteSummary<'a> {
    /// Its allocations, split among the lines that [`AppLine`] names.
    pub(super) fn by_app_line(&self) -> impl Iterator<Item = (&'a str, f64)> {
        let direct = self.allocations - self.app_sites.values().sum::<f64>();
        let is_rounding = direct < self.allocations * 1e-9;
        self.app_sites.iter().map(|(&line, &share)| (line, share)).chain((!is_rounding).then_some((self.site, direct)))
    }
}

/// A line's share of its span's own allocations, over all counted requests.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LineEstimate<'a> {
    pub site: &'a str,
    pub app_site: Option<&'a str>,
    pub class: &'a str,
    pub allocations: f64,
}

impl Span {
    /// They add up to [`Self::self_allocations`].
    pub fn estimates(&self) -> impl Iterator<Item = LineEstimate<'_>> {
        let own = self.self_allocations() as f64;
        let weight: f64 = self.lines.iter().map(|line| line.weight as f64).sum();
        let unsampled = LineEstimate { site: UNSAMPLED, app_site: None, class: UNSAMPLED, allocations: own };
        let estimates = self.lines.iter().map(move |Line { site, app_site, class, weight: share }| LineEstimate {
            site,
            app_site: app_site.as_deref(),
            class,
            allocations: own * *share as f64 / weight,
        });
        estimates.chain((weight == 0.0).then_some(unsampled)).filter(|line| line.allocations > 0.0)
    }
}

impl Totals {
    pub fn summary(&self) -> Summary<'_> {
        let mut endpoints: Vec<_> = self.endpoints().map(|(name, endpoint)| endpoint.summary(name)).collect();
        endpoints.sort_by(|a, b| b.total_allocations.total_cmp(&a.total_allocations).then(b.requests.cmp(&a.requests)));
        let all: f64 = endpoints.iter().map(|endpoint| endpoint.total_allocations).sum();
        endpoints.iter_mut().for_each(|endpoint| endpoint.share = endpoint.total_allocations / all.max(1.0));
        let notes = self.notes.iter().map(String::as_str).collect();
        Summary { period: self.period, notes, advice: advise(&endpoints), endpoints }
    }
}

impl Endpoint {
    pub fn requests(&self) -> u64 {
        self.duration_micros.count()
    }

    /// How many requests each counted one stands for.
    pub fn scale(&self) -> f64 {
        self.requests() as f64 / self.allocations.count().max(1) as f64
    }

    fn summary<'a>(&'a self, name: &'a str) -> EndpointSummary<'a> {
        let mut lines = Vec::new();
        collect_lines(&self.spans, &mut lines);
        EndpointSummary {
            name,
            requests: self.requests(),
            traced_requests: self.allocations.count(),
            total_allocations: self.allocations.sum() as f64 * self.scale(),
            share: 0.0,
            allocations: self.allocations.stats(1.0),
            duration_ms: self.duration_micros.stats(1000.0),
            gc_ms: self.gc_micros.stats(1000.0),
            root: SpanSummary { name, ..self.span_summary(&self.spans) },
            app_lines: self.app_lines(&lines),
            sites: self.sites(lines.into_iter()),
        }
    }

    fn app_lines<'a>(&self, lines: &[LineEstimate<'a>]) -> Vec<AppLine<'a>> {
        let by_app =
            lines.iter().map(|it| LineEstimate { site: it.app_site.unwrap_or(it.site), app_site: None, ..*it });
        let sites = self.sites(by_app).into_iter();
        sites.map(|SiteSummary { site, allocations, classes, .. }| AppLine { site, allocations, classes }).collect()
    }

    fn span_summary<'a>(&self, span: &'a Span) -> SpanSummary<'a> {
        let (timed, counted) = (self.spans.calls.max(1) as f64, self.allocations.count());
        let mean = |allocations: u64| (counted > 0).then(|| allocations as f64 / counted as f64);
        SpanSummary {
            name: &span.name,
            calls: span.calls as f64 / timed,
            allocations: mean(span.allocations),
            self_allocations: mean(span.self_allocations()),
            duration_ms: span.nanos as f64 / 1e6 / timed,
            sites: self.sites(span.estimates()),
            children: span.children.iter().map(|child| self.span_summary(child)).collect(),
        }
    }

    fn sites<'a>(&self, lines: impl Iterator<Item = LineEstimate<'a>>) -> Vec<SiteSummary<'a>> {
        let mut sites = BTreeMap::new();
        for LineEstimate { site, app_site, class, allocations } in lines.filter(|line| line.site != UNSAMPLED) {
            let mean = allocations / self.allocations.count().max(1) as f64;
            let empty = || SiteSummary { site, allocations: 0.0, classes: BTreeMap::new(), app_sites: BTreeMap::new() };
            let row = sites.entry(site).or_insert_with(empty);
            row.allocations += mean;
            *row.classes.entry(class).or_default() += mean;
            app_site.into_iter().for_each(|app_site| *row.app_sites.entry(app_site).or_default() += mean);
        }
        let mut sites: Vec<_> = sites.into_values().collect();
        sites.sort_by(|a, b| b.allocations.total_cmp(&a.allocations));
        sites
    }
}

fn collect_lines<'a>(span: &'a Span, lines: &mut Vec<LineEstimate<'a>>) {
    lines.extend(span.estimates());
    span.children.iter().for_each(|child| collect_lines(child, lines));
}
