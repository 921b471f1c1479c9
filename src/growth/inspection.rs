//! What only the graph can tell about growing paths: what they share, what they retain, and who allocated them.

use super::history::Measure;
use super::region::{Cause, Region};
use super::{History, Holder, SiteShare};
use crate::heap::{Dominators, EdgeKind, Heap, Kind, NodeId, PathId, PathTree, Site, SiteId, Via, retained_together};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use std::cmp::Reverse;
use std::collections::BTreeMap;

const NOWHERE: u32 = u32::MAX;
/// Building the dominator tree costs about as much as this many searches for one holder's retained size.
const HOLDERS_FOR_DOMINATORS: usize = 4;
/// A holder of several objects needs a search of its own. Only the largest get one, and the rest a sum over the tree.
const SEARCHED_HOLDERS: usize = 10;

/// The heap behind a history's newest profile.
pub struct Inspection<'a> {
    pub heap: &'a Heap,
    pub tree: &'a PathTree,
    pub sites: &'a [Site],
    /// The site of each object, by [`NodeId`]. It is empty if none were recorded.
    pub site_ids: &'a [Option<SiteId>],
    /// The index of the last sample before sites were recorded.
    pub sites_since: usize,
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
        let anchors = causes.iter().map(|it| it.regions().iter().flat_map(|it| it.anchors().iter().copied()));
        let anchors = self.nodes_on(history, anchors)?;
        let members = causes.iter().map(|it| it.regions().iter().flat_map(|it| it.members().iter().copied()));
        let members = self.nodes_on(history, members)?;
        let dominators =
            (causes.len() > HOLDERS_FOR_DOMINATORS).then(|| Dominators::new(self.heap, cancel)).transpose()?;
        let mut order: Vec<_> = (0..holders.len()).collect();
        order.sort_by(|&a, &b| holders[b].bytes_per_cycle.total_cmp(&holders[a].bytes_per_cycle));
        for (rank, at) in order.into_iter().enumerate() {
            let (holder, anchors, lead) = (&mut holders[at], &anchors[at], causes[at].lead());
            holder.retained_bytes = match &dominators {
                _ if lead.measure == Measure::Caches => holder.retained_bytes,
                Some(dominators) if anchors.len() == 1 || rank >= SEARCHED_HOLDERS => {
                    anchors.iter().map(|&node| dominators.retained_bytes(node)).sum()
                }
                _ => retained_together(self.heap, anchors, cancel)?.bytes,
            };
            let counted = |node: &NodeId| lead.measure == Measure::Caches || self.heap.class(*node).kind != Kind::Cache;
            holder.allocation_sites = self.site_shares(members[at].iter().copied().filter(counted));
            let is_origin = |path: PathId| history.newest_ids[path.index()] == lead.origin;
            holder.entry_site = self.entry_site(&members[at], is_origin);
        }
        Ok(())
    }

    /// How many of each region's members were allocated while sites were recorded.
    pub(super) fn made_during_run(&self, history: &History, regions: &[Region]) -> Result<Vec<i64>> {
        if regions.is_empty() || self.site_ids.is_empty() {
            return Ok(Vec::new());
        }
        let members = self.nodes_on(history, regions.iter().map(|region| region.members().iter().copied()))?;
        Ok(members.iter().map(|nodes| nodes.iter().filter_map(|&node| self.site_of(node)).count() as i64).collect())
    }

    /// The line that made most of a collection's own entries. A Hash copies a String key as it stores the entry, so
    /// the keys' line counts first.
    fn entry_site(&self, members: &[NodeId], is_origin: impl Fn(PathId) -> bool) -> Option<String> {
        let table = self.tree.table();
        let mut made = BTreeMap::<(bool, &str, u32), u64>::new();
        for &node in members {
            let Some((path, site)) = self.tree.path_of(node).zip(self.site_of(node)) else { continue };
            let (via, site) = (table.step(path).via, &self.sites[site.index()]);
            let is_key = via == Via::Edge(EdgeKind::Key);
            if (is_key || via == Via::Edge(EdgeKind::Element)) && table.parent(path).is_some_and(&is_origin) {
                let is_copied = is_key && table.class(path).kind == Kind::String;
                *made.entry((is_copied, &site.file, site.line)).or_default() += 1;
            }
        }
        let (&(_, file, line), _) = made.iter().max_by_key(|&(&(is_copied, ..), &count)| (is_copied, count))?;
        Some(format!("{file}:{line}"))
    }

    fn site_of(&self, node: NodeId) -> Option<SiteId> {
        self.site_ids.get(node.index()).copied().flatten()
    }

    /// The lines that allocated what the program holds, most bytes first.
    pub fn all_sites(&self) -> Vec<SiteShare> {
        self.site_shares(
            self.tree.held().map(|(node, _)| node).filter(|&node| self.heap.class(node).kind != Kind::Cache),
        )
    }

    fn site_shares(&self, nodes: impl Iterator<Item = NodeId>) -> Vec<SiteShare> {
        let mut by_site = BTreeMap::<SiteId, BTreeMap<&str, (u64, u64)>>::new();
        for node in nodes {
            if let Some(site) = self.site_of(node) {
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
