//! Counts the sampled blocks that have each hash, so that most calls of `free` take no lock.

use std::sync::atomic::AtomicU16;

static FILTER: [AtomicU16; 1 << FILTER_BITS] = [const { AtomicU16::new(0) }; 1 << FILTER_BITS];
const FILTER_BITS: u32 = 15;

#[inline(always)]
pub fn filter(address: usize) -> &'static AtomicU16 {
    &FILTER[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - FILTER_BITS)]
}
