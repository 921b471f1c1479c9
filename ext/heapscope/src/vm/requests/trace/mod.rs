//! Counts each request's pages, and each traced one's allocations, whatever else runs at the time. See `docs/vm.md`.

mod active;
mod collections;
mod fiber_id;
mod fibers;
mod polling;
mod sampling;
mod strand;
mod threads;
mod tracer;
mod worker;

pub use collections::watch_collections;
pub use fibers::{open_request, set_open_request};
pub use threads::join;
pub use tracer::{Ended, Followed, begin, configure, end, enter, leave, review, with_current};
