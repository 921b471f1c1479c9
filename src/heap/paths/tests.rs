use super::{PathOptions, PathTree};
use crate::heap::sketch::Sketch;
use crate::heap::{NodeId, RootKind};
use crate::{Cancel, Error};

fn search(sketch: &Sketch, options: PathOptions) -> PathTree {
    PathTree::new(&sketch.heap(), &options, &Cancel::default()).unwrap()
}

fn path_to(sketch: &Sketch, node: NodeId) -> String {
    let tree = search(sketch, PathOptions::default());
    tree.table().text(tree.path_of(node).unwrap())
}

#[test]
fn a_module_is_known_by_its_own_name_and_not_by_an_alias() {
    let mut sketch = Sketch::new();
    let ops = sketch.module(Sketch::OBJECT, "Ops");
    let audit = sketch.module(ops, "Audit");
    sketch.link(Sketch::OBJECT, "Alias", audit);
    let entries = sketch.child(audit, "@entries", "Array");
    let entry = sketch.child(entries, "[*]", "Entry");
    assert_eq!(path_to(&sketch, entry), "Ops::Audit.@entries[*]");
}

#[test]
fn a_long_named_path_beats_a_short_one_through_a_thread_or_a_block() {
    let mut sketch = Sketch::new();
    let deep = ["@a", "@b", "@c"].iter().fold(sketch.constant("APP", "App"), |it, name| sketch.child(it, name, "Part"));
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    sketch.link(thread, ":current", deep);
    let hook = sketch.constant("HOOK", "Proc");
    sketch.link(hook, "<self>", deep);
    assert_eq!(path_to(&sketch, deep), "APP.@a.@b.@c");
}

#[test]
fn a_list_a_million_deep_has_a_handful_of_paths() {
    let mut sketch = Sketch::new();
    let last = (0..1_000_000).fold(sketch.constant("HEAD", "Link"), |link, _| sketch.child(link, "@next", "Link"));
    let tree = search(&sketch, PathOptions::default());
    assert_eq!(tree.table().len(), 4);
    assert_eq!(tree.table().text(tree.path_of(last).unwrap()), "HEAD.@next");
    assert_eq!(tree.route(&sketch.heap(), last).unwrap().steps.len(), 1_000_002);
}

#[test]
fn the_same_variable_of_an_unrelated_object_does_not_fold() {
    let mut sketch = Sketch::new();
    let outer = sketch.constant("PAGES", "Cache");
    let store = sketch.child(outer, "@store", "Hash");
    let page = sketch.child(store, "[*]", "Page");
    let inner = sketch.child(page, "@fragments", "Cache");
    let inner_store = sketch.child(inner, "@store", "Hash");
    assert_eq!(path_to(&sketch, inner_store), "PAGES.@store[*].@fragments.@store");
}

#[test]
fn a_generated_name_is_shown_folded_only_beside_its_siblings() {
    let mut sketch = Sketch::new();
    let memo = sketch.constant("MEMO", "Memo");
    let first = sketch.child(memo, "@report_17", "Report");
    assert_eq!(path_to(&sketch, first), "MEMO.@report_17");
    sketch.child(memo, "@report_18", "Report");
    assert_eq!(path_to(&sketch, first), "MEMO.@report_*");
    assert_eq!(search(&sketch, PathOptions::default()).route(&sketch.heap(), first).unwrap().text(), "MEMO.@report_17");
}

#[test]
fn an_object_that_a_harness_also_holds_belongs_to_the_program() {
    let mut sketch = Sketch::new();
    let proxy = sketch.constant("A", "RSpec::Mocks::Proxy");
    let calls = sketch.child(proxy, "@messages_received", "Array");
    let argument = sketch.child(calls, "[*]", "Order");
    let hook = sketch.constant("HOOK", "Proc");
    let scope = sketch.child(hook, "<binding>", "(scope)");
    sketch.link(scope, "order", argument);
    assert_eq!(path_to(&sketch, argument), "HOOK.binding.order");
}

#[test]
fn the_callers_stack_is_no_way_to_heapscopes_own_argument() {
    let mut sketch = Sketch::new();
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    let argument = sketch.child(thread, "<stack>", "Order");
    sketch.root(RootKind::CallerStack, "machine_context", argument);
    sketch.captured_by(thread);
    let options = PathOptions { own_argument: Some(argument), given_only: false };
    assert_eq!(search(&sketch, options).path_of(argument), None);
}

#[test]
fn the_callers_locals_are_held_unless_a_block_is_under_test() {
    let mut sketch = Sketch::new();
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    let local = sketch.child(thread, "<stack>", "Order");
    sketch.captured_by(thread);
    let options = PathOptions::default();
    assert!(search(&sketch, options).held().any(|(node, _)| node == local));
    let block = sketch.add("Proc");
    sketch.root(RootKind::Block, "block", block);
    assert!(!search(&sketch, options).held().any(|(node, _)| node == local));
}

#[test]
fn code_holds_its_literals_and_not_what_a_jit_compiled_into_it() {
    let mut sketch = Sketch::new();
    let code = sketch.child(Sketch::OBJECT, "<internal>", "(iseq)");
    let targets = ["String", "Range", "Order", "Class"].map(|class| sketch.child(code, "<internal>", class));
    sketch.root(RootKind::Vm, "YJIT", targets[3]);
    let paths = search(&sketch, PathOptions::default());
    assert_eq!(targets.map(|target| paths.held().any(|(node, _)| node == target)), [true, true, false, false]);
    assert!(targets.iter().all(|&target| paths.path_of(target).is_some()));
}

#[test]
fn a_local_of_a_running_method_is_the_last_name_for_an_object() {
    let mut sketch = Sketch::new();
    let thread = sketch.add("Thread");
    sketch.root(RootKind::Thread, "Thread.main", thread);
    let [rows, user] = ["rows", "user"].map(|local| sketch.child(thread, local, "Array"));
    let hook = sketch.constant("HOOK", "Proc");
    sketch.link(hook, "<self>", user);
    assert_eq!([rows, user].map(|node| path_to(&sketch, node)), ["Thread.main.<stack>.rows", "HOOK.self"]);
}

#[test]
fn a_cancelled_search_stops() {
    let cancel = Cancel::default();
    cancel.cancel();
    assert!(matches!(PathTree::new(&Sketch::new().heap(), &PathOptions::default(), &cancel), Err(Error::Cancelled)));
}
