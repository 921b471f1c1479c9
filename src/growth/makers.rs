//! Who made a holder's objects: the lines, and the requests, jobs or traces that ran them.

use super::batch::Batch;
use super::region::Cause;
use super::{History, Holder, Rule, SiteShare, SourceShare, history::Measure};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, Site, Via};
use crate::{Result, TryPush};
use std::cmp::Reverse;
use std::collections::BTreeMap;

/// Gives each cause's holder its lines and sources. The batches' paths are the history's.
pub(crate) fn credit(
    history: &History,
    rule: Rule,
    batches: &[Batch],
    causes: &[Cause],
    holders: &mut [Holder],
) -> Result<()> {
    let table = history.table();
    let members = causes.iter().map(|it| it.regions().iter().flat_map(|it| it.members().iter().copied()));
    let (cause_of, mut groups) = (history.group_of(members)?, vec![Vec::new(); causes.len()]);
    for batch in batches {
        if let Some(group) = groups.get_mut(cause_of[batch.path.index()] as usize) {
            group.try_push(batch)?;
        }
    }
    for ((cause, holder), mut own) in causes.iter().zip(holders).zip(groups) {
        let origin = cause.lead().origin;
        // A collection that gains no new object may itself be made anew each time, as `+=` does.
        let remade = || commonest(batches.iter().filter(|batch| own.is_empty() && batch.path == origin));
        let entry = entry_site(table, &own, origin).or_else(remade);
        let block = commonest(own.iter().copied().filter(|batch| table.class(batch.path).kind == Kind::Block));
        holder.entry_site = entry.map(Site::place);
        [holder.traits.entry_line, holder.traits.block_line] = [entry, block].map(|site| site.map(Site::innermost));
        own.retain(|batch| cause.lead().measure == Measure::Caches || table.class(batch.path).kind != Kind::Cache);
        holder.allocation_sites = site_shares(table, own.iter().copied());
        holder.sources = source_shares(&own, rule.gain(&history.total(cause.paths(), Measure::Bytes)));
    }
    Ok(())
}

/// Most bytes first.
pub(super) fn site_shares<'a>(table: &PathTable, batches: impl Iterator<Item = &'a Batch>) -> Vec<SiteShare> {
    let mut by_site = BTreeMap::<&Site, Vec<&Batch>>::new();
    batches.for_each(|batch| by_site.entry(&batch.site).or_default().push(batch));
    // One line of the app may allocate through several library frames. The heaviest one is shown beside it.
    let mut parts: Vec<_> = by_site.into_iter().collect();
    parts.sort_by_cached_key(|(_, batches)| Reverse(total_bytes(batches)));
    let mut by_line = BTreeMap::new();
    for (site, batches) in parts {
        let share = by_line.entry((&site.file, site.line)).or_insert_with(|| SiteShare::at(site));
        batches.iter().for_each(|batch| share.add(&table.class(batch.path).name, batch.count, batch.bytes));
    }
    let mut shares: Vec<_> = by_line.into_values().collect();
    shares.sort_by_key(|share| Reverse(share.shallow_bytes));
    shares
}

/// The batches are a sample of the gain, so they give each source only its share of that. What was made outside any
/// source is in no row.
fn source_shares(batches: &[&Batch], gain: i64) -> Vec<SourceShare> {
    let scale = gain.max(0) as f64 / total_bytes(batches).max(1) as f64;
    let mut by_name = BTreeMap::<&str, f64>::new();
    for batch in batches {
        batch.source.iter().for_each(|name| *by_name.entry(name).or_default() += batch.bytes as f64 * scale);
    }
    let share = |(name, bytes): (&str, f64)| SourceShare { name: name.into(), bytes: bytes.round() as u64 };
    let mut shares: Vec<_> = by_name.into_iter().map(share).filter(|share| share.bytes > 0).collect();
    shares.sort_by_key(|share| Reverse(share.bytes));
    shares
}

/// The line that made most of a collection's own entries. A Hash copies a String key as it stores the entry, so that
/// line counts first. Any other key was usually made long before, so its line counts last.
fn entry_site<'a>(table: &PathTable, batches: &[&'a Batch], collection: PathId) -> Option<&'a Site> {
    let made = |edge, is_wanted: fn(Kind) -> bool| {
        commonest(batches.iter().copied().filter(|&&Batch { path, .. }| {
            table.parent(path) == Some(collection)
                && table.step(path).via == Via::Edge(edge)
                && is_wanted(table.class(path).kind)
        }))
    };
    made(EdgeKind::Key, |kind| kind == Kind::String)
        .or_else(|| made(EdgeKind::Element, |_| true))
        .or_else(|| made(EdgeKind::Key, |_| true))
}

fn commonest<'a>(batches: impl Iterator<Item = &'a Batch>) -> Option<&'a Site> {
    let mut counts = BTreeMap::<&Site, u64>::new();
    batches.for_each(|batch| *counts.entry(&batch.site).or_default() += batch.count);
    counts.into_iter().max_by_key(|&(_, count)| count).map(|(site, _)| site)
}

fn total_bytes(batches: &[&Batch]) -> u64 {
    batches.iter().fold(0, |sum, batch| sum.saturating_add(batch.bytes))
}
