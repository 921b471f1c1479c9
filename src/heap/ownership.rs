//! Which references make an object somebody's.

use super::{Class, Edge, EdgeKind, Heap, Kind, Label, NodeId, RootKind};
use crate::{Cancel, Result, TryPush, try_collect};

/// How firmly a reference holds its target, firmest first. A route is as weak as its weakest reference.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Grip(u8);

impl Grip {
    const FIRM: Self = Self(0);
    /// An argument of heapscope's own: the block under test, or an object that the caller named.
    const LENT: Self = Self(1);
    /// A thread's stack, an inline cache or JIT code. Merely using an object makes these.
    const PASSING: Self = Self(2);
    /// The capturing thread's machine stack, where most words are stale.
    const STALE: Self = Self(3);
    const UNREACHED: Self = Self(4);

    fn of_root(kind: RootKind) -> Self {
        match kind {
            RootKind::Module | RootKind::Global | RootKind::Main | RootKind::Thread | RootKind::Vm => Self::FIRM,
            RootKind::Given | RootKind::Block => Self::LENT,
            RootKind::CallerStack => Self::STALE,
        }
    }
}

// An object's state is one byte, because every edge reads it: its grip, and these flags.
const GRIP: u8 = 7;
const CACHE: u8 = 8;
/// A root is among its firmest references.
const ROOTED: u8 = 16;
/// Its firmest references are more than one.
const SHARED: u8 = 32;
/// One of its own references made another object shared.
const SHARES: u8 = 64;

/// Is told the firmest routes as they are found.
pub(super) trait Follower {
    /// This is the object's firmest reference so far.
    fn held(&mut self, _node: NodeId, _owner: NodeId) {}

    /// It gets no firmer one. Its owner was reached before.
    fn reached(&mut self, _node: NodeId) -> Result<()> {
        Ok(())
    }
}

impl Follower for () {}

/// The part of a heap that retained sizes are measured on: each object keeps only its firmest routes from a root.
///
/// Without this, reading a constant would take its value away from its module, because the reader's inline cache then
/// holds it too. So would a stale word on the stack. A weak reference still owns what nothing firmer reaches.
pub(crate) struct Ownership<'a> {
    heap: &'a Heap,
    /// By label: the grip of a reference to a plain object, and of one to a cache.
    labels: Vec<[Grip; 2]>,
    states: Vec<u8>,
}

impl<'a> Ownership<'a> {
    pub fn new(heap: &'a Heap, cancel: &Cancel) -> Result<Self> {
        Self::followed_by(heap, &mut (), cancel)
    }

    pub(super) fn followed_by(heap: &'a Heap, follower: &mut impl Follower, cancel: &Cancel) -> Result<Self> {
        let unreached = |class: &Class| Grip::UNREACHED.0 | if class.kind == Kind::Cache { CACHE } else { 0 };
        let (by_class, mut states) = (try_collect(heap.classes().iter().map(unreached))?, Vec::new());
        states.try_reserve_exact(heap.object_count())?;
        states.extend(heap.nodes().map(|node| by_class[heap.class_id(node).index()]));
        let grips = |label: &Label| match label.kind {
            _ if label.kind == EdgeKind::Stack || label.is_jit() => [Grip::PASSING; 2],
            EdgeKind::Method => [Grip::FIRM; 2],
            _ => [Grip::FIRM, Grip::PASSING],
        };
        let mut ownership = Self { heap, labels: try_collect(heap.labels().iter().map(grips))?, states };
        ownership.flood(follower, cancel)?;
        Ok(ownership)
    }

    #[inline]
    pub fn reaches(&self, node: NodeId) -> bool {
        self.grip(node) != Grip::UNREACHED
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

    /// Whether it has several owners, and no root is among them.
    #[inline]
    pub fn is_shared(&self, node: NodeId) -> bool {
        self.states[node.index()] & (SHARED | ROOTED) == SHARED
    }

    /// False if it was the first to reach each shared object that it owns.
    #[inline]
    pub fn may_share(&self, node: NodeId) -> bool {
        self.states[node.index()] & SHARES != 0
    }

    /// Whether the object itself adds to a retained size. Caches do not.
    #[inline]
    pub fn counts(&self, node: NodeId) -> bool {
        self.states[node.index()] & CACHE == 0
    }

    #[inline]
    fn grip(&self, node: NodeId) -> Grip {
        Grip(self.states[node.index()] & GRIP)
    }

    #[inline]
    fn grip_of_edge(&self, edge: &Edge) -> Grip {
        self.labels[edge.label.index()][usize::from(!self.counts(edge.to))]
    }

    /// Sweeps the objects in order, once for each grip. A capture numbers them breadth-first, so most edges point
    /// ahead of the sweep and the graph is read in sequence. Only a target behind the sweep goes on a stack.
    fn flood(&mut self, follower: &mut impl Follower, cancel: &Cancel) -> Result<()> {
        let heap = self.heap;
        for root in heap.roots() {
            for &node in &root.nodes {
                self.tighten(node, Grip::of_root(root.kind));
                self.states[node.index()] |= ROOTED;
            }
        }
        let mut behind = Vec::new();
        for grip in [Grip::FIRM, Grip::LENT, Grip::PASSING, Grip::STALE] {
            let mut sweep = 0;
            while let Some(gap) = self.states[sweep..].iter().position(|state| state & GRIP == grip.0) {
                sweep += gap + 1;
                let mut next = Some(NodeId(sweep as u32 - 1));
                while let Some(node) = next {
                    cancel.check()?;
                    follower.reached(node)?;
                    let mut shares = false;
                    for edge in heap.edges(node) {
                        let held = grip.max(self.grip_of_edge(edge));
                        shares |= self.states[edge.to.index()] & (GRIP | ROOTED) == held.0;
                        if self.tighten(edge.to, held) {
                            follower.held(edge.to, node);
                            if held == grip && edge.to.index() < sweep {
                                behind.try_push(edge.to)?;
                            }
                        }
                    }
                    self.states[node.index()] |= u8::from(shares) * SHARES;
                    next = behind.pop();
                }
            }
        }
        Ok(())
    }

    /// Records a reference, and says whether it is the firmest so far.
    #[inline(always)]
    fn tighten(&mut self, node: NodeId, Grip(grip): Grip) -> bool {
        let state = &mut self.states[node.index()];
        let firmer = grip < *state & GRIP;
        *state = if firmer { *state & CACHE | grip } else { *state | (u8::from(grip == *state & GRIP) * SHARED) };
        firmer
    }
}
