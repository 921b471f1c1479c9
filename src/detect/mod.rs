//! Turns what was measured into findings, with one detector for each code.

pub(crate) mod advice;
mod allocator;
mod baseline;
mod bounds;
mod classes;
pub mod code;
mod counts;
mod diagnosis;
mod doubt;
mod evidence;
mod filter;
mod finding;
pub(crate) mod holders;
mod inventory;
mod lineup;
mod native;
mod old_code;
mod program;
mod resources;
mod snapshots;
#[cfg(test)]
mod tests;
mod totals;
mod work;

pub use allocator::{allocator_advice, is_retaining};
pub use baseline::regression;
pub use classes::Suspect;
pub use counts::{Counts, Reading};
pub use diagnosis::{Diagnosis, Measured, suspect};
use evidence::Evidence;
pub(crate) use filter::Filter;
pub use finding::Finding;
pub use holders::growing_collection;
pub use inventory::Observation;
pub use lineup::ClassSeries;
pub use native::{NativeLeak, Suspicion, is_native_mismatch, suspected_rate};
pub use old_code::Reloads;
pub use program::{Program, Settings};
pub use snapshots::{Difference, Snapshot};
pub use work::Work;
