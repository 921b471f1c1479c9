//! Makes the objects that only the caller's frames hold into owners.
//!
//! A stack holds weakly, so an object in a local variable would lose whatever it shares to a constant, and would not
//! count as a second owner. The outermost such objects therefore become roots. A local that points into one of them
//! stays weak, so naming a part of an object takes nothing from its size.

use crate::heap::{Edge, EdgeKind, Heap, Kind, NodeId, Root, RootKind};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};

/// The objects in `asked` count as alive, even if nothing else holds them. `list` is the Array that they were passed
/// in, which owns nothing.
pub fn settle_owners(heap: &mut Heap, list: Option<NodeId>, asked: &[Option<NodeId>], cancel: &Cancel) -> Result<()> {
    heap.roots.retain(|root| root.kind != RootKind::CallerStack);
    if let Some(list) = list.filter(|&list| !asked.contains(&Some(list))) {
        let range = heap.edge_range(list);
        heap.edges[range].iter_mut().for_each(|edge| edge.to = list);
    }
    let mut candidates = try_collect(asked.iter().flatten().copied())?;
    if let Some(caller) = heap.origin.caller {
        if !asked.is_empty() {
            weaken_scopes(heap, caller, asked, cancel)?;
        }
        add_frame_values(heap, caller, &mut candidates)?;
    }
    let nodes = outermost(heap, candidates, cancel)?;
    heap.roots.try_push(Root { kind: RootKind::Vm, name: "caller".into(), nodes })
}

/// The caller's variables hold as weakly in a scope as on the stack. A script's are always in one, as are those beside
/// a block. A scope that an asked object captured is part of that object, and stays as it is.
fn weaken_scopes(heap: &mut Heap, caller: NodeId, asked: &[Option<NodeId>], cancel: &Cancel) -> Result<()> {
    let mut captured = try_filled(false, heap.object_count())?;
    // Every object leads to the script's scope through its class.
    heap.module_names.keys().for_each(|module| captured[module.index()] = true);
    for &node in asked.iter().flatten() {
        flood(heap, node, &mut captured, cancel)?;
    }
    for position in heap.edge_range(caller) {
        let Edge { to: scope, label } = heap.edges[position];
        let on_stack = heap.labels[label.index()].kind == EdgeKind::Stack;
        if on_stack && heap.class(scope).kind == Kind::Scope && !captured[scope.index()] {
            for position in heap.edge_range(scope) {
                let edge = &mut heap.edges[position];
                if heap.labels[edge.label.index()].kind == EdgeKind::Local {
                    edge.label = label;
                }
            }
        }
    }
    Ok(())
}

/// The values on a thread's stack, and those in the scopes that blocks have moved off it.
fn add_frame_values(heap: &Heap, thread: NodeId, values: &mut Vec<NodeId>) -> Result<()> {
    let kind = |edge: &Edge| heap.labels()[edge.label.index()].kind;
    for edge in heap.edges(thread).filter(|edge| kind(edge) == EdgeKind::Stack) {
        match heap.class(edge.to).kind {
            Kind::Code | Kind::Cache => {}
            Kind::Scope => {
                let mut locals =
                    heap.edges(edge.to).filter(|edge| matches!(kind(edge), EdgeKind::Local | EdgeKind::Stack));
                locals.try_for_each(|local| values.try_push(local.to))?;
            }
            _ => values.try_push(edge.to)?,
        }
    }
    Ok(())
}

/// The candidates that neither a root nor another candidate reaches. Of those on one cycle, it is the first.
///
/// One pass drops each that an earlier one reaches, and a pass the other way drops each that a later one reaches.
fn outermost(heap: &Heap, mut candidates: Vec<NodeId>, cancel: &Cancel) -> Result<Vec<NodeId>> {
    let mut rooted = try_filled(false, heap.object_count())?;
    for &node in heap.roots().iter().flat_map(|root| &root.nodes) {
        flood(heap, node, &mut rooted, cancel)?;
    }
    let mut seen = try_filled(false, heap.object_count())?;
    for _ in 0..2 {
        seen.copy_from_slice(&rooted);
        let mut kept = Vec::new();
        for node in candidates {
            if flood(heap, node, &mut seen, cancel)? {
                kept.try_push(node)?;
            }
        }
        kept.reverse();
        candidates = kept;
    }
    Ok(candidates)
}

/// Marks what `start` reaches without crossing a stack or an inline cache, and says whether `start` was unmarked.
fn flood(heap: &Heap, start: NodeId, seen: &mut [bool], cancel: &Cancel) -> Result<bool> {
    if std::mem::replace(&mut seen[start.index()], true) {
        return Ok(false);
    }
    let mut pending = vec![start];
    while let Some(node) = pending.pop() {
        cancel.check()?;
        for edge in heap.edges(node) {
            if !seen[edge.to.index()] && !is_passing(heap, edge) {
                seen[edge.to.index()] = true;
                pending.try_push(edge.to)?;
            }
        }
    }
    Ok(true)
}

fn is_passing(heap: &Heap, edge: &Edge) -> bool {
    match heap.labels()[edge.label.index()].kind {
        EdgeKind::Stack => true,
        EdgeKind::Method => false,
        _ => heap.class(edge.to).kind == Kind::Cache,
    }
}
