//! Finds the places that a suite's examples fed.

use super::ExampleId;
use super::birth::Survivor;
use super::keeper::Keeper;
use crate::growth::history::{Measure, NOWHERE};
use crate::growth::region::Region;
use crate::growth::series::rise;
use crate::growth::{History, find};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, Via};
use crate::{Result, try_collect, try_filled};
use rustc_hash::FxHashMap;

/// A path inside a region starts its own if this many times as many examples fed it.
const OVER_OWNER: usize = 2;
/// A table that follows the loading of code gains less than this.
const MIN_BUFFER_BYTES: i64 = 512 << 10;

/// The topmost places whose entries came from two or more examples, and that do not drop old entries for new ones.
pub(super) fn regions(
    history: &History,
    taken: &[ExampleId],
    survivors: &[Survivor],
    keepers: &[Keeper],
) -> Result<Vec<Region>> {
    let table = history.table();
    let structures: FxHashMap<_, _> = table.links().map(|(structure, link)| (link, structure)).collect();
    let mut places = FxHashMap::default();
    let mut place = |it: &Survivor| {
        let is_apps = keepers[it.path.index()] == Keeper::App;
        *places.entry(it.path).or_insert_with(|| is_apps.then(|| place_of(table, &structures, it.path)).flatten())
    };
    let mut entries = try_collect(survivors.iter().filter_map(|it| Some((place(it)?, it.birth.example, it))))?;
    entries.sort_unstable_by_key(|&((path, _), example, _)| (path, example));
    let mut fed = FxHashMap::default();
    for own in entries.chunk_by(|a, b| a.0.0 == b.0.0) {
        let (origin, measure) = own[0].0;
        let examples = own.chunk_by(|a, b| a.1 == b.1).filter(|same| same[0].1.0 % 2 == 1).count();
        if examples > 1 && !table.is_side_table(origin) && keeps_old(history, taken, own.iter().map(|it| it.2)) {
            fed.insert(origin, (measure, examples));
        }
    }

    let mut regions: Vec<Region> = Vec::new();
    let mut region_of: Vec<Option<u32>> = try_filled(None, table.len())?;
    for path in table.ids() {
        let owner = structures.get(&path).copied().or(table.parent(path));
        let above = owner.and_then(|owner| region_of[owner.index()]);
        let outer = above.map_or(0, |index| fed[&regions[index as usize].origin].1);
        if let Some(&(measure, _)) = fed.get(&path).filter(|(_, examples)| *examples > OVER_OWNER * outer) {
            region_of[path.index()] = Some(regions.len() as u32);
            regions.push(region(table, path, measure));
        } else if let Some(index) = above {
            regions[index as usize].paths.push(path);
            region_of[path.index()] = above;
        }
    }
    Ok(regions)
}

/// The Strings and collections that grew much, with their bytes, though what they gained is no new object.
pub(super) fn buffers(history: &History, region_of: &[u32], keepers: &[Keeper]) -> Vec<(Region, u64)> {
    let table = history.table();
    let changed = || table.ids().filter(|&path| !history.is_constant(path));
    let mut gained = FxHashMap::<PathId, i64>::default();
    for (path, owner) in changed().filter_map(|path| Some((path, table.parent(path)?))) {
        *gained.entry(owner).or_default() += rise(&history.series(path, Measure::Count)).max(0);
    }
    let buffer = |path: PathId| {
        let [counts, lengths, bytes] =
            [Measure::Count, Measure::Length, Measure::Bytes].map(|it| history.series(path, it));
        let since = counts.iter().position(|count| Some(count) == counts.last())?;
        let has_entries = gained.get(&path).is_some_and(|&objects| objects * 2 > rise(&lengths[since..]));
        let gain = rise(&bytes[since..]);
        (gain >= MIN_BUFFER_BYTES && !has_entries).then(|| (region(table, path, Measure::Length), gain as u64))
    };
    changed()
        .filter(|&path| matches!(table.class(path).kind, Kind::String | Kind::Array | Kind::Hash))
        .filter(|&path| {
            region_of[path.index()] == NOWHERE && keepers[path.index()] == Keeper::App && !table.is_side_table(path)
        })
        .filter_map(buffer)
        .collect()
}

fn region(table: &PathTable, origin: PathId, measure: Measure) -> Region {
    let (anchor, declared) = (find::anchor(table, origin), table.known_reason(origin));
    Region { origin, measure, anchor, paths: vec![origin], reason: None, declared, spread: None }
}

/// The place that gets longer, or the path that multiplies, when an object comes to `path`. There is none for code, or
/// for a variable, of which each owner has only one.
fn place_of(table: &PathTable, structures: &FxHashMap<PathId, PathId>, path: PathId) -> Option<(PathId, Measure)> {
    let (step, name) = (table.step(path), table.name(path));
    match step.via {
        _ if matches!(table.class(path).kind, Kind::Code | Kind::Cache) => None,
        _ if structures.contains_key(&path) => Some((structures[&path], Measure::Length)),
        Via::Edge(EdgeKind::Element | EdgeKind::Key) => Some((step.parent?, Measure::Length)),
        Via::Edge(EdgeKind::Stack | EdgeKind::Class | EdgeKind::Binding | EdgeKind::Receiver) => None,
        Via::Edge(_) if !step.recursive && !name.is_empty() && !table.stable_text(path).ends_with('*') => None,
        _ => Some((path, Measure::Count)),
    }
}

/// Whether, since every sample, the paths have gained at least half as many objects as have been made for them.
fn keeps_old<'a>(history: &History, taken: &[ExampleId], own: impl Iterator<Item = &'a Survivor> + Clone) -> bool {
    let mut paths: Vec<_> = own.clone().map(|it| it.path).collect();
    paths.sort_unstable();
    paths.dedup();
    let counts = history.total(paths, Measure::Count);
    taken.iter().enumerate().all(|(sample, &example)| {
        let made = own.clone().filter(|it| it.birth.example > example).count() as i64;
        made == 0 || rise(&counts[sample..]) * 2 >= made
    })
}
