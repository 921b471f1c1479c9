//! Sums each library's objects.

use super::owners::Owners;
use crate::heap::{Heap, Kind, LibraryId, PathTree};
use crate::{Cancel, Result, TryPush, try_collect};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::cmp::Reverse;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct LibraryTotal<'a> {
    #[serde(skip)]
    pub id: LibraryId,
    pub name: &'a str,
    pub bytes: u64,
    pub objects: u64,
    pub contents: Contents,
}

/// Bytes, by the kind of object.
#[derive(Debug, Default, PartialEq, Eq, Serialize)]
pub struct Contents {
    /// With the method entries and inline caches.
    pub code: u64,
    pub classes: u64,
    pub strings: u64,
    pub arrays: u64,
    pub hashes: u64,
    pub blocks: u64,
    pub other: u64,
}

impl LibraryTotal<'_> {
    #[inline]
    fn add(&mut self, kind: Kind, bytes: u64) {
        let contents = &mut self.contents;
        *match kind {
            Kind::Code | Kind::Cache => &mut contents.code,
            Kind::Module => &mut contents.classes,
            Kind::String => &mut contents.strings,
            Kind::Array => &mut contents.arrays,
            Kind::Hash => &mut contents.hashes,
            Kind::Block | Kind::Scope => &mut contents.blocks,
            Kind::Object | Kind::Native | Kind::Thread | Kind::Fiber => &mut contents.other,
        } += bytes;
        self.bytes += bytes;
        self.objects += 1;
    }
}

impl Owners {
    /// Largest first. Every object of the heap is in one row.
    pub fn totals<'a>(&self, heap: &'a Heap, cancel: &Cancel) -> Result<Vec<LibraryTotal<'a>>> {
        let mut rows =
            try_collect((0..).map(LibraryId).zip(Owners::names(heap)?).map(|(id, name)| empty_total(id, name)))?;
        for node in heap.nodes() {
            cancel.check()?;
            rows[self.of(node).index()].add(heap.class(node).kind, heap.bytes(node));
        }
        rows.retain(|row| row.objects > 0);
        largest_first(&mut rows);
        Ok(rows)
    }

    /// For each of the class names, the same for the instances that a census counts.
    pub fn totals_of_classes<'a>(
        &self,
        heap: &'a Heap,
        paths: &PathTree,
        names: &[String],
        cancel: &Cancel,
    ) -> Result<Vec<Vec<LibraryTotal<'a>>>> {
        let libraries = Owners::names(heap)?;
        let positions: FxHashMap<_, _> = names.iter().enumerate().map(|(position, name)| (name, position)).collect();
        let wanted =
            heap.classes().iter().map(|class| positions.get(&class.name).filter(|_| class.kind != Kind::Cache));
        let (wanted, mut totals) = (try_collect(wanted)?, FxHashMap::default());
        for (node, _) in paths.held() {
            cancel.check()?;
            if let Some(&position) = wanted[heap.class_id(node).index()] {
                totals.try_reserve(1)?;
                let id = self.of(node);
                let total = totals.entry((position, id)).or_insert_with(|| empty_total(id, libraries[id.index()]));
                total.add(heap.class(node).kind, heap.bytes(node));
            }
        }
        let mut lists = try_collect(names.iter().map(|_| Vec::new()))?;
        totals.into_iter().try_for_each(|((position, _), total)| lists[position].try_push(total))?;
        lists.iter_mut().for_each(|rows| largest_first(rows));
        Ok(lists)
    }
}

fn empty_total(id: LibraryId, name: &str) -> LibraryTotal<'_> {
    LibraryTotal { id, name, bytes: 0, objects: 0, contents: Contents::default() }
}

fn largest_first(rows: &mut [LibraryTotal]) {
    rows.sort_unstable_by_key(|row| (Reverse(row.bytes), row.name));
}
