//! HS011: memory that was freed, and that the allocator keeps.

use super::{Evidence, Finding, code};
use crate::growth::noise::RESIDENT_BYTES;
use crate::native::{Allocator, Memory};
use crate::words;

/// Whether RSS grew over these samples, and mostly in memory that is free.
pub fn is_retaining(memory: &[Memory]) -> bool {
    let [first, .., last] = memory else { return false };
    let gain = |read: fn(&Memory) -> u64| read(last).saturating_sub(read(first));
    let (rss, free) = (gain(programs_rss), gain(|it| it.parts.allocator_free + it.gaps));
    rss.min(free) >= RESIDENT_BYTES as u64 && free * 2 >= rss
}

fn programs_rss(memory: &Memory) -> u64 {
    memory.rss_bytes.saturating_sub(memory.own)
}

pub(super) fn finding(evidence: &Evidence) -> Option<Finding> {
    let memory = Some(&evidence.counts.memory).filter(|memory| is_retaining(memory))?;
    let (first, last) = (&memory[0], memory.last()?);
    let [grown, free, returnable] =
        [programs_rss(last) - programs_rss(first), last.parts.allocator_free + last.gaps, last.parts.allocator_free]
            .map(|bytes| words::bytes(bytes as f64));
    let returnable = if last.is_tried { returnable } else { format!("at most {returnable}") };
    let fact =
        format!("RSS grew by {grown}, and the allocator keeps {free} that is free. It could give back {returnable}.");
    let mut finding =
        Finding::new(code::ALLOCATOR_RETENTION, fact, "The bytes in use do not explain the growth".into());
    finding.hypothesis =
        Some("The work's peak was freed, and the allocator keeps it for the next one. That is no leak.".into());
    finding.suggestions = allocator_advice(last);
    Some(finding)
}

/// What would make this process's allocator keep less. `bench/suites/allocator.rb` measures each piece but the one for
/// jemalloc 3 and 4, which have no decay.
pub fn allocator_advice(memory: &Memory) -> Vec<String> {
    /// Without it, jemalloc gives back nothing for a thread that is idle.
    const DECAY: &str = "MALLOC_CONF=dirty_decay_ms:1000,background_thread:true";
    // One of the threads may be Ruby's timer.
    let has_arenas = memory.threads > 3 && memory.arena_max.is_none_or(|max| max > 2);
    let arenas = has_arenas.then(|| "Set MALLOC_ARENA_MAX=2, so that threads reuse each other's freed memory.".into());
    match memory.allocator {
        Allocator::Glibc => arenas
            .into_iter()
            .chain([format!("Call malloc_trim(0) after the peak, or use jemalloc with {DECAY}.")])
            .collect(),
        Allocator::Jemalloc if memory.is_old_jemalloc => {
            vec!["Set MALLOC_CONF=lg_dirty_mult:8, so that jemalloc keeps fewer freed pages.".into()]
        }
        Allocator::Jemalloc => vec![format!("Set {DECAY}, so that jemalloc gives freed memory back sooner.")],
        Allocator::Other => Vec::new(),
    }
}
