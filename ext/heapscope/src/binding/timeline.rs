//! `Native::Timeline`: writes this process's timeline, and reads any process's.

use super::{from_ruby, to_ruby};
use crate::vm::{self, Flight, GvlCell, Timeline, in_flight};
use heapscope_core::timeline as core;
use magnus::{Error, Module, Object, RModule, RString, Ruby, Value};
use std::io;
use std::path::PathBuf;

static TIMELINE: GvlCell<Timeline> = GvlCell::new();

pub fn define(native: RModule) -> Result<(), Error> {
    let timeline = native.define_module("Timeline")?;
    timeline.define_singleton_method("start", function!(start, 3))?;
    timeline.define_singleton_method("forgo", function!(|| with(Timeline::forgo).unwrap_or(false), 0))?;
    timeline.define_singleton_method("stop", function!(|| drop(TIMELINE.with(Option::take)), 0))?;
    timeline.define_singleton_method("lost?", function!(|| with(Timeline::is_lost).unwrap_or(true), 0))?;
    timeline.define_singleton_method("failure", function!(|| with(Timeline::take_failure).flatten().map(errno), 0))?;
    timeline.define_singleton_method("rss", function!(|| with(|it| it.latest().rss).unwrap_or(0), 0))?;
    timeline.define_singleton_method("pss", function!(|| journal(|it, _| it.latest().pss).flatten(), 0))?;
    timeline.define_singleton_method("requests", function!(|| journal(|it, _| it.requests()).unwrap_or(0), 0))?;
    timeline.define_singleton_method("rising", function!(rising, 0))?;
    timeline.define_singleton_method("locate", function!(locate, 3))?;
    timeline.define_singleton_method("crash", function!(crash, 1))?;
    timeline.define_singleton_method("note", function!(note, 1))?;
    timeline.define_singleton_method("read", function!(|ruby: &Ruby, text| to_ruby(ruby, &parse(ruby, text)?), 1))?;
    timeline.define_singleton_method("work", function!(work, 2))?;
    timeline.define_singleton_method("account", function!(account, 2))
}

pub fn began(flight: &Flight) {
    with(|timeline| timeline.begin(flight.id(), flight.name()));
}

pub fn renamed(flight: &Flight) {
    journal(|journal, _| journal.rename(flight.id(), flight.name()));
}

pub fn ended(flight: &Flight) {
    journal(|journal, _| journal.end(flight.id()));
}

fn with<T>(work: impl FnOnce(&Timeline) -> T) -> Option<T> {
    TIMELINE.with(|timeline| timeline.as_ref().map(work))?
}

fn journal<T>(work: impl FnOnce(&mut core::Journal<vm::TimelineOutput>, f64) -> T) -> Option<T> {
    with(|timeline| timeline.with(work))?
}

fn errno(error: io::Error) -> i32 {
    error.raw_os_error().unwrap_or(libc::EIO)
}

/// Gives the number of the system's error, if there was one. A child that is forked inside a flight goes on with it.
fn start(ruby: &Ruby, path: PathBuf, process: Value, is_young: bool) -> Result<Option<i32>, Error> {
    let started = Timeline::start(path, from_ruby(ruby, process)?, is_young);
    let failure = started.map(|timeline| TIMELINE.with(|slot| slot.replace(timeline))).err();
    in_flight::current().iter().for_each(began);
    Ok(failure.map(errno))
}

fn rising() -> Vec<(u64, u32, bool)> {
    journal(|journal, age| journal.rising(age)).unwrap_or_default()
}

fn locate(id: u64, site: String, is_late: bool) {
    journal(|journal, _| journal.locate(id, &site, is_late));
}

fn crash(text: String) -> bool {
    with(|timeline| timeline.with_file(|journal, _| journal.crash(&text))).flatten().is_some()
}

fn note(text: Option<String>) {
    journal(|journal, _| journal.note(text.as_deref()));
}

fn parse(ruby: &Ruby, text: RString) -> Result<core::Timeline, Error> {
    vm::with_bytes(text, core::Timeline::parse).map_err(|cause| vm::core_error(ruby, cause))
}

fn work(ruby: &Ruby, text: RString, times: Vec<f64>) -> Result<Value, Error> {
    to_ruby(ruby, &parse(ruby, text)?.work(&times))
}

fn account(ruby: &Ruby, text: RString, found: Value) -> Result<Value, Error> {
    to_ruby(ruby, &parse(ruby, text)?.account(&from_ruby(ruby, found)?))
}
