//! The most memory that a block of code needed at once, without its garbage.
//!
//! A plain peak includes what waits for a GC, so it follows the GC's timing, which any change to the heap's size shifts.
//! This one has the GC run whenever the memory in use passes the most that was ever left after one, by some slack. The
//! true figure is therefore less than that slack above the result.

use crate::native::{Block, Blocks};
use crate::try_collect;

/// The slack is one part in this many of all that was allocated, so the collections grow only as its logarithm.
const SLACK_PARTS: u64 = 16;
const LEAST_SLACK: u64 = 256 << 10;

#[derive(Default)]
pub struct Needed {
    level: u64,
    allocated: u64,
    /// The most that a collection has left, and its blocks.
    top: Option<(u64, Vec<Block>)>,
}

impl Needed {
    /// How far the result may be below the truth, for code that allocates this many bytes.
    pub fn slack(allocated: u64) -> u64 {
        (allocated / SLACK_PARTS).max(LEAST_SLACK)
    }

    /// The bytes between samples. Two results must agree within a few percent, so it is finer than a plain peak's.
    pub fn gap(peak: u64) -> usize {
        (peak / 4096).max(1024) as usize
    }

    /// Call it at each change of the memory in use.
    pub fn changed(&mut self, level: u64) {
        self.allocated += level.saturating_sub(std::mem::replace(&mut self.level, level));
    }

    pub fn wants_collection(&self) -> bool {
        self.level >= self.bytes() + Self::slack(self.allocated)
    }

    pub fn collected(&mut self, blocks: &Blocks) {
        if blocks.bytes() >= self.bytes() {
            self.top = Some((blocks.bytes(), try_collect(blocks.live().map(|it| it.1)).unwrap_or_default()));
        }
    }

    /// `None` for code that never had enough in use for a collection.
    pub fn top(&self) -> Option<(u64, Vec<Block>)> {
        self.top.clone()
    }

    fn bytes(&self) -> u64 {
        self.top.as_ref().map_or(0, |top| top.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::native::Caller;

    const KB: u64 = 1 << 10;

    /// Allocates blocks of 4 KB, and holds the newest `held` of them. Gives the result and the number of collections.
    fn run(count: usize, held: usize) -> (u64, u32) {
        let (mut needed, mut blocks, mut freed, mut collections) = (Needed::default(), Blocks::default(), 0, 0);
        for address in 0..count {
            blocks.insert(address, 4 * KB, Caller::default());
            needed.changed(blocks.bytes());
            if needed.wants_collection() {
                let dead = (address + 1).saturating_sub(held);
                (std::mem::replace(&mut freed, dead)..dead).for_each(|address| _ = blocks.remove(address));
                needed.changed(blocks.bytes());
                needed.collected(&blocks);
                collections += 1;
            }
        }
        (needed.bytes(), collections)
    }

    #[test]
    fn leaves_out_the_garbage_in_few_collections() {
        let (bytes, collections) = run(100_000, 500);
        assert_eq!(bytes, 2000 * KB);
        assert!(collections < 100, "{collections}");
    }

    #[test]
    fn is_within_the_slack_of_code_that_holds_everything() {
        let (truth, (bytes, _)) = (40_000 * KB, run(10_000, 10_000));
        assert!((truth - Needed::slack(truth)..=truth).contains(&bytes), "{bytes}");
    }
}
