//! Georgiadis's Semi-NCA algorithm, without recursion.
//!
//! Objects are numbered in depth-first order. An object's semidominator is the lowest number that reaches it through
//! higher numbers alone. Its dominator is then the nearest dominator of its parent that is not above that number.

use super::skeleton::Skeleton;
use crate::heap::ownership::Ownership;
use crate::heap::{Heap, NodeId};
use crate::{Cancel, Result, TryPush, try_filled};

pub(super) const ROOT: u32 = 0;
pub(super) const UNREACHED: u32 = u32::MAX;
const END: u32 = u32::MAX;
/// An object with more edges than this is a collection, whose entries are likely to point at the same things.
const WIDE: usize = 16;

#[derive(Debug)]
pub(super) struct Tree {
    /// The number of each object.
    pub numbers: Vec<u32>,
    /// The object of each number. The virtual root's entry means nothing.
    pub nodes: Vec<NodeId>,
    /// The number that immediately dominates each number. It starts as the depth-first parent.
    pub dominators: Vec<u32>,
}

#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    /// The head of this vertex's list in `Search::sources`.
    sources: u32,
    /// The number at that head, which saves a look at the list.
    newest: u32,
}

/// A step up the forest of finished vertices, with the lowest semidominator that the step passes.
#[derive(Clone, Copy)]
struct Link {
    ancestor: u32,
    lowest: u32,
}

/// An object on the depth-first stack.
#[derive(Clone, Copy)]
struct Frame {
    number: u32,
    /// This object or an ancestor, such that each object on the way down from it has one reference. An edge that leaves
    /// the anchor's subtree may as well start at the anchor, so a collection's entries make one edge to their class.
    /// An edge that stays inside can lower no semidominator past the anchor.
    anchor: u32,
    /// How many of its edges have been followed.
    done: u32,
}

struct Search {
    tree: Tree,
    vertices: Vec<Vertex>,
    /// Linked lists of (number, next). Only edges from a higher number wait here: the rest are settled when found.
    sources: Vec<(u32, u32)>,
}

impl Tree {
    pub fn new(heap: &Heap, ownership: &Ownership, cancel: &Cancel) -> Result<Self> {
        let skeleton = Skeleton::new(heap, ownership, cancel)?;
        let mut search = Search::new(heap.object_count(), ownership.reached() + 1, skeleton.twigs.len())?;
        search.number(&skeleton, ownership, cancel)?;
        let twigs = skeleton.into_twigs();
        search.find_semidominators(cancel)?;
        let mut tree = search.find_dominators(cancel)?;
        for (owner, twig) in twigs.into_iter().rev() {
            cancel.check()?;
            tree.numbers[twig.index()] = tree.nodes.len() as u32;
            tree.nodes.push(twig);
            tree.dominators.push(tree.numbers[owner.index()]);
        }
        Ok(tree)
    }
}

impl Search {
    fn new(objects: usize, vertices: usize, twigs: usize) -> Result<Self> {
        let tree = Tree { numbers: try_filled(UNREACHED, objects)?, nodes: Vec::new(), dominators: Vec::new() };
        let mut search = Self { tree, vertices: Vec::new(), sources: Vec::new() };
        search.tree.nodes.try_reserve_exact(vertices)?;
        search.tree.dominators.try_reserve_exact(vertices)?;
        search.vertices.try_reserve_exact(vertices - twigs)?;
        search.add(NodeId(UNREACHED), ROOT);
        Ok(search)
    }

    /// Room for every vertex is reserved.
    #[inline]
    fn add(&mut self, node: NodeId, parent: u32) -> u32 {
        self.tree.nodes.push(node);
        self.tree.dominators.push(parent);
        self.vertices.push(Vertex { semi: parent, sources: END, newest: END });
        self.vertices.len() as u32 - 1
    }

    /// Gives the object's number if this is the first edge to it.
    #[inline(always)]
    fn discover(&mut self, from: u32, to: NodeId) -> Option<u32> {
        (self.tree.numbers[to.index()] == UNREACHED).then(|| {
            let number = self.add(to, from);
            self.tree.numbers[to.index()] = number;
            number
        })
    }

    /// Records an edge to an object that has a number.
    #[inline(always)]
    fn revisit(&mut self, from: Frame, to: NodeId) -> Result<()> {
        let number = self.tree.numbers[to.index()];
        let vertex = &mut self.vertices[number as usize];
        if from.number < number {
            vertex.semi = vertex.semi.min(from.number);
        } else if vertex.semi > from.anchor || (from.anchor > number && vertex.semi != ROOT) {
            let source = if from.anchor > number { from.anchor } else { from.number };
            if source != number && source != vertex.newest {
                self.sources.try_push((source, vertex.sources))?;
                (vertex.sources, vertex.newest) = (self.sources.len() as u32 - 1, source);
            }
        }
        Ok(())
    }

    fn number(&mut self, skeleton: &Skeleton, ownership: &Ownership, cancel: &Cancel) -> Result<()> {
        let mut stack = Vec::new();
        for root in ownership.roots() {
            let mut next = self.discover(ROOT, root).map(|number| Frame { number, anchor: number, done: 0 });
            while let Some(mut frame) = next.take().or_else(|| stack.pop()) {
                cancel.check()?;
                let node = self.tree.nodes[frame.number as usize];
                let edges = skeleton.targets(node);
                if edges.len() > WIDE {
                    frame.anchor = frame.number;
                }
                for &to in &edges[frame.done as usize..] {
                    frame.done += 1;
                    let Some(number) = self.discover(frame.number, to) else {
                        self.revisit(frame, to)?;
                        continue;
                    };
                    if (frame.done as usize) < edges.len() {
                        stack.try_push(frame)?;
                    }
                    let anchor = if ownership.is_shared(to) { number } else { frame.anchor };
                    next = Some(Frame { number, anchor, done: 0 });
                    break;
                }
            }
        }
        Ok(())
    }

    fn find_semidominators(&mut self, cancel: &Cancel) -> Result<()> {
        let sources = std::mem::take(&mut self.sources);
        let mut links = try_filled(Link { ancestor: ROOT, lowest: ROOT }, self.vertices.len())?;
        let mut trail = Vec::new();
        for (number, vertex) in self.vertices.iter_mut().enumerate().skip(1).rev() {
            cancel.check()?;
            let mut next = vertex.sources;
            while next != END && vertex.semi != ROOT {
                let source;
                (source, next) = sources[next as usize];
                vertex.semi = vertex.semi.min(lowest_above(source, number as u32, &mut links, &mut trail)?);
            }
            links[number] = Link { ancestor: self.tree.dominators[number], lowest: vertex.semi };
        }
        Ok(())
    }

    /// Climbing one dominator at a time is quadratic on a long list whose items are also in an index. So each vertex
    /// also gets a skew-binary jump pointer, which makes every climb logarithmic.
    fn find_dominators(mut self, cancel: &Cancel) -> Result<Tree> {
        let dominators = &mut self.tree.dominators;
        // Each entry is an ancestor, and how many levels up it is.
        let mut jumps = try_filled((ROOT, 0u32), dominators.len())?;
        for (number, vertex) in self.vertices.iter().enumerate().skip(1) {
            cancel.check()?;
            let mut dominator = dominators[number];
            while dominator > vertex.semi {
                let (jump, _) = jumps[dominator as usize];
                dominator = if jump > vertex.semi { jump } else { dominators[dominator as usize] };
            }
            dominators[number] = dominator;
            let (near, first) = jumps[dominator as usize];
            let (far, second) = jumps[near as usize];
            jumps[number] = if first == second { (far, first + second + 1) } else { (dominator, 1) };
        }
        Ok(self.tree)
    }
}

/// The lowest semidominator among `start` and its ancestors with numbers over `limit`. Compresses the path it climbs.
#[inline]
fn lowest_above(start: u32, limit: u32, links: &mut [Link], trail: &mut Vec<u32>) -> Result<u32> {
    let mut top = start;
    while links[top as usize].ancestor > limit {
        trail.try_push(top)?;
        top = links[top as usize].ancestor;
    }
    let mut link = links[top as usize];
    while let Some(below) = trail.pop() {
        link.lowest = link.lowest.min(links[below as usize].lowest);
        links[below as usize] = link;
    }
    Ok(link.lowest)
}
