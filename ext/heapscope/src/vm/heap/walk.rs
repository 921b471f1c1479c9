//! The walk from the roots. It calls no Ruby method and allocates no Ruby object.

use super::caps::{Caps, Meter};
use super::classes::{Classes, real_bytes};
use super::edges::Edges;
use super::files::Files;
use super::layout::Layout;
use super::literals::{self, Literals};
use super::pages::Page;
use super::pause::Pause;
use super::prepare::Prepared;
use super::reader::Reader;
use super::roots;
use super::slots::{Queue, Slots};
use super::weigh::Scales;
use crate::vm::base::gvl_state::current_thread;
use crate::vm::process::memory::Reading;
use heapscope_core::heap::{Assembly, Heap, Kind, NodeId, Origin, Sink, SlotId};
use heapscope_core::native::Measures;
use heapscope_core::{Error, Result, check_memory, side_by_side};
use magnus::rb_sys::AsRawValue;
use rb_sys::VALUE;

/// Few heaps have less. More would be wasted on some, because reserved memory is paid for at once.
const EDGES_PER_OBJECT: usize = 1;

pub struct Capture {
    pub heap: Heap,
    /// Where each node's object was, by its id. These are stale as soon as the GC can run.
    pub addresses: Vec<usize>,
}

/// Builds the graph here, breadth-first. With a `reading`, the heap has the parts of RSS.
///
/// Given about how many `objects` there are, another thread gets the graph's memory while this one scans the pages.
pub fn graph(
    pause: &Pause,
    prepared: &Prepared,
    caps: Caps,
    reading: Option<Reading>,
    objects: Option<usize>,
) -> Result<Capture> {
    let (meter, mut start) = (caps.start(), Start::new(pause)?);
    let (slots, _) = start.slots.capacity();
    let with_room = |objects| Assembly::with_capacity(slots, objects, objects * EDGES_PER_OBJECT);
    let (scanned, sink) = match objects {
        Some(objects) => side_by_side(|| start.scan(prepared, Queue::Whole), || with_room(objects)),
        None => (start.scan(prepared, Queue::Whole), with_room(start.slots.capacity().1)),
    };
    let mut walk = Walk::new(pause, prepared, start, scanned.and(sink)?, None)?;
    let (mut origin, measures) = walk.run(meter, reading, |_, _, _| Ok(()))?;
    origin.usage.memory = measures.map(|it| it.split());
    let mut builder = walk.edges.sink.into_builder()?;
    builder.origin(origin);
    let (mut heap, slots) = (builder.finish()?.with_named_vm_roots()?, walk.edges.slots);
    literals::name_keys(&mut heap, |node| slots.visited(node))?;
    Ok(Capture { heap, addresses: slots.into_addresses() })
}

/// Gives the heap to a sink that keeps none of it. `visited` is told of each node, with its object's address.
#[cfg(target_os = "linux")]
pub fn stream<S: Sink>(
    pause: &Pause,
    prepared: &Prepared,
    reading: Option<Reading>,
    sink: S,
    visited: impl FnMut(&mut S, NodeId, usize) -> Result<()>,
) -> Result<(S, Origin, Option<Measures>)> {
    let mut start = Start::new(pause)?;
    start.scan(prepared, Queue::Short)?;
    let mut walk = Walk::new(pause, prepared, start, sink, Some(Literals::new(Page::all(pause)?)))?;
    let (origin, measures) = walk.run(None, reading, visited)?;
    Ok((walk.edges.sink, origin, measures))
}

/// What a walk knows before it has a sink.
struct Start {
    on_machine_stack: Vec<VALUE>,
    /// The capturing thread.
    thread: VALUE,
    slots: Slots,
    classes: Classes,
    scales: Scales,
}

impl Start {
    fn new(pause: &Pause) -> Result<Self> {
        let on_machine_stack = roots::on_machine_stack()?;
        let thread = current_thread();
        Ok(Self {
            on_machine_stack,
            thread,
            slots: Slots::new(pause)?,
            classes: Classes::new(),
            scales: Scales::default(),
        })
    }

    /// Admits every object but heapscope's own.
    fn scan(&mut self, prepared: &Prepared, queue: Queue) -> Result<()> {
        let (Self { thread, slots, classes, scales, .. }, named_roots) = (self, prepared.values.as_raw());
        slots.scan(queue, |object, slot_bytes| {
            scales.count(object, slot_bytes);
            let is_own = (classes.entry_of(object)?.own && object.value() != *thread) || object.value() == named_roots;
            if is_own {
                scales.weigh(object);
            }
            Ok(!is_own)
        })
    }
}

struct Walk<'a, S> {
    pause: &'a Pause,
    prepared: &'a Prepared<'a>,
    edges: Edges<S>,
    classes: Classes,
    /// The capturing thread.
    thread: VALUE,
    /// Its node, once it has been visited.
    caller: Option<NodeId>,
    reader: Reader<'a>,
    scales: Scales,
}

impl<'a, S: Sink> Walk<'a, S> {
    fn new(
        pause: &'a Pause,
        prepared: &'a Prepared<'a>,
        start: Start,
        sink: S,
        literals: Option<Literals>,
    ) -> Result<Self> {
        let Start { on_machine_stack, thread, slots, classes, scales } = start;
        let files = Layout::get().files.zip(prepared.folders.clone()).map(|(layout, it)| Files::new(layout, it));
        let values = slots.object(prepared.values.as_raw()).ok_or_else(lost_root)?;
        let mut edges = Edges::new(slots, sink, files, literals)?;
        roots::add_named(&mut edges, prepared, values)?;
        roots::add_vm(&mut edges, &on_machine_stack)?;
        edges.slots.reach(thread);
        Ok(Self {
            pause,
            prepared,
            edges,
            classes,
            thread,
            caller: None,
            reader: Reader::new(thread, prepared.notes),
            scales,
        })
    }

    fn run(
        &mut self,
        mut meter: Option<Meter>,
        reading: Option<Reading>,
        mut visited: impl FnMut(&mut S, NodeId, usize) -> Result<()>,
    ) -> Result<(Origin, Option<Measures>)> {
        self.drain(&mut meter, &mut visited)?;
        roots::add_finalizers(&mut self.edges)?;
        self.drain(&mut meter, &mut visited)?;
        let measures = reading.map(|reading| {
            self.edges.slots.unseen(SlotId(0)).for_each(|garbage| _ = self.scales.weigh(garbage));
            self.scales.measures(self.pause, reading)
        });
        let origin = Origin { caller: Some(self.caller.ok_or_else(lost_root)?), ..self.prepared.origin.clone() };
        Ok((origin, measures.transpose()?))
    }

    /// Visits all that has been reached, and all that it leads to.
    fn drain(
        &mut self,
        meter: &mut Option<Meter>,
        visited: &mut impl FnMut(&mut S, NodeId, usize) -> Result<()>,
    ) -> Result<()> {
        let edges = &mut self.edges;
        while let Some((slot, object)) = edges.slots.visit() {
            check_memory()?;
            if let Some(meter) = meter {
                meter.admit_node(edges.slots.queue_len(), edges.sink.edge_count())?;
            }
            let entry = self.classes.entry_of(object)?;
            let kind = entry.class.kind;
            let class = entry.id.map_or_else(|| edges.sink.class(&entry.class.name, kind), Ok)?;
            entry.id = Some(class);
            let held = self.reader.read(edges, object, kind)?;
            edges.add_class(object)?;
            let bytes = real_bytes(object, self.scales.weigh(object), kind) + held.table_bytes;
            let node = edges.sink.object(slot, class, bytes, held.length)?;
            if kind == Kind::Module {
                object.module_name().map_or(Ok(()), |name| edges.sink.name_module(node, &name))?;
            }
            if object.value() == self.thread {
                self.caller = Some(node);
            }
            visited(&mut edges.sink, node, object.value() as usize)?;
        }
        Ok(())
    }
}

fn lost_root() -> Error {
    Error::Inconsistent("a root is not on the heap".into())
}
