//! Counts each traced request's allocations, whatever else runs at the time. See `docs/vm.md`.

mod active;
mod fiber_id;
mod fibers;
mod polling;
mod sampling;
mod tracer;

pub use fibers::{OpenRequest, open_request, set_open_request};
pub use tracer::{OpenTrace, begin, configure, end, review, with_current};
