//! Why a recorded process's memory grew, from its timeline and from what its captures showed.
//!
//! The rise of RSS is handed out once, to the surest claims first: what the captures saw leak, what is left of the
//! surges, what the leaks must have taken before and after the captures, and what the allocator keeps. So a job that
//! leaks is no peak as well, and nor does a peak that was freed count again as the allocator's.

use super::{MB, Surge, Timeline};
use crate::detect::allocator_advice;
use crate::native::Memory;
use crate::trace::Name;
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;

/// RSS that rose by less than this is level, and so is RSS that rose by less than one part in this many.
const LEVEL_BYTES: u64 = 2 * MB;
const LEVEL_SHARE: u64 = 30;
/// RSS has stopped rising if the later half of its life had less than one part in this many of the whole rise.
const LATE_SHARE: u64 = 10;
/// A surge that was under way at the end is a cause by itself if it is one part in this many of RSS.
const OPEN_PEAK: u64 = 10;
/// One that is over must be this large, because the first requests of any process load code.
const PAST_PEAK_BYTES: u64 = 50 * MB;
/// Less than this is not worth a change to a job, or to the allocator's settings.
const WORTH_BYTES: u64 = 10 * MB;
/// Fewer requests or jobs than this, such as a few long jobs, are no measure of the work.
const FEW_REQUESTS: f64 = 50.0;

/// What the captures showed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Found {
    /// Each one's Unix time.
    pub times: Vec<f64>,
    pub leaks: Vec<Leak>,
    pub is_healthy: bool,
    /// At the newest one.
    pub memory: Option<Memory>,
}

#[derive(Default, Deserialize)]
pub struct Leak {
    /// What it gained from the first capture to the last.
    pub bytes: u64,
    /// The requests and jobs that feed it.
    pub jobs: Vec<String>,
}

/// The causes' bytes and `unexplained` add up to `rise`.
#[derive(Debug, Serialize)]
pub struct Account {
    /// From the least RSS to the last.
    pub rise: u64,
    /// At least one, the largest first.
    pub causes: Vec<Cause>,
    pub unexplained: u64,
    /// The part of that which came before the first capture.
    pub early: u64,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    /// One of [`Found::leaks`].
    Leak {
        index: usize,
        bytes: u64,
    },
    Peak(Peak),
    Allocator {
        bytes: u64,
        advice: Vec<String>,
    },
    /// The captures rule out a leak.
    Healthy,
    /// RSS did not grow, or has long stopped.
    Level,
    Unknown,
}

/// What is left of all the surges of one request or job.
#[derive(Debug, Default, PartialEq, Serialize)]
pub struct Peak {
    pub name: Name,
    pub bytes: u64,
    pub runs: u64,
    /// When the last one grew.
    pub age: f64,
    pub in_flight: bool,
    pub site: Option<Name>,
    pub is_late: bool,
    /// For the allocator, if it keeps most of this.
    pub advice: Vec<String>,
}

impl Cause {
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Leak { bytes, .. } | Self::Peak(Peak { bytes, .. }) | Self::Allocator { bytes, .. } => *bytes,
            Self::Healthy | Self::Level | Self::Unknown => 0,
        }
    }
}

/// Lowers the claims in proportion until they fit into what is left, and takes them from it.
fn grant<'a>(left: &mut u64, claims: impl IntoIterator<Item = &'a mut u64>) {
    let claims: Vec<_> = claims.into_iter().collect();
    let (whole, asked) = (u128::from(*left), claims.iter().map(|claim| u128::from(**claim)).sum::<u128>());
    for claim in claims {
        *claim = (u128::from(*claim) * whole / asked.max(whole).max(1)) as u64;
        *left -= *claim;
    }
}

impl Timeline {
    pub fn account(&self, found: &Found) -> Account {
        let rise = self.last().rss - self.low_since(0.0);
        let mut causes = self.share_out(rise, found);
        if !causes.iter().any(|cause| self.stands_alone(cause, rise)) {
            causes.clear();
        }
        causes.sort_by_key(|cause| Reverse(cause.bytes()));
        let unexplained = rise - causes.iter().map(Cause::bytes).sum::<u64>();
        if causes.is_empty() || (found.leaks.is_empty() && unexplained * 2 > rise) {
            causes.push(match found.is_healthy {
                true => Cause::Healthy,
                false if self.is_level(found.times.len()) => Cause::Level,
                false => Cause::Unknown,
            });
        }
        let early = found.times.first().map_or(0, |time| self.quiet_rise_until(time - self.process.started_at));
        Account { rise, causes, unexplained, early: early.min(unexplained) }
    }

    /// What it had done at each of these Unix times: its requests, or the time itself if it served few.
    pub fn work(&self, times: &[f64]) -> Vec<f64> {
        let served: Vec<_> = times.iter().map(|time| self.requests_at(time - self.process.started_at)).collect();
        let is_requests = served.first().zip(served.last()).is_some_and(|(first, last)| last - first >= FEW_REQUESTS);
        if is_requests { served } else { times.to_vec() }
    }

    fn requests_at(&self, age: f64) -> f64 {
        let before = self.at(age);
        let Some(after) = self.ticks.iter().find(|it| it.age > age.max(before.age)) else {
            return before.requests as f64;
        };
        let part = (age - before.age).max(0.0) / (after.age - before.age);
        before.requests as f64 + part * after.requests.saturating_sub(before.requests) as f64
    }

    fn share_out(&self, mut left: u64, found: &Found) -> Vec<Cause> {
        let mut seen: Vec<_> = found.leaks.iter().map(|leak| leak.bytes).collect();
        let (mut feeding, mut peaks): (Vec<_>, Vec<_>) = self.peaks().into_iter().partition(|it| self.feeds(it, found));
        grant(&mut left, &mut seen);
        grant(&mut left, peaks.iter_mut().map(|peak| &mut peak.bytes));
        let mut unseen = self.outside_captures(&seen, &found.times);
        grant(&mut left, &mut unseen);
        grant(&mut left, feeding.iter_mut().map(|peak| &mut peak.bytes));
        peaks.append(&mut feeding);
        peaks.retain(|peak| peak.bytes >= WORTH_BYTES);
        let kept = found.memory.as_ref().and_then(|memory| self.kept(memory, &mut peaks, left));
        let leaks = seen.iter().zip(unseen).enumerate().map(|(index, (a, b))| Cause::Leak { index, bytes: a + b });
        leaks.chain(peaks.into_iter().map(Cause::Peak)).chain(kept).collect()
    }

    /// Whether it is worth telling with no other cause beside it.
    fn stands_alone(&self, cause: &Cause, rise: u64) -> bool {
        match cause {
            Cause::Peak(it) => it.bytes >= PAST_PEAK_BYTES || (it.in_flight && it.bytes * OPEN_PEAK >= self.last().rss),
            Cause::Allocator { bytes, .. } => bytes * 2 >= rise,
            _ => true,
        }
    }

    /// The least RSS from this age on.
    fn low_since(&self, age: f64) -> u64 {
        self.ticks.iter().filter(|tick| tick.age >= age).map(|tick| tick.rss).min().unwrap_or(self.last().rss)
    }

    fn lasting(&self, surge: &Surge) -> u64 {
        surge.lasting(self.low_since(surge.age))
    }

    /// What RSS had gained for good by this age, other than in surges.
    fn quiet_rise_until(&self, age: f64) -> u64 {
        let before = self.surges.iter().filter(|surge| surge.age <= age);
        let rise = self.low_since(self.at(age).age) - self.low_since(0.0);
        before.fold(rise, |rise, surge| rise.saturating_sub(self.lasting(surge)))
    }

    /// A peak may have its line from a surge of which nothing is left.
    fn peaks(&self) -> Vec<Peak> {
        let mut surges: Vec<_> = self.surges.iter().map(|surge| (surge, self.lasting(surge))).collect();
        surges.sort_by_key(|&(surge, left)| (&surge.name, surge.site.is_none(), surge.is_late, Reverse(left)));
        let peak = |all: &[(&Surge, u64)]| {
            let Surge { name, site, is_late, .. } = all[0].0.clone();
            let mut peak = Peak { name, site, is_late, ..Peak::default() };
            for (surge, left) in all.iter().filter(|(_, left)| *left >= MB) {
                (peak.bytes, peak.runs) = (peak.bytes + left, peak.runs + 1 + u64::from(surge.earlier));
                peak.age = peak.age.max(surge.age);
                peak.in_flight |= self.flights.iter().any(|flight| flight.id == surge.id);
            }
            peak
        };
        surges.chunk_by(|a, b| a.0.name == b.0.name).map(peak).collect()
    }

    /// A flight that has run through several captures may feed a leak that has no lines to say so.
    fn feeds(&self, peak: &Peak, found: &Found) -> bool {
        let long_ago = self.last().age - 2.0 * self.process.every;
        self.flights.iter().any(|flight| flight.name == peak.name && flight.age < long_ago)
            || found.leaks.iter().flat_map(|leak| &leak.jobs).any(|job| **job == *peak.name)
    }

    /// What each leak took at the same pace before the first capture and after the last, as far as RSS rose then.
    fn outside_captures(&self, seen: &[u64], times: &[f64]) -> Vec<u64> {
        let &[first, .., last] = times else { return vec![0; seen.len()] };
        let start = self.process.started_at;
        let work = self.work(&[start, first, last, start + self.last().age]);
        let (inside, outside) = (work[2] - work[1], (work[1] - work[0]).max(0.0) + (work[3] - work[2]).max(0.0));
        let ratio = if inside > 0.0 { outside / inside } else { 0.0 };
        let mut claims: Vec<_> = seen.iter().map(|&bytes| (bytes as f64 * ratio) as u64).collect();
        let before = self.at(first - start).rss.saturating_sub(self.low_since(0.0));
        grant(&mut (before + self.last().rss.saturating_sub(self.at(last - start).rss)), &mut claims);
        claims
    }

    /// What was free in the allocator at the last capture belongs first to the peaks that are over.
    fn kept(&self, memory: &Memory, peaks: &mut [Peak], left: u64) -> Option<Cause> {
        let then = memory.rss_bytes.saturating_sub(self.low_since(0.0));
        let mut free = (memory.parts.allocator_free + memory.gaps).min(then);
        for peak in peaks.iter_mut().filter(|peak| !peak.in_flight || peak.runs > 1) {
            peak.advice = if free * 2 >= peak.bytes { allocator_advice(memory) } else { Vec::new() };
            free = free.saturating_sub(peak.bytes);
        }
        let bytes = free.min(left);
        (bytes >= WORTH_BYTES).then(|| Cause::Allocator { bytes, advice: allocator_advice(memory) })
    }

    /// The later half of its life counts only if a rise then would have been captured. One that grew for longer than
    /// a boot takes must also have worked then, because a leak rests while its process is idle.
    fn is_level(&self, captures: usize) -> bool {
        let (last, middle) = (self.last(), self.at(self.last().age / 2.0));
        let counts = last.age / 2.0 >= self.process.every && (captures < 2 || last.requests > middle.requests);
        let (whole, late) = (last.rss.saturating_sub(self.at(0.0).rss), last.rss.saturating_sub(middle.rss));
        let little = LEVEL_BYTES.max(last.rss / LEVEL_SHARE);
        whole < little || (counts && late < little.min(whole / LATE_SHARE))
    }
}
