//! Retained sizes, within the caps that the caller set.

use crate::heap::{Dominators, Heap, Kind, NodeId};
use crate::{Cancel, Result, TryPush};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
pub struct Caps {
    pub max_objects: Option<u64>,
    pub max_depth: Option<u64>,
}

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Size {
    pub class: String,
    pub shallow: u64,
    pub retained: u64,
    pub objects: u64,
    /// A cap left some objects out.
    pub capped: bool,
}

pub struct Sizes<'a> {
    pub(super) heap: &'a Heap,
    pub(super) dominators: Dominators,
    caps: Caps,
    cancel: &'a Cancel,
}

impl<'a> Sizes<'a> {
    pub fn new(heap: &'a Heap, caps: Caps, cancel: &'a Cancel) -> Result<Self> {
        Ok(Self { heap, dominators: Dominators::new(heap, cancel)?, caps, cancel })
    }

    pub fn is_alive(&self, node: NodeId) -> bool {
        self.dominators.retained_objects(node) > 0
    }

    pub fn of(&self, node: NodeId) -> Result<Size> {
        let whole = (self.dominators.retained_bytes(node), self.dominators.retained_objects(node));
        let (retained, objects) = if self.caps == Caps::default() { whole } else { self.within_caps(node)? };
        let (class, shallow) = (self.heap.class(node).name.clone(), self.heap.bytes(node));
        Ok(Size { class, shallow, retained, objects, capped: objects < whole.1 })
    }

    /// The living objects that retain most, each once, with their positions in `nodes`.
    pub fn largest(&self, nodes: &[Option<NodeId>], limit: usize) -> Result<Vec<(usize, Size)>> {
        let mut ranked = Vec::new();
        for (position, node) in nodes.iter().enumerate() {
            if let Some(node) = node.filter(|&node| self.is_alive(node)) {
                ranked.try_push((Reverse(self.dominators.retained_bytes(node)), node, position))?;
            }
        }
        ranked.sort_unstable();
        ranked.dedup_by_key(|&mut (_, node, _)| node);
        let mut rows = Vec::new();
        for &(_, node, position) in ranked.iter().take(limit) {
            rows.try_push((position, self.of(node)?))?;
        }
        rows.sort_unstable_by_key(|(position, size)| (Reverse(size.retained), *position));
        Ok(rows)
    }

    /// The bytes and number of the objects that `top` retains, nearest first.
    fn within_caps(&self, top: NodeId) -> Result<(u64, u64)> {
        let (mut bytes, mut objects) = (0u64, 0);
        let (mut queue, mut next, mut inside) = (vec![(top, 0)], 0, FxHashSet::from_iter([top]));
        while let Some(&(node, depth)) = queue.get(next).filter(|_| Some(objects) != self.caps.max_objects) {
            self.cancel.check()?;
            next += 1;
            if self.heap.class(node).kind != Kind::Cache {
                (bytes, objects) = (bytes.saturating_add(self.heap.bytes(node)), objects + 1);
            }
            for edge in self.heap.edges(node).filter(|_| Some(depth) != self.caps.max_depth) {
                inside.try_reserve(1)?;
                let owned = self.dominators.immediate(edge.to).is_some_and(|owner| inside.contains(&owner));
                if owned && inside.insert(edge.to) {
                    queue.try_push((edge.to, depth + 1))?;
                }
            }
        }
        Ok((bytes, objects))
    }
}
