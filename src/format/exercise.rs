//! Asks a heap every question, to show that none panics or hangs. The property tests and the fuzz targets share it.

use crate::Cancel;
use crate::growth::{History, Inspection, Profile, Rule};
use crate::heap::{Dominators, Heap, HeapBuilder, Owners, PathOptions, PathTree, Why, paths_to, top_retainers};

const CAPTURES: u64 = 5;

pub fn analyse(heap: &Heap) {
    let cancel = &Cancel::default();
    let paths = |heap| PathTree::new(heap, &PathOptions::default(), cancel).unwrap();
    let tree = paths(heap);

    let retained: u64 = top_retainers(heap, &tree, &Dominators::new(heap, cancel).unwrap(), usize::MAX, cancel)
        .unwrap()
        .iter()
        .map(|it| it.retained_bytes)
        .sum();
    assert!(retained <= heap.total_bytes());
    for class in heap.classes().iter().take(4) {
        paths_to(heap, &tree, std::slice::from_ref(&class.name), usize::MAX, cancel).unwrap();
    }
    if let Some(last) = heap.nodes().next_back() {
        Why::new(heap, last, cancel).unwrap();
    }
    divide(heap, &tree, cancel);

    let mut history = History::default();
    let earlier: Vec<_> = (1..CAPTURES).map(|capture| shrunk(heap, capture)).collect();
    for heap in &earlier {
        history.push(&Profile::new(heap, &paths(heap), cancel).unwrap()).unwrap();
    }
    history.push(&Profile::new(heap, &tree, cancel).unwrap()).unwrap();
    let (sites, site_ids) = heap.sites();
    for rule in [Rule::LIVE, Rule::CYCLES, Rule::ONCE, Rule::CYCLES.at(crate::growth::Stage::Open)] {
        crate::growth::search(
            &history,
            rule,
            Some(&Inspection { heap, tree: &tree, sites, site_ids, sites_since: 0 }),
            cancel,
        )
        .unwrap();
    }
    crate::native::Survivors::sampling(&[&heap.lines().malloc], 1000.0);
}

fn divide(heap: &Heap, tree: &PathTree, cancel: &Cancel) {
    let owners = Owners::new(heap, cancel).unwrap();
    let totals = owners.totals(heap, cancel).unwrap();
    assert_eq!(totals.iter().map(|it| it.bytes).sum::<u64>(), heap.total_bytes());
    for total in &totals {
        let holders = owners.holders(heap, total, tree, usize::MAX, cancel).unwrap();
        assert!(holders.iter().map(|it| it.bytes).sum::<u64>() <= total.bytes);
    }
    let classes: Vec<_> = heap.classes().iter().map(|class| class.name.clone()).collect();
    owners.totals_of_classes(heap, tree, &classes, cancel).unwrap();
}

/// The heap as it might have been in an earlier capture, with a share of each size and of each object's references.
fn shrunk(heap: &Heap, capture: u64) -> Heap {
    let share = |whole: u64| whole * capture / CAPTURES;
    let mut builder = HeapBuilder::default();
    for node in heap.nodes() {
        for edge in heap.edges(node).take(share(heap.edges(node).len() as u64) as usize + 1) {
            let label = &heap.labels()[edge.label.index()];
            let label = builder.label(label.kind, &label.name);
            builder.edge(label, edge.to).unwrap();
        }
        let class = builder.class(&heap.class(node).name, heap.class(node).kind);
        builder.object(class, share(heap.bytes(node)), share(heap.length(node).into())).unwrap();
        if let Some(name) = heap.module_name(node) {
            builder.name_module(node, name);
        }
    }
    for root in heap.roots() {
        builder.root(root.kind, &root.name, &root.nodes).unwrap();
    }
    builder.origin(heap.origin().clone());
    builder.finish().unwrap()
}
