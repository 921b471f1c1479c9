//! The sizes below which a change may be chance. All else about noise is measured in the run itself.

/// Growth stands out once it is this many times the deepest fall.
pub(crate) const OVER_NOISE: i64 = 2;
/// A process that is warming up adds this much in small tables, spread over many places.
pub(crate) const STRAY_BYTES: i64 = 32 << 10;
/// Between two heaps, this many objects of any class come and go, and so do descriptors.
pub(crate) const STRAY_OBJECTS: i64 = 10;
/// Loading code on demand can add less than this, in a step or unevenly.
pub(crate) const NOTABLE_BYTES: i64 = 1 << 20;
/// The same, where there are only counts.
pub(crate) const NOTABLE_OBJECTS: i64 = 100;
/// Memory comes from the system in steps, so a resident size may move by this much with nothing kept.
pub(crate) const RESIDENT_BYTES: i64 = 10 << 20;
