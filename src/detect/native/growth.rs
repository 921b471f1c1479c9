//! Whether native memory grows, and how fast.

use crate::detect::{Counts, Evidence};
use crate::growth::noise::{NOTABLE_BYTES, OVER_NOISE, RESIDENT_BYTES, STRAY_BYTES};
use crate::growth::series::{bounds, deepest_fall, gains, rise};
use crate::growth::{Rule, Trend};
use crate::native::{Allocator, Memory, Parts};

/// The rule judges whole units, so that a few stray bytes are no rise.
const UNIT: i64 = 1024;
/// A run goes on for this much in its later half, which is a page.
const LATE_BYTES: i64 = 4 * UNIT;
/// Between captures, requests in flight hold native memory too.
pub(super) const LIVE_BYTES: i64 = 4 << 20;

/// Ruby's own growth takes more from the allocator than its objects count: rounded sizes and headers, and the VM's
/// tables.
const OVER_GLIBC_BUFFERS: f64 = 0.1;
const OVER_BUFFERS: f64 = 0.3;
const BYTES_AN_OBJECT: f64 = 64.0;
/// So do a JIT's records, which are small blocks: 47% more under glibc, as YJIT compiled a Rails app.
const OVER_RECORDS: f64 = 0.75;
/// The records for each byte of code, of a JIT that does not count them.
const OVER_CODE: f64 = 4.0;

/// Freed blocks count as in use while they are in another thread's cache, which holds about this much
/// under glibc, and under other allocators. The VM's tables may gain as much as the first while it warms up, and the
/// records of a JIT that does not count them as much as the second.
const SMALL_CACHE_BYTES: u64 = 256 << 10;
const LARGE_CACHE_BYTES: u64 = 2 << 20;

/// HeapScope's rule for one comparison: RSS outgrew the heap by this factor, with fewer new objects than this.
const OVER_HEAP: i64 = 3;
const MAX_SLOTS: i64 = 50_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// The allocator's bytes in use.
    Allocator,
    /// Resident memory that is in no known part.
    Mappings,
    Rss,
}

pub(super) struct Growth {
    pub basis: Basis,
    /// Growing or unsure.
    pub trend: Trend,
    /// The bytes gained since the first sample, at each evenly spaced one.
    pub series: Vec<i64>,
    pub rate: f64,
    /// The part of `rate` that Ruby's own growth could explain.
    pub overhead: f64,
    /// The rate of what the objects do count.
    pub buffers: f64,
    /// The rate that samples may show for the buffers of garbage, where no GC was forced.
    pub garbage: f64,
    /// The least rate that is no chance in this run.
    pub least: f64,
    /// The rates that caches and warming up could explain: of growth that no sample found, and of the VM's own.
    pub drift: [f64; 2],
}

impl Growth {
    pub fn of(evidence: &Evidence) -> Option<Self> {
        let Counts { collected, reachable, memory, rss, .. } = &evidence.counts;
        // Garbage holds native memory, and is in no graph. Captures have a floor for that.
        let is_comparable = *collected || !reachable;
        let Some(in_use) = in_use(memory) else {
            return Self::resident(evidence, Basis::Rss, rss).filter(|_| is_comparable);
        };
        // A block that was never touched lets `native` take in resident memory that is not the allocator's.
        let rest = column(memory, |it| (it.parts.other + it.parts.native).saturating_sub(it.own + it.gaps));
        let unknown: Vec<_> = rest.iter().zip(&in_use).map(|(rest, bytes)| rest - (bytes - in_use[0])).collect();
        Self::in_allocator(evidence, &in_use)
            .or_else(|| Self::resident(evidence, Basis::Mappings, &unknown))
            .filter(|_| is_comparable || evidence.rule.is_live())
    }

    /// The least growth of the allocator's count, over the whole run, that is no chance.
    pub fn floor(evidence: &Evidence) -> Option<i64> {
        let Counts { collected, reachable, memory, .. } = &evidence.counts;
        let least = match evidence.rule {
            rule if !rule.has_trend() => RESIDENT_BYTES,
            rule if rule.is_live() || !(*collected || *reachable) => LIVE_BYTES,
            _ if *collected => STRAY_BYTES,
            _ => return None,
        };
        in_use(memory).map(|in_use| least.max(OVER_NOISE * deepest_fall(evidence.rule.window(&in_use))))
    }

    fn new(rule: Rule, basis: Basis, series: &[i64]) -> Self {
        let gained = rule.shown(series).iter().map(|bytes| bytes - series[0]).collect();
        Self {
            basis,
            trend: Trend::Growing,
            series: gained,
            rate: rule.rate(series),
            overhead: 0.0,
            buffers: 0.0,
            garbage: 0.0,
            least: 0.0,
            drift: [0.0; 2],
        }
    }

    fn in_allocator(evidence: &Evidence, in_use: &[i64]) -> Option<Self> {
        let (rule, memory) = (evidence.rule, &evidence.counts.memory);
        let units: Vec<_> = in_use.iter().map(|bytes| (bytes - in_use[0]) / UNIT).collect();
        let (trend, floor) = match (rule.trend(&units), Self::floor(evidence)?) {
            (Trend::Steady | Trend::Slowing, _) => return None,
            (Trend::Growing, floor) => (Trend::Growing, floor),
            (_, floor) if rule.late_gain(in_use) * OVER_NOISE < floor.max(NOTABLE_BYTES) => return None,
            (_, floor) => (Trend::Unsure, floor.max(NOTABLE_BYTES)),
        };
        let cycles = rule.span(in_use.len());
        let overhead = overhead(memory, |series| rule.rate(series));
        // A run that can go on has the floors that it would have at its end.
        let reach = if rule.is_open() { evidence.settings.reach.max(1.0) } else { 1.0 };
        let growth = Self {
            trend,
            overhead,
            least: floor as f64 / cycles / reach,
            drift: drift(memory).map(|bytes| bytes as f64 / cycles / reach),
            buffers: rule.rate(&column(memory, |it| it.object_buffers)).max(0.0),
            garbage: garbage(&evidence.counts) as f64 / cycles,
            ..Self::new(rule, Basis::Allocator, in_use)
        };
        let is_current = !rule.is_open() || rule.late_gain(in_use) >= LATE_BYTES;
        (is_current && growth.rate - overhead > growth.least).then_some(growth)
    }

    fn resident(evidence: &Evidence, basis: Basis, series: &[i64]) -> Option<Self> {
        let (rule, counts) = (evidence.rule, &evidence.counts);
        let [gain, bytes, slots] = [series, &counts.bytes, &counts.objects].map(|series| evidence.gain(series));
        // Resident memory also grows when pages that were there are first touched, which a worker does as it warms up, and
        // with garbage. What is in no part is a remainder, and no surer than the garbage that came and went.
        let grows = if rule.has_trend() {
            let (low, high) = bounds(&column(&counts.memory, |it| it.parts.ruby_objects));
            let least = if counts.collected { RESIDENT_BYTES / 4 } else { RESIDENT_BYTES.max(high - low) };
            let steady = (rule.rate(series) * rule.span(series.len())) as i64;
            steady.min(gain).min(rule.late_gain(series) * OVER_HEAP) > least && gain > bytes.saturating_mul(OVER_HEAP)
        } else {
            is_native_mismatch(gain, bytes, slots)
        };
        (grows && evidence.grows(series)).then(|| Self::new(rule, basis, series))
    }
}

/// For the differences between two snapshots.
pub fn is_native_mismatch(rss: i64, heap_bytes: i64, slots: i64) -> bool {
    rss > RESIDENT_BYTES && rss > heap_bytes.saturating_mul(OVER_HEAP) && slots < MAX_SLOTS
}

/// The bytes a cycle, if a run's samples so far give cause to sample `malloc`. They span `cycles`.
pub fn suspected_rate(memory: &[Memory], cycles: usize) -> Option<f64> {
    let in_use = in_use(memory)?;
    let rises = gains(&in_use, 1).iter().filter(|&&gain| gain >= UNIT).count();
    // The first cycle also loads code and fills caches.
    let gain = unexplained(memory.get(1)?, memory.last()?);
    (rises >= 2 && gain >= LATE_BYTES as f64).then(|| gain / (cycles.max(2) - 1) as f64)
}

/// The bytes that the allocator gained between two moments, beyond what Ruby's own growth explains.
pub(super) fn unexplained(before: &Memory, after: &Memory) -> f64 {
    let both = [before.clone(), after.clone()];
    in_use(&both).map_or(0.0, |in_use| rise(&in_use) as f64 - overhead(&both, |series| rise(series) as f64))
}

/// Whether it gained over `floor` between two samples of which the later has no more C objects, garbage included.
pub(super) fn outlasts_garbage(memory: &[Memory], floor: i64) -> bool {
    let mut pairs = memory.iter().enumerate().flat_map(|(at, now)| memory[..at].iter().map(move |it| (it, now)));
    pairs.any(|(then, now)| now.c_objects <= then.c_objects && unexplained(then, now) > floor as f64)
}

fn in_use(memory: &[Memory]) -> Option<Vec<i64>> {
    memory.iter().map(|it| it.native_in_use).collect::<Option<Vec<_>>>().filter(|series| !series.is_empty())
}

/// The bytes of the objects that nothing held at the last sample.
fn garbage(counts: &Counts) -> i64 {
    let last = counts.memory.last().zip(counts.bytes.last()).filter(|_| !counts.collected);
    last.map_or(0, |(memory, held)| (memory.parts.ruby_objects as i64 - held).max(0))
}

fn column(memory: &[Memory], read: fn(&Memory) -> u64) -> Vec<i64> {
    memory.iter().map(|it| read(it) as i64).collect()
}

fn drift(memory: &[Memory]) -> [u64; 2] {
    let caches = |it: &Memory| {
        let each = if it.allocator == Allocator::Glibc { SMALL_CACHE_BYTES } else { LARGE_CACHE_BYTES };
        each * u64::from(it.threads.saturating_sub(1))
    };
    let caches = memory.iter().map(caches).max().unwrap_or(0);
    [caches + SMALL_CACHE_BYTES, caches + memory.iter().map(warming).max().unwrap_or(SMALL_CACHE_BYTES)]
}

/// What the VM itself may gain as it warms up.
///
/// Ruby 3.1 fills YJIT's whole area as it starts, which makes it far larger than any real code beside that heap. New
/// code then does not show, and [`OVER_CODE`] allows nothing. The heap, which has the bytecode, bounds the records.
fn warming(memory: &Memory) -> u64 {
    match memory.parts {
        Parts { jit, .. } if jit == 0 || memory.jit_records > 0 => SMALL_CACHE_BYTES,
        Parts { jit, ruby_objects, .. } if jit > ruby_objects / 2 => LARGE_CACHE_BYTES.max(ruby_objects / 4),
        _ => LARGE_CACHE_BYTES,
    }
}

fn overhead(memory: &[Memory], growth: impl Fn(&[i64]) -> f64) -> f64 {
    let of = |read| growth(&column(memory, read)).max(0.0);
    let is_glibc = memory.iter().all(|it| it.allocator == Allocator::Glibc);
    let counts_records = memory.iter().any(|it| it.jit_records > 0);
    (if is_glibc { OVER_GLIBC_BUFFERS } else { OVER_BUFFERS }) * of(|it| it.object_buffers)
        + BYTES_AN_OBJECT * of(|it| it.object_count)
        + if counts_records { OVER_RECORDS * of(|it| it.jit_records) } else { OVER_CODE * of(|it| it.parts.jit) }
}
