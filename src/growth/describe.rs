//! Writes a cause up as a [`Holder`], from the profiles alone.

use super::history::Measure;
use super::region::{Cause, Region};
use super::{ClassGrowth, History, Holder, Owner, Rule, Store, Traits, Trend, Unit};
use crate::heap::{EdgeKind, Kind, PathId, PathTable, RootKind, Via};
use crate::words::fingerprint;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;

/// A collection of small integers allocates nothing until it doubles. Each entry costs at least this in the end.
const BYTES_PER_ENTRY: f64 = 8.0;
/// A block this near a holder's entries is what the entries are for, as with a subscriber and its block.
const CALLBACK_DEPTH: usize = 2;
/// A cache takes one slot.
const BYTES_PER_CACHE: f64 = 40.0;
/// Whoever has one of these put its entries there, whichever library it comes from.
const COLLECTIONS: &[&str] = &["Set", "Concurrent::Map", "Thread::Queue", "Thread::SizedQueue", "StringIO"];

pub(crate) fn holder(history: &History, rule: Rule, cause: &Cause) -> Holder {
    let (table, lead) = (history.table(), cause.lead());
    let (series, unit) = (lead.series(history), unit(table, lead));
    let [counts, bytes, mut caches] =
        [Measure::Count, Measure::Bytes, Measure::Caches].map(|measure| history.total(cause.paths(), measure));
    if lead.measure != Measure::Caches {
        caches.fill(0);
    }
    let reserved = rule.rate(&series) * if unit == Unit::Bytes { 1.0 } else { BYTES_PER_ENTRY };
    let rate = rule.rate(&bytes) + rule.rate(&caches) * BYTES_PER_CACHE;
    let mut top_classes = class_growth(history, rule, cause.paths());
    top_classes.sort_by_key(|class| Reverse(class.shallow_bytes));
    let text = |region: &Region| region.spread.as_ref().map_or_else(|| table.text(region.anchor), |it| it.text.clone());
    let path = text(lead);
    let mut other_paths: Vec<_> = cause.regions().iter().map(|region| text(region)).collect();
    other_paths.sort();
    other_paths.dedup();
    other_paths.retain(|other| *other != path);
    let last = |series: &[i64]| series.last().map_or(0, |&value| value as u64);
    Holder {
        heaviest_path: if lead.spread.is_some() { path.clone() } else { table.text(heaviest(history, rule, lead)) },
        class_name: table.class(lead.anchor).name.clone(),
        objects_per_cycle: (rule.rate(&counts) + rule.rate(&caches)).max(0.0),
        bytes_per_cycle: if rate > 0.0 || !rule.has_trend() { rate.max(0.0) } else { reserved },
        native_bytes_per_cycle: 0.0,
        retained_bytes: last(&bytes) + last(&caches) * BYTES_PER_CACHE as u64,
        allocation_sites: Vec::new(),
        sources: Vec::new(),
        entry_site: None,
        stored_at: Vec::new(),
        former_path: former_path(table, lead),
        fingerprint: fingerprint(&if lead.spread.is_some() { path.clone() } else { table.stable_text(lead.anchor) }),
        bound: None,
        reason: lead.reason,
        declared: lead.declared,
        rank: 0,
        traits: traits(history, rule, cause, &path, &series),
        series: rule.shown(&series),
        path,
        other_paths,
        top_classes,
        unit,
    }
}

/// 1.0 named a list or tree by its head, or by any number of links after that. It gave the VM's tables no holder of
/// their own beside another.
fn former_path(table: &PathTable, region: &Region) -> Option<String> {
    let folded = table.ancestry(region.origin).filter(|&path| table.step(path).recursive).last();
    let head = folded.and_then(|path| table.parent(path)).map(|head| head.min(region.anchor));
    let former = table.former_start(head.unwrap_or(region.anchor)).or_else(|| head.map(|head| table.text(head)));
    former.or_else(|| table.is_side_table(region.anchor).then(|| "<VM".into()))
}

fn unit(table: &PathTable, region: &Region) -> Unit {
    match (region.measure, table.class(region.origin).kind) {
        _ if table.is_structure(region.origin) && region.spread.is_none() => Unit::Objects,
        (Measure::Count | Measure::Caches, _) => Unit::Objects,
        (Measure::Bytes, _) | (_, Kind::String) => Unit::Bytes,
        _ => Unit::Entries,
    }
}

/// What each class gained on these paths, in the order that the classes first appear.
fn class_growth(history: &History, rule: Rule, paths: impl Iterator<Item = PathId>) -> Vec<ClassGrowth> {
    let table = history.table();
    let mut rows: Vec<ClassGrowth> = Vec::new();
    let mut positions = FxHashMap::default();
    for path in paths {
        let position = *positions.entry(table.class_id(path)).or_insert_with(|| {
            rows.push(ClassGrowth { name: table.class(path).name.clone(), count: 0, shallow_bytes: 0 });
            rows.len() - 1
        });
        rows[position].count += rule.gain(&history.series(path, Measure::Count));
        rows[position].shallow_bytes += rule.gain(&history.series(path, Measure::Bytes));
    }
    rows.retain(|row| row.count > 0 || row.shallow_bytes > 0);
    rows
}

/// The deepest path that has most of the region's new bytes on or under it.
fn heaviest(history: &History, rule: Rule, region: &Region) -> PathId {
    let table = history.table();
    let mut under = FxHashMap::<PathId, i64>::default();
    let mut total = 0;
    for &path in region.paths.iter().rev() {
        let own = rule.gain(&history.series(path, Measure::Bytes));
        let gain = under.get(&path).unwrap_or(&0) + own;
        total += own;
        under.insert(path, gain);
        if let Some(owner) = table.parent(path) {
            *under.entry(owner).or_default() += gain;
        }
    }
    let deepest = region.paths.iter().rev().find(|path| total > 0 && under[path] * 2 > total);
    table.visible(*deepest.unwrap_or(&region.origin))
}

fn traits(history: &History, rule: Rule, cause: &Cause, text: &str, series: &[i64]) -> Traits {
    let (table, lead) = (history.table(), cause.lead());
    let is_structure = table.is_structure(lead.origin);
    let multiplies = |path: &PathId| {
        let counts = history.series(*path, Measure::Count);
        rule.trend(&counts) == Trend::Growing || ((is_structure || lead.spread.is_some()) && rule.gain(&counts) > 0)
    };
    // A chain's links are its entries, so the way that it holds them counts.
    let top = if is_structure { table.parent(lead.origin) } else { Some(lead.origin) };
    let below_top = |path| table.ancestry(path).take_while(|&above| Some(above) != top);
    let bytes = |paths: &mut dyn Iterator<Item = PathId>| rule.gain(&history.total(paths, Measure::Bytes)) as f64;
    let is_captured = |path| is_captured(table, path);
    let captured = bytes(&mut lead.paths.iter().copied().filter(|&path| below_top(path).any(is_captured)));
    let is_callback = |&path: &PathId| {
        let way = || below_top(path).filter(|&step| step == path || !table.is_silent(step));
        table.class(path).kind == Kind::Block
            && way().count() <= CALLBACK_DEPTH
            && way().all(|step| may_lead_to_callback(table, step, path))
    };
    let blocks: Vec<_> = lead.members().iter().copied().filter(|path| is_callback(path) && multiplies(path)).collect();
    let is_for_blocks = |path| {
        table.ancestry(path).any(|above| blocks.contains(&above))
            || blocks.iter().any(|&block| table.ancestry(block).any(|wrapper| wrapper == path))
    };
    let members = || lead.members().iter().copied();
    let holds_callbacks =
        !blocks.is_empty() && 2.0 * bytes(&mut members().filter(|&it| is_for_blocks(it))) > bytes(&mut members());
    let named = table.ancestry(lead.anchor).find(|&path| !table.name(path).is_empty());
    let named = named.filter(|&path| table.step(path).via != Via::Root(RootKind::Vm));
    let is_plain =
        |path| table.former_start(lead.anchor).is_none() || (path == lead.anchor && text.ends_with(table.name(path)));
    let plain = named.filter(|&path| is_plain(path) && lead.spread.is_none());
    let variable = plain.map_or(text, |path| table.name(path)).to_string();
    let visible: Vec<_> = cause.paths().filter(|path| !table.class(*path).is_hidden() && multiplies(path)).collect();
    let mut growing_classes = class_growth(history, rule, visible.iter().copied());
    growing_classes.sort_by_key(ClassGrowth::is_generic);
    let gained = |path| rule.gain(&history.series(path, Measure::Count)) > 0;
    let is_native = |path| table.class(path).kind == Kind::Native && !table.class(path).is_hidden();
    let native: Vec<_> = cause.paths().filter(|&path| is_native(path) && gained(path)).collect();
    let native_classes = native.iter().map(|&path| &table.class(path).name);
    Traits {
        on_thread: table.ancestry(lead.origin).any(|path| table.class(path).kind.has_stack()),
        is_collection: lead.measure == Measure::Length && !is_structure,
        holds_callbacks,
        store: if is_kept_by_finalizers(history, rule, cause) { Some(Store::Finalizers) } else { store(table, lead) },
        lone_keys: None,
        variable_use: Default::default(),
        entry_line: None,
        block_line: None,
        captured_share: captured / bytes(&mut lead.paths.iter().copied()).max(1.0),
        growing_classes,
        needs_gc: table.is_side_table(lead.origin),
        is_call_caches: lead.measure == Measure::Caches,
        wraps_native: native_classes.clone().next().is_some(),
        extension_classes: native_classes.filter(|name| is_extensions(name)).cloned().collect(),
        keeps_first_pace: rule.keeps_first_pace(series),
        is_spread: lead.spread.is_some(),
        is_rubys: (named.is_none() && lead.spread.is_none()) || text.ends_with(".ancestors"),
        owner: owner(table, lead, named),
        places: super::place::places(history, cause),
        variable,
    }
}

/// A key's blocks are not what its table is for. Nor are a thread's block and a Hash's default.
fn may_lead_to_callback(table: &PathTable, step: PathId, block: PathId) -> bool {
    let owner = table.parent(step).map(|owner| table.class(owner).kind);
    match table.step(step).via {
        _ if table.class(step).kind.has_stack() => false,
        Via::Edge(EdgeKind::Key) => step == block,
        Via::Edge(EdgeKind::Internal) => owner != Some(Kind::Hash),
        _ => true,
    }
}

/// Whether finalizers hold most of the growth, and that through the program's objects which they captured.
fn is_kept_by_finalizers(history: &History, rule: Rule, cause: &Cause) -> bool {
    let table = history.table();
    let bytes = |paths: &mut dyn Iterator<Item = PathId>| rule.gain(&history.total(paths, Measure::Bytes));
    let held = || cause.paths().filter(|&path| table.is_in_finalizers(path));
    let is_captured_object =
        |path| is_captured(table, path) && !table.class(path).is_hidden() && bytes(&mut [path].into_iter()) > 0;
    held().any(is_captured_object) && bytes(&mut held()) * 2 > bytes(&mut cause.paths())
}

fn is_captured(table: &PathTable, path: PathId) -> bool {
    matches!(table.step(path).via, Via::Edge(EdgeKind::Local | EdgeKind::Receiver))
}

fn store(table: &PathTable, region: &Region) -> Option<Store> {
    let is_module = region.measure == Measure::Length && table.class(region.origin).kind == Kind::Module;
    match region.origin {
        _ if region.spread.is_some() || region.measure == Measure::Caches => None,
        path if table.is_in_symbols(path) => Some(Store::Symbols),
        path => (is_module && !table.is_structure(path)).then_some(Store::Definitions),
    }
}

/// Ruby defines its own C classes at the top level, and in a few modules.
fn is_extensions(class: &str) -> bool {
    let rubys = ["Thread", "Enumerator", "Process", "ObjectSpace", "Encoding", "RubyVM", "IO", "File"];
    class.split_once("::").is_some_and(|(module, _)| !rubys.contains(&module))
}

/// `named` is the last step to the region that has a name.
fn owner(table: &PathTable, region: &Region, named: Option<PathId>) -> Option<Owner> {
    let is_wrapper = |path| COLLECTIONS.contains(&table.class(path).name.as_str());
    let held_in = |path| (table.step(path).via == Via::Edge(EdgeKind::Constant)).then(|| table.text(path));
    let is_native =
        |&path: &PathId| table.class(path).kind == Kind::Native && !table.class(path).is_hidden() && !is_wrapper(path);
    let since_name = table.ancestry(region.anchor).take_while(|&path| named.is_some_and(|named| path >= named));
    if let Some(native) = since_name.skip(usize::from(region.measure != Measure::Length)).filter(is_native).last() {
        let name = table.class(native).name.clone();
        return Some(Owner { constant: name.clone(), name, is_inside: true, held_in: held_in(native) });
    }
    let named = table.ancestry(named?).find(|&path| !table.is_silent(path) && !table.name(path).is_empty())?;
    let above = table.parent(named).filter(|&above| !is_wrapper(above))?;
    let is_module = table.class(above).kind == Kind::Module;
    let name = if is_module { table.text(above) } else { table.class(above).name.clone() };
    let held_in = held_in(above).filter(|_| !is_module);
    match table.step(named).via {
        Via::Edge(EdgeKind::Constant) => Some(Owner { name, constant: table.text(named), is_inside: false, held_in }),
        Via::Edge(EdgeKind::Ivar | EdgeKind::ClassVariable) => {
            Some(Owner { constant: name.clone(), name, is_inside: false, held_in })
        }
        _ => None,
    }
}
