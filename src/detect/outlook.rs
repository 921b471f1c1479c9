//! Whether a run that chooses its own length has a clear answer, or what it must go on for.

use super::code::Severity;
use super::{Diagnosis, Settings};
use crate::growth::series::rise;
use crate::growth::{Holder, LimitUnit, Stage, Standing, Unit};
use serde::Serialize;

/// The largest caps in real code are half of this. Growth that passes it, with no bound in the code, is a leak.
const BEYOND_ENTRIES: i64 = 100_000;
/// The same for large entries, and for native memory.
const BEYOND_BYTES: f64 = (128 << 20) as f64;

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "outlook", content = "subject", rename_all = "snake_case")]
pub enum Outlook {
    /// More work may settle it.
    Suspect(String),
    /// More work would show nothing new. Only the clock or another thread can still bound it.
    Waiting(String),
    /// Each leak has clearly gone on.
    Confirmed,
    Clear,
}

impl Outlook {
    pub fn of<E>(settings: &Settings, diagnose: impl Fn(Stage) -> Result<Diagnosis, E>) -> Result<Self, E> {
        let open = diagnose(if settings.is_early { Stage::Early } else { Stage::Open })?;
        if open.leaks().next().is_none() {
            return Ok(Self::Clear);
        }
        let now = diagnose(Stage::Over)?;
        if now.leaks().next().is_some() {
            let is_sure = |holder: &Holder| has_outgrown(holder) || (settings.snowballs && holder.bound.is_none());
            let unconfirmed = now.leaks().find(|(_, holder)| !holder.map_or_else(|| now.has_outgrown(), is_sure));
            return Ok(unconfirmed.map_or(Self::Confirmed, |(subject, _)| Self::Suspect(subject)));
        }
        let bounded = |subject: &str| {
            now.set_aside.iter().chain(&now.unsure).find(|holder| holder.path == subject && holder.bound.is_some())
        };
        let waits = |holder: &Holder| has_outgrown(holder) && holder.bound.as_ref().is_some_and(|it| it.needs_time);
        let outlooks = open.leaks().map(|(subject, _)| match bounded(&subject) {
            Some(holder) if !can_see_act(holder, settings) => Self::Clear,
            Some(holder) if waits(holder) => Self::Waiting(subject),
            _ => Self::Suspect(subject),
        });
        Ok(outlooks.min().unwrap_or(Self::Clear))
    }
}

fn has_outgrown(holder: &Holder) -> bool {
    holder.bound.as_ref().is_some_and(|bound| bound.standing == Standing::Passed)
        || (holder.unit != Unit::Bytes && rise(&holder.series) >= BEYOND_ENTRIES)
        || holder.retained_bytes as f64 >= BEYOND_BYTES
}

/// Whether the run could pass the limit in its time, and without filling the machine.
fn can_see_act(holder: &Holder, settings: &Settings) -> bool {
    let Some(bound) = holder.bound.as_ref().filter(|bound| bound.standing == Standing::Within) else { return true };
    match (bound.unit, bound.limit, bound.full_bytes) {
        (Some(LimitUnit::Seconds), Some(seconds), _) => (seconds as f64) < settings.within,
        (_, _, Some(full)) => (full as f64) < BEYOND_BYTES.min(holder.retained_bytes as f64 * settings.reach),
        _ => bound.needs_time || !has_outgrown(holder),
    }
}

impl Diagnosis {
    /// What each medium or high finding is about, and its holder.
    fn leaks(&self) -> impl Iterator<Item = (String, Option<&Holder>)> {
        self.findings.iter().filter(|finding| finding.severity != Severity::Low).map(|finding| {
            let holder = finding.holder.and_then(|rank| self.holders.get(rank));
            let subject = holder.map(|holder| &holder.path).or(finding.subject.as_ref());
            (subject.cloned().unwrap_or_else(|| "the process's memory".into()), holder)
        })
    }

    /// For growth with no holder, whose entries cannot be counted.
    fn has_outgrown(&self) -> bool {
        self.gain_cycles[1] >= BEYOND_ENTRIES
            || self.native_leaks.iter().any(|leak| rise(&leak.series) as f64 >= BEYOND_BYTES)
            || (self.holders.is_empty() && self.persistent.iter().any(|class| class.delta >= BEYOND_ENTRIES))
    }
}
