//! An endpoint as people read it: means for each request, with the samples scaled up to the exact counts.

use super::collections::Collections;
use super::{Causes, Endpoint, Held, Line, RssGrowth, Span, Stats};
use serde::Serialize;
use std::collections::BTreeMap;

/// Where a span allocated, but too little for any sample to fall there.
pub const UNSAMPLED: &str = "(not sampled)";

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
    /// The mean of `allocations` rests on too few requests.
    pub unsure: bool,
    /// Those that are in none of the means.
    pub first_requests: Option<FirstRequests>,
    pub allocated_bytes: Option<Stats>,
    pub rss_growth: RssGrowth,
    #[serde(skip)]
    pub held: Option<&'a Held>,
    pub duration_ms: Option<Stats>,
    pub gc_ms: Option<Stats>,
    /// `None` if no request had them counted.
    pub collections: Option<Started>,
    /// The whole request, as the span above all others.
    pub root: SpanSummary<'a>,
    pub sites: Vec<SiteSummary<'a>>,
    /// The same allocations by the app's line that led to them, largest first.
    pub app_lines: Vec<AppLine<'a>>,
    pub byte_sites: Vec<ByteSite<'a>>,
}

#[derive(Debug, Serialize)]
pub struct FirstRequests {
    pub requests: u64,
    pub traced_requests: u64,
    /// Their mean.
    pub allocations: f64,
}

/// The collections that these requests started. First requests are among them.
#[derive(Debug, Serialize)]
pub struct Started {
    pub requests: u64,
    pub by_cause: Causes,
}

/// The bytes of a line that [`AppLine`] names.
#[derive(Debug, Serialize)]
pub struct ByteSite<'a> {
    pub site: &'a str,
    pub bytes: f64,
}

#[derive(Debug, Serialize)]
pub struct SpanSummary<'a> {
    pub name: &'a str,
    pub calls: f64,
    /// `None` if no request was counted.
    pub allocations: Option<f64>,
    pub self_allocations: Option<f64>,
    /// `None` if no request was weighed.
    pub allocated_bytes: Option<f64>,
    pub self_bytes: Option<f64>,
    pub duration_ms: f64,
    /// The lines of its own allocations, largest first.
    pub sites: Vec<SiteSummary<'a>>,
    pub byte_sites: Vec<ByteSite<'a>>,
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
    pub bytes: f64,
}

impl Span {
    /// They add up to [`Self::self_allocations`] and [`Self::self_bytes`].
    pub fn estimates(&self) -> impl Iterator<Item = LineEstimate<'_>> {
        // What one unit of weight stands for, and what is left if no sample has any.
        let scale = |own: u64, weight: fn(&Line) -> u64| {
            let sum: f64 = self.lines.iter().map(|line| weight(line) as f64).sum();
            (
                move |line: &Line| own as f64 * weight(line) as f64 / sum.max(1.0),
                if sum == 0.0 { own as f64 } else { 0.0 },
            )
        };
        let (objects_of, allocations) = scale(self.self_allocations(), |line| line.weight);
        let (bytes_of, bytes) = scale(self.self_bytes(), |line| line.bytes);
        let unsampled = LineEstimate { site: UNSAMPLED, app_site: None, class: UNSAMPLED, allocations, bytes };
        let estimates = self.lines.iter().map(move |line| LineEstimate {
            site: &line.site,
            app_site: line.app_site.as_deref(),
            class: &line.class,
            allocations: objects_of(line),
            bytes: bytes_of(line),
        });
        estimates.chain([unsampled]).filter(|line| line.allocations > 0.0 || line.bytes > 0.0)
    }
}

impl Endpoint {
    pub(super) fn summary<'a>(&'a self, name: &'a str) -> EndpointSummary<'a> {
        let mut lines = Vec::new();
        collect_lines(&self.spans, &mut lines);
        let Collections { per_request, by_cause } = self.all_collections();
        EndpointSummary {
            name,
            requests: self.requests(),
            traced_requests: self.traced_requests(),
            total_allocations: self.allocations.sum() as f64 * self.scales()[0],
            share: 0.0,
            allocations: self.allocations.stats(1.0),
            unsure: self.is_unsure(),
            first_requests: (self.first.as_ref()).map(|first| FirstRequests {
                requests: first.requests(),
                traced_requests: first.traced_requests(),
                allocations: first.allocations.mean(),
            }),
            allocated_bytes: self.bytes.stats(1.0),
            rss_growth: self.rss_growth,
            held: self.held.as_ref(),
            duration_ms: self.duration_micros.stats(1000.0),
            gc_ms: self.gc_micros.stats(1000.0),
            collections: (per_request.count() > 0).then(|| Started { requests: per_request.count(), by_cause }),
            root: self.root_summary(name),
            app_lines: self.app_lines(&lines),
            byte_sites: self.byte_sites(lines.iter().copied()),
            sites: self.sites(lines.into_iter()),
        }
    }

    /// A request and its root span read the clock a moment apart. Where every request has spans, they get one mean, so
    /// that it cannot round two ways.
    fn root_summary<'a>(&'a self, name: &'a str) -> SpanSummary<'a> {
        let root = self.span_summary(&self.spans);
        let all = self.duration_micros.stats(1000.0).filter(|_| self.duration_micros.count() == self.spans.calls);
        SpanSummary { name, duration_ms: all.map_or(root.duration_ms, |all| all.mean), ..root }
    }

    fn app_lines<'a>(&self, lines: &[LineEstimate<'a>]) -> Vec<AppLine<'a>> {
        let by_app =
            lines.iter().map(|it| LineEstimate { site: it.app_site.unwrap_or(it.site), app_site: None, ..*it });
        let sites = self.sites(by_app).into_iter();
        sites.map(|SiteSummary { site, allocations, classes, .. }| AppLine { site, allocations, classes }).collect()
    }

    fn byte_sites<'a>(&self, lines: impl Iterator<Item = LineEstimate<'a>>) -> Vec<ByteSite<'a>> {
        let mut sums = BTreeMap::new();
        for line in lines.filter(|line| line.site != UNSAMPLED && line.bytes > 0.0) {
            *sums.entry(line.app_site.unwrap_or(line.site)).or_default() +=
                line.bytes / self.bytes.count().max(1) as f64;
        }
        let mut sites: Vec<_> = sums.into_iter().map(|(site, bytes)| ByteSite { site, bytes }).collect();
        sites.sort_by(|a, b| b.bytes.total_cmp(&a.bytes));
        sites
    }

    fn span_summary<'a>(&self, span: &'a Span) -> SpanSummary<'a> {
        let (timed, counted, weighed) = (self.spans.calls.max(1) as f64, self.allocations.count(), self.bytes.count());
        let mean = |sum: u64, requests: u64| (requests > 0).then(|| sum as f64 / requests as f64);
        SpanSummary {
            name: &span.name,
            calls: span.calls as f64 / timed,
            allocations: mean(span.allocations, counted),
            self_allocations: mean(span.self_allocations(), counted),
            allocated_bytes: mean(span.bytes, weighed),
            self_bytes: mean(span.self_bytes(), weighed),
            byte_sites: self.byte_sites(span.estimates()),
            duration_ms: span.nanos as f64 / 1e6 / timed,
            sites: self.sites(span.estimates()),
            children: span.children.iter().map(|child| self.span_summary(child)).collect(),
        }
    }

    fn sites<'a>(&self, lines: impl Iterator<Item = LineEstimate<'a>>) -> Vec<SiteSummary<'a>> {
        let mut sites = BTreeMap::new();
        let sampled = lines.filter(|line| line.site != UNSAMPLED && line.allocations > 0.0);
        for LineEstimate { site, app_site, class, allocations, .. } in sampled {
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
