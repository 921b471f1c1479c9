//! Finds the topmost growing paths, and what each one's growth consists of.

use super::history::Measure;
use super::totals::Totals;
use super::{History, Rule, Trend};
use crate::aside::{FIXED_SLOTS, SLOWING};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, Via};
use crate::{Cancel, Result, try_collect, try_filled};
use rustc_hash::FxHashSet;
use std::cmp::Reverse;

/// Strings that replace one another get longer as the numbers in them do. A buffer gains more than this.
const MIN_STRING_GAIN: i64 = 4;
/// A path under a slowing one is part of the same cache, unless this much more of its growth came late.
const LATER_THAN_OWNER: f64 = 0.15;

/// A growing path, with the paths below it that exist because it grew.
pub(super) struct Region {
    pub origin: PathId,
    /// [`Measure::Count`] where the origin's objects multiply, and [`Measure::Length`] where they get longer.
    pub measure: Measure,
    /// The path that a person would name: the origin, or the visible object or list head above it.
    pub anchor: PathId,
    /// The origin first, and parents before children.
    pub paths: Vec<PathId>,
    /// Why it is no leak, if it is none.
    pub reason: Option<&'static str>,
}

impl Region {
    /// The paths whose objects are themselves the growth.
    pub fn members(&self) -> &[PathId] {
        &self.paths[usize::from(self.measure == Measure::Length)..]
    }

    pub fn series(&self, history: &History) -> Vec<i64> {
        history.series(self.origin, self.measure)
    }
}

/// Regions with one cause, the most readable first.
pub(super) struct Cause<'a>(pub Vec<&'a Region>);

impl Cause<'_> {
    pub fn lead(&self) -> &Region {
        self.0[0]
    }

    pub fn regions(&self) -> &[&Region] {
        &self.0
    }

    pub fn paths(&self) -> impl Iterator<Item = PathId> {
        self.0.iter().flat_map(|region| region.paths.iter().copied())
    }
}

pub(super) fn find(history: &History, rule: Rule, cancel: &Cancel) -> Result<Vec<Region>> {
    let table = history.table();
    let changed = try_collect(table.ids().filter(|&path| !history.is_constant(path)))?;
    let mut trends = try_filled(None, table.len())?;
    for &path in &changed {
        cancel.check()?;
        trends[path.index()] = trend_of(history, rule, path, &trends);
    }
    let mut totals = Totals::new(history, rule, &changed);
    let confirmed = confirm(history, rule, &mut totals, &changed, &trends);
    let mut regions = partition(history, rule, &trends)?;
    regions.retain(|region| {
        let brought = region.members().iter().any(|path| confirmed.contains(path));
        brought || (confirmed.contains(&region.origin) && !took_over(history, rule, &totals, region))
    });
    Ok(regions)
}

type PathTrend = Option<(Measure, Trend)>;

fn trend_of(history: &History, rule: Rule, path: PathId, trends: &[PathTrend]) -> PathTrend {
    let judge = |measure| (measure, rule.trend(&history.series(path, measure)));
    let (count, length) = (judge(Measure::Count), judge(Measure::Length));
    let (measure, trend) = match (count.1, length.1) {
        (Trend::Growing, _) => count,
        (_, Trend::Growing | Trend::Slowing) if is_buffer_or_collection(history, rule, path) => length,
        (Trend::Slowing, _) => count,
        _ => return None,
    };
    let late = |path, measure| late_share(rule.window(&history.series(path, measure)));
    let fills_with_owner = history.table().parent(path).is_some_and(|owner| match trends[owner.index()] {
        Some((theirs, Trend::Slowing)) if count.1 != Trend::Steady => {
            late(path, measure) <= late(owner, theirs) + LATER_THAN_OWNER
        }
        _ => false,
    });
    Some((measure, if fills_with_owner { Trend::Slowing } else { trend }))
}

fn is_buffer_or_collection(history: &History, rule: Rule, path: PathId) -> bool {
    let gain = |measure| rule.gain(&history.series(path, measure));
    let strings = history.series(path, Measure::Count).last().copied().unwrap_or(0);
    history.table().class(path).kind != Kind::String
        || gain(Measure::Length).max(gain(Measure::Bytes)) >= MIN_STRING_GAIN * strings
}

/// The share of a series' growth that came in its second half.
fn late_share(series: &[i64]) -> f64 {
    let last = series[series.len() - 1];
    (last - series[series.len() / 2]) as f64 / (last - series[0]).max(1) as f64
}

fn confirm(
    history: &History,
    rule: Rule,
    totals: &mut Totals,
    paths: &[PathId],
    trends: &[PathTrend],
) -> FxHashSet<PathId> {
    let mut risen: Vec<_> = paths.iter().filter_map(|&path| Some((path, trends[path.index()]?.0))).collect();
    risen.sort_by_cached_key(|&(path, measure)| Reverse(rule.gain(&history.series(path, measure))));
    risen.into_iter().filter(|&(path, measure)| totals.confirm(path, measure)).map(|(path, _)| path).collect()
}

/// A collection that gained entries which existed before, while another collection lost them.
fn took_over(history: &History, rule: Rule, totals: &Totals, region: &Region) -> bool {
    let entries = region.members().iter().copied().filter(|&path| history.table().parent(path) == Some(region.origin));
    let arrived = rule.gain(&history.total(entries, Measure::Count));
    arrived * 2 >= rule.gain(&region.series(history)) && totals.has_donor(region.origin, region.measure)
}

/// A path joins the region above it if that region's growth explains it. A variable that was there all along and
/// grows by itself starts its own, and so does a leak inside a cache.
fn partition(history: &History, rule: Rule, trends: &[PathTrend]) -> Result<Vec<Region>> {
    let table = history.table();
    let mut regions: Vec<Region> = Vec::new();
    let mut region_of: Vec<Option<u32>> = try_filled(None, table.len())?;
    for path in table.ids() {
        let trend = trends[path.index()];
        let above = table.parent(path).and_then(|owner| Some((owner, region_of[owner.index()]? as usize)));
        let joined = above.filter(|&(owner, index)| {
            let region = &regions[index];
            let explained = owner != region.origin
                || region.measure == Measure::Count
                || rule.gain(&history.series(path, Measure::Count)) > 0
                || (table.class(owner).kind != Kind::Module && table.is_silent(path));
            explained && !(region.reason == Some(SLOWING) && matches!(trend, Some((_, Trend::Growing))))
        });
        if let Some((_, index)) = joined {
            regions[index].paths.push(path);
            region_of[path.index()] = Some(index as u32);
        } else if let Some((measure, trend)) = trend {
            let reason = table.known_reason(path).or((trend == Trend::Slowing).then_some(SLOWING));
            let reason = reason.or_else(|| fills_slots(history, rule, path, measure).then_some(FIXED_SLOTS));
            region_of[path.index()] = Some(regions.len() as u32);
            regions.push(Region { origin: path, measure, anchor: anchor(table, path), paths: vec![path], reason });
        }
    }
    Ok(regions)
}

fn fills_slots(history: &History, rule: Rule, path: PathId, measure: Measure) -> bool {
    let step = history.table().step(path);
    let fixed = |owner| rule.gain(&history.series(owner, Measure::Length)) <= 0;
    let in_slot = step.via == Via::Edge(EdgeKind::Element) && !step.recursive;
    rule != Rule::Once && measure == Measure::Count && in_slot && step.parent.is_some_and(fixed)
}

fn anchor(table: &PathTable, origin: PathId) -> PathId {
    let mut path = origin;
    if table.step(origin).recursive {
        let identity = |path| (table.step(path).via, table.name(path), table.class_id(path));
        path = table.ancestry(origin).skip(1).find(|&above| identity(above) == identity(origin)).unwrap_or(origin);
        path = table.parent(path).filter(|&head| table.class_id(head) == table.class_id(origin)).unwrap_or(path);
    }
    table.visible(path)
}
