//! Finds the leaks of a test suite.
//!
//! A suite's files differ, so its heap has no trend to judge. But each object knows the example that made it. What is
//! loaded or memoised comes from one example, or from the first few. A leak gains from example after example.

mod birth;
mod feeding;
mod finding;
mod holders;
mod keeper;
mod roster;
mod survivors;
mod verdict;
mod watch;

pub use birth::Birth;
use feeding::{Feeding, Judgement};
pub use roster::{ExampleId, Roster};
pub use verdict::{Observation, Verdict};
pub use watch::Watch;
