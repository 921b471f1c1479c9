//! Finds the Hash that a holder stands for, in a later capture of the same process.

use crate::heap::{Heap, Kind, NodeId, PathTree};
use crate::words::fingerprint;
use crate::{Cancel, Result, try_filled};

/// Whether Ruby code can see it, and it is a Hash with a key.
pub fn has_keys(heap: &Heap, node: NodeId) -> bool {
    let class = heap.class(node);
    class.kind == Kind::Hash && !class.is_hidden() && heap.length(node) > 0
}

/// For each holder's fingerprint, the longest Hash on its path. That may be the one inside a `Concurrent::Map`. A Set
/// has one too before Ruby 4.0, but its members are no keys.
pub fn hashes_of(heap: &Heap, paths: &PathTree, holders: &[String], cancel: &Cancel) -> Result<Vec<Option<NodeId>>> {
    let table = paths.table();
    let keep_longer = |longest: &mut Option<NodeId>, node| {
        *longest = longest.filter(|&other| heap.length(other) >= heap.length(node)).or(Some(node));
    };
    let mut by_path = try_filled(None, table.len())?;
    for (node, path) in paths.held().filter(|&(node, _)| has_keys(heap, node)) {
        keep_longer(&mut by_path[path.index()], node);
    }
    let mut found = try_filled(None, holders.len())?;
    for (path, node) in table.ids().zip(by_path).filter_map(|(path, node)| Some((path, node?))) {
        cancel.check()?;
        let fingerprint = fingerprint(&table.stable_text(path));
        if let Some(holder) = holders.iter().position(|holder| *holder == fingerprint) {
            if table.class(table.visible(path)).name != "Set" {
                keep_longer(&mut found[holder], node);
            }
        }
    }
    Ok(found)
}
