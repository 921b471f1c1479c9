//! The figures of a run that need no paths.

use crate::aside;
use crate::heap::{ClassTotal, by_name};
use crate::native::{Memory, Resources, Usage};
use serde::Deserialize;
use std::collections::BTreeMap;

/// Each series has a value for each sample, or is empty if the samples lack it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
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

#[derive(Debug, Deserialize)]
pub struct ClassSeries {
    pub name: String,
    pub counts: Vec<i64>,
    pub bytes: Vec<i64>,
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
        let series = |read: fn(&Reading) -> Option<u64>| {
            readings.iter().map(|it| read(it).map(|value| value as i64)).collect::<Option<_>>().unwrap_or_default()
        };
        let mut counts = Self {
            samples: readings.len(),
            objects: series(|it| it.live_slots),
            rss: series(|it| it.rss),
            allocated: series(|it| it.allocated),
            memory: readings.iter().map(|it| it.usage?.memory.clone()).collect::<Option<_>>().unwrap_or_default(),
            resources: readings.iter().map(|it| it.usage?.resources).collect::<Option<_>>().unwrap_or_default(),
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
        let mut classes = BTreeMap::<&str, [Vec<i64>; 2]>::new();
        for (index, census) in censuses.iter().enumerate() {
            for row in by_name(census) {
                let [counts, bytes] =
                    classes.entry(row.name).or_insert_with(|| [0, 0].map(|it| vec![it; self.samples]));
                (counts[index], bytes[index]) = (row.count as i64, row.shallow_bytes as i64);
            }
        }
        let caches: Vec<_> = aside::call_cache_classes().into_iter().filter_map(|name| classes.get(name)).collect();
        let cached = |index: usize| {
            let unchanged = caches.iter().filter(|[counts, _]| counts[index] == counts[0]);
            unchanged.map(|[_, bytes]| bytes[index] - bytes[0]).sum::<i64>()
        };
        let total = |column: usize, index: usize| classes.values().map(|it| it[column][index]).sum::<i64>();
        self.objects = (0..self.samples).map(|index| total(0, index)).collect();
        self.bytes = (0..self.samples).map(|index| total(1, index) - cached(index)).collect();
        classes.retain(|_, columns| columns.iter().any(|series| varies(series)));
        let series = |(name, [counts, bytes]): (&str, [_; 2])| ClassSeries { name: name.into(), counts, bytes };
        (self.classes, self.complete) = (classes.into_iter().map(series).collect(), true);
    }
}

pub(super) fn varies(series: &[i64]) -> bool {
    series.iter().any(|value| *value != series[0])
}
