use super::names::{Name, OTHER, Text};
use serde::Deserialize;

/// The smallest slot, by which objects are set against bytes.
pub(super) const OBJECT_BYTES: u64 = 40;

/// Sampled allocations of one class at one line.
#[derive(Clone, Debug, PartialEq, Deserialize)]
pub struct Line<N = Name> {
    /// The `file:line` that allocated.
    pub site: N,
    /// The nearest `file:line` in the app's own code, if that is another.
    #[serde(default)]
    pub app_site: Option<N>,
    pub class: N,
    /// The number of allocations that the samples stand for.
    pub weight: u64,
    #[serde(default)]
    pub bytes: u64,
}

impl<N: Text> Line<N> {
    pub(super) fn key(&self) -> (&str, Option<&str>, &str) {
        (&self.site, self.app_site.as_deref(), &self.class)
    }

    pub(super) fn heft(&self) -> u64 {
        self.weight.saturating_mul(OBJECT_BYTES).max(self.bytes)
    }

    pub(super) fn is_other(&self) -> bool {
        &*self.site == OTHER
    }
}
