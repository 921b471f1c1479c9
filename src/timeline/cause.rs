//! Why a recorded process's memory grew, from its timeline and from what its captures showed.

use super::{Flight, MB, Surge, Timeline};
use crate::detect::allocator_advice;
use crate::native::Memory;
use serde::{Deserialize, Serialize};

/// RSS that rose by less than this is level, and so is RSS that rose by less than one part in this many.
const LEVEL_BYTES: u64 = 2 * MB;
const LEVEL_SHARE: u64 = 30;
/// RSS has stopped rising if the later half of its life had less than one part in this many of the whole rise.
const LATE_SHARE: u64 = 10;
/// A surge that was under way at the end is a peak if it is one part in this many of RSS.
const OPEN_PEAK: u64 = 10;
/// One that is over must be larger, because the first requests of any process load code.
const PAST_PEAK: u64 = 4;
const PAST_PEAK_BYTES: u64 = 50 * MB;
/// A surge counts as under way for this many seconds after it last grew, as its response is still being sent.
const RECENT_SECONDS: f64 = 2.0;
/// Less than this is not worth a change of the allocator's settings.
const KEPT_BYTES: u64 = 10 * MB;
/// Fewer requests or jobs than this, such as a few long jobs, are no measure of the work.
const FEW_REQUESTS: f64 = 50.0;

/// What the captures showed.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Found {
    pub captures: usize,
    pub has_leak: bool,
    pub is_healthy: bool,
    /// At the newest one.
    pub memory: Option<Memory>,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Cause {
    /// The captures name it.
    Leak,
    Peak {
        #[serde(flatten)]
        surge: Surge,
        in_flight: bool,
    },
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

impl Timeline {
    /// At least one, the most direct first.
    pub fn causes(&self, found: &Found) -> Vec<Cause> {
        let kept = found.memory.as_ref().and_then(|memory| self.kept(memory));
        let peak = self.final_peak(found.has_leak).or_else(|| self.lasting_peak().filter(|_| !found.has_leak));
        let causes: Vec<_> = [found.has_leak.then_some(Cause::Leak), peak, kept].into_iter().flatten().collect();
        match causes.is_empty() {
            false => causes,
            _ if found.is_healthy => vec![Cause::Healthy],
            _ if self.is_level(found.captures) => vec![Cause::Level],
            _ => vec![Cause::Unknown],
        }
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

    /// A flight that has run through several captures may only have fed the leak that they show.
    fn final_peak(&self, has_leak: bool) -> Option<Cause> {
        let last = self.last();
        let is_long = |flight: &Flight| has_leak && last.age - flight.age > 2.0 * self.process.every;
        let feeds_leak = |surge: &Surge| self.flights.iter().any(|flight| flight.id == surge.id && is_long(flight));
        let is_recent = |surge: &Surge| last.age - surge.age < RECENT_SECONDS && surge.bytes >= PAST_PEAK_BYTES;
        self.peak(|it| (self.is_open(it) || is_recent(it)) && it.bytes * OPEN_PEAK >= last.rss && !feeds_leak(it))
    }

    fn lasting_peak(&self) -> Option<Cause> {
        self.peak(|surge| surge.bytes >= PAST_PEAK_BYTES && surge.bytes * PAST_PEAK >= self.last().rss)
    }

    /// The largest such surge that RSS has not come down from. It may have its line from an earlier one.
    fn peak(&self, counts: impl Fn(&Surge) -> bool) -> Option<Cause> {
        let surge = self.surges.iter().find(|it| counts(it) && self.last().rss >= it.from + it.bytes / 2)?;
        let earlier = || self.surges.iter().filter(|other| other.name == surge.name).find_map(|it| it.site.clone());
        let site = surge.site.clone().or_else(earlier);
        Some(Cause::Peak { in_flight: self.is_open(surge), surge: Surge { site, ..surge.clone() } })
    }

    fn is_open(&self, surge: &Surge) -> bool {
        self.flights.iter().any(|flight| flight.id == surge.id)
    }

    /// What is free in the allocator must be half of all that RSS rose by, at the capture and at the end.
    fn kept(&self, memory: &Memory) -> Option<Cause> {
        let (start, bytes) = (self.at(0.0).rss, memory.parts.allocator_free + memory.gaps);
        let (then, now) = (memory.rss_bytes.saturating_sub(start), self.last().rss.saturating_sub(start));
        let explains = bytes.min(then).min(now) >= KEPT_BYTES && bytes * 2 >= then.max(now);
        explains.then(|| Cause::Allocator { bytes, advice: allocator_advice(memory) })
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
