//! Sorts what a suite has left on the heap by the examples that made it, and by the places that hold it.

use super::birth::Survivor;
use super::keeper::{self, Keeper};
use super::{Birth, ExampleId, Feeding, Roster, holders};
use crate::growth::history::{Measure, NOWHERE};
use crate::growth::region::{Cause, Region};
use crate::growth::{History, Holder, Rule, batch, describe, makers};
use crate::heap::{Heap, Made, PathId, PathTree, Site, SiteId};
use crate::{Result, TryPush, try_collect, try_filled};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};

/// Even 16 processes that each kept this much would have no leak between them.
const MIN_BYTES: u64 = 1 << 10;

/// What a suite has left on the heap. Amounts are objects and bytes.
#[derive(Default)]
pub struct Leftovers {
    /// What each file of the roster left, without the framework's.
    pub(super) files: Vec<(u64, u64)>,
    pub(super) framework: (u64, u64),
    /// The part of the files' that only compiled code keeps.
    pub(super) code: (u64, u64),
    pub(super) holders: Vec<FedHolder>,
}

impl Leftovers {
    fn count(&mut self, it: &Survivor, keeper: Keeper, roster: &Roster) {
        let add = |sum: &mut (u64, u64)| *sum = (sum.0 + 1, sum.1 + it.bytes);
        match keeper {
            Keeper::Framework => return add(&mut self.framework),
            Keeper::Code => add(&mut self.code),
            Keeper::App => {}
        }
        roster.locate(it.birth.example).into_iter().for_each(|(file, _)| add(&mut self.files[file]));
    }
}

/// A holder that several examples fed. With no files, it grew and gained no object.
pub(super) struct FedHolder {
    pub holder: Holder,
    pub whole: Feeding,
    pub files: BTreeMap<String, Feeding>,
}

/// `taken` says when each sample of the history was, and `heap` is the last.
pub(super) fn sort(
    history: &History,
    (heap, tree): (&Heap, &PathTree),
    (roster, taken): (&Roster, &[ExampleId]),
    sites: &[Site],
    births: &[Birth],
) -> Result<Leftovers> {
    let table = history.table();
    let survivors = try_collect(births.iter().filter_map(|&birth| {
        let path = history.newest_ids[tree.path_of(birth.node)?.index()];
        Some(Survivor { birth, path, bytes: heap.bytes(birth.node) })
    }))?;
    let mut made = try_filled(0, table.len())?;
    survivors.iter().for_each(|it| made[it.path.index()] += 1);
    let is_new = |path: PathId| {
        made[path.index()] > 0 && history.series(path, Measure::Count).last() < Some(&(made[path.index()] * 2))
    };
    let keepers = keeper::of_paths(table, is_new)?;
    let mut found = Leftovers { files: try_filled((0, 0), roster.files.len())?, ..Leftovers::default() };
    survivors.iter().for_each(|it| found.count(it, keepers[it.path.index()], roster));

    let regions = holders::regions(history, taken, &survivors, &keepers)?;
    let region_of = history.group_of(regions.iter().map(|region| region.members().iter().copied()))?;
    let mut groups = vec![Vec::new(); regions.len()];
    for it in survivors.iter().filter(|it| region_of[it.path.index()] != NOWHERE) {
        groups[region_of[it.path.index()] as usize].try_push(*it)?;
    }
    let weighty = |(_, own): &(_, &Vec<Survivor>)| own.iter().map(|it| it.bytes).sum::<u64>() >= MIN_BYTES;
    let (regions, groups): (Vec<&Region>, Vec<_>) = regions.iter().zip(&groups).filter(weighty).unzip();
    let causes: Vec<_> = regions.iter().map(|&region| Cause(vec![region])).collect();
    let mut holders: Vec<_> = causes.iter().map(|cause| describe::holder(history, Rule::ONCE, cause)).collect();
    let made = groups.iter().flat_map(|own| with_callers(own, sites, roster));
    let batches = batch::batches(heap, tree, (sites, &[]), made)?;
    let batches = try_collect(batches.iter().map(|batch| batch.renumbered(&history.newest_ids)))?;
    makers::credit(history, Rule::ONCE, &batches, &causes, &mut holders)?;

    for (holder, own) in holders.into_iter().zip(groups) {
        found.holders.push(feeding(holder, roster, own.iter().filter(|it| keepers[it.path.index()] == Keeper::App)));
    }
    for (region, bytes) in holders::buffers(history, &region_of, &keepers) {
        let holder = describe::holder(history, Rule::ONCE, &Cause(vec![&region]));
        found.holders.push(FedHolder {
            holder,
            whole: Feeding { bytes, ..Feeding::default() },
            files: BTreeMap::new(),
        });
    }
    Ok(found)
}

fn feeding<'a>(holder: Holder, roster: &Roster, own: impl Iterator<Item = &'a Survivor>) -> FedHolder {
    let mut by_file = BTreeMap::<usize, (BTreeSet<u32>, u64)>::new();
    for it in own {
        let Some((file, place)) = roster.locate(it.birth.example) else { continue };
        let (places, bytes) = by_file.entry(file).or_default();
        places.extend(place);
        *bytes += it.bytes;
    }
    let (mut files, mut all, mut ran, mut total) = (BTreeMap::new(), Vec::new(), 0, 0);
    for (file, (places, bytes)) in by_file {
        let (name, examples) = &roster.files[file];
        all.extend(places.iter().map(|place| ran + place));
        files.insert(name.clone(), Feeding::new(*examples, places.into_iter(), bytes));
        (ran, total) = (ran + examples, total + bytes);
    }
    FedHolder { holder, whole: Feeding::new(ran, all.into_iter(), total), files }
}

/// Only some of the objects that a library makes know the app's line that called it. The others take that from one
/// which the same line of the library made, for the same path and file.
fn with_callers(own: &[Survivor], sites: &[Site], roster: &Roster) -> Vec<Made> {
    let mut inner = FxHashMap::<SiteId, String>::default();
    for Survivor { birth, .. } in own {
        let site = &sites[birth.site.index()];
        inner.entry(birth.site).or_insert_with(|| site.allocated_in.clone().unwrap_or_else(|| site.place()));
    }
    let key = |it: &Survivor| (it.path, roster.locate(it.birth.example).map(|(file, _)| file), &inner[&it.birth.site]);
    let has_caller = |it: &&Survivor| sites[it.birth.site.index()].allocated_in.is_some();
    let callers: FxHashMap<_, _> = own.iter().filter(has_caller).map(|it| (key(it), it.birth.site)).collect();
    let site = |it| callers.get(&key(it)).copied().filter(|_| !has_caller(&it)).unwrap_or(it.birth.site);
    own.iter().map(|it| Made { node: it.birth.node, site: site(it), source: None, weight: 1 }).collect()
}
