//! What the code's own bound says about a holder that grows.

use super::Program;
use crate::growth::{Bound, Holder, LimitUnit, Place, Standing};
use crate::heap::{Cap, CodeSpan, Reading};

/// A larger limit than these does not keep a process alive.
const MAX_ENTRIES: f64 = 1e6;
const MAX_BYTES: f64 = (1u64 << 30) as f64;
const MAX_SECONDS: f64 = 86_400.0;
const MAX_FULL_BYTES: f64 = (8u64 << 30) as f64;
/// A cache may overshoot before it prunes. At this many times its limit, it is not going to.
const OVERSHOOT: f64 = 2.0;
/// A clock needs less slack than a count, but it may be read in whole seconds.
const LATE: f64 = 1.25;
const LATE_SECONDS: f64 = 1.0;
/// A cache counts its payload, and Ruby's objects for that take up to this many times as much.
const BYTES_FOR_PAYLOAD: f64 = 8.0;

/// `seconds` is how long the holder has been seen to grow without losing an entry, if that is known.
///
/// Each of its collections must have a bound, since any one of them keeps the entries alive. The worst one is given.
pub(crate) fn of(holder: &Holder, seconds: Option<f64>, program: &dyn Program) -> Option<Bound> {
    let files = holder.files();
    let mut bounds = Vec::new();
    for place in &holder.traits.places {
        let readings = if place.saved.is_empty() { program.readings(place, &files) } else { place.saved.clone() };
        if readings.is_empty() {
            return None;
        }
        for reading in &readings {
            bounds.push(Judge { holder, place, reading, seconds, program }.bound()?);
        }
    }
    bounds.into_iter().min_by_key(|bound| match bound.standing {
        Standing::Passed => 0,
        Standing::Unproven => 1,
        Standing::Within => 2,
    })
}

struct Judge<'a> {
    holder: &'a Holder,
    place: &'a Place,
    reading: &'a Reading,
    seconds: Option<f64>,
    program: &'a dyn Program,
}

impl Judge<'_> {
    fn bound(&self) -> Option<Bound> {
        let cap = self.reading.cap.as_ref()?;
        let (unit, most) = match cap.unit {
            LimitUnit::Entries if self.is_text() => (LimitUnit::Bytes, MAX_BYTES),
            LimitUnit::Entries => (cap.unit, MAX_ENTRIES),
            LimitUnit::Bytes => (cap.unit, MAX_BYTES),
            LimitUnit::Seconds => (cap.unit, MAX_SECONDS),
        };
        let is_taken = self.is_taken(cap);
        if is_taken == Some(false) || cap.limit.is_some_and(|limit| limit <= 0.0 || limit > most) {
            return None;
        }
        let (standing, full_bytes) = cap.limit.map_or((Standing::Unproven, None), |limit| self.standing(cap, limit));
        // How much arrives in a time depends on how fast the work is done, so that size rules nothing out.
        if standing != Standing::Passed && !cap.needs_time && full_bytes.is_some_and(|bytes| bytes > MAX_FULL_BYTES) {
            return None;
        }
        let is_proven = is_taken.is_some() && !cap.unproven;
        let site = if cap.site.is_empty() { self.holder.main_site().unwrap_or_default() } else { &cap.site };
        Some(Bound {
            site: self.program.shorten(site),
            limit: cap.limit.map(|limit| limit.ceil() as u64),
            unit: cap.limit.map(|_| unit),
            full_bytes: full_bytes.filter(|_| standing != Standing::Passed).map(|bytes| bytes as u64),
            standing: if standing == Standing::Within && !is_proven { Standing::Unproven } else { standing },
            needs_time: cap.needs_time,
        })
    }

    fn is_text(&self) -> bool {
        self.place.steps.last().is_some_and(|step| step.class == "String")
    }

    /// Whether the work stores through the bound. Where other code stores without it, only the sites can tell.
    fn is_taken(&self, cap: &Cap) -> Option<bool> {
        let made_in = |spans: &[CodeSpan]| {
            let sites = self.holder.allocation_sites.iter().flat_map(|it| [Some(&it.site), it.allocated_in.as_ref()]);
            sites.flatten().any(|site| spans.iter().any(|span| self.covers(span, site)))
        };
        if made_in(&cap.unguarded) {
            Some(false)
        } else {
            (cap.unguarded.is_empty() || made_in(&cap.guarded)).then_some(true)
        }
    }

    fn covers(&self, span: &CodeSpan, site: &str) -> bool {
        site.rsplit_once(':').is_some_and(|(file, line)| {
            line.parse().is_ok_and(|line| (span.first..=span.last).contains(&line))
                && self.program.shorten(file) == self.program.shorten(&span.file)
        })
    }

    /// With what the holder will retain at the limit.
    fn standing(&self, cap: &Cap, limit: f64) -> (Standing, Option<f64>) {
        let (length, retained) = (self.reading.length as f64, self.holder.retained_bytes as f64);
        let collections = self.place.collections as f64;
        let mean_length = self.place.entries as f64 / collections;
        let at_limit = |now: f64| (now > 0.0).then(|| retained * (limit / now).max(1.0));
        let judge = |within: bool, passed: bool| match (within, passed) {
            (_, true) => Standing::Passed,
            (true, _) => Standing::Within,
            _ => Standing::Unproven,
        };
        match (cap.unit, cap.used, self.seconds) {
            (LimitUnit::Entries, ..) => {
                (judge(length <= limit + 1.0, length > limit * OVERSHOOT + 1.0), at_limit(mean_length))
            }
            (LimitUnit::Bytes, Some(used), _) => {
                let share = mean_length / length.max(1.0);
                (judge(used > 0.0 && used <= limit, used > limit * OVERSHOOT), at_limit(used * share))
            }
            (LimitUnit::Bytes, None, _) => {
                (judge(retained <= limit * collections * BYTES_FOR_PAYLOAD, length > limit * OVERSHOOT), None)
            }
            (LimitUnit::Seconds, _, Some(seconds)) => {
                // An expiry that works still lets the holder grow while the cycles speed up, but by less in each.
                let is_overdue = seconds > limit * LATE + LATE_SECONDS && self.holder.traits.keeps_first_pace;
                (judge(seconds <= limit, is_overdue), at_limit(seconds))
            }
            (LimitUnit::Seconds, _, None) => (Standing::Unproven, None),
        }
    }
}
