//! Reads a String's or Symbol's text without making a Ruby object.

use magnus::Value;
use magnus::rb_sys::AsRawValue;
use rb_sys::VALUE;

/// `work` must not run Ruby code. Bytes that are not UTF-8 become U+FFFD, and any other object is the empty name.
pub fn with_name<T>(value: Value, work: impl FnOnce(&str) -> T) -> T {
    with_bytes(value, |bytes| work(&String::from_utf8_lossy(bytes)))
}

/// Like [`with_name`], with the bytes as they are.
pub fn with_bytes<T>(value: impl AsRawValue, work: impl FnOnce(&[u8]) -> T) -> T {
    // SAFETY: a value exists only on a Ruby thread with the GVL, and `work` does not use the bytes past a Ruby call.
    work(unsafe { name_bytes(value.as_raw()) }.unwrap_or_default())
}

/// The bytes of a String or Symbol, good until Ruby next runs. `None` for anything else.
///
/// # Safety
/// The calling thread holds the GVL, and `value` is live.
pub unsafe fn name_bytes<'a>(value: VALUE) -> Option<&'a [u8]> {
    // SAFETY: a Symbol keeps its String, and the value is read as a String only if it is one.
    unsafe {
        let string = if rb_sys::RB_TYPE(value) == rb_sys::ruby_value_type::RUBY_T_SYMBOL {
            rb_sys::rb_sym2str(value)
        } else {
            value
        };
        (rb_sys::RB_TYPE(string) == rb_sys::ruby_value_type::RUBY_T_STRING).then(|| {
            std::slice::from_raw_parts(rb_sys::RSTRING_PTR(string).cast(), rb_sys::RSTRING_LEN(string) as usize)
        })
    }
}
