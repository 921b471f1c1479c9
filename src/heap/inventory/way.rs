//! Every step to one object, from the process's roots or from the caller's.

use crate::heap::{EdgeKind, Heap, NodeId, PathOptions, PathTree, Root, RootKind, Via, Why};
use crate::{Cancel, Result, TryPush};
use serde::Serialize;
use std::iter::successors;

/// A longer route keeps this many steps at each end, so that the result stays small.
const END_STEPS: usize = 5_000;

#[derive(Debug, Serialize)]
pub struct Way {
    #[serde(flatten)]
    pub why: Why,
    /// How many references lie between the root and the object.
    pub depth: usize,
    /// How many references the search looked at before it came to the object.
    pub searched: usize,
}

impl Way {
    /// Adds a root to search from in place of the process's own.
    pub fn start_at(heap: &mut Heap, name: &str, node: NodeId) -> Result<()> {
        heap.roots.try_push(Root { kind: RootKind::Given, name: name.into(), nodes: vec![node] })
    }

    /// With `given_only`, `None` says that the given roots do not hold the object.
    pub fn new(heap: &Heap, target: NodeId, given_only: bool, cancel: &Cancel) -> Result<Option<Self>> {
        let options = PathOptions { own_argument: Some(target), given_only, outer_first: false };
        let paths = PathTree::new(heap, &options, cancel)?;
        let upward = || successors(Some(target), |&node| paths.owner_of(node));
        if given_only && upward().any(|node| leaves_given(heap, &paths, node)) {
            return Ok(None);
        }
        let searched = paths.owner_of(target).map_or(0, |owner| {
            let before = paths.held().take_while(|&(node, _)| node != owner).map(|(node, _)| heap.edges(node).len());
            before.sum::<usize>() + heap.edges(owner).take_while(|edge| edge.to != target).count() + 1
        });
        let why = Why::along(heap, &paths, target, END_STEPS)?;
        Ok(Some(Self { why, depth: upward().count() - 1, searched }))
    }
}

/// Every object leads to its class, and so to every constant. That is not holding them.
fn leaves_given(heap: &Heap, paths: &PathTree, node: NodeId) -> bool {
    paths.path_of(node).is_none_or(|path| {
        let implicit = matches!(paths.table().step(path).via, Via::Edge(EdgeKind::Class | EdgeKind::Internal));
        implicit && heap.module_name(node).is_some()
    })
}
