use super::Span;
use super::names::Name;
use super::span::{MAX_SPANS, Room};

/// One request, ready to be added to the totals.
pub struct Request {
    pub nanos: u64,
    pub gc_nanos: u64,
    /// The span tree, if the request was chosen for one.
    pub spans: Option<Span>,
    /// Its allocations were counted, from start to end.
    pub counted: bool,
}

/// The span tree of a request under way. The caller owns the clock and the count of allocations.
pub struct Recording {
    root: Span,
    open: Vec<Open>,
    room: Room,
    lines_added: usize,
}

struct Open {
    token: u64,
    /// Its place among its parent's children. A span with none counts toward the one above it.
    index: Option<usize>,
    nanos: u64,
    allocations: u64,
}

/// A request that runs for hours must not grow without bound. Later samples only go without a line.
const MAX_SAMPLES: usize = 100_000;
/// Only a caller that never leaves its spans gets this far.
const MAX_OPEN: usize = 10_000;

impl Default for Recording {
    fn default() -> Self {
        Self { root: Span::default(), open: Vec::new(), room: Room(MAX_SPANS), lines_added: 0 }
    }
}

impl Recording {
    pub fn enter(&mut self, name: &str, token: u64, nanos: u64, allocations: u64) {
        if self.open.len() < MAX_OPEN {
            let (depth, accepted) = (self.open.len(), self.open.last().is_none_or(|open| open.index.is_some()));
            let parent = innermost(&mut self.root, &self.open);
            let index =
                (accepted && parent.takes_children(depth)).then(|| parent.child(name, &mut self.room, |it| it.into()));
            self.open.push(Open { token, index, nanos, allocations });
        }
    }

    /// Ends the innermost span that has this token, and any that were left open inside it.
    pub fn leave(&mut self, token: u64, nanos: u64, allocations: u64) {
        if let Some(depth) = self.open.iter().rposition(|open| open.token == token) {
            self.close_to(depth, nanos, allocations);
        }
    }

    /// A sample that stands for `weight` allocations of the innermost span.
    pub fn sample(&mut self, site: &str, app_site: Option<&str>, class: &str, weight: u64) {
        if self.lines_added < MAX_SAMPLES {
            let span = innermost(&mut self.root, &self.open);
            let before = span.lines.len();
            span.add_line((site, app_site, class), weight, |name| Name::from(name));
            self.lines_added += span.lines.len() - before;
        }
    }

    /// Both figures run from 0 at the start of the request.
    pub fn finish(mut self, nanos: u64, allocations: u64) -> Span {
        self.close_to(0, nanos, allocations);
        Span { calls: 1, nanos, allocations, ..self.root }
    }

    fn close_to(&mut self, depth: usize, nanos: u64, allocations: u64) {
        while let Some(open) = self.open.last().filter(|_| self.open.len() > depth) {
            if open.index.is_some() {
                let span = innermost(&mut self.root, &self.open);
                span.calls += 1;
                span.nanos += nanos.saturating_sub(open.nanos);
                span.allocations += allocations.saturating_sub(open.allocations);
            }
            self.open.pop();
        }
    }
}

fn innermost<'a>(root: &'a mut Span, open: &[Open]) -> &'a mut Span {
    open.iter().map_while(|open| open.index).fold(root, |span, index| &mut span.children[index])
}
