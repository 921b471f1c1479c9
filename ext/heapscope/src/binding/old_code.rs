//! The module functions of `Native` that ask about reloaded code. Each makes one capture.

use super::{from_ruby, to_ruby, tracer};
use crate::vm::{self, CaptureRequest};
use heapscope_core::detect::Reloads;
use heapscope_core::heap::inventory::take_given;
use heapscope_core::heap::old_code::{self, Generation, OldCode};
use heapscope_core::try_collect;
use magnus::value::ReprValue;
use magnus::{Error, Object, RArray, RModule, Ruby, Value};
use serde::Deserialize;

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("lost_names", function!(lost_names, 0))?;
    native.define_singleton_method("old_code", function!(old_code, 2))
}

#[derive(Deserialize)]
struct Question {
    /// One for each of the modules.
    generations: Vec<Generation>,
    reloads: usize,
    lost_before: Vec<String>,
    growing: Vec<String>,
}

fn lost_names(ruby: &Ruby) -> Result<Value, Error> {
    let heap = vm::capture(ruby, &CaptureRequest::default())?.heap;
    to_ruby(ruby, &vm::without_gvl(ruby, |_| old_code::lost_names(&heap))?)
}

/// Only the caller's frames may hold `modules`, or else that list is a pin. The lines are those of `Native::Tracer`.
fn old_code(ruby: &Ruby, modules: RArray, question: Value) -> Result<Value, Error> {
    let (ask, recorder): (Question, _) = (from_ruby(ruby, question)?, tracer::current());
    let request = CaptureRequest { given: Some((modules, ruby.qnil().as_value())), ..CaptureRequest::default() };
    let (mut heap, site_ids) = vm::capture_then(ruby, &request, |capture| {
        (capture.heap, try_collect(capture.addresses.iter().map(|&address| recorder.as_ref()?.lookup(address))))
    })?;
    let failed = |cause| vm::core_error(ruby, cause);
    let (site_ids, sites) = (site_ids.map_err(failed)?, recorder.map(|it| it.sites()).unwrap_or_default());
    let nodes = take_given(&mut heap, ask.generations.len()).map_err(failed)?;
    let reloads = vm::without_gvl(ruby, |cancel| {
        let born = nodes.iter().zip(&ask.generations).filter_map(|(&node, &generation)| Some((node?, generation)));
        let old = OldCode::new(&heap, &try_collect(born)?, &ask.lost_before, cancel)?;
        Ok(Reloads::judge(&old, ask.reloads, &ask.growing, &|node| sites.get(site_ids[node.index()]?.index())))
    })?;
    to_ruby(ruby, &reloads)
}
