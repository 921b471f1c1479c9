//! `Native::Heap`: one captured graph, and the questions that it answers.

use super::places::{self, Places};
use super::{Writer, to_ruby};
use crate::vm::{self, CaptureRequest};
use heapscope_core::heap::{self, Dominators, NodeId, Owners, PathTree, Why};
use heapscope_core::{Cancel, Result as CoreResult, side_by_side};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Module, Object, RClass, RModule, Ruby, Value};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::OnceLock;

/// It reports no size to `memsize_of`, because heapscope's own memory belongs in no result.
#[magnus::wrap(class = "HeapScope::Native::Heap", free_immediately, wb_protected)]
pub struct Heap {
    pub(super) graph: heap::Heap,
    paths: OnceLock<PathTree>,
    owners: OnceLock<Owners>,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<RClass, Error> {
    let class = super::methods::wrapper::<Heap>(ruby, native, "Heap")?;
    class.define_singleton_method("capture", function!(capture, 2))?;
    class.define_singleton_method("why", function!(why, 1))?;
    class.define_method("charge_gc", method!(Heap::charge_gc, 0))?;
    class.define_method("object_count", method!(|heap: &Heap| heap.graph.object_count(), 0))?;
    class.define_method("total_bytes", method!(|heap: &Heap| heap.graph.total_bytes(), 0))?;
    class.define_method("origin", method!(|ruby: &Ruby, heap: &Heap| to_ruby(ruby, heap.graph.origin()), 0))?;
    class.define_method("classes", method!(Heap::classes, 0))?;
    class.define_method("picture", method!(Heap::picture, 1))?;
    class.define_method("top_retainers", method!(Heap::top_retainers, 1))?;
    class.define_method("paths_to", method!(Heap::paths_to, 2))?;
    Ok(class)
}

impl From<heap::Heap> for Heap {
    fn from(graph: heap::Heap) -> Self {
        Self { graph, paths: OnceLock::new(), owners: OnceLock::new() }
    }
}

impl Heap {
    /// Counts the graph towards the next GC. A loop that drops heaps makes too few objects to start one.
    fn charge_gc(ruby: &Ruby, this: &Self) {
        ruby.gc_adjust_memory_usage(this.graph.own_bytes() as isize);
    }

    fn top_retainers(ruby: &Ruby, this: &Self, limit: usize) -> Result<Value, Error> {
        let rows = vm::without_gvl(ruby, |cancel| {
            let (paths, dominators) = this.paths_beside(cancel, || Dominators::new(&this.graph, cancel))?;
            heap::top_retainers(&this.graph, paths, &dominators, limit, cancel)
        });
        Writer::frozen(ruby).result(&rows?)
    }

    fn classes(ruby: &Ruby, this: &Self) -> Result<Value, Error> {
        let census = vm::without_gvl(ruby, |cancel| heap::census(&this.graph, this.paths(cancel)?, cancel))?;
        let mut totals = heap::by_name(&census);
        totals.sort_unstable_by_key(|total| (Reverse(total.shallow_bytes), total.name));
        to_ruby(ruby, &totals)
    }

    fn picture(ruby: &Ruby, this: &Self, limit: usize) -> Result<Value, Error> {
        let parts = vm::without_gvl(ruby, |cancel| {
            let (paths, dominators) = this.paths_beside(cancel, || Dominators::new(&this.graph, cancel))?;
            heap::picture(&this.graph, paths, &dominators, limit, cancel)
        });
        to_ruby(ruby, &parts?)
    }

    fn paths_to(ruby: &Ruby, this: &Self, classes: Vec<String>, limit: usize) -> Result<Value, Error> {
        let find = |cancel: &Cancel| heap::paths_to(&this.graph, this.paths(cancel)?, &classes, limit, cancel);
        Writer::frozen(ruby).result(&vm::without_gvl(ruby, find)?)
    }

    pub(super) fn paths(&self, cancel: &Cancel) -> CoreResult<&PathTree> {
        kept(&self.paths, || PathTree::without_owners(&self.graph, cancel))
    }

    /// The paths, and what another search finds meanwhile.
    pub(super) fn paths_beside<T: Send>(
        &self,
        cancel: &Cancel,
        search: impl Fn() -> CoreResult<T> + Sync,
    ) -> CoreResult<(&PathTree, T)> {
        let (paths, found) = match self.paths.get() {
            Some(known) => (Ok(known), search()),
            None => side_by_side(|| self.paths(cancel), search),
        };
        Ok((paths?, found?))
    }

    pub(super) fn owners(&self, cancel: &Cancel) -> CoreResult<&Owners> {
        kept(&self.owners, || Owners::new(&self.graph, cancel))
    }
}

/// Two threads may both search. Neither waits for the other, so each can be interrupted.
fn kept<T>(result: &OnceLock<T>, search: impl FnOnce() -> CoreResult<T>) -> CoreResult<&T> {
    if let Some(known) = result.get() {
        return Ok(known);
    }
    let found = search()?;
    Ok(result.get_or_init(|| found))
}

fn capture(ruby: &Ruby, places: Option<Places>, bounds: Value) -> Result<Heap, Error> {
    let (folders, bounds) = (places.map(places::folders), super::from_ruby(ruby, bounds)?);
    let request = CaptureRequest { with_usage: true, with_helper: true, folders, bounds, ..CaptureRequest::default() };
    Ok(vm::capture(ruby, &request)?.heap.into())
}

/// The whole answer about an object that has no path.
pub(super) fn held_by(ruby: &Ruby, holder: &str) -> Result<Value, Error> {
    to_ruby(ruby, &BTreeMap::from([("held_by", holder)]))
}

/// A [`Why`], or its `held_by` alone for an object that is in no graph.
fn why(ruby: &Ruby, object: Value) -> Result<Value, Error> {
    if rb_sys::SPECIAL_CONST_P(object.as_raw()) {
        return held_by(ruby, "immediate");
    }
    let (graph, index) = vm::capture_then(ruby, &CaptureRequest::default(), |capture| {
        let index = capture.addresses.iter().position(|&address| address == object.as_raw() as usize);
        (capture.heap, index)
    })?;
    let Some(index) = index else { return held_by(ruby, "heapscope") };
    to_ruby(ruby, &vm::without_gvl(ruby, |cancel| Why::new(&graph, NodeId(index as u32), cancel))?)
}
