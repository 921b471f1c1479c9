//! Sampled objects, summed by where they are and who made them.

use crate::heap::{Heap, Made, PathId, PathTree, Site};
use crate::{Result, try_collect};
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// The objects on one path that one line made for one source.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Batch {
    pub path: PathId,
    pub site: Arc<Site>,
    pub source: Option<Arc<str>>,
    pub count: u64,
    pub bytes: u64,
}

impl Batch {
    /// `paths` has the new id of each path.
    pub fn renumbered(&self, paths: &[PathId]) -> Self {
        Self { path: paths[self.path.index()], ..self.clone() }
    }
}

/// Sums objects by path, site and source.
pub(crate) fn batches(
    heap: &Heap,
    tree: &PathTree,
    (sites, sources): (&[Site], &[String]),
    objects: impl Iterator<Item = Made>,
) -> Result<Vec<Batch>> {
    let mut sums = FxHashMap::<_, (u64, u64)>::default();
    for Made { node, site, source, weight } in objects {
        let Some(path) = tree.path_of(node) else { continue };
        sums.try_reserve(1)?;
        let (count, bytes) = sums.entry((path, site, source)).or_default();
        *count += u64::from(weight);
        *bytes = bytes.saturating_add(heap.bytes(node) * u64::from(weight));
    }
    let mut sums = try_collect(sums)?;
    sums.sort_unstable();
    let sites = try_collect(sites.iter().cloned().map(Arc::new))?;
    let sources = try_collect(sources.iter().map(|name| Arc::<str>::from(name.as_str())))?;
    try_collect(sums.into_iter().map(|((path, site, source), (count, bytes))| {
        let (site, source) = (sites[site.index()].clone(), source.map(|id| sources[id.index()].clone()));
        Batch { path, site, source, count, bytes }
    }))
}
