//! What is noted of each object, by its address. The addresses are compared and never followed.

use super::sample_tag::SampleTag;
use crate::vm::heap::SLOT_WORDS;
use heapscope_core::heap::SiteId;
use heapscope_core::{Result, try_filled};
use rb_sys::VALUE;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

pub type Entry = (SiteId, SampleTag);

pub enum AddressMap {
    /// For a part of the heap's objects. Its size follows their number.
    Few(HashMap<VALUE, Entry, BuildHasherDefault<NearbyHasher>>),
    /// For nearly all of them. It is quicker, and its size follows the heap's.
    Most(Shadow),
}

impl Default for AddressMap {
    fn default() -> Self {
        Self::Few(HashMap::default())
    }
}

impl AddressMap {
    #[inline]
    pub fn insert(&mut self, object: VALUE, entry: Entry) -> Result<()> {
        match self {
            Self::Few(table) => Ok(table.try_reserve(1).map(|()| _ = table.insert(object, entry))?),
            Self::Most(shadow) => shadow.insert(object as usize, entry),
        }
    }

    #[inline]
    pub fn remove(&mut self, object: VALUE) {
        match self {
            Self::Few(table) => _ = table.remove(&object),
            Self::Most(shadow) => shadow.remove(object as usize),
        }
    }

    pub fn get(&self, object: VALUE) -> Option<Entry> {
        match self {
            Self::Few(table) => table.get(&object).copied(),
            Self::Most(shadow) => shadow.get(object as usize),
        }
    }

    pub fn try_for_each(&self, mut visit: impl FnMut(VALUE, Entry) -> Result<()>) -> Result<()> {
        match self {
            Self::Few(table) => table.iter().try_for_each(|(&object, &entry)| visit(object, entry)),
            Self::Most(shadow) => shadow.iter().try_for_each(|(address, entry)| visit(address as VALUE, entry)),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Few(table) if table.capacity() == 0 => 0,
            // A hash table's size is the power of two above its capacity, and each entry has a control byte.
            Self::Few(table) => table.capacity().next_power_of_two() * (size_of::<(VALUE, Entry)>() + 1),
            Self::Most(shadow) => shadow.0.len() * CELLS * (size_of::<Entry>() + 1),
        }
    }
}

/// No two objects are nearer than this, so each has a cell of its own.
const CELL_BYTES: usize = SLOT_WORDS * size_of::<VALUE>();
const CELLS: usize = 512;

/// A cell for each place where an object can be, in sheets that exist for as long as they have an entry.
#[derive(Default)]
pub struct Shadow(FxHashMap<usize, Sheet>);

struct Sheet {
    used: usize,
    /// How far into its cell each object begins, plus one. It is 0 for an empty cell.
    offsets: Vec<u8>,
    entries: Vec<Entry>,
}

impl Shadow {
    /// The sheet, the cell and what `offsets` has for it.
    #[inline]
    fn place(address: usize) -> (usize, usize, u8) {
        let cell = address / CELL_BYTES;
        (cell / CELLS, cell % CELLS, (address % CELL_BYTES) as u8 + 1)
    }

    #[inline]
    fn insert(&mut self, address: usize, entry: Entry) -> Result<()> {
        let (key, cell, offset) = Self::place(address);
        let sheet = match self.0.get_mut(&key) {
            Some(sheet) => sheet,
            None => self.add_sheet(key, entry)?,
        };
        sheet.used += usize::from(sheet.offsets[cell] == 0);
        (sheet.offsets[cell], sheet.entries[cell]) = (offset, entry);
        Ok(())
    }

    #[cold]
    fn add_sheet(&mut self, key: usize, filler: Entry) -> Result<&mut Sheet> {
        let sheet = Sheet { used: 0, offsets: try_filled(0, CELLS)?, entries: try_filled(filler, CELLS)? };
        self.0.try_reserve(1)?;
        Ok(self.0.entry(key).or_insert(sheet))
    }

    #[inline]
    fn remove(&mut self, address: usize) {
        let (key, cell, _) = Self::place(address);
        let Some(sheet) = self.0.get_mut(&key) else { return };
        sheet.used -= usize::from(std::mem::take(&mut sheet.offsets[cell]) != 0);
        if sheet.used == 0 {
            self.0.remove(&key);
        }
    }

    fn get(&self, address: usize) -> Option<Entry> {
        let (key, cell, offset) = Self::place(address);
        self.0.get(&key).filter(|sheet| sheet.offsets[cell] == offset).map(|sheet| sheet.entries[cell])
    }

    fn iter(&self) -> impl Iterator<Item = (usize, Entry)> {
        self.0.iter().flat_map(|(key, sheet)| {
            sheet.offsets.iter().zip(&sheet.entries).enumerate().filter_map(move |(cell, (offset, &entry))| {
                Some(((key * CELLS + cell) * CELL_BYTES + usize::from(offset.checked_sub(1)?), entry))
            })
        })
    }
}

/// Ruby allocates and sweeps in address order. Giving neighbours in the heap neighbouring buckets saves a cache miss
/// for most events. The table takes its bucket from a hash's low bits, and tells keys apart by the top seven.
#[derive(Default)]
pub struct NearbyHasher(u64);

impl Hasher for NearbyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 = FxBuildHasher.hash_one((self.0, bytes));
    }

    #[inline]
    fn write_u64(&mut self, address: u64) {
        let (neighbourhood, slot) = (address >> 10, (address >> 5) & 31);
        self.0 = FxBuildHasher.hash_one(neighbourhood).wrapping_add(slot | (slot << 57));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
