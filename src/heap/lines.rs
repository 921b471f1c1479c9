use super::{NodeId, Site, SiteId};
use crate::id::id;
use crate::native::Survivors;

id!(/** An entry in a table of the requests, jobs and traces that made objects. */ SourceId);

/// What a live process recorded before a capture. Its objects are those of one window, so a series of heaps adds them up.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lines {
    pub sites: Vec<Site>,
    pub sources: Vec<String>,
    /// In the order of their ids.
    pub objects: Vec<Made>,
    /// Why the window's objects are missing, as a clause.
    pub lost: Option<String>,
    pub malloc: Survivors,
}

/// A sampled object, and who made it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Made {
    pub node: NodeId,
    pub site: SiteId,
    pub source: Option<SourceId>,
    /// How many objects it stands for.
    pub weight: u8,
}

impl Lines {
    /// Whether every id points into its table, and no object is listed twice.
    pub(super) fn fits(&self, object_count: usize) -> bool {
        let is_known = |made: &Made| {
            made.node.index() < object_count
                && made.site.index() < self.sites.len()
                && made.source.is_none_or(|source| source.index() < self.sources.len())
        };
        self.objects.iter().all(is_known) && self.objects.windows(2).all(|pair| pair[0].node < pair[1].node)
    }
}
