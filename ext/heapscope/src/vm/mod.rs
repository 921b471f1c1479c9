//! Every unsafe call and every difference between Ruby versions, behind safe functions.

mod allocator;
mod cell;
mod compaction;
mod cushion;
mod descriptor;
mod ensure;
mod errors;
pub mod flights;
#[cfg(target_os = "linux")]
mod fork;
mod frames;
mod gc_stat;
mod gvl;
mod headroom;
mod heap;
mod hook;
mod lent;
mod lot;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod malloc;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "malloc/elsewhere.rs"]
mod malloc;
mod mapping;
mod memory;
mod modular_gc;
mod notes;
mod peer;
mod process;
#[cfg(target_os = "linux")]
mod process_copy;
mod register;
mod signals;
mod site_table;
mod sites;
mod tether;
mod text;
mod timeline;
pub mod trace;
mod window;

pub use cell::GvlCell;
pub use compaction::watch_compaction;
pub use descriptor::Descriptor;
pub use ensure::yield_ensuring;
pub use errors::{core_error, error};
#[cfg(target_os = "linux")]
pub use fork::capture_forked;
pub use gc_stat::{full_gc, gc_millis, gc_stat, just_collected, scrub_stack};
pub use gvl::{once_without_gvl, without_gvl};
pub use headroom::require_room;
pub use heap::{Caps, CaptureRequest, Census, capture, capture_then, census, init_capture, memory};
pub use heap::{capture_with_hashes, capture_with_strings, last_keys};
pub use hook::hook_hazard;
pub use malloc::{MallocSampler, PeakSampler};
pub use memory::{Trial, overview, resources};
pub use modular_gc::{gc_refusal, identify_gc, require_default_gc};
pub use peer::{Job, Peer};
pub use process::{host_name, loaded_features, pages, rss_bytes, unix_time};
#[cfg(target_os = "linux")]
pub use process_copy::bytes_for_a_copy;
pub use sites::SiteRecorder;
pub use text::{with_bytes, with_name};
pub use timeline::{Output as TimelineOutput, Timeline};
pub use window::{Findings, Window};
