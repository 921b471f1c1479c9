//! The breadth-first walk from the roots. It calls no Ruby method and allocates no Ruby object.

use super::caps::{Caps, Meter};
use super::classes::{Classes, real_bytes};
use super::edges::Edges;
use super::files::Files;
use super::finalizers;
use super::layout::Layout;
use super::pause::Pause;
use super::prepare::Prepared;
use super::reader::Reader;
use super::roots::{self, VmRoots};
use super::slots::Slots;
use super::weigh::{weigh, weight};
use crate::vm::memory::Reading;
use heapscope_core::heap::{ClassId, Heap, NodeId, Origin, RootKind};
use heapscope_core::native::Usage;
use heapscope_core::{Error, Result, TryPush, check_memory, try_filled};
use magnus::rb_sys::AsRawValue;

pub struct Capture {
    pub heap: Heap,
    /// Where each node's object was, by its id. These are stale as soon as the GC can run.
    pub addresses: Vec<usize>,
}

/// With a `reading`, the heap has the parts of RSS.
pub fn walk(pause: &Pause, prepared: &Prepared, caps: Caps, reading: Option<Reading>) -> Result<Capture> {
    let meter = caps.start();
    let vm_roots = VmRoots::list()?;
    // SAFETY: it reads a field of the running thread.
    let thread = unsafe { rb_sys::rb_thread_current() };
    let named_roots = prepared.values.as_raw();

    let (mut classes, mut finalizer_lists) = (Classes::new(), Vec::new());
    let mut edges = Edges::new(Slots::new(pause, |object| {
        if finalizers::may_be_list(object) {
            finalizer_lists.try_push(object)?;
        }
        let class = classes.index_of(object)?;
        Ok((!classes.entries[class].own || object.value() == thread) && object.value() != named_roots)
    })?)?;
    edges.files = Layout::get().files.zip(prepared.folders.clone()).map(|(layout, it)| Files::new(layout, it));

    let lost = || Error::Inconsistent("a root is not on the heap".into());
    let values = edges.slots.object(named_roots).ok_or_else(lost)?;
    roots::add_named(&mut edges, prepared, values)?;
    vm_roots.add_to(&mut edges)?;
    let caller = edges.slots.node(thread).ok_or_else(lost)?;

    let class_ids = try_filled(None, classes.entries.len())?;
    let mut walk = Walk { edges, classes, class_ids, reader: Reader::new(thread), next: NodeId(0), meter, weight: 0 };
    walk.drain()?;
    for list in finalizer_lists {
        if walk.edges.slots.is_unseen(list) && finalizers::is_list(list)? {
            roots::add(&mut walk.edges, RootKind::Vm, "finalizers", list.value())?;
        }
    }
    walk.drain()?;

    let measures = reading.map(|reading| weigh(pause, reading, walk.weight, |object| walk.edges.slots.is_seen(object)));
    let usage = Usage { memory: measures.transpose()?.map(|it| it.split()), ..prepared.origin.usage };
    walk.edges.builder.origin(Origin { caller: Some(caller), usage, ..prepared.origin.clone() });
    let (heap, addresses) = walk.edges.finish()?;
    Ok(Capture { heap, addresses })
}

struct Walk {
    edges: Edges,
    classes: Classes,
    /// For each of the classes' entries, its id in the graph once an instance has been reached.
    class_ids: Vec<Option<ClassId>>,
    reader: Reader,
    next: NodeId,
    meter: Option<Meter>,
    weight: u64,
}

impl Walk {
    fn drain(&mut self) -> Result<()> {
        let edges = &mut self.edges;
        while let Some(object) = edges.slots.queued(self.next) {
            check_memory()?;
            if let Some(meter) = &mut self.meter {
                meter.admit_node(edges.slots.queue_len(), edges.builder.edge_count())?;
            }
            let index = self.classes.index_of(object)?;
            let class = &self.classes.entries[index].class;
            let id = *self.class_ids[index].get_or_insert_with(|| edges.builder.class(&class.name, class.kind));
            let held = self.reader.read(edges, object, class.kind)?;
            edges.add_class(object)?;
            let bytes = object.bytes();
            self.weight += weight(object, bytes);
            let node =
                edges.builder.object(id, real_bytes(object, bytes, class.kind) + held.table_bytes, held.length)?;
            if let Some(name) = object.module_name() {
                edges.builder.name_module(node, &name);
            }
            self.next.0 += 1;
        }
        Ok(())
    }
}
