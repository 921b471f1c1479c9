//! What only the graph can tell about growing paths: what they share, what they retain, and who allocated them.

use super::batch::{self, Batch};
use super::history::{Measure, NOWHERE};
use super::makers;
use super::region::{Cause, Region};
use super::{History, Holder, SiteShare};
use crate::heap::{Dominators, EdgeKind, Heap, Kind, Made, NodeId, PathId, PathTree, Site, SiteId, Via};
use crate::heap::{freed_together, retained_together};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};
use std::collections::BTreeMap;

/// Building the dominator tree costs about as much as this many searches for one holder's retained size.
const HOLDERS_FOR_DOMINATORS: usize = 4;
/// A holder of several objects needs a search of its own. Only the largest get one, and the rest a sum over the tree.
const SEARCHED_HOLDERS: usize = 10;

/// The heap behind a history's newest profile.
pub struct Inspection<'a> {
    pub heap: &'a Heap,
    pub tree: &'a PathTree,
    pub sites: &'a [Site],
    /// The site of each object, by [`NodeId`]. It is empty unless they were recorded without a break, so a live
    /// process's windows, which are in the history, decide no verdict.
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

    /// Gives each cause's holder its exact retained size.
    pub(super) fn complete(
        &self,
        history: &History,
        causes: &[Cause],
        holders: &mut [Holder],
        cancel: &Cancel,
    ) -> Result<()> {
        let anchors = causes.iter().map(|it| it.regions().iter().flat_map(|it| it.anchors().iter().copied()));
        let anchors = self.nodes_on(history, anchors)?;
        let dominators =
            (causes.len() > HOLDERS_FOR_DOMINATORS).then(|| Dominators::new(self.heap, cancel)).transpose()?;
        let mut order: Vec<_> = (0..holders.len()).collect();
        order.sort_by(|&a, &b| holders[b].bytes_per_cycle.total_cmp(&holders[a].bytes_per_cycle));
        for (rank, at) in order.into_iter().enumerate() {
            let (holder, anchors, lead) = (&mut holders[at], &anchors[at], causes[at].lead());
            holder.traits.places.iter_mut().for_each(|place| place.recall(self.heap));
            if rank < SEARCHED_HOLDERS {
                holder.traits.lone_keys = self.lone_keys(history, lead, anchors, cancel)?;
            }
            holder.retained_bytes = match &dominators {
                _ if lead.measure == Measure::Caches => holder.retained_bytes,
                Some(dominators) if anchors.len() == 1 || rank >= SEARCHED_HOLDERS => {
                    anchors.iter().map(|&node| dominators.retained_bytes(node)).sum()
                }
                _ => retained_together(self.heap, anchors, cancel)?.bytes,
            };
        }
        Ok(())
    }

    /// The class of a table's keys, if most are objects that would be freed with it. A key that is a plain value, such
    /// as a String, is found again through an equal one, so it does not count.
    fn lone_keys(
        &self,
        history: &History,
        lead: &Region,
        anchors: &[NodeId],
        cancel: &Cancel,
    ) -> Result<Option<String>> {
        let table = history.table();
        let last = |path, measure| history.series(path, measure).last().copied().unwrap_or(0);
        let is_most = |keys: i64| keys * 2 > last(lead.origin, Measure::Length);
        let keys = lead.members().iter().copied().find(|&path| {
            table.parent(path) == Some(lead.origin)
                && table.step(path).via == Via::Edge(EdgeKind::Key)
                && matches!(table.class(path).kind, Kind::Object | Kind::Block | Kind::Module)
                && table.class(table.visible(lead.origin)).name != "Set"
                && is_most(last(path, Measure::Count))
        });
        let Some(keys) = keys else { return Ok(None) };
        let is_key = |&node: &NodeId| self.tree.path_of(node).is_some_and(|it| history.newest_ids[it.index()] == keys);
        let lone = freed_together(self.heap, anchors, cancel)?.filter(is_key).count();
        Ok(is_most(lone as i64).then(|| table.class(keys).name.clone()))
    }

    /// How many of each region's members were allocated while sites were recorded.
    pub(super) fn made_during_run(&self, history: &History, regions: &[Region]) -> Result<Vec<i64>> {
        if regions.is_empty() || self.site_ids.is_empty() {
            return Ok(Vec::new());
        }
        let members = self.nodes_on(history, regions.iter().map(|region| region.members().iter().copied()))?;
        Ok(members.iter().map(|nodes| nodes.iter().filter_map(|&node| self.site_of(node)).count() as i64).collect())
    }

    fn site_of(&self, node: NodeId) -> Option<SiteId> {
        self.site_ids.get(node.index()).copied().flatten()
    }

    /// The lines that allocated what the program holds, most bytes first.
    pub fn all_sites(&self) -> Result<Vec<SiteShare>> {
        let (table, batches) = (self.tree.table(), self.batches()?);
        Ok(makers::site_shares(table, batches.iter().filter(|batch| table.class(batch.path).kind != Kind::Cache)))
    }

    /// All that has a site, on the newest profile's paths.
    pub(super) fn batches(&self) -> Result<Vec<Batch>> {
        let made = |(node, _)| Some(Made { node, site: self.site_of(node)?, source: None, weight: 1 });
        batch::batches(self.heap, self.tree, (self.sites, &[]), self.tree.held().filter_map(made))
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
    let group_of = history.group_of(groups)?;
    try_collect(history.newest_ids.iter().map(|id| group_of[id.index()]))
}
