//! What Linux says about this process's pages.

use heapscope_core::native::Stat;
use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

pub fn page_size() -> usize {
    // SAFETY: `sysconf` takes no pointer, and every system has this value.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

/// RSS, and the part of it that files and shared memory back. It allocates nothing.
pub fn resident() -> Option<(u64, u64)> {
    let mut text = [0; 128];
    let size = File::open("/proc/self/statm").ok()?.read(&mut text).ok()?;
    let mut pages = std::str::from_utf8(&text[..size]).ok()?.split_ascii_whitespace().skip(1);
    let mut bytes = || Some(pages.next()?.parse::<u64>().ok()? * page_size() as u64);
    Some((bytes()?, bytes()?))
}

/// 0 where the system does not tell.
pub fn threads() -> u32 {
    std::fs::read("/proc/self/stat").ok().and_then(|text| Stat::parse(&text)).map_or(0, |stat| stat.threads as u32)
}

/// The resident bytes of these mappings. One that has just gone counts for nothing.
pub fn resident_in(mappings: &[Range<usize>]) -> Option<u64> {
    let (page, mut flags, mut pages) = (page_size(), [0_u8; 4096], 0);
    for mapping in mappings {
        for start in mapping.clone().step_by(flags.len() * page) {
            let count = flags.len().min((mapping.end - start) / page);
            // SAFETY: the call reads no memory, and writes a byte for each of `count` pages.
            if unsafe { libc::mincore(start as _, count * page, flags.as_mut_ptr().cast()) } == 0 {
                pages += flags[..count].iter().filter(|&&flag| flag & 1 == 1).count();
            } else if io::Error::last_os_error().raw_os_error() != Some(libc::ENOMEM) {
                return None;
            }
        }
    }
    Some((pages * page) as u64)
}
