//! The module functions of `Native` that the reader of bounds needs.

use crate::vm;
use magnus::{Error, Object, RModule};

pub fn define(native: RModule) -> Result<(), Error> {
    native.define_singleton_method("global", function!(|name: String| vm::global(&name), 1))?;
    native.define_singleton_method("grown_collections", function!(vm::grown_collections, 1))?;
    native.define_singleton_method("add_own_objects", function!(vm::add_own_objects, 1))?;
    native.define_singleton_method("links_to", function!(vm::links_to, 1))?;
    native.define_singleton_method("constant", function!(vm::constant, 2))
}
