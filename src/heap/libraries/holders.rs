//! Says where in the heap a library's objects are.

use super::{LibraryTotal, Owners};
use crate::heap::{EdgeKind, Heap, PathId, PathTable, PathTree, RootKind, Via};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use serde::Serialize;
use std::cmp::Reverse;

/// A path is named once it has one part in this many of the library's bytes. Smaller ones add to the path above.
const PARTS: u64 = 10;
/// A top-level name with less than one part in this many explains nothing.
const TOP_LEVEL_PARTS: u64 = 100;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct LibraryHolder {
    pub path: String,
    /// Of the library's own objects, at this path and below it.
    pub bytes: u64,
    /// Longer paths have more of the library's bytes, which this one leaves out.
    pub is_rest: bool,
}

#[derive(Clone, Copy, Default)]
struct Sum {
    bytes: u64,
    is_rest: bool,
}

impl Owners {
    /// The most specific paths that have much of a library, largest first. No object is in two rows.
    ///
    /// So a large table is named itself, and two hundred small classes by their namespace.
    pub fn holders(
        &self,
        heap: &Heap,
        library: &LibraryTotal,
        paths: &PathTree,
        limit: usize,
        cancel: &Cancel,
    ) -> Result<Vec<LibraryHolder>> {
        let table = paths.table();
        let mut sums = try_filled(Sum::default(), table.len())?;
        for node in heap.nodes().filter(|&node| self.of(node) == library.id) {
            cancel.check()?;
            paths.path_of(node).inspect(|path| sums[path.index()].bytes += heap.bytes(node));
        }

        let mut named = Vec::new();
        for path in table.ids().rev() {
            cancel.check()?;
            let sum = sums[path.index()];
            let is_large = sum.bytes > library.bytes / PARTS && !table.is_silent(path) && !table.is_side_table(path);
            let is_named = is_large || (sum.bytes > 0 && is_top_level(table, path));
            if is_named {
                named.try_push(path)?;
            }
            if let Some(above) = table.parent(path).map(|parent| &mut sums[parent.index()]) {
                above.bytes += if is_named { 0 } else { sum.bytes };
                above.is_rest |= sum.is_rest || is_large;
            }
        }
        let mut rows = merged(named.into_iter().map(|path| (table.text(path), sums[path.index()])))?;
        rows.retain(|row| row.bytes > library.bytes / TOP_LEVEL_PARTS);
        rows.sort_by_key(|row| Reverse(row.bytes));
        rows.truncate(limit);
        Ok(rows)
    }
}

/// A root, or a constant of `Object`.
fn is_top_level(table: &PathTable, path: PathId) -> bool {
    table.parent(path).is_none_or(|parent| {
        table.step(parent).via == Via::Root(RootKind::Module) && table.step(path).via == Via::Edge(EdgeKind::Constant)
    })
}

/// Paths that differ only in the classes along them read the same, as do the many that start at one table of the VM's.
fn merged(paths: impl Iterator<Item = (String, Sum)>) -> Result<Vec<LibraryHolder>> {
    let mut rows = try_collect(paths.map(|(path, Sum { bytes, is_rest })| LibraryHolder { path, bytes, is_rest }))?;
    rows.sort_unstable_by(|a, b| a.path.cmp(&b.path));
    rows.dedup_by(|row, kept| {
        let same = row.path == kept.path;
        if same {
            kept.bytes += row.bytes;
            kept.is_rest |= row.is_rest;
        }
        same
    });
    Ok(rows)
}
