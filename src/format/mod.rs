//! Trace totals in the formats that other tools read.

pub mod dump;
mod folded;
pub mod open;
mod pprof;
pub mod saved;
mod speedscope;
mod stacks;

pub use stacks::Stacks;
