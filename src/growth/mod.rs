//! Finds what grows across several heaps of one process: profiles, then trends, then regions, then holders.

mod cause;
mod describe;
mod floor;
mod history;
mod holder;
mod inspection;
mod pattern;
mod profile;
mod region;
mod search;
#[cfg(test)]
mod tests;
mod totals;
mod trend;

pub use floor::Floor;
pub use history::History;
pub use holder::{ClassGrowth, Holder, SiteShare, Traits, Unit};
pub use inspection::Inspection;
pub use pattern::{Pattern, Shape};
pub use profile::Profile;
pub use search::holders;
pub(crate) use trend::rise;
pub use trend::{Rule, Trend};
