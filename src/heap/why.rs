//! What holds one object.

use super::{Class, EdgeKind, Heap, Kind, NodeId, PathOptions, PathTree, RootKind, RouteStep, Via};
use crate::{Cancel, Result};
use serde::Serialize;

/// A longer route, such as one down a linked list, keeps this many steps at each end.
const END_STEPS: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum HeldBy {
    /// A name in the program.
    Name,
    /// One of the VM's own tables.
    Vm,
    /// The stack of a thread other than the one that asks.
    Thread,
    /// Nothing but the stack of the thread that asks.
    Caller,
}

#[derive(Debug, Serialize)]
pub struct Why {
    pub held_by: HeldBy,
    /// From the root to the object. Their `via`s, joined, are the path's text. There are none if the only way to the
    /// object is the question itself.
    pub steps: Vec<RouteStep>,
}

impl Why {
    pub fn new(heap: &Heap, target: NodeId, cancel: &Cancel) -> Result<Self> {
        let options = PathOptions { own_argument: Some(target), ..PathOptions::default() };
        Self::along(heap, &PathTree::new(heap, &options, cancel)?, target, END_STEPS)
    }

    pub(super) fn along(heap: &Heap, paths: &PathTree, target: NodeId, ends: usize) -> Result<Self> {
        let mut steps = paths.route(heap, target)?.steps;
        let via = |step: &RouteStep| paths.path_of(step.node).map(|path| paths.table().step(path).via);
        let on_stack = steps.iter().any(|step| via(step) == Some(Via::Edge(EdgeKind::Stack)));
        let held_by = match steps.first().and_then(via) {
            None | Some(Via::Root(RootKind::CallerStack)) => {
                steps.clear();
                HeldBy::Caller
            }
            _ if on_stack && Some(steps[0].node) == heap.origin().caller => HeldBy::Caller,
            _ if on_stack => HeldBy::Thread,
            Some(Via::Root(RootKind::Vm)) => HeldBy::Vm,
            _ => HeldBy::Name,
        };
        name_inline_caches(heap, &mut steps);
        shorten(&mut steps, ends);
        Ok(Self { held_by, steps })
    }
}

/// Without this, a method would seem to hold what it merely called once. On Ruby 3.1 the cache of an instance
/// variable is part of the code, and points straight at a class.
fn name_inline_caches(heap: &Heap, steps: &mut [RouteStep]) {
    for index in 1..steps.len() {
        let is_cache = matches!(heap.class(steps[index].node).kind, Kind::Cache | Kind::Module);
        if is_cache && steps[index - 1].class == Class::ISEQ && steps[index].via.is_empty() {
            steps[index].via = ".<inline cache>".into();
        }
    }
}

fn shorten(steps: &mut Vec<RouteStep>, ends: usize) {
    if matches!(&steps[..], [first, second, ..] if first.via == "Object" && second.via.starts_with("::")) {
        steps.remove(0);
        steps[0].via.drain(.."::".len());
    }
    if steps.len() > 2 * ends + 1 {
        let skipped = steps.drain(ends..steps.len() - ends - 1).len();
        steps[ends].via = format!(".<{} steps>", skipped + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::heap::sketch::Sketch;

    fn ask(sketch: &Sketch, target: NodeId) -> (HeldBy, String) {
        let why = Why::new(&sketch.heap(), target, &Cancel::default()).unwrap();
        (why.held_by, why.steps.iter().map(|step| step.via.as_str()).collect())
    }

    #[test]
    fn tells_the_callers_stack_from_another_threads() {
        let mut sketch = Sketch::new();
        let thread = sketch.add("Thread");
        sketch.root(RootKind::Thread, "Thread.main", thread);
        let list = sketch.child(thread, "<stack>", "Array");
        let item = sketch.child(list, "[*]", "String");
        assert_eq!(ask(&sketch, item), (HeldBy::Thread, "Thread.main.<stack>[*]".into()));
        sketch.captured_by(thread);
        assert_eq!(ask(&sketch, item), (HeldBy::Caller, "Thread.main.<stack>[*]".into()));
        assert_eq!(ask(&sketch, list), (HeldBy::Caller, String::new()));
    }

    #[test]
    fn names_an_inline_cache() {
        let mut sketch = Sketch::new();
        let module = sketch.module(Sketch::OBJECT, "Router");
        let code = sketch.child(module, "<method>", "(iseq)");
        let cache = sketch.child(code, "<internal>", "(callcache)");
        let class = sketch.child(cache, "<internal>", "Class");
        assert_eq!(ask(&sketch, class).1, "Router.instance_methods[*].<inline cache>");
    }

    #[test]
    fn leaves_out_the_middle_of_a_long_list() {
        let mut sketch = Sketch::new();
        let head = sketch.constant("LIST", "Link");
        let tail = (0..1000).fold(head, |link, _| sketch.child(link, "@next", "Link"));
        let text = format!("LIST{}.<901 steps>{}", ".@next".repeat(49), ".@next".repeat(50));
        assert_eq!(ask(&sketch, tail), (HeldBy::Name, text));
    }
}
