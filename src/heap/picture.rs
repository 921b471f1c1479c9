//! A heap as nested boxes, folded until they are few enough to draw.
//!
//! The outer boxes are names, each with all that is reached through it. Inside them are the rows of `top_retainers`, one
//! box for each, so the two always agree. Inside those is the dominator tree. There, objects that have the same path
//! and the same box above them are one box, so a million entries of a Hash are one.

use super::retainers::each_place;
use super::{Dominators, EdgeKind, Heap, Kind, PathId, PathTable, PathTree, RootKind, Via};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

/// Objects that are deeper under their retainer count toward the box above them.
const MAX_DEPTH: u8 = 40;
/// The group of the whole heap.
const WHOLE: usize = 0;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Part {
    /// An earlier part. The first is the whole heap, and has none.
    pub parent: Option<usize>,
    pub path: String,
    /// A name has none: it stands for all that is reached through it, shared or not.
    pub class_name: Option<String>,
    /// How many objects have this path and class. The sizes are of those and all that they retain.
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
    /// It is 0 for a name, and 1 for a retainer.
    depth: u8,
    /// It is a name with one part and nothing else, so that part takes its place.
    is_wrapper: bool,
    count: u64,
    objects: u64,
    bytes: u64,
}

/// The `limit` largest parts, parents first.
pub fn picture(
    heap: &Heap,
    paths: &PathTree,
    dominators: &Dominators,
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<Part>> {
    let mut groups = group(heap, paths, dominators, cancel)?;
    add_up(&mut groups);
    let is_drawn = |&index: &usize| index == WHOLE || (groups[index].objects > 0 && !groups[index].is_wrapper);
    let mut order = try_collect((0..groups.len()).filter(is_drawn))?;
    order.sort_unstable_by_key(|&index| (Reverse(groups[index].bytes), index));

    let (table, mut positions, mut parts) = (paths.table(), FxHashMap::default(), Vec::<Part>::new());
    for index in order {
        let Group { path, depth, count, objects, bytes, parent, .. } = groups[index];
        let parent = positions.get(&parent).copied();
        if parts.len() < limit {
            positions.insert(index, parts.len());
            let class_name = path.filter(|_| depth > 0).map(|path| table.class(path).name.clone());
            let path = path.map(|path| table.text(path)).unwrap_or_default();
            parts.push(Part { parent, path, class_name, count, objects, bytes, other_bytes: 0 });
        } else if let Some(parent) = parent {
            parts[parent].other_bytes = parts[parent].other_bytes.saturating_add(bytes);
        }
    }
    Ok(parts)
}

/// Adds each group's sizes to its parent's, and then lets each skip the wrappers above it.
fn add_up(groups: &mut [Group]) {
    for index in (1..groups.len()).rev() {
        let Group { parent, objects, bytes, .. } = groups[index];
        groups[parent].objects += objects;
        groups[parent].bytes = groups[parent].bytes.saturating_add(bytes);
    }
    for index in 1..groups.len() {
        let Group { parent, objects, .. } = groups[index];
        if parent != WHOLE && groups[parent].depth == 0 && groups[parent].objects == objects {
            groups[parent].is_wrapper = true;
            groups[index].parent = groups[parent].parent;
        }
    }
}

/// Groups with their own objects only, parents first.
fn group(heap: &Heap, paths: &PathTree, dominators: &Dominators, cancel: &Cancel) -> Result<Vec<Group>> {
    let table = paths.table();
    let mut is_place = try_filled(false, heap.object_count())?;
    each_place(heap, paths, dominators, cancel, |place| is_place[place.index()] = true)?;
    let (mut groups, names) = names(table)?;
    let mut known = FxHashMap::default();
    let mut child = |groups: &mut Vec<Group>, parent: usize, path: PathId| -> Result<usize> {
        if let Some(&index) = known.get(&(parent, path)) {
            return Ok(index);
        }
        known.try_reserve(1)?;
        known.insert((parent, path), groups.len());
        groups.try_push(Group { parent, path: Some(path), depth: groups[parent].depth + 1, ..Group::default() })?;
        Ok(groups.len() - 1)
    };
    let name_of = |path: PathId| names[path.index()];
    let mut group_of = try_filled(WHOLE as u32, is_place.len())?;
    for node in dominators.top_down() {
        cancel.check()?;
        let above = dominators.immediate(node).map_or(WHOLE, |dominator| group_of[dominator.index()] as usize);
        let path = paths.path_of(node);
        let is_cache = heap.class(node).kind == Kind::Cache;
        let Group { depth, path: theirs, .. } = groups[above];
        let index = match (path, path.and_then(name_of)) {
            (Some(path), Some(name)) if is_place[node.index()] => child(&mut groups, name, path)?,
            (_, Some(name)) if depth == 0 => name,
            (_, None) if depth == 0 => continue,
            (Some(path), name) if !is_cache && depth < MAX_DEPTH && name != theirs.and_then(name_of) => {
                child(&mut groups, above, path)?
            }
            _ => above,
        };
        group_of[node.index()] = index as u32;
        if !is_cache {
            let group = &mut groups[index];
            group.count += u64::from(group.depth > 0 && group.path == path);
            group.objects += 1;
            group.bytes = group.bytes.saturating_add(heap.bytes(node));
        }
    }
    Ok(groups)
}

/// The whole heap and its names, and each path's name among them. A step that adds nothing to the text has its parent's.
/// What only stale words on the machine stack point to is garbage, and has none.
fn names(table: &PathTable) -> Result<(Vec<Group>, Vec<Option<usize>>)> {
    let (mut groups, mut names) = (vec![Group::default()], try_filled(None, table.len())?);
    for path in table.ids() {
        let (via, owner) = (table.step(path).via, table.parent(path));
        let is_top_level = via == Via::Edge(EdgeKind::Constant) && owner.is_some_and(|owner| is_object(table, owner));
        let above = match owner {
            Some(owner) if !is_top_level => names[owner.index()],
            _ => Some(WHOLE).filter(|_| via != Via::Root(RootKind::CallerStack)),
        };
        names[path.index()] = match above {
            Some(parent) if parent == WHOLE || !table.is_silent(path) => {
                groups.try_push(Group { parent, path: Some(path), ..Group::default() })?;
                Some(groups.len() - 1)
            }
            _ => above,
        };
    }
    Ok((groups, names))
}

fn is_object(table: &PathTable, path: PathId) -> bool {
    table.step(path).via == Via::Root(RootKind::Module) && table.name(path) == "Object"
}

#[cfg(test)]
mod tests;
