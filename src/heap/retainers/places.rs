//! Cuts the dominator tree at the places that a person would point to.
//!
//! The largest retained sizes belong to `Object` and to each wrapper on the way down to the data. So the cut passes
//! through namespaces, and through any object whose bytes are nearly all in a few named variables further down.

use crate::heap::{Dominators, Heap, Kind, NodeId, PathTree};
use crate::{Cancel, Result, try_filled};
use rustc_hash::FxHashMap;

/// An object gives way to the variables under it when they hold this share of its bytes.
const NEARLY_ALL: f32 = 0.8;
/// A variable with less than this share of its owner's bytes is one of many.
const SIZEABLE: f32 = 0.1;
/// The parts of anything smaller are of no interest.
const MIN_SPLIT_BYTES: u64 = 4096;

/// Visits objects of which none dominates another.
pub(in crate::heap) fn each_place(
    heap: &Heap,
    paths: &PathTree,
    dominators: &Dominators,
    cancel: &Cancel,
    mut visit: impl FnMut(NodeId),
) -> Result<()> {
    let shares = named_shares(heap, paths, dominators, cancel)?;
    let mut passed = try_filled(false, heap.object_count())?;
    let gives_way = |node| {
        dominators.retained_bytes(node) >= MIN_SPLIT_BYTES && shares.get(&node).is_some_and(|&it| it >= NEARLY_ALL)
    };
    for node in dominators.top_down() {
        cancel.check()?;
        if dominators.immediate(node).is_some_and(|dominator| !passed[dominator.index()]) {
            continue;
        }
        if is_namespace(heap.class(node).kind) || gives_way(node) {
            passed[node.index()] = true;
        } else {
            visit(node);
        }
    }
    Ok(())
}

/// Its variables have nothing to do with each other.
fn is_namespace(kind: Kind) -> bool {
    matches!(kind, Kind::Module | Kind::Thread | Kind::Fiber | Kind::Scope | Kind::Cache)
}

/// The share of an object's retained bytes that sizeable named variables under it hold. Few objects have any.
fn named_shares(
    heap: &Heap,
    paths: &PathTree,
    dominators: &Dominators,
    cancel: &Cancel,
) -> Result<FxHashMap<NodeId, f32>> {
    let (table, mut shares) = (paths.table(), FxHashMap::default());
    for part in dominators.top_down().rev() {
        cancel.check()?;
        let bytes = dominators.retained_bytes(part);
        if bytes < (MIN_SPLIT_BYTES as f32 * SIZEABLE) as u64 {
            continue;
        }
        let Some(whole) = dominators.immediate(part) else { continue };
        let share = bytes as f32 / dominators.retained_bytes(whole) as f32;
        if dominators.retained_bytes(whole) < MIN_SPLIT_BYTES || share < SIZEABLE {
            continue;
        }
        let Some(path) = paths.path_of(part) else { continue };
        // A collection's entries all have one path, which says less than the collection's own.
        let one_entry = matches!(heap.class(whole).kind, Kind::Array | Kind::Hash) && share < NEARLY_ALL;
        if one_entry || table.step(path).recursive || is_link(heap, whole, part) {
            continue;
        }
        let named = !table.name(path).is_empty() && !table.is_silent(path);
        let held = if named { share } else { share * shares.get(&part).unwrap_or(&0.0) };
        shares.try_reserve(1)?;
        *shares.entry(whole).or_insert(0.0) += held;
    }
    Ok(shares)
}

/// A list or tree is known by its head.
fn is_link(heap: &Heap, from: NodeId, to: NodeId) -> bool {
    heap.class(from).kind == Kind::Object && heap.class_id(from) == heap.class_id(to)
}
