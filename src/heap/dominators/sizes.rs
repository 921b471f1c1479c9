//! What each object retains. Nearly all retain little, so that takes four bytes.

use crate::heap::{Heap, NodeId};
use crate::{Error, Result, TryPush};

/// A cell from this value up is a place in `Sizes::large`. A lower one has the bytes, and the objects above those.
const LARGE: u32 = 1 << 31;
const BYTE_BITS: u32 = 19;

/// What would be freed if some objects went away, those objects included.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Retained {
    pub objects: u64,
    pub bytes: u64,
}

impl Retained {
    /// The object alone.
    #[inline]
    pub(super) fn of(heap: &Heap, node: NodeId) -> Self {
        Self { objects: 1, bytes: heap.bytes(node) }
    }

    #[inline]
    pub(super) fn plus(self, other: Self) -> Self {
        Self { objects: self.objects + other.objects, bytes: self.bytes.saturating_add(other.bytes) }
    }
}

#[derive(Debug)]
pub(super) struct Sizes {
    cells: Vec<u32>,
    large: Vec<Retained>,
}

impl Sizes {
    /// It takes over a table with a cell for each object, because new memory is slow to get.
    pub fn new(mut cells: Vec<u32>) -> Self {
        cells.fill(0);
        Self { cells, large: Vec::new() }
    }

    #[inline]
    pub fn get(&self, node: NodeId) -> Retained {
        let cell = self.cells[node.index()];
        match cell.checked_sub(LARGE) {
            Some(place) => self.large[place as usize],
            None => Retained { objects: (cell >> BYTE_BITS).into(), bytes: (cell % (1 << BYTE_BITS)).into() },
        }
    }

    /// Gives the sum.
    #[inline(always)]
    pub fn add(&mut self, node: NodeId, more: Retained) -> Result<Retained> {
        let (sum, cell) = (self.get(node).plus(more), &mut self.cells[node.index()]);
        if let Some(place) = cell.checked_sub(LARGE) {
            self.large[place as usize] = sum;
        } else if sum.bytes < 1 << BYTE_BITS && sum.objects < u64::from(LARGE >> BYTE_BITS) {
            *cell = (sum.objects << BYTE_BITS | sum.bytes) as u32;
        } else {
            *cell = LARGE.checked_add(self.large.len() as u32).ok_or(Error::TooLarge("objects"))?;
            self.large.try_push(sum)?;
        }
        Ok(sum)
    }
}
