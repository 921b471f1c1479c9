//! Gives every object the path that a person would know it by.

mod children;
mod fold;
mod former;
mod interner;
mod known;
mod rank;
mod route;
mod search;
mod structure;
mod table;
#[cfg(test)]
mod tests;
mod text;
mod vm_roots;

pub(crate) use interner::PathInterner;
pub(super) use rank::{End, Link, Rank};
pub use route::{Route, RouteStep};
pub(crate) use search::with_fibers;
pub use search::{PathOptions, PathTree};
pub use table::{PathId, PathTable, Step, Via};
pub(crate) use text::{label_text, root_text};
