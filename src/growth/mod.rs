//! Finds what grows across several heaps of one process: profiles, then trends, then regions, then holders.

pub(crate) mod batch;
mod bound;
mod cause;
pub(crate) mod describe;
pub(crate) mod find;
mod floor;
pub(crate) mod history;
mod holder;
mod inspection;
mod keyed;
mod loading;
pub(crate) mod makers;
pub(crate) mod noise;
mod pattern;
mod place;
mod profile;
pub(crate) mod region;
mod rule;
mod search;
pub(crate) mod series;
mod spread;
#[cfg(test)]
mod tests;
mod totals;
mod trend;

pub use bound::{Bound, LimitUnit, Standing};
pub use floor::Floor;
pub use history::History;
pub use holder::{ClassGrowth, Holder, Owner, SiteShare, SourceShare, Store, Traits, Unit};
pub use inspection::Inspection;
pub use keyed::{has_keys, hashes_of};
pub use pattern::{Pattern, Shape};
pub use place::{Link, Place, PlaceStep};
pub use profile::Profile;
pub use rule::{Rule, Stage};
pub use search::{Growth, search};
pub use trend::Trend;
pub(crate) use trend::keeps_growing;
