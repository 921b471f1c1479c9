//! `Native::Series`: the profiles of one process's heaps, and the holders across them.

use super::detect::Case;
use super::heap::Heap;
use super::sample::Sample;
use super::{heap_file, to_ruby};
use crate::vm;
use heapscope_core::detect::{Counts, Reading};
use heapscope_core::growth::{History, Inspection, Profile};
use heapscope_core::heap::Origin;
use heapscope_core::native::{Sampling, Survivors};
use magnus::{Error, Module, Object, RHash, RModule, Ruby, Value};
use std::cell::{RefCell, RefMut};

/// It owns what it reads, so no memory waits for a GC.
#[derive(Default)]
#[magnus::wrap(class = "HeapScope::Native::Series", free_immediately, wb_protected)]
pub struct Series(RefCell<State>);

#[derive(Default)]
struct State {
    entries: Vec<Entry>,
    last_read: Option<Heap>,
}

/// All that is kept of a heap.
struct Entry {
    profile: Profile,
    origin: Origin,
    malloc: Survivors,
}

#[derive(serde::Serialize)]
struct Added<'a> {
    index: usize,
    origin: &'a Origin,
    lost_lines: Option<&'a str>,
}

pub fn define(ruby: &Ruby, native: RModule) -> Result<(), Error> {
    let class = super::methods::wrapper::<Series>(ruby, native, "Series")?;
    class.define_singleton_method("new", function!(Series::default, 0))?;
    class.define_method("add", method!(Series::add, 1))?;
    class.define_method("read", method!(Series::read, 2))?;
    class.define_method("sample", method!(Series::sample, 1))?;
    class.define_method("diagnose", method!(Series::diagnose, 4))?;
    class.define_method("release", method!(Series::release, 0))
}

impl Series {
    fn add(ruby: &Ruby, this: &Self, heap: &Heap) -> Result<Value, Error> {
        this.state(ruby)?.add(ruby, heap)
    }

    /// Adds what `Native::Heap.read` gives. It frees the graph that it read before, and keeps this one.
    fn read(ruby: &Ruby, this: &Self, fd: i32, modified_at: Option<f64>) -> Result<Value, Error> {
        let mut state = this.state(ruby)?;
        state.last_read = None;
        let heap = heap_file::read(ruby, fd, modified_at)?;
        let added = state.add(ruby, &heap)?;
        state.last_read = Some(heap);
        Ok(added)
    }

    /// A heap's census, in the form of a run's sample.
    fn sample(ruby: &Ruby, this: &Self, index: usize) -> Result<Option<RHash>, Error> {
        this.state(ruby)?.entries.get(index).map(|entry| Sample::of_profile(&entry.profile).to_hash(ruby)).transpose()
    }

    /// The diagnosis of the heaps at `indexes`. The last of them is `newest`, or else the one that was read last.
    fn diagnose(
        ruby: &Ruby,
        this: &Self,
        settings: Value,
        program: Value,
        indexes: Vec<usize>,
        newest: Option<&Heap>,
    ) -> Result<Value, Error> {
        let state = this.state(ruby)?;
        let entries: Vec<_> = indexes.iter().filter_map(|&index| state.entries.get(index)).collect();
        let newest = newest.or(state.last_read.as_ref());
        let (history, counts, tree) = vm::without_gvl(ruby, |cancel| {
            let history = History::of(entries.iter().map(|entry| &entry.profile), cancel)?;
            Ok((history, counts(&entries), newest.map(|heap| heap.paths(cancel)).transpose()?))
        })?;
        let newest = newest.zip(tree).map(|(Heap { graph: heap, .. }, tree)| {
            let (sites, site_ids) = heap.sites();
            Inspection { heap, tree, sites, site_ids, sites_since: 0 }
        });
        Case::new(ruby, settings, program, Some(&history), newest, history.len())?.answer(counts, sampling(&entries))
    }

    fn release(ruby: &Ruby, this: &Self) -> Result<(), Error> {
        let mut state = Some(std::mem::take(&mut *this.state(ruby)?));
        vm::without_gvl(ruby, |_| {
            state = None;
            Ok(())
        })
    }

    fn state(&self, ruby: &Ruby) -> Result<RefMut<'_, State>, Error> {
        self.0.try_borrow_mut().map_err(|_| vm::error(ruby, "SnapshotError", "another thread is reading these heaps"))
    }
}

impl State {
    fn add(&mut self, ruby: &Ruby, heap: &Heap) -> Result<Value, Error> {
        let profile = vm::without_gvl(ruby, |cancel| Profile::new(&heap.graph, heap.paths(cancel)?, cancel))?;
        let (index, origin, lines) = (self.entries.len(), heap.graph.origin(), heap.graph.lines());
        self.entries.push(Entry { profile, origin: origin.clone(), malloc: lines.malloc.clone() });
        to_ruby(ruby, &Added { index, origin, lost_lines: lines.lost.as_deref() })
    }
}

/// The census and usage of each, as the detectors take it.
fn counts(entries: &[&Entry]) -> Counts {
    let censuses: Vec<_> = entries.iter().map(|entry| entry.profile.census()).collect();
    let readings = entries.iter().zip(&censuses).map(|(entry, census)| Reading {
        census: Some(census),
        usage: Some(&entry.origin.usage),
        reachable: true,
        ..Reading::default()
    });
    Counts::of(&readings.collect::<Vec<_>>())
}

/// What their samples of `malloc` show.
fn sampling(entries: &[&Entry]) -> Sampling {
    let time = |entry: Option<&&Entry>| entry?.origin.captured_at;
    let seconds = time(entries.last()).zip(time(entries.first())).map_or(0.0, |(last, first)| last - first);
    let interval_millis = seconds * 1000.0 / (entries.len().max(2) - 1) as f64;
    Survivors::sampling(&entries.iter().map(|entry| &entry.malloc).collect::<Vec<_>>(), interval_millis)
}
