use super::children::Children;
use super::interner::{Name, UNNAMED};
use super::known::KnownNames;
use super::rank::{End, Link, Rank};
use super::structure::{self, Structures};
use super::{PathId, PathInterner, PathTable, Via};
use crate::heap::{ClassId, Edge, EdgeKind, Heap, Kind, LabelId, NodeId, Root, RootKind};
use crate::{Cancel, Result, TryPush, try_collect, try_filled};

const UNREACHED: PathId = PathId(u32::MAX);

#[derive(Clone, Copy, Debug, Default)]
pub struct PathOptions {
    /// An object that was passed to heapscope. The caller's stack is no way to it.
    pub own_argument: Option<NodeId>,
    /// Search from [`RootKind::Given`] roots alone.
    pub given_only: bool,
    /// Each reference of a stack's takes all that it reaches before the next has its turn.
    pub outer_first: bool,
}

/// The best path to each object.
///
/// The search is breadth-first within each [`Rank`], and visits roots and edges in a fixed order. So an object that
/// has not moved gets the same path in every capture. Named modules, threads and the other roots that a person knows
/// are claimed before the search starts, so nothing is named by the way that happened to lead to one of them.
/// The stack of the thread that made the capture is searched last.
pub struct PathTree {
    pub(super) table: PathTable,
    pub(super) paths: Vec<PathId>,
    /// A root is its own parent. It is empty in a tree [`Self::without_owners`].
    pub(super) parents: Vec<NodeId>,
    order: Vec<NodeId>,
    held: usize,
}

impl PathTree {
    pub fn new(heap: &Heap, options: &PathOptions, cancel: &Cancel) -> Result<Self> {
        Search::new(heap, options, try_filled(NodeId(0), heap.object_count())?, cancel)?.run()
    }

    /// A third smaller, for a caller that asks neither for [`Self::owner_of`] nor for a route.
    pub fn without_owners(heap: &Heap, cancel: &Cancel) -> Result<Self> {
        Search::new(heap, &PathOptions::default(), Vec::new(), cancel)?.run()
    }

    pub fn table(&self) -> &PathTable {
        &self.table
    }

    pub fn into_table(self) -> PathTable {
        self.table
    }

    #[inline]
    pub fn path_of(&self, node: NodeId) -> Option<PathId> {
        Some(self.paths[node.index()]).filter(|&path| path != UNREACHED)
    }

    /// The object before this one on its path.
    #[inline]
    pub fn owner_of(&self, node: NodeId) -> Option<NodeId> {
        Some(self.parents[node.index()]).filter(|&parent| parent != node && self.path_of(node).is_some())
    }

    /// The objects that the program holds, owners first, with their paths.
    ///
    /// That leaves out what only a machine stack or JIT code points to. Where a block is under test it also leaves
    /// out what only the caller's frames hold, which is heapscope's own: the block cannot have reached it.
    pub fn held(&self) -> impl Iterator<Item = (NodeId, PathId)> {
        self.order[..self.held].iter().map(|&node| (node, self.paths[node.index()]))
    }
}

struct Search<'a> {
    heap: &'a Heap,
    options: &'a PathOptions,
    cancel: &'a Cancel,
    interner: PathInterner,
    structures: Structures,
    known: KnownNames,
    names: Vec<Name>,
    /// By label and by class. These are small enough to stay in the processor's cache.
    links: Vec<Link>,
    ends: Vec<End>,
    classes: Vec<ClassId>,
    steps: Children<(LabelId, ClassId), (PathId, bool)>,
    callers: Vec<NodeId>,
    /// A bit for each object that has a path. Every edge reads it, and `paths` is too large for the cache.
    claimed: Vec<u64>,
    paths: Vec<PathId>,
    parents: Vec<NodeId>,
    order: Vec<NodeId>,
    /// For each rank, the claimed objects and the edges that wait for it.
    waiting_nodes: [Vec<NodeId>; Rank::ALL.len()],
    waiting_edges: [Vec<(NodeId, Edge)>; Rank::ALL.len()],
}

impl<'a> Search<'a> {
    fn new(heap: &'a Heap, options: &'a PathOptions, parents: Vec<NodeId>, cancel: &'a Cancel) -> Result<Self> {
        let mut interner = PathInterner::default();
        let mut order = Vec::new();
        order.try_reserve_exact(heap.object_count())?;
        Ok(Self {
            names: try_collect(heap.labels().iter().map(|label| interner.name(label.shown())))?,
            classes: try_collect(heap.classes().iter().map(|class| interner.class(class)))?,
            links: heap.labels().iter().map(Link::new).collect(),
            ends: heap.classes().iter().map(End::new).collect(),
            callers: heap.origin().caller.map_or(Vec::new(), |thread| with_fibers(heap, thread)),
            claimed: try_filled(0, heap.object_count().div_ceil(64))?,
            paths: try_filled(UNREACHED, heap.object_count())?,
            known: KnownNames::new(),
            structures: Structures::default(),
            steps: Children::default(),
            waiting_nodes: Default::default(),
            waiting_edges: Default::default(),
            heap,
            options,
            cancel,
            interner,
            parents,
            order,
        })
    }

    fn run(mut self) -> Result<PathTree> {
        let given_only = self.options.given_only;
        let roots = || self.heap.roots().iter().filter(move |root| !given_only || root.kind == RootKind::Given);
        let (early, late): (Vec<_>, Vec<_>) = roots().partition(|root| root.kind < RootKind::Vm);
        let has_block = roots().any(|root| root.kind == RootKind::Block);
        let last_held = if has_block { Rank::Known } else { Rank::CallerStack };
        for root in early {
            self.claim_root(root)?;
        }
        let (mut next, mut held) = (0, 0);
        for rank in Rank::ALL {
            for root in late.iter().filter(|root| Rank::of_root(root) == rank) {
                self.claim_root(root)?;
            }
            self.order.append(&mut self.waiting_nodes[rank as usize]);
            for (from, edge) in std::mem::take(&mut self.waiting_edges[rank as usize]) {
                if !self.is_claimed(edge.to) {
                    self.follow(from, edge, rank)?;
                }
                if self.options.outer_first && rank >= Rank::StackScope {
                    next = self.expand_from(next, rank)?;
                }
            }
            next = self.expand_from(next, rank)?;
            if rank == last_held {
                held = next;
            }
        }
        let Self { mut interner, structures, mut paths, parents, order, steps, .. } = self;
        drop(steps);
        if let Some(ids) = structures.settle(&mut interner)? {
            paths.iter_mut().filter(|path| **path != UNREACHED).for_each(|path| *path = ids[path.index()]);
        }
        Ok(PathTree { table: interner.into_table(), paths, parents, order, held })
    }

    /// Goes through the order from this place to its end, and gives that.
    fn expand_from(&mut self, mut next: usize, rank: Rank) -> Result<usize> {
        while let Some(&node) = self.order.get(next) {
            self.cancel.check()?;
            self.expand(node, rank)?;
            next += 1;
        }
        Ok(next)
    }

    fn claim_root(&mut self, root: &Root) -> Result<()> {
        let name = self.interner.name(&root.name);
        for &node in &root.nodes {
            let own = root.kind == RootKind::CallerStack && Some(node) == self.options.own_argument;
            if self.is_claimed(node) || own {
                continue;
            }
            let path = self.interner.path(None, Via::Root(root.kind), name, self.class_of(node))?;
            self.claim(node, node, path);
            self.waiting_nodes[Rank::of_root(root) as usize].try_push(node)?;
            if root.kind == RootKind::Module {
                self.claim_nested_modules(node)?;
            }
        }
        Ok(())
    }

    /// A module is claimed under its own name only. An alias, or a reloaded class that lost its constant, is not.
    fn claim_nested_modules(&mut self, top: NodeId) -> Result<()> {
        let heap = self.heap;
        let mut namespaces = vec![top];
        while let Some(namespace) = namespaces.pop() {
            for edge in heap.edges(namespace) {
                let label = &heap.labels()[edge.label.index()];
                if label.kind != EdgeKind::Constant || self.is_claimed(edge.to) {
                    continue;
                }
                if heap.is_named_by(edge.to, namespace, &label.name) {
                    let (owner, name) = (self.paths[namespace.index()], self.names[edge.label.index()]);
                    let path = self.interner.path(Some(owner), Via::Edge(label.kind), name, self.class_of(edge.to))?;
                    self.claim(edge.to, namespace, path);
                    self.waiting_nodes[Rank::Named as usize].try_push(edge.to)?;
                    namespaces.try_push(edge.to)?;
                }
            }
        }
        Ok(())
    }

    #[inline]
    fn expand(&mut self, node: NodeId, reached: Rank) -> Result<()> {
        let heap = self.heap;
        let from = self.ends[heap.class_id(node).index()];
        for &edge in heap.edges(node) {
            if self.is_claimed(edge.to) {
                continue;
            }
            let link = self.links[edge.label.index()];
            let by_caller = link.kind == EdgeKind::Stack && self.callers.contains(&node);
            if by_caller && Some(edge.to) == self.options.own_argument {
                continue;
            }
            let rank = Rank::of_edge(from, link, self.ends[heap.class_id(edge.to).index()], by_caller);
            // A block or a fiber leads back to other frames' variables, which have their own turn.
            let waits = self.options.outer_first && reached == Rank::StackScope && rank != Rank::Named;
            match if waits { rank.max(Rank::Stack) } else { rank } {
                rank if rank > reached => self.waiting_edges[rank as usize].try_push((node, edge))?,
                _ => self.follow(node, edge, reached)?,
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn follow(&mut self, from: NodeId, edge: Edge, reached: Rank) -> Result<()> {
        let (owner, key) = (self.paths[from.index()], (edge.label, self.heap.class_id(edge.to)));
        let (path, known) = match self.steps.get(Some(owner), key) {
            Some(step) => step,
            None => self.new_step(owner, key)?,
        };
        self.claim(edge.to, from, path);
        if known && reached < Rank::Known {
            self.waiting_nodes[Rank::Known as usize].try_push(edge.to)
        } else {
            self.order.try_push(edge.to)
        }
    }

    #[inline(never)]
    fn new_step(&mut self, owner: PathId, key @ (label, class): (LabelId, ClassId)) -> Result<(PathId, bool)> {
        let (name, class, label) =
            (self.names[label.index()], self.classes[class.index()], &self.heap.labels()[label.index()]);
        let (via, table) = (Via::Edge(label.kind), self.interner.table());
        let is_named = via == UNNAMED || !label.name.is_empty();
        let path = match is_named.then(|| self.structures.head(table, owner, via, name.folded, class)).flatten() {
            Some(head) => structure::file_under(&mut self.interner, head, via, name, class)?,
            None => self.interner.extend(owner, via, name, class)?,
        };
        let step = (path, self.known.is_known(self.interner.table(), path));
        self.steps.insert(Some(owner), key, step).map(|()| step)
    }

    #[inline]
    fn is_claimed(&self, node: NodeId) -> bool {
        self.claimed[node.index() / 64] & (1 << (node.0 % 64)) != 0
    }

    #[inline]
    fn claim(&mut self, node: NodeId, parent: NodeId, path: PathId) {
        self.claimed[node.index() / 64] |= 1 << (node.0 % 64);
        self.paths[node.index()] = path;
        if let Some(owner) = self.parents.get_mut(node.index()) {
            *owner = parent;
        }
    }

    fn class_of(&self, node: NodeId) -> ClassId {
        self.classes[self.heap.class_id(node).index()]
    }
}

/// A thread and the fibers that run on its stack.
pub(crate) fn with_fibers(heap: &Heap, thread: NodeId) -> Vec<NodeId> {
    let on_stack = heap.edges(thread).filter(|edge| heap.labels()[edge.label.index()].kind == EdgeKind::Stack);
    on_stack.map(|edge| edge.to).filter(|&to| heap.class(to).kind == Kind::Fiber).chain([thread]).collect()
}
