//! Writes a cause up as a [`Holder`], from the profiles alone.

use super::cause::{Obscurity, obscurity};
use super::history::Measure;
use super::region::{Cause, Region};
use super::{ClassGrowth, History, Holder, Rule, Traits, Trend, Unit};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, RootKind, Via};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// A collection of small integers allocates nothing until it doubles. Each entry costs at least this in the end.
const BYTES_PER_ENTRY: f64 = 8.0;
/// A block this near a holder's entries is what the entries are for, as with a subscriber and its block.
const CALLBACK_DEPTH: usize = 2;
const CALLBACK_WORDS: &[&str] = &["subscriber", "listener", "callback", "observer", "hook", "handler"];

pub(super) fn holder(history: &History, rule: Rule, cause: &Cause) -> Holder {
    let (table, lead) = (history.table(), cause.lead());
    let (series, unit) = (lead.series(history), unit(table, lead));
    let bytes = history.total(cause.paths(), Measure::Bytes);
    let reserved = rule.rate(&series) * if unit == Unit::Bytes { 1.0 } else { BYTES_PER_ENTRY };
    let mut top_classes = class_growth(history, rule, cause.paths());
    top_classes.sort_by_key(|class| Reverse(class.shallow_bytes));
    let path = table.text(lead.anchor);
    let mut other_paths: Vec<_> = cause.regions().iter().map(|region| table.text(region.anchor)).collect();
    other_paths.sort();
    other_paths.dedup();
    other_paths.retain(|other| *other != path);
    Holder {
        heaviest_path: table.text(heaviest(history, rule, lead)),
        class_name: table.class(lead.anchor).name.clone(),
        objects_per_cycle: rule.rate(&history.total(cause.paths(), Measure::Count)).max(0.0),
        bytes_per_cycle: Some(rule.rate(&bytes)).filter(|&rate| rate > 0.0).unwrap_or(reserved),
        retained_bytes: bytes.last().map_or(0, |&bytes| bytes as u64),
        allocation_sites: Vec::new(),
        fingerprint: fingerprint(&table.stable_text(lead.anchor)),
        reason: lead.reason,
        rank: 0,
        traits: traits(history, rule, cause),
        path,
        other_paths,
        top_classes,
        series,
        unit,
    }
}

fn unit(table: &PathTable, region: &Region) -> Unit {
    match (region.measure, table.class(region.origin).kind) {
        (Measure::Count, _) => Unit::Objects,
        (_, Kind::String) => Unit::Bytes,
        _ => Unit::Entries,
    }
}

/// What each class gained on these paths, in the order that the classes first appear.
fn class_growth(history: &History, rule: Rule, paths: impl Iterator<Item = PathId>) -> Vec<ClassGrowth> {
    let table = history.table();
    let mut rows: Vec<ClassGrowth> = Vec::new();
    let mut positions = FxHashMap::default();
    for path in paths {
        let position = *positions.entry(table.class_id(path)).or_insert_with(|| {
            rows.push(ClassGrowth { name: table.class(path).name.clone(), count: 0, shallow_bytes: 0 });
            rows.len() - 1
        });
        rows[position].count += rule.gain(&history.series(path, Measure::Count));
        rows[position].shallow_bytes += rule.gain(&history.series(path, Measure::Bytes));
    }
    rows.retain(|row| row.count > 0 || row.shallow_bytes > 0);
    rows
}

/// The deepest path that has most of the region's new bytes on or under it.
fn heaviest(history: &History, rule: Rule, region: &Region) -> PathId {
    let table = history.table();
    let mut under = FxHashMap::<PathId, i64>::default();
    for &path in region.paths.iter().rev() {
        let gain = under.get(&path).unwrap_or(&0) + rule.gain(&history.series(path, Measure::Bytes));
        under.insert(path, gain);
        if let Some(owner) = table.parent(path) {
            *under.entry(owner).or_default() += gain;
        }
    }
    let total = under[&region.origin];
    let deepest = region.paths.iter().rev().find(|path| total > 0 && under[path] * 2 > total);
    table.visible(*deepest.unwrap_or(&region.origin))
}

fn traits(history: &History, rule: Rule, cause: &Cause) -> Traits {
    let (table, lead) = (history.table(), cause.lead());
    let multiplies = |path: &PathId| rule.trend(&history.series(*path, Measure::Count)) == Trend::Growing;
    let below_origin = |path| table.ancestry(path).take_while(|&above| above != lead.origin);
    let bytes = |paths: &mut dyn Iterator<Item = PathId>| rule.gain(&history.total(paths, Measure::Bytes)) as f64;
    let is_captured = |path| matches!(table.step(path).via, Via::Edge(EdgeKind::Local | EdgeKind::Receiver));
    let captured = bytes(&mut lead.paths.iter().copied().filter(|&path| below_origin(path).any(is_captured)));
    let is_callback =
        |path: &PathId| table.class(*path).kind == Kind::Block && below_origin(*path).count() <= CALLBACK_DEPTH;
    let variable = match table.ancestry(lead.anchor).find(|&path| !table.name(path).is_empty()) {
        Some(path) if table.step(path).via != Via::Root(RootKind::Vm) => table.name(path).into(),
        _ => table.text(lead.anchor),
    };
    let visible = cause.paths().filter(|path| !table.class(*path).is_hidden() && multiplies(path));
    let mut growing_classes = class_growth(history, rule, visible);
    growing_classes.sort_by_key(ClassGrowth::is_generic);
    Traits {
        on_thread: table.ancestry(lead.origin).any(|path| table.class(path).kind.has_stack()),
        is_collection: lead.measure == Measure::Length,
        holds_callbacks: lead.members().iter().any(|path| is_callback(path) && multiplies(path))
            || CALLBACK_WORDS.iter().any(|word| variable.to_lowercase().contains(word)),
        captured_share: captured / bytes(&mut lead.paths.iter().copied()).max(1.0),
        growing_classes,
        needs_gc: obscurity(table, lead.origin) == Obscurity::SideTable,
        variable,
    }
}

/// 64-bit FNV-1a. People store fingerprints, so the function must never change.
fn fingerprint(text: &str) -> String {
    let hash = text
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{hash:016x}")
}
