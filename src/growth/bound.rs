//! A bound that the code puts on a holder.

pub use crate::heap::LimitUnit;
use serde::Serialize;

/// A place in the code that keeps a holder from growing without end.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Bound {
    /// `file:line`, as reports show it.
    pub site: String,
    /// In `unit`.
    pub limit: Option<u64>,
    pub unit: Option<LimitUnit>,
    /// What the holder will retain at its limit.
    pub full_bytes: Option<u64>,
    #[serde(skip)]
    pub standing: Standing,
    /// It acts by the clock or from another thread, so more time shows it, and more work does not.
    #[serde(skip)]
    pub needs_time: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// The code enforces it, and the holder has not passed it.
    Within,
    /// The holder is clearly past it, so the eviction does not work.
    Passed,
    /// The code may empty the holder, but does not show when.
    Unproven,
}
