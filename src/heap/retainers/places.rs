//! Cuts the dominator tree at the places that a person would point to.
//!
//! The largest retained sizes belong to `Object` and to each wrapper on the way down to the data. So the cut passes
//! through namespaces, and through any object whose bytes are nearly all in a few named variables further down.

use crate::heap::dominators::Branch;
use crate::heap::{Dominators, Heap, Kind, NodeId, PathTree};
use crate::{Cancel, Result, try_filled};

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
    mut visit: impl FnMut(Branch),
) -> Result<()> {
    let shares = named_shares(heap, paths, dominators, cancel)?;
    let mut passed = try_filled(false, shares.len())?;
    passed[0] = true;
    for branch in dominators.top_down() {
        cancel.check()?;
        if !passed[branch.dominator] {
            continue;
        }
        if is_namespace(heap.class(branch.node).kind) || shares[branch.number] >= NEARLY_ALL {
            passed[branch.number] = true;
        } else {
            visit(branch);
        }
    }
    Ok(())
}

/// Its variables have nothing to do with each other.
fn is_namespace(kind: Kind) -> bool {
    matches!(kind, Kind::Module | Kind::Thread | Kind::Fiber | Kind::Scope | Kind::Cache)
}

/// For each object, the share of its retained bytes that sizeable named variables under it hold.
fn named_shares(heap: &Heap, paths: &PathTree, dominators: &Dominators, cancel: &Cancel) -> Result<Vec<f32>> {
    let table = paths.table();
    let mut shares = try_filled(0.0, dominators.top_down().len() + 1)?;
    for part in dominators.top_down().rev().filter(|part| part.dominator != 0) {
        cancel.check()?;
        let whole = dominators.branch(part.dominator);
        if whole.retained.bytes < MIN_SPLIT_BYTES {
            continue;
        }
        let share = part.retained.bytes as f32 / whole.retained.bytes as f32;
        if share < SIZEABLE {
            continue;
        }
        let Some(path) = paths.path_of(part.node) else { continue };
        // A collection's entries all have one path, which says less than the collection's own.
        let one_entry = matches!(heap.class(whole.node).kind, Kind::Array | Kind::Hash) && share < NEARLY_ALL;
        if one_entry || table.step(path).recursive || is_link(heap, whole.node, part.node) {
            continue;
        }
        let named = !table.name(path).is_empty() && !table.is_silent(path);
        shares[whole.number] += if named { share } else { share * shares[part.number] };
    }
    Ok(shares)
}

/// A list or tree is known by its head.
fn is_link(heap: &Heap, from: NodeId, to: NodeId) -> bool {
    heap.class(from).kind == Kind::Object && heap.class_id(from) == heap.class_id(to)
}
