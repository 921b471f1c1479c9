//! `Native::Totals`: summed traces, and this process's own.

use super::{Writer, to_ruby};
use crate::vm;
use heapscope_core::format::Stacks;
use heapscope_core::trace::{self, Pages, Request};
use magnus::value::ReprValue;
use magnus::{Error, Module, Object, RArray, RHash, RModule, RString, Ruby, TryConvert, Value};
use std::cell::RefCell;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

#[magnus::wrap(class = "HeapScope::Native::Totals", free_immediately, wb_protected)]
#[derive(Default)]
pub struct Totals(RefCell<Arc<trace::Totals>>);

/// It is locked only with the GVL held and with no Ruby call inside, so a fork never finds it locked.
static PROCESS: Mutex<Option<Process>> = Mutex::new(None);

/// Files are summed in at most so many runs, of at least so many. That does not follow the number of cores, so every
/// machine folds the same rare lines away.
const MAX_RUNS: usize = 8;
const MIN_RUN: usize = 16;

/// Each minor version has its own binary.
static RUBY: LazyLock<String> =
    LazyLock::new(|| format!("{}.{}", rb_sys::RUBY_API_VERSION_MAJOR, rb_sys::RUBY_API_VERSION_MINOR));

#[derive(Default)]
struct Process {
    pid: u32,
    /// What `take_window` has handed out.
    earlier: trace::Totals,
    window: trace::Totals,
    /// The most RSS that any request has ended with.
    high: u64,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Totals>(ruby, native, "Totals")?;
    class.define_singleton_method("new", function!(Totals::default, 0))?;
    class.define_singleton_method("current", function!(current, 0))?;
    class.define_singleton_method("window", function!(|| with_process(|it| Totals::from(it.window.clone())), 0))?;
    class.define_singleton_method("take_window", function!(take_window, 0))?;
    class.define_singleton_method("parse", function!(parse, 1))?;
    class.define_singleton_method("of_files", function!(of_files, 4))?;
    class.const_set("MAX_FILE_BYTES", trace::MAX_FILE_BYTES)?;
    class.define_method("merge!", method!(Totals::merge, 1))?;
    class.define_method("clear", method!(|this: &Totals| drop(this.0.take()), 0))?;
    class.define_method("empty?", method!(|this: &Totals| this.0.borrow().is_empty(), 0))?;
    class.define_method("period", method!(|this: &Totals| this.0.borrow().period(), 0))?;
    class.define_method("dump", method!(Totals::dump, 0))?;
    class.define_method("folded", method!(Totals::folded, 1))?;
    class.define_method("speedscope", method!(Totals::speedscope, 1))?;
    class.define_method("pprof", method!(Totals::pprof, 1))?;
    class.define_method("sums", method!(|ruby: &Ruby, this: &Totals| to_ruby(ruby, &this.shared().sums()), 0))?;
    class.define_method("compare", method!(Totals::compare, 3))?;
    class
        .define_method("overview", method!(|ruby: &Ruby, this: &Totals| this.describe(ruby, |it| it.overview()), 0))?;
    class.define_method("summary", method!(|ruby: &Ruby, this: &Totals| this.describe(ruby, |it| it.summary()), 0))
}

pub fn rss_growth(before: Pages, after: Pages) -> u64 {
    with_process(|process| after.growth_since(before, &mut process.high))
}

/// `reason` says why something was not counted.
pub fn record(name: &str, request: &Request, reason: Option<&str>) {
    with_process(|process| {
        let is_first = request.is_first(process.earlier.requests(name) + process.window.requests(name));
        process.window.record(name, request, is_first, vm::unix_time());
        process.window.ran_on(&RUBY);
        reason.into_iter().for_each(|reason| process.window.note(reason));
    });
}

/// A forked child starts from nothing, so that no request is counted twice.
fn with_process<T>(work: impl FnOnce(&mut Process) -> T) -> T {
    let mut slot: MutexGuard<_> = PROCESS.lock().unwrap_or_else(PoisonError::into_inner);
    let pid = std::process::id();
    slot.take_if(|process| process.pid != pid);
    work(slot.get_or_insert_with(|| Process { pid, ..Process::default() }))
}

/// Everything that this process has recorded.
fn current() -> Totals {
    with_process(|process| {
        let mut totals = process.earlier.clone();
        totals.merge(&process.window);
        totals.into()
    })
}

/// What was recorded since the last call.
fn take_window() -> Totals {
    with_process(|process| {
        process.earlier.merge(&process.window);
        std::mem::take(&mut process.window).into()
    })
}

fn parse(ruby: &Ruby, json: RString) -> Result<Totals, Error> {
    let json = vm::with_name(json.as_value(), str::to_owned);
    vm::without_gvl(ruby, |_| trace::Totals::from_json(&json)).map(Totals::from)
}

fn of_files(
    ruby: &Ruby,
    paths: Vec<PathBuf>,
    since: f64,
    till: f64,
    in_parallel: bool,
) -> Result<(Totals, Value), Error> {
    let most_runs = if in_parallel { MAX_RUNS } else { 1 };
    let runs: Vec<_> = paths.chunks(paths.len().div_ceil(most_runs).max(MIN_RUN)).collect();
    let (totals, reads) = vm::without_gvl(ruby, |cancel| {
        let (mut totals, mut reads) = (trace::Totals::default(), Vec::new());
        for run in heapscope_core::in_parallel(&runs, |run| trace::Totals::of_files(run, (since, till), cancel)) {
            let (sum, more) = run?;
            totals.merge(&sum);
            reads.extend(more);
        }
        Ok((totals, reads))
    })?;
    Ok((totals.into(), to_ruby(ruby, &reads)?))
}

impl From<trace::Totals> for Totals {
    fn from(totals: trace::Totals) -> Self {
        Self(Arc::new(totals).into())
    }
}

impl Totals {
    fn merge(&self, other: &Self) {
        let other = other.shared();
        Arc::make_mut(&mut self.0.borrow_mut()).merge(&other);
    }

    /// The totals as they are now. Another thread may change this object while they are read without the GVL.
    fn shared(&self) -> Arc<trace::Totals> {
        self.0.borrow().clone()
    }

    /// Other threads get their turns between endpoints, since a thousand of those take some time slices to convert.
    fn describe(&self, ruby: &Ruby, summary: fn(&trace::Settled) -> trace::Summary) -> Result<Value, Error> {
        let totals = self.shared();
        let settled = vm::without_gvl(ruby, |_| Ok(totals.settled()))?;
        let mut summary = vm::without_gvl(ruby, |_| Ok(summary(&settled)))?;
        let endpoints = std::mem::take(&mut summary.endpoints);
        let fields = to_ruby(ruby, &summary)?;
        let rows: RArray = RHash::try_convert(fields)?.fetch(ruby.sym_new("endpoints"))?;
        for endpoint in endpoints {
            rows.push(Writer::new(ruby).write(&endpoint)?)?;
            ruby.thread_check_ints()?;
        }
        Ok(fields)
    }

    fn compare(ruby: &Ruby, this: &Self, earlier: &Self, both: &Self, threshold: Option<f64>) -> Result<Value, Error> {
        let [later, earlier, both] = [this, earlier, both].map(Self::shared);
        let [later, earlier] = vm::without_gvl(ruby, |_| Ok(later.apart_from(&earlier, &both)))?;
        to_ruby(ruby, &vm::without_gvl(ruby, |_| Ok(later.compare(&earlier, threshold)))?)
    }

    /// The text of a file.
    fn dump(ruby: &Ruby, this: &Self) -> Result<String, Error> {
        let totals = this.shared();
        vm::without_gvl(ruby, |_| totals.to_json())
    }

    fn folded(ruby: &Ruby, this: &Self, endpoint: Option<String>) -> Result<String, Error> {
        this.export(ruby, endpoint, |stacks| stacks.to_folded())
    }

    fn speedscope(ruby: &Ruby, this: &Self, endpoint: Option<String>) -> Result<String, Error> {
        this.export(ruby, endpoint, |stacks| stacks.to_speedscope())
    }

    fn pprof(ruby: &Ruby, this: &Self, endpoint: Option<String>) -> Result<RString, Error> {
        let bytes = this.export(ruby, endpoint, |stacks| stacks.to_pprof())?;
        let bytes = bytes.map_err(|error| Error::new(ruby.exception_io_error(), error.to_string()))?;
        Ok(ruby.str_from_slice(&bytes))
    }

    fn export<T: Send>(&self, ruby: &Ruby, endpoint: Option<String>, write: fn(&Stacks) -> T) -> Result<T, Error> {
        let totals = self.shared();
        vm::without_gvl(ruby, |_| Ok(write(&Stacks::new(&totals.settled(), endpoint.as_deref()))))
    }
}
