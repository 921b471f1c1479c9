use super::names::{Name, Names, clip};
use super::span::{MAX_SPANS, Room};
use super::{Causes, Span};
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};
use std::hash::BuildHasher;

/// One request, ready to be added to the totals.
#[derive(Default)]
pub struct Request {
    pub nanos: u64,
    pub gc_nanos: u64,
    /// The collections that it started, where the collector tells.
    pub collections: Option<Causes>,
    pub rss_growth: u64,
    /// Code was loaded or compiled meanwhile.
    pub loaded_code: bool,
    /// The span tree, if the request had a trace.
    pub spans: Option<Span>,
    /// Its allocations were counted, from start to end.
    pub counted: bool,
    /// So were its bytes.
    pub weighed: bool,
    /// The throttle chose it, for lines and bytes.
    pub is_chosen: bool,
    /// How many of its objects were made while the allocation hook was off.
    pub unwatched: u64,
    pub held: Option<Held>,
}

/// The most that one request had from `malloc` at once, and the app's line that had most of it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Held {
    pub bytes: u64,
    pub site: Name,
    pub site_bytes: u64,
}

impl Held {
    pub(super) fn clipped(&self) -> Self {
        Self { site: clip(&self.site).into(), ..*self }
    }
}

/// What a request has used since it began.
#[derive(Clone, Copy, Default)]
pub struct Used {
    pub nanos: u64,
    pub allocations: u64,
    pub bytes: u64,
}

/// The span tree of a request under way. The caller owns the clock and the counts.
pub struct Recording {
    root: Span,
    open: Vec<Open>,
    room: Room,
    lines_added: usize,
    place: u64,
}

struct Open {
    token: u64,
    /// Its place among its parent's children. A span with none counts toward the one above it.
    index: Option<usize>,
    /// Stands for its name and those of the spans around it.
    path: u64,
    before: Used,
}

/// A request that runs for hours must not grow without bound. Later samples only go without a line.
const MAX_SAMPLES: usize = 100_000;
/// Only a caller that never leaves its spans gets this far.
const MAX_OPEN: usize = 10_000;

impl Default for Recording {
    fn default() -> Self {
        Self { root: Span::default(), open: Vec::new(), room: Room(MAX_SPANS), lines_added: 0, place: 0 }
    }
}

impl Recording {
    pub fn enter(&mut self, name: &str, token: u64, used: Used) {
        if self.open.len() < MAX_OPEN {
            let (depth, accepted) = (self.open.len(), self.open.last().is_none_or(|open| open.index.is_some()));
            let parent = innermost(&mut self.root, &self.open);
            let index =
                (accepted && parent.takes_children(depth)).then(|| parent.child(name, &mut self.room, |it| it.into()));
            self.place = FxBuildHasher.hash_one((self.open.last().map(|open| open.path), name));
            self.open.push(Open { token, index, path: self.place, before: used });
        }
    }

    /// Ends the innermost span that has this token, and any that were left open inside it.
    pub fn leave(&mut self, token: u64, used: Used) {
        if let Some(depth) = self.open.iter().rposition(|open| open.token == token) {
            self.place = !self.open[depth].path;
            self.close_to(depth, used);
        }
    }

    /// Stands for the last boundary: the span that was entered or left there.
    pub fn place(&self) -> u64 {
        self.place
    }

    /// A sample that stands for some objects and some bytes of the innermost span.
    pub fn sample(&mut self, site: &str, app_site: Option<&str>, class: &str, weight: (u64, u64)) {
        if self.lines_added < MAX_SAMPLES {
            let span = innermost(&mut self.root, &self.open);
            let before = span.lines.len();
            span.add_line((site, app_site, class), weight, |name| Name::from(name));
            self.lines_added += span.lines.len() - before;
        }
    }

    /// The names of the open spans, outermost first.
    pub fn open_spans(&self) -> Vec<Name> {
        let spans = self.open.iter().map_while(|open| open.index).scan(&self.root, |span, index| {
            *span = &span.children[index];
            Some(span.name.clone())
        });
        spans.collect()
    }

    /// Adds the work of another thread, below the spans that were open as it started. They keep their own times.
    pub fn take_in(&mut self, work: &Span, within: &[Name]) {
        let (mut span, mut depth) = (&mut self.root, 0);
        loop {
            span.allocations += work.allocations;
            span.bytes += work.bytes;
            let Some(name) = within.get(depth).filter(|_| span.takes_children(depth)) else { break };
            let index = span.child(name, &mut self.room, |it| it.into());
            (span, depth) = (&mut span.children[index], depth + 1);
        }
        span.merge_below(work, depth, &mut self.room, &mut Names::default());
    }

    pub fn finish(mut self, used: Used) -> Span {
        self.close_to(0, used);
        let (allocations, bytes) = (self.root.allocations + used.allocations, self.root.bytes + used.bytes);
        let mut root = Span { calls: 1, nanos: used.nanos, allocations, bytes, ..self.root };
        root.visit_mut(&mut |span| span.squares = [span.allocations, span.bytes].map(|it| (it as f64).powi(2)));
        root
    }

    fn close_to(&mut self, depth: usize, used: Used) {
        while let Some(open) = self.open.last().filter(|_| self.open.len() > depth) {
            if open.index.is_some() {
                let span = innermost(&mut self.root, &self.open);
                span.calls += 1;
                span.nanos += used.nanos.saturating_sub(open.before.nanos);
                span.allocations += used.allocations.saturating_sub(open.before.allocations);
                span.bytes += used.bytes.saturating_sub(open.before.bytes);
            }
            self.open.pop();
        }
    }
}

fn innermost<'a>(root: &'a mut Span, open: &[Open]) -> &'a mut Span {
    open.iter().map_while(|open| open.index).fold(root, |span, index| &mut span.children[index])
}
