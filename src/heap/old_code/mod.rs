//! The old copies of reloaded classes, and all that pins them.
//!
//! Old classes hold one another, and several holders usually share them, so no one object dominates them. What must be
//! released is therefore a cut: every reference from the living program into the old code.
//!
//! 1. A module is old if its name no longer leads to it (`copies.rs`).
//! 2. So is whatever cannot let go of one, such as its instances and the blocks whose `self` it is (`stale.rs`).
//! 3. The paths are searched with all of those taken out. Each reference to one is then a slot (`slots.rs`).
//! 4. The slots of one variable or table are a pin, which keeps all that they lead to (`pins.rs`).

mod copies;
mod keeper;
mod pins;
mod slots;
mod stale;
#[cfg(test)]
mod tests;

pub use copies::{Generation, lost_names};
pub use keeper::Keeper;
pub use pins::{Kept, Pin};

use super::{Heap, NodeId};
use crate::{Cancel, Result};

#[derive(Debug)]
pub struct OldCode {
    /// What the pins keep together.
    pub kept: Kept,
    pub pins: Vec<Pin>,
}

impl OldCode {
    /// `born` has the named modules. Those in `lost_before` had no constant even before the first reload.
    pub fn new(heap: &Heap, born: &[(NodeId, Generation)], lost_before: &[String], cancel: &Cancel) -> Result<Self> {
        let current = copies::current(heap)?;
        let old = copies::old(heap, &current, born, lost_before)?;
        let stale = stale::find(heap, &current, &old, cancel)?;
        let (slots, living) = slots::find(heap, &stale, cancel)?;
        pins::gather(heap, slots, &living, &old, cancel)
    }
}
