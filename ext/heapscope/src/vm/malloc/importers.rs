//! Tells whether any other library calls one of Ruby's functions.

use super::loaded::each_loaded;
use super::loader_lock;
use std::ffi::CStr;

/// True if a library other than Ruby and heapscope imports it, or if that cannot be told.
pub fn may_have_importer(name: &CStr) -> bool {
    if !loader_lock::can_be_had() {
        return true;
    }
    let known = [may_have_importer as *const (), rb_sys::rb_profile_frames as *const ()];
    let mut has_one = false;
    each_loaded(|loaded| {
        if !known.iter().any(|&function| loaded.has_code_at(function as usize)) {
            let slots = loaded.slots();
            has_one |= slots.iter().any(|slot| slots.symbol(slot) == Some(name));
        }
    });
    has_one
}
