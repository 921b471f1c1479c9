//! Finds the objects that are part of the old code, because nothing could make them let go of it.

use super::copies::Old;
use crate::heap::{Class, Edge, EdgeKind, Heap, Kind, NodeId};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};

/// By node, whether fixed references lead from it to an old module.
pub(super) fn find(heap: &Heap, current: &[bool], old: &Old, cancel: &Cancel) -> Result<Vec<bool>> {
    let in_use = in_use(heap, current)?;
    let mut backwards = Vec::new();
    for from in heap.nodes().filter(|from| !in_use[from.index()]) {
        cancel.check()?;
        let mut fixed = heap.edges(from).filter(|edge| !in_use[edge.to.index()] && is_fixed(heap, from, edge));
        fixed.try_for_each(|edge| backwards.try_push((edge.to, from)))?;
    }
    backwards.sort_unstable();

    let mut stale = try_filled(false, heap.object_count())?;
    let mut pending = try_collect(old.keys().copied())?;
    while let Some(node) = pending.pop() {
        cancel.check()?;
        if !std::mem::replace(&mut stale[node.index()], true) {
            let holders = &backwards[backwards.partition_point(|&(to, _)| to < node)..];
            holders.iter().take_while(|&&(to, _)| to == node).try_for_each(|&(_, from)| pending.try_push(from))?;
        }
    }
    Ok(stale)
}

/// The current modules, with their singleton classes and chains of ancestors. One that includes an old module pins it,
/// and does not become old itself.
fn in_use(heap: &Heap, current: &[bool]) -> Result<Vec<bool>> {
    let mut in_use = try_filled(false, heap.object_count())?;
    let mut pending = try_collect(heap.nodes().filter(|node| current[node.index()]))?;
    while let Some(node) = pending.pop() {
        if !std::mem::replace(&mut in_use[node.index()], true) {
            let is_module = heap.class(node).kind == Kind::Module;
            let mut parts = heap.edges(node).filter(|edge| match heap.labels()[edge.label.index()].kind {
                EdgeKind::Class => is_module,
                _ => heap.class(edge.to).name == Class::PROXY,
            });
            parts.try_for_each(|edge| pending.try_push(edge.to))?;
        }
    }
    Ok(in_use)
}

/// Whether the reference lasts as long as its owner does. A variable, an element and a cache's slot can be overwritten.
fn is_fixed(heap: &Heap, from: NodeId, edge: &Edge) -> bool {
    let owner = heap.class(from);
    match heap.labels()[edge.label.index()].kind {
        EdgeKind::Class | EdgeKind::Receiver | EdgeKind::Binding => true,
        EdgeKind::Internal => match owner.kind {
            Kind::Block | Kind::Scope | Kind::Cache => true,
            Kind::Module | Kind::Code => owner.name != Class::ISEQ && heap.class(edge.to).kind != Kind::Cache,
            _ => false,
        },
        _ => false,
    }
}
