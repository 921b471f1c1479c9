//! Reads a global or a constant without a warning, which would call the program's `Warning.warn`.

use magnus::rb_sys::{AsRawValue, FromRawValue, protect};
use magnus::{Error, RModule, Symbol, Value};
use rb_sys::{Qnil, VALUE};
use std::ffi::CString;

/// Globals that compute their value, with the names that the `English` library gives to those spelt in punctuation.
/// Reading one may consume `ARGV` or call `backtrace` on the application's exception.
const COMPUTED_GLOBALS: &[&str] = &[
    "$_",
    "$FILENAME",
    "$CHILD_STATUS",
    "$ERROR_INFO",
    "$ERROR_POSITION",
    "$IGNORECASE",
    "$LAST_MATCH_INFO",
    "$LAST_PAREN_MATCH",
    "$LAST_READ_LINE",
    "$MATCH",
    "$POSTMATCH",
    "$PREMATCH",
];

/// `None` unless it is a plain variable. The C API can look up only ASCII names.
pub fn global(name: &str) -> Result<Option<Value>, Error> {
    let is_word = name.as_bytes().get(1).is_some_and(|&first| first.is_ascii_alphabetic() || first == b'_');
    let is_plain = is_word && name.is_ascii() && !COMPUTED_GLOBALS.contains(&name);
    let Some(name) = CString::new(name).ok().filter(|_| is_plain) else { return Ok(None) };
    // SAFETY: the name is a C string that outlives the call.
    quietly(|| unsafe { rb_sys::rb_gv_get(name.as_ptr()) }).map(Some)
}

/// A module's own constant, even a private one. It must be defined and have no autoload, or Ruby code would run.
pub fn constant(module: Value, name: Symbol) -> Result<Option<Value>, Error> {
    if RModule::from_value(module).is_none() && magnus::RClass::from_value(module).is_none() {
        return Ok(None);
    }
    // SAFETY: it is a class or module, and `name` is a Symbol.
    quietly(|| unsafe { rb_sys::rb_const_get_at(module.as_raw(), rb_sys::rb_sym2id(name.as_raw())) }).map(Some)
}

fn quietly(read: impl FnOnce() -> VALUE) -> Result<Value, Error> {
    // SAFETY: this thread holds the GVL, and `$VERBOSE` lives as long as its Ractor. The result is a Ruby value.
    unsafe {
        let verbose = rb_sys::rb_ruby_verbose_ptr();
        let before = verbose.replace(Qnil as VALUE);
        let value = protect(read);
        verbose.write(before);
        Ok(Value::from_raw(value?))
    }
}
