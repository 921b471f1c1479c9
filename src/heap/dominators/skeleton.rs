//! The part of a heap whose dominators take a search, which jumps about in memory.
//!
//! An object with one owner is dominated by it, and one that a root owns has no dominator. Any other is *shared*, and
//! its dominator is on every route to it, such as the one that reached it first. So the skeleton is the shared objects
//! and those routes. A reference from outside it may as well start at the nearest owner that is inside, so a
//! collection's entries make one edge to their class.

use super::forest::Forest;
use crate::heap::ownership::Ownership;
use crate::heap::{Heap, NodeId};
use crate::{Cancel, Error, Result, TryPush, try_filled};

/// The vertex of the virtual root.
pub(super) const ROOT: u32 = 0;
/// No vertex, and the end of a list of edges.
pub(super) const NONE: u32 = u32::MAX;

pub(super) struct Skeleton {
    /// Each vertex's object. The virtual root's entry means nothing.
    pub nodes: Vec<NodeId>,
    /// Where each vertex's list starts in `edges`.
    pub firsts: Vec<u32>,
    /// Linked lists of (target, next).
    pub edges: Vec<(u32, u32)>,
}

impl Skeleton {
    /// `routes` has the owner that reached each object first. `vertices` is a table to work in, with [`NONE`] for each.
    pub fn new(
        heap: &Heap,
        ownership: &Ownership,
        routes: &Forest,
        vertices: &mut [u32],
        cancel: &Cancel,
    ) -> Result<Self> {
        let mut skeleton = Self { nodes: vec![NodeId(NONE)], firsts: vec![NONE], edges: Vec::new() };
        for node in heap.nodes().filter(|&node| ownership.is_shared(node)).chain(ownership.roots()) {
            cancel.check()?;
            skeleton.add_route(node, routes, vertices)?;
        }
        let mut last_sources = try_filled(NONE, skeleton.nodes.len())?;
        for node in routes.top_down() {
            cancel.check()?;
            // An object that has no vertex takes its nearest owner's.
            if vertices[node.index()] == NONE {
                vertices[node.index()] = routes.parent(node).map_or(ROOT, |owner| vertices[owner.index()]);
            }
            if !ownership.may_share(node) {
                continue;
            }
            let source = vertices[node.index()];
            for edge in heap.edges(node) {
                if ownership.is_shared(edge.to) && ownership.owns(node, edge) {
                    let target = vertices[edge.to.index()];
                    if std::mem::replace(&mut last_sources[target as usize], source) != source {
                        skeleton.add_edge(source, target)?;
                    }
                }
            }
        }
        Ok(skeleton)
    }

    /// Adds an object and its owners, up to one that has been added.
    fn add_route(&mut self, end: NodeId, routes: &Forest, vertices: &mut [u32]) -> Result<()> {
        let (start, mut next) = (self.nodes.len() as u32, Some(end));
        while let Some(node) = next.filter(|node| vertices[node.index()] == NONE) {
            vertices[node.index()] = self.nodes.len() as u32;
            self.nodes.try_push(node)?;
            self.firsts.try_push(NONE)?;
            next = routes.parent(node);
        }
        let mut source = next.map_or(ROOT, |node| vertices[node.index()]);
        for target in (start..self.nodes.len() as u32).rev() {
            self.add_edge(source, target)?;
            source = target;
        }
        Ok(())
    }

    #[inline]
    fn add_edge(&mut self, source: u32, target: u32) -> Result<()> {
        let place = u32::try_from(self.edges.len()).ok().filter(|&place| place != NONE);
        let next = std::mem::replace(&mut self.firsts[source as usize], place.ok_or(Error::TooLarge("references"))?);
        self.edges.try_push((target, next))
    }
}
