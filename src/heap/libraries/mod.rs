//! Divides a heap among the gems, the app and Ruby. `owners` states the rules.

mod folders;
mod holders;
mod integrity;
mod owners;
mod sizes;
#[cfg(test)]
mod tests;
mod totals;

pub use folders::Folders;
pub use holders::LibraryHolder;
pub use owners::Owners;
pub use sizes::LibrarySize;
pub use totals::{Contents, LibraryTotal};

const APP: &str = "app";
/// The interpreter, its standard library and its default gems.
const RUBY: &str = "ruby";
/// What no one library holds.
const SHARED: &str = "(shared)";
