//! Finds growth that no single path shows, in the total of all that lies outside the regions.

use super::history::Measure;
use super::noise::{NOTABLE_BYTES, STRAY_BYTES};
use super::region::{Region, Spread};
use super::{History, Rule, Trend};
use crate::aside::{self, UNSURE};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, Via};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

/// The growth is named by the deepest path that has this share of it underneath.
const NEARLY_ALL: f64 = 0.8;

pub(super) fn region(history: &History, rule: Rule, regions: &[Region]) -> Option<Region> {
    let table = history.table();
    let taken: FxHashSet<_> = regions.iter().flat_map(|region| &region.paths).collect();
    let call_caches = aside::call_cache_classes();
    let counts = |path: &PathId| {
        let class = table.class(*path);
        !history.is_constant(*path)
            && !taken.contains(path)
            && class.kind != Kind::Code
            && !call_caches.contains(&&*class.name)
    };
    let rest: Vec<_> = table.ids().filter(counts).filter(|&path| table.known_reason(path).is_none()).collect();
    trend(history, rule, &rest)?;

    let mut under = BTreeMap::<PathId, i64>::new();
    for &path in &rest {
        let gain = rule.gain(&history.series(path, Measure::Bytes));
        table.ancestry(path).for_each(|above| *under.entry(above).or_default() += gain);
    }
    let total = rule.gain(&history.total(rest.iter().copied(), Measure::Bytes)) as f64;
    let below = |top| rest.iter().copied().filter(|&path| is_under(table, path, top)).collect::<Vec<_>>();
    let tops = under.iter().rev().filter(|&(_, &gain)| gain as f64 >= NEARLY_ALL * total).map(|(&path, _)| Some(path));
    let (top, paths, trend) = tops.chain([None]).find_map(|top| {
        let paths = below(top);
        trend(history, rule, &paths).map(|trend| (top, paths, trend))
    })?;
    under.retain(|&path, gain| *gain > 0 && Some(path) != top && is_under(table, path, top));
    let spread = fold(table, top, &under, total).or_else(|| {
        let top = table.visible(top?);
        Some(Spread { text: table.text(top), anchors: vec![top] })
    })?;
    let (anchor, reason) = (spread.anchors[0], (trend == Trend::Unsure).then_some(&UNSURE));
    Some(Region {
        origin: anchor,
        measure: Measure::Bytes,
        anchor,
        paths,
        reason,
        declared: None,
        spread: Some(spread),
    })
}

fn trend(history: &History, rule: Rule, paths: &[PathId]) -> Option<Trend> {
    let bytes = history.total(paths.iter().copied(), Measure::Bytes);
    let (trend, least) = match rule.trend(&bytes) {
        Trend::Growing => (Trend::Growing, STRAY_BYTES),
        Trend::Unsure | Trend::Stepping => (Trend::Unsure, NOTABLE_BYTES),
        Trend::Steady | Trend::Slowing => return None,
    };
    // All the rest of a heap is never quite still, so a run goes on only for what it gained of late.
    (if rule.is_open() { rule.late_gain(&bytes) } else { rule.gain(&bytes) } >= least).then_some(trend)
}

fn is_under(table: &PathTable, path: PathId, top: Option<PathId>) -> bool {
    top.is_none_or(|top| table.ancestry(path).any(|above| above == top))
}

/// Writes `*` for the steps after `top`, and then the variable that has most of the growth, if one has.
fn fold(table: &PathTable, top: Option<PathId>, under: &BTreeMap<PathId, i64>, total: f64) -> Option<Spread> {
    let (children, deeper): (Vec<PathId>, Vec<_>) = under.keys().partition(|&&path| table.parent(path) == top);
    let heaviest = *children.iter().filter(|_| children.len() > 1).max_by_key(|path| under[path])?;
    let above = top.map_or(String::new(), |top| table.text(top));
    let start = match table.step(heaviest).via {
        Via::Edge(EdgeKind::Constant) if above != "Object" => format!("{above}::*"),
        Via::Edge(EdgeKind::Constant) | Via::Root(_) => "*".into(),
        Via::Edge(EdgeKind::Element) => format!("{above}[*]"),
        Via::Edge(_) => format!("{above}.*"),
    };
    let mut by_name = FxHashMap::<&str, (i64, Vec<PathId>)>::default();
    for path in deeper.into_iter().filter(|&path| !table.name(path).is_empty() && !table.is_silent(path)) {
        let (gain, paths) = by_name.entry(table.name(path)).or_default();
        *gain += under[&path];
        paths.push(path);
    }
    let shared = by_name.into_iter().filter(|(_, (gain, paths))| paths.len() > 1 && *gain as f64 * 2.0 > total);
    Some(match shared.min_by_key(|(_, (gain, paths))| (-gain, paths[0])) {
        Some((name, (_, anchors))) => {
            let is_constant = table.step(anchors[0]).via == Via::Edge(EdgeKind::Constant);
            Spread { text: format!("{start}{}{name}", if is_constant { "::" } else { "." }), anchors }
        }
        None => Spread { text: start, anchors: children },
    })
}
