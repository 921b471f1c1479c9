//! The global variables, and the constants that hold a collection.

use crate::heap::{EdgeKind, Heap, Kind, NodeId, RootKind};
use crate::{Result, TryPush};
use std::cmp::Reverse;

#[derive(Debug, PartialEq, Eq)]
pub struct Named {
    pub name: String,
    pub node: NodeId,
}

/// The size of an Array, Hash or Set. Before Ruby 4.0, a Set keeps its entries in `@hash`.
pub fn entries(heap: &Heap, node: NodeId) -> Option<u32> {
    let class = heap.class(node);
    match class.kind {
        Kind::Array | Kind::Hash => Some(heap.length(node)),
        Kind::Native if class.name.ends_with("Set") => Some(heap.length(node)),
        Kind::Object if class.name.ends_with("Set") => {
            let table = heap.edges(node).find(|edge| heap.labels()[edge.label.index()].name == "@hash")?.to;
            (heap.class(table).kind == Kind::Hash).then(|| heap.length(table))
        }
        _ => None,
    }
}

/// Most entries first.
pub fn globals(heap: &Heap) -> Result<Vec<Named>> {
    let mut rows = Vec::new();
    for root in heap.roots().iter().filter(|root| root.kind == RootKind::Global) {
        root.nodes.iter().try_for_each(|&node| rows.try_push(Named { name: root.name.clone(), node }))?;
    }
    Ok(ranked(heap, rows))
}

/// Most entries first. heapscope's own are left out.
pub fn constants(heap: &Heap) -> Result<Vec<Named>> {
    let mut rows = Vec::new();
    for (&module, outer) in heap.module_names.iter().filter(|(_, name)| name.split("::").next() != Some("HeapScope")) {
        for edge in heap.edges(module) {
            let label = &heap.labels()[edge.label.index()];
            if label.kind == EdgeKind::Constant && entries(heap, edge.to).is_some() {
                let name = if outer == "Object" { label.name.clone() } else { format!("{outer}::{}", label.name) };
                rows.try_push(Named { name, node: edge.to })?;
            }
        }
    }
    Ok(ranked(heap, rows))
}

fn ranked(heap: &Heap, mut rows: Vec<Named>) -> Vec<Named> {
    let size = |row: &Named| Reverse(entries(heap, row.node));
    rows.sort_unstable_by(|a, b| (size(a), &a.name).cmp(&(size(b), &b.name)));
    rows
}
