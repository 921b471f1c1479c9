//! Every unsafe call and every difference between Ruby versions, behind safe functions.
//!
//! Each room uses only those before it: `base`, `process`, `heap`, `alloc`, `malloc`, `requests`.

mod alloc;
mod base;
mod heap;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod malloc;
#[cfg(not(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64"))))]
#[path = "malloc/elsewhere.rs"]
mod malloc;
mod process;
mod requests;

pub use alloc::compaction::watch_compaction;
pub use alloc::flight::Flight;
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use alloc::overflow_guard::withdraw as withdraw_overflow_guard;
pub use alloc::sampling_window::{RecordedLines, SamplingWindow};
pub use alloc::site_recorder::SiteRecorder;
pub use base::ensure::yield_ensuring;
pub use base::errors::{core_error, error, gem_module, keep_gem_module};
pub use base::gvl::{once_without_gvl, without_gvl};
pub use base::gvl_cell::GvlCell;
pub use base::headroom::{require_room, start_thread};
pub use base::modular_gc::{gc_refusal, identify_gc, require_default_gc};
pub use base::text::{with_bytes, with_name};
#[cfg(target_os = "linux")]
pub use heap::capture_forked;
pub use heap::{Caps, CaptureRequest, Census, capture, capture_beside, capture_then, census, init_capture, memory};
pub use heap::{add_own_objects, constant, global, grown_collections, links_to};
pub use heap::{capture_with_hashes, capture_with_strings, last_keys};
pub use heap::{full_gc, gc_millis, gc_stat, hook_hazard, just_collected, scrub_stack};
pub use malloc::{MallocSampler, PeakSampler};
#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
pub use process::attach;
#[cfg(target_os = "linux")]
pub use process::copy::bytes_for_a_copy;
pub use process::descriptor::Descriptor;
pub use process::memory::jit_records::find as find_jit_records;
pub use process::memory::{Trial, allocator_kind, overview, resources};
pub use process::os::{host_name, loaded_features, pages, rss_bytes, touched_here, unix_time};
pub use process::peer::{Job, Peer};
pub use requests::timeline::{Output as TimelineOutput, Timeline};
pub use requests::{in_flight, trace};
