//! Describes a function whose imports are to lead to a hook.

use std::ffi::CStr;

/// A function's own address, and that of its hook.
pub struct Swap {
    pub name: &'static CStr,
    pub original: usize,
    pub hook: usize,
    /// Only the allocator's functions have one. The others are Ruby's.
    pub probe: Option<Probe>,
}

/// The arguments of a call that does next to nothing.
#[derive(Clone, Copy)]
pub enum Probe {
    /// It returns a small block.
    Returning([usize; 2]),
    /// It stores one through a first argument that comes before these.
    Storing([usize; 2]),
    FreeingNull,
}
