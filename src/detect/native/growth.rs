//! Whether native memory grows, and how fast.

use crate::detect::{Counts, Evidence};
use crate::growth::series::{deepest_fall, gains, rise};
use crate::growth::{Rule, Trend};
use crate::native::{Allocator, Memory, Parts};

/// The allocator's caches and the VM's tables move its count by less than this in a cycle, and than this in a run.
const MIN_BYTES_A_CYCLE: f64 = 4096.0;
const MIN_BYTES: i64 = 32 << 10;
/// The rule judges whole units, so that a few stray bytes are no rise.
const UNIT: i64 = 1024;
/// Uneven growth below this is no cause for doubt.
const UNSURE_BYTES: i64 = 1 << 20;
/// Between captures, requests in flight and garbage hold native memory too. Growth must also be this many times the
/// largest fall.
pub(super) const LIVE_BYTES: i64 = 4 << 20;
const OVER_NOISE: i64 = 2;

/// Ruby's own growth takes more from the allocator than its objects count: rounded sizes and headers, the VM's tables,
/// and what a JIT knows about each byte of its code.
const OVER_GLIBC_BUFFERS: f64 = 0.1;
const OVER_BUFFERS: f64 = 0.3;
const BYTES_AN_OBJECT: f64 = 64.0;
const OVER_CODE: f64 = 4.0;

/// Freed blocks count as in use while they are in another thread's cache, which holds about this much.
const GLIBC_CACHE_BYTES: u64 = 256 << 10;
const CACHE_BYTES: u64 = 2 << 20;
/// As a process warms up, the VM's tables may gain this much, and a JIT's records of its code this much.
const VM_BYTES: u64 = 256 << 10;
const JIT_BYTES: u64 = 2 << 20;

/// What one comparison must show.
const ONCE_BYTES: i64 = 10 << 20;
const OVER_HEAP: i64 = 3;
const MAX_SLOTS: i64 = 50_000;
/// Memory comes from the system in steps, so a resident size must rise by this much in most cycles.
const RESIDENT_BYTES_A_CYCLE: i64 = 512 << 10;
const RISING_CYCLES: f64 = 0.7;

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
            .filter(|_| is_comparable || evidence.rule == Rule::Live)
    }

    /// Whether a part of the growth is too large to be chance.
    pub fn is_notable(rate: f64) -> bool {
        rate >= MIN_BYTES_A_CYCLE
    }

    fn new(rule: Rule, basis: Basis, series: &[i64]) -> Self {
        let gained = rule.even(series).iter().map(|bytes| bytes - series[0]).collect();
        Self {
            basis,
            trend: Trend::Growing,
            series: gained,
            rate: rule.rate(series),
            overhead: 0.0,
            buffers: 0.0,
            drift: [0.0; 2],
        }
    }

    fn in_allocator(evidence: &Evidence, in_use: &[i64]) -> Option<Self> {
        let (rule, memory) = (evidence.rule, &evidence.counts.memory);
        let units: Vec<_> = in_use.iter().map(|bytes| (bytes - in_use[0]) / UNIT).collect();
        let trend = if evidence.settings.work.keeps_pace(&units) { Trend::Growing } else { rule.trend(&units) };
        let floor = match (rule, trend) {
            (_, Trend::Steady | Trend::Slowing) => return None,
            (Rule::Once, _) => ONCE_BYTES,
            _ if rule == Rule::Live || !evidence.counts.collected => LIVE_BYTES.max(OVER_NOISE * deepest_fall(in_use)),
            (_, Trend::Unsure) => UNSURE_BYTES,
            (_, Trend::Growing) => MIN_BYTES,
        };
        let cycles = (rule.window(in_use).len() - 1) * rule.stride(in_use.len());
        let growth = Self {
            trend,
            // A run that can go on sees whether it stops.
            drift: if rule == Rule::Suspects { [0.0; 2] } else { drift(memory).map(|it| it as f64 / cycles as f64) },
            overhead: overhead(memory, |series| rule.rate(series)),
            buffers: rule.rate(&column(memory, |it| it.object_buffers)).max(0.0),
            ..Self::new(rule, Basis::Allocator, in_use)
        };
        let rate = growth.rate - growth.overhead;
        (Self::is_notable(rate) && rate * cycles as f64 > floor as f64).then_some(growth)
    }

    fn resident(evidence: &Evidence, basis: Basis, series: &[i64]) -> Option<Self> {
        let (rule, counts) = (evidence.rule, &evidence.counts);
        let [gain, bytes, slots] = [series, &counts.bytes, &counts.objects].map(|series| evidence.gain(series));
        let stride = rule.stride(counts.samples) as i64;
        let steps = gains(&rule.window(series), 1);
        let rises = steps.iter().filter(|&&step| step >= RESIDENT_BYTES_A_CYCLE * stride).count();
        let grows = match rule {
            Rule::Once => is_native_mismatch(gain, bytes, slots),
            Rule::Live if gain < ONCE_BYTES => false,
            _ => rises as f64 >= RISING_CYCLES * steps.len() as f64 && outgrows_heap(gain, bytes, slots / stride),
        };
        (grows && evidence.grows(series)).then(|| Self::new(rule, basis, series))
    }
}

/// For the differences between two snapshots.
pub fn is_native_mismatch(rss: i64, heap_bytes: i64, slots: i64) -> bool {
    rss > ONCE_BYTES && outgrows_heap(rss, heap_bytes, slots)
}

/// The bytes a cycle, if a run's samples so far give cause to sample `malloc`. They span `cycles`.
pub fn suspected_rate(memory: &[Memory], cycles: usize) -> Option<f64> {
    let in_use = in_use(memory)?;
    let rises = gains(&in_use, 1).iter().filter(|&&gain| Growth::is_notable(gain as f64)).count();
    // The first cycle also loads code and fills caches.
    let (memory, in_use, cycles) = (memory.get(1..)?, &in_use[1..], cycles.checked_sub(1)? as f64);
    let rate = (rise(in_use) as f64 - overhead(memory, |series| rise(series) as f64)) / cycles;
    (rises >= 2 && Growth::is_notable(rate)).then_some(rate)
}

/// The bytes that the allocator gained between two moments, beyond what Ruby's own growth explains.
pub(super) fn unexplained(before: &Memory, after: &Memory) -> f64 {
    let both = [before.clone(), after.clone()];
    in_use(&both).map_or(0.0, |in_use| rise(&in_use) as f64 - overhead(&both, |series| rise(series) as f64))
}

fn outgrows_heap(rss: i64, heap_bytes: i64, slots: i64) -> bool {
    rss > heap_bytes.saturating_mul(OVER_HEAP) && slots < MAX_SLOTS
}

fn in_use(memory: &[Memory]) -> Option<Vec<i64>> {
    memory.iter().map(|it| it.native_in_use).collect::<Option<Vec<_>>>().filter(|series| !series.is_empty())
}

fn column(memory: &[Memory], read: fn(&Memory) -> u64) -> Vec<i64> {
    memory.iter().map(|it| read(it) as i64).collect()
}

fn drift(memory: &[Memory]) -> [u64; 2] {
    let caches = |it: &Memory| {
        let each = if it.allocator == Allocator::Glibc { GLIBC_CACHE_BYTES } else { CACHE_BYTES };
        each * u64::from(it.threads.saturating_sub(1))
    };
    let caches = memory.iter().map(caches).max().unwrap_or(0);
    [caches + VM_BYTES, caches + memory.iter().map(warming).max().unwrap_or(VM_BYTES)]
}

/// What the VM itself may gain as it warms up.
///
/// Ruby 3.1 fills YJIT's whole area as it starts, which makes it far larger than any real code beside that heap. New
/// code then does not show, and [`OVER_CODE`] allows nothing. The heap, which has the bytecode, bounds the records.
fn warming(memory: &Memory) -> u64 {
    match memory.parts {
        Parts { jit: 0, .. } => VM_BYTES,
        Parts { jit, ruby_objects, .. } if jit > ruby_objects / 2 => JIT_BYTES.max(ruby_objects / 4),
        _ => JIT_BYTES,
    }
}

fn overhead(memory: &[Memory], growth: impl Fn(&[i64]) -> f64) -> f64 {
    let of = |read| growth(&column(memory, read)).max(0.0);
    let is_glibc = memory.iter().all(|it| it.allocator == Allocator::Glibc);
    (if is_glibc { OVER_GLIBC_BUFFERS } else { OVER_BUFFERS }) * of(|it| it.object_buffers)
        + BYTES_AN_OBJECT * of(|it| it.object_count)
        + OVER_CODE * of(|it| it.parts.jit)
}
