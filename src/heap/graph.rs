use super::{Class, ClassId, Definitions, Label, LabelId, Lines, NodeId, Origin, Root, Site, SiteId};
use crate::{Error, Result, try_collect};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::slice;

/// For all objects of 4 GB or more together. It keeps every sum and difference of sizes within 64 bits.
const MAX_HUGE_BYTES: u64 = 1 << 52;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: NodeId,
    pub label: LabelId,
}

/// One object's edges, in the order that they were given.
#[derive(Clone)]
pub struct Edges<'a> {
    own: slice::Iter<'a, Edge>,
    to_class: Option<&'a Edge>,
}

impl<'a> Iterator for Edges<'a> {
    type Item = &'a Edge;

    #[inline(always)]
    fn next(&mut self) -> Option<&'a Edge> {
        self.own.next().or_else(|| self.to_class.take())
    }

    #[inline]
    fn nth(&mut self, position: usize) -> Option<&'a Edge> {
        let is_class = position == self.own.len();
        self.own.nth(position).or_else(|| self.to_class.take().filter(|_| is_class))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        let len = self.own.len() + usize::from(self.to_class.is_some());
        (len, Some(len))
    }
}

impl ExactSizeIterator for Edges<'_> {}

/// In [`Node::class`]: the object's last edge is the one in `Heap::class_edges`.
pub(super) const HAS_CLASS_EDGE: u32 = 1 << 31;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Node {
    /// Its [`ClassId`], and [`HAS_CLASS_EDGE`].
    pub class: u32,
    /// `u32::MAX` means that the size is in `Heap::huge`.
    pub bytes: u32,
    pub length: u32,
    /// One past this node's last edge. Its first is where the previous node's end.
    pub edges_end: u32,
}

/// An immutable object graph in flat arrays: 16 bytes an object, and 8 an edge but for the one to its class. It holds
/// names, and no values.
#[derive(Debug, Default, PartialEq)]
pub struct Heap {
    pub(super) nodes: Vec<Node>,
    pub(super) edges: Vec<Edge>,
    /// By class: the edge to it that its instances share, and that is not in `edges`.
    pub(super) class_edges: Vec<Option<Edge>>,
    pub(super) class_edge_uses: usize,
    pub(super) huge: FxHashMap<NodeId, u64>,
    pub(super) module_names: FxHashMap<NodeId, String>,
    pub(super) classes: Vec<Class>,
    pub(super) labels: Vec<Label>,
    pub(super) roots: Vec<Root>,
    pub(super) origin: Origin,
    pub(super) sites: Vec<Site>,
    pub(super) site_ids: Vec<Option<SiteId>>,
    pub(super) lines: Lines,
    pub(super) definitions: Option<Definitions>,
}

impl Heap {
    pub fn object_count(&self) -> usize {
        self.nodes.len()
    }

    #[inline]
    pub fn edge_count(&self) -> usize {
        self.edges.len() + self.class_edge_uses
    }

    /// About how much memory the graph itself takes.
    pub fn own_bytes(&self) -> usize {
        size_of_val(&self.nodes[..]) + size_of_val(&self.edges[..])
    }

    /// Gives back the room that was reserved for more objects.
    pub fn shrink_to_fit(&mut self) {
        self.nodes.shrink_to_fit();
        self.edges.shrink_to_fit();
    }

    pub fn total_bytes(&self) -> u64 {
        self.nodes().map(|node| self.bytes(node)).sum()
    }

    pub fn nodes(&self) -> impl DoubleEndedIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    #[inline]
    pub fn class_id(&self, node: NodeId) -> ClassId {
        ClassId(self.nodes[node.index()].class & !HAS_CLASS_EDGE)
    }

    #[inline]
    pub fn class(&self, node: NodeId) -> &Class {
        &self.classes[self.class_id(node).index()]
    }

    #[inline]
    pub fn bytes(&self, node: NodeId) -> u64 {
        match self.nodes[node.index()].bytes {
            u32::MAX => self.huge[&node],
            bytes => bytes.into(),
        }
    }

    /// See [`Kind`](super::Kind) for what it counts.
    #[inline]
    pub fn length(&self, node: NodeId) -> u32 {
        self.nodes[node.index()].length
    }

    #[inline(always)]
    pub fn edges(&self, node: NodeId) -> Edges<'_> {
        let class = self.nodes[node.index()].class.checked_sub(HAS_CLASS_EDGE);
        let to_class = class.and_then(|class| self.class_edges[class as usize].as_ref());
        Edges { own: self.edges[self.edge_range(node)].iter(), to_class }
    }

    /// Where those are in `edges` that the object has to itself.
    #[inline(always)]
    pub(super) fn edge_range(&self, node: NodeId) -> Range<usize> {
        let start = node.index().checked_sub(1).map_or(0, |previous| self.nodes[previous].edges_end);
        start as usize..self.nodes[node.index()].edges_end as usize
    }

    /// The full name of a named class or module.
    pub fn module_name(&self, node: NodeId) -> Option<&str> {
        self.module_names.get(&node).map(String::as_str)
    }

    /// Whether the module has its name from this constant of `namespace`.
    pub(super) fn is_named_by(&self, module: NodeId, namespace: NodeId, constant: &str) -> bool {
        let Some(name) = self.module_name(module) else { return false };
        let split = name.rsplit_once("::").map_or((None, name), |(outer, last)| (Some(outer), last));
        split == (self.module_name(namespace).filter(|&name| name != "Object"), constant)
    }

    /// A copy of the graph with only some of the references.
    pub(super) fn with_edges(&self, keep: impl Fn(NodeId, &Edge) -> bool) -> Result<Self> {
        let (mut nodes, mut edges) = (try_collect(self.nodes.iter().copied())?, Vec::new());
        edges.try_reserve_exact(self.edge_count())?;
        for node in self.nodes() {
            edges.extend(self.edges(node).filter(|edge| keep(node, edge)));
            nodes[node.index()].class &= !HAS_CLASS_EDGE;
            nodes[node.index()].edges_end = edges.len() as u32;
        }
        Ok(Self {
            nodes,
            edges,
            huge: self.huge.clone(),
            module_names: self.module_names.clone(),
            classes: try_collect(self.classes.iter().cloned())?,
            labels: try_collect(self.labels.iter().cloned())?,
            roots: try_collect(self.roots.iter().cloned())?,
            origin: self.origin.clone(),
            ..Self::default()
        })
    }

    /// In the order of their ids.
    pub(crate) fn named_modules(&self) -> Result<Vec<(NodeId, &str)>> {
        let mut names = try_collect(self.module_names.iter().map(|(&node, name)| (node, name.as_str())))?;
        names.sort_unstable();
        Ok(names)
    }

    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// For a capture that finds the names of some labels once it has the graph.
    pub fn rename_label(&mut self, label: LabelId, name: String) {
        self.labels[label.index()].name = name;
    }

    /// Sorted by kind and name, so that every capture is searched in the same order.
    pub fn roots(&self) -> &[Root] {
        &self.roots
    }

    pub fn origin(&self) -> &Origin {
        &self.origin
    }

    pub(crate) fn with_time(mut self, captured_at: Option<f64>) -> Self {
        self.origin.captured_at = captured_at;
        self
    }

    /// The table of allocation sites, and each object's entry by [`NodeId`]. Only a dump made while tracing has any.
    pub fn sites(&self) -> (&[Site], &[Option<SiteId>]) {
        (&self.sites, &self.site_ids)
    }

    /// `None` unless the capture was asked for libraries. A dump has none, nor has a file of versions 1 to 3.
    pub fn definitions(&self) -> Option<&Definitions> {
        self.definitions.as_ref()
    }

    pub fn lines(&self) -> &Lines {
        &self.lines
    }

    pub fn with_lines(self, lines: Lines) -> Result<Self> {
        if lines.fits(self.nodes.len()) {
            Ok(Self { lines, ..self })
        } else {
            Err(Error::Inconsistent("a sampled object is unknown, or has an unknown site or source".into()))
        }
    }

    /// Every id points into its table. The analysis indexes without further checks.
    pub(super) fn check_integrity(&self) -> Result<()> {
        let exists = |node: &NodeId| node.index() < self.nodes.len();
        let is_sound = |edge: &Edge| exists(&edge.to) && edge.label.index() < self.labels.len();
        let fault = if !self.edges.iter().all(is_sound) || !self.class_edges.iter().flatten().all(is_sound) {
            "an edge has an unknown target or name"
        } else if !self.nodes().all(|node| self.class_id(node).index() < self.classes.len()) {
            "an object has an unknown class"
        } else if !self.roots.iter().flat_map(|root| &root.nodes).chain(self.module_names.keys()).all(exists) {
            "a root or a module name belongs to no object"
        } else if !self.origin.caller.iter().all(exists) {
            "the capturing thread is no object"
        } else if !self.site_ids.iter().flatten().all(|site| site.index() < self.sites.len()) {
            "an object has an unknown allocation site"
        } else if !self.definitions.iter().all(|definitions| definitions.fit(self)) {
            "a library is listed twice, or defines what is unknown"
        } else if self.huge.values().fold(0, |sum: u64, &bytes| sum.saturating_add(bytes)) > MAX_HUGE_BYTES {
            "the objects' sizes add up to more than any memory"
        } else {
            return Ok(());
        };
        Err(Error::Inconsistent(fault.into()))
    }
}
