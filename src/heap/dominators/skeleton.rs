//! The part of a heap whose dominators take a search. A search jumps about in memory, so one sweep first strips the rest.
//!
//! An object that a root owns has no dominator, whatever else refers to it, so the edges to it are left out. A *twig*
//! has one reference, and then leads only to other twigs, as most Strings do. Its owner dominates it, and it is on the
//! way to nothing else, so it is left out too.

use crate::heap::ownership::Ownership;
use crate::heap::{Heap, NodeId};
use crate::{Cancel, Result, TryPush, try_filled};

pub(super) struct Skeleton {
    /// One past each object's last target. The objects are in reverse, so its first is where the next object's end.
    ends: Vec<u32>,
    targets: Vec<NodeId>,
    /// Each twig's owner, and the twig. A twig's own entry comes after the entries that it owns.
    pub twigs: Vec<(NodeId, NodeId)>,
}

impl Skeleton {
    pub fn new(heap: &Heap, ownership: &Ownership, cancel: &Cancel) -> Result<Self> {
        // Whether an object has been swept and has no targets. So an object that comes before its owner is no twig.
        let mut bare = try_filled(false, heap.object_count())?;
        let mut ends = try_filled(0, heap.object_count() + 1)?;
        let (mut targets, mut twigs) = (Vec::new(), Vec::new());
        for node in heap.nodes().rev() {
            cancel.check()?;
            let start = targets.len();
            if ownership.reaches(node) {
                for edge in heap.edges(node) {
                    if !ownership.owns(node, edge) || ownership.is_rooted(edge.to) {
                        continue;
                    }
                    if !ownership.is_shared(edge.to) && bare[edge.to.index()] {
                        twigs.try_push((node, edge.to))?;
                    } else {
                        targets.try_push(edge.to)?;
                    }
                }
                bare[node.index()] = targets.len() == start;
            }
            ends[node.index()] = targets.len() as u32;
        }
        Ok(Self { ends, targets, twigs })
    }

    pub fn into_twigs(self) -> Vec<(NodeId, NodeId)> {
        self.twigs
    }

    #[inline]
    pub fn targets(&self, node: NodeId) -> &[NodeId] {
        &self.targets[self.ends[node.index() + 1] as usize..self.ends[node.index()] as usize]
    }
}
