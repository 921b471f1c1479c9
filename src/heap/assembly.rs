use super::{ClassId, EdgeKind, HeapBuilder, Kind, LabelId, LibraryId, NodeId, RootKind, Sink, SlotId};
use crate::{Error, Result, try_collect};

const SHEET: usize = 1024;
/// No heap has this node, so an edge to it fails the integrity check.
const NOWHERE: NodeId = NodeId(u32::MAX);

/// The [`Sink`] that builds the graph in memory.
#[derive(Default)]
pub struct Assembly {
    /// Its edges and roots lead to slots for now.
    builder: HeapBuilder,
    nodes: Nodes,
}

/// The node in each slot.
#[derive(Default)]
struct Nodes {
    /// The first objects, whose slots have the numbers of their nodes. In a heap that is saved again, all do.
    in_place: u32,
    /// For each run of slots, where its sheet ends in `cells`, or 0 if none of them has an object.
    sheets: Vec<usize>,
    cells: Vec<NodeId>,
    /// How many objects were given a cell.
    placed: usize,
}

impl Nodes {
    #[inline]
    fn get(&self, slot: u32) -> NodeId {
        match self.sheets.get(slot as usize / SHEET) {
            _ if slot < self.in_place => NodeId(slot),
            None | Some(0) => NOWHERE,
            Some(end) => self.cells[end - SHEET + slot as usize % SHEET],
        }
    }

    #[inline(always)]
    fn set(&mut self, slot: SlotId, node: NodeId) -> Result<()> {
        if slot.0 == node.0 && node.0 == self.in_place {
            self.in_place += 1;
            return Ok(());
        }
        let end = match self.sheets.get(slot.index() / SHEET) {
            _ if slot.0 < self.in_place => return Err(listed_twice()),
            None | Some(0) => self.add_sheet(slot.index() / SHEET)?,
            Some(&end) => end,
        };
        self.cells[end - SHEET + slot.index() % SHEET] = node;
        self.placed += 1;
        Ok(())
    }

    /// Slots come in no order, so looking at each cell before it is filled would wait for memory each time.
    fn check(&self) -> Result<()> {
        let filled = self.cells.iter().filter(|&&node| node != NOWHERE).count();
        (filled == self.placed).then_some(()).ok_or_else(listed_twice)
    }

    #[cold]
    fn add_sheet(&mut self, run: usize) -> Result<usize> {
        let runs = self.sheets.len().max(run + 1);
        self.sheets.try_reserve(runs - self.sheets.len())?;
        self.sheets.resize(runs, 0);
        self.cells.try_reserve(SHEET)?;
        self.cells.resize(self.cells.len() + SHEET, NOWHERE);
        self.sheets[run] = self.cells.len();
        Ok(self.cells.len())
    }
}

#[cold]
fn listed_twice() -> Error {
    Error::Inconsistent("an object is listed twice".into())
}

impl Assembly {
    /// Reserves room, which may cost memory at once.
    pub fn with_capacity(slots: usize, objects: usize, edges: usize) -> Result<Self> {
        let mut nodes = Nodes::default();
        nodes.cells.try_reserve_exact(slots.next_multiple_of(SHEET))?;
        Ok(Self { builder: HeapBuilder::with_capacity(objects, edges)?, nodes })
    }

    /// Call it after the last object.
    pub fn into_builder(mut self) -> Result<HeapBuilder> {
        self.nodes.check()?;
        if !self.nodes.cells.is_empty() {
            self.builder.renumber(|NodeId(slot)| self.nodes.get(slot));
        }
        Ok(self.builder)
    }
}

impl Sink for Assembly {
    fn class(&mut self, name: &str, kind: Kind) -> Result<ClassId> {
        Ok(self.builder.class(name, kind))
    }

    fn label(&mut self, kind: EdgeKind, name: &str) -> Result<LabelId> {
        Ok(self.builder.label(kind, name))
    }

    fn library(&mut self, name: &str) -> Result<LibraryId> {
        Ok(self.builder.library(name))
    }

    fn root(&mut self, kind: RootKind, name: &str, slots: &[SlotId]) -> Result<()> {
        self.builder.root(kind, name, &try_collect(slots.iter().map(|slot| NodeId(slot.0)))?)
    }

    #[inline]
    fn edge(&mut self, label: LabelId, to: SlotId) -> Result<()> {
        self.builder.edge(label, NodeId(to.0))
    }

    #[inline]
    fn edge_count(&self) -> usize {
        self.builder.edge_count()
    }

    fn define_constant(&mut self, library: LibraryId) -> Result<()> {
        self.builder.define_constant(library)
    }

    fn define_code(&mut self, library: LibraryId) -> Result<()> {
        self.builder.define_code(library)
    }

    #[inline(always)]
    fn object(&mut self, slot: SlotId, class: ClassId, bytes: u64, length: u64) -> Result<NodeId> {
        let node = self.builder.object(class, bytes, length)?;
        self.nodes.set(slot, node).map(|()| node)
    }

    fn name_module(&mut self, node: NodeId, name: &str) -> Result<()> {
        self.builder.name_module(node, name);
        Ok(())
    }
}
