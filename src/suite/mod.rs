//! Finds the leaks of a test suite.
//!
//! A suite's files differ, so its heap has no trend to judge. But each object knows the example that made it. What is
//! loaded or memoised comes from one example, or from the first few. A leak gains from example after example.

mod feeding;
mod roster;
mod verdict;
mod watch;

pub(crate) use feeding::{Feeding, Judgement};
pub use roster::{Roster, Stretch};
pub use verdict::{Observation, Verdict};
pub use watch::Watch;

use crate::heap::{NodeId, SiteId};

/// An object that was made while the suite ran, and is still held.
#[derive(Clone, Copy)]
pub struct Birth {
    pub node: NodeId,
    pub site: SiteId,
    pub stretch: Stretch,
}
