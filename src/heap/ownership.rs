//! Which references make an object somebody's.

use super::{Edge, EdgeKind, Heap, Kind, NodeId, RootKind};
use crate::{Cancel, Result, TryPush};

/// How firmly a reference holds its target, firmest first. A route is as weak as its weakest reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Grip {
    Firm,
    /// An argument of heapscope's own: the block under test, or an object that the caller named.
    Lent,
    /// A thread's stack, an inline cache or JIT code. Merely using an object makes these.
    Passing,
    /// The capturing thread's machine stack, where most words are stale.
    Stale,
    Unreached,
}

impl Grip {
    fn of_root(kind: RootKind) -> Self {
        match kind {
            RootKind::Module | RootKind::Global | RootKind::Main | RootKind::Thread | RootKind::Vm => Self::Firm,
            RootKind::Given | RootKind::Block => Self::Lent,
            RootKind::CallerStack => Self::Stale,
        }
    }
}

#[derive(Clone, Copy)]
struct State {
    grip: Grip,
    cache: bool,
    /// Whether a root is among its firmest references.
    rooted: bool,
    /// Whether its firmest references are more than one.
    shared: bool,
}

/// The part of a heap that retained sizes are measured on: each object keeps only its firmest routes from a root.
///
/// Without this, reading a constant would take its value away from its module, because the reader's inline cache then
/// holds it too. So would a stale word on the stack. A weak reference still owns what nothing firmer reaches.
pub(crate) struct Ownership<'a> {
    heap: &'a Heap,
    /// By label: its kind, and whether a reference with it is always a passing one.
    labels: Vec<(EdgeKind, bool)>,
    states: Vec<State>,
    reached: usize,
}

impl<'a> Ownership<'a> {
    pub fn new(heap: &'a Heap, cancel: &Cancel) -> Result<Self> {
        let mut states = Vec::new();
        states.try_reserve_exact(heap.object_count())?;
        let cache = |node| heap.class(node).kind == Kind::Cache;
        states.extend(heap.nodes().map(|node| State {
            grip: Grip::Unreached,
            cache: cache(node),
            rooted: false,
            shared: false,
        }));
        let labels = heap.labels().iter().map(|it| (it.kind, it.kind == EdgeKind::Stack || it.is_jit())).collect();
        let mut ownership = Self { heap, labels, states, reached: 0 };
        ownership.flood(cancel)?;
        Ok(ownership)
    }

    /// How many objects the roots reach.
    pub fn reached(&self) -> usize {
        self.reached
    }

    pub fn reaches(&self, node: NodeId) -> bool {
        self.grip(node) != Grip::Unreached
    }

    /// The objects that a root owns, perhaps more than once.
    pub fn roots(&self) -> impl Iterator<Item = NodeId> {
        self.heap
            .roots()
            .iter()
            .flat_map(move |root| root.nodes.iter().copied().filter(move |&node| self.root_owns(root.kind, node)))
    }

    pub fn root_owns(&self, root: RootKind, node: NodeId) -> bool {
        Grip::of_root(root) == self.grip(node)
    }

    #[inline]
    pub fn owns(&self, from: NodeId, edge: &Edge) -> bool {
        self.grip(from).max(self.grip_of_edge(edge)) <= self.grip(edge.to)
    }

    #[inline]
    pub fn is_shared(&self, node: NodeId) -> bool {
        self.states[node.index()].shared
    }

    /// Whether it is one of [`Self::roots`].
    #[inline]
    pub fn is_rooted(&self, node: NodeId) -> bool {
        self.states[node.index()].rooted
    }

    /// Whether the object itself adds to a retained size. Caches do not.
    #[inline]
    pub fn counts(&self, node: NodeId) -> bool {
        !self.states[node.index()].cache
    }

    #[inline]
    fn grip(&self, node: NodeId) -> Grip {
        self.states[node.index()].grip
    }

    #[inline]
    fn grip_of_edge(&self, edge: &Edge) -> Grip {
        let (kind, passing) = self.labels[edge.label.index()];
        let cached = self.states[edge.to.index()].cache && kind != EdgeKind::Method;
        if cached || passing { Grip::Passing } else { Grip::Firm }
    }

    /// Sweeps the objects in order, once for each grip. A capture numbers them breadth-first, so most edges point
    /// ahead of the sweep and the graph is read in sequence. Only a target behind the sweep goes on a stack.
    fn flood(&mut self, cancel: &Cancel) -> Result<()> {
        let heap = self.heap;
        for root in heap.roots() {
            for &node in &root.nodes {
                self.tighten(node, Grip::of_root(root.kind));
                self.states[node.index()].rooted = true;
            }
        }
        let mut behind = Vec::new();
        for grip in [Grip::Firm, Grip::Lent, Grip::Passing, Grip::Stale] {
            for sweep in heap.nodes() {
                let mut next = (self.grip(sweep) == grip).then_some(sweep);
                while let Some(node) = next {
                    cancel.check()?;
                    self.reached += 1;
                    for edge in heap.edges(node) {
                        let held = grip.max(self.grip_of_edge(edge));
                        if self.tighten(edge.to, held) && held == grip && edge.to < sweep {
                            behind.try_push(edge.to)?;
                        }
                    }
                    next = behind.pop();
                }
            }
        }
        Ok(())
    }

    /// Records a reference, and says whether it is the firmest so far.
    #[inline]
    fn tighten(&mut self, node: NodeId, grip: Grip) -> bool {
        let state = &mut self.states[node.index()];
        let firmer = grip < state.grip;
        state.shared = !firmer & (state.shared | (grip == state.grip));
        state.rooted &= !firmer;
        state.grip = state.grip.min(grip);
        firmer
    }
}
