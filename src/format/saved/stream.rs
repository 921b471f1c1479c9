//! Writes a heap as it is read, and keeps none of it. `replay` is the mirror of this file.

use super::steps::Steps;
use super::tags::{FIRST_EDGE, Record, Tagged};
use super::wire::Output;
use super::{MAGIC, VERSION, parts};
use crate::heap::{
    ClassId, Constant, EdgeKind, Heap, Kind, Label, LabelId, LibraryId, Lines, Made, NodeId, Origin, RootKind, Sink,
    Site, SiteId, SlotId,
};
use crate::{Cancel, Error, Result, try_collect};
use flate2::{Compression, write::GzEncoder};
use rustc_hash::FxHashMap;
use std::io::Write;

/// Higher levels take several times as long, for a few percent.
const LEVEL: u32 = 2;
/// Eight times as much as gzip looks back, so that starting a member afresh costs little.
const MEMBER_BYTES: usize = 256 << 10;

/// It writes only whole gzip members of whole records. So wherever its caller stops, another stream can take over.
///
/// It starts no thread and takes no lock but the allocator's, so a forked child may use it.
pub struct Stream<W> {
    out: W,
    /// What goes before the next member.
    header: Vec<u8>,
    body: Output,
    steps: Steps,
    libraries: FxHashMap<String, LibraryId>,
    classes: u32,
    labels: u32,
    objects: u32,
    edges: usize,
    /// The edges of the objects so far. Those after them are the next object's.
    earlier_edges: usize,
}

impl<W: Write> Stream<W> {
    pub fn new(out: W) -> Self {
        let (header, (body, steps, libraries)) = ([&MAGIC[..], &VERSION.to_le_bytes()].concat(), Default::default());
        Self { out, header, body, steps, libraries, classes: 0, labels: 0, objects: 0, edges: 0, earlier_edges: 0 }
    }

    /// Follows an unfinished stream, and tells the reader to forget that one.
    pub fn replacing(out: W) -> Self {
        Self { header: Vec::new(), body: Output(vec![Record::StartAgain.tag()]), ..Self::new(out) }
    }

    /// Give sampled objects in the order of their nodes.
    pub fn made(&mut self, made: &Made) -> Result<()> {
        self.begin(Record::Made.tag())?;
        parts::write_made(&mut self.body, &mut self.steps.node, made)
    }

    /// The objects of `lines` have been given to [`Self::made`].
    pub fn finish(self, origin: &Origin, lines: &Lines) -> Result<()> {
        self.finish_with(origin, (&[], &[]), lines)
    }

    /// All of a graph. Each object's slot is its node.
    pub(super) fn heap(mut self, heap: &Heap, cancel: &Cancel) -> Result<()> {
        heap.classes().iter().try_for_each(|class| self.class(&class.name, class.kind).map(drop))?;
        heap.labels().iter().try_for_each(|label| self.label(label.kind, &label.name).map(drop))?;
        for node in heap.nodes() {
            cancel.check()?;
            heap.edges(node).try_for_each(|edge| self.edge(edge.label, SlotId(edge.to.0)))?;
            self.object(SlotId(node.0), heap.class_id(node), heap.bytes(node), heap.length(node).into())?;
        }
        for root in heap.roots() {
            self.root(root.kind, &root.name, &try_collect(root.nodes.iter().map(|node| SlotId(node.0)))?)?;
        }
        heap.named_modules()?.into_iter().try_for_each(|(node, name)| self.name_module(node, name))?;
        if let Some(definitions) = heap.definitions() {
            definitions.libraries.iter().try_for_each(|name| self.library(name).map(drop))?;
            definitions.code.iter().try_for_each(|&(node, library)| self.code(node, library))?;
            definitions.constants.iter().try_for_each(|&constant| self.constant(constant))?;
        }
        heap.lines().objects.iter().try_for_each(|made| self.made(made))?;
        self.finish_with(heap.origin(), heap.sites(), heap.lines())
    }

    fn finish_with(mut self, origin: &Origin, sites: (&[Site], &[Option<SiteId>]), lines: &Lines) -> Result<()> {
        self.begin(Record::End.tag())?;
        self.body.number(self.objects)?;
        self.body.count(self.edges)?;
        parts::write_origin(&mut self.body, origin)?;
        parts::write_sites(&mut self.body, sites)?;
        parts::write_lines(&mut self.body, lines)?;
        self.send()?;
        Ok(self.out.flush()?)
    }

    fn code(&mut self, node: NodeId, library: LibraryId) -> Result<()> {
        self.begin(Record::Code.tag())?;
        self.body.step(&mut self.steps.node, node.0)?;
        self.body.number(library.0)
    }

    fn constant(&mut self, Constant { module, position, library }: Constant) -> Result<()> {
        self.begin(Record::Constant.tag())?;
        self.body.step(&mut self.steps.node, module.0)?;
        self.body.number(position)?;
        self.body.number(library.0)
    }

    fn named(&mut self, record: Record, kind: impl Tagged, name: &str) -> Result<()> {
        self.begin(record.tag())?;
        self.body.number(kind.tag())?;
        self.body.text(name)
    }

    #[inline]
    fn begin(&mut self, tag: impl Into<u64>) -> Result<()> {
        if self.body.0.len() >= MEMBER_BYTES {
            self.body.number(Record::NextMember.tag())?;
            self.send()?;
        }
        self.body.number(tag)
    }

    #[cold]
    fn send(&mut self) -> Result<()> {
        let mut member = GzEncoder::new(std::mem::take(&mut self.header), Compression::new(LEVEL));
        member.write_all(&self.body.0)?;
        self.body.0.clear();
        Ok(self.out.write_all(&member.finish()?)?)
    }
}

/// Gives the count, and adds one to it.
#[inline]
fn next(count: &mut u32, what: &'static str) -> Result<u32> {
    let id = *count;
    *count = id.checked_add(1).filter(|&count| count < u32::MAX - FIRST_EDGE).ok_or(Error::TooLarge(what))?;
    Ok(id)
}

impl<W: Write> Sink for Stream<W> {
    fn class(&mut self, name: &str, kind: Kind) -> Result<ClassId> {
        self.named(Record::Class, kind, name)?;
        next(&mut self.classes, "classes").map(ClassId)
    }

    /// A key that may be data is saved only as far as it is shown. It is numbered, so that it stays apart.
    fn label(&mut self, kind: EdgeKind, name: &str) -> Result<LabelId> {
        let (label, id) = (Label { kind, name: name.into() }, next(&mut self.labels, "names")?);
        let name = if label.is_hidden() { format!("{}\0{id}", label.shown()) } else { label.name };
        self.named(Record::Label, kind, &name).map(|()| LabelId(id))
    }

    fn library(&mut self, name: &str) -> Result<LibraryId> {
        if let Some(&known) = self.libraries.get(name) {
            return Ok(known);
        }
        let id = LibraryId(self.libraries.len() as u32);
        self.libraries.insert(name.into(), id);
        self.begin(Record::Library.tag())?;
        self.body.text(name).map(|()| id)
    }

    fn root(&mut self, kind: RootKind, name: &str, slots: &[SlotId]) -> Result<()> {
        self.named(Record::Root, kind, name)?;
        self.body.list(slots, |body, slot| body.step(&mut self.steps.root, slot.0))
    }

    #[inline]
    fn edge(&mut self, label: LabelId, to: SlotId) -> Result<()> {
        self.edges += 1;
        self.begin(FIRST_EDGE + label.0)?;
        self.body.step(self.steps.target(label.0), to.0)
    }

    #[inline]
    fn edge_count(&self) -> usize {
        self.edges
    }

    fn define_constant(&mut self, library: LibraryId) -> Result<()> {
        let position = (self.edges - 1 - self.earlier_edges) as u32;
        self.constant(Constant { module: NodeId(self.objects), position, library })
    }

    fn define_code(&mut self, library: LibraryId) -> Result<()> {
        self.code(NodeId(self.objects), library)
    }

    #[inline]
    fn object(&mut self, slot: SlotId, class: ClassId, bytes: u64, length: u64) -> Result<NodeId> {
        self.earlier_edges = self.edges;
        self.begin(Record::Object.tag())?;
        self.body.step(&mut self.steps.slot, slot.0)?;
        [class.0.into(), bytes, length].into_iter().try_for_each(|number: u64| self.body.number(number))?;
        next(&mut self.objects, "objects").map(NodeId)
    }

    fn name_module(&mut self, node: NodeId, name: &str) -> Result<()> {
        self.begin(Record::ModuleName.tag())?;
        self.body.step(&mut self.steps.node, node.0)?;
        self.body.text(name)
    }
}
