use super::*;
use crate::heap::sketch::Sketch;
use crate::heap::{Dominators, RootKind};
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use serde_json::Value;

/// The file as its own `meta` describes it.
struct Reading {
    /// Each has a name and a size.
    nodes: Vec<(String, u64)>,
    /// Each has a source, a type, a name and a target.
    edges: Vec<(usize, String, String, usize)>,
}

fn pieces(heap: &Heap) -> Vec<Vec<u8>> {
    let mut pieces = Vec::new();
    let snapshot = HeapSnapshot::new(heap, &Cancel::default()).unwrap();
    snapshot.write(|piece| pieces.try_push(piece.to_vec())).unwrap();
    pieces
}

fn read(heap: &Heap) -> Reading {
    let file: Value = serde_json::from_slice(&pieces(heap).concat()).unwrap();
    let meta = &file["snapshot"]["meta"];
    let rows = |list: &str, fields: &str, count: &str| -> Vec<FxHashMap<&str, usize>> {
        let fields: Vec<_> = meta[fields].as_array().unwrap().iter().map(|it| it.as_str().unwrap()).collect();
        let numbers: Vec<usize> = serde_json::from_value(file[list].clone()).unwrap();
        assert_eq!(file["snapshot"][count].as_u64().unwrap() as usize * fields.len(), numbers.len());
        numbers.chunks(fields.len()).map(|row| fields.iter().copied().zip(row.iter().copied()).collect()).collect()
    };
    let text = |list: &Value, index: usize| list[index].as_str().unwrap().to_string();
    let (nodes, edges) = (rows("nodes", "node_fields", "node_count"), rows("edges", "edge_fields", "edge_count"));
    let sources: Vec<_> = nodes.iter().enumerate().flat_map(|(at, node)| vec![at; node["edge_count"]]).collect();
    assert_eq!(sources.len(), edges.len());
    let edge = |(from, edge): (usize, &FxHashMap<&str, usize>)| {
        let (kind, name) = (text(&meta["edge_types"][0], edge["type"]), text(&file["strings"], edge["name_or_index"]));
        (from, kind, name, edge["to_node"] / nodes[0].len())
    };
    Reading {
        edges: sources.into_iter().zip(&edges).map(edge).collect(),
        nodes: nodes.iter().map(|node| (text(&file["strings"], node["name"]), node["self_size"] as u64)).collect(),
    }
}

impl Reading {
    fn retained_sizes(&self) -> Vec<u64> {
        let strong = self.edges.iter().filter(|edge| edge.1 != "weak").map(|edge| (edge.0 as u32, edge.3 as u32));
        let tree = simple_fast(&DiGraph::<(), ()>::from_edges(strong), NodeIndex::new(0));
        let mut sizes = vec![0; self.nodes.len()];
        for (at, (_, bytes)) in self.nodes.iter().enumerate() {
            tree.dominators(NodeIndex::new(at)).into_iter().flatten().for_each(|it| sizes[it.index()] += bytes);
        }
        sizes
    }
}

#[test]
fn names_objects_and_references_as_paths_do() {
    let mut sketch = Sketch::new();
    let shop = sketch.module(Sketch::OBJECT, "Shop");
    let carts = sketch.child(shop, "@carts", "Hash");
    sketch.child(carts, "[*]", "Cart \"ü\"\n");
    sketch.child(carts, "<key>", "String");
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    sketch.child(thread, ":locale", "Symbol");
    sketch.child(thread, ":user bob@example.com", "User");
    let file = read(&sketch.heap());
    let lines: Vec<_> = (file.edges.iter().filter(|edge| edge.0 > 0))
        .map(|(from, _, name, to)| format!("{} {name} {}", file.nodes[*from].0, file.nodes[*to].0))
        .collect();
    let expected = [
        "(GC roots) Object <Class Object>",
        "(GC roots) Thread.main Thread",
        "<Class Object> Shop <Module Shop>",
        "<Module Shop> @carts Hash",
        "Hash [*] Cart \"ü\"\n",
        "Hash keys[*] String",
        "Thread [:locale] Symbol",
        "Thread [:*] User",
    ];
    assert_eq!(lines, expected);
}

#[test]
fn gives_every_object_the_retained_size_that_heapscope_does() {
    for seed in 0..200 {
        let (mut random, mut sketch) = (fastrand::Rng::with_seed(seed), Sketch::new());
        let mut nodes = vec![Sketch::OBJECT];
        for _ in 0..40 {
            let class = random.choice(["Order", "Array", "Thread", "(iseq)", "(callcache)", "(ment)"]).unwrap();
            let via = random.choice(["@next", "[*]", "<stack>", "<method>", "<internal>"]).unwrap();
            let node = sketch.child(*random.choice(&nodes).unwrap(), via, class);
            sketch.set_bytes(node, random.u64(..1000));
            nodes.push(node);
        }
        for via in ["@other", "<stack>"].repeat(8) {
            sketch.link(*random.choice(&nodes).unwrap(), via, *random.choice(&nodes).unwrap());
        }
        for kind in [RootKind::Global, RootKind::Block, RootKind::CallerStack] {
            sketch.root(kind, "root", *random.choice(&nodes).unwrap());
        }
        let heap = sketch.heap();
        let (sizes, ours) = (read(&heap).retained_sizes(), Dominators::new(&heap, &Cancel::default()).unwrap());
        assert_eq!(sizes[0], heap.total_bytes(), "seed {seed}");
        let expected: Vec<_> = heap.nodes().map(|node| ours.retained_bytes(node)).collect();
        assert_eq!(sizes[LEADING.len()..], expected, "seed {seed}");
    }
}

#[test]
fn caps_a_size_that_devtools_would_wrap_around() {
    let mut sketch = Sketch::new();
    let buffer = sketch.constant("BUFFER", "String");
    sketch.set_bytes(buffer, 5 << 30);
    assert_eq!(read(&sketch.heap()).nodes.last(), Some(&("String".into(), u32::MAX.into())));
}

#[test]
fn hands_over_bounded_pieces_and_stops_at_the_first_failure() {
    let mut sketch = Sketch::new();
    let list = sketch.constant("LIST", "Array");
    let item = sketch.child(list, "[*]", &"Long".repeat(PIECE_BYTES));
    (0..300_000).for_each(|_| sketch.link(list, "[*]", item));
    let heap = sketch.heap();
    let all = pieces(&heap);
    assert!(all.len() > 5 && all.iter().all(|piece| piece.len() <= PIECE_BYTES + SPARE_BYTES));
    assert!(serde_json::from_slice::<serde::de::IgnoredAny>(&all.concat()).is_ok());

    let mut calls = 0;
    let outcome = HeapSnapshot::new(&heap, &Cancel::default()).unwrap().write(|_| {
        calls += 1;
        Err("full")
    });
    assert_eq!((outcome, calls), (Err("full"), 1));
}
