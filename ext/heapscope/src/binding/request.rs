//! `Native::Request`: a request that is being timed, and perhaps traced. It is its fiber's local while it is open.

use super::totals;
use crate::vm::trace::{self, OpenRequest, Ticket};
use crate::vm::{self, with_name};
use heapscope_core::trace::{self as core, Pages, Policy, route_key};
use magnus::rb_sys::AsRawValue;
use magnus::value::ReprValue;
use magnus::{Class, Error, Module, Object, RModule, Ruby, TryConvert, Value};
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Instant;

#[magnus::wrap(class = "HeapScope::Native::Request", free_immediately, wb_protected)]
pub struct Request {
    /// The thread's address, as a number. A copy of the fiber local on another thread is no open request.
    thread: u64,
    pid: u32,
    name: RefCell<String>,
    ticket: RefCell<Option<Ticket>>,
    is_open: std::cell::Cell<bool>,
}

/// How things stood as a request began.
struct Start {
    time: Instant,
    gc_millis: u64,
    pages: Option<Pages>,
    features: usize,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = native.define_class("Request", ruby.class_object())?;
    class.undef_default_alloc_func();
    class.define_singleton_method("configure", function!(trace::configure, 2))?;
    class.define_singleton_method("run", function!(run, 5))?;
    class.define_singleton_method("open?", function!(|ruby: &Ruby| open(ruby).is_some(), 0))?;
    class.define_singleton_method("traced?", function!(|| trace::with_current(|_| ()).is_some(), 0))?;
    class.define_singleton_method("any_traced?", function!(trace::is_tracing, 0))?;
    class.define_singleton_method("rename", function!(rename, 1))?;
    class.define_singleton_method("enter", function!(enter, 2))?;
    class.define_singleton_method("leave", function!(leave, 1))?;
    class.define_singleton_method("mute", function!(|muted: bool| trace::with_current(|it| it.mute(muted)), 1))
}

impl OpenRequest for Request {
    fn trace_of(value: Value) -> Option<Option<u64>> {
        Self::from(&Ruby::get_with(value), value)
            .map(|request| request.ticket.borrow().as_ref().map(|ticket| ticket.id))
    }
}

impl Request {
    fn from(ruby: &Ruby, value: Value) -> Option<&'static Self> {
        let request = (!value.is_nil()).then(|| <&Self>::try_convert(value).ok())??;
        let here = request.thread == ruby.thread_current().as_raw() && request.pid == std::process::id();
        (request.is_open.get() && here).then_some(request)
    }

    /// A child that was forked inside the request leaves it to its parent.
    fn record(&self, ruby: &Ruby, key: u64, start: &Start) {
        let (nanos, gc_millis) = (start.time.elapsed().as_nanos() as u64, vm::gc_millis(ruby));
        let pages = start.pages.zip(vm::pages());
        let (traced, note) = self.ticket.take().and_then(|ticket| trace::end(ruby, &ticket)).unwrap_or_default();
        if self.pid == std::process::id() {
            let request = core::Request {
                nanos,
                gc_nanos: gc_millis.saturating_sub(start.gc_millis) * 1_000_000,
                rss_growth: pages.map_or(0, |(before, after)| totals::rss_growth(before, after)),
                loaded_code: traced.loaded_code || vm::loaded_features(ruby) > start.features,
                ..traced
            };
            trace::review(key, &request);
            totals::record(&self.name.borrow(), &request, note.as_deref().or(vm::gc_refusal()));
        }
    }

    fn close(&self, ruby: &Ruby) {
        self.is_open.set(false);
        // It fails only if the block froze its Thread, and a closed request is ignored.
        let _ = trace::set_open_request(ruby, None);
    }
}

fn open(ruby: &Ruby) -> Option<&'static Request> {
    Request::from(ruby, trace::open_request(ruby))
}

/// Yields, and records the request however the block ends. No Ruby code runs between the block and the record, so no
/// Timeout can leave a request open. `route` stands for the endpoint in the choice of what to trace.
fn run(ruby: &Ruby, name: Value, route: Value, rate: Option<f64>, overhead: f64, weighs: bool) -> Result<Value, Error> {
    let (key, name) = (with_name(route, |route| route_key(route.as_bytes())), with_name(name, str::to_owned));
    let (thread, pid) = (ruby.thread_current().as_raw(), std::process::id());
    let request = ruby.obj_wrap(Request { thread, pid, name: name.into(), ticket: None.into(), is_open: true.into() });
    if trace::set_open_request(ruby, Some(request.as_value())).is_err() {
        return Ok(vm::yield_ensuring(ruby, &|| ()));
    }
    let ticket = trace::begin::<Request>(ruby, key, rate.map_or(Policy::Overhead(overhead), Policy::Rate), weighs);
    request.ticket.replace(ticket.inspect_err(|_| request.close(ruby))?);
    let (pages, features) = (vm::pages(), vm::loaded_features(ruby));
    let start = Start { pages, features, gc_millis: vm::gc_millis(ruby), time: Instant::now() };
    Ok(vm::yield_ensuring(ruby, &|| {
        request.record(ruby, key, &start);
        request.close(ruby);
    }))
}

/// Names the running fiber's request, once the app has routed it.
fn rename(ruby: &Ruby, name: Value) {
    open(ruby).into_iter().for_each(|request| drop(request.name.replace(with_name(name, str::to_owned))));
}

/// Opens a span, and gives what `leave` takes. That is `event` where one is given, for a caller that cannot keep a value.
fn enter(name: Value, event: Option<Value>) -> Option<u64> {
    trace::with_current(|active| with_name(name, |name| active.enter(name, event.map(event_token))))
}

fn leave(token: Value) {
    let serial = magnus::Fixnum::from_value(token).map(|serial| serial.to_i64() as u64);
    trace::with_current(|active| active.leave(serial.unwrap_or_else(|| event_token(token))));
}

/// Even, unlike a serial token, and small enough to need no Bignum.
fn event_token(event: Value) -> u64 {
    let mut hasher = DefaultHasher::new();
    with_name(event, |name| name.hash(&mut hasher));
    hasher.finish() >> 8 << 1
}
