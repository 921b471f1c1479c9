use super::profile::Amount;
use super::{Holder, Inspection, Profile, Rule, cause, describe, region};
use crate::heap::{PathId, PathInterner, PathTable};
use crate::{Cancel, Result, try_filled};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Measure {
    Count,
    Bytes,
    Length,
}

/// The profiles of one process in time order, on one table of paths.
#[derive(Default)]
pub struct History {
    interner: PathInterner,
    /// A path that was first seen in a later sample is past the end of the earlier ones.
    samples: Vec<Vec<Amount>>,
    /// Our id for each path of the newest profile.
    pub(super) newest_ids: Vec<PathId>,
}

impl History {
    pub fn push(&mut self, profile: &Profile) -> Result<()> {
        let ids = self.interner.absorb(&profile.table)?;
        let mut amounts = try_filled(Amount::default(), self.table().len())?;
        for (id, amount) in ids.iter().zip(&profile.amounts) {
            amounts[id.index()] = *amount;
        }
        self.samples.push(amounts);
        self.newest_ids = ids;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.samples.len()
    }

    pub fn is_empty(&self) -> bool {
        self.samples.is_empty()
    }

    /// One holder for each cause, fastest first. Those that are set aside have a reason.
    ///
    /// `newest` is the heap behind the last profile. Without it there are no sites, retained sizes are the bytes
    /// under each path, and paths that share their objects stay apart.
    pub fn holders(&self, rule: Rule, newest: Option<&Inspection>, cancel: &Cancel) -> Result<Vec<Holder>> {
        if self.len() < 2 {
            return Ok(Vec::new());
        }
        let regions = region::find(self, rule, cancel)?;
        let causes = cause::group(self, rule, &regions, newest, cancel)?;
        let mut holders: Vec<_> = causes.iter().map(|cause| describe::holder(self, rule, cause)).collect();
        if let Some(newest) = newest.filter(|_| !causes.is_empty()) {
            newest.complete(self, &causes, &mut holders, cancel)?;
        }
        holders.sort_by(|a, b| b.bytes_per_cycle.total_cmp(&a.bytes_per_cycle).then_with(|| a.path.cmp(&b.path)));
        Ok(holders)
    }

    pub(super) fn table(&self) -> &PathTable {
        self.interner.table()
    }

    pub(super) fn series(&self, path: PathId, measure: Measure) -> Vec<i64> {
        self.total([path], measure)
    }

    /// The series of several paths, summed.
    pub(super) fn total(&self, paths: impl IntoIterator<Item = PathId>, measure: Measure) -> Vec<i64> {
        let mut sums = vec![0; self.len()];
        for path in paths {
            for (sum, amounts) in sums.iter_mut().zip(&self.samples) {
                *sum += amounts.get(path.index()).map_or(0, |amount| match measure {
                    Measure::Count => amount.count,
                    Measure::Bytes => amount.bytes,
                    Measure::Length => amount.length,
                }) as i64;
            }
        }
        sums
    }

    pub(super) fn is_constant(&self, path: PathId) -> bool {
        let mut amounts = self.samples.iter().map(|amounts| amounts.get(path.index()).copied().unwrap_or_default());
        let first = amounts.next();
        amounts.all(|amount| Some(amount) == first)
    }
}
