//! The private module `HeapScope::Native`, with one file for each class in it.
//!
//! Results cross to Ruby as JSON text, so no Ruby object is made until the caller asks for one.

use magnus::{Error, Module, Ruby};

pub fn define(ruby: &Ruby) -> Result<(), Error> {
    let _native = ruby.define_module("HeapScope")?.define_module("Native")?;
    Ok(())
}
