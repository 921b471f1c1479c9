//! The module functions of `Native` that Ruby lacks, or has in libraries that cannot load once `Object` is frozen.

use crate::vm::{self, with_bytes};
use magnus::{Error, Object, RModule, RString, Ruby, Thread};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("sha256", function!(sha256, 1))?;
    native.define_singleton_method("interrupted?", function!(|thread: Thread| thread.interrupted(), 1))?;
    native.define_singleton_method("host_name", function!(vm::host_name, 0))
}

fn sha256(ruby: &Ruby, text: RString) -> RString {
    ruby.str_from_slice(&with_bytes(text, hmac_sha256::Hash::hash))
}
