//! Counts each request's pages and allocations, whatever else runs at the time. See `docs/vm.md`.

mod active;
mod burst;
mod collections;
mod counts;
mod fiber_id;
mod fibers;
mod lifecycle;
mod polling;
mod sampling;
mod strand;
mod thread_events;
mod threads;
mod tracer;
mod vm_counter;
mod worker;

pub use collections::watch_collections;
pub use fibers::{open_request, set_open_request};
pub use lifecycle::{Ended, Followed, at_boundary, begin, configure, end, enter, leave, review, with_current};
pub use threads::join;
pub use vm_counter::{count_by_vm, note_loader};
