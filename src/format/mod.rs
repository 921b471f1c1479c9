//! Files: heaps that are saved and read, and trace totals in the formats that other tools read.

pub mod dump;
#[cfg(test)]
mod exercise;
mod folded;
pub mod open;
mod pprof;
pub mod saved;
mod speedscope;
mod stacks;

pub use stacks::Stacks;
