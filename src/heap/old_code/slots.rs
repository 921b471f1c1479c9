//! Finds every reference from the living program into the old code.

use super::Keeper;
use crate::heap::{
    Class, Edge, EdgeKind, Heap, Kind, NodeId, PathOptions, PathTree, RootKind, Via, root_text, with_fibers,
};
use crate::{Cancel, Result, TryPush, try_collect};
use rustc_hash::FxHashMap;

/// All the references that are written the same way.
pub(super) struct Slot {
    pub path: String,
    /// With every generated name folded.
    pub stable_path: String,
    pub keeper: Keeper,
    /// Each reference's owner and target. A root has no owner.
    pub references: Vec<(Option<NodeId>, NodeId)>,
}

/// The slots, and by node whether the program reaches it without them.
pub(super) fn find(heap: &Heap, stale: &[bool], cancel: &Cancel) -> Result<(Vec<Slot>, Vec<bool>)> {
    let callers = heap.origin().caller.map_or(Vec::new(), |thread| with_fibers(heap, thread));
    let is_passing = |from, edge: &Edge| {
        let label = &heap.labels()[edge.label.index()];
        label.is_machine_stack() || (label.kind == EdgeKind::Stack && callers.contains(&from))
    };
    let tree = PathTree::new(&living_part(heap, stale, is_passing)?, &PathOptions::default(), cancel)?;
    let mut slots = Vec::new();
    for root in heap.roots().iter().filter(|root| root.kind != RootKind::CallerStack) {
        let references = try_collect(root.nodes.iter().filter(|node| stale[node.index()]).map(|&node| (None, node)))?;
        if let Some(&(_, first)) = references.first() {
            let (path, class) = (root_text(root, heap.class(first)), heap.class(first));
            let is_cache = root.kind == RootKind::Vm && (class.kind == Kind::Cache || path == Keeper::JIT);
            let keeper = if is_cache { Keeper::VmTable } else { Keeper::Program };
            slots.try_push(Slot { stable_path: path.clone(), path, keeper, references })?;
        }
    }
    let mut places = FxHashMap::default();
    for (from, owner) in heap.nodes().filter_map(|node| Some((node, tree.path_of(node)?))) {
        cancel.check()?;
        for edge in heap.edges(from).filter(|edge| stale[edge.to.index()] && !is_passing(from, edge)) {
            places.try_reserve(1)?;
            let place = *places.entry((owner, edge.label, heap.class_id(edge.to))).or_insert(slots.len());
            if place == slots.len() {
                let label = &heap.labels()[edge.label.index()];
                let [path, stable_path] = tree.table().texts_through(owner, label, heap.class(edge.to));
                slots.try_push(Slot {
                    path,
                    stable_path,
                    keeper: keeper(heap, &tree, from, edge),
                    references: vec![],
                })?;
            }
            slots[place].references.try_push((Some(from), edge.to))?;
        }
    }
    Ok((slots, try_collect(heap.nodes().map(|node| tree.path_of(node).is_some()))?))
}

/// The same objects, with no way to a stale one, nor to what only the caller's frames hold.
fn living_part(heap: &Heap, stale: &[bool], is_passing: impl Fn(NodeId, &Edge) -> bool) -> Result<Heap> {
    let mut living = heap.with_edges(|from, edge| !stale[edge.to.index()] && !is_passing(from, edge))?;
    living.roots.retain(|root| root.kind != RootKind::CallerStack);
    living.roots.iter_mut().for_each(|root| root.nodes.retain(|node| !stale[node.index()]));
    Ok(living)
}

/// The last cache on the way decides, because whatever lies behind it goes when it does.
fn keeper(heap: &Heap, tree: &PathTree, from: NodeId, edge: &Edge) -> Keeper {
    let (mut owner, mut held, mut via) = (from, edge.to, Via::Edge(heap.labels()[edge.label.index()].kind));
    loop {
        let (class, is_cache) = (heap.class(owner), heap.class(held).kind == Kind::Cache);
        // Ruby 3.1's cache of an instance variable points straight at the class.
        if class.name == Class::ISEQ && (is_cache || held == edge.to) {
            return if heap.labels()[edge.label.index()].is_jit() { Keeper::Jit } else { Keeper::InlineCache };
        }
        let is_method = via == Via::Edge(EdgeKind::Method)
            || (class.name == Class::PROXY && heap.class(held).name == Class::METHOD);
        if is_cache && !is_method && (class.kind == Kind::Module || class.name == Class::PROXY) {
            return Keeper::ClassCache;
        }
        let Some((next, path)) = tree.owner_of(owner).zip(tree.path_of(owner)) else {
            return if class.kind == Kind::Cache { Keeper::VmTable } else { Keeper::Program };
        };
        (owner, held, via) = (next, owner, tree.table().step(path).via);
    }
}
