//! The sampled blocks that have not been freed, and those that had not been when they came to most.

use crate::id::id;
use crate::site::SiteId;
use rustc_hash::FxHashMap;

id!(/** An entry in the sampler's list of libraries. */ LibraryId);
id!(/** An entry in a peak's list of the classes of its sampled objects. */ SlotClassId);
id!(/** An entry in a run's list of the files that it has loaded. */ LoadId);

/// A hash of the native calls that led to `malloc`, and of the block's rough size.
pub type Trail = u16;

/// Who asked for a block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Caller {
    /// `None` for Ruby itself.
    pub library: Option<LibraryId>,
    /// The call went through Ruby, so the block may belong to an object that counts it.
    pub through_ruby: bool,
    pub site: Option<SiteId>,
    /// The VM's number for the name of the method that was running, or 0.
    pub method: u64,
    /// That method's call went on to raise.
    pub raised: bool,
    /// Only a watch with `Trails` sets these two.
    pub trail: Trail,
    pub is_unread: bool,
}

/// The type of the object that the GC was freeing when a block went.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Swept {
    String = 1,
    Array,
    Hash,
    Other,
}

#[derive(Clone, Copy)]
pub struct Block {
    pub weight: u64,
    pub caller: Caller,
    pub serial: u64,
    /// Only an object's slot has one. Any other block is `malloc`'s.
    pub class: Option<SlotClassId>,
    pub swept: Option<Swept>,
    /// The innermost file that was being loaded, in the peak of a whole run.
    pub load: Option<LoadId>,
}

#[derive(Default)]
pub struct Blocks {
    live: FxHashMap<usize, Block>,
    serial: u64,
    bytes: u64,
    peak: u64,
    /// The last block that came before the peak, and by serial those of the peak that have been freed since.
    peak_serial: u64,
    freed: FxHashMap<u64, Block>,
}

impl Blocks {
    /// The table takes 3 MB when it is full, and a peak that has passed as much again.
    /// Later samples are then dropped, and a leak's earlier ones stay.
    pub const MAX: usize = 50_000;

    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    pub fn peak(&self) -> u64 {
        self.peak
    }

    /// `weight` is the bytes that the block stands for. Gives its serial, unless the table is full or has the address.
    pub fn insert(&mut self, address: usize, weight: u64, caller: Caller) -> Option<u64> {
        if self.live.len() >= Self::MAX || self.live.contains_key(&address) || self.live.try_reserve(1).is_err() {
            return None;
        }
        (self.serial, self.bytes) = (self.serial + 1, self.bytes + weight);
        self.live.insert(address, Block { weight, caller, serial: self.serial, class: None, swept: None, load: None });
        if self.bytes > self.peak {
            (self.peak, self.peak_serial) = (self.bytes, self.serial);
            self.freed.clear();
        }
        Some(self.serial)
    }

    /// Whether it was a sampled block.
    pub fn remove(&mut self, address: usize) -> bool {
        let Some(block) = self.live.remove(&address) else { return false };
        self.bytes -= block.weight;
        if block.serial <= self.peak_serial && self.freed.try_reserve(1).is_ok() {
            self.freed.insert(block.serial, block);
        }
        true
    }

    /// For a block whose line could not be read until later. `None` once it is neither live nor a part of the peak.
    pub fn find(&mut self, address: usize, serial: u64) -> Option<&mut Block> {
        let live = self.live.get_mut(&address).filter(|block| block.serial == serial);
        live.or_else(|| self.freed.get_mut(&serial))
    }

    pub fn addresses(&self) -> impl Iterator<Item = usize> {
        self.live.keys().copied()
    }

    pub fn get_mut(&mut self, address: usize) -> Option<&mut Block> {
        self.live.get_mut(&address)
    }

    /// The blocks that have not been freed, with their addresses.
    pub fn live(&self) -> impl Iterator<Item = (usize, Block)> {
        self.live.iter().map(|(&address, &block)| (address, block))
    }

    /// Those of the peak that have been freed since.
    pub fn freed(&self) -> impl Iterator<Item = Block> {
        self.freed.values().copied()
    }

    pub fn of_peak(&self) -> impl Iterator<Item = Block> {
        self.live.values().copied().filter(|block| block.serial <= self.peak_serial).chain(self.freed())
    }

    /// Gives each slot the address that `moved` tells. `rekeyed` hears of each address that goes, and of each that comes.
    pub fn follow_moves(&mut self, moved: impl Fn(usize) -> usize, mut rekeyed: impl FnMut(usize, bool)) {
        let slots = self.live().filter(|(_, block)| block.class.is_some());
        let moves: Vec<_> = slots.map(|(from, block)| (from, moved(from), block)).filter(|it| it.0 != it.1).collect();
        for (from, ..) in &moves {
            self.live.remove(from);
            rekeyed(*from, false);
        }
        for (_, to, block) in moves {
            // A block that is there already was freed unseen.
            if !self.remove(to) {
                rekeyed(to, true);
            }
            self.live.insert(to, block);
        }
    }

    /// The estimated bytes that each caller had at the peak.
    pub fn at_peak(&self) -> FxHashMap<Caller, u64> {
        let mut bytes = FxHashMap::default();
        self.of_peak().for_each(|block| *bytes.entry(block.caller).or_default() += block.weight);
        bytes
    }

    /// The serial of the newest block.
    pub fn serial(&self) -> u64 {
        self.serial
    }

    /// The estimated bytes that each caller has not freed, of the blocks up to this serial.
    pub fn by_caller(&self, until: u64) -> FxHashMap<Caller, f64> {
        let mut bytes = FxHashMap::default();
        let blocks = self.live.values().filter(|block| block.serial <= until);
        blocks.for_each(|block| *bytes.entry(block.caller).or_default() += block.weight as f64);
        bytes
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

    const RUBY: Caller =
        Caller { library: None, through_ruby: true, site: None, method: 0, raised: false, trail: 0, is_unread: false };

    #[test]
    fn the_peak_keeps_the_callers_that_had_blocks_then() {
        let (mut blocks, line) = (Blocks::default(), |site| Caller { site: Some(SiteId(site)), ..RUBY });
        assert!(blocks.insert(1, 500, line(1)).is_some() && blocks.remove(1));
        assert!(blocks.insert(2, 400, RUBY).is_some() && blocks.insert(3, 300, line(3)).is_some() && blocks.remove(2));
        assert!(blocks.insert(4, 350, line(4)).is_some());
        assert!(blocks.find(1, 1).is_none());
        blocks.find(2, 2).unwrap().caller.site = Some(SiteId(2));
        assert_eq!((blocks.peak(), blocks.bytes()), (700, 650));
        assert_eq!(blocks.at_peak(), [(line(2), 400), (line(3), 300)].into_iter().collect());
    }

    #[test]
    fn a_full_table_takes_no_more_until_a_block_is_freed() {
        let mut blocks = Blocks::default();
        assert!((0..Blocks::MAX).all(|address| blocks.insert(address, 8, RUBY).is_some()));
        assert!(blocks.insert(Blocks::MAX, 8, RUBY).is_none());
        assert!(blocks.remove(0) && !blocks.remove(0) && blocks.insert(Blocks::MAX, 8, RUBY).is_some());
    }

    #[test]
    fn a_library_has_the_same_name_in_every_version() {
        let paths = ["/lib/libsqlite3.so.0", "/lib/libruby-3.1.so.3.1", "/gems/x-1.2/fast-json.so", "libglib-2.0.so.0"];
        assert_eq!(paths.map(library_name), ["libsqlite3", "libruby", "fast-json", "libglib"]);
    }
}
