//! Finds the topmost growing paths, and what each one's growth consists of.

use super::history::Measure;
use super::region::Region;
use super::series::deepest_fall;
use super::totals::Totals;
use super::{History, Inspection, Rule, Trend};
use crate::aside::{Exemption, FIXED_SLOTS, SLOWING, UNSURE};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, Via};
use crate::{Cancel, Result, try_collect, try_filled};
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;

/// Strings that replace one another get longer as the numbers in them do. A buffer gains more than this.
const MIN_STRING_GAIN: i64 = 4;
/// A path under a slowing one is part of the same cache, unless this much more of its growth came late.
const LATER_THAN_OWNER: f64 = 0.15;
/// Code that runs for the first time makes caches steadily, but fewer than this on one path.
const MIN_CACHES: i64 = 1000;
/// One object for each of this many owners is no leak, even while they are still getting theirs.
const FEW_OWNERS: i64 = 64;

type PathTrend = Option<(Measure, Trend)>;

pub(super) fn regions(
    history: &History,
    rule: Rule,
    newest: Option<&Inspection>,
    cancel: &Cancel,
) -> Result<Vec<Region>> {
    let table = history.table();
    let changed = try_collect(table.ids().filter(|&path| !history.is_constant(path)))?;
    let structures: FxHashMap<_, _> = table.links().map(|(structure, link)| (link, structure)).collect();
    let mut trends = try_filled(None, table.len())?;
    for &path in changed.iter().filter(|path| !structures.contains_key(path)) {
        cancel.check()?;
        trends[path.index()] = trend_of(history, rule, path, &trends);
    }
    let mut totals = Totals::new(history, rule, &changed);
    let confirmed = confirm(history, rule, &mut totals, &changed, &trends);
    let (mut regions, moved): (Vec<_>, _) =
        partition(history, rule, &trends, &structures)?.into_iter().partition(|region| {
            let brought = region.members().iter().any(|path| confirmed.contains(path));
            brought || (confirmed.contains(&region.origin) && !took_over(history, rule, &totals, region))
        });
    if let Some(newest) = newest.filter(|_| rule.has_trend()) {
        regions.extend(made_anew(history, moved, newest)?);
    }
    Ok(regions)
}

fn trend_of(history: &History, rule: Rule, path: PathId, trends: &[PathTrend]) -> PathTrend {
    // Steps count only by their size, which `spread` judges.
    let judge = |measure| match rule.trend(&history.series(path, measure)) {
        Trend::Stepping => (measure, Trend::Steady),
        trend => (measure, trend),
    };
    if rule.has_trend() && rule.gain(&history.series(path, Measure::Caches)) >= MIN_CACHES {
        return Some(judge(Measure::Caches)).filter(|&(_, trend)| trend == Trend::Growing);
    }
    let (count, length) = (judge(Measure::Count), judge(Measure::Length));
    let (measure, trend) = match (count.1, length.1) {
        (Trend::Growing, _) => count,
        (_, rose) if rose != Trend::Steady && is_buffer_or_collection(history, rule, path) => length,
        (Trend::Slowing | Trend::Unsure, _) => count,
        _ => return None,
    };
    let late = |path, measure| late_share(&rule.paced(&history.series(path, measure)));
    let with_owner = history.table().parent(path).and_then(|owner| {
        let (theirs, trend) = trends[owner.index()].filter(|&(_, trend)| trend != Trend::Growing)?;
        (count.1 != Trend::Steady && late(path, measure) <= late(owner, theirs) + LATER_THAN_OWNER).then_some(trend)
    });
    Some((measure, with_owner.unwrap_or(trend)))
}

/// Strings must have gained more than their rise in number explains.
fn is_buffer_or_collection(history: &History, rule: Rule, path: PathId) -> bool {
    let last = |measure| history.series(path, measure).last().copied().unwrap_or(0);
    let gain = |measure| rule.gain(&history.series(path, measure));
    let beyond_count =
        |measure| gain(measure) - gain(Measure::Count).max(0) * (last(measure) / last(Measure::Count).max(1));
    history.table().class(path).kind != Kind::String
        || beyond_count(Measure::Length).max(beyond_count(Measure::Bytes)) >= MIN_STRING_GAIN * last(Measure::Count)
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

/// Of the regions whose gains other paths lost, those that only ever gained, and gained objects made during the run.
fn made_anew(history: &History, mut moved: Vec<Region>, newest: &Inspection) -> Result<Vec<Region>> {
    moved.retain(|region| deepest_fall(&region.series(history)) == 0);
    let mut made = newest.made_during_run(history, &moved)?.into_iter();
    moved.retain(|region| {
        let counts = history.total(region.members().iter().copied(), Measure::Count);
        let gain = counts.last().zip(counts.get(newest.sites_since)).map_or(0, |(last, first)| last - first);
        made.next().is_some_and(|made| gain > 0 && made * 2 >= gain)
    });
    Ok(moved)
}

/// A path joins the region above it if that region's growth explains it. A variable that was there all along and
/// grows by itself starts its own, however deep it lies, and so does a leak inside a cache.
fn partition(
    history: &History,
    rule: Rule,
    trends: &[PathTrend],
    structures: &FxHashMap<PathId, PathId>,
) -> Result<Vec<Region>> {
    let table = history.table();
    let mut regions: Vec<Region> = Vec::new();
    let mut region_of: Vec<Option<u32>> = try_filled(None, table.len())?;
    for path in table.ids() {
        let trend = trends[path.index()];
        let owner = structures.get(&path).copied().or(table.parent(path));
        let above = owner.and_then(|owner| Some((owner, region_of[owner.index()]? as usize)));
        let joined = above.filter(|&(owner, index)| {
            let region = &regions[index];
            let is_variable = table.class(owner).kind == Kind::Module || !table.is_silent(path);
            let is_own = (owner == region.origin && region.measure == Measure::Length)
                || (trend == Some((Measure::Length, Trend::Growing)) && !table.step(owner).recursive);
            let explained = !(is_variable && is_own)
                || table.is_structure(owner)
                || rule.gain(&history.series(path, Measure::Count)) > 0;
            let is_cache = region.declared.is_none() && [Some(&SLOWING), Some(&UNSURE)].contains(&region.reason);
            explained && !(is_cache && matches!(trend, Some((_, Trend::Growing))))
        });
        if let Some((_, index)) = joined {
            let region = &mut regions[index];
            if table.parent(path) == Some(region.origin) && table.step(path).via == Via::Edge(EdgeKind::Element) {
                region.declared = region.declared.or_else(|| table.known_step(path).filter(|it| it.until.is_none()));
            }
            region.paths.push(path);
            region_of[path.index()] = Some(index as u32);
        } else if let Some((measure, trend)) = trend {
            let declared = table.known_reason(path);
            let reason = behaviour(history, rule, path, measure, trend);
            region_of[path.index()] = Some(regions.len() as u32);
            let anchor = anchor(table, path);
            regions.push(Region { origin: path, measure, anchor, paths: vec![path], reason, declared, spread: None });
        }
    }
    Ok(regions)
}

fn behaviour(
    history: &History,
    rule: Rule,
    path: PathId,
    measure: Measure,
    trend: Trend,
) -> Option<&'static Exemption> {
    let fills_slots = rule.has_trend() && measure == Measure::Count && fills_slots(history, rule, path);
    match trend {
        Trend::Slowing => Some(&SLOWING),
        _ if fills_slots => Some(&FIXED_SLOTS),
        Trend::Unsure => Some(&UNSURE),
        _ => None,
    }
}

/// Whether its objects take places that were there before: in a collection of fixed size, or one variable each of a
/// few owners, such as a pool's threads.
fn fills_slots(history: &History, rule: Rule, path: PathId) -> bool {
    let table = history.table();
    let Some(owner) = table.parent(path).filter(|_| !table.step(path).recursive) else { return false };
    if table.step(path).via == Via::Edge(EdgeKind::Element) {
        return rule.gain(&history.series(owner, Measure::Length)) <= 0;
    }
    let [owners, objects] = [owner, path].map(|path| history.series(path, Measure::Count));
    let is_variable = !table.name(path).is_empty() && !table.name(path).contains('*');
    is_variable && rule.gain(&owners) <= 0 && objects.last() <= owners.last() && owners.last() <= Some(&FEW_OWNERS)
}

/// A list, tree or nest of collections is known by its head.
pub(crate) fn anchor(table: &PathTable, origin: PathId) -> PathId {
    let identity = |path| (table.step(path).via, table.name(path), table.class_id(path));
    let is_entry = |path| table.step(path).via == Via::Edge(EdgeKind::Element);
    let above = || table.ancestry(origin).skip(1);
    let head = if table.is_structure(origin) {
        above().find(|&path| table.class(path).kind != Kind::Scope)
    } else if !table.step(origin).recursive {
        None
    } else if is_entry(origin) {
        above().find(|&path| !is_entry(path))
    } else {
        let first = above().find(|&path| identity(path) == identity(origin)).unwrap_or(origin);
        table.parent(first).filter(|&head| table.class_id(head) == table.class_id(origin)).or(Some(first))
    };
    table.visible(head.unwrap_or(origin))
}
