use super::*;
use crate::Cancel;
use crate::heap::sketch::Sketch;

fn with_thread() -> (Sketch, NodeId) {
    let mut sketch = Sketch::new();
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    sketch.captured_by(thread);
    (sketch, thread)
}

fn retained(sketch: &Sketch, list: Option<NodeId>, asked: &[NodeId], caps: Caps) -> Vec<(u64, bool)> {
    let (mut heap, cancel) = (sketch.heap(), Cancel::default());
    settle_owners(&mut heap, list, &asked.iter().copied().map(Some).collect::<Vec<_>>(), &cancel).unwrap();
    let sizes = Sizes::new(&heap, caps, &cancel).unwrap();
    asked.iter().map(|&node| sizes.of(node).unwrap()).map(|size| (size.objects, size.capped)).collect()
}

#[test]
fn a_local_that_shares_is_an_owner_and_one_that_points_inside_is_not() {
    let (mut sketch, caller) = with_thread();
    let part = sketch.child(caller, "<stack>", "Array");
    let (asked, other) = (sketch.child(caller, "<stack>", "Box"), sketch.child(caller, "<stack>", "Box"));
    sketch.link(asked, "@part", part);
    sketch.child(part, "[*]", "String");
    let shared = sketch.child(asked, "@shared", "String");
    sketch.link(other, "@shared", shared);
    assert_eq!(retained(&sketch, None, &[asked], Caps::default()), [(3, false)]);
}

#[test]
fn the_list_of_arguments_owns_nothing() {
    let (mut sketch, _) = with_thread();
    let list = sketch.constant("LIST", "Array");
    let (child, parent) = (sketch.child(list, "[*]", "Box"), sketch.child(list, "[*]", "Box"));
    sketch.link(parent, "@child", child);
    assert_eq!(retained(&sketch, Some(list), &[child, parent], Caps::default()), [(1, false), (2, false)]);
}

#[test]
fn a_cap_shows_only_when_it_leaves_something_out() {
    let (mut sketch, _) = with_thread();
    let head = sketch.constant("LIST", "Link");
    (0..9).fold(head, |link, _| sketch.child(link, "@next", "Link"));
    let within = |max_objects, max_depth| retained(&sketch, None, &[head], Caps { max_objects, max_depth });
    assert_eq!(within(Some(4), None), [(4, true)]);
    assert_eq!(within(None, Some(2)), [(3, true)]);
    assert_eq!(within(Some(10), Some(9)), [(10, false)]);
}
