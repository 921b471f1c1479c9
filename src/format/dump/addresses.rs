//! Numbers addresses densely as they are met, so that a reference takes four bytes and no object is hashed.

use super::incomplete;
use crate::{Error, Result, try_filled};
use rustc_hash::FxHashMap;

/// No position, and no record.
pub(super) const NONE: u32 = u32::MAX;
/// No record, in a block of which the dump has no object at all.
pub(super) const UNSEEN: u32 = NONE - 1;
/// No record, on the last object's page and after it.
pub(super) const AFTER_LAST: u32 = NONE - 2;

const BLOCK_BYTES: u64 = 4096;
/// The smallest slot of any Ruby, which is a 32-bit one's.
const SLOT_BYTES: u64 = 20;
const BLOCK_SLOTS: usize = BLOCK_BYTES.div_ceil(SLOT_BYTES) as usize;
/// The largest page of any Ruby's heap is 64 KB, and is aligned to that.
const PAGE_BLOCKS: u64 = 16;
/// The blocks of a Rails app's heap fit.
const RECENT: usize = 8192;
const SPARE_BLOCKS: usize = 1024;

/// A position is a block's number, in order of first sight, and a slot in that block.
pub(super) struct Addresses {
    /// Each block's first position.
    blocks: FxHashMap<u64, u32>,
    recent: Vec<(u64, u32)>,
}

impl Default for Addresses {
    fn default() -> Self {
        Self { blocks: FxHashMap::default(), recent: vec![(u64::MAX, 0); RECENT] }
    }
}

impl Addresses {
    #[inline(always)]
    pub fn position(&mut self, address: u64) -> Result<u32> {
        if address == 0 {
            return Ok(NONE);
        }
        let block = address / BLOCK_BYTES;
        let place = block as usize % RECENT;
        if self.recent[place].0 != block {
            self.recent[place] = (block, self.first_position(block)?);
        }
        Ok(self.recent[place].1 + (address % BLOCK_BYTES / SLOT_BYTES) as u32)
    }

    fn first_position(&mut self, block: u64) -> Result<u32> {
        let end = u32::try_from((self.blocks.len() + 1) * BLOCK_SLOTS).ok().filter(|&end| end < NONE);
        let first = end.ok_or(Error::TooLarge("slots"))? - BLOCK_SLOTS as u32;
        self.blocks.try_reserve(1)?;
        Ok(*self.blocks.entry(block).or_insert(first))
    }

    /// Takes each record's position, and gives each position's record.
    pub fn invert(self, positions: Vec<u32>) -> Result<Vec<u32>> {
        // A whole dump has an object in nearly every block. This keeps the table in proportion to the file.
        if self.blocks.len() > positions.len() + SPARE_BLOCKS {
            return Err(incomplete());
        }
        let mut records = try_filled(NONE, self.blocks.len() * BLOCK_SLOTS)?;
        for (record, &position) in (0..).zip(&positions) {
            if std::mem::replace(&mut records[position as usize], record) != NONE {
                let fault = "the dump has two objects at one address, as when two dumps are written to one file";
                return Err(Error::BadFile(fault.into()));
            }
        }
        for block in records.chunks_mut(BLOCK_SLOTS).filter(|block| block.iter().all(|&record| record == NONE)) {
            block.fill(UNSEEN);
        }
        positions.last().inspect(|&&last| self.mark_after(last as usize, &mut records));
        Ok(records)
    }

    fn mark_after(&self, last: usize, records: &mut [u32]) {
        let first = last - last % BLOCK_SLOTS;
        let Some((&block, _)) = self.blocks.iter().find(|&(_, &start)| start as usize == first) else { return };
        let later = (block + 1..(block + 1).next_multiple_of(PAGE_BLOCKS)).filter_map(|block| self.blocks.get(&block));
        let later = later.flat_map(|&start| start as usize..start as usize + BLOCK_SLOTS);
        for position in (last + 1..first + BLOCK_SLOTS).chain(later) {
            if records[position] < AFTER_LAST {
                break;
            }
            records[position] = AFTER_LAST;
        }
    }
}
