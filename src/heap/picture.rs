//! The dominator tree, folded until it is small enough to draw.
//!
//! Objects that have the same path and the same box above them are one box, so a million entries of a Hash are one.
//! Much of a real heap is shared, and has no dominator but the roots. Those objects go under the top-level name that
//! their paths start with, or the first row would be thousands of slivers.

use super::{Dominators, EdgeKind, Heap, Kind, PathId, PathTable, PathTree, RootKind, Via};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// Deeper objects count toward the box above them.
const MAX_DEPTH: u8 = 40;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    /// An earlier part. The first is the whole heap, and has none.
    pub parent: Option<usize>,
    pub path: String,
    /// A top-level name has none: it stands for all that is reached through it, shared or not.
    pub class_name: Option<String>,
    /// How many objects have this path. The sizes are of those and all that they retain.
    pub count: u64,
    pub objects: u64,
    pub bytes: u64,
    /// What its parts that are too small to list hold.
    pub other_bytes: u64,
}

#[derive(Clone, Copy, Default)]
struct Group {
    parent: usize,
    path: Option<PathId>,
    depth: u8,
    count: u64,
    objects: u64,
    bytes: u64,
}

/// The `limit` largest parts, parents first.
pub fn picture(heap: &Heap, paths: &PathTree, limit: usize, cancel: &Cancel) -> Result<Vec<Part>> {
    let mut groups = group(heap, paths, cancel)?;
    for index in (1..groups.len()).rev() {
        let Group { parent, objects, bytes, .. } = groups[index];
        groups[parent].objects += objects;
        groups[parent].bytes = groups[parent].bytes.saturating_add(bytes);
    }
    let mut order = try_collect(0..groups.len())?;
    order.sort_unstable_by_key(|&index| (Reverse(groups[index].bytes), index));

    let (table, mut positions, mut parts) = (paths.table(), FxHashMap::default(), Vec::<Part>::new());
    for index in order {
        let Group { path, depth, count, objects, bytes, parent } = groups[index];
        let parent = positions.get(&parent).copied().filter(|_| index > 0);
        if parts.len() < limit {
            positions.insert(index, parts.len());
            let class_name = path.filter(|_| depth > 1).map(|path| table.class(path).name.clone());
            let path = path.map(|path| table.text(path)).unwrap_or_default();
            parts.push(Part { parent, path, class_name, count, objects, bytes, other_bytes: 0 });
        } else if let Some(parent) = parent {
            parts[parent].other_bytes = parts[parent].other_bytes.saturating_add(bytes);
        }
    }
    Ok(parts)
}

/// Groups with their own objects only. The first is the whole heap.
fn group(heap: &Heap, paths: &PathTree, cancel: &Cancel) -> Result<Vec<Group>> {
    let (table, dominators) = (paths.table(), Dominators::new(heap, cancel)?);
    let (mut groups, mut known) = (vec![Group::default()], FxHashMap::default());
    let mut child = |groups: &mut Vec<Group>, parent: usize, path: PathId| -> Result<usize> {
        if let Some(&index) = known.get(&(parent, path)) {
            return Ok(index);
        }
        known.try_reserve(1)?;
        known.insert((parent, path), groups.len());
        groups.try_push(Group { parent, path: Some(path), depth: groups[parent].depth + 1, ..Group::default() })?;
        Ok(groups.len() - 1)
    };
    let (areas, mut group_of) = (areas(table)?, try_filled(0_u32, heap.object_count())?);
    for node in dominators.top_down().map(|branch| branch.node) {
        cancel.check()?;
        // What only stale words on the machine stack point to is garbage.
        let is_held = |path: &PathId| table.step(areas[path.index()]).via != Via::Root(RootKind::CallerStack);
        let Some(path) = paths.path_of(node).filter(is_held) else { continue };
        let owner = dominators.immediate(node).filter(|&it| paths.path_of(it).is_some_and(|it| !is_object(table, it)));
        let above = match owner {
            Some(owner) => group_of[owner.index()] as usize,
            None => child(&mut groups, 0, areas[path.index()])?,
        };
        let Group { depth, path: theirs, .. } = groups[above];
        let merges = owner.is_some() && (depth >= MAX_DEPTH || theirs == Some(path) || table.is_silent(path));
        let index = if merges { above } else { child(&mut groups, above, path)? };
        group_of[node.index()] = index as u32;
        if heap.class(node).kind != Kind::Cache {
            let group = &mut groups[index];
            group.count += u64::from(group.path == Some(path));
            group.objects += 1;
            group.bytes = group.bytes.saturating_add(heap.bytes(node));
        }
    }
    Ok(groups)
}

/// For each path, the top-level constant or other root that it starts with.
fn areas(table: &PathTable) -> Result<Vec<PathId>> {
    let mut areas = try_filled(PathId(0), table.len())?;
    for path in table.ids() {
        let is_constant = table.step(path).via == Via::Edge(EdgeKind::Constant);
        let owner = table.parent(path).filter(|&owner| !(is_constant && is_object(table, owner)));
        areas[path.index()] = owner.map_or(path, |owner| areas[owner.index()]);
    }
    Ok(areas)
}

fn is_object(table: &PathTable, path: PathId) -> bool {
    table.step(path).via == Via::Root(RootKind::Module) && table.name(path) == "Object"
}

#[cfg(test)]
mod tests {
    use super::picture;
    use crate::Cancel;
    use crate::heap::sketch::Sketch;
    use crate::heap::{PathOptions, PathTree};

    fn draw(sketch: &Sketch, limit: usize) -> Vec<(Option<usize>, String, u64, u64, u64)> {
        let (heap, cancel) = (sketch.heap(), Cancel::default());
        let paths = PathTree::new(&heap, &PathOptions::default(), &cancel).unwrap();
        let parts = picture(&heap, &paths, limit, &cancel).unwrap();
        parts.into_iter().map(|it| (it.parent, it.path, it.count, it.objects, it.other_bytes / Sketch::SLOT)).collect()
    }

    #[test]
    fn entries_are_one_box_a_shared_object_is_beside_its_owners_and_the_rest_is_other() {
        let mut sketch = Sketch::new();
        let (orders, index) = (sketch.constant("ORDERS", "Array"), sketch.constant("INDEX", "Hash"));
        for number in 0..12 {
            let order = sketch.child(orders, "[*]", "Order");
            (number < 3).then(|| sketch.link(index, "[*]", order));
        }
        let expected = [
            (None, "", 0, 15, 2),
            (Some(0), "ORDERS", 0, 13, 0),
            (Some(1), "ORDERS", 1, 10, 0),
            (Some(2), "ORDERS[*]", 9, 9, 0),
            (Some(1), "ORDERS[*]", 3, 3, 0),
        ];
        assert_eq!(draw(&sketch, 5), expected.map(|(parent, path, a, b, c)| (parent, path.to_string(), a, b, c)));
    }

    #[test]
    fn a_long_chain_of_two_classes_stays_shallow() {
        let mut sketch = Sketch::new();
        let head = sketch.constant("HEAD", "Even");
        (0..100_000).fold(head, |link, index| sketch.child(link, "@next", ["Odd", "Even"][index % 2]));
        let parts = draw(&sketch, 1000);
        assert_eq!((parts.len(), parts[1].3), (43, 100_001));
    }
}
