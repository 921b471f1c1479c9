use super::*;
use crate::Error;
use crate::heap::sketch::Sketch;
use crate::heap::{EdgeKind, HeapBuilder, Kind, RootKind};
use fastrand::Rng;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};

fn dominators(heap: &Heap) -> Dominators {
    Dominators::new(heap, &Cancel::default()).unwrap()
}

fn together(heap: &Heap, nodes: &[NodeId]) -> Retained {
    retained_together(heap, nodes, &Cancel::default()).unwrap()
}

/// Mostly short edges, which make deep trees, and some long ones. With `weak`, every kind of root and reference.
fn random_heap(rng: &mut Rng, weak: bool) -> Heap {
    let mut sketch = Sketch::new();
    let (count, kinds) = (rng.u32(2..120), if weak { 5 } else { 1 });
    for _ in 1..count {
        let node = sketch.add(["Item", "Item", "Item", "Item", "(callcache)"][rng.usize(..kinds)]);
        sketch.set_bytes(node, rng.u64(1..1000) << [0, 0, 9, 24][rng.usize(..4)]);
    }
    // Half of the heaps are trees with few other edges, as real ones mostly are.
    let is_tree = rng.bool();
    for node in (1..count).filter(|_| is_tree) {
        let parent = if rng.u8(..4) == 0 { rng.u32(..node.min(2)) } else { node - 1 - rng.u32(..node.min(3)) };
        sketch.link(NodeId(parent), "@a", NodeId(node));
    }
    for _ in 0..if is_tree { rng.u32(..count) } else { rng.u32(count..count * 4) } {
        let from = rng.u32(..count);
        let to = if rng.u8(..5) == 0 { rng.u32(..count) } else { (from + rng.u32(..3)) % count };
        sketch.link(NodeId(from), ["@a", "@b", "[*]", "<stack>", "<method>"][rng.usize(..kinds)], NodeId(to));
    }
    for _ in 0..rng.u8(..5) {
        let kind = [RootKind::Global, RootKind::Vm, RootKind::Block, RootKind::Given, RootKind::CallerStack];
        sketch.root(kind[rng.usize(..kinds)], "root", NodeId(rng.u32(..count)));
    }
    sketch.heap()
}

/// A plain mark phase in which the objects in `gone` do not exist.
fn survivors(heap: &Heap, gone: &[NodeId]) -> Vec<NodeId> {
    let mut pending: Vec<_> = heap.roots().iter().flat_map(|root| root.nodes.clone()).collect();
    let mut marked = vec![];
    while let Some(node) = pending.pop() {
        if !gone.contains(&node) && !marked.contains(&node) {
            marked.push(node);
            pending.extend(heap.edges(node).map(|edge| edge.to));
        }
    }
    marked
}

fn brute_force(heap: &Heap, gone: &[NodeId]) -> Retained {
    let (before, after) = (survivors(heap, &[]), survivors(heap, gone));
    let bytes = |nodes: &[NodeId]| nodes.iter().map(|&node| heap.bytes(node)).sum::<u64>();
    Retained { objects: (before.len() - after.len()) as u64, bytes: bytes(&before) - bytes(&after) }
}

fn retained(tree: &Dominators, node: NodeId) -> Retained {
    Retained { objects: tree.retained_objects(node), bytes: tree.retained_bytes(node) }
}

#[test]
fn agrees_with_petgraph_on_random_graphs() {
    for seed in 0..1000 {
        let heap = random_heap(&mut Rng::with_seed(seed), false);
        let top = heap.object_count() as u32;
        let edges = heap.nodes().flat_map(|node| heap.edges(node).map(move |edge| (node.0, edge.to.0)));
        let roots = heap.roots().iter().flat_map(|root| &root.nodes).map(|node| (top, node.0));
        let expected = simple_fast(&DiGraph::<(), ()>::from_edges(edges.chain(roots)), top.into());
        let tree = dominators(&heap);
        for node in heap.nodes() {
            let dominator = expected.immediate_dominator(NodeIndex::from(node.0)).map(|found| found.index() as u32);
            assert_eq!(tree.immediate(node), dominator.filter(|&found| found != top).map(NodeId), "seed {seed}");
        }
    }
}

#[test]
fn retained_sizes_are_what_a_collection_would_free() {
    for seed in 0..40 {
        let rng = &mut Rng::with_seed(seed);
        let heap = random_heap(rng, false);
        let tree = dominators(&heap);
        for node in heap.nodes() {
            assert_eq!(retained(&tree, node), brute_force(&heap, &[node]), "seed {seed}");
            let set = [node, NodeId(rng.u32(..=node.0)), NodeId(rng.u32(..=node.0))];
            assert_eq!(together(&heap, &set), brute_force(&heap, &set), "seed {seed}");
        }
    }
}

#[test]
fn the_tree_and_the_mark_pass_treat_weak_references_alike() {
    for seed in 0..100 {
        let heap = random_heap(&mut Rng::with_seed(seed), true);
        let tree = dominators(&heap);
        assert_eq!(tree.top_down().count(), survivors(&heap, &[]).len(), "seed {seed}");
        for node in heap.nodes() {
            assert_eq!(retained(&tree, node), together(&heap, &[node]), "seed {seed}");
        }
    }
}

#[test]
fn the_callers_roots_hold_only_what_nothing_else_reaches() {
    for kind in [RootKind::CallerStack, RootKind::Block, RootKind::Given] {
        let mut sketch = Sketch::new();
        let owner = sketch.constant("OWNER", "Array");
        let owned = sketch.child(owner, "[*]", "String");
        let local = sketch.add("Array");
        let private = sketch.child(local, "[*]", "String");
        sketch.link(local, "[*]", owned);
        sketch.root(kind, "caller", owned);
        sketch.root(kind, "caller", local);
        let tree = dominators(&sketch.heap());
        assert_eq!((tree.immediate(owned), tree.immediate(private)), (Some(owner), Some(local)));
    }
}

#[test]
fn using_a_constant_does_not_take_it_from_its_module() {
    let mut sketch = Sketch::new();
    let module = sketch.module(Sketch::OBJECT, "Pricing");
    let table = sketch.child(module, "TABLE", "Hash");
    let method = sketch.child(Sketch::OBJECT, "<method>", "(ment)");
    let code = sketch.child(method, "<internal>", "(iseq)");
    let cache = sketch.child(code, "<internal>", "(callcache)");
    sketch.link(cache, "<internal>", table);
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    sketch.link(thread, "<stack>", table);
    sketch.child(thread, "<stack>", "String");
    let tree = dominators(&sketch.heap());
    assert_eq!([module, thread, code].map(|node| tree.retained_objects(node)), [2, 2, 1]);
}

#[test]
fn a_million_deep_list_with_indexed_items_needs_no_stack() {
    const DEPTH: u32 = 1_000_000;
    let mut builder = HeapBuilder::default();
    let (class, label) = (builder.class("Link", Kind::Object), builder.label(EdgeKind::Ivar, "@to"));
    let (link, item, index) = (|at: u32| NodeId(at * 2), |at: u32| NodeId(at * 2 + 1), NodeId(DEPTH * 2));
    for at in 0..DEPTH {
        for to in [link((at + 1) % DEPTH), link(at.saturating_sub(1)), item(at)] {
            builder.edge(label, to).unwrap();
        }
        builder.object(class, 40, 0).unwrap();
        builder.object(class, 40, 0).unwrap();
    }
    (0..DEPTH).for_each(|at| builder.edge(label, item(at)).unwrap());
    builder.object(class, 40, 0).unwrap();
    builder.root(RootKind::Global, "$list", &[link(0), index]).unwrap();
    let heap = builder.finish().unwrap();
    let tree = dominators(&heap);
    assert_eq!(tree.immediate(link(DEPTH - 1)), Some(link(DEPTH - 2)));
    assert_eq!(tree.retained_objects(link(0)), u64::from(DEPTH));
    assert_eq!(together(&heap, &[link(0), index]).objects, u64::from(DEPTH) * 2 + 1);
}

#[test]
fn stops_when_cancelled() {
    let (heap, cancel) = (Sketch::new().heap(), Cancel::default());
    cancel.cancel();
    assert!(matches!(Dominators::new(&heap, &cancel), Err(Error::Cancelled)));
    assert!(matches!(retained_together(&heap, &[], &cancel), Err(Error::Cancelled)));
}
