//! The analysis behind the heapscope gem. It knows Ruby's object model, and nothing of the Ruby VM.

#![forbid(unsafe_code)]

pub mod aside;
mod cancel;
pub mod detect;
mod error;
pub mod format;
pub mod growth;
pub mod heap;
mod id;
mod memory;
pub mod native;
mod parallel;
pub mod peak;
mod site;
mod stride;
pub mod suite;
pub mod timeline;
pub mod trace;
pub mod words;

pub use cancel::Cancel;
pub use error::{Error, Result};
pub use memory::{TryPush, check_memory, set_memory_scarce, try_collect, try_copy, try_filled};
pub use parallel::{in_parallel, most_helpers, side_by_side, start_threads_within, with_helpers};
pub use stride::Stride;
