//! The sum of one endpoint's requests, with those that found their process cold kept apart.

use super::collections::Collections;
use super::names::{Name, Names};
use super::span::{MAX_SPANS, Room, is_default};
use super::{Causes, Held, Histogram, Request, RssGrowth, Span};
use serde::{Deserialize, Serialize};

/// Later than this, a request that loads code is doing what the endpoint always does.
const EARLY_REQUESTS: u64 = 50;
/// First requests stay out of the figures once later ones show that they were this much heavier. Unless they loaded
/// code, that takes this many.
const WARM_ENOUGH: u64 = 3;
const HEAVIER: f64 = 1.1;
/// A mean is sure if it rests on this many requests, and 2.5 standard errors are within this share of it.
pub(super) const SURE_REQUESTS: u64 = 5;
const SURE_WITHIN: f64 = 0.1;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endpoint<N = Name> {
    /// Every request is in these two.
    pub duration_micros: Histogram,
    pub gc_micros: Histogram,
    #[serde(default, skip_serializing_if = "is_default")]
    pub collections: Collections,
    /// Only the requests whose objects were counted are in this one.
    pub allocations: Histogram,
    /// How many of those objects were made while the allocation hook was off, and so could not be sampled.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unwatched: u64,
    /// Only those whose bytes were counted too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub bytes: Histogram,
    /// The root's `calls` is the number of requests that had spans.
    pub spans: Span<N>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub rss_growth: RssGrowth,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub held: Option<Held>,
    /// The requests that loaded code and filled caches. They are in none of the histograms and spans above.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub first: Option<Box<Endpoint<N>>>,
    /// Some request loaded or compiled code.
    #[serde(default, skip_serializing_if = "is_default")]
    pub loaded_code: bool,
    #[serde(skip)]
    pub(super) size: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Size {
    pub spans: usize,
    pub lines: usize,
}

/// An endpoint's exact sums, for counters.
#[derive(Debug, Serialize)]
pub struct Sums<'a> {
    name: &'a str,
    requests: u64,
    traced_requests: u64,
    traced_allocations: u64,
    weighed_requests: u64,
    weighed_bytes: u64,
    rss_growth: u64,
    seconds: f64,
    gc_seconds: f64,
    #[serde(flatten)]
    collections: Causes,
}

impl Request {
    /// `before` is the number of its endpoint's requests that this process has answered.
    pub fn is_first(&self, before: u64) -> bool {
        before == 0 || (self.loaded_code && before < EARLY_REQUESTS)
    }
}

impl Endpoint {
    pub fn requests(&self) -> u64 {
        self.with_first(|it| it.duration_micros.count())
    }

    pub fn traced_requests(&self) -> u64 {
        self.with_first(|it| it.allocations.count())
    }

    /// How many requests each counted one stands for, and each weighed one.
    pub fn scales(&self) -> [f64; 2] {
        [&self.allocations, &self.bytes].map(|counted| self.requests() as f64 / counted.count().max(1) as f64)
    }

    /// How many objects were counted for each one that the hook saw.
    pub(super) fn thinning(&self) -> f64 {
        let counted = self.allocations.sum();
        counted.max(1) as f64 / counted.saturating_sub(self.unwatched).max(1) as f64
    }

    pub(super) fn is_unsure(&self) -> bool {
        let count = self.allocations.count();
        count < SURE_REQUESTS || 2.5 * self.allocations.relative_spread() / (count as f64).sqrt() > SURE_WITHIN
    }

    pub(super) fn sums<'a>(&self, name: &'a str) -> Sums<'a> {
        Sums {
            name,
            requests: self.requests(),
            traced_requests: self.traced_requests(),
            traced_allocations: self.with_first(|it| it.allocations.sum()),
            weighed_requests: self.with_first(|it| it.bytes.count()),
            weighed_bytes: self.with_first(|it| it.bytes.sum()),
            rss_growth: self.rss_growth.total,
            seconds: self.with_first(|it| it.duration_micros.sum()) as f64 / 1e6,
            gc_seconds: self.with_first(|it| it.gc_micros.sum()) as f64 / 1e6,
            collections: self.all_collections().by_cause,
        }
    }

    /// Those of the first requests too.
    pub(super) fn all_collections(&self) -> Collections {
        let mut all = self.collections.clone();
        self.first.iter().for_each(|first| all.merge(&first.collections));
        all
    }

    /// All but its spans and its bloat.
    pub(super) fn record(&mut self, request: &Request) {
        self.duration_micros.record(request.nanos / 1000);
        self.gc_micros.record(request.gc_nanos / 1000);
        request.collections.iter().for_each(|started| self.collections.record(started));
        self.loaded_code |= request.loaded_code;
        if let Some(spans) = request.spans.as_ref().filter(|_| request.counted) {
            self.allocations.record(spans.allocations);
            self.unwatched = self.unwatched.saturating_add(request.unwatched);
            if request.weighed {
                self.bytes.record(spans.bytes);
            }
        }
    }

    /// All but their spans and their bloat.
    pub(super) fn merge_requests<N>(&mut self, other: &Endpoint<N>) {
        self.duration_micros.merge(&other.duration_micros);
        self.gc_micros.merge(&other.gc_micros);
        self.collections.merge(&other.collections);
        self.allocations.merge(&other.allocations);
        self.unwatched = self.unwatched.saturating_add(other.unwatched);
        self.bytes.merge(&other.bytes);
        self.loaded_code |= other.loaded_code;
    }

    pub(super) fn add_bloat(&mut self, growth: RssGrowth, held: Option<&Held>) {
        self.rss_growth.merge(growth);
        if held.map(|it| it.bytes) > self.held.as_ref().map(|it| it.bytes) {
            self.held = held.map(Held::clipped);
        }
    }

    /// Takes the first requests in with the others, unless they are known to be heavier.
    pub(super) fn settle(&mut self, names: &mut Names) {
        let warm = &self.allocations;
        let joins = |first: &mut Box<Self>| {
            warm.count() < if first.loaded_code { 1 } else { WARM_ENOUGH }
                || first.allocations.mean() <= warm.mean() * HEAVIER
        };
        if let Some(first) = self.first.take_if(joins) {
            // The spans keep the order in which they first ran.
            let (warm, mut room) = (std::mem::take(&mut self.spans), Room(MAX_SPANS));
            [&first.spans, &warm].into_iter().for_each(|spans| self.spans.merge(spans, 0, &mut room, names));
            self.merge_requests(&first);
        }
    }

    fn with_first(&self, figure: impl Fn(&Self) -> u64) -> u64 {
        figure(self).saturating_add(self.first.as_deref().map_or(0, figure))
    }
}

impl<N> Endpoint<N> {
    /// Itself and then its first requests, each with whether it is those.
    pub(super) fn parts(&self) -> impl Iterator<Item = (bool, &Self)> {
        [(false, self)].into_iter().chain(self.first.as_deref().map(|first| (true, first)))
    }

    /// The first revision of the format has no squares. Each span is taken to vary as the whole request does.
    pub(super) fn assume_spread(&mut self) {
        let (requests, spread) = (self.allocations.count(), self.allocations.relative_spread());
        self.spans.visit_mut(&mut |span| {
            let having = span.calls.min(requests).max(1) as f64;
            span.squares[0] = (span.allocations as f64).powi(2) / having * (1.0 + spread.powi(2));
        });
    }
}
