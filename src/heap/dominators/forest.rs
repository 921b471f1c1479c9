//! A parent for each object that the roots reach, and an order with the parents first.

use crate::heap::NodeId;
use crate::heap::ownership::Follower;
use crate::{Result, TryPush, try_filled};
use std::ops::Range;

const NO_PARENT: NodeId = NodeId(u32::MAX);

#[derive(Debug)]
pub(super) struct Forest {
    parents: Vec<NodeId>,
    /// The order is mostly that of the ids, so it is kept as runs of them.
    runs: Vec<Range<u32>>,
}

impl Forest {
    pub fn new(objects: usize) -> Result<Self> {
        Ok(Self { parents: try_filled(NO_PARENT, objects)?, runs: Vec::new() })
    }

    #[inline]
    pub fn parent(&self, node: NodeId) -> Option<NodeId> {
        Some(self.parents[node.index()]).filter(|&parent| parent != NO_PARENT)
    }

    /// The new parent must be one of the object's ancestors, so that the order still holds.
    pub fn lift(&mut self, node: NodeId, parent: Option<NodeId>) {
        self.parents[node.index()] = parent.unwrap_or(NO_PARENT);
    }

    pub fn top_down(&self) -> impl DoubleEndedIterator<Item = NodeId> {
        self.runs.iter().flat_map(Range::clone).map(NodeId)
    }
}

impl Follower for Forest {
    #[inline]
    fn held(&mut self, node: NodeId, owner: NodeId) {
        self.parents[node.index()] = owner;
    }

    #[inline]
    fn reached(&mut self, NodeId(node): NodeId) -> Result<()> {
        match self.runs.last_mut() {
            Some(run) if run.end == node => run.end += 1,
            _ => self.runs.try_push(node..node + 1)?,
        }
        Ok(())
    }
}
