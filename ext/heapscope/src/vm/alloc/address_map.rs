//! What is noted of each object, by its address. The addresses are compared and never followed.

use super::sample_tag::SampleTag;
use crate::vm::heap::SLOT_WORDS;
use heapscope_core::heap::SiteId;
use heapscope_core::{Result, TryPush, try_filled};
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
            Self::Most(shadow) => shadow.sheets.len() * CELLS * (size_of::<Entry>() + 1),
        }
    }
}

/// No two objects are nearer than this, so each has a cell of its own.
const CELL_BYTES: usize = SLOT_WORDS * size_of::<VALUE>();
const CELLS: usize = 512;

/// A cell for each place where an object can be, in sheets. A sheet with no entry waits for the next new place.
#[derive(Default)]
pub struct Shadow {
    sheets: Vec<Sheet>,
    /// The index of each sheet in use, by its key.
    indexes: FxHashMap<usize, usize>,
    spare: Vec<usize>,
    /// The last key that was found, and its index. Ruby allocates and sweeps one page at a time.
    last: Option<(usize, usize)>,
}

struct Sheet {
    used: usize,
    /// How far into its cell each object begins, plus one. It is 0 for an empty cell.
    offsets: Vec<u8>,
    entries: Vec<Entry>,
}

impl Shadow {
    /// The sheet's key, the cell and what `offsets` has for it.
    #[inline]
    fn place(address: usize) -> (usize, usize, u8) {
        let cell = address / CELL_BYTES;
        (cell / CELLS, cell % CELLS, (address % CELL_BYTES) as u8 + 1)
    }

    #[inline]
    fn find(&mut self, key: usize) -> Option<usize> {
        if self.last.is_none_or(|(last, _)| last != key) {
            self.last = Some((key, *self.indexes.get(&key)?));
        }
        self.last.map(|(_, index)| index)
    }

    #[inline]
    fn insert(&mut self, address: usize, entry: Entry) -> Result<()> {
        let (key, cell, offset) = Self::place(address);
        let index = self.find(key).map_or_else(|| self.add_sheet(key, entry), Ok)?;
        let sheet = &mut self.sheets[index];
        sheet.used += usize::from(sheet.offsets[cell] == 0);
        (sheet.offsets[cell], sheet.entries[cell]) = (offset, entry);
        Ok(())
    }

    #[cold]
    fn add_sheet(&mut self, key: usize, filler: Entry) -> Result<usize> {
        self.indexes.try_reserve(1)?;
        if self.spare.is_empty() {
            // So a free never needs memory.
            self.spare.try_reserve(self.sheets.len() + 1)?;
            self.sheets.try_push(Sheet {
                used: 0,
                offsets: try_filled(0, CELLS)?,
                entries: try_filled(filler, CELLS)?,
            })?;
        }
        let index = self.spare.pop().unwrap_or(self.sheets.len() - 1);
        self.indexes.insert(key, index);
        Ok(index)
    }

    #[inline]
    fn remove(&mut self, address: usize) {
        let (key, cell, _) = Self::place(address);
        let Some(index) = self.find(key) else { return };
        let sheet = &mut self.sheets[index];
        sheet.used -= usize::from(std::mem::take(&mut sheet.offsets[cell]) != 0);
        if sheet.used == 0 {
            self.indexes.remove(&key);
            self.spare.push(index);
            self.last = None;
        }
    }

    fn get(&self, address: usize) -> Option<Entry> {
        let (key, cell, offset) = Self::place(address);
        let sheet = &self.sheets[*self.indexes.get(&key)?];
        (sheet.offsets[cell] == offset).then(|| sheet.entries[cell])
    }

    fn iter(&self) -> impl Iterator<Item = (usize, Entry)> {
        self.indexes.iter().flat_map(|(key, &index)| {
            let Sheet { offsets, entries, .. } = &self.sheets[index];
            offsets.iter().zip(entries).enumerate().filter_map(move |(cell, (offset, &entry))| {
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
