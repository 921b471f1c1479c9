//! What is noted of each object, by its address. The addresses are compared and never followed.

use super::heap::SLOT_WORDS;
use super::lot::Ticket;
use heapscope_core::heap::SiteId;
use heapscope_core::{Result, try_filled};
use rb_sys::VALUE;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::collections::HashMap;
use std::hash::{BuildHasher, BuildHasherDefault, Hasher};

pub type Note = (SiteId, Ticket);

pub enum Notes {
    /// For a part of the heap's objects. Its size follows their number.
    Few(HashMap<VALUE, Note, BuildHasherDefault<NearbyHasher>>),
    /// For nearly all of them. It is quicker, and its size follows the heap's.
    Most(Shadow),
}

impl Default for Notes {
    fn default() -> Self {
        Self::Few(HashMap::default())
    }
}

impl Notes {
    #[inline]
    pub fn insert(&mut self, object: VALUE, note: Note) -> Result<()> {
        match self {
            Self::Few(table) => Ok(table.try_reserve(1).map(|()| _ = table.insert(object, note))?),
            Self::Most(shadow) => shadow.insert(object as usize, note),
        }
    }

    #[inline]
    pub fn remove(&mut self, object: VALUE) {
        match self {
            Self::Few(table) => _ = table.remove(&object),
            Self::Most(shadow) => shadow.remove(object as usize),
        }
    }

    pub fn get(&self, object: VALUE) -> Option<Note> {
        match self {
            Self::Few(table) => table.get(&object).copied(),
            Self::Most(shadow) => shadow.get(object as usize),
        }
    }

    pub fn try_for_each(&self, mut visit: impl FnMut(VALUE, Note) -> Result<()>) -> Result<()> {
        match self {
            Self::Few(table) => table.iter().try_for_each(|(&object, &note)| visit(object, note)),
            Self::Most(shadow) => shadow.iter().try_for_each(|(address, note)| visit(address as VALUE, note)),
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Few(table) if table.capacity() == 0 => 0,
            // A hash table's size is the power of two above its capacity, and each entry has a control byte.
            Self::Few(table) => table.capacity().next_power_of_two() * (size_of::<(VALUE, Note)>() + 1),
            Self::Most(shadow) => shadow.0.len() * CELLS * (size_of::<Note>() + 1),
        }
    }
}

/// No two objects are nearer than this, so each has a cell of its own.
const CELL_BYTES: usize = SLOT_WORDS * size_of::<VALUE>();
const CELLS: usize = 512;

/// A cell for each place where an object can be, in sheets that exist for as long as they have a note.
#[derive(Default)]
pub struct Shadow(FxHashMap<usize, Sheet>);

struct Sheet {
    used: usize,
    /// How far into its cell each object begins, plus one. It is 0 for an empty cell.
    offsets: Vec<u8>,
    notes: Vec<Note>,
}

impl Shadow {
    /// The sheet, the cell and what `offsets` has for it.
    #[inline]
    fn place(address: usize) -> (usize, usize, u8) {
        let cell = address / CELL_BYTES;
        (cell / CELLS, cell % CELLS, (address % CELL_BYTES) as u8 + 1)
    }

    #[inline]
    fn insert(&mut self, address: usize, note: Note) -> Result<()> {
        let (key, cell, offset) = Self::place(address);
        let sheet = match self.0.get_mut(&key) {
            Some(sheet) => sheet,
            None => self.add_sheet(key, note)?,
        };
        sheet.used += usize::from(sheet.offsets[cell] == 0);
        (sheet.offsets[cell], sheet.notes[cell]) = (offset, note);
        Ok(())
    }

    #[cold]
    fn add_sheet(&mut self, key: usize, filler: Note) -> Result<&mut Sheet> {
        let sheet = Sheet { used: 0, offsets: try_filled(0, CELLS)?, notes: try_filled(filler, CELLS)? };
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

    fn get(&self, address: usize) -> Option<Note> {
        let (key, cell, offset) = Self::place(address);
        self.0.get(&key).filter(|sheet| sheet.offsets[cell] == offset).map(|sheet| sheet.notes[cell])
    }

    fn iter(&self) -> impl Iterator<Item = (usize, Note)> {
        self.0.iter().flat_map(|(key, sheet)| {
            sheet.offsets.iter().zip(&sheet.notes).enumerate().filter_map(move |(cell, (offset, &note))| {
                Some(((key * CELLS + cell) * CELL_BYTES + usize::from(offset.checked_sub(1)?), note))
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
