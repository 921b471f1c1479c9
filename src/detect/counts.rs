//! The figures of a run that need no paths.

use super::lineup::{ClassSeries, Table, less_call_caches, line_up};
use crate::heap::{ClassTotal, by_name};
use crate::native::{Memory, Resources, Usage};

/// Each series has a value for each sample, or is empty if the samples lack it.
#[derive(Debug, Default)]
pub struct Counts {
    pub samples: usize,
    pub objects: Vec<i64>,
    /// Without the call caches that merely running code adds.
    pub bytes: Vec<i64>,
    pub rss: Vec<i64>,
    pub allocated: Vec<i64>,
    pub memory: Vec<Memory>,
    pub resources: Vec<Resources>,
    /// The classes that changed.
    pub classes: Vec<ClassSeries>,
    /// Every sample counted the whole heap.
    pub complete: bool,
    /// Every sample came straight after a major GC.
    pub collected: bool,
    /// Every sample was counted from the graph.
    pub reachable: bool,
}

/// What one sample measured.
#[derive(Default)]
pub struct Reading<'a> {
    pub census: Option<&'a [ClassTotal]>,
    pub live_slots: Option<u64>,
    pub allocated: Option<u64>,
    pub rss: Option<u64>,
    pub usage: Option<&'a Usage>,
    pub collected: bool,
    pub reachable: bool,
}

impl Counts {
    pub fn of(readings: &[Reading]) -> Self {
        let series = |read: fn(&Reading) -> Option<u64>| every(readings, |it| read(it).map(|value| value as i64));
        let mut counts = Self {
            samples: readings.len(),
            objects: series(|it| it.live_slots),
            rss: series(|it| it.rss),
            allocated: series(|it| it.allocated),
            memory: every(readings, |it| it.usage?.memory.clone()),
            resources: every(readings, |it| it.usage?.resources),
            collected: readings.iter().all(|it| it.collected),
            reachable: readings.iter().all(|it| it.reachable),
            ..Self::default()
        };
        if let Some(censuses) = readings.iter().map(|it| it.census).collect::<Option<Vec<_>>>() {
            counts.take_classes(&censuses);
        }
        counts
    }

    fn take_classes(&mut self, censuses: &[&[ClassTotal]]) {
        let table = |census| {
            let rows = by_name(census).into_iter().map(|it| (it.name.into(), it.count as i64, it.shallow_bytes as i64));
            Table { rows: rows.collect(), is_cut: false }
        };
        let tables: Vec<_> = censuses.iter().copied().map(table).collect();
        let classes = line_up(&tables.iter().collect::<Vec<_>>());
        self.objects = tables.iter().map(|table| table.rows.iter().map(|row| row.1).sum()).collect();
        self.bytes = less_call_caches(tables.iter().map(|table| table.rows.iter().map(|row| row.2).sum()), &classes);
        (self.classes, self.complete) = (only_changed(classes), true);
        self.classes.sort_by(|a, b| a.name.cmp(&b.name));
    }
}

/// A value from each sample, or none at all if one lacks it.
pub(super) fn every<'a, S, T>(samples: &'a [S], read: impl Fn(&'a S) -> Option<T>) -> Vec<T> {
    samples.iter().map(read).collect::<Option<_>>().unwrap_or_default()
}

pub(super) fn only_changed(mut classes: Vec<ClassSeries>) -> Vec<ClassSeries> {
    classes.retain(|class| varies(&class.counts) || varies(&class.bytes));
    classes
}

pub(super) fn varies(series: &[i64]) -> bool {
    series.iter().any(|value| *value != series[0])
}
