use super::batch::Batch;
use super::profile::{Amount, Profile};
use crate::heap::{PathId, PathInterner, PathTable};
use crate::{Cancel, Result, TryPush, try_filled};
use rustc_hash::FxHashMap;

pub(crate) const NOWHERE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Measure {
    Count,
    Bytes,
    Length,
    Caches,
}

/// The profiles of one process in time order, on one table of paths.
#[derive(Default)]
pub struct History {
    interner: PathInterner,
    len: usize,
    newest: Vec<Amount>,
    /// Every sample of the few paths that ever changed. The rest have always been as they are in `newest`.
    changed: FxHashMap<PathId, Vec<Amount>>,
    /// Our id for each path of the newest profile.
    pub(crate) newest_ids: Vec<PathId>,
    /// What was made in the windows of all the profiles.
    pub(super) batches: Vec<Batch>,
}

impl History {
    pub fn of<'a>(profiles: impl Iterator<Item = &'a Profile>, cancel: &Cancel) -> Result<Self> {
        let mut history = Self::default();
        for profile in profiles {
            cancel.check()?;
            history.push(profile)?;
        }
        Ok(history)
    }

    pub fn push(&mut self, profile: &Profile) -> Result<()> {
        let ids = self.interner.absorb(&profile.table)?;
        let mut amounts = try_filled(Amount::default(), self.table().len())?;
        for (id, amount) in ids.iter().zip(&profile.amounts) {
            amounts[id.index()] = *amount;
        }
        for (path, &amount) in self.table().ids().zip(&amounts) {
            let before = self.newest.get(path.index()).copied().unwrap_or_default();
            if let Some(samples) = self.changed.get_mut(&path) {
                samples.try_push(amount)?;
            } else if self.len > 0 && amount != before {
                let mut samples = try_filled(before, self.len)?;
                samples.try_push(amount)?;
                self.changed.try_reserve(1)?;
                self.changed.insert(path, samples);
            }
        }
        profile.batches.iter().try_for_each(|batch| self.batches.try_push(batch.renumbered(&ids)))?;
        (self.newest, self.newest_ids, self.len) = (amounts, ids, self.len + 1);
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// How many paths the newest profile has.
    pub fn path_count(&self) -> usize {
        self.newest_ids.len()
    }

    pub(crate) fn table(&self) -> &PathTable {
        self.interner.table()
    }

    pub(crate) fn series(&self, path: PathId, measure: Measure) -> Vec<i64> {
        self.total([path], measure)
    }

    /// The series of several paths, summed.
    pub(crate) fn total(&self, paths: impl IntoIterator<Item = PathId>, measure: Measure) -> Vec<i64> {
        let mut sums = vec![0; self.len];
        for path in paths {
            let samples = self.changed.get(&path);
            for (index, sum) in sums.iter_mut().enumerate() {
                let amount = samples.map_or(self.newest[path.index()], |samples| samples[index]);
                *sum += match measure {
                    Measure::Count => amount.count,
                    Measure::Bytes => amount.bytes,
                    Measure::Length => amount.length,
                    Measure::Caches => amount.caches,
                } as i64;
            }
        }
        sums
    }

    /// For each path, the first of `groups` that has it, or [`NOWHERE`].
    pub(crate) fn group_of<P: Iterator<Item = PathId>>(&self, groups: impl Iterator<Item = P>) -> Result<Vec<u32>> {
        let mut group_of = try_filled(NOWHERE, self.table().len())?;
        for (group, paths) in groups.enumerate() {
            paths.for_each(|path| group_of[path.index()] = group_of[path.index()].min(group as u32));
        }
        Ok(group_of)
    }

    pub(crate) fn is_constant(&self, path: PathId) -> bool {
        !self.changed.contains_key(&path)
    }
}
