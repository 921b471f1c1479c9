//! `Native::Tracer`: the process-wide site recorder behind `AllocationTracer`.

use super::to_ruby;
use crate::vm::{self, SiteRecorder};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Module, Object, RModule, Ruby, Value};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

static RECORDER: Mutex<Option<Arc<SiteRecorder>>> = Mutex::new(None);

pub fn define(native: RModule) -> Result<(), Error> {
    let tracer = native.define_module("Tracer")?;
    tracer.define_singleton_method("hazard", function!(vm::hook_hazard, 0))?;
    tracer.define_singleton_method("on?", function!(|| current().is_some(), 0))?;
    tracer.define_singleton_method("start", function!(start, 1))?;
    tracer.define_singleton_method("stop", function!(stop, 0))?;
    tracer.define_singleton_method("site_of", function!(site_of, 1))
}

pub fn current() -> Option<Arc<SiteRecorder>> {
    slot().clone()
}

/// No Ruby code runs while it is locked.
fn slot() -> MutexGuard<'static, Option<Arc<SiteRecorder>>> {
    RECORDER.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the reason if the hook is unsafe here.
fn start(ruby: &Ruby, library_prefixes: Vec<String>) -> Result<Option<String>, Error> {
    if current().is_some() {
        return Ok(None);
    }
    Ok(SiteRecorder::start(ruby, library_prefixes)?.map(|recorder| replace(Some(Arc::new(recorder)))).err())
}

fn stop() {
    replace(None);
}

fn replace(recorder: Option<Arc<SiteRecorder>>) {
    let previous = std::mem::replace(&mut *slot(), recorder);
    drop(previous);
}

fn site_of(ruby: &Ruby, object: Value) -> Result<Value, Error> {
    let site = current()
        .and_then(|recorder| recorder.sites().into_iter().nth(recorder.lookup(object.as_raw() as usize)?.index()));
    to_ruby(ruby, &site)
}
