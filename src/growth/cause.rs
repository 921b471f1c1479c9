//! Joins the regions that grow from one cause, so that one leak is one holder.

use super::history::Measure;
use super::region::{Cause, Region};
use super::series::gains;
use super::{History, Inspection, Rule};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, RootKind, Via};
use crate::{Cancel, Result};
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// How hard a path is for a person to find in their code.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Obscurity {
    Named,
    Block,
    Stack,
    /// The VM's tables of symbols, finalizers and the like, which grow along with whatever else does.
    SideTable,
}

pub(super) fn obscurity(table: &PathTable, path: PathId) -> Obscurity {
    let of_step = |path| match table.step(path).via {
        Via::Edge(EdgeKind::Stack | EdgeKind::Local)
            if table.parent(path).is_some_and(|it| table.class(it).kind.has_stack()) =>
        {
            Obscurity::Stack
        }
        Via::Edge(EdgeKind::Binding | EdgeKind::Receiver | EdgeKind::Method) | Via::Root(RootKind::Vm) => {
            Obscurity::Block
        }
        _ => Obscurity::Named,
    };
    let least = if table.is_side_table(path) { Obscurity::SideTable } else { Obscurity::Named };
    table.ancestry(path).map(of_step).fold(least, Ord::max)
}

pub(super) fn group<'a>(
    history: &History,
    rule: Rule,
    regions: &'a [Region],
    newest: Option<&Inspection>,
    cancel: &Cancel,
) -> Result<Vec<Cause<'a>>> {
    let table = history.table();
    let bytes = |paths: &[PathId]| rule.gain(&history.total(paths.iter().copied(), Measure::Bytes));
    let mut ranked: Vec<_> = regions.iter().collect();
    let follows = |region: &Region| follows_others(table, region);
    ranked.sort_by_cached_key(|it| {
        (follows(it), obscurity(table, it.anchor), Reverse(bytes(&it.paths)), table.text(it.anchor))
    });

    let weak_maps =
        table.ids().filter(|&path| !history.is_constant(path) && is_weak(table, path) && bytes(&[path]) > 0);
    let weak_owners: Vec<_> = weak_maps.filter_map(|path| table.parent(path)).collect();
    let mut firsts = FxHashMap::<_, usize>::default();
    let mut links = Vec::new();
    for (later, &region) in ranked.iter().enumerate() {
        cancel.check()?;
        let (seeks, offers) = ties(history, rule, region, &weak_owners);
        let key = |tie| (tie, region.standing());
        links.extend(seeks.into_iter().filter_map(|tie| firsts.get(&key(tie))).map(|&first| (first, later)));
        offers.into_iter().for_each(|tie| _ = firsts.entry(key(tie)).or_insert(later));
    }
    for overlap in newest.map_or(Ok(Vec::new()), |newest| newest.overlaps(history, &ranked, cancel))? {
        let (from, to) = (ranked[overlap.from], ranked[overlap.to]);
        let entries = rule.gain(&from.series(history)).min(rule.gain(&to.series(history)));
        let holds_most = overlap.bytes as i64 * 2 > bytes(to.members());
        let only_points = bytes(from.members()) <= 0;
        let apart = from.standing() != to.standing() || follows(from) || from.spread.is_some();
        if !apart && overlap.targets as i64 * 2 > entries && (holds_most || only_points) {
            links.push((overlap.from, overlap.to));
        }
    }
    Ok(join(&ranked, &links))
}

/// The connected groups, each in rank order.
fn join<'a>(ranked: &[&'a Region], links: &[(usize, usize)]) -> Vec<Cause<'a>> {
    fn lead(leads: &[usize], mut index: usize) -> usize {
        while leads[index] != index {
            index = leads[index];
        }
        index
    }
    let mut leads: Vec<_> = (0..ranked.len()).collect();
    for &(a, b) in links {
        let (a, b) = (lead(&leads, a), lead(&leads, b));
        leads[a.max(b)] = a.min(b);
    }
    let mut groups = vec![Vec::new(); ranked.len()];
    for (index, &region) in ranked.iter().enumerate() {
        groups[lead(&leads, index)].push(region);
    }
    groups.into_iter().filter(|group| !group.is_empty()).map(Cause).collect()
}

/// Whether it is a weak map or the VM's bookkeeping, which grow along with whatever else does. A table that keeps the
/// program's own objects alive is not, because their bytes belong to it.
fn follows_others(table: &PathTable, region: &Region) -> bool {
    let is_programs = |&path: &PathId| matches!(table.class(path).kind, Kind::Object | Kind::Module);
    let anchors = region.spread.as_ref().map_or(std::slice::from_ref(&region.anchor), |spread| &spread.anchors);
    region.measure == Measure::Caches
        || table.ancestry(region.origin).any(|path| is_weak(table, path))
        || (anchors.iter().all(|&anchor| table.is_side_table(anchor)) && !region.members().iter().any(is_programs))
}

fn is_weak(table: &PathTable, path: PathId) -> bool {
    table.class(path).name.starts_with("ObjectSpace::Weak")
}

/// What two regions of one cause have in common.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Tie {
    Anything,
    Anchor(PathId),
    /// Variables of one owner that gain alike, one of which keeps no object of its own: an index of the other.
    Variable(PathId, Vec<i64>),
    Index(PathId, Vec<i64>),
    /// They gain alike, and the later one lies beside a weak map that grows. It keeps the map's values until their keys
    /// go, as a map with weak keys must before Ruby 3.3.
    Values(Vec<i64>),
}

/// The ties by which a region joins an earlier one, and those by which a later one joins it.
fn ties(history: &History, rule: Rule, region: &Region, weak_owners: &[PathId]) -> (Vec<Tie>, Vec<Tie>) {
    let table = history.table();
    let (mut seeks, mut offers) = (Vec::new(), vec![Tie::Anything]);
    seeks.extend(follows_others(table, region).then_some(Tie::Anything));
    if region.spread.is_some() {
        return (seeks, offers);
    }
    seeks.push(Tie::Anchor(region.anchor));
    offers.push(Tie::Anchor(region.anchor));
    let steps = gains(rule.window(&region.series(history)), 1);
    offers.push(Tie::Values(steps.clone()));
    if let Some(owner) = table.parent(region.anchor).filter(|&it| table.step(it).via != Via::Root(RootKind::Module)) {
        seeks.extend(weak_owners.contains(&owner).then(|| Tie::Values(steps.clone())));
        let (variable, index) = (Tie::Variable(owner, steps.clone()), Tie::Index(owner, steps));
        let has_values = region.members().iter().any(|&path| table.step(path).via == Via::Edge(EdgeKind::Element));
        let is_collection = matches!(table.class(region.origin).kind, Kind::Hash | Kind::Array);
        let is_index = is_collection && !has_values;
        seeks.push(if is_index { variable.clone() } else { index.clone() });
        offers.extend([variable].into_iter().chain(is_index.then_some(index)));
    }
    (seeks, offers)
}
