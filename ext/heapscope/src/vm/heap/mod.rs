//! Reads the Ruby heap: a census of every page, and the graph of what the roots reach. See `docs/vm.md`.

mod attributes;
mod caps;
mod capture;
mod census;
mod classes;
mod contents;
mod edges;
mod fibers;
mod files;
mod finalizers;
mod layout;
mod members;
mod memo;
mod modules;
mod object;
mod originals;
mod pages;
mod pause;
mod positions;
mod prefetch;
mod prepare;
mod probe;
mod ractor_count;
mod ractors;
mod reader;
mod references;
mod roots;
mod samples;
mod scopes;
mod slots;
mod threads;
mod walk;
mod weigh;

pub use caps::Caps;
pub use capture::{capture, capture_then};
pub use census::{Census, census};
pub(super) use classes::{Novelty, new_object_class, novelty, slot_size};
pub use contents::{capture_with_hashes, capture_with_strings, last_keys};
pub(super) use layout::running_fiber;
pub(super) use object::SLOT_WORDS;
pub use prepare::CaptureRequest;
pub(super) use ractors::{is_ractor_class, is_ractor_starting, ractor_count};
pub use walk::Capture;
pub use weigh::memory;
#[cfg(target_os = "linux")]
pub(super) use {pause::Pause, prepare::Prepared, walk::stream, weigh::weigh};

/// Saves the methods and checks the private layouts that a capture relies on. Call it once, as the extension loads.
pub fn init_capture(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    originals::save(ruby)?;
    if super::gc_refusal().is_none() {
        layout::check(ruby);
    }
    Ok(())
}
