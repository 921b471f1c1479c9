//! Reduces a heap to what another process's can be compared with: each library's bytes, by paths that read the same in both.

use super::owners::Owners;
use crate::heap::{EdgeKind, Heap, Kind, PathId, PathTree, Via};
use crate::{Cancel, Result, TryPush, try_collect};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// A path is kept if it has one part in this many of the heap, which bounds their number.
const PARTS: u64 = 2000;
const LEAST_BYTES: u64 = 8 << 10;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct LibrarySize<'a> {
    pub name: &'a str,
    pub bytes: u64,
    pub objects: u64,
    /// Paths and their bytes, in order of the text. No object is in two, and those of small roots are in none.
    pub holders: Vec<(String, u64)>,
}

impl Owners {
    /// It leaves out what differs between two runs of one program: inline caches, what only the machine stack or JIT
    /// code points to, and the stacks that threads and fibers have reserved.
    pub fn sizes<'a>(&self, heap: &'a Heap, paths: &PathTree, cancel: &Cancel) -> Result<Vec<LibrarySize<'a>>> {
        let empty = |name| LibrarySize { name, bytes: 0, objects: 0, holders: Vec::new() };
        let (table, mut rows) = (paths.table(), try_collect(Owners::names(heap)?.into_iter().map(empty))?);
        let mut sums = FxHashMap::<(PathId, usize), u64>::default();
        for (node, path) in paths.held() {
            cancel.check()?;
            let (kind, library) = (heap.class(node).kind, self.of(node).index());
            if kind.has_stack() || (kind == Kind::Cache && table.step(path).via != Via::Edge(EdgeKind::Method)) {
                continue;
            }
            sums.try_reserve(1)?;
            *sums.entry((path, library)).or_default() += heap.bytes(node);
            rows[library].bytes += heap.bytes(node);
            rows[library].objects += 1;
        }

        let least = (rows.iter().map(|row| row.bytes).sum::<u64>() / PARTS).max(LEAST_BYTES);
        let mut named = BTreeMap::<(usize, String), u64>::new();
        let mut by_path = try_collect(table.ids().map(|_| Vec::new()))?;
        sums.into_iter().try_for_each(|((path, library), bytes)| by_path[path.index()].try_push((library, bytes)))?;
        for path in table.ids().rev() {
            cancel.check()?;
            let mut parts = std::mem::take(&mut by_path[path.index()]);
            parts.sort_unstable();
            for same in parts.chunk_by(|a, b| a.0 == b.0) {
                let (library, bytes) = (same[0].0, same.iter().map(|part| part.1).sum());
                if bytes >= least && !table.is_silent(path) {
                    *named.entry((library, table.stable_text(path))).or_default() += bytes;
                } else if let Some(parent) = table.parent(path) {
                    by_path[parent.index()].try_push((library, bytes))?;
                }
            }
        }
        named.into_iter().try_for_each(|((library, path), bytes)| rows[library].holders.try_push((path, bytes)))?;
        rows.retain(|row| row.objects > 0);
        rows.sort_unstable_by_key(|row| row.name);
        Ok(rows)
    }
}
