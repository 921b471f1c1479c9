//! Builds the graph of what the roots reach, breadth-first.

use super::addresses::NONE;
use super::classes::Classes;
use super::form::{ClassWord, Form, Role};
use super::missing::Missing;
use super::records::Records;
use super::{incomplete, kinds, lacks, roots};
use crate::heap::{EdgeKind, Heap, HeapBuilder, Kind, Label, LabelId, NodeId, Origin, RootKind};
use crate::{Cancel, Result, TryPush, side_by_side, try_collect};
use rustc_hash::{FxBuildHasher, FxHashSet};
use std::hash::BuildHasher;
use std::hint::black_box;

/// In place of a node: one of heapscope's own objects, which gets none.
const OWN: u32 = NONE - 1;
/// This many objects are fetched from memory together, each with up to as many of its targets.
const BATCH: usize = 32;

pub(super) fn build(mut records: Records, cancel: &Cancel) -> Result<Heap> {
    let sites = std::mem::take(&mut records.sites);
    let mut walk = Walk::new(&records, cancel)?;
    let roots = roots::list(&records)?;
    let threads = roots.iter().filter(|root| root.0 == RootKind::Thread).count();
    for (kind, name, record) in roots {
        walk.reach(record)?.map_or(Ok(()), |node| walk.builder.root(kind, name, &[node]))?;
    }
    let mut next = 0;
    while next < walk.queue.len() {
        cancel.check()?;
        let batch = next..walk.queue.len().min(next + BATCH);
        next = batch.end;
        walk.fetch(&walk.queue[batch.clone()]);
        batch.into_iter().try_for_each(|place| walk.visit(walk.queue[place]))?;
    }
    let Walk { mut builder, queue, missing, .. } = walk;
    if missing.shows_cut(builder.edge_count(), threads) {
        return Err(incomplete());
    }
    records.lacking_key().map_or(Ok(()), |key| Err(lacks(key)))?;
    let (_, address) = records.object_class().ok_or_else(incomplete)?;
    // `Object` is pinned, at an address that each boot picks at random.
    let process = Some(format!("dump-{:08x}", FxBuildHasher.hash_one(address) as u32));
    builder.origin(Origin { is_dump: true, process, ..Origin::default() });
    let (sites, site_ids) = sites.select(&queue)?;
    builder.sites(sites, site_ids);
    builder.finish()?.with_named_vm_roots()
}

/// All that an edge needs to know of its target, in one place in memory.
#[derive(Clone, Copy)]
struct Cell {
    node: u32,
    form: u32,
}

fn mark_own(records: &Records, classes: &Classes, cells: &mut [Cell], cancel: &Cancel) -> Result<()> {
    let mut own = FxHashSet::default();
    for &class in records.modules.keys() {
        cancel.check()?;
        if classes.is_own(class)? {
            own.try_reserve(1)?;
            own.insert(class);
        }
    }
    for (cell, record) in cells.iter_mut().zip(&records.all) {
        if own.contains(&record.class) && records.forms.all[record.form as usize].class_word == ClassWord::Class {
            cell.node = OWN;
        }
    }
    Ok(())
}

struct Walk<'a> {
    records: &'a Records,
    classes: Classes<'a>,
    builder: HeapBuilder,
    /// By [`EdgeKind`].
    labels: Vec<Option<LabelId>>,
    /// By record.
    cells: Vec<Cell>,
    /// Each node's record.
    queue: Vec<u32>,
    /// The stores whose references an owner has taken over.
    adopted: FxHashSet<u32>,
    missing: Missing,
    /// How many references of the object being visited lead to heapscope's own.
    own_references: u64,
}

impl<'a> Walk<'a> {
    fn new(records: &'a Records, cancel: &Cancel) -> Result<Self> {
        let (classes, count) = (Classes::new(records), records.all.len());
        let room = || {
            let mut queue = Vec::new();
            queue.try_reserve_exact(count)?;
            HeapBuilder::with_capacity(count, records.reference_count()).map(|builder| (queue, builder))
        };
        let mut cells = try_collect(records.all.iter().map(|record| Cell { node: NONE, form: record.form }))?;
        let (marked, room) = side_by_side(|| mark_own(records, &classes, &mut cells, cancel), room);
        let (queue, builder) = marked.and(room)?;
        let labels = vec![None; EdgeKind::Internal as usize + 1];
        Ok(Self {
            records,
            classes,
            builder,
            labels,
            cells,
            queue,
            adopted: FxHashSet::default(),
            missing: Missing::default(),
            own_references: 0,
        })
    }

    /// A visit waits for memory at each step. These reads do not depend on each other, so they wait all at once, and
    /// leave what the visits need in the processor's cache.
    fn fetch(&self, batch: &[u32]) {
        let records = self.records;
        let firsts = batch.iter().filter_map(|&record| records.references(record).first());
        black_box(firsts.fold(0, |sum, first| sum ^ first));
        let targets = batch.iter().flat_map(|&record| records.references(record).iter().take(BATCH));
        black_box(targets.filter_map(|&to| self.cells.get(to as usize)).fold(0, |sum, cell| sum ^ cell.node));
    }

    #[inline]
    fn reach(&mut self, record: u32) -> Result<Option<NodeId>> {
        let Some(Cell { node, .. }) = self.cells.get_mut(record as usize) else {
            self.missing.note(record);
            return Ok(None);
        };
        if *node == NONE {
            *node = self.queue.len() as u32;
            self.queue.try_push(record)?;
        }
        self.own_references += u64::from(*node == OWN);
        Ok((*node != OWN).then_some(NodeId(*node)))
    }

    /// Says whether there is such an edge.
    #[inline(always)]
    fn edge(&mut self, kind: EdgeKind, to: u32) -> Result<bool> {
        let Some(node) = self.reach(to)? else { return Ok(false) };
        let label = *self.labels[kind as usize].get_or_insert_with(|| self.builder.label(kind, ""));
        self.builder.edge(label, node).map(|()| true)
    }

    fn visit(&mut self, index: u32) -> Result<()> {
        let (records, record) = (self.records, self.records.all[index as usize]);
        let form = &records.forms.all[record.form as usize];
        self.own_references = 0;
        let held =
            if form.role == Role::Fields && self.adopted.contains(&index) { 0 } else { self.edges(index, form)? };
        if record.class != NONE {
            let is_class = form.class_word == ClassWord::Class;
            self.edge(if is_class { EdgeKind::Class } else { EdgeKind::Internal }, record.class)?;
        }
        let length = match form.kind {
            // A list of heapscope's own snapshots is no leak.
            Kind::Array | Kind::Hash => u64::from(record.length).saturating_sub(self.own_references),
            Kind::String => record.length.into(),
            Kind::Object | Kind::Module | Kind::Native => held,
            _ => 0,
        };
        let bytes = records.bytes(index);
        let bytes = if form.kind == Kind::Thread { roots::without_stack(bytes) } else { bytes };
        let class = self.classes.id(record, &mut self.builder)?;
        let node = self.builder.object(class, bytes, length)?;
        if let Some(name) = (form.kind == Kind::Module).then(|| records.module_name(index)).flatten() {
            self.builder.name_module(node, name);
        }
        Ok(())
    }

    /// Writes an object's edges but for its class, and counts those that lead to neither a cache nor code.
    #[inline]
    fn edges(&mut self, from: u32, form: &Form) -> Result<u64> {
        let (records, mut held) = (self.records, 0);
        let jit_start = kinds::jit_start(records, (from, form));
        for (position, &to) in records.references(from).iter().enumerate().filter(|&(_, &to)| to != from) {
            let Some(target) = self.cells.get(to as usize).map(|cell| &records.forms.all[cell.form as usize]) else {
                self.missing.note(to);
                continue;
            };
            // The TracePoints that target the code come after what YJIT marks.
            if position >= jit_start && target.kind != Kind::Native {
                let label = self.builder.label(EdgeKind::Internal, Label::JIT);
                self.reach(to)?.map_or(Ok(()), |node| self.builder.edge(label, node))?;
                continue;
            }
            if let Some(kind) = kinds::of_stored(records, (from, form), (to, target)) {
                held += self.adopt(to, kind)?;
            }
            if let Some(name) = kinds::constant(records, (from, form), (to, target)) {
                let label = self.builder.label(EdgeKind::Constant, name);
                self.reach(to)?.map_or(Ok(()), |node| self.builder.edge(label, node))?;
                held += 1;
            } else if self.edge(kinds::of_edge(records, (from, form), (to, target)), to)? {
                held += u64::from(!matches!(target.kind, Kind::Cache | Kind::Code));
            }
        }
        Ok(held)
    }

    /// Takes over a store's references. Only its first owner does, so that the graph is in proportion to the file.
    fn adopt(&mut self, store: u32, kind: EdgeKind) -> Result<u64> {
        self.adopted.try_reserve(1)?;
        let references = if self.adopted.insert(store) { self.records.references(store) } else { &[] };
        references.iter().try_fold(0, |count, &to| Ok(count + u64::from(self.edge(kind, to)?)))
    }
}
