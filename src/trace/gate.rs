//! Which of a comparison's changes are regressions: rises beyond both a threshold and the noise.

use super::Settled;
use super::compare::{ERRORS, MEASURES, Pair, Sides};
use super::compare_gc::GcChange;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Measure {
    Allocations,
    AllocatedBytes,
    RssGrowth,
    MinorCollections,
    MajorCollections,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Standing {
    Regression,
    /// Either side has too few traced requests to tell.
    Unsure,
    Noise,
}

/// A figure that rose by more than the threshold.
#[derive(Debug, Serialize)]
pub struct Rise<'a> {
    /// The endpoint. Collections are judged for all endpoints together, and have none.
    pub name: Option<&'a str>,
    pub measure: Measure,
    #[serde(flatten)]
    pub figure: Pair,
    pub standing: Standing,
    /// The line that has most of the rise.
    pub site: Option<&'a str>,
}

impl Settled {
    /// The largest first. `threshold` is a share of the earlier figure.
    pub(super) fn rises<'a>(&'a self, earlier: &'a Self, gc: &[GcChange], threshold: f64) -> Vec<Rise<'a>> {
        let most_growth = earlier.0.endpoints().map(|(_, it)| it.rss_growth.max).max().unwrap_or(0);
        let mut rises = Vec::new();
        for (name, after) in self.0.endpoints() {
            let Some(sides) = earlier.0.endpoints.get(name).map(|before| Sides([before, after])) else { continue };
            rises.extend(MEASURES.into_iter().filter_map(|measure| sides.rise(name, measure)));
            rises.extend(sides.new_bloat(name, most_growth));
        }
        let collections = gc.iter().zip([Measure::MinorCollections, Measure::MajorCollections]);
        rises.extend(collections.filter(|(change, _)| change.changed).map(|(change, measure)| Rise {
            name: None,
            measure,
            figure: change.rate,
            standing: Standing::Regression,
            site: None,
        }));
        rises.retain(|rise| rise.figure.step() > rise.figure.before * threshold);
        let factor = |rise: &Rise| rise.figure.after / rise.figure.before;
        rises.sort_by(|a, b| factor(b).total_cmp(&factor(a)));
        rises
    }
}

impl<'a> Sides<'a> {
    fn rise(&self, name: &'a str, measure: usize) -> Option<Rise<'a>> {
        let figure = self.means(self.roots())[measure];
        let is_counted = self.0.iter().all(|side| [&side.allocations, &side.bytes][measure].count() > 0);
        (is_counted && self.matters(measure, figure, 0.0, 0.0)).then(|| {
            let standing = match self.requests(measure) {
                None => Standing::Unsure,
                Some(_) if self.differs(self.roots(), measure, ERRORS) => Standing::Regression,
                Some(_) => Standing::Noise,
            };
            let site = (standing == Standing::Regression).then(|| self.line_that_rose_most(measure)).flatten();
            let measure = [Measure::Allocations, Measure::AllocatedBytes][measure];
            Rise { name: Some(name), measure, figure, standing, site }
        })
    }

    /// The first heavy request raises RSS, whichever endpoint has it, and the others reuse that memory. So the rise
    /// must be far above that of every earlier endpoint. Traces in which none raised RSS may not have measured it.
    fn new_bloat(&self, name: &'a str, most_before: u64) -> Option<Rise<'a>> {
        let figure = self.bloat().filter(|it| most_before > 0 && it.after > 4.0 * most_before as f64)?;
        let site = self.0[1].held.as_ref().map(|held| &*held.site);
        Some(Rise { name: Some(name), measure: Measure::RssGrowth, figure, standing: Standing::Regression, site })
    }
}
