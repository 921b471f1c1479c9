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

    pub(super) fn borrowed(&self) -> Line<&str> {
        let (site, app_site, class) = self.key();
        Line { site, app_site, class, weight: self.weight, bytes: self.bytes }
    }

    /// Most lines differ in the length of some name, which is told without reading it.
    pub(super) fn has_key(&self, key: (&str, Option<&str>, &str)) -> bool {
        let lengths =
            |(site, app_site, class): (&str, Option<&str>, &str)| (site.len(), app_site.map(str::len), class.len());
        lengths(self.key()) == lengths(key) && self.key() == key
    }

    pub(super) fn add(&mut self, (weight, bytes): (u64, u64)) {
        (self.weight, self.bytes) = (self.weight.saturating_add(weight), self.bytes.saturating_add(bytes));
    }

    pub(super) fn heft(&self) -> u64 {
        self.weight.saturating_mul(OBJECT_BYTES).max(self.bytes)
    }

    pub(super) fn is_other(&self) -> bool {
        &*self.site == OTHER
    }
}
