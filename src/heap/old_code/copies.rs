//! Tells the old copies of a class from the one that its name leads to.

use crate::heap::{EdgeKind, Heap, NodeId, RootKind};
use crate::{Result, TryPush, try_collect, try_filled};
use rustc_hash::FxHashMap;

/// How many reloads there had been when a module was made.
pub type Generation = usize;
pub(super) type Old = FxHashMap<NodeId, Generation>;

/// By node, whether it is the module that its own name leads to.
pub(super) fn current(heap: &Heap) -> Result<Vec<bool>> {
    let mut current = try_filled(false, heap.object_count())?;
    let tops = heap.roots().iter().filter(|root| root.kind == RootKind::Module).flat_map(|root| &root.nodes);
    let mut namespaces = try_collect(tops.copied())?;
    while let Some(namespace) = namespaces.pop() {
        if !std::mem::replace(&mut current[namespace.index()], true) {
            let mut nested = heap.edges(namespace).filter(|edge| {
                let label = &heap.labels()[edge.label.index()];
                label.kind == EdgeKind::Constant && heap.is_named_by(edge.to, namespace, &label.name)
            });
            nested.try_for_each(|edge| namespaces.try_push(edge.to))?;
        }
    }
    Ok(current)
}

/// The names that no longer lead to their modules. Some never did, as `ARGF.class` does not.
pub fn lost_names(heap: &Heap) -> Result<Vec<String>> {
    let current = current(heap)?;
    try_collect(heap.named_modules()?.into_iter().filter(|(node, _)| !current[node.index()]).map(|it| it.1.into()))
}

/// A module that was lost before the first reload is an old copy only if a later one has its name.
pub(super) fn old(heap: &Heap, current: &[bool], born: &[(NodeId, Generation)], lost_before: &[String]) -> Result<Old> {
    let later = born.iter().filter(|(_, generation)| *generation > 0).filter_map(|&(node, _)| heap.module_name(node));
    let mut reloaded = try_collect(later)?;
    reloaded.sort_unstable();
    let is_copy = |name: &str| reloaded.binary_search(&name).is_ok() || lost_before.iter().all(|lost| lost != name);
    let mut old = Old::default();
    old.try_reserve(born.len())?;
    old.extend(
        born.iter().copied().filter(|&(node, _)| !current[node.index()] && heap.module_name(node).is_some_and(is_copy)),
    );
    Ok(old)
}
