//! Exact retained sizes.

mod forest;
mod semi_nca;
mod sizes;
mod skeleton;
#[cfg(test)]
mod tests;

use super::ownership::Ownership;
use super::{Heap, NodeId};
use crate::{Cancel, Result, TryPush, try_filled};
use forest::Forest;
use sizes::Sizes;
use skeleton::Skeleton;

pub use sizes::Retained;

/// The dominator tree under a virtual root that holds every root. An object retains its subtree.
///
/// Stacks, inline caches and heapscope's own arguments hold only what nothing else reaches. Caches and garbage are
/// in no retained size.
#[derive(Debug)]
pub struct Dominators {
    tree: Forest,
    sizes: Sizes,
}

impl Dominators {
    pub fn new(heap: &Heap, cancel: &Cancel) -> Result<Self> {
        let mut tree = Forest::new(heap.object_count())?;
        let ownership = Ownership::followed_by(heap, &mut tree, cancel)?;
        let mut table = try_filled(skeleton::NONE, heap.object_count())?;
        let skeleton = Skeleton::new(heap, &ownership, &tree, &mut table, cancel)?;
        semi_nca::each_dominator(skeleton, cancel, |node, dominator| tree.lift(node, dominator))?;
        let mut sizes = Sizes::new(table);
        for node in tree.top_down().rev() {
            cancel.check()?;
            let own = if ownership.counts(node) { Retained::of(heap, node) } else { Retained::default() };
            let retained = sizes.add(node, own)?;
            if let Some(dominator) = tree.parent(node) {
                sizes.add(dominator, retained)?;
            }
        }
        Ok(Self { tree, sizes })
    }

    /// The nearest object that every route to `node` passes through. Garbage has none.
    #[inline]
    pub fn immediate(&self, node: NodeId) -> Option<NodeId> {
        self.tree.parent(node)
    }

    #[inline]
    pub fn retained_bytes(&self, node: NodeId) -> u64 {
        self.sizes.get(node).bytes
    }

    #[inline]
    pub fn retained_objects(&self, node: NodeId) -> u64 {
        self.sizes.get(node).objects
    }

    /// Every object that the roots reach, each after its dominator.
    pub(super) fn top_down(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.tree.top_down()
    }
}

/// What `nodes` retain as a set, under the rules of [`Dominators`]. It includes what they share only with each other,
/// which is in no one member's retained size.
pub fn retained_together(heap: &Heap, nodes: &[NodeId], cancel: &Cancel) -> Result<Retained> {
    Ok(freed_together(heap, nodes, cancel)?.fold(Retained::default(), |sum, node| sum.plus(Retained::of(heap, node))))
}

/// Those objects, in order.
pub fn freed_together<'a>(
    heap: &'a Heap,
    nodes: &[NodeId],
    cancel: &Cancel,
) -> Result<impl Iterator<Item = NodeId> + use<'a>> {
    let ownership = Ownership::new(heap, cancel)?;
    let mut seen = try_filled(false, heap.object_count())?;
    nodes.iter().for_each(|node| seen[node.index()] = true);
    let mut pending = Vec::new();
    let mut visit = |node: NodeId, pending: &mut Vec<NodeId>| {
        if std::mem::replace(&mut seen[node.index()], true) { Ok(()) } else { pending.try_push(node) }
    };
    ownership.roots().try_for_each(|node| visit(node, &mut pending))?;
    while let Some(node) = pending.pop() {
        cancel.check()?;
        for edge in heap.edges(node).filter(|edge| ownership.owns(node, edge)) {
            visit(edge.to, &mut pending)?;
        }
    }
    nodes.iter().for_each(|node| seen[node.index()] = false);
    Ok(heap.nodes().filter(move |&node| !seen[node.index()] && ownership.reaches(node) && ownership.counts(node)))
}
