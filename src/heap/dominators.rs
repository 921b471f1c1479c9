//! Exact retained sizes.

mod semi_nca;
mod skeleton;
#[cfg(test)]
mod tests;

use super::ownership::Ownership;
use super::{Heap, NodeId};
use crate::{Cancel, Result, TryPush, try_filled};
use semi_nca::{ROOT, Tree, UNREACHED};

/// What would be freed if some objects went away, those objects included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retained {
    pub objects: u64,
    pub bytes: u64,
}

/// An object's place in the tree. Tables indexed by `number` are read almost in order, unlike those indexed by `node`.
#[derive(Clone, Copy)]
pub(super) struct Branch {
    pub number: usize,
    pub node: NodeId,
    /// The number of the immediate dominator.
    pub dominator: usize,
    pub retained: Retained,
}

/// The dominator tree under a virtual root that holds every root. An object retains its subtree.
///
/// Stacks, inline caches and heapscope's own arguments hold only what nothing else reaches. Caches and garbage are
/// in no retained size.
#[derive(Debug)]
pub struct Dominators {
    tree: Tree,
    /// Both are indexed by the tree's numbers.
    bytes: Vec<u64>,
    objects: Vec<u32>,
}

impl Dominators {
    pub fn new(heap: &Heap, cancel: &Cancel) -> Result<Self> {
        let ownership = Ownership::new(heap, cancel)?;
        let tree = Tree::new(heap, &ownership, cancel)?;
        let mut bytes = try_filled(0u64, tree.nodes.len())?;
        let mut objects = try_filled(0, tree.nodes.len())?;
        for number in (1..tree.nodes.len()).rev() {
            cancel.check()?;
            let node = tree.nodes[number];
            if ownership.counts(node) {
                bytes[number] = bytes[number].saturating_add(heap.bytes(node));
                objects[number] += 1;
            }
            let dominator = tree.dominators[number] as usize;
            bytes[dominator] = bytes[dominator].saturating_add(bytes[number]);
            objects[dominator] += objects[number];
        }
        Ok(Self { tree, bytes, objects })
    }

    /// The nearest object that every route to `node` passes through. Garbage has none.
    #[inline]
    pub fn immediate(&self, node: NodeId) -> Option<NodeId> {
        let dominator = self.tree.dominators[self.number(node)?];
        (dominator != ROOT).then(|| self.tree.nodes[dominator as usize])
    }

    #[inline]
    pub fn retained_bytes(&self, node: NodeId) -> u64 {
        self.number(node).map_or(0, |number| self.bytes[number])
    }

    #[inline]
    pub fn retained_objects(&self, node: NodeId) -> u64 {
        self.number(node).map_or(0, |number| self.objects[number].into())
    }

    /// Every object that the roots reach, each after its dominator. Numbers start at 1: the virtual root has 0.
    pub(super) fn top_down(&self) -> impl DoubleEndedIterator<Item = Branch> + ExactSizeIterator {
        (1..self.tree.nodes.len()).map(|number| self.branch(number))
    }

    #[inline]
    pub(super) fn branch(&self, number: usize) -> Branch {
        let retained = Retained { objects: self.objects[number].into(), bytes: self.bytes[number] };
        Branch { number, node: self.tree.nodes[number], dominator: self.tree.dominators[number] as usize, retained }
    }

    #[inline]
    fn number(&self, node: NodeId) -> Option<usize> {
        let number = self.tree.numbers[node.index()];
        (number != UNREACHED).then_some(number as usize)
    }
}

/// What `nodes` retain as a set, under the rules of [`Dominators`]. It includes what they share only with each other,
/// which is in no one member's retained size.
pub fn retained_together(heap: &Heap, nodes: &[NodeId], cancel: &Cancel) -> Result<Retained> {
    Ok(freed_together(heap, nodes, cancel)?.fold(Retained::default(), |sum, node| Retained {
        objects: sum.objects + 1,
        bytes: sum.bytes.saturating_add(heap.bytes(node)),
    }))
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
        for edge in heap.edges(node).iter().filter(|edge| ownership.owns(node, edge)) {
            visit(edge.to, &mut pending)?;
        }
    }
    nodes.iter().for_each(|node| seen[node.index()] = false);
    Ok(heap.nodes().filter(move |&node| !seen[node.index()] && ownership.reaches(node) && ownership.counts(node)))
}
