//! The most memory that a block of code had in use, what held it, and how it went over time.

mod curve;
mod holders;
mod needed;
mod schedule;
mod sighting;
mod steady;
#[cfg(test)]
mod tests;

pub use curve::Curve;
pub use holders::Holder;
pub use needed::Needed;
pub use schedule::{Moment, Schedule, Step};
pub use sighting::{Account, Ending, Fate, Line, Sighting, WRAPPER_WEIGHT, account};
pub use steady::{Growth, Spans};

use crate::native::Memory;
use crate::site::Site;
use serde::Serialize;

#[derive(Debug, Serialize)]
pub struct Peak {
    pub bytes: u64,
    pub seconds: f64,
    pub holders: Vec<Holder>,
    /// They add up to `bytes`.
    pub lines: Vec<Line<Site>>,
    /// The memory in use when the heap was walked for the holders, if it was.
    pub walked_at: Option<u64>,
    /// A GC came between the top and that walk, and may have freed what a variable held.
    pub is_blind: bool,
    /// Why the last walk failed, as a clause.
    pub walk_lost: Option<&'static str>,
    /// The most in use in each of some equal spans of the time.
    pub curve: Vec<u64>,
    /// Why Ruby's slots are missing or incomplete, as a clause.
    pub slots_lost: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub program: Option<Program>,
}

/// What the peak of a whole program has besides.
#[derive(Debug, Serialize)]
pub struct Program {
    /// The parts of RSS when the holders were read.
    pub memory: Option<Memory>,
    /// Each file, and the bytes of the peak that were made as it was loaded.
    pub loads: Vec<(String, u64)>,
    pub growth: Vec<Growth<Site>>,
}

impl Peak {
    /// The bytes between samples: few enough for an error of a few percent, in a table that stays small.
    pub fn gap(peak: u64) -> usize {
        (peak / 512).clamp(4096, (peak / 8192).max(65_536)) as usize
    }

    /// A whole program pays for samples through its boot and for all of its life, so it makes do with a thousand.
    pub fn gap_of_program(peak: u64) -> usize {
        (peak / 1024).max(32_768) as usize
    }
}
