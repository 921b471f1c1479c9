//! What only the graph can tell about growing paths: what they share, what they retain, and who allocated them.

use super::region::{Cause, Region};
use super::{History, Holder, SiteShare};
use crate::heap::{Dominators, Heap, Kind, NodeId, PathId, PathTree, Site, SiteId, retained_together};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const NOWHERE: u32 = u32::MAX;
/// Building the dominator tree costs about as much as this many searches for one holder's retained size.
const HOLDERS_FOR_DOMINATORS: usize = 4;

/// The heap behind a history's newest profile.
pub struct Inspection<'a> {
    pub heap: &'a Heap,
    pub tree: &'a PathTree,
    pub sites: &'a [Site],
    /// The site of each object, by [`NodeId`]. It is empty if none were recorded.
    pub site_ids: &'a [Option<SiteId>],
}

/// One region's objects point at `targets` of another's, and through those reach `bytes` of it.
pub(super) struct Overlap {
    pub from: usize,
    pub to: usize,
    pub targets: u64,
    pub bytes: u64,
}

impl Inspection<'_> {
    pub(super) fn overlaps(&self, history: &History, regions: &[&Region], cancel: &Cancel) -> Result<Vec<Overlap>> {
        let mut overlaps = Vec::new();
        if regions.len() < 2 {
            return Ok(overlaps);
        }
        let member_of = index_paths(history, regions.iter().map(|region| region.members().iter().copied()))?;
        let region_of = |node| self.tree.path_of(node).map_or(NOWHERE, |path| member_of[path.index()]);
        let mut seen_by = try_filled(NOWHERE, self.heap.object_count())?;
        let groups = self.nodes_on(history, regions.iter().map(|region| region.paths.iter().copied()))?;
        for (from, mut queue) in groups.into_iter().enumerate() {
            let (own, mut next) = (queue.len(), 0);
            let mut reached = BTreeMap::<u32, (u64, u64)>::new();
            while let Some(&node) = queue.get(next) {
                cancel.check()?;
                for edge in self.heap.edges(node) {
                    let to = region_of(edge.to);
                    if to != NOWHERE && to != from as u32 && seen_by[edge.to.index()] != from as u32 {
                        seen_by[edge.to.index()] = from as u32;
                        let (targets, bytes) = reached.entry(to).or_default();
                        *targets += u64::from(next < own);
                        *bytes += self.heap.bytes(edge.to);
                        queue.try_push(edge.to)?;
                    }
                }
                next += 1;
            }
            let overlap = |(to, (targets, bytes))| Overlap { from, to: to as usize, targets, bytes };
            overlaps.extend(reached.into_iter().map(overlap));
        }
        Ok(overlaps)
    }

    /// Gives each cause's holder its exact retained size and its allocation sites.
    pub(super) fn complete(
        &self,
        history: &History,
        causes: &[Cause],
        holders: &mut [Holder],
        cancel: &Cancel,
    ) -> Result<()> {
        let anchors = self.nodes_on(history, causes.iter().map(|it| it.regions().iter().map(|it| it.anchor)))?;
        let members = causes.iter().map(|it| it.regions().iter().flat_map(|it| it.members().iter().copied()));
        let members = self.nodes_on(history, members)?;
        let many = anchors.iter().filter(|nodes| nodes.len() == 1).count() > HOLDERS_FOR_DOMINATORS;
        let dominators = many.then(|| Dominators::new(self.heap, cancel)).transpose()?;
        for ((holder, anchors), members) in holders.iter_mut().zip(&anchors).zip(&members) {
            holder.retained_bytes = match (&dominators, &anchors[..]) {
                (Some(dominators), &[only]) => dominators.retained_bytes(only),
                _ => retained_together(self.heap, anchors, cancel)?.bytes,
            };
            holder.allocation_sites = self.site_shares(members.iter().copied());
        }
        Ok(())
    }

    /// The lines that allocated what the program holds, most bytes first.
    pub fn all_sites(&self) -> Vec<SiteShare> {
        self.site_shares(self.tree.held().map(|(node, _)| node))
    }

    fn site_shares(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<SiteShare> {
        let mut by_site = BTreeMap::<SiteId, BTreeMap<&str, (u64, u64)>>::new();
        for node in nodes.filter(|&node| self.heap.class(node).kind != Kind::Cache) {
            if let Some(&Some(site)) = self.site_ids.get(node.index()) {
                let (count, bytes) = by_site.entry(site).or_default().entry(&self.heap.class(node).name).or_default();
                *count += 1;
                *bytes += self.heap.bytes(node);
            }
        }
        // One line of the app may allocate through several library frames. The heaviest one is shown beside it.
        let mut parts: Vec<_> = by_site.into_iter().map(|(id, classes)| (&self.sites[id.index()], classes)).collect();
        parts.sort_by_cached_key(|(_, classes)| Reverse(classes.values().map(|it| it.1).sum::<u64>()));
        let mut by_line = BTreeMap::new();
        for (site, classes) in parts {
            let share = by_line.entry((&site.file, site.line)).or_insert_with(|| SiteShare::at(site));
            classes.into_iter().for_each(|(class, (count, bytes))| share.add(class, count, bytes));
        }
        let mut shares: Vec<_> = by_line.into_values().collect();
        shares.sort_by_key(|share| Reverse(share.shallow_bytes));
        shares
    }

    /// The objects on each group of the history's paths.
    fn nodes_on<P>(&self, history: &History, groups: impl ExactSizeIterator<Item = P>) -> Result<Vec<Vec<NodeId>>>
    where
        P: Iterator<Item = PathId>,
    {
        let mut nodes = vec![Vec::new(); groups.len()];
        let group_of = index_paths(history, groups)?;
        for (node, path) in self.tree.held() {
            if let Some(group) = nodes.get_mut(group_of[path.index()] as usize) {
                group.try_push(node)?;
            }
        }
        Ok(nodes)
    }
}

/// For each path of the newest profile, the first of `groups` that has it.
fn index_paths<P: Iterator<Item = PathId>>(history: &History, groups: impl Iterator<Item = P>) -> Result<Vec<u32>> {
    let mut group_of = try_filled(NOWHERE, history.table().len())?;
    for (group, paths) in groups.enumerate() {
        paths.for_each(|path| group_of[path.index()] = group_of[path.index()].min(group as u32));
    }
    try_collect(history.newest_ids.iter().map(|id| group_of[id.index()]))
}
