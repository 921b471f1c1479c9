//! Turns what was measured into findings, with one detector for each code.

mod baseline;
mod classes;
pub mod code;
mod counts;
mod diagnosis;
mod evidence;
mod finding;
mod holders;
mod inventory;
mod native;
#[cfg(test)]
mod tests;
mod totals;

pub use baseline::regression;
pub use classes::Suspect;
pub use counts::{ClassSeries, Counts, Reading};
pub use diagnosis::{Diagnosis, Measured, Settings};
use evidence::Evidence;
pub use finding::Finding;
pub use holders::growing_collection;
pub use inventory::Observation;
pub use native::is_native_mismatch;
