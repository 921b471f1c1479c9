//! Trace totals in the formats that other tools read.

mod folded;
mod pprof;
mod speedscope;
mod stacks;

pub use stacks::Stacks;
