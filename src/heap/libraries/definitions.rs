use super::SHARED;
use crate::heap::vocabulary::id;
use crate::heap::{Edge, Heap, NodeId};
use rustc_hash::FxHashSet;

id!(/** An entry in one heap's list of libraries. */ LibraryId);

/// Which library's file defined each piece of code and set each constant. It has no file's path.
///
/// Both lists are in the order of their nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definitions {
    pub libraries: Vec<String>,
    /// Instruction sequences. Code that was evaluated without a file's name is not here.
    pub code: Vec<(NodeId, LibraryId)>,
    pub constants: Vec<Constant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub module: NodeId,
    /// Among the module's edges.
    pub position: u32,
    pub library: LibraryId,
}

impl Constant {
    pub(super) fn edge(&self, heap: &Heap) -> Edge {
        heap.edges(self.module)[self.position as usize]
    }
}

impl Definitions {
    pub(super) fn id_of(&self, name: &str) -> Option<LibraryId> {
        self.libraries.iter().position(|it| it == name).map(|position| LibraryId(position as u32))
    }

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
