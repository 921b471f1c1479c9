use super::{Part, picture};
use crate::Cancel;
use crate::heap::sketch::Sketch;
use crate::heap::{Dominators, PathOptions, PathTree, RootKind, top_retainers};

/// It also checks that each retainer is one box of the same size, if there is room for all.
fn parts(sketch: &Sketch, limit: usize) -> Vec<Part> {
    let (heap, cancel) = (sketch.heap(), Cancel::default());
    let paths = PathTree::new(&heap, &PathOptions::default(), &cancel).unwrap();
    let dominators = Dominators::new(&heap, &cancel).unwrap();
    let parts = picture(&heap, &paths, &dominators, limit, &cancel).unwrap();
    for row in top_retainers(&heap, &paths, &dominators, 100, &cancel).unwrap().iter().filter(|_| parts.len() < limit) {
        let size = (row.retained_bytes, row.retained_objects);
        let is_row = |it: &&Part| it.path == row.path && it.class_name.as_ref() == Some(&row.class_name);
        assert!(parts.iter().filter(is_row).any(|it| (it.bytes, it.objects) == size), "{row:?} in {parts:#?}");
    }
    parts
}

/// Each part's parent, path, count, objects, and the objects of its "other".
fn check(sketch: &Sketch, limit: usize, expected: &[(Option<usize>, &str, u64, u64, u64)]) {
    let parts = parts(sketch, limit);
    let drawn = parts.iter().map(|it| (it.parent, &*it.path, it.count, it.objects, it.other_bytes / Sketch::SLOT));
    assert_eq!(drawn.collect::<Vec<_>>(), expected);
}

#[test]
fn entries_are_one_box_a_shared_object_is_beside_its_owners_and_the_rest_is_other() {
    let mut sketch = Sketch::new();
    let (orders, index) = (sketch.constant("ORDERS", "Array"), sketch.constant("INDEX", "Hash"));
    for number in 0..12 {
        let order = sketch.child(orders, "[*]", "Order");
        (number < 3).then(|| sketch.link(index, "[*]", order));
    }
    let expected = [
        (None, "", 0, 15, 2),
        (Some(0), "ORDERS", 0, 13, 0),
        (Some(1), "ORDERS", 1, 10, 0),
        (Some(2), "ORDERS[*]", 9, 9, 0),
        (Some(1), "ORDERS[*]", 3, 3, 0),
    ];
    check(&sketch, 5, &expected);
}

#[test]
fn a_modules_methods_are_one_box_of_their_code_whoever_else_has_that() {
    let mut sketch = Sketch::new();
    let (pdf, other) = (sketch.module(Sketch::OBJECT, "Pdf"), sketch.module(Sketch::OBJECT, "Sharer"));
    for sharer in [None, Some(pdf), Some(other)] {
        let entry = sketch.child(pdf, "<method>", "(ment)");
        let code = sketch.child(entry, "<internal>", "(iseq)");
        if let Some(module) = sharer {
            let alias = sketch.child(module, "<method>", "(ment)");
            sketch.link(alias, "<internal>", code);
        }
    }
    let expected = [(None, "", 0, 6, 2), (Some(0), "Pdf", 0, 4, 0), (Some(1), "Pdf.instance_methods[*]", 3, 3, 0)];
    check(&sketch, 3, &expected);
    assert_eq!(parts(&sketch, 100)[2].class_name.as_deref(), Some("(iseq)"));
}

#[test]
fn a_cache_has_no_box_and_neither_has_what_only_the_machine_stack_holds() {
    let mut sketch = Sketch::new();
    let list = sketch.constant("LIST", "Array");
    let cache = sketch.child(list, "[*]", "(ment)");
    sketch.child(cache, "<internal>", "(iseq)");
    let stale = sketch.add("Array");
    sketch.child(stale, "[*]", "String");
    sketch.root(RootKind::CallerStack, "machine_context", stale);
    let expected =
        [(None, "", 0, 3, 0), (Some(0), "LIST", 1, 2, 0), (Some(0), "Object", 0, 1, 0), (Some(1), "LIST[*]", 1, 1, 0)];
    check(&sketch, 100, &expected);
}

#[test]
fn a_long_chain_of_two_classes_stays_shallow() {
    let mut sketch = Sketch::new();
    let head = sketch.constant("HEAD", "Even");
    (0..100_000).fold(head, |link, index| sketch.child(link, "@next", ["Odd", "Even"][index % 2]));
    let parts = parts(&sketch, 1000);
    assert!(parts.len() < 50 && parts[1].objects == 100_001, "{parts:#?}");
}
