//! Objects that only the collector sees. Ruby tells an object of some events through its data type, with no hook.

use magnus::{Error, Ruby, rb_sys::protect};
use rb_sys::rb_data_type_t;
use std::ffi::CStr;
use std::{mem, ptr};

/// Makes an object that has no data, refers to nothing and lives for as long as the process. `describe` sets its
/// callbacks and flags. Call it at load, so that no measurement sees the object appear.
pub fn keep_hidden_object(
    _: &Ruby,
    name: &'static CStr,
    describe: impl FnOnce(&mut rb_data_type_t),
) -> Result<(), Error> {
    // SAFETY: all zeros is a data type with no name, no callbacks and no flags.
    let data_type: &'static mut rb_data_type_t = Box::leak(Box::new(unsafe { mem::zeroed() }));
    data_type.wrap_struct_name = name.as_ptr();
    describe(data_type);
    // SAFETY: the GVL is held and the type is never freed. Ruby skips an object whose data is null, but never reads it.
    protect(|| unsafe {
        let object = rb_sys::rb_data_typed_object_wrap(0, ptr::dangling_mut::<u64>().cast(), data_type);
        rb_sys::rb_gc_register_mark_object(object);
        object
    })
    .map(drop)
}
