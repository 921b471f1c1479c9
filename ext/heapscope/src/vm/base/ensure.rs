//! Ruby's `ensure`, from Rust.

use magnus::rb_sys::FromRawValue;
use magnus::{Ruby, Value};
use rb_sys::{Qnil, VALUE};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Yields to the method's block, and calls `after` however that ends. An exception or `throw` goes on untouched, where
/// catching and raising it again could give it a new cause.
///
/// It leaves by `longjmp` then, so the caller's frames must hold nothing that needs dropping.
pub fn yield_ensuring(_: &Ruby, after: &dyn Fn()) -> Value {
    unsafe extern "C" fn body(_: VALUE) -> VALUE {
        // SAFETY: this thread holds the GVL. Without a block it raises LocalJumpError.
        unsafe { rb_sys::rb_yield_values2(0, std::ptr::null()) }
    }
    unsafe extern "C" fn finish(after: VALUE) -> VALUE {
        // SAFETY: it points into `yield_ensuring`'s frame, which `rb_ensure` does not leave until this returns.
        let after = unsafe { *(after as *const &dyn Fn()) };
        // A panic must not cross into the VM, nor take the place of the block's own outcome.
        let _ = catch_unwind(AssertUnwindSafe(after));
        Qnil as VALUE
    }
    // SAFETY: this thread holds the GVL, and the result is the block's value.
    unsafe { Value::from_raw(rb_sys::rb_ensure(Some(body), 0, Some(finish), &raw const after as VALUE)) }
}
