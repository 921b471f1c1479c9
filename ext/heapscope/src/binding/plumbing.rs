//! The module functions of `Native` that stand for Ruby's libraries, which cannot be loaded once `Object` is frozen.

use crate::vm::{self, with_bytes};
use magnus::{Error, Object, RModule, RString, Ruby};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("sha256", function!(sha256, 1))?;
    native.define_singleton_method("host_name", function!(vm::host_name, 0))
}

fn sha256(ruby: &Ruby, text: RString) -> RString {
    ruby.str_from_slice(&with_bytes(text, hmac_sha256::Hash::hash))
}
