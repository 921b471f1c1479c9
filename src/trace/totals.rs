use super::names::{Name, Names, OTHER, clip};
use super::span::{MAX_SPANS, Room};
use super::{Histogram, Request, Span};
use crate::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};

const FORMAT: &str = "heapscope-traces";
const VERSION: u64 = 1;

/// Together these keep the totals under about 10 MB, whatever is added.
const MAX_ENDPOINTS: usize = 1000;
const MAX_SPANS_IN_ALL: usize = 30_000;
const MAX_LINES: usize = 4000;
const MAX_LINES_IN_ALL: usize = 30_000;
const MAX_NOTES: usize = 10;

/// The sum of any number of requests. Two of them merge into the sum of both.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    /// Unix times in seconds: when the first request ended, and the last.
    pub(super) period: Option<(f64, f64)>,
    /// Why some requests have no counts.
    pub(super) notes: BTreeSet<String>,
    pub(super) endpoints: BTreeMap<Name, Endpoint>,
    #[serde(skip)]
    names: Names,
    #[serde(skip)]
    size: Size,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    /// Every request is in these two.
    pub duration_micros: Histogram,
    pub gc_micros: Histogram,
    /// Only the requests that the hook counted are in this one.
    pub allocations: Histogram,
    /// The root's `calls` is the number of requests that had spans.
    pub spans: Span,
    #[serde(skip)]
    size: Size,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Size {
    spans: usize,
    lines: usize,
}

#[derive(Serialize)]
struct File<'a> {
    format: &'a str,
    version: u64,
    #[serde(flatten)]
    totals: &'a Totals,
}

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

    /// `ended_at` is a Unix time in seconds.
    pub fn record(&mut self, name: &str, request: &Request, ended_at: f64) {
        self.cover((ended_at, ended_at));
        self.update(name, request.spans.as_ref(), |endpoint| {
            endpoint.duration_micros.record(request.nanos / 1000);
            endpoint.gc_micros.record(request.gc_nanos / 1000);
            if let Some(spans) = request.spans.as_ref().filter(|_| request.counted) {
                endpoint.allocations.record(spans.allocations);
            }
        });
    }

    pub fn note(&mut self, note: &str) {
        if self.notes.len() < MAX_NOTES {
            self.notes.insert(clip(note).into());
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.period.into_iter().for_each(|period| self.cover(period));
        other.notes.iter().for_each(|note| self.note(note));
        for (name, theirs) in &other.endpoints {
            self.update(name, Some(&theirs.spans), |ours| {
                ours.duration_micros.merge(&theirs.duration_micros);
                ours.gc_micros.merge(&theirs.gc_micros);
                ours.allocations.merge(&theirs.allocations);
            });
        }
    }

    pub fn to_json(&self) -> Result<String> {
        serde_json::to_string(&File { format: FORMAT, version: VERSION, totals: self })
            .map_err(|error| Error::BadFile(error.to_string()))
    }

    /// What it reads goes through [`Self::merge`], so it is in order and within bounds whatever the file held.
    pub fn from_json(text: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct Header {
            format: Option<String>,
            version: Option<u64>,
        }
        let bad = |error: serde_json::Error| {
            Error::BadFile(if error.is_eof() {
                "it is empty or cut off".into()
            } else {
                format!("it is damaged: {error}")
            })
        };
        match serde_json::from_str(text).map_err(bad)? {
            Header { format: Some(format), version: Some(VERSION) } if format == FORMAT => {}
            Header { format: Some(format), version: Some(version) } if format == FORMAT && version > VERSION => {
                return Err(Error::BadFile(format!(
                    "it has format {version}, and this heapscope reads up to {VERSION}"
                )));
            }
            _ => return Err(Error::BadFile("it is not a file of traces".into())),
        }
        let mut totals = Self::default();
        totals.merge(&serde_json::from_str(text).map_err(bad)?);
        Ok(totals)
    }

    fn cover(&mut self, (from, till): (f64, f64)) {
        self.period = Some(self.period.map_or((from, till), |period| (period.0.min(from), period.1.max(till))));
    }

    fn update(&mut self, name: &str, spans: Option<&Span>, add: impl FnOnce(&mut Endpoint)) {
        let name = clip(name);
        let name = if self.endpoints.len() < MAX_ENDPOINTS || self.endpoints.contains_key(name) { name } else { OTHER };
        let endpoint = self.endpoints.entry(self.names.intern(name)).or_default();
        add(endpoint);
        let Some(spans) = spans else { return };
        let room = MAX_SPANS.saturating_sub(endpoint.size.spans).min(MAX_SPANS_IN_ALL.saturating_sub(self.size.spans));
        endpoint.spans.merge(spans, 0, &mut Room(room), &mut self.names);
        endpoint.remeasure(&mut self.size);
        if endpoint.size.lines > MAX_LINES {
            endpoint.thin(MAX_LINES / 2, &mut self.names, &mut self.size);
        }
        while self.size.lines > MAX_LINES_IN_ALL {
            let Some(largest) = self.endpoints.values_mut().max_by_key(|endpoint| endpoint.size.lines) else { break };
            largest.thin(largest.size.lines / 2, &mut self.names, &mut self.size);
        }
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
