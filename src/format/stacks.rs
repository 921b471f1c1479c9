use crate::trace::{LineEstimate, Settled, Span};
use rustc_hash::FxHashMap;

/// Allocations as weighted stacks. A trace's are endpoint, spans, the app's line, the allocating line and class.
#[derive(Default)]
pub struct Stacks<'a> {
    pub(super) title: &'a str,
    /// The weights are bytes, and not objects.
    pub(super) in_bytes: bool,
    pub(super) period: Option<(f64, f64)>,
    pub(super) frames: Vec<Frame<'a>>,
    pub(super) samples: Vec<Sample>,
    /// Some request's bytes were counted.
    pub(super) has_bytes: bool,
    indexes: FxHashMap<Frame<'a>, usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Frame<'a> {
    pub name: &'a str,
    /// The file and line, if the frame is a line of code.
    pub position: Option<(&'a str, u32)>,
}

pub(super) struct Sample {
    /// Indexes of frames, the endpoint first.
    pub stack: Vec<usize>,
    /// Objects and their bytes, estimated for all requests. They are never both 0.
    pub weight: u64,
    pub bytes: u64,
}

/// Gives whole weights by rounding their running sum, so that many small ones still add up to the endpoint's total.
struct Weights {
    scale: f64,
    sum: f64,
}

impl<'a> Stacks<'a> {
    /// Of one endpoint, or of all.
    pub fn new(totals: &'a Settled, only: Option<&str>) -> Self {
        let totals = totals.totals();
        let mut stacks = Self { title: "Allocated objects", period: totals.period(), ..Self::default() };
        for (name, endpoint) in totals.endpoints().filter(|(name, _)| only.is_none_or(|only| only == *name)) {
            let mut weights = endpoint.scales().map(|scale| Weights { scale, sum: 0.0 });
            stacks.add_span(name, &endpoint.spans, &mut Vec::new(), &mut weights);
            stacks.has_bytes |= endpoint.bytes.count() > 0;
        }
        stacks
    }

    /// Stacks whose frames are only names.
    pub fn of_names(rows: &'a [(Vec<String>, u64)], in_bytes: bool) -> Self {
        let mut stacks = Self { title: "HeapScope allocations", in_bytes, ..Self::default() };
        for (names, weight) in rows {
            let stack = names.iter().map(|name| stacks.index(Frame::named(name))).collect();
            stacks.samples.push(Sample { stack, weight: *weight, bytes: 0 });
        }
        stacks
    }

    /// For a format that has one weight.
    pub(super) fn weighted(&self) -> impl Iterator<Item = &Sample> {
        self.samples.iter().filter(|sample| sample.weight > 0 || !self.has_bytes)
    }

    fn add_span(&mut self, name: &'a str, span: &'a Span, above: &mut Vec<usize>, weights: &mut [Weights; 2]) {
        above.push(self.index(Frame::named(name)));
        for line in span.estimates() {
            let (weight, bytes) = (weights[0].next(line.allocations), weights[1].next(line.bytes));
            if weight > 0 || bytes > 0 {
                let stack = above.iter().copied().chain(frames(line).map(|frame| self.index(frame))).collect();
                self.samples.push(Sample { stack, weight, bytes });
            }
        }
        span.children.iter().for_each(|child| self.add_span(&child.name, child, above, weights));
        above.pop();
    }

    fn index(&mut self, frame: Frame<'a>) -> usize {
        *self.indexes.entry(frame).or_insert_with(|| {
            self.frames.push(frame);
            self.frames.len() - 1
        })
    }
}

/// "(other)" and "(not sampled)" stand for both the line and the class, and are one frame.
fn frames(line: LineEstimate<'_>) -> impl Iterator<Item = Frame<'_>> {
    let class = (line.class != line.site).then(|| Frame::named(line.class));
    line.app_site.into_iter().chain([line.site]).map(Frame::line).chain(class)
}

impl<'a> Frame<'a> {
    fn named(name: &'a str) -> Self {
        Self { name: if name.is_empty() { "(unnamed)" } else { name }, position: None }
    }

    fn line(site: &'a str) -> Self {
        let position = site.rsplit_once(':').and_then(|(file, line)| Some((file, line.parse().ok()?)));
        Self { position, ..Self::named(site) }
    }
}

impl Weights {
    fn next(&mut self, amount: f64) -> u64 {
        let before = self.sum.round();
        self.sum += amount * self.scale;
        (self.sum.round() - before) as u64
    }
}
