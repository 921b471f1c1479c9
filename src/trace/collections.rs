//! The collections that an endpoint's requests started, and why each ran.

use super::Histogram;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// A collection's kind, and its trigger as `GC.latest_gc_info` names it. `Method` takes in `capi` too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    MinorNewobj,
    MinorMalloc,
    MinorMethod,
    MajorNofree,
    MajorOldgen,
    MajorShady,
    MajorOldmalloc,
    MajorForce,
    MajorMethod,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Minor,
    Major,
}

/// How many collections each cause started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Causes(BTreeMap<Cause, u64>);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Collections {
    /// How many each request started. The requests of a file before revision 3 are not in it.
    pub(super) per_request: Histogram,
    pub(super) by_cause: Causes,
}

impl Cause {
    fn kind(self) -> Kind {
        if matches!(self, Self::MinorNewobj | Self::MinorMalloc | Self::MinorMethod) {
            Kind::Minor
        } else {
            Kind::Major
        }
    }
}

impl Causes {
    pub fn add(&mut self, cause: Cause, count: u64) {
        let sum = self.0.entry(cause).or_default();
        *sum = sum.saturating_add(count);
    }

    pub(super) fn count(&self, kind: Kind) -> u64 {
        self.0.iter().filter(|(cause, _)| cause.kind() == kind).fold(0, |sum, (_, &count)| sum.saturating_add(count))
    }

    pub(super) fn total(&self) -> u64 {
        self.0.values().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Those that code asked for, which no allocation caused.
    pub(super) fn asked_for(&self) -> u64 {
        let count = |cause| self.0.get(&cause).copied().unwrap_or(0);
        count(Cause::MinorMethod).saturating_add(count(Cause::MajorMethod))
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&cause, &count)| self.add(cause, count));
    }
}

impl Collections {
    pub(super) fn record(&mut self, started: &Causes) {
        self.per_request.record(started.total());
        self.by_cause.merge(started);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.per_request.merge(&other.per_request);
        self.by_cause.merge(&other.by_cause);
    }

    /// Takes out what `merge` added.
    pub(super) fn subtract(&mut self, part: &Self) {
        self.per_request.subtract(&part.per_request);
        self.by_cause.0.retain(|cause, count| {
            *count = count.saturating_sub(part.by_cause.0.get(cause).copied().unwrap_or(0));
            *count > 0
        });
    }
}
