//! Tells native tables that hold addresses when the collector has moved objects.
//!
//! Ruby says so only to objects, through their data type. So one hidden object, which refers to nothing, lives for as
//! long as the process and passes the news on.

use magnus::{Error, Ruby, rb_sys::protect};
use rb_sys::{VALUE, rb_data_type_t};
use std::ffi::c_void;
use std::panic::catch_unwind;
use std::sync::{Mutex, PoisonError, Weak};
use std::{mem, ptr};

pub trait Follower: Send + Sync {
    /// Runs inside the collector, at the one time when `rb_gc_location` gives a live object's new address.
    fn objects_moved(&self);
}

/// Locked only with the GVL held, and never across a call into Ruby.
static FOLLOWERS: Mutex<Vec<Weak<dyn Follower>>> = Mutex::new(Vec::new());

/// Tells `follower` of each compaction until it is dropped.
pub fn follow(_: &Ruby, follower: Weak<dyn Follower>) {
    let mut followers = FOLLOWERS.lock().unwrap_or_else(PoisonError::into_inner);
    followers.retain(|known| known.strong_count() > 0);
    followers.push(follower);
}

/// Makes the hidden object. That happens at load, so that no measurement sees it appear.
pub fn watch_compaction(_: &Ruby) -> Result<(), Error> {
    // SAFETY: all zeros is a data type with no name, no callbacks and no flags.
    let data_type: &'static mut rb_data_type_t = Box::leak(Box::new(unsafe { mem::zeroed() }));
    data_type.wrap_struct_name = c"heapscope/compaction".as_ptr();
    data_type.function.dcompact = Some(tell_followers);
    data_type.flags = rb_sys::rbimpl_typeddata_flags::RUBY_TYPED_WB_PROTECTED as VALUE;
    // SAFETY: the GVL is held and the type is never freed. Ruby skips an object whose data is null, but never reads it.
    protect(|| unsafe {
        let object = rb_sys::rb_data_typed_object_wrap(0, ptr::dangling_mut::<u64>().cast(), data_type);
        rb_sys::rb_gc_register_mark_object(object);
        object
    })?;
    Ok(())
}

unsafe extern "C" fn tell_followers(_: *mut c_void) {
    for follower in FOLLOWERS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        // A follower that panics poisons its own lock, and reports that as a lost table.
        drop(catch_unwind(std::panic::AssertUnwindSafe(|| follower.upgrade().inspect(|it| it.objects_moved()))));
    }
}
