//! Chooses the requests that have lines and bytes, and the allocations to sample within them.

use super::Request;
use super::bloat::{WORTH_A_TRACE, explains};
use crate::Stride;
use std::hash::{DefaultHasher, Hasher};

/// Routes share these by hash, so memory is fixed however many there are.
const SLOTS: usize = 4096;
/// The CPU time that may be saved up, and that a new process starts with so that its first requests are traced.
const CREDIT_NANOS: f64 = 100e6;
/// Only this share of the allowance is spent. The costs are estimates, and untraced requests cost a little too.
const MARGIN: f64 = 0.5;
/// A route's first allocations are sampled densely, so that one request already shows its lines. The interval then
/// grows with what has been seen, up to where a sample costs less than the hook itself.
const INTERVALS: (u64, u64) = (8, 1000);
const SEEN_PER_INTERVAL: u64 = 500;
/// After a request has raised RSS by much, its route is traced until one like it shows, or this many times.
const OWED_TRACES: u8 = 8;

#[derive(Clone, Copy, Debug)]
pub enum Policy {
    /// Trace this share of the requests.
    Rate(f64),
    /// Trace as many as this share of the process's CPU time pays for.
    Overhead(f64),
}

impl Policy {
    /// With a share of 0, nothing is counted at all.
    pub fn is_on(self) -> bool {
        matches!(self, Self::Rate(share) | Self::Overhead(share) if share > 0.0)
    }

    /// Where every request is counted, that takes half of the allowance.
    pub fn beside_counting(self) -> Self {
        if let Self::Overhead(share) = self { Self::Overhead(share / 2.0) } else { self }
    }
}

#[derive(Clone, Copy, Default)]
struct Route {
    /// The number of traces that had begun when this route last had one. 0 if it never had.
    last_turn: u64,
    allocations_seen: u64,
    /// The rise of RSS that no trace has explained, and how many more may try.
    owed: (u64, u8),
}

/// A token bucket of CPU time. A route that has waited longest for its turn may borrow, so rare ones get their share.
pub struct TraceThrottle {
    routes: Vec<Route>,
    routes_seen: u64,
    turns: u64,
    balance: f64,
    cpu_nanos: Option<u64>,
    random: fastrand::Rng,
}

impl TraceThrottle {
    pub fn new(seed: u64) -> Self {
        let (routes, random) = (vec![Route::default(); SLOTS], fastrand::Rng::with_seed(seed));
        Self { routes, routes_seen: 0, turns: 0, balance: CREDIT_NANOS, cpu_nanos: None, random }
    }

    /// Whether to trace a request that begins now. `cpu_nanos` reads the process's CPU clock.
    ///
    /// Each `group` gets its turns, however rare it is. That skews a sum over several groups toward the rare ones.
    pub fn admit(&mut self, key: u64, group: u64, policy: Policy, cpu_nanos: impl FnOnce() -> u64) -> bool {
        let (last_turn, owed) =
            (self.routes[group as usize % SLOTS].last_turn, self.routes[key as usize % SLOTS].owed.1);
        let admitted = match policy {
            _ if !policy.is_on() => false,
            _ if owed > 0 => true,
            Policy::Rate(rate) => self.random.f64() < rate,
            Policy::Overhead(share) => {
                let now = cpu_nanos();
                let earned = now.saturating_sub(self.cpu_nanos.replace(now).unwrap_or(now)) as f64 * share * MARGIN;
                self.balance = (self.balance + earned).min(CREDIT_NANOS);
                let overdue = last_turn == 0 || self.turns - last_turn + 1 >= self.routes_seen.max(2);
                self.balance > if overdue { -CREDIT_NANOS } else { 0.0 }
            }
        };
        if admitted {
            self.turns += 1;
            self.routes_seen += u64::from(last_turn == 0);
            self.routes[group as usize % SLOTS].last_turn = self.turns;
        }
        admitted
    }

    /// Call it as each request ends.
    pub fn review(&mut self, key: u64, request: &Request) {
        let (growth, tries) = &mut self.routes[key as usize % SLOTS].owed;
        if request.rss_growth >= WORTH_A_TRACE {
            (*growth, *tries) = (request.rss_growth, OWED_TRACES);
        }
        if let Some(spans) = request.spans.as_ref().filter(|_| request.is_chosen) {
            *tries = if request.weighed && !explains(spans.bytes, *growth) { tries.saturating_sub(1) } else { 0 };
        }
    }

    /// Debt is capped, so that a spell at a fixed rate, or one huge job, does not stop tracing for hours.
    pub fn charge(&mut self, nanos: u64) {
        self.balance = (self.balance - nanos as f64).max(-100.0 * CREDIT_NANOS);
    }

    /// Chooses among the allocations of a segment, of whose kind one in `density` is watched.
    pub fn stride(&mut self, key: u64, density: usize) -> Stride {
        Stride::new(self.next_interval(key).div_ceil(density), &mut self.random)
    }

    /// Call it for the allocation at which a request's stride has none left. Gives how many that one stands for.
    pub fn sample(&mut self, key: u64, density: usize, stride: &mut Stride) -> u64 {
        let weight = std::mem::replace(&mut stride.gap, self.next_interval(key).div_ceil(density));
        stride.pass(1, &mut self.random);
        weight as u64
    }

    fn next_interval(&mut self, key: u64) -> usize {
        let seen = &mut self.routes[key as usize % SLOTS].allocations_seen;
        let interval = (*seen / SEEN_PER_INTERVAL).clamp(INTERVALS.0, INTERVALS.1);
        *seen = seen.saturating_add(interval);
        interval as usize
    }
}

/// Stands for a request's endpoint before the app has routed it: its name or path, without the parts that hold digits.
pub fn route_key(name: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    for part in name.split(|&byte| byte == b'/') {
        let is_id = name.starts_with(b"/") && part.iter().any(u8::is_ascii_digit);
        hasher.write(if is_id { b"*" } else { part });
        hasher.write_u8(b'/');
    }
    hasher.finish()
}
