use super::*;
use crate::heap::sketch::Sketch;
use crate::heap::{NodeId, PathOptions};

fn search(sketch: &Sketch) -> (Heap, PathTree) {
    let heap = sketch.heap();
    let paths = PathTree::new(&heap, &PathOptions::default(), &Cancel::default()).unwrap();
    (heap, paths)
}

/// Each row as its path, class and retained objects.
fn top(sketch: &Sketch, limit: usize) -> Vec<String> {
    let (heap, paths) = search(sketch);
    let dominators = Dominators::new(&heap, &Cancel::default()).unwrap();
    let rows = top_retainers(&heap, &paths, &dominators, limit, &Cancel::default()).unwrap();
    rows.iter().map(|row| format!("{} {} {}", row.path, row.class_name, row.retained_objects)).collect()
}

fn collection(sketch: &mut Sketch, owner: NodeId, via: &str, class: &str, strings: usize) -> NodeId {
    let collection = sketch.child(owner, via, class);
    for _ in 0..strings {
        sketch.child(collection, "[*]", "String");
    }
    collection
}

#[test]
fn names_the_collections_and_not_the_way_to_them() {
    let mut sketch = Sketch::new();
    let shop = sketch.module(Sketch::OBJECT, "Shop");
    let app = sketch.child(shop, "@app", "App");
    let store = sketch.child(app, "@store", "Store");
    collection(&mut sketch, store, "@pages", "Hash", 500);
    collection(&mut sketch, store, "@users", "Array", 300);
    collection(&mut sketch, Sketch::OBJECT, "BIG", "Hash", 400);
    let rows = ["Shop.@app.@store.@pages Hash 501", "BIG Hash 401", "Shop.@app.@store.@users Array 301"];
    assert_eq!(top(&sketch, 10), rows);
    assert_eq!(top(&sketch, 1), rows[..1]);
}

#[test]
fn looks_into_a_collection_only_for_a_variable_that_holds_nearly_all_of_it() {
    let mut sketch = Sketch::new();
    for (name, sizes) in [("EVEN", [300, 300, 300]), ("SKEWED", [800, 0, 0])] {
        let tenants = sketch.constant(name, "Array");
        for size in sizes {
            let tenant = sketch.child(tenants, "[*]", "Tenant");
            collection(&mut sketch, tenant, "@log", "Array", size);
        }
    }
    let nested = sketch.constant("NESTED", "Hash");
    collection(&mut sketch, nested, "[*]", "Array", 700);
    let set = sketch.constant("SEEN", "Set");
    collection(&mut sketch, set, "@hash", "Hash", 600);
    assert_eq!(top(&sketch, 4), ["EVEN Array 907", "SKEWED[*].@log Array 801", "NESTED Hash 702", "SEEN Set 602"]);
}

#[test]
fn a_long_list_is_one_row_with_a_short_path() {
    let mut sketch = Sketch::new();
    let head = sketch.constant("LIST", "Link");
    (1..10_000).fold(head, |link, _| sketch.child(link, "@next", "Link"));
    assert_eq!(top(&sketch, 10), ["LIST Link 10000"]);
}

#[test]
fn entries_that_two_collections_share_are_one_row() {
    let mut sketch = Sketch::new();
    let (by_id, by_name) = (sketch.constant("BY_ID", "Hash"), sketch.constant("BY_NAME", "Hash"));
    for _ in 0..50 {
        let user = sketch.child(by_id, "[*]", "User");
        sketch.child(user, "@name", "String");
        sketch.link(by_name, "[*]", user);
    }
    assert_eq!(top(&sketch, 10), ["BY_ID[*] User 100", "BY_ID Hash 1", "BY_NAME Hash 1"]);
}

#[test]
fn counts_instances_by_the_text_of_their_path_and_leaves_out_garbage() {
    let mut sketch = Sketch::new();
    let pets = sketch.constant("PETS", "Array");
    for class in ["Cat", "Dog", "Dog", "Fish"] {
        let pet = sketch.child(pets, "[*]", class);
        sketch.child(pet, "@name", "String");
    }
    collection(&mut sketch, Sketch::OBJECT, "WORDS", "Array", 3);
    sketch.add("String");
    let stale = sketch.add("String");
    sketch.set_bytes(stale, 1 << 20);
    sketch.root(RootKind::CallerStack, "machine_context", stale);
    let (heap, paths) = search(&sketch);
    let row = |path: &str, count| Instances { path: path.into(), count, shallow_bytes: count * Sketch::SLOT };
    let rows = paths_to(&heap, &paths, &["String".into()], 10, &Cancel::default()).unwrap().remove(0);
    assert_eq!(rows, [row("PETS[*].@name", 4), row("WORDS[*]", 3)]);
    assert_eq!(top(&sketch, 10), ["PETS Array 9", "WORDS Array 4"]);
}
