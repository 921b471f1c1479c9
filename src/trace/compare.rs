//! What changed in one endpoint between two sets of totals, beyond the noise of their requests.

use super::endpoint::SURE_REQUESTS;
use super::line::OBJECT_BYTES;
use super::{Endpoint, OTHER, Span};
use serde::Serialize;
use std::collections::{BTreeMap, BTreeSet};

/// A change must be this share of the endpoint, span or line itself, this share of the request, and this large.
pub(super) const OF_ENDPOINT: f64 = 0.05;
const OF_PART: f64 = 0.1;
const OF_REQUEST: f64 = 0.01;
const FLOORS: [f64; 2] = [10.0, 65_536.0];
/// A span that runs this many times more or less matters, however large its request.
const CALLS: f64 = 5.0;
/// How many standard errors a change must be. Few spans differ by that many calls, so chance has fewer tries there.
pub(super) const ERRORS: f64 = 4.0;
const ERRORS_WITH_CALLS: f64 = 3.0;
/// A span is left out if its changed children make this share of its change.
const EXPLAINED: f64 = 0.8;
/// The most objects, and bytes, that one sample of a line stands for.
const SAMPLE_WEIGHTS: [f64; 2] = [1000.0, 524_288.0];
/// A burst is taken to make up for this much thinning by its closer samples. Most make up for more.
const BURST_DENSITY: f64 = 4.0;
const MAX_LINES: usize = 8;
/// Indexes of what is compared.
pub(super) const MEASURES: [usize; 2] = [0, 1];

#[derive(Debug, Serialize)]
pub struct EndpointChange<'a> {
    pub name: &'a str,
    #[serde(flatten)]
    pub amounts: Amounts,
    /// It bloats on one side only. This is the most that a request raised RSS.
    pub rss_growth: Option<Pair>,
    pub spans: Vec<SpanChange<'a>>,
    pub lines: Vec<LineChange<'a>>,
}

#[derive(Debug, Serialize)]
pub struct SpanChange<'a> {
    pub name: &'a str,
    /// The spans around it, outermost first.
    pub within: Vec<&'a str>,
    pub calls: Pair,
    #[serde(flatten)]
    pub amounts: Amounts,
}

#[derive(Debug, Serialize)]
pub struct LineChange<'a> {
    pub site: &'a str,
    #[serde(flatten)]
    pub amounts: Amounts,
}

/// Means for one request. There are no bytes unless both sides have them.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Amounts {
    pub allocations: Pair,
    pub allocated_bytes: Option<Pair>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Pair {
    pub before: f64,
    pub after: f64,
}

struct LineMeans<'a> {
    site: &'a str,
    means: [Pair; 2],
    /// An edit moves the lines below it, so a line counts only if its file changed the same way.
    is_as_its_file: [bool; 2],
}

/// One endpoint, before and after.
pub(super) struct Sides<'a>(pub [&'a Endpoint; 2]);

impl<'a> Sides<'a> {
    pub fn roots(&self) -> [Option<&'a Span>; 2] {
        self.0.map(|side| Some(&side.spans))
    }

    /// `least` is the share by which the whole request must change.
    pub fn change(&self, name: &'a str, least: f64) -> Option<EndpointChange<'a>> {
        let (roots, mut spans) = (self.roots(), Vec::new());
        self.find_spans(roots, &mut Vec::new(), &mut spans);
        spans.sort_by(|a, b| b.amounts.size().total_cmp(&a.amounts.size()));
        let has_changed = !spans.is_empty() || self.has_changed(roots, least, false);
        let (amounts, rss_growth) = (self.amounts(self.means(roots)), self.bloat());
        let lines = if has_changed { self.lines() } else { Vec::new() };
        (has_changed || rss_growth.is_some()).then_some(EndpointChange { name, amounts, rss_growth, spans, lines })
    }

    pub fn bloat(&self) -> Option<Pair> {
        let [before, after] = self.0.map(|side| side.rss_growth);
        let differs = before.max.max(after.max) / 4 > before.max.min(after.max);
        (before.bloat().is_some() != after.bloat().is_some() && differs)
            .then(|| [before, after].map(|it| it.max as f64).into())
    }

    /// How many requests have this measure on each side, if both have enough.
    pub fn requests(&self, measure: usize) -> Option<[f64; 2]> {
        let counts = self.0.map(|side| [&side.allocations, &side.bytes][measure].count());
        counts.iter().all(|&count| count >= SURE_REQUESTS).then(|| counts.map(|count| count as f64))
    }

    pub fn means(&self, spans: [Option<&Span>; 2]) -> [Pair; 2] {
        MEASURES.map(|measure| {
            let mean = |at: usize| {
                let requests = [&self.0[at].allocations, &self.0[at].bytes][measure].count().max(1);
                spans[at].map_or(0, |span| [span.allocations, span.bytes][measure]) as f64 / requests as f64
            };
            [mean(0), mean(1)].into()
        })
    }

    fn amounts(&self, [allocations, bytes]: [Pair; 2]) -> Amounts {
        Amounts { allocations, allocated_bytes: self.0.iter().all(|side| side.bytes.count() > 0).then_some(bytes) }
    }

    pub fn matters(&self, measure: usize, mean: Pair, of_itself: f64, of_request: f64) -> bool {
        let request = self.means(self.roots())[measure].before;
        mean.size() >= FLOORS[measure].max(mean.before * of_itself).max(request * of_request)
    }

    fn has_changed(&self, spans: [Option<&Span>; 2], of_itself: f64, has_other_calls: bool) -> bool {
        let (of_request, errors) = if has_other_calls { (0.0, ERRORS_WITH_CALLS) } else { (OF_REQUEST, ERRORS) };
        MEASURES.into_iter().zip(self.means(spans)).any(|(measure, mean)| {
            self.matters(measure, mean, of_itself, of_request) && self.differs(spans, measure, errors)
        })
    }

    pub fn differs(&self, spans: [Option<&Span>; 2], measure: usize, errors: f64) -> bool {
        let (mean, squares) = (self.means(spans)[measure], spans.map(|it| it.map_or(0.0, |it| it.squares[measure])));
        self.requests(measure).is_some_and(|requests| is_beyond_noise(mean, squares, requests, errors))
    }

    /// Gives the change in objects and in bytes that those which it found account for.
    fn find_spans(
        &self,
        parents: [Option<&'a Span>; 2],
        within: &mut Vec<&'a str>,
        found: &mut Vec<SpanChange<'a>>,
    ) -> [f64; 2] {
        let names: BTreeSet<&str> = parents.iter().flatten().flat_map(|it| &it.children).map(|it| &*it.name).collect();
        let mut accounted = [0.0; 2];
        for name in names.into_iter().filter(|&name| name != OTHER) {
            let spans = parents.map(|parent| parent?.children.iter().find(|child| &*child.name == name));
            within.push(name);
            let mut inside = self.find_spans(spans, within, found);
            within.pop();
            let calls =
                |at: usize| spans[at].map_or(0, |span| span.calls) as f64 / self.0[at].spans.calls.max(1) as f64;
            let (calls, means) = (Pair::from([calls(0), calls(1)]), self.means(spans));
            let is_explained = calls.size() < CALLS
                && MEASURES.iter().all(|&at| {
                    (means[at].step() - inside[at]).abs() <= (means[at].size() * (1.0 - EXPLAINED)).max(FLOORS[at])
                })
                && inside != [0.0; 2];
            if !is_explained && self.has_changed(spans, OF_PART, calls.size() >= CALLS) {
                found.push(SpanChange { name, within: within.clone(), calls, amounts: self.amounts(means) });
                inside = means.map(Pair::step);
            }
            accounted = MEASURES.map(|at| accounted[at] + inside[at]);
        }
        accounted
    }

    fn lines(&self) -> Vec<LineChange<'a>> {
        let changed = self.line_means().into_iter().filter(|line| {
            MEASURES.into_iter().any(|at| line.is_as_its_file[at] && self.line_has_changed(at, line.means[at]))
        });
        let mut changed: Vec<_> =
            changed.map(|line| LineChange { site: line.site, amounts: self.amounts(line.means) }).collect();
        changed.sort_by(|a, b| b.amounts.size().total_cmp(&a.amounts.size()));
        changed.truncate(MAX_LINES);
        changed
    }

    pub fn line_that_rose_most(&self, measure: usize) -> Option<&'a str> {
        let rose =
            self.line_means().into_iter().filter(|it| it.is_as_its_file[measure] && it.means[measure].step() > 0.0);
        rose.max_by(|a, b| a.means[measure].step().total_cmp(&b.means[measure].step())).map(|line| line.site)
    }

    fn line_means(&self) -> Vec<LineMeans<'a>> {
        let (mut lines, mut files) = (BTreeMap::<_, [[f64; 2]; 2]>::new(), BTreeMap::<_, [[f64; 2]; 2]>::new());
        let file_of = |site: &'a str| site.rsplit_once(':').map(|(file, _)| file);
        for (at, summary) in self.0.iter().map(|side| side.summary("")).enumerate() {
            let objects = summary.app_lines.iter().map(|line| (0, line.site, line.allocations));
            for (measure, site, mean) in objects.chain(summary.byte_sites.iter().map(|it| (1, it.site, it.bytes))) {
                let Some(file) = file_of(site) else { continue };
                lines.entry(site).or_default()[measure][at] += mean;
                files.entry(file).or_default()[measure][at] += mean;
            }
        }
        let line = |(site, means): (&'a str, [[f64; 2]; 2])| {
            let means = means.map(Pair::from);
            let file = file_of(site).map_or([Pair::default(); 2], |file| files[file].map(Pair::from));
            LineMeans { site, means, is_as_its_file: MEASURES.map(|at| file[at].step() / means[at].step() >= 0.5) }
        };
        lines.into_iter().map(line).collect()
    }

    /// A line has the noise of its samples, and is taken to vary between requests as its endpoint does. Where the
    /// hook was on in bursts, it rests on that many times fewer requests.
    fn line_has_changed(&self, measure: usize, mean: Pair) -> bool {
        let variance = |at: usize, mean: f64, requests: f64| {
            let all = [&self.0[at].allocations, &self.0[at].bytes][measure];
            let thinning = self.0[at].thinning();
            let weight = (all.sum() as f64 / 250.0).min(SAMPLE_WEIGHTS[measure]) * (thinning / BURST_DENSITY).max(1.0);
            (mean * weight + (mean * all.relative_spread()).powi(2) * thinning) / requests
        };
        let error =
            |[before, after]: [f64; 2]| (variance(0, mean.before, before) + variance(1, mean.after, after)).sqrt();
        self.matters(measure, mean, OF_PART, OF_REQUEST)
            && self.requests(measure).is_some_and(|it| mean.size() > 3.0 * error(it))
    }
}

/// Thousands of spans are compared, so both tests are strict. The first is Welch's. The second sets the difference
/// against the spread of all the requests together, which keeps a few that happen to be alike from passing for exact.
fn is_beyond_noise(mean: Pair, squares: [f64; 2], [before, after]: [f64; 2], errors: f64) -> bool {
    let variance = |mean: f64, squares: f64, count: f64| (squares - count * mean * mean).max(0.0) / (count - 1.0);
    let welch =
        (variance(mean.before, squares[0], before) / before + variance(mean.after, squares[1], after) / after).sqrt();
    let all = before + after;
    let together = variance((mean.before * before + mean.after * after) / all, squares[0] + squares[1], all);
    mean.size() > welch * (errors + 12.0 / (before.min(after) - 1.0))
        && mean.size() > (together * (1.0 / before + 1.0 / after)).sqrt() * (0.9 * (all - 1.0).sqrt()).min(errors)
}

impl Amounts {
    /// The change in bytes, with the objects as the smallest slots.
    pub(super) fn size(&self) -> f64 {
        (self.allocations.size() * OBJECT_BYTES as f64).max(self.allocated_bytes.map_or(0.0, Pair::size))
    }
}

impl Pair {
    pub(super) fn step(self) -> f64 {
        self.after - self.before
    }

    pub(super) fn size(self) -> f64 {
        self.step().abs()
    }
}

impl From<[f64; 2]> for Pair {
    fn from([before, after]: [f64; 2]) -> Self {
        Self { before, after }
    }
}
