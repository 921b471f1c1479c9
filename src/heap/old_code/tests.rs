use super::*;
use crate::detect::Reloads;
use crate::heap::RootKind;
use crate::heap::sketch::Sketch;

const RELOADS: usize = 8;

/// A `Post` for each reload, and the current one.
struct App {
    sketch: Sketch,
    posts: Vec<NodeId>,
}

impl App {
    fn new() -> Self {
        let mut sketch = Sketch::new();
        let mut posts: Vec<_> = (0..RELOADS).map(|_| sketch.lost_module("Post")).collect();
        posts.push(sketch.module(Sketch::OBJECT, "Post"));
        Self { sketch, posts }
    }

    fn instance(&mut self, generation: Generation) -> NodeId {
        let post = self.sketch.add("Post");
        self.sketch.link(post, "<class>", self.posts[generation]);
        post
    }

    fn registry(&mut self, name: &str, generations: impl IntoIterator<Item = Generation>) {
        let list = self.sketch.constant(name, "Array");
        generations.into_iter().for_each(|it| self.sketch.link(list, "[*]", self.posts[it]));
    }

    fn old_code(&self) -> OldCode {
        let born: Vec<_> = self.posts.iter().copied().zip(0..).collect();
        let heap = self.sketch.heap().with_named_vm_roots().unwrap();
        OldCode::new(&heap, &born, &[], &Cancel::default()).unwrap()
    }

    fn pins(&self) -> Vec<String> {
        self.old_code().pins.iter().map(|pin| format!("{} {:?}", pin.path, pin.kept.generations)).collect()
    }

    fn severities(&self) -> Vec<String> {
        let judged = serde_json::to_value(Reloads::judge(&self.old_code(), RELOADS, &[], &|_| None)).unwrap();
        let rows = judged["pins"].as_array().unwrap().iter();
        rows.map(|row| format!("{} {}", row["path"], row["finding"]["severity"]).replace('"', "")).collect()
    }
}

#[test]
fn names_every_holder_of_one_old_object() {
    let mut app = App::new();
    let post = app.instance(0);
    let list = app.sketch.constant("SEEN", "Array");
    app.sketch.link(list, "[*]", post);
    app.sketch.root(RootKind::Global, "$post", post);
    app.registry("MODELS", [0, 1, RELOADS]);
    assert_eq!(app.pins(), ["$post {0}", "MODELS {0, 1}", "SEEN {0}"]);
}

#[test]
fn names_no_path_through_old_code_but_counts_what_it_holds() {
    let mut app = App::new();
    (1..=3).for_each(|it| app.sketch.link(app.posts[it], "@previous", app.posts[it - 1]));
    app.registry("MODELS", [3]);
    assert_eq!(app.pins(), ["MODELS {0, 1, 2, 3}"]);
}

#[test]
fn a_block_of_an_old_class_is_old_code() {
    let mut app = App::new();
    let hooks = app.sketch.constant("HOOKS", "Hash");
    let list = app.sketch.child(hooks, "[*]", "Array");
    let block = app.sketch.child(list, "[*]", "Proc");
    app.sketch.link(block, "<self>", app.posts[2]);
    let entry = app.sketch.child(hooks, "[*]", "Entry");
    app.sketch.link(entry, "@model", app.posts[4]);
    assert_eq!(app.pins(), ["HOOKS {2, 4}"]);
    assert_eq!(app.old_code().pins[0].slots, ["HOOKS[*].@model", "HOOKS[*][*]"]);
}

#[test]
fn names_the_cache_of_the_vm() {
    let mut app = App::new();
    let [ractor, pinned, main, global] =
        ["Ractor", "(internal Array)", "Object", "(callcache)"].map(|it| app.sketch.add(it));
    [ractor, pinned, main, global].into_iter().for_each(|node| app.sketch.root(RootKind::Vm, "vm", node));
    app.sketch.link(global, "<internal>", app.posts[0]);
    let code = app.sketch.child(Sketch::OBJECT, "<method>", "(iseq)");
    let inline = app.sketch.child(code, "<internal>", "(callcache)");
    app.sketch.link(inline, "<internal>", app.posts[1]);
    assert_eq!(app.pins(), ["<VM global call cache> {0}", "<VM inline caches> {1}"]);
}

#[test]
fn the_callers_frames_pin_nothing() {
    let mut app = App::new();
    let thread = app.sketch.add("Thread");
    app.sketch.root(RootKind::Thread, "Thread.main", thread);
    app.sketch.captured_by(thread);
    let fiber = app.sketch.child(thread, "<stack>", "Fiber");
    app.sketch.root(RootKind::Global, "$fiber", fiber);
    app.sketch.link(fiber, "<stack>", app.posts[0]);
    app.sketch.link(thread, "<stack>", app.posts[1]);
    app.sketch.link(thread, ":model", app.posts[2]);
    assert_eq!(app.pins(), ["Thread.main[:model] {2}"]);
}

#[test]
fn only_a_pile_is_a_leak() {
    let mut app = App::new();
    app.registry("ALL", 0..RELOADS);
    app.registry("BOOTED", [0]);
    app.registry("LAST_FIVE", RELOADS - 5..RELOADS);
    app.registry("LAST_TWO", RELOADS - 2..RELOADS);
    assert_eq!(app.severities(), ["ALL high", "LAST_FIVE low", "BOOTED low"]);
}

#[test]
fn a_pile_explains_only_its_own_growth() {
    let mut app = App::new();
    app.registry("ALL", 0..RELOADS);
    app.registry("BOOTED", [0]);
    let router = app.sketch.module(Sketch::OBJECT, "Router");
    let cache = app.sketch.child(router, "<internal>", "(callcache)");
    app.sketch.link(cache, "<internal>", app.posts[0]);
    let growing = ["ALL_LINES", "BOOTED", "Router.@log", "ALL", "ALL[*].@columns"].map(String::from);
    let judged = serde_json::to_value(Reloads::judge(&app.old_code(), RELOADS, &growing, &|_| None)).unwrap();
    let explained: Vec<_> = judged["pins"].as_array().unwrap().iter().map(|row| row["explains"].to_string()).collect();
    assert_eq!(explained, ["[3,4]", "[]", "[]"]);
}

#[test]
fn a_module_that_never_had_a_constant_is_no_copy() {
    let mut sketch = Sketch::new();
    let fatal = sketch.lost_module("fatal");
    sketch.root(RootKind::Global, "$error", fatal);
    let heap = sketch.heap();
    let lost = lost_names(&heap).unwrap();
    assert_eq!(lost, ["fatal"]);
    assert!(OldCode::new(&heap, &[(fatal, 0)], &lost, &Cancel::default()).unwrap().pins.is_empty());
}
