use super::endpoint::Size;
use super::names::{Name, Names, OTHER, Text, clip};
use super::span::{MAX_SPANS, Room};
use super::{Endpoint, Request, RssGrowth, Span, Sums};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// Together these keep the totals under about 12 MB, whatever is added. First requests have as much room again.
const MAX_ENDPOINTS: usize = 1000;
const MAX_SPANS_IN_ALL: usize = 30_000;
const MAX_LINES: usize = 4000;
const MAX_LINES_IN_ALL: usize = 30_000;
const MAX_NOTES: usize = 10;
const MAX_RUBIES: usize = 10;

/// The sum of any number of requests. Two of them merge into the sum of both.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Totals {
    /// Unix times in seconds: when the first request ended, and the last.
    pub(super) period: Option<(f64, f64)>,
    /// Why some requests have no counts.
    pub(super) notes: BTreeSet<String>,
    /// The minor versions that were traced. They decide what the GC's settings are called.
    pub(super) rubies: BTreeSet<String>,
    pub(super) endpoints: BTreeMap<Name, Endpoint>,
    #[serde(skip)]
    names: Names,
    /// Of the warm requests' spans, and of the first requests'.
    #[serde(skip)]
    sizes: [Size; 2],
}

/// Totals in which an endpoint's first requests are apart only where they would skew its figures.
pub struct Settled(pub(super) Totals);

impl Totals {
    pub fn endpoints(&self) -> impl Iterator<Item = (&str, &Endpoint)> {
        self.endpoints.iter().map(|(name, endpoint)| (&**name, endpoint))
    }

    pub fn period(&self) -> Option<(f64, f64)> {
        self.period
    }

    pub fn is_empty(&self) -> bool {
        self.endpoints.is_empty()
    }

    /// How many requests are in the endpoint that has this name, or would take it in.
    pub fn requests(&self, name: &str) -> u64 {
        self.endpoints.get(self.key(name)).map_or(0, Endpoint::requests)
    }

    pub fn sums(&self) -> Vec<Sums<'_>> {
        self.endpoints().map(|(name, endpoint)| endpoint.sums(name)).collect()
    }

    pub fn settled(&self) -> Settled {
        let mut totals = self.clone();
        totals.endpoints.values_mut().for_each(|endpoint| endpoint.settle(&mut totals.names));
        Settled(totals)
    }

    /// `ended_at` is a Unix time in seconds.
    pub fn record(&mut self, name: &str, request: &Request, is_first: bool, ended_at: f64) {
        self.cover((ended_at, ended_at));
        self.entry(name).add_bloat(RssGrowth::of(request, is_first), request.held.as_ref());
        self.update(name, is_first, request.spans.as_ref(), |endpoint| endpoint.record(request));
    }

    pub fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_NOTES {
            self.notes.insert(clip(note).into());
        }
    }

    pub fn ran_on(&mut self, ruby: &str) {
        if self.rubies.len() < MAX_RUBIES && !self.rubies.contains(ruby) {
            self.rubies.insert(clip(ruby).into());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.add(other.period, [&other.notes, &other.rubies], &other.endpoints);
    }

    /// It keeps the totals in order and within bounds, whatever is added.
    pub(super) fn add<N: Text>(
        &mut self,
        period: Option<(f64, f64)>,
        [notes, rubies]: [&BTreeSet<String>; 2],
        endpoints: &BTreeMap<N, Endpoint<N>>,
    ) {
        period.into_iter().for_each(|period| self.cover(period));
        notes.iter().for_each(|note| self.note(note));
        rubies.iter().for_each(|ruby| self.ran_on(ruby));
        for (name, theirs) in endpoints {
            self.entry(name).add_bloat(theirs.rss_growth, theirs.held.as_ref());
            for (is_first, part) in theirs.parts() {
                self.update(name, is_first, Some(&part.spans), |ours| ours.merge_requests(part));
            }
        }
    }

    /// Adds lines to spans that it has already. Only the heaviest could stay, so the others are folded first.
    pub(super) fn add_lines(&mut self, name: &str, is_first: bool, mut spans: Span) {
        spans.thin_lines(MAX_LINES, &mut self.names);
        self.update(name, is_first, Some(&spans), |_| ());
    }

    fn cover(&mut self, (from, till): (f64, f64)) {
        self.period = Some(self.period.map_or((from, till), |period| (period.0.min(from), period.1.max(till))));
    }

    fn key<'a>(&self, name: &'a str) -> &'a str {
        let name = clip(name);
        if self.endpoints.len() < MAX_ENDPOINTS || self.endpoints.contains_key(name) { name } else { OTHER }
    }

    fn entry(&mut self, name: &str) -> &mut Endpoint {
        self.endpoints.entry(self.names.intern(self.key(name))).or_default()
    }

    fn update(&mut self, name: &str, is_first: bool, spans: Option<&Span<impl Text>>, add: impl FnOnce(&mut Endpoint)) {
        let endpoint = self.endpoints.entry(self.names.intern(self.key(name))).or_default();
        let endpoint = if is_first { endpoint.first.get_or_insert_default() } else { endpoint };
        add(endpoint);
        let (Some(spans), size) = (spans, &mut self.sizes[usize::from(is_first)]) else { return };
        let room = MAX_SPANS.saturating_sub(endpoint.size.spans).min(MAX_SPANS_IN_ALL.saturating_sub(size.spans));
        endpoint.spans.merge(spans, 0, &mut Room(room), &mut self.names);
        endpoint.remeasure(size);
        if endpoint.size.lines > MAX_LINES {
            endpoint.thin(MAX_LINES / 2, &mut self.names, size);
        }
        while size.lines > MAX_LINES_IN_ALL {
            let parts =
                self.endpoints.values_mut().filter_map(|it| if is_first { it.first.as_deref_mut() } else { Some(it) });
            let Some(largest) = parts.max_by_key(|part| part.size.lines) else { break };
            largest.thin(largest.size.lines / 2, &mut self.names, size);
        }
    }
}

impl Settled {
    pub fn totals(&self) -> &Totals {
        &self.0
    }
}

impl Endpoint {
    fn thin(&mut self, keep: usize, names: &mut Names, all: &mut Size) {
        self.spans.thin_lines(keep, names);
        self.remeasure(all);
    }

    fn remeasure(&mut self, all: &mut Size) {
        let mut size = Size::default();
        self.spans.visit(&mut |span| {
            size.spans += span.children.len();
            size.lines += span.lines.iter().filter(|line| !line.is_other()).count();
        });
        *all =
            Size { spans: all.spans + size.spans - self.size.spans, lines: all.lines + size.lines - self.size.lines };
        self.size = size;
    }
}
