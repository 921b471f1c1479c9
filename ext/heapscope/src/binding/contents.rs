//! The module functions of `Native` that look inside objects. Each makes one capture.

use super::to_ruby;
use crate::vm::{self, CaptureRequest};
use heapscope_core::growth;
use heapscope_core::heap::{self, PathOptions, PathTree};
use magnus::{Error, Object, RArray, RModule, Ruby, Value};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("duplicates", function!(duplicates, 1))?;
    native.define_singleton_method("newest_keys", function!(newest_keys, 3))
}

fn duplicates(ruby: &Ruby, limit: usize) -> Result<Value, Error> {
    let (graph, equal) = vm::capture_with_strings(ruby)?;
    let rows = vm::without_gvl(ruby, |cancel| {
        heap::duplicates(&graph, &PathTree::new(&graph, &PathOptions::default(), cancel)?, &equal, limit, cancel)
    });
    to_ruby(ruby, &rows?)
}

/// For each holder's fingerprint, an Array of its Hash's last `count` keys. `block` is the Proc under test.
fn newest_keys(ruby: &Ruby, holders: Vec<String>, block: Option<Value>, count: usize) -> Result<RArray, Error> {
    let (graph, nodes, hashes) = vm::capture_with_hashes(ruby, &CaptureRequest { block, ..Default::default() })?;
    let found = vm::without_gvl(ruby, |cancel| {
        growth::hashes_of(&graph, &PathTree::new(&graph, &PathOptions::default(), cancel)?, &holders, cancel)
    });
    let lists = found.and_then(|found| {
        ruby.ary_try_from_iter(found.into_iter().map(|node| match node.and_then(|it| nodes.binary_search(&it).ok()) {
            Some(index) => vm::last_keys(ruby, hashes.entry(index as isize)?, count),
            None => Ok(ruby.ary_new()),
        }))
    });
    // A stale pointer to the Array must not keep every Hash alive.
    hashes.clear()?;
    lists
}
