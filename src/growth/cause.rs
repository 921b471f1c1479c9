//! Joins the regions that grow from one cause, so that one leak is one holder.

use super::history::Measure;
use super::region::{Cause, Region};
use super::trend::gains;
use super::{History, Inspection, Rule};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, RootKind, Via};
use crate::{Cancel, Result};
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
        Via::Root(RootKind::Vm) if table.name(path) != "end_proc" => Obscurity::SideTable,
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
    table.ancestry(path).map(of_step).fold(Obscurity::Named, Ord::max)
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
    ranked.sort_by_cached_key(|it| (obscurity(table, it.anchor), Reverse(bytes(&it.paths)), table.text(it.anchor)));

    let mut links = Vec::new();
    for (later, region) in ranked.iter().enumerate() {
        cancel.check()?;
        let side_table = obscurity(table, region.anchor) == Obscurity::SideTable;
        let related = |first: &&Region| {
            first.reason == region.reason
                && (side_table
                    || first.anchor == region.anchor
                    || is_index(history, rule, first, region)
                    || is_index(history, rule, region, first))
        };
        links.extend(ranked[..later].iter().position(related).map(|first| (first, later)));
    }
    for overlap in newest.map_or(Ok(Vec::new()), |newest| newest.overlaps(history, &ranked, cancel))? {
        let (from, to) = (ranked[overlap.from], ranked[overlap.to]);
        let entries = rule.gain(&from.series(history)).min(rule.gain(&to.series(history)));
        let holds_most = overlap.bytes as i64 * 2 > bytes(to.members());
        let only_points = bytes(from.members()) <= 0;
        let apart = from.reason != to.reason || obscurity(table, from.anchor) == Obscurity::SideTable;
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

/// `index` is a Hash of plain values that gains a key whenever `registry`, a variable of the same owner, gains an entry.
fn is_index(history: &History, rule: Rule, index: &Region, registry: &Region) -> bool {
    let table = history.table();
    let steps = |region: &Region| gains(rule.window(&region.series(history)), 1);
    let has_values = || index.members().iter().any(|&path| table.step(path).via == Via::Edge(EdgeKind::Element));
    let owner = |region: &Region| table.parent(region.anchor);
    owner(index) == owner(registry)
        && owner(index).is_some_and(|owner| table.step(owner).via != Via::Root(RootKind::Module))
        && table.class(index.origin).kind == Kind::Hash
        && !has_values()
        && steps(index) == steps(registry)
}
