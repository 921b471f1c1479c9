//! Equal Strings, and the memory that sharing one of each would free.

mod equality;
#[cfg(test)]
mod tests;

pub use equality::{EqualStrings, Text};

use super::{EdgeKind, Heap, Kind, NodeId, PathId, PathTree};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use rustc_hash::FxHashMap;
use serde::Serialize;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Duplicates {
    pub path: String,
    /// The Strings on the path that are equal to another, there or elsewhere.
    pub count: u64,
    pub wasted_bytes: u64,
}

/// What refers to a String, besides the Strings that use its buffer. A later one outweighs an earlier one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hold {
    /// It is only a buffer, or only a stack or a cache has it.
    None,
    /// Variables and collections, which could have an equal String in its place.
    Replaceable,
    /// The VM or C code, so it stays whatever the program does.
    Fixed,
}

struct Strings<'a> {
    heap: &'a Heap,
    paths: &'a PathTree,
    holds: Vec<Hold>,
    /// For each String that uses another's buffer, that other.
    lenders: FxHashMap<NodeId, NodeId>,
}

/// The paths where sharing would free most. Of each set of equal Strings one stays, and the others are waste.
pub fn duplicates(
    heap: &Heap,
    paths: &PathTree,
    equal: &EqualStrings,
    limit: usize,
    cancel: &Cancel,
) -> Result<Vec<Duplicates>> {
    let strings = Strings::new(heap, paths, equal, cancel)?;
    let mut sums = try_filled((0, 0), paths.table().len())?;
    let mut spare = try_filled(false, heap.object_count())?;
    for set in equal.sets() {
        cancel.check()?;
        let members = || set.iter().map(|it| it.node).filter(|node| strings.holds[node.index()] != Hold::None);
        let Some(kept) = members().nth(1).and_then(|_| members().min_by_key(|&it| strings.cost_of_keeping(it))) else {
            continue;
        };
        for node in members() {
            paths.path_of(node).into_iter().for_each(|path| sums[path.index()].0 += 1);
            spare[node.index()] = node != kept && strings.holds[node.index()] == Hold::Replaceable;
        }
    }
    strings.each_freed(spare, |path, bytes| sums[path.index()].1 += bytes)?;
    rows(paths, &sums, limit, cancel)
}

/// For each object, whether a C extension's object refers to it.
pub fn held_by_c_code(heap: &Heap) -> Result<Vec<bool>> {
    let mut held = try_filled(false, heap.object_count())?;
    let edges = heap.nodes().filter(|&node| heap.class(node).kind == Kind::Native).flat_map(|node| heap.edges(node));
    for edge in edges.filter(|edge| heap.labels()[edge.label.index()].kind == EdgeKind::Internal) {
        held[edge.to.index()] = true;
    }
    Ok(held)
}

impl<'a> Strings<'a> {
    fn new(heap: &'a Heap, paths: &'a PathTree, equal: &EqualStrings, cancel: &Cancel) -> Result<Self> {
        let (mut holds, mut lenders) = (try_filled(Hold::None, heap.object_count())?, FxHashMap::default());
        let table = paths.table();
        let is_vms =
            try_collect(table.ids().map(|it| table.class(it).kind == Kind::String && table.is_side_table(it)))?;
        let mut raise = |node: NodeId, hold: Hold| holds[node.index()] = hold.max(holds[node.index()]);
        for (node, path) in paths.held() {
            cancel.check()?;
            if is_vms[path.index()] {
                raise(node, Hold::Fixed);
            } else if paths.owner_of(node).is_none() {
                raise(node, Hold::Replaceable);
            }
            for edge in heap.edges(node).filter(|edge| heap.class(edge.to).kind == Kind::String) {
                match (heap.class(node).kind, heap.labels()[edge.label.index()].kind) {
                    (Kind::Cache, _) | (_, EdgeKind::Stack) => {}
                    (Kind::String, EdgeKind::Internal) => {
                        lenders.try_reserve(1)?;
                        lenders.insert(node, edge.to);
                    }
                    (_, EdgeKind::Internal) => raise(edge.to, Hold::Fixed),
                    _ => raise(edge.to, Hold::Replaceable),
                }
            }
        }
        equal.interned().for_each(|node| raise(node, Hold::Fixed));
        Ok(Self { heap, paths, holds, lenders })
    }

    /// A buffer that stays anyway costs nothing. Among equals the first wins, which is the nearest to a root.
    fn cost_of_keeping(&self, node: NodeId) -> u64 {
        let cost = |node: NodeId| if self.holds[node.index()] == Hold::Fixed { 0 } else { self.heap.bytes(node) };
        let buffer = self.lenders.get(&node).filter(|_| cost(node) > 0);
        cost(node) + buffer.map_or(0, |&lender| cost(lender))
    }

    /// A buffer is freed only with the last String that uses it. One that nothing else holds counts on that one's path.
    fn each_freed(&self, mut freed: Vec<bool>, mut add: impl FnMut(PathId, u64)) -> Result<()> {
        let mut loans = try_collect(self.lenders.iter().map(|(&user, &lender)| (lender, user)))?;
        loans.sort_unstable();
        let mut add = |place, node| self.paths.path_of(place).into_iter().for_each(|it| add(it, self.heap.bytes(node)));
        for loans in loans.chunk_by(|a, b| a.0 == b.0) {
            let (lender, first_user) = loans[0];
            if !loans.iter().all(|(_, user)| freed[user.index()]) {
                freed[lender.index()] = false;
            } else if self.holds[lender.index()] == Hold::None {
                add(first_user, lender);
            }
        }
        self.heap.nodes().filter(|node| freed[node.index()]).for_each(|node| add(node, node));
        Ok(())
    }
}

/// Paths that differ only in the classes along them read the same, and are one row.
fn rows(paths: &PathTree, sums: &[(u64, u64)], limit: usize, cancel: &Cancel) -> Result<Vec<Duplicates>> {
    let mut by_text = FxHashMap::<String, (u64, u64)>::default();
    for (path, &(count, bytes)) in paths.table().ids().zip(sums).filter(|(_, sum)| sum.0 > 0) {
        cancel.check()?;
        by_text.try_reserve(1)?;
        let sum = by_text.entry(paths.table().text(path)).or_default();
        *sum = (sum.0 + count, sum.1 + bytes);
    }
    let mut rows = Vec::new();
    for (path, (count, wasted_bytes)) in by_text.into_iter().filter(|(_, sum)| sum.1 > 0) {
        rows.try_push(Duplicates { path, count, wasted_bytes })?;
    }
    rows.sort_unstable_by(|a, b| (b.wasted_bytes, &a.path).cmp(&(a.wasted_bytes, &b.path)));
    rows.truncate(limit);
    Ok(rows)
}
