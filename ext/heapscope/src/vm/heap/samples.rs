//! Makes the known names and objects that private layouts are checked against.

use super::object::Object;
use super::pause::Pause;
use magnus::Ruby;
use magnus::rb_sys::AsRawValue;
use rb_sys::ID;
use std::ffi::CStr;

pub fn intern(name: &CStr) -> ID {
    // SAFETY: the name is a C string, and checks run with the GVL.
    unsafe { rb_sys::rb_intern(name.as_ptr()) }
}

/// Evaluates a sample for a check, and then holds it still. `None` if it raises.
pub fn sample(ruby: &Ruby, code: &str) -> Option<(Object, Pause)> {
    let value = ruby.eval::<magnus::Value>(code).ok()?;
    let pause = Pause::begin(ruby);
    // SAFETY: the value was on the stack until the GC was off.
    Some((unsafe { Object::new(value.as_raw()) }?, pause))
}
