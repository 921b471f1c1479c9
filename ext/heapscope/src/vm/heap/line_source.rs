//! How a capture learns who made its objects, from whoever recorded that.

use heapscope_core::heap::{Lines, Made, NodeId};

/// A forked child reads it, so it takes no lock.
pub trait LineSource {
    /// Call it before each fork, with the GC off. A window's addresses do not outlive a collection.
    #[cfg(target_os = "linux")]
    fn drop_stale_window(&mut self, ruby: &magnus::Ruby);

    fn makers(&self) -> impl LineLookup;
}

/// Looks up the objects of one heap.
pub trait LineLookup {
    /// `None` unless the object at this address was sampled.
    fn of(&mut self, node: NodeId, address: usize) -> Option<Made>;

    /// The sites and sources of the objects that were found, without those objects.
    fn into_lines(self) -> Lines;
}
