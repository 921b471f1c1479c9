//! HS010: memory that the Ruby heap does not account for.

use super::{Evidence, Finding, code};
use crate::growth::Rule;
use crate::words;

const RSS_BYTES: i64 = 10 << 20;
const OVER_HEAP: i64 = 3;
const MAX_SLOTS: i64 = 50_000;
/// The allocator takes memory from the system in steps, so RSS must rise by this much in most cycles.
const RSS_BYTES_A_CYCLE: i64 = 512 << 10;
const RISING_CYCLES: f64 = 0.7;

/// For the differences between two snapshots.
pub fn is_native_mismatch(rss: i64, heap_bytes: i64, slots: i64) -> bool {
    rss > RSS_BYTES && outgrows_heap(rss, heap_bytes, slots)
}

fn outgrows_heap(rss: i64, heap_bytes: i64, slots: i64) -> bool {
    rss > heap_bytes.saturating_mul(OVER_HEAP) && slots < MAX_SLOTS
}

pub(super) fn finding(evidence: &Evidence) -> Option<Finding> {
    let [rss, bytes, slots] =
        [&evidence.counts.rss, &evidence.counts.bytes, &evidence.counts.objects].map(|series| evidence.gain(series));
    // Uncollected garbage takes RSS and is in no graph.
    let comparable = evidence.counts.collected || !evidence.counts.reachable;
    // Objects of C code's take memory that Ruby does not count, so a cache of them explains a rise until it is full.
    let is_explained = evidence.set_aside.iter().chain(&evidence.unsure).any(|holder| holder.traits.wraps_native);
    let mismatch = if evidence.has_trend() {
        let stride = evidence.rule.stride(evidence.counts.samples) as i64;
        (!is_explained || evidence.rule == Rule::Suspects)
            && rises_steadily(evidence, stride)
            && outgrows_heap(rss, bytes, slots / stride)
    } else {
        is_native_mismatch(rss, bytes, slots)
    };
    (comparable && mismatch).then(|| {
        let derived = format!(
            "RSS grew by {}, and the Ruby heap by {}",
            words::bytes(rss as f64),
            words::bytes(bytes.max(0) as f64)
        );
        Finding::new(code::NATIVE_MEMORY, format!("RSS {}", words::span(&evidence.counts.rss, words::bytes)), derived).advise(
            "A C extension keeps memory that Ruby does not know of, or the allocator has fragmented.",
            "Try MALLOC_ARENA_MAX=2 or jemalloc. If it still grows, profile the native libraries that the work calls.",
        )
    })
}

fn rises_steadily(evidence: &Evidence, stride: i64) -> bool {
    let window = evidence.rule.window(&evidence.counts.rss);
    let rises = window.windows(2).filter(|pair| pair[1] - pair[0] >= RSS_BYTES_A_CYCLE * stride).count();
    evidence.grows(&evidence.counts.rss) && rises as f64 >= RISING_CYCLES * (window.len() - 1) as f64
}
