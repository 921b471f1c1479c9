//! The allocation hook, and what it records: which objects are sampled, and the site of each.
//! It may use `heap`, `process` and `base`.

mod address_map;
pub mod compaction;
mod example_tracker;
pub mod flight;
pub mod frames;
pub mod hook;
pub mod jit;
mod object_sampler;
pub mod overflow_guard;
mod policy;
mod sample_tag;
pub mod sampling_window;
pub mod site_recorder;
pub mod site_resolver;
mod site_table;
