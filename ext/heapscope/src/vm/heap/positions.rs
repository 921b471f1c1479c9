//! Numbers the slots of all pages in a row, and finds the number for an address.

use super::pages::Page;
use heapscope_core::{Error, Result, try_filled};
use rb_sys::VALUE;
use rustc_hash::FxHashMap;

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
    /// Pages are aligned to their size, so an address without this many of its lowest bits is its page's number.
    page_bits: u32,
    /// Indexed by the lowest bits of a page's number. Pages mostly lie side by side, so few want the same place.
    direct: Vec<Span>,
    /// The pages whose place was taken.
    displaced: FxHashMap<usize, Span>,
    /// In the order of their positions.
    spans: Vec<Span>,
}

impl Positions {
    /// No page is empty, and a `u32` can count their slots.
    pub fn new(pages: &[Page]) -> Result<Self> {
        let page_bits = pages.iter().map(|page| page.end - page.start).max().unwrap_or(0).next_power_of_two().ilog2();
        let direct = try_filled(Span::default(), (2 * pages.len()).next_power_of_two())?;
        let mut positions = Self { page_bits, direct, displaced: FxHashMap::default(), spans: Vec::new() };
        positions.spans.try_reserve_exact(pages.len())?;
        let mut first_slot = 0;
        for page in pages {
            positions.insert(Span {
                start: page.start,
                bytes: (page.len() * page.stride) as u32,
                stride: page.stride as u32,
                reciprocal: (1u64 << 32).div_ceil(page.stride as u64) as u32,
                first_slot,
            })?;
            first_slot += page.len() as u32;
        }
        Ok(positions)
    }

    fn insert(&mut self, span: Span) -> Result<()> {
        let (number, place) = (span.start >> self.page_bits, self.place(span.start));
        if (span.start + span.bytes as usize - 1) >> self.page_bits != number {
            return Err(Error::Inconsistent("this Ruby's heap pages are not aligned as CRuby's are".into()));
        }
        self.spans.push(span);
        if self.direct[place].bytes == 0 {
            self.direct[place] = span;
        } else {
            self.displaced.try_reserve(1)?;
            self.displaced.insert(number, span);
        }
        Ok(())
    }

    #[inline]
    fn place(&self, address: usize) -> usize {
        (address >> self.page_bits) & (self.direct.len() - 1)
    }

    pub fn address(&self, position: usize) -> usize {
        let span = &self.spans[self.spans.partition_point(|span| span.first_slot as usize <= position) - 1];
        span.start + (position - span.first_slot as usize) * span.stride as usize
    }

    /// `None` for any word that is not the address of a slot.
    #[inline]
    pub fn of(&self, value: VALUE) -> Option<usize> {
        if rb_sys::SPECIAL_CONST_P(value) {
            return None;
        }
        let address = value as usize;
        let span = &self.direct[self.place(address)];
        if span.contains(address) { span.position(address) } else { self.of_displaced(address) }
    }

    #[inline(never)]
    fn of_displaced(&self, address: usize) -> Option<usize> {
        self.displaced.get(&(address >> self.page_bits)).filter(|span| span.contains(address))?.position(address)
    }
}
