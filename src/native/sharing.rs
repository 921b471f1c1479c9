//! Tells which of a process's private pages it inherited, by holding its page table against its origin's.
//!
//! A fork keeps every address. So a private page at an address where the origin has a page too is a copy that a write
//! made. `/proc/PID/pagemap` has these bits for each page, and nothing of what the page holds.

use super::Proc;
use super::maps::Mapping;
use super::room::field;
use crate::{Cancel, Result};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::ops::Range;

const PRESENT: u64 = 1 << 63;
const SWAPPED: u64 = 1 << 62;
const FILE: u64 = 1 << 61;
const EXCLUSIVE: u64 = 1 << 56;

const ENTRY_BYTES: usize = 8;
const ENTRIES_PER_READ: usize = 4096;

/// An origin has all but one in this many of the pages that a process shares. It may have given some back.
const MISSING_PARTS: u64 = 4;

/// Bytes. The first three add up to the process's private memory.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Sharing {
    /// Inherited, and since written to.
    pub copied: u64,
    /// New since the fork.
    pub fresh: u64,
    /// Pages of files that no other process has mapped.
    pub files: u64,
    /// Inherited, and still shared.
    pub kept: u64,
    pub origin: Option<u32>,
}

/// A bit for each of 64 anonymous pages.
#[derive(Clone, Copy, Default)]
struct Bits {
    held: u64,
    private: u64,
}

#[derive(Default)]
struct Table {
    page_bytes: u64,
    anonymous: FxHashMap<usize, Bits>,
    private_files: u64,
}

impl Proc {
    /// The origin is the first of `elders` that has what the process shares, or else the first of all. It need not be
    /// the parent: Pitchfork forks its workers from a sibling. `None` if the system does not tell.
    pub fn sharing(&self, pid: u32, elders: &[u32], cancel: &Cancel) -> Result<Option<Sharing>> {
        let Some(own) = self.table(pid, cancel)? else { return Ok(None) };
        let alone = own.against(&Table::default());
        let (shared, mut first) = (own.bytes(|_, bits| bits.held & !bits.private), None);
        for &elder in elders {
            let Some(table) = self.table(elder, cancel)? else { continue };
            let sharing = Sharing { origin: Some(elder), ..own.against(&table) };
            if (shared - sharing.kept) * MISSING_PARTS <= shared {
                return Ok(Some(sharing));
            }
            first.get_or_insert(sharing);
        }
        Ok(first.or(Some(alone)))
    }

    fn table(&self, pid: u32, cancel: &Cancel) -> Result<Option<Table>> {
        let smaps = self.text(pid, "smaps");
        let page_bytes = smaps.lines().filter_map(|line| field(line, "KernelPageSize:")).min().unwrap_or(0) << 10;
        let (Ok(mut pagemap), 1..) = (File::open(self.path(pid, "pagemap")), page_bytes) else { return Ok(None) };
        let mut table = Table { page_bytes, ..Table::default() };
        let mut buffer = vec![0; ENTRIES_PER_READ * ENTRY_BYTES];
        for range in resident_mappings(&smaps) {
            let pages = range.start / page_bytes as usize..range.end / page_bytes as usize;
            for first in pages.clone().step_by(ENTRIES_PER_READ) {
                cancel.check()?;
                let entries = &mut buffer[..(pages.end - first).min(ENTRIES_PER_READ) * ENTRY_BYTES];
                let at = SeekFrom::Start((first * ENTRY_BYTES) as u64);
                if pagemap.seek(at).and_then(|_| pagemap.read_exact(entries)).is_err() {
                    return Ok(None);
                }
                let words = entries.chunks_exact(ENTRY_BYTES).filter_map(|bytes| bytes.try_into().ok());
                (first..).zip(words.map(u64::from_ne_bytes)).for_each(|(page, entry)| table.add(page, entry));
            }
        }
        Ok(Some(table))
    }
}

/// A process may reserve terabytes that it never touches.
fn resident_mappings(smaps: &str) -> impl Iterator<Item = Range<usize>> {
    let mut last = None;
    smaps.lines().filter_map(move |line| {
        last = Mapping::parse(line).map(|mapping| mapping.range).or(last.take());
        field(line, "Rss:").filter(|&kilobytes| kilobytes > 0).and_then(|_| last.take())
    })
}

impl Table {
    fn add(&mut self, page: usize, entry: u64) {
        let is_private = u64::from(entry & (PRESENT | EXCLUSIVE) == PRESENT | EXCLUSIVE);
        if entry & FILE != 0 {
            self.private_files += is_private;
        } else if entry & (PRESENT | SWAPPED) != 0 {
            let bits = self.anonymous.entry(page / 64).or_default();
            bits.held |= 1 << (page % 64);
            bits.private |= is_private << (page % 64);
        }
    }

    fn held(&self, word: usize) -> u64 {
        self.anonymous.get(&word).map_or(0, |bits| bits.held)
    }

    fn bytes(&self, pick: impl Fn(usize, Bits) -> u64) -> u64 {
        let pages = self.anonymous.iter().map(|(&word, &bits)| u64::from(pick(word, bits).count_ones()));
        pages.sum::<u64>() * self.page_bytes
    }

    fn against(&self, origin: &Self) -> Sharing {
        Sharing {
            copied: self.bytes(|word, bits| bits.private & origin.held(word)),
            fresh: self.bytes(|word, bits| bits.private & !origin.held(word)),
            files: self.private_files * self.page_bytes,
            kept: self.bytes(|word, bits| bits.held & !bits.private & origin.held(word)),
            origin: None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::family::tests::Fake;
    use super::*;

    /// A letter for each page of 1 KB: shared, private, a file's shared or private one, or none.
    fn add(fake: &Fake, pid: u32, pages: &str) {
        let entry = |letter| match letter {
            's' => PRESENT,
            'p' => PRESENT | EXCLUSIVE,
            'f' => PRESENT | FILE,
            'F' => PRESENT | FILE | EXCLUSIVE,
            _ => 0,
        };
        fake.write(pid, "pagemap", pages.chars().flat_map(|it| entry(it).to_ne_bytes()).collect::<Vec<_>>());
        let mapping =
            |start, end, rss| format!("{start:x}-{end:x} rw-p 0 00:00 0\nKernelPageSize: 1 kB\nRss: {rss} kB\n");
        fake.write(pid, "smaps", mapping(0, pages.len() << 10, 1) + &mapping(1_usize << 20, 1 << 30, 0));
    }

    fn sharing(fake: &Fake, pid: u32, elders: &[u32]) -> Option<(Option<u32>, [u64; 4])> {
        let it = fake.0.sharing(pid, elders, &Cancel::default()).unwrap()?;
        Some((it.origin, [it.copied, it.fresh, it.files, it.kept].map(|bytes| bytes >> 10)))
    }

    #[test]
    fn a_private_page_is_a_copy_if_the_origin_has_one_there() {
        let fake = Fake::new();
        add(&fake, 5, "ssssspspss...ff");
        add(&fake, 6, "sssssppp..pp.fF");
        assert_eq!(sharing(&fake, 6, &[5]), Some((Some(5), [3, 2, 1, 5])));
        assert_eq!(sharing(&fake, 6, &[]), Some((None, [0, 5, 1, 0])));
        assert_eq!(sharing(&fake, 7, &[5]), None);
    }

    #[test]
    fn the_origin_may_be_a_sibling() {
        let fake = Fake::new();
        add(&fake, 5, "ss......");
        add(&fake, 6, "ssssssp.");
        add(&fake, 7, "sssssspp");
        assert_eq!(sharing(&fake, 7, &[4, 5, 6]), Some((Some(6), [1, 1, 0, 6])));
    }
}
