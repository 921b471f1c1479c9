//! Numbers the slots of all pages in a row, and finds the number for an address.

use super::pages::Page;
use heapscope_core::{Error, Result, try_filled};
use rb_sys::VALUE;
use rustc_hash::FxHashMap;

/// Pages are aligned to at least 16 KB, so no two of them share a chunk of that size.
const CHUNK_BITS: u32 = 14;

#[derive(Clone, Copy, Default)]
struct Span {
    start: usize,
    bytes: u32,
    stride: u32,
    /// 2³² divided by the stride and rounded up, which turns a division into a multiplication.
    reciprocal: u32,
    first_slot: u32,
}

impl Span {
    #[inline]
    fn contains(&self, address: usize) -> bool {
        address.wrapping_sub(self.start) < self.bytes as usize
    }

    #[inline]
    fn position(&self, address: usize) -> Option<usize> {
        let offset = (address - self.start) as u64;
        let slot = (offset * u64::from(self.reciprocal)) >> 32;
        (slot * u64::from(self.stride) == offset).then(|| self.first_slot as usize + slot as usize)
    }
}

pub struct Positions {
    /// Indexed by a chunk's lowest bits. Pages mostly lie side by side, so few chunks want the same place.
    direct: Vec<Span>,
    /// The chunks whose place was taken.
    displaced: FxHashMap<usize, Span>,
}

impl Positions {
    /// No page is empty, and a `u32` can count their slots.
    pub fn new(pages: &[Page]) -> Result<Self> {
        let chunks = |page: &Page| page.start >> CHUNK_BITS..((page.end - 1) >> CHUNK_BITS) + 1;
        let places = (2 * pages.iter().map(|page| chunks(page).len()).sum::<usize>()).next_power_of_two();
        let mut positions = Self { direct: try_filled(Span::default(), places)?, displaced: FxHashMap::default() };
        let mut first_slot = 0;
        for page in pages {
            let span = Span {
                start: page.start,
                bytes: (page.len() * page.stride) as u32,
                stride: page.stride as u32,
                reciprocal: (1u64 << 32).div_ceil(page.stride as u64) as u32,
                first_slot,
            };
            chunks(page).try_for_each(|chunk| positions.insert(chunk, span))?;
            first_slot += page.len() as u32;
        }
        Ok(positions)
    }

    fn insert(&mut self, chunk: usize, span: Span) -> Result<()> {
        let place = self.place(chunk);
        if self.direct[place].bytes == 0 {
            self.direct[place] = span;
            return Ok(());
        }
        self.displaced.try_reserve(1)?;
        match self.displaced.insert(chunk, span) {
            None => Ok(()),
            Some(_) => Err(Error::Inconsistent("this Ruby's heap pages are not aligned as CRuby's are".into())),
        }
    }

    #[inline]
    fn place(&self, chunk: usize) -> usize {
        chunk & (self.direct.len() - 1)
    }

    /// `None` for any word that is not the address of a slot.
    #[inline]
    pub fn of(&self, value: VALUE) -> Option<usize> {
        if rb_sys::SPECIAL_CONST_P(value) {
            return None;
        }
        let address = value as usize;
        let span = &self.direct[self.place(address >> CHUNK_BITS)];
        if span.contains(address) { span.position(address) } else { self.of_displaced(address) }
    }

    #[inline(never)]
    fn of_displaced(&self, address: usize) -> Option<usize> {
        self.displaced.get(&(address >> CHUNK_BITS)).filter(|span| span.contains(address))?.position(address)
    }
}
