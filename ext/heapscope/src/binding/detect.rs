//! The module functions of `Native` that lead to the detectors.

use super::{from_json, to_json};
use heapscope_core::detect;
use heapscope_core::growth::{Rule, Shape};
use magnus::{Error, Object, RModule, Ruby, function};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("codes", function!(codes, 0))?;
    native.define_singleton_method("diagnose", function!(diagnose, 1))?;
    native.define_singleton_method("native_mismatch?", function!(detect::is_native_mismatch, 3))?;
    native.define_singleton_method("regression", function!(regression, 5))?;
    native.define_singleton_method("growing_collection", function!(growing_collection, 2))?;
    native.define_singleton_method("shapes", function!(shapes, 1))?;
    native.define_singleton_method("trend?", function!(has_trend, 2))
}

fn codes(ruby: &Ruby) -> Result<String, Error> {
    to_json(ruby, &detect::code::ALL)
}

fn diagnose(ruby: &Ruby, evidence: String) -> Result<String, Error> {
    to_json(ruby, &detect::diagnose(&from_json(ruby, &evidence)?))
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

fn has_trend(samples: usize, min_cycles: usize) -> bool {
    Rule::for_run(samples, min_cycles) != Rule::Once
}
