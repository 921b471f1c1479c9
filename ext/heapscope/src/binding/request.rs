//! `Native::Request`: a request that is being timed, and perhaps traced.
//!
//! While it is open, a local of its fiber has its number. That is an Integer, because libraries copy and marshal a
//! fiber's locals.

use super::totals;
use crate::vm::trace::{self, OpenRequest, OpenTrace};
use crate::vm::{self, with_name};
use heapscope_core::trace::{self as core, Pages, Policy, route_key};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Fixnum, IntoValue, Object, RModule, Ruby, Value};
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// By number. It is never locked across a call into Ruby.
static OPEN: Mutex<BTreeMap<u64, Open>> = Mutex::new(BTreeMap::new());
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Only the stack of the request's fiber holds it, so the GC closes the request of a fiber that is abandoned.
#[magnus::wrap(class = "HeapScope::Native::Request", free_immediately, wb_protected)]
pub struct Request {
    number: u64,
}

struct Open {
    /// The thread's address, as a number. A copy of the fiber local on another thread is no open request.
    thread: u64,
    pid: u32,
    name: String,
    trace: Option<OpenTrace>,
}

/// How things stood as a request began.
struct Start {
    time: Instant,
    gc_millis: u64,
    pages: Option<Pages>,
    features: usize,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Request>(ruby, native, "Request")?;
    class.define_singleton_method("configure", function!(trace::configure, 2))?;
    class.define_singleton_method("run", function!(run, 5))?;
    class.define_singleton_method("open?", function!(|ruby: &Ruby| with_own(ruby, |_| ()).is_some(), 0))?;
    class.define_singleton_method("traced?", function!(|| trace::with_current(|_| ()).is_some(), 0))?;
    class.define_singleton_method("rename", function!(rename, 1))?;
    class.define_singleton_method("enter", function!(enter, 2))?;
    class.define_singleton_method("leave", function!(leave, 1))?;
    class.define_singleton_method("mute", function!(|muted: bool| trace::with_current(|it| it.mute(muted)), 1))
}

impl OpenRequest for Request {
    fn trace_of(value: Value) -> Option<Option<u64>> {
        with_open(&Ruby::get_with(value), value, |open| open.trace.as_ref().map(|trace| trace.id))
    }
}

impl Drop for Request {
    fn drop(&mut self) {
        all_open().remove(&self.number);
    }
}

impl Request {
    fn close(&self, ruby: &Ruby, finish: impl FnOnce(Open)) {
        let open = all_open().remove(&self.number);
        if let Some(open) = open {
            finish(open);
        }
        // It fails only if the block froze its Thread, and the number of a closed request is ignored.
        let _ = trace::set_open_request(ruby, None);
    }
}

impl Open {
    /// A child that was forked inside the request leaves it to its parent.
    fn record(self, ruby: &Ruby, key: u64, start: &Start) {
        let (nanos, gc_millis) = (start.time.elapsed().as_nanos() as u64, vm::gc_millis(ruby));
        let pages = start.pages.zip(vm::pages());
        let (traced, note) = self.trace.and_then(|trace| trace::end(ruby, &trace)).unwrap_or_default();
        if self.pid == std::process::id() {
            let request = core::Request {
                nanos,
                gc_nanos: gc_millis.saturating_sub(start.gc_millis) * 1_000_000,
                rss_growth: pages.map_or(0, |(before, after)| totals::rss_growth(before, after)),
                loaded_code: traced.loaded_code || vm::loaded_features(ruby) > start.features,
                ..traced
            };
            trace::review(key, &request);
            totals::record(&self.name, &request, note.as_deref().or(vm::gc_refusal()));
        }
    }
}

fn all_open() -> MutexGuard<'static, BTreeMap<u64, Open>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `local` is a fiber's local, and `work` must not call into Ruby.
fn with_open<T>(ruby: &Ruby, local: Value, work: impl FnOnce(&mut Open) -> T) -> Option<T> {
    let number = Fixnum::from_value(local)?.to_i64() as u64;
    let here = (ruby.thread_current().as_raw(), std::process::id());
    all_open().get_mut(&number).filter(|open| (open.thread, open.pid) == here).map(work)
}

fn with_own<T>(ruby: &Ruby, work: impl FnOnce(&mut Open) -> T) -> Option<T> {
    with_open(ruby, trace::open_request(ruby), work)
}

/// Yields, and records the request however the block ends. No Ruby code runs between the block and the record, so no
/// Timeout can leave a request open. `route` stands for the endpoint in the choice of what to trace.
fn run(ruby: &Ruby, name: Value, route: Value, rate: Option<f64>, overhead: f64, weighs: bool) -> Result<Value, Error> {
    let (key, name) = (with_name(route, |route| route_key(route.as_bytes())), with_name(name, str::to_owned));
    let (thread, pid) = (ruby.thread_current().as_raw(), std::process::id());
    let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
    let request = ruby.obj_wrap(Request { number });
    all_open().insert(number, Open { thread, pid, name, trace: None });
    if trace::set_open_request(ruby, Some(number.into_value_with(ruby))).is_err() {
        return Ok(vm::yield_ensuring(ruby, &|| drop(all_open().remove(&request.number))));
    }
    let trace = trace::begin::<Request>(ruby, key, rate.map_or(Policy::Overhead(overhead), Policy::Rate), weighs);
    let trace = trace.inspect_err(|_| request.close(ruby, drop))?;
    all_open().entry(number).and_modify(|open| open.trace = trace);
    let (pages, features) = (vm::pages(), vm::loaded_features(ruby));
    let start = Start { pages, features, gc_millis: vm::gc_millis(ruby), time: Instant::now() };
    Ok(vm::yield_ensuring(ruby, &|| request.close(ruby, |open| open.record(ruby, key, &start))))
}

/// Names the running fiber's request, once the app has routed it.
fn rename(ruby: &Ruby, name: Value) {
    with_name(name, |name| with_own(ruby, |open| name.clone_into(&mut open.name)));
}

/// Opens a span, and gives what `leave` takes. That is `event` where one is given, for a caller that cannot keep a value.
fn enter(name: Value, event: Option<Value>) -> Option<u64> {
    trace::with_current(|active| with_name(name, |name| active.enter(name, event.map(event_token))))
}

fn leave(token: Value) {
    let serial = Fixnum::from_value(token).map(|serial| serial.to_i64() as u64);
    trace::with_current(|active| active.leave(serial.unwrap_or_else(|| event_token(token))));
}

/// Even, unlike a serial token, and small enough to need no Bignum.
fn event_token(event: Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    with_name(event, |name| name.hash(&mut hasher));
    hasher.finish() >> 8 << 1
}
