//! Turns what was measured into findings, with one detector for each code.

pub mod code;
