//! What the detectors ask of Ruby.

/// What only Ruby can answer. It knows nothing of the program if the samples came from another process.
pub trait Program {
    /// Whether the user ignores this class name or path.
    fn ignores(&self, name: &str) -> bool;
    /// Whether one of the default patterns matches it, and those are on.
    fn is_noise(&self, name: &str) -> bool;
    /// A variable or method of the class's instance that has about this many entries.
    fn bound(&self, class: &str, reader: &str, entries: f64) -> Option<f64>;
    /// Whether the open transactions are a test's.
    fn is_in_fixture(&self) -> bool;
    /// The library that defines a constant, or "" for the app.
    fn library_of(&self, constant: &str) -> Option<String>;
    /// A `file:line` as reports show it.
    fn shorten(&self, site: &str) -> String;
}
