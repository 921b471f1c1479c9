//! What the detectors ask of Ruby.

use crate::growth::Place;
use crate::heap::{Reading, VariableUse};

/// What only Ruby can answer. It knows nothing of the program if the samples came from another process.
pub trait Program {
    /// Whether the user ignores this class name or path.
    fn ignores(&self, name: &str) -> bool;
    /// Whether one of the default patterns matches it, and those are on.
    fn is_noise(&self, name: &str) -> bool;
    /// What the code says of the collections at a place, whose entries were made in `files`.
    fn readings(&self, place: &Place, files: &[&str]) -> Vec<Reading>;
    /// How the code uses the largest of them.
    fn variable_use(&self, _place: &Place, _files: &[&str]) -> Option<VariableUse> {
        None
    }
    /// Whether a `file:line` is heapscope's own.
    fn is_own(&self, _site: &str) -> bool {
        false
    }
    /// Whether the open transactions are a test's.
    fn is_in_fixture(&self) -> bool;
    /// The library that defines a constant, or "" for the app.
    fn library_of(&self, constant: &str) -> Option<String>;
    /// A `file:line` as reports show it.
    fn shorten(&self, site: &str) -> String;
}
