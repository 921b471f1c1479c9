//! What hangs on a thread or fiber.

use super::{Size, Sizes};
use crate::heap::{Edge, EdgeKind, Heap, Kind, NodeId, PathTree};
use crate::{Result, TryPush};
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Locals {
    /// How many keys there are, including those with immediate values, which have no row.
    pub count: u32,
    pub rows: Vec<Local>,
    /// For a running fiber, the position of its thread, which has the rows.
    pub thread: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct Local {
    pub kind: EdgeKind,
    pub key: String,
    /// The value's best path, unless that is through this thread or fiber.
    pub also_at: Option<String>,
    #[serde(flatten)]
    pub size: Size,
}

impl Locals {
    pub fn of(owner: NodeId, contexts: &[Option<NodeId>], sizes: &Sizes, paths: &PathTree) -> Result<Self> {
        let (heap, mut rows) = (sizes.heap, Vec::new());
        for edge in heap.edges(owner) {
            let label = &heap.labels()[edge.label.index()];
            if matches!(label.kind, EdgeKind::FiberLocal | EdgeKind::FiberStorage | EdgeKind::ThreadVariable) {
                let elsewhere = paths.path_of(edge.to).filter(|_| paths.owner_of(edge.to) != Some(owner));
                let also_at = elsewhere.map(|path| paths.table().text(path));
                rows.try_push(Local { kind: label.kind, key: label.whole(), also_at, size: sizes.of(edge.to)? })?;
            }
        }
        let thread = runner(heap, owner).and_then(|thread| contexts.iter().position(|&it| it == Some(thread)));
        Ok(Self { count: heap.length(owner), rows, thread })
    }
}

/// The thread that is running a fiber. Its references to other fibers are stack edges.
fn runner(heap: &Heap, fiber: NodeId) -> Option<NodeId> {
    let runs = |edge: &Edge| edge.to == fiber && heap.labels()[edge.label.index()].kind == EdgeKind::Internal;
    let mut neighbours = heap.edges(fiber).map(|edge| edge.to);
    neighbours.find(|&node| heap.class(node).kind == Kind::Thread && heap.edges(node).any(runs))
}
