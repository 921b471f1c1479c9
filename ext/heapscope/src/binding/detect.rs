//! The module functions of `Native` that lead to the detectors.

use super::{from_json, profile, to_json};
use crate::vm;
use heapscope_core::aside;
use heapscope_core::detect::{self, Measured, Settings};
use heapscope_core::growth::{self, Floor, History, Inspection, Shape};
use magnus::{Error, Object, RArray, RModule, Ruby, function};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("codes", function!(codes, 0))?;
    native.define_singleton_method("diagnose", function!(diagnose_counts, 3))?;
    native.define_singleton_method("native_mismatch?", function!(detect::is_native_mismatch, 3))?;
    native.define_singleton_method("regression", function!(regression, 5))?;
    native.define_singleton_method("growing_collection", function!(growing_collection, 2))?;
    native.define_singleton_method("shapes", function!(shapes, 1))?;
    native.define_singleton_method("tool_patterns", function!(aside::tool_patterns, 0))?;
    native.define_singleton_method("call_cache_classes", function!(aside::call_cache_classes, 0))?;
    native.define_singleton_method("own_garbage", function!(|class: String| aside::own_garbage(&class), 1))
}

fn codes(ruby: &Ruby) -> Result<String, Error> {
    to_json(ruby, &detect::code::ALL)
}

/// For snapshots that Ruby has. Their profiles, oldest first, give the holders.
fn diagnose_counts(ruby: &Ruby, settings: String, counts: String, profiles: Option<RArray>) -> Result<String, Error> {
    let history = profiles.map(|profiles| profile::history(ruby, profiles)).transpose()?;
    diagnose(ruby, &settings, from_json(ruby, &counts)?, history.as_ref(), None)
}

#[derive(serde::Serialize)]
struct Answer {
    #[serde(flatten)]
    diagnosis: detect::Diagnosis,
    paths: Option<usize>,
    floor: Option<Floor>,
}

/// The finished result of any kind of run. The method's block is given names, and returns those that the user ignores.
pub(super) fn diagnose(
    ruby: &Ruby,
    settings: &str,
    counts: detect::Counts,
    history: Option<&History>,
    newest: Option<&Inspection>,
) -> Result<String, Error> {
    let settings: Settings = from_json(ruby, settings)?;
    let find = |history: &History| {
        vm::without_gvl(ruby, |cancel| growth::holders(history, settings.rule(history.len()), newest, cancel))
    };
    let measured = Measured { counts, holders: history.map(find).transpose()? };
    let ignored: Vec<String> = ruby.yield_value(measured.names())?;
    let diagnosis = measured.diagnose(&settings, &ignored.into_iter().collect());
    let floor = history.filter(|_| settings.live).map(Floor::of);
    to_json(ruby, &Answer { diagnosis, paths: history.map(History::path_count), floor })
}

fn regression(
    ruby: &Ruby,
    old_objects: f64,
    objects: f64,
    old_bytes: f64,
    bytes: f64,
    rise: f64,
) -> Result<String, Error> {
    to_json(ruby, &detect::regression(old_objects, objects, old_bytes, bytes, rise))
}

fn growing_collection(ruby: &Ruby, name: String, sizes: Vec<i64>) -> Result<String, Error> {
    to_json(ruby, &detect::growing_collection(&name, &sizes))
}

fn shapes(ruby: &Ruby, series: Vec<Vec<f64>>) -> Result<String, Error> {
    to_json(ruby, &series.into_iter().map(Shape::of).collect::<Vec<_>>())
}
