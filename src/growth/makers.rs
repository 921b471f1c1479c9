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
        let remade = || batches.iter().find(|batch| own.is_empty() && batch.path == origin).map(|it| it.site.place());
        holder.entry_site = entry_site(table, &own, origin).or_else(remade);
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

/// The line that made most of a collection's own entries. A Hash copies a String key as it stores the entry, so the
/// keys' line counts first.
fn entry_site(table: &PathTable, batches: &[&Batch], collection: PathId) -> Option<String> {
    let mut made = BTreeMap::<(bool, &str, u32), u64>::new();
    for Batch { path, site, count, .. } in batches {
        let via = table.step(*path).via;
        let is_key = via == Via::Edge(EdgeKind::Key);
        if (is_key || via == Via::Edge(EdgeKind::Element)) && table.parent(*path) == Some(collection) {
            let is_copied = is_key && table.class(*path).kind == Kind::String;
            *made.entry((is_copied, &site.file, site.line)).or_default() += count;
        }
    }
    let (&(_, file, line), _) = made.iter().max_by_key(|&(&(is_copied, ..), &count)| (is_copied, count))?;
    Some(format!("{file}:{line}"))
}

fn total_bytes(batches: &[&Batch]) -> u64 {
    batches.iter().fold(0, |sum, batch| sum.saturating_add(batch.bytes))
}
