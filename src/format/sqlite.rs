//! A heap as an SQLite database. `docs/sql.md` describes its tables.
//!
//! Each large table and index is written in the order of its key, so SQLite only appends, and needs little memory.

mod database;
mod order;
mod path_texts;
#[cfg(test)]
mod tests;

use crate::heap::{Dominators, Heap, Kind, NodeId, Owners, PathTree, Site, label_text, root_text};
use crate::{Cancel, Error, Result, TryPush, side_by_side, try_collect};
use database::Database;
use order::{Names, by_key};
use path_texts::PathTexts;
use rusqlite::types::ValueRef::{self, Null};
use std::path::Path;

/// The file's `user_version`. It rises when a table or column goes, or changes its meaning.
const VERSION: u32 = 1;
const SCHEMA: &str = include_str!("sqlite/schema.sql");

/// Replaces the contents of `file`, which must exist. After a failure, they are of no use.
///
/// `analyse` runs on another thread while the references are written.
pub fn write<'a>(
    heap: &Heap,
    analyse: impl Fn() -> Result<(&'a PathTree, &'a Owners)> + Sync,
    file: &Path,
    cancel: &Cancel,
) -> Result<()> {
    let database = Database::begin(file, &format!("PRAGMA user_version = {VERSION}; {SCHEMA}"), cancel)?;
    let (written, analysis) = side_by_side(
        || refs(&database, heap, cancel),
        || -> Result<_> {
            let (paths, owners) = analyse()?;
            Ok((PathTexts::new(heap, paths, cancel)?, owners, Dominators::new(heap, cancel)?))
        },
    );
    let (paths, owners, dominators) = written.and(analysis)?;
    objects(&database, heap, &paths, owners, &dominators)?;
    index_objects(&database, heap, &dominators, cancel)?;
    roots(&database, heap)?;
    sites(&database, heap)?;
    database.fill("paths", |table| {
        paths.totals().iter().try_for_each(|it| table.add([text(&it.text), number(it.objects), number(it.bytes)]))
    })?;
    let libraries = owners.totals(heap, cancel)?;
    database.fill("libraries", |table| {
        libraries.iter().try_for_each(|it| table.add([text(it.name), number(it.objects), number(it.bytes)]))
    })?;
    database.commit()
}

fn objects(
    database: &Database,
    heap: &Heap,
    paths: &PathTexts,
    owners: &Owners,
    dominators: &Dominators,
) -> Result<()> {
    let libraries = Owners::names(heap)?;
    database.fill("objects", |table| {
        heap.nodes().try_for_each(|node| {
            let class = heap.class(node);
            let has_length = matches!(class.kind, Kind::Array | Kind::Hash | Kind::String);
            table.add([
                id(node),
                text(&class.name),
                number(heap.bytes(node)),
                number(dominators.retained_bytes(node)),
                dominators.immediate(node).map_or(Null, id),
                paths.of(node).map_or(Null, text),
                text(libraries[owners.of(node).index()]),
                number(dominators.retained_objects(node)),
                if has_length { number(heap.length(node)) } else { Null },
                heap.module_name(node).map_or(Null, text),
            ])
        })
    })
}

fn index_objects(database: &Database, heap: &Heap, dominators: &Dominators, cancel: &Cancel) -> Result<()> {
    let (count, classes) = (heap.object_count(), Names::new(heap.classes().iter().map(|class| class.name.as_str()))?);
    database.index("objects_by_class", ("objects", "(class)"), |index| {
        let class = |node| Some(classes.places[heap.class_id(NodeId(node)).index()] as usize);
        let mut nodes = by_key(count, classes.sorted.len(), class, cancel)?.into_iter().map(NodeId);
        nodes.try_for_each(|node| index.add([text(&heap.class(node).name), id(node)]))
    })?;
    database.index("objects_by_dominator", ("objects", "(dominator) WHERE dominator IS NOT NULL"), |index| {
        let dominator = |node| dominators.immediate(NodeId(node));
        let mut nodes = by_key(count, count, |node| dominator(node).map(NodeId::index), cancel)?.into_iter();
        nodes.try_for_each(|node| index.add([dominator(node).map_or(Null, id), number(node)]))
    })
}

/// Each once: an Array may have one object many times.
fn refs(database: &Database, heap: &Heap, cancel: &Cancel) -> Result<()> {
    u32::try_from(heap.edge_count()).map_err(|_| Error::TooLarge("references"))?;
    let texts = try_collect(heap.labels().iter().map(label_text))?;
    let (names, mut rows, mut own) = (Names::new(texts.iter().map(String::as_str))?, Vec::new(), Vec::new());
    rows.try_reserve_exact(heap.edge_count())?;
    for node in heap.nodes() {
        cancel.check()?;
        heap.edges(node).try_for_each(|edge| own.try_push((node, edge.to, names.places[edge.label.index()])))?;
        own.sort_unstable();
        own.dedup();
        rows.append(&mut own);
    }
    let name = |place: u32| text(names.sorted[place as usize]);
    database.fill("refs", |table| {
        rows.iter().try_for_each(|&(source, target, place)| table.add([id(source), id(target), name(place)]))
    })?;
    let order = by_key(rows.len(), heap.object_count(), |row| Some(rows[row as usize].1.index()), cancel)?;
    database.index("refs_by_target", ("refs", "(target)"), |index| {
        let mut rows = order.iter().map(|&row| rows[row as usize]);
        rows.try_for_each(|(source, target, place)| index.add([id(target), id(source), name(place)]))
    })
}

fn roots(database: &Database, heap: &Heap) -> Result<()> {
    let held = heap.roots().iter().flat_map(|root| root.nodes.iter().map(move |&node| (node, root)));
    let mut rows = try_collect(held.map(|(node, root)| (node, root_text(root, heap.class(node)))))?;
    rows.sort_unstable();
    rows.dedup();
    database.fill("roots", |table| rows.iter().try_for_each(|(node, name)| table.add([id(*node), text(name)])))
}

/// A dump has a site for each object that was traced, and a live process's capture for a sample.
fn sites(database: &Database, heap: &Heap) -> Result<()> {
    let ((traced, by_object), lines) = (heap.sites(), heap.lines());
    let places = |sites: &[Site]| try_collect(sites.iter().map(Site::place));
    let (traced_places, sampled_places) = (places(traced)?, places(&lines.sites)?);
    database.fill("sites", |table| {
        let mut sampled = lines.objects.iter().peekable();
        heap.nodes().try_for_each(|node| {
            let (site, place, source, weight) = if let Some(made) = sampled.next_if(|made| made.node == node) {
                let source = made.source.map_or(Null, |source| text(&lines.sources[source.index()]));
                (&lines.sites[made.site.index()], &sampled_places[made.site.index()], source, made.weight)
            } else if let Some(Some(site)) = by_object.get(node.index()) {
                (&traced[site.index()], &traced_places[site.index()], Null, 1)
            } else {
                return Ok(());
            };
            let within = site.allocated_in.as_deref().map_or(Null, text);
            table.add([id(node), text(place), text(&site.method), within, source, number(weight)])
        })
    })
}

fn id<'a>(node: NodeId) -> ValueRef<'a> {
    number(node.0)
}

/// A heap's sizes all fit, as its integrity check has made sure.
fn number<'a>(number: impl Into<u64>) -> ValueRef<'a> {
    ValueRef::Integer(number.into() as i64)
}

fn text(text: &str) -> ValueRef<'_> {
    text.into()
}
