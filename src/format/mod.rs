//! Files: heaps that are saved and read, and heaps and trace totals in the formats that other tools read.

pub mod dump;
#[cfg(test)]
mod exercise;
mod folded;
mod heapsnapshot;
pub mod open;
mod pprof;
pub mod saved;
mod speedscope;
pub mod sqlite;
mod stacks;

pub use heapsnapshot::HeapSnapshot;
pub use stacks::Stacks;
