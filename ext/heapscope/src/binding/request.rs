//! `Native::Request`: a request that is being timed, and perhaps counted.
//!
//! While it is open, a local of its fiber has its number. That is an Integer, because libraries copy and marshal a
//! fiber's locals.

use super::totals;
use crate::vm::trace::{self, Ended, Followed};
use crate::vm::{self, with_bytes, with_name};
use heapscope_core::trace::{self as core, Pages, Policy, route_key};
use magnus::rb_sys::AsRawValue;
use magnus::{Error, Fixnum, IntoValue, Module, Object, RModule, Ruby, Value};
use rustc_hash::FxBuildHasher;
use std::collections::BTreeMap;
use std::hash::BuildHasher;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// By number. It is never locked across a call into Ruby.
static OPEN: Mutex<BTreeMap<u64, Open>> = Mutex::new(BTreeMap::new());
/// No open request's deadline is before this. It is never locked across a call into Ruby either.
static EARLIEST: Mutex<Option<Instant>> = Mutex::new(None);
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(0);

/// Only the stack of the request's fiber holds it, so the GC closes the request of a fiber that is abandoned. Another
/// is made for a body, and a request whose body is collected unread is recorded as the next one begins.
#[magnus::wrap(class = "HeapScope::Native::Request", free_immediately, wb_protected)]
pub struct Request {
    number: u64,
    is_for_body: bool,
}

struct Open {
    /// The address of its fiber's thread, if it has a fiber. A copy of the local on another thread is no open request.
    thread: Option<u64>,
    pid: u32,
    name: String,
    key: u64,
    followed: Followed,
    start: Start,
    /// It outlasts its block, until this at the latest.
    deadline: Option<Instant>,
    /// When it last had a fiber, while it has none.
    left: Option<Clocks>,
}

/// How things stood as a request began.
struct Start {
    clocks: Clocks,
    pages: Option<Pages>,
    features: usize,
}

#[derive(Clone, Copy)]
struct Clocks {
    time: Instant,
    gc_millis: u64,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Request>(ruby, native, "Request")?;
    class.define_singleton_method("configure", function!(trace::configure, 2))?;
    class.define_singleton_method("run", function!(run, 6))?;
    class.define_singleton_method("prepare", function!(trace::count_by_vm, 0))?;
    class.define_singleton_method("open?", function!(is_open, 0))?;
    class.define_singleton_method("traced?", function!(|| trace::with_current(|_| ()).is_some(), 0))?;
    class.define_singleton_method("rename", function!(rename, 1))?;
    class.define_singleton_method("join", function!(trace::join, 0))?;
    class.define_singleton_method("hold", function!(hold, 1))?;
    class.define_method("resume", method!(Request::resume, 0))?;
    class.define_method("finish", method!(|ruby: &Ruby, this: &Request| finish(ruby, this.number), 0))?;
    class.define_singleton_method("enter", function!(enter, 2))?;
    class.define_singleton_method("leave", function!(leave, 1))?;
    class.define_singleton_method("mute", function!(|muted: bool| trace::with_current(|it| it.mute(muted)), 1))
}

impl Drop for Request {
    fn drop(&mut self) {
        let mut all = all_open();
        match all.get_mut(&self.number).map(|open| &mut open.deadline) {
            Some(Some(deadline)) if self.is_for_body => *deadline = noted(Instant::now()),
            Some(None) => drop(all.remove(&self.number)),
            _ => {}
        }
    }
}

impl Request {
    /// Yields, as more work of a request that is held. It only yields if that is over, or if either has another.
    fn resume(ruby: &Ruby, this: &Self) -> Result<Value, Error> {
        let (number, thread) = (this.number, Some(ruby.thread_current().as_raw()));
        let take = |open: &mut Open| open.left.take().map(|_| open.thread = thread);
        if is_open(ruby) || all_open().get_mut(&number).and_then(take).is_none() {
            return Ok(vm::yield_ensuring(ruby, &|| ()));
        }
        // On a frozen Thread it only lacks the local, which tells its fiber from others.
        let _ = trace::set_open_request(ruby, Some(number.into_value_with(ruby)));
        this.work(ruby, vm::touched_here())
    }

    /// Yields as the request's fiber. No Ruby code runs between the block and the record, so no Timeout can leave a
    /// request open.
    fn work(&self, ruby: &Ruby, touched: u64) -> Result<Value, Error> {
        trace::enter(ruby, self.number, touched).inspect_err(|_| self.stop(ruby))?;
        Ok(vm::yield_ensuring(ruby, &|| self.stop(ruby)))
    }

    fn stop(&self, ruby: &Ruby) {
        let now = Clocks::now(ruby);
        let pause = |open: &mut Open| open.deadline.map(|_| (open.thread, open.left) = (None, Some(now)));
        let is_held = all_open().get_mut(&self.number).and_then(pause).is_some();
        if is_held {
            trace::leave(self.number, vm::touched_here())
        } else {
            end(ruby, self.number, || now)
        }
        // It fails only if the block froze its Thread, and the number of a closed request is ignored.
        let _ = trace::set_open_request(ruby, None);
    }
}

impl Clocks {
    fn now(ruby: &Ruby) -> Self {
        Self { gc_millis: vm::gc_millis(ruby), time: Instant::now() }
    }
}

impl Open {
    /// A child that was forked inside the request leaves it to its parent.
    fn record(self, ruby: &Ruby, end: Clocks) {
        let (start, after) = (self.start, vm::pages());
        let ended = trace::end(ruby, &self.followed, after.map_or(0, |pages| pages.touched));
        let Ended { request: traced, touched, note } = ended.unwrap_or_default();
        if self.pid == std::process::id() {
            let growth = |(before, after): (Pages, Pages)| {
                totals::rss_growth(Pages { touched: 0, ..before }, Pages { touched, ..after })
            };
            let request = core::Request {
                nanos: end.time.duration_since(start.clocks.time).as_nanos() as u64,
                gc_nanos: end.gc_millis.saturating_sub(start.clocks.gc_millis) * 1_000_000,
                rss_growth: start.pages.zip(after).map_or(0, growth),
                loaded_code: traced.loaded_code || vm::loaded_features(ruby) > start.features,
                ..traced
            };
            trace::review(self.key, &request);
            totals::record(&self.name, &request, note.as_deref().or(vm::gc_refusal()));
        }
    }
}

fn all_open() -> MutexGuard<'static, BTreeMap<u64, Open>> {
    OPEN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `work` must not call into Ruby.
fn with_own<T>(ruby: &Ruby, work: impl FnOnce(&mut Open) -> T) -> Option<T> {
    let number = trace::open_request(ruby)?;
    let here = (Some(ruby.thread_current().as_raw()), std::process::id());
    all_open().get_mut(&number).filter(|open| (open.thread, open.pid) == here).map(work)
}

fn is_open(ruby: &Ruby) -> bool {
    with_own(ruby, |_| ()).is_some()
}

/// Yields, and records the request however the block ends, unless it is held. Until it has its name, `route` stands for
/// the endpoint in the choice of requests, and `outline` in the choice of bursts.
fn run(
    ruby: &Ruby,
    name: Value,
    route: Value,
    outline: Value,
    rate: Option<f64>,
    overhead: f64,
    weighs: bool,
) -> Result<Value, Error> {
    finish_overdue(ruby);
    let number = NEXT_NUMBER.fetch_add(1, Ordering::Relaxed);
    let request = ruby.obj_wrap(Request { number, is_for_body: false });
    if trace::set_open_request(ruby, Some(number.into_value_with(ruby))).is_err() {
        return Ok(vm::yield_ensuring(ruby, &|| ()));
    }
    let keys @ [key, _] = [route, outline].map(|it| with_bytes(it, route_key));
    let followed = trace::begin(ruby, number, keys, rate.map_or(Policy::Overhead(overhead), Policy::Rate), weighs);
    let followed = followed.inspect_err(|_| request.stop(ruby))?;
    let (thread, pid, name) =
        (Some(ruby.thread_current().as_raw()), std::process::id(), with_name(name, str::to_owned));
    let (pages, features) = (vm::pages(), vm::loaded_features(ruby));
    let start = Start { pages, features, clocks: Clocks::now(ruby) };
    all_open().insert(number, Open { thread, pid, name, key, followed, start, deadline: None, left: None });
    let value = request.work(ruby, pages.map_or(0, |pages| pages.touched));
    // The GC must find it on this stack for as long as the block runs.
    std::hint::black_box(request.as_raw());
    value
}

/// Keeps the running fiber's request open after its block, for at most this long. Gives what resumes and finishes it.
fn hold(ruby: &Ruby, seconds: u32) -> Option<Value> {
    let body = ruby.obj_wrap(Request { number: trace::open_request(ruby)?, is_for_body: true });
    with_own(ruby, |open| open.deadline = Some(noted(Instant::now() + Duration::from_secs(seconds.into()))))?;
    Some(body.into_value_with(ruby))
}

fn finish(ruby: &Ruby, number: u64) {
    end(ruby, number, || Clocks::now(ruby));
}

fn end(ruby: &Ruby, number: u64, now: impl FnOnce() -> Clocks) {
    let open = all_open().remove(&number);
    if let Some(open) = open {
        let end = open.left.unwrap_or_else(now);
        open.record(ruby, end);
    }
}

fn earliest() -> MutexGuard<'static, Option<Instant>> {
    EARLIEST.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Gives the deadline back.
fn noted(deadline: Instant) -> Instant {
    let mut earliest = earliest();
    *earliest = Some(earliest.map_or(deadline, |it| it.min(deadline)));
    deadline
}

fn finish_overdue(ruby: &Ruby) {
    if earliest().take_if(|it| *it <= Instant::now()).is_none() {
        return;
    }
    let now = Instant::now();
    let held: Vec<_> = all_open().iter().filter_map(|(&number, open)| Some((number, open.deadline?))).collect();
    for (number, deadline) in held {
        if deadline <= now { finish(ruby, number) } else { _ = noted(deadline) }
    }
}

/// Names the running fiber's request, once the app has routed it.
fn rename(ruby: &Ruby, name: Value) {
    with_name(name, |name| {
        with_own(ruby, |open| name.clone_into(&mut open.name));
        trace::with_current(|active| active.route_to(name));
    });
}

/// Opens a span, and gives what `leave` takes. That is `event` where one is given, for a caller that cannot keep a value.
fn enter(ruby: &Ruby, name: Value, event: Option<Value>) -> Option<u64> {
    trace::at_boundary(ruby, |active| with_name(name, |name| active.enter(name, event.map(event_token))))
}

fn leave(ruby: &Ruby, token: Value) {
    let serial = Fixnum::from_value(token).map(|serial| serial.to_i64() as u64);
    trace::at_boundary(ruby, |active| active.leave(serial.unwrap_or_else(|| event_token(token))));
}

/// Even, unlike a serial token, and small enough to need no Bignum.
fn event_token(event: Value) -> u64 {
    with_bytes(event, |name| FxBuildHasher.hash_one(name)) >> 8 << 1
}
