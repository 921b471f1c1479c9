//! Tells native tables that hold addresses when the collector has moved objects.
//!
//! Ruby says so only to objects, through their data type. So one hidden object, which refers to nothing, lives for as
//! long as the process and passes the news on.

use crate::vm::base::hidden::keep_hidden_object;
use magnus::{Error, Ruby};
use rb_sys::VALUE;
use std::ffi::c_void;
use std::panic::catch_unwind;
use std::sync::{Mutex, PoisonError, Weak};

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

pub fn watch_compaction(ruby: &Ruby) -> Result<(), Error> {
    keep_hidden_object(ruby, c"heapscope/compaction", |data_type| {
        data_type.function.dcompact = Some(tell_followers);
        data_type.flags = rb_sys::rbimpl_typeddata_flags::RUBY_TYPED_WB_PROTECTED as VALUE;
    })
}

unsafe extern "C" fn tell_followers(_: *mut c_void) {
    for follower in FOLLOWERS.lock().unwrap_or_else(PoisonError::into_inner).iter() {
        // A follower that panics poisons its own lock, and reports that as a lost table.
        drop(catch_unwind(std::panic::AssertUnwindSafe(|| follower.upgrade().inspect(|it| it.objects_moved()))));
    }
}
