//! Turns what was measured into findings, with one detector for each code.

pub(crate) mod advice;
mod allocator;
mod baseline;
mod bounds;
mod cause;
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
mod outlook;
mod program;
mod resources;
mod settings;
mod snapshots;
#[cfg(test)]
mod tests;
mod totals;
mod variable;

pub use allocator::{allocator_advice, is_retaining};
pub use baseline::regression;
pub use classes::Suspect;
pub use counts::{Counts, Reading};
pub use diagnosis::{Diagnosis, Measured};
use evidence::Evidence;
pub(crate) use filter::Filter;
pub use finding::Finding;
pub use holders::growing_collection;
pub use inventory::Observation;
pub use lineup::ClassSeries;
pub use native::{NativeLeak, Suspicion, is_native_mismatch, suspected_rate};
pub use old_code::Reloads;
pub use outlook::Outlook;
pub use program::Program;
pub use settings::Settings;
pub use snapshots::{Difference, Snapshot};
