//! The sampled `malloc` blocks that have not been freed.
//!
//! A sample is taken after a random number of bytes, so a block's chance depends only on its size, and each sample
//! stands for its size over that chance.

use super::Source;
use crate::heap::{Site, SiteId, vocabulary::id};
use rustc_hash::FxHashMap;

id!(/** An entry in the sampler's list of libraries. */ LibraryId);

/// Who asked for a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Caller {
    /// `None` for Ruby itself.
    pub library: Option<LibraryId>,
    /// The call went through Ruby, so the block may belong to an object that counts it.
    pub through_ruby: bool,
    pub site: Option<SiteId>,
}

#[derive(Clone, Copy)]
struct Block {
    weight: f32,
    caller: Caller,
}

#[derive(Default)]
pub struct Blocks {
    live: FxHashMap<usize, Block>,
}

impl Blocks {
    /// The table takes 2 MB when it is full. Later samples are then dropped, and a leak's earlier ones stay.
    pub const MAX: usize = 50_000;

    /// The bytes until the next sample. Each `draw` gives an independent answer.
    pub fn gap(mean_gap: usize, draw: u64) -> usize {
        (-(1.0 - fastrand::Rng::with_seed(draw).f64()).ln() * mean_gap as f64) as usize
    }

    /// False if the table is full.
    pub fn insert(&mut self, address: usize, size: usize, mean_gap: usize, caller: Caller) -> bool {
        let has_room = self.live.len() < Self::MAX && self.live.try_reserve(1).is_ok();
        let chance = -(-(size as f64) / mean_gap as f64).exp_m1();
        has_room && self.live.insert(address, Block { weight: (size as f64 / chance) as f32, caller }).is_none()
    }

    /// Whether it was a sampled block.
    pub fn remove(&mut self, address: usize) -> bool {
        self.live.remove(&address).is_some()
    }

    /// For a block whose line could not be read until later.
    pub fn place(&mut self, address: usize, site: SiteId) {
        if let Some(block) = self.live.get_mut(&address) {
            block.caller.site.get_or_insert(site);
        }
    }

    pub fn contains(&self, address: usize) -> bool {
        self.live.contains_key(&address)
    }

    /// The estimated bytes that each caller has not freed.
    pub fn by_caller(&self) -> FxHashMap<Caller, f64> {
        let mut bytes = FxHashMap::default();
        self.live.values().for_each(|block| *bytes.entry(block.caller).or_default() += f64::from(block.weight));
        bytes
    }
}

impl Caller {
    pub(super) fn source(self, bytes_per_cycle: f64, libraries: &[String], site: impl Fn(SiteId) -> Site) -> Source {
        Source {
            library: self.library.map_or(Source::RUBY, |id| &libraries[id.index()]).into(),
            through_ruby: self.through_ruby,
            site: self.site.map(site),
            bytes_per_cycle,
        }
    }
}

/// A library's file name without its versions: "libsqlite3" for `/usr/lib/libsqlite3.so.0`.
pub fn library_name(path: &str) -> &str {
    let file = path.rsplit('/').next().unwrap_or(path);
    let name = file.split(".so").next().unwrap_or(file);
    let is_version = |rest: &str| rest.chars().all(|it| it.is_ascii_digit() || it == '.');
    name.rsplit_once('-').filter(|(_, rest)| is_version(rest)).map_or(name, |(name, _)| name)
}

#[cfg(test)]
mod tests {
    use super::*;

    const RUBY: Caller = Caller { library: None, through_ruby: true, site: None };

    #[test]
    fn the_estimate_is_right_for_blocks_below_and_above_the_gap() {
        for (size, gap) in [(100, 4096), (4096, 4096), (50_000, 4096)] {
            let mut blocks = Blocks::default();
            for address in 0..40_000 {
                let is_hit = Blocks::gap(gap, address as u64) < size;
                assert!(!is_hit || blocks.insert(address, size, gap, RUBY));
            }
            let share = blocks.by_caller()[&RUBY] / (40_000 * size) as f64;
            assert!((0.9..1.1).contains(&share), "{size} bytes: {share}");
        }
    }

    #[test]
    fn a_full_table_takes_no_more_until_a_block_is_freed() {
        let mut blocks = Blocks::default();
        assert!((0..Blocks::MAX).all(|address| blocks.insert(address, 8, 1, RUBY)));
        assert!(!blocks.insert(Blocks::MAX, 8, 1, RUBY));
        assert!(blocks.remove(0) && !blocks.remove(0) && blocks.insert(Blocks::MAX, 8, 1, RUBY));
    }

    #[test]
    fn a_library_has_the_same_name_in_every_version() {
        let paths = ["/lib/libsqlite3.so.0", "/lib/libruby-3.1.so.3.1", "/gems/x-1.2/fast-json.so", "libglib-2.0.so.0"];
        assert_eq!(paths.map(library_name), ["libsqlite3", "libruby", "fast-json", "libglib"]);
    }
}
