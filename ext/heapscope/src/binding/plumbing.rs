//! Small module functions of `Native`: the core's number formats, and what Ruby lacks or has only in libraries that
//! cannot load once `Object` is frozen.

use crate::vm::{self, with_bytes};
use heapscope_core::words;
use magnus::{Error, Object, RModule, RString, Ruby, Thread};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("sha256", function!(sha256, 1))?;
    native.define_singleton_method("interrupted?", function!(|thread: Thread| thread.interrupted(), 1))?;
    native.define_singleton_method("count_text", function!(words::count, 1))?;
    native.define_singleton_method("bytes_text", function!(words::bytes, 1))?;
    native.define_singleton_method("host_name", function!(vm::host_name, 0))
}

fn sha256(ruby: &Ruby, text: RString) -> RString {
    ruby.str_from_slice(&with_bytes(text, hmac_sha256::Hash::hash))
}
