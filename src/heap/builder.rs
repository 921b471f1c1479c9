use super::graph::{HAS_CLASS_EDGE, Node};
use super::{
    Class, ClassId, Constant, Definitions, Edge, EdgeKind, Heap, Kind, Label, LabelId, LibraryId, NodeId, Origin, Root,
    RootKind, Site, SiteId,
};
use crate::{Error, Result, TryPush};
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// A larger size is a C extension's mistake, such as a negative number, and counts as nothing.
const MAX_OBJECT_BYTES: u64 = 1 << 40;

/// Builds a [`Heap`] in one pass: give an object's edges, then the object. An edge may point at a later object.
#[derive(Default)]
pub struct HeapBuilder {
    heap: Heap,
    class_ids: FxHashMap<Class, ClassId>,
    /// By class: the last edge of its latest instance, until two in a row have had the same.
    last_edges: Vec<Option<Edge>>,
    label_ids: FxHashMap<Label, LabelId>,
    library_ids: FxHashMap<String, LibraryId>,
    roots: BTreeMap<(RootKind, String), Vec<NodeId>>,
}

impl HeapBuilder {
    /// Reserves room, which may cost memory at once.
    pub fn with_capacity(objects: usize, edges: usize) -> Result<Self> {
        let mut builder = Self::default();
        builder.heap.nodes.try_reserve_exact(objects)?;
        builder.heap.edges.try_reserve_exact(edges)?;
        Ok(builder)
    }

    /// Hashes the name, so callers keep the id.
    pub fn class(&mut self, name: &str, kind: Kind) -> ClassId {
        let Heap { classes, class_edges, .. } = &mut self.heap;
        *self.class_ids.entry(Class { name: name.into(), kind }).or_insert_with_key(|class| {
            classes.push(class.clone());
            class_edges.push(None);
            self.last_edges.push(None);
            ClassId(classes.len() as u32 - 1)
        })
    }

    /// Hashes the name, so callers keep the id.
    pub fn label(&mut self, kind: EdgeKind, name: &str) -> LabelId {
        let labels = &mut self.heap.labels;
        *self.label_ids.entry(Label { kind, name: name.into() }).or_insert_with_key(|label| {
            labels.push(label.clone());
            LabelId(labels.len() as u32 - 1)
        })
    }

    /// Adds an edge from the object that the next call to [`Self::object`] adds.
    #[inline]
    pub fn edge(&mut self, label: LabelId, to: NodeId) -> Result<()> {
        self.heap.edges.try_push(Edge { to, label })
    }

    #[inline(always)]
    pub fn object(&mut self, class: ClassId, bytes: u64, length: u64) -> Result<NodeId> {
        let id = NodeId(below_max(self.heap.nodes.len(), "objects")?);
        below_max(self.edge_count(), "references")?;
        let class = if self.share_class_edge(class) { class.0 | HAS_CLASS_EDGE } else { class.0 };
        let edges_end = self.heap.edges.len() as u32;
        let bytes = if bytes > MAX_OBJECT_BYTES { 0 } else { bytes };
        let small = u32::try_from(bytes).unwrap_or(u32::MAX);
        if small == u32::MAX {
            self.heap.huge.insert(id, bytes);
        }
        let length = u32::try_from(length).unwrap_or(u32::MAX);
        self.heap.nodes.try_push(Node { class, bytes: small, length, edges_end })?;
        Ok(id)
    }

    /// Drops the object's last edge if its class has that edge for all instances, and says whether it did.
    #[inline(always)]
    fn share_class_edge(&mut self, class: ClassId) -> bool {
        let Heap { nodes, edges, labels, class_edges, class_edge_uses, .. } = &mut self.heap;
        let last = edges.last().copied().filter(|_| edges.len() > nodes.last().map_or(0, |it| it.edges_end as usize));
        let (Some(edge), Some(shared)) = (last, class_edges.get_mut(class.index())) else { return false };
        // A singleton class has one instance, so it is never taken for the one that they share.
        if shared.is_none() && self.last_edges[class.index()].replace(edge) == last {
            *shared = last.filter(|_| labels.get(edge.label.index()).is_some_and(|it| it.kind == EdgeKind::Class));
        }
        let is_shared = *shared == last;
        edges.truncate(edges.len() - usize::from(is_shared));
        *class_edge_uses += usize::from(is_shared);
        is_shared
    }

    #[inline]
    pub fn edge_count(&self) -> usize {
        self.heap.edge_count()
    }

    /// For a caller that gave its roots and its edges' targets in a numbering of its own.
    pub(super) fn renumber(&mut self, node: impl Fn(NodeId) -> NodeId) {
        let Heap { edges, class_edges, .. } = &mut self.heap;
        for edge in edges {
            edge.to = node(edge.to);
        }
        class_edges.iter_mut().flatten().for_each(|edge| edge.to = node(edge.to));
        self.roots.values_mut().flatten().for_each(|root| *root = node(*root));
    }

    pub fn name_module(&mut self, node: NodeId, name: &str) {
        self.heap.module_names.insert(node, name.into());
    }

    /// Calls with the same kind and name add to one root.
    pub fn root(&mut self, kind: RootKind, name: &str, nodes: &[NodeId]) -> Result<()> {
        let known = self.roots.entry((kind, name.into())).or_default();
        known.try_reserve(nodes.len())?;
        known.extend_from_slice(nodes);
        Ok(())
    }

    /// Hashes the name, so callers keep the id.
    pub fn library(&mut self, name: &str) -> LibraryId {
        if let Some(&known) = self.library_ids.get(name) {
            return known;
        }
        let id = LibraryId(self.library_ids.len() as u32);
        self.library_ids.insert(name.into(), id);
        self.heap.definitions.get_or_insert_default().libraries.push(name.into());
        id
    }

    /// The object that the next call to [`Self::object`] adds is code from a file of this library.
    #[inline]
    pub fn define_code(&mut self, library: LibraryId) -> Result<()> {
        let code = NodeId(self.heap.nodes.len() as u32);
        self.heap.definitions.get_or_insert_default().code.try_push((code, library))
    }

    /// The edge that was added last is a constant that a file of this library set.
    #[inline]
    pub fn define_constant(&mut self, library: LibraryId) -> Result<()> {
        let Heap { nodes, edges, definitions, .. } = &mut self.heap;
        let position = edges.len() as u32 - 1 - nodes.last().map_or(0, |previous| previous.edges_end);
        let constant = Constant { module: NodeId(nodes.len() as u32), position, library };
        definitions.get_or_insert_default().constants.try_push(constant)
    }

    /// All at once, in place of the three methods above.
    pub fn definitions(&mut self, definitions: Option<Definitions>) {
        self.heap.definitions = definitions;
    }

    pub fn origin(&mut self, origin: Origin) {
        self.heap.origin = origin;
    }

    /// `site_ids` has each object's entry in `sites`, by [`NodeId`].
    pub fn sites(&mut self, sites: Vec<Site>, site_ids: Vec<Option<SiteId>>) {
        (self.heap.sites, self.heap.site_ids) = (sites, site_ids);
    }

    pub fn finish(mut self) -> Result<Heap> {
        self.heap.roots = self.roots.into_iter().map(|((kind, name), nodes)| Root { kind, name, nodes }).collect();
        self.heap.check_integrity()?;
        Ok(self.heap)
    }
}

/// The analysis uses the two largest ids for "none" and for a virtual root.
#[inline]
fn below_max(count: usize, what: &'static str) -> Result<u32> {
    if count < u32::MAX as usize - 1 { Ok(count as u32) } else { Err(Error::TooLarge(what)) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn objects_keep_the_edges_that_they_were_given_and_share_the_one_to_their_class() {
        let (mut builder, mut rng) = (HeapBuilder::default(), fastrand::Rng::with_seed(1));
        let classes = [builder.class("Order", Kind::Object), builder.class("Line", Kind::Object)];
        let (ivar, to_class) = (builder.label(EdgeKind::Ivar, "@next"), builder.label(EdgeKind::Class, ""));
        let mut given = Vec::new();
        for node in 0..1000 {
            let class = classes[rng.usize(..2)];
            let mut edges = vec![Edge { to: NodeId(rng.u32(..3)), label: ivar }; rng.usize(..3)];
            // The first have singleton classes, and some have no class.
            let to = NodeId(if node < 10 { 100 + node } else { class.0 });
            edges.extend((node % 10 != 9).then_some(Edge { to, label: to_class }));
            edges.iter().for_each(|edge| builder.edge(edge.label, edge.to).unwrap());
            builder.object(class, 40, 0).unwrap();
            given.push((class, edges));
        }
        let heap = builder.finish().unwrap();
        for (node, (class, edges)) in heap.nodes().zip(&given) {
            assert_eq!((heap.class_id(node), heap.edges(node).len()), (*class, edges.len()));
            assert!(heap.edges(node).eq(edges));
            assert!((0..5).all(|position| heap.edges(node).nth(position) == edges.get(position)));
        }
        assert_eq!(heap.edge_count(), given.iter().map(|(_, edges)| edges.len()).sum::<usize>());
        assert!(heap.own_bytes() < 16 * 1000 + 8 * (heap.edge_count() - 880));
    }
}
