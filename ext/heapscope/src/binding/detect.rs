//! The module functions of `Native` that lead to the detectors.

use super::{from_json, to_json};
use heapscope_core::detect;
use heapscope_core::growth::{Rule, Shape};
use magnus::{Error, Object, RModule, Ruby, function};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("codes", function!(codes, 0))?;
    native.define_singleton_method("diagnose", function!(diagnose, 1))?;
    native.define_singleton_method("native_mismatch?", function!(detect::is_native_mismatch, 3))?;
    native.define_singleton_method("shapes", function!(shapes, 1))?;
    native.define_singleton_method("trend?", function!(has_trend, 2))
}

fn codes(ruby: &Ruby) -> Result<String, Error> {
    to_json(ruby, &detect::code::ALL)
}

fn diagnose(ruby: &Ruby, evidence: String) -> Result<String, Error> {
    to_json(ruby, &detect::diagnose(&from_json(ruby, &evidence)?))
}

fn shapes(ruby: &Ruby, series: Vec<Vec<f64>>) -> Result<String, Error> {
    to_json(ruby, &series.into_iter().map(Shape::of).collect::<Vec<_>>())
}

fn has_trend(samples: usize, min_cycles: usize) -> bool {
    Rule::for_run(samples, min_cycles) != Rule::Once
}
