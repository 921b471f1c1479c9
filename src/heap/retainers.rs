//! Where one heap's memory is: the places that retain most, and the paths to a class's instances.

mod places;
#[cfg(test)]
mod tests;

use super::{Class, Dominators, Heap, PathId, PathTree, RootKind, Via};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use serde::Serialize;
use std::cmp::Reverse;

pub(super) use places::each_place;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Retainer {
    pub path: String,
    pub class_name: String,
    pub shallow_bytes: u64,
    pub retained_bytes: u64,
    pub retained_objects: u64,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Instances {
    pub path: String,
    pub count: u64,
    pub shallow_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    shallow_bytes: u64,
    retained_bytes: u64,
    objects: u64,
}

/// The places where memory accumulates, largest first. No object is in two rows.
///
/// Places with the same path are one row. So the entries that two collections share, which neither retains, still
/// show as `USERS[*]`.
pub fn top_retainers(
    heap: &Heap,
    paths: &PathTree,
    dominators: &Dominators,
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<Retainer>> {
    let table = paths.table();
    let mut sums = try_filled(Sum::default(), table.len())?;
    each_place(heap, paths, dominators, cancel, |place| {
        if let Some(path) = paths.path_of(place) {
            let sum = &mut sums[path.index()];
            sum.shallow_bytes = sum.shallow_bytes.saturating_add(heap.bytes(place));
            sum.retained_bytes = sum.retained_bytes.saturating_add(dominators.retained_bytes(place));
            sum.objects += dominators.retained_objects(place);
        }
    })?;

    let mut ranked = used_paths(paths, &sums)?;
    ranked.sort_unstable_by_key(|&path| (Reverse(sums[path.index()].retained_bytes), path));
    let stale = |path: PathId| table.ancestry(path).any(|it| table.step(it).via == Via::Root(RootKind::CallerStack));
    let mut rows = Vec::new();
    for path in ranked.into_iter().filter(|&path| !stale(path)).take(limit) {
        let Sum { shallow_bytes, retained_bytes, objects: retained_objects } = sums[path.index()];
        let (path, class_name) = (table.text(path), table.class(path).name.clone());
        rows.try_push(Retainer { path, class_name, shallow_bytes, retained_bytes, retained_objects })?;
    }
    Ok(rows)
}

/// For each class name, the paths to its direct instances, most instances first. One pass serves them all.
pub fn paths_to(
    heap: &Heap,
    paths: &PathTree,
    classes: &[String],
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<Vec<Instances>>> {
    let position = |class: &Class| classes.iter().position(|name| *name == class.name);
    let wanted: Vec<_> = heap.classes().iter().map(|class| position(class).is_some()).collect();
    let mut sums = try_filled(Sum::default(), paths.table().len())?;
    for (node, path) in paths.held().filter(|&(node, _)| wanted[heap.class_id(node).index()]) {
        cancel.check()?;
        let sum = &mut sums[path.index()];
        sum.shallow_bytes = sum.shallow_bytes.saturating_add(heap.bytes(node));
        sum.objects += 1;
    }

    let mut lists: Vec<_> = classes.iter().map(|_| Vec::new()).collect();
    let positions: Vec<_> = paths.table().classes().iter().map(position).collect();
    for path in used_paths(paths, &sums)? {
        cancel.check()?;
        let Sum { shallow_bytes, objects: count, .. } = sums[path.index()];
        if let Some(position) = positions[paths.table().class_id(path).index()] {
            lists[position].try_push(Instances { path: paths.table().text(path), count, shallow_bytes })?;
        }
    }
    lists.iter_mut().for_each(|rows| keep_largest(rows, limit));
    Ok(lists)
}

fn keep_largest(rows: &mut Vec<Instances>, limit: usize) {
    // Paths that differ only in the classes along them read the same.
    rows.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    rows.dedup_by(|row, kept| {
        let same = row.path == kept.path;
        if same {
            kept.count += row.count;
            kept.shallow_bytes = kept.shallow_bytes.saturating_add(row.shallow_bytes);
        }
        same
    });
    rows.sort_unstable_by(|a, b| (b.count, b.shallow_bytes, &a.path).cmp(&(a.count, a.shallow_bytes, &b.path)));
    rows.truncate(limit);
}

fn used_paths(paths: &PathTree, sums: &[Sum]) -> Result<Vec<PathId>> {
    try_collect(paths.table().ids().filter(|path| sums[path.index()].objects > 0))
}
