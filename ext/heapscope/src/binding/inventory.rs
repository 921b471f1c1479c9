//! The module functions of `Native` that ask about particular objects. Each makes one capture.

use super::heap::held_by;
use super::{from_ruby, to_ruby};
use crate::vm::{self, CaptureRequest};
use heapscope_core::detect::Observation;
use heapscope_core::heap::inventory::{self, Caps, Locals, Named, Size, Sizes, Way};
use heapscope_core::heap::{Heap, Label, NodeId, PathOptions, PathTree};
use heapscope_core::{Cancel, Result as CoreResult, TryPush};
use magnus::value::ReprValue;
use magnus::{Error, Object, RArray, RModule, Ruby, Value};
use serde::{Deserialize, Serialize};
use std::time::Duration;

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("survey", function!(survey, 3))?;
    native.define_singleton_method("way", function!(way, 4))?;
    native.define_singleton_method("shown_key", function!(shown_key, 1))?;
    native.define_singleton_method("judge", function!(judge, 1))
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Question {
    caps: Caps,
    /// The caller named the objects. Otherwise they were listed from the heap's pages, and some may be garbage.
    alive: bool,
    /// The list starts with this many threads and fibers.
    contexts: usize,
    /// How many of the other objects to give, and how many global variables and constants.
    largest: usize,
    globals: usize,
    constants: usize,
}

#[derive(Default, Serialize)]
struct Answer {
    contexts: Vec<Option<Locals>>,
    largest: Vec<(usize, Size)>,
    /// Each has a name, a number of entries and a size.
    globals: Vec<(String, Option<u32>, Size)>,
    constants: Vec<(String, Option<u32>, Size)>,
}

/// The graph, and the nodes of the elements of `list` followed by that of `last`.
fn capture(
    ruby: &Ruby,
    list: RArray,
    last: Value,
    pause_ms: Option<f64>,
) -> Result<(Heap, Vec<Option<NodeId>>), Error> {
    let failed = |cause| vm::core_error(ruby, cause);
    let (given, count) = (Some((list, last)), list.len() + 1);
    let pause = pause_ms.and_then(|ms| Duration::try_from_secs_f64(ms / 1000.0).ok());
    let caps = vm::Caps { pause, ..Default::default() };
    let mut capture = vm::capture(ruby, &CaptureRequest { given, caps, ..Default::default() })?;
    let nodes = inventory::take_given(&mut capture.heap, count).map_err(failed)?;
    Ok((capture.heap, nodes))
}

/// A key of a thread or fiber, as a path shows it.
fn shown_key(key: String) -> String {
    if Label::may_be_data(&key) { Label::HIDDEN_KEY.into() } else { key }
}

fn survey(ruby: &Ruby, list: RArray, question: Value, pause_ms: Option<f64>) -> Result<Value, Error> {
    let (heap, mut nodes) = capture(ruby, list, list.as_value(), pause_ms)?;
    let list = nodes.pop().flatten();
    survey_graph(ruby, heap, None, list, &nodes, question)
}

/// `nodes` are the objects that are asked about, and `list` is their Array if the graph has it.
pub(super) fn survey_graph(
    ruby: &Ruby,
    mut heap: Heap,
    paths: Option<PathTree>,
    list: Option<NodeId>,
    nodes: &[Option<NodeId>],
    question: Value,
) -> Result<Value, Error> {
    let question: Question = from_ruby(ruby, question)?;
    let asked = if question.alive { nodes } else { &[] };
    vm::without_gvl(ruby, |cancel| inventory::settle_owners(&mut heap, list, asked, cancel))?;
    to_ruby(ruby, &vm::without_gvl(ruby, |cancel| answer(&heap, paths.as_ref(), nodes, &question, cancel))?)
}

fn answer(
    heap: &Heap,
    paths: Option<&PathTree>,
    nodes: &[Option<NodeId>],
    ask: &Question,
    cancel: &Cancel,
) -> CoreResult<Answer> {
    let sizes = Sizes::new(heap, ask.caps, cancel)?;
    let (contexts, others) = nodes.split_at(ask.contexts.min(nodes.len()));
    let named = |find: fn(&Heap) -> CoreResult<Vec<Named>>, limit| -> CoreResult<_> {
        let mut rows = Vec::new();
        for Named { name, node } in if limit > 0 { find(heap)? } else { Vec::new() }.into_iter().take(limit) {
            rows.try_push((name, inventory::entries(heap, node), sizes.of(node)?))?;
        }
        Ok(rows)
    };
    let mut answer = Answer {
        contexts: Vec::new(),
        largest: sizes.largest(others, ask.largest)?,
        globals: named(inventory::globals, ask.globals)?,
        constants: named(inventory::constants, ask.constants)?,
    };
    if !contexts.is_empty() {
        let paths = match paths {
            Some(known) => known,
            None => &PathTree::new(heap, &PathOptions::default(), cancel)?,
        };
        for context in contexts {
            let living = context.filter(|&node| sizes.is_alive(node));
            answer.contexts.try_push(living.map(|node| Locals::of(node, contexts, &sizes, paths)).transpose()?)?;
        }
    }
    Ok(answer)
}

/// A [`Way`], or its `held_by` alone if there is none. Without `labels` it starts from the process's roots.
fn way(
    ruby: &Ruby,
    target: Value,
    roots: RArray,
    labels: Option<Vec<String>>,
    pause_ms: Option<f64>,
) -> Result<Value, Error> {
    if rb_sys::SPECIAL_CONST_P(magnus::rb_sys::AsRawValue::as_raw(target)) {
        return held_by(ruby, "immediate");
    }
    let (mut heap, mut nodes) = capture(ruby, roots, target, pause_ms)?;
    let Some(target) = nodes.pop().flatten() else { return held_by(ruby, "heapscope") };
    for (label, node) in labels.iter().flatten().zip(nodes).filter_map(|(label, node)| Some((label, node?))) {
        Way::start_at(&mut heap, label, node).map_err(|cause| vm::core_error(ruby, cause))?;
    }
    let way = vm::without_gvl(ruby, |cancel| Way::new(&heap, target, labels.is_some(), cancel))?;
    way.map_or_else(|| held_by(ruby, "other_roots"), |way| to_ruby(ruby, &way))
}

fn judge(ruby: &Ruby, observations: Value) -> Result<Value, Error> {
    let observations: Vec<Observation> = from_ruby(ruby, observations)?;
    to_ruby(ruby, &observations.iter().filter_map(Observation::finding).collect::<Vec<_>>())
}
