//! Tells growth from movement. Objects change path all the time, and only a rise in the whole heap's total is real.

use super::history::Measure;
use super::series::gains;
use super::{History, Rule};
use crate::heap::{ClassId, Kind, PathId};
use rustc_hash::FxHashMap;

/// What a path can take its gain from. Entries move freely between Arrays and Hashes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Pool {
    Entries,
    Class(ClassId, Measure),
}

#[derive(Clone, Copy, Default)]
struct Balance {
    net: i64,
    /// The net gain without the paths that go up and down, whose swings would hide a slow leak of the same class.
    calm: i64,
    /// What the paths that only fell have lost.
    drained: i64,
}

pub(super) struct Totals<'a> {
    history: &'a History,
    rule: Rule<'a>,
    pools: FxHashMap<Pool, Balance>,
}

impl<'a> Totals<'a> {
    pub fn new(history: &'a History, rule: Rule<'a>, changed: &[PathId]) -> Self {
        let mut totals = Self { history, rule, pools: FxHashMap::default() };
        for &path in changed {
            for measure in [Measure::Count, Measure::Length, Measure::Caches] {
                let (gain, rose, fell) = totals.movement(path, measure);
                let balance = totals.pools.entry(totals.pool(path, measure)).or_default();
                balance.net += gain;
                balance.calm += if rose && fell { 0 } else { gain };
                balance.drained -= if rose { 0 } else { gain };
            }
        }
        totals
    }

    /// Did the pool gain at least half as much as the path? Ask for the largest gains first: where no trend sifts the
    /// paths, each answer uses its share of the pool up.
    pub fn confirm(&mut self, path: PathId, measure: Measure) -> bool {
        let (gain, _, fell) = self.movement(path, measure);
        let balance = self.pools.entry(self.pool(path, measure)).or_default();
        let confirmed = balance.net * 2 >= gain || (self.rule.has_trend() && !fell && balance.calm * 2 >= gain);
        if confirmed && !self.rule.has_trend() {
            balance.net -= gain;
        }
        confirmed
    }

    /// Did other paths steadily lose at least half of what this one gained?
    pub fn has_donor(&self, path: PathId, measure: Measure) -> bool {
        let gain = self.movement(path, measure).0;
        self.pools.get(&self.pool(path, measure)).is_some_and(|balance| balance.drained * 2 >= gain)
    }

    fn movement(&self, path: PathId, measure: Measure) -> (i64, bool, bool) {
        let gains = gains(self.rule.window(&self.history.series(path, measure)), 1);
        (gains.iter().sum(), gains.iter().any(|&gain| gain > 0), gains.iter().any(|&gain| gain < 0))
    }

    fn pool(&self, path: PathId, measure: Measure) -> Pool {
        let table = self.history.table();
        match (measure, table.class(path).kind) {
            (Measure::Length, Kind::Array | Kind::Hash) => Pool::Entries,
            _ => Pool::Class(table.class_id(path), measure),
        }
    }
}
