//! Compares snapshots that Ruby holds. One from a file may be slim, or lack a census or bytes.

use super::Counts;
use super::counts::{every, only_changed};
use super::lineup::{ClassSeries, Table, lacks_bytes, less_call_caches, line_up};
use crate::native::Memory;
use serde::{Deserialize, Serialize};

#[derive(Debug, Deserialize)]
pub struct Snapshot {
    classes: Table<'static>,
    sites: Table<'static>,
    census: Option<Census>,
    live_slots: Option<i64>,
    allocated: Option<i64>,
    rss: Option<i64>,
    memory: Option<Memory>,
}

#[derive(Debug, Deserialize)]
struct Census {
    objects: i64,
    bytes: i64,
    collected: Option<bool>,
    reachable: Option<bool>,
    capped: Option<bool>,
}

/// What two snapshots' rows say.
#[derive(Debug, Serialize)]
pub struct Difference {
    classes: Vec<Delta>,
    sites: Vec<Delta>,
    bytes: i64,
    is_cut: bool,
    lacks_bytes: bool,
}

#[derive(Debug, Serialize)]
struct Delta {
    name: String,
    before_count: i64,
    after_count: i64,
    delta_count: i64,
    before_bytes: i64,
    after_bytes: i64,
    delta_bytes: i64,
}

impl Snapshot {
    /// The census, if it counted the whole heap.
    fn totals(&self) -> Option<&Census> {
        self.census.as_ref().filter(|census| census.capped != Some(true))
    }
}

/// The classes of several snapshots, and the bytes of each snapshot.
struct Classes {
    series: Vec<ClassSeries>,
    /// Without a census in every snapshot, it is the gain since the first.
    bytes: Vec<i64>,
    lacks_bytes: bool,
}

impl Classes {
    fn of(snapshots: &[Snapshot]) -> Self {
        let tables: Vec<_> = snapshots.iter().map(|it| &it.classes).collect();
        let (series, lacks_bytes) = (line_up(&tables), lacks_bytes(&tables));
        let gain = |index| series.iter().map(|class| class.bytes_gained(index)).fold(0, i64::saturating_add);
        let bytes = match every(snapshots, Snapshot::totals) {
            totals if !totals.is_empty() => less_call_caches(totals.iter().map(|it| it.bytes), &series),
            _ if lacks_bytes => vec![0; snapshots.len()],
            _ => (0..snapshots.len()).map(gain).collect(),
        };
        Self { series, bytes, lacks_bytes }
    }
}

impl Counts {
    pub fn of_snapshots(snapshots: &[Snapshot]) -> Self {
        let Classes { mut series, bytes, lacks_bytes } = Classes::of(snapshots);
        if lacks_bytes {
            series.iter_mut().for_each(|class| class.bytes.fill(0));
        }
        let all = |flag: fn(&Census) -> Option<bool>| {
            snapshots.iter().all(|it| it.census.as_ref().and_then(flag) == Some(true))
        };
        let complete = snapshots.iter().all(|it| !it.classes.rows.is_empty());
        let objects = every(snapshots, |it| Some(it.totals()?.objects));
        Self {
            samples: snapshots.len(),
            objects: if objects.is_empty() { every(snapshots, |it| it.live_slots) } else { objects },
            bytes,
            rss: every(snapshots, |it| it.rss),
            allocated: every(snapshots, |it| it.allocated),
            memory: every(snapshots, |it| it.memory.clone()),
            classes: if complete { only_changed(series) } else { Vec::new() },
            complete,
            collected: all(|census| census.collected),
            reachable: all(|census| census.reachable),
            ..Self::default()
        }
    }
}

impl Difference {
    pub fn between(ends: &[Snapshot; 2]) -> Self {
        let Classes { series, bytes, lacks_bytes } = Classes::of(ends);
        let delta = |row: ClassSeries| Delta {
            before_count: row.counts[0],
            after_count: row.counts[1],
            delta_count: row.counts[1].saturating_sub(row.counts[0]),
            before_bytes: row.bytes[0],
            after_bytes: row.bytes[1],
            delta_bytes: if lacks_bytes { 0 } else { row.bytes_gained(1) },
            name: row.name,
        };
        Self {
            classes: series.into_iter().map(delta).collect(),
            sites: line_up(&ends.each_ref().map(|it| &it.sites)).into_iter().map(delta).collect(),
            bytes: bytes[1].saturating_sub(bytes[0]),
            is_cut: ends.iter().any(|it| it.classes.is_cut),
            lacks_bytes,
        }
    }
}
