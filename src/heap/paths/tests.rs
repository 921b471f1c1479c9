use super::{PathOptions, PathTree};
use crate::heap::sketch::Sketch;
use crate::heap::{Heap, Label, NodeId, RootKind};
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
    let options = PathOptions { own_argument: Some(argument), ..PathOptions::default() };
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

/// The text, the start of 1.0's, and whether it is a side table. A route must read as its path does.
fn naming(heap: &Heap, node: NodeId) -> (String, Option<String>, bool) {
    let tree = PathTree::new(heap, &PathOptions::default(), &Cancel::default()).unwrap();
    let (table, path) = (tree.table(), tree.path_of(node).unwrap());
    assert_eq!(tree.route(heap, node).unwrap().text(), table.text(path));
    (table.text(path), table.former_start(path), table.is_side_table(path))
}

fn renamed(text: &str, former: &str) -> (String, Option<String>, bool) {
    (text.into(), Some(former.into()), false)
}

#[test]
fn a_class_attribute_is_known_by_its_name() {
    let mut sketch = Sketch::new();
    let note = sketch.module(Sketch::OBJECT, "Note");
    let way = [("<class>", "Class"), ("<method>", "(ment)"), ("<internal>", "Proc"), ("<binding>", "(scope)")];
    let scope = way.iter().fold(note, |owner, (via, class)| sketch.child(owner, via, class));
    let scopes = sketch.child(scope, ".scopes", "Array");
    sketch.link(scope, "value", scopes);
    let generated = sketch.child(scopes, "@memo_17", "Hash");
    let newer = sketch.child(note, "@__class_attr_hooks", "Array");
    let plain = sketch.child(note, "@hooks", "Array");
    let heap = sketch.heap();
    let former = "Note.singleton_class.instance_methods[*].binding.value";
    assert_eq!(naming(&heap, scopes), renamed("Note.scopes", former));
    assert_eq!(naming(&heap, generated), renamed("Note.scopes.@memo_17", &format!("{former}.@memo_")));
    assert_eq!(naming(&heap, newer), renamed("Note.hooks", "Note.@__class_attr_hooks"));
    assert_eq!(naming(&heap, plain), ("Note.@hooks".into(), None, false));
    assert_eq!(naming(&heap, scope).1, None);
}

#[test]
fn a_chain_of_ancestors_is_called_that() {
    let mut sketch = Sketch::new();
    let importer = sketch.module(Sketch::OBJECT, "Importer");
    let first = sketch.child(importer, "<internal>", "(included module)");
    let second = sketch.child(first, "<internal>", "(included module)");
    let module = sketch.child(second, "<class>", "Module");
    let app = sketch.constant("APP", "App");
    let singleton = sketch.child(app, "<class>", "Class");
    let extension = sketch.child(singleton, "<internal>", "(included module)");
    let heap = sketch.heap();
    assert_eq!(naming(&heap, second), renamed("Importer.ancestors", "Importer"));
    assert_eq!(naming(&heap, module), renamed("Importer.ancestors[*]", "Importer.class"));
    assert_eq!(naming(&heap, extension), renamed("APP.singleton_class.ancestors", "APP.class"));
    assert_eq!(naming(&heap, singleton), ("APP.class".into(), None, false));
}

#[test]
fn the_vms_roots_are_told_apart_in_each_rubys_order() {
    for ruby in ["3.1", "3.4", "4.0"] {
        let mut sketch = Sketch::new();
        let [ractor, variable, vm, features, main, coverage, trap, cache] =
            ["Ractor", "Order", "RubyVM", "Array", "Object", "Hash", "Proc", "(callcache)"].map(|it| sketch.add(it));
        let trace_point = sketch.child(ractor, "<internal>", "TracePoint");
        let (class, via) =
            if ruby == "3.1" { ("(internal Array)", "[*]") } else { ("(internal VM/pin_array_list)", "<internal>") };
        let list = sketch.add(class);
        let chunk = sketch.child(list, via, class);
        let pinned = sketch.child(chunk, via, "Order");
        sketch.link(chunk, via, main);
        let order = match ruby {
            "3.1" => vec![ractor, list, chunk, pinned, main, features, main, coverage, trap, cache],
            "3.4" => vec![ractor, variable, list, features, main, coverage, trap, cache, vm],
            _ => vec![ractor, variable, vm, main, features, list, coverage, trap, cache],
        };
        order.into_iter().for_each(|node| sketch.root(RootKind::Vm, "vm", node));
        sketch.root(RootKind::Vm, "global_list", if ruby == "3.1" { variable } else { Sketch::OBJECT });
        let heap = sketch.heap().with_named_vm_roots().unwrap();
        let side_table = |text: &str| (text.into(), Some("<VM vm>".into()), true);
        let former = if ruby == "3.1" { "<VM global_list>" } else { "<VM vm>" };
        assert_eq!(naming(&heap, variable), renamed("<pinned by a C variable>", former));
        assert_eq!(naming(&heap, trace_point), renamed("<enabled TracePoint>", "<VM vm>"));
        assert_eq!(naming(&heap, pinned), renamed("<pinned by C code>[*]", "<VM vm>"));
        assert_eq!(naming(&heap, trap), renamed("Signal.trap", "<VM vm>"));
        assert_eq!(naming(&heap, features), side_table("<VM loaded features>"));
        assert_eq!(naming(&heap, coverage), side_table("<VM coverage data>"));
        assert_eq!(naming(&heap, cache), side_table("<VM global call cache>"));
        assert_eq!(sketch.heap().with_named_vm_roots().and_then(Heap::with_named_vm_roots).unwrap(), heap);
    }
}

#[test]
fn the_vms_other_roots_keep_their_text() {
    let roots = [("end_proc", "at_exit", false), ("symbols", "Symbol.all_symbols", true), ("new", "<VM new>", true)];
    for (root, text, is_side_table) in roots {
        let mut sketch = Sketch::new();
        let node = sketch.add("Proc");
        sketch.root(RootKind::Vm, root, node);
        assert_eq!(naming(&sketch.heap(), node), (text.into(), None, is_side_table));
    }
}

#[test]
fn yjits_references_start_where_code_marks_itself_after_anything_but_its_file() {
    let start = |references: &[&str]| Label::jit_start("self", references, |it| it == "file");
    assert_eq!(start(&["block", "file", "self", "cache"]), 4);
    assert_eq!(start(&["block", "file", "self", "self", "callee"]), 3);
    assert_eq!(start(&["file", "method", "parent", "self", "callee"]), 3);
}
