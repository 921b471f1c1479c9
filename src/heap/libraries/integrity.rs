//! Checks the definitions that a capture or a file gives against their heap.

use super::SHARED;
use crate::heap::{Constant, Definitions, Heap, LibraryId, NodeId};
use rustc_hash::FxHashSet;

impl Definitions {
    /// Every id points into its table, no two rows can have one name, and nothing is defined twice.
    pub(in crate::heap) fn fit(&self, heap: &Heap) -> bool {
        let exist = |node: NodeId, library: LibraryId| {
            node.index() < heap.object_count() && library.index() < self.libraries.len()
        };
        let has_edge = |it: &Constant| (it.position as usize) < heap.edges(it.module).len();
        let mut names = FxHashSet::from_iter([SHARED]);
        self.libraries.iter().all(|name| names.insert(name))
            && self.code.is_sorted_by(|a, b| a.0 < b.0)
            && self.constants.is_sorted_by(|a, b| (a.module, a.position) < (b.module, b.position))
            && self.code.iter().all(|&(node, library)| exist(node, library))
            && self.constants.iter().all(|it| exist(it.module, it.library) && has_edge(it))
    }
}
