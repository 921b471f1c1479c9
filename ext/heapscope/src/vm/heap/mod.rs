//! Reads the Ruby heap: a census of every page, and the graph of what the roots reach. See `docs/vm.md`.
//! It may use `process` and `base`.

mod attributes;
mod call_frame;
mod caps;
mod capture;
mod census;
mod classes;
mod collections;
mod contents;
mod dropped;
mod edges;
mod fibers;
mod files;
mod finalizers;
#[cfg(target_os = "linux")]
mod forked;
mod gc_stat;
mod hook_hazard;
mod layout;
mod line_source;
mod literals;
mod machine_stack;
mod members;
mod memo;
mod modules;
mod named;
mod object;
mod originals;
mod owners;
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
mod stack_note;
mod threads;
mod walk;
mod weigh;

pub(super) use call_frame::CallFrame;
pub use caps::Caps;
pub use capture::{capture, capture_beside, capture_then};
pub use census::{Census, census};
pub(super) use classes::{Novelty, new_object_class, novelty, slot_size};
pub use collections::{add_own_objects, grown_collections, links_to};
pub use contents::{capture_with_hashes, capture_with_strings, last_keys};
pub(super) use dropped::Dropped;
#[cfg(target_os = "linux")]
pub use forked::capture_forked;
pub(super) use gc_stat::{collect, is_collecting, is_own_collection};
pub use gc_stat::{full_gc, gc_millis, gc_stat, just_collected, scrub_stack};
pub(super) use hook_hazard::LOW_STACK;
pub use hook_hazard::hook_hazard;
pub(super) use layout::{running_context, running_fiber};
pub(super) use line_source::{LineLookup, LineSource};
pub use named::{constant, global};
pub(super) use object::{SLOT_WORDS, id_name};
pub(super) use owners::{capture_owners, require_alone};
pub(super) use pause::Pause;
pub use prepare::CaptureRequest;
pub(super) use ractors::{is_only_ractor, is_ractor_class, ractor_count};
pub(super) use stack_note::{Epoch, StackNote};
pub use walk::Capture;
pub use weigh::memory;

/// Saves the methods and checks the private layouts that a capture relies on. Call it once, as the extension loads.
pub fn init_capture(ruby: &magnus::Ruby) -> Result<(), magnus::Error> {
    originals::save(ruby)?;
    if crate::vm::base::modular_gc::gc_refusal().is_none() {
        layout::check(ruby);
    }
    Ok(())
}
