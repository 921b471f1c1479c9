//! Every unsafe call and every difference between Ruby versions, behind safe functions.

mod allocator;
mod errors;
mod gc_stat;
mod gvl;
mod process;

pub use errors::{core_error, error};
pub use gc_stat::{full_gc, gc_stat, just_collected};
pub use gvl::without_gvl;
pub use process::rss_bytes;
