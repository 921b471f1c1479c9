//! Georgiadis's Semi-NCA algorithm, without recursion.
//!
//! Objects are numbered in depth-first order. An object's semidominator is the lowest number that reaches it through
//! higher numbers alone. Its dominator is then the nearest dominator of its parent that is not above that number.

use super::skeleton::{NONE, ROOT, Skeleton};
use crate::heap::NodeId;
use crate::{Cancel, Result, TryPush, try_filled};

#[derive(Clone, Copy)]
struct Vertex {
    semi: u32,
    /// The head of this vertex's list in `Search::sources`.
    sources: u32,
}

/// A step up the forest of finished vertices, with the lowest semidominator that the step passes.
#[derive(Clone, Copy)]
struct Link {
    ancestor: u32,
    lowest: u32,
}

struct Search {
    /// These three are indexed by number.
    nodes: Vec<NodeId>,
    /// It starts as the depth-first parent.
    dominators: Vec<u32>,
    vertices: Vec<Vertex>,
    /// Linked lists of (number, next). Only edges from a higher number wait here: the rest are settled when found.
    sources: Vec<(u32, u32)>,
}

/// Visits each of the skeleton's objects with its immediate dominator.
pub(super) fn each_dominator(
    skeleton: Skeleton,
    cancel: &Cancel,
    mut visit: impl FnMut(NodeId, Option<NodeId>),
) -> Result<()> {
    let mut search = Search::new(skeleton.nodes.len())?;
    search.number(skeleton, cancel)?;
    search.find_semidominators(cancel)?;
    search.find_dominators(cancel)?;
    for (&node, &dominator) in search.nodes.iter().zip(&search.dominators).skip(1) {
        visit(node, (dominator != ROOT).then(|| search.nodes[dominator as usize]));
    }
    Ok(())
}

impl Search {
    fn new(vertices: usize) -> Result<Self> {
        let mut search = Self { nodes: Vec::new(), dominators: Vec::new(), vertices: Vec::new(), sources: Vec::new() };
        search.nodes.try_reserve_exact(vertices)?;
        search.dominators.try_reserve_exact(vertices)?;
        search.vertices.try_reserve_exact(vertices)?;
        Ok(search)
    }

    /// Room for every vertex is reserved.
    #[inline]
    fn add(&mut self, node: NodeId, parent: u32) -> u32 {
        self.nodes.push(node);
        self.dominators.push(parent);
        self.vertices.push(Vertex { semi: parent, sources: NONE });
        self.vertices.len() as u32 - 1
    }

    /// Records an edge to an object that has a number.
    #[inline(always)]
    fn revisit(&mut self, from: u32, to: u32) -> Result<()> {
        let vertex = &mut self.vertices[to as usize];
        if from < to {
            vertex.semi = vertex.semi.min(from);
        } else if from != to && vertex.semi != ROOT {
            self.sources.try_push((from, vertex.sources))?;
            vertex.sources = self.sources.len() as u32 - 1;
        }
        Ok(())
    }

    fn number(&mut self, skeleton: Skeleton, cancel: &Cancel) -> Result<()> {
        let mut numbers = try_filled(NONE, skeleton.nodes.len())?;
        numbers[ROOT as usize] = self.add(skeleton.nodes[ROOT as usize], ROOT);
        // Each number on the way down, with the next of its edges.
        let mut stack = vec![(ROOT, skeleton.firsts[ROOT as usize])];
        while let Some((mut from, mut next)) = stack.pop() {
            while next != NONE {
                cancel.check()?;
                let (target, rest) = skeleton.edges[next as usize];
                let number = &mut numbers[target as usize];
                if *number == NONE {
                    if rest != NONE {
                        stack.try_push((from, rest))?;
                    }
                    *number = self.add(skeleton.nodes[target as usize], from);
                    (from, next) = (*number, skeleton.firsts[target as usize]);
                } else {
                    self.revisit(from, *number)?;
                    next = rest;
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
            while next != NONE && vertex.semi != ROOT {
                let source;
                (source, next) = sources[next as usize];
                vertex.semi = vertex.semi.min(lowest_above(source, number as u32, &mut links, &mut trail)?);
            }
            links[number] = Link { ancestor: self.dominators[number], lowest: vertex.semi };
        }
        Ok(())
    }

    /// Climbing one dominator at a time is quadratic on a long list whose items are also in an index. So each vertex
    /// also gets a skew-binary jump pointer, which makes every climb logarithmic.
    fn find_dominators(&mut self, cancel: &Cancel) -> Result<()> {
        let dominators = &mut self.dominators;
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
        Ok(())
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
