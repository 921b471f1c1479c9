//! Answers about particular objects: what they retain, what hangs on them, and the way to one.
//!
//! The objects come as [`RootKind::Given`] roots, each named by its position in the caller's list.

mod collections;
mod locals;
mod owners;
mod sizes;
#[cfg(test)]
mod tests;
mod way;

pub use collections::{Named, constants, entries, globals};
pub use locals::{Local, Locals};
pub use owners::settle_owners;
pub use sizes::{Caps, Size, Sizes};
pub use way::Way;

use super::{Heap, NodeId, RootKind};
use crate::{Result, try_filled};

/// Removes the given roots, and says which node each position is. Immediate values and heapscope's own have none.
pub fn take_given(heap: &mut Heap, count: usize) -> Result<Vec<Option<NodeId>>> {
    let mut nodes = try_filled(None, count)?;
    for root in heap.roots.iter().filter(|root| root.kind == RootKind::Given) {
        if let Some(node) = root.name.parse().ok().and_then(|position: usize| nodes.get_mut(position)) {
            *node = root.nodes.first().copied();
        }
    }
    heap.roots.retain(|root| root.kind != RootKind::Given);
    Ok(nodes)
}
