//! The module functions of `Native` that lead to the detectors.

use super::to_json;
use heapscope_core::detect;
use magnus::{Error, Object, RModule, Ruby, function};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("codes", function!(codes, 0))
}

fn codes(ruby: &Ruby) -> Result<String, Error> {
    to_json(ruby, &detect::code::ALL)
}
