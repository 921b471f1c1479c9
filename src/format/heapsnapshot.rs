//! V8's `.heapsnapshot`, which the Memory panel of Chrome DevTools opens.
//!
//! It is JSON with two flat lists of numbers and a table of names. DevTools scans it as it arrives, so the keys must
//! come in this order. Three choices make the dominator tree that DevTools builds the same as [`Dominators`]:
//!
//! - A reference that does not own its target is `weak`.
//! - A cache has no size. One node has the sum, so the total is still the heap's.
//! - The roots hang on a synthetic node. Given a root that is an object, DevTools moves sizes and drops edges.
//!
//! [`Dominators`]: crate::heap::Dominators

#[cfg(test)]
mod tests;

use crate::heap::{Edge, EdgeKind, Heap, Kind, NodeId, Ownership, label_text, root_text};
use crate::{Cancel, Result, TryPush, try_collect};
use rustc_hash::FxHashMap;
use std::borrow::Cow;

const META: &str = concat!(
    r#"{"node_fields":["type","name","id","self_size","edge_count"],"#,
    r#""node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic"],"#,
    r#""string","number","number","number"],"#,
    r#""edge_fields":["type","name_or_index","to_node"],"#,
    r#""edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"#,
    r#""string_or_number","node"],"#,
    r#""location_fields":["object_index","script_id","line","column"]}"#,
);
const NODE_FIELDS: u64 = 5;

// Places in `node_types`.
const OBJECT: u64 = 3;
const CODE: u64 = 4;
const SYNTHETIC: u64 = 9;
// Places in `edge_types`.
const CONTEXT: u64 = 0;
const ELEMENT: u64 = 1;
const PROPERTY: u64 = 2;
const INTERNAL: u64 = 3;
const WEAK: u64 = 6;

/// The nodes that come before the objects, whose names are also the first in the table.
const LEADING: [&str; 3] = ["", "(GC roots)", "(method entries and inline caches)"];

/// The file is handed over in pieces of about this size.
const PIECE_BYTES: usize = 1 << 20;
/// Room for what is added to a piece that is almost full.
const SPARE_BYTES: usize = 1 << 10;

/// It fails only as whoever takes the pieces does.
type Outcome<E> = std::result::Result<(), E>;

/// All that the file needs besides the heap: its names, and 4 bytes for each object.
pub struct HeapSnapshot<'a> {
    heap: &'a Heap,
    ownership: Ownership<'a>,
    /// By class and by label: a type and a name.
    classes: Vec<[u64; 2]>,
    labels: Vec<[u64; 2]>,
    modules: FxHashMap<NodeId, u64>,
    /// The edges of `(GC roots)`.
    roots: Vec<[u64; 3]>,
    names: Vec<String>,
    piece: Vec<u8>,
}

impl<'a> HeapSnapshot<'a> {
    pub fn new(heap: &'a Heap, cancel: &Cancel) -> Result<Self> {
        let (ownership, mut names) = (Ownership::new(heap, cancel)?, Names::default());
        LEADING.iter().try_for_each(|&name| names.add(name).map(drop))?;
        let (mut classes, mut labels, mut roots) = (Vec::new(), Vec::new(), Vec::new());
        for class in heap.classes() {
            let is_code = matches!(class.kind, Kind::Code | Kind::Cache);
            classes.try_push([if is_code { CODE } else { OBJECT }, names.add(&class.name)?])?;
        }
        for label in heap.labels() {
            labels.try_push([edge_type(label.kind), names.add(label_text(label))?])?;
        }
        for (root, &node) in heap.roots().iter().flat_map(|root| root.nodes.iter().map(move |node| (root, node))) {
            cancel.check()?;
            let kind = if ownership.root_owns(root.kind, node) { PROPERTY } else { WEAK };
            roots.try_push([kind, names.add(root_text(root, heap.class(node)))?, offset(node)])?;
        }
        let mut modules = FxHashMap::default();
        for (node, name) in heap.named_modules()? {
            modules.try_reserve(1)?;
            // DevTools lists a name in this form under its first word.
            modules.insert(node, names.add(format!("<{} {name}>", heap.class(node).name))?);
        }
        let mut piece = Vec::new();
        piece.try_reserve_exact(PIECE_BYTES + SPARE_BYTES)?;
        Ok(Self { heap, ownership, classes, labels, modules, roots, names: names.into_json()?, piece })
    }

    /// Gives the file to `take`, a piece at a time. Making a piece takes a few milliseconds, and allocates nothing.
    pub fn write<E>(mut self, take: impl FnMut(&[u8]) -> Outcome<E>) -> Outcome<E> {
        let (heap, mut out) = (self.heap, Pieces { piece: std::mem::take(&mut self.piece), take });
        let nodes = LEADING.len() + heap.object_count();
        let edges = LEADING.len() - 1 + self.roots.len() + heap.edge_count();
        let counts = format!(r#""node_count":{nodes},"edge_count":{edges},"trace_function_count":0"#);
        out.text(&format!("{{\"snapshot\":{{\"meta\":{META},{counts}}},\n\"nodes\":["))?;

        let caches = heap.nodes().filter(|&node| !self.ownership.counts(node)).map(|node| heap.bytes(node)).sum();
        out.row("", [SYNTHETIC, 0, id(0), 0, LEADING.len() as u64 - 1])?;
        out.row(",", [SYNTHETIC, 1, id(1), 0, self.roots.len() as u64])?;
        out.row(",", [OBJECT, 2, id(2), size(caches), 0])?;
        heap.nodes().try_for_each(|node| out.row(",", self.node(node)))?;

        out.text("],\n\"edges\":[")?;
        out.row("", [ELEMENT, 1, NODE_FIELDS])?;
        out.row(",", [ELEMENT, 2, 2 * NODE_FIELDS])?;
        self.roots.iter().try_for_each(|&edge| out.row(",", edge))?;
        for node in heap.nodes() {
            heap.edges(node).try_for_each(|edge| out.row(",", self.edge(node, edge)))?;
        }

        out.text("],\n\"locations\":[],\n\"strings\":[")?;
        for (index, name) in self.names.iter().enumerate() {
            out.text(if index == 0 { "" } else { ",\n" })?;
            out.text(name)?;
        }
        out.text("]}\n")?;
        out.flush()
    }

    #[inline]
    fn node(&self, node: NodeId) -> [u64; 5] {
        let heap = self.heap;
        let [kind, class] = self.classes[heap.class_id(node).index()];
        let module = (heap.class(node).kind == Kind::Module).then(|| self.modules.get(&node).copied()).flatten();
        let bytes = if self.ownership.counts(node) { heap.bytes(node) } else { 0 };
        [kind, module.unwrap_or(class), id(position(node)), size(bytes), heap.edges(node).len() as u64]
    }

    #[inline]
    fn edge(&self, from: NodeId, edge: &Edge) -> [u64; 3] {
        let [kind, name] = self.labels[edge.label.index()];
        [if self.ownership.owns(from, edge) { kind } else { WEAK }, name, offset(edge.to)]
    }
}

/// An element is no `element`, which would need its index. The graph has none, as it leaves out immediate values.
fn edge_type(kind: EdgeKind) -> u64 {
    match kind {
        EdgeKind::Local => CONTEXT,
        EdgeKind::Binding | EdgeKind::Receiver | EdgeKind::Method | EdgeKind::Class => INTERNAL,
        EdgeKind::Stack | EdgeKind::Internal => INTERNAL,
        _ => PROPERTY,
    }
}

fn position(node: NodeId) -> u64 {
    u64::from(node.0) + LEADING.len() as u64
}

/// An edge gives its target as a place in the list of numbers.
fn offset(node: NodeId) -> u64 {
    position(node) * NODE_FIELDS
}

/// DevTools takes an even id for something outside the heap.
fn id(position: u64) -> u64 {
    2 * position + 1
}

/// DevTools keeps each number in 32 bits, so a larger one would wrap around.
fn size(bytes: u64) -> u64 {
    bytes.min(u32::MAX.into())
}

/// DevTools tells classes apart by their name's place in the table, so no name is in it twice.
#[derive(Default)]
struct Names<'a>(FxHashMap<Cow<'a, str>, u64>);

impl<'a> Names<'a> {
    fn add(&mut self, name: impl Into<Cow<'a, str>>) -> Result<u64> {
        crate::check_memory()?;
        self.0.try_reserve(1)?;
        let next = self.0.len() as u64;
        Ok(*self.0.entry(name.into()).or_insert(next))
    }

    fn into_json(self) -> Result<Vec<String>> {
        let mut names = try_collect(self.0)?;
        names.sort_unstable_by_key(|&(_, index)| index);
        try_collect(names.into_iter().map(|(name, _)| serde_json::Value::from(name).to_string()))
    }
}

struct Pieces<F> {
    piece: Vec<u8>,
    take: F,
}

impl<E, F: FnMut(&[u8]) -> Outcome<E>> Pieces<F> {
    #[inline]
    fn row<const N: usize>(&mut self, before: &str, numbers: [u64; N]) -> Outcome<E> {
        let mut digits = itoa::Buffer::new();
        self.piece.extend_from_slice(before.as_bytes());
        for (index, number) in numbers.into_iter().enumerate() {
            self.piece.extend_from_slice(digits.format(number).as_bytes());
            self.piece.push(if index + 1 < N { b',' } else { b'\n' });
        }
        self.flush_if_full()
    }

    fn text(&mut self, text: &str) -> Outcome<E> {
        text.as_bytes().chunks(SPARE_BYTES).try_for_each(|part| {
            self.piece.extend_from_slice(part);
            self.flush_if_full()
        })
    }

    #[inline]
    fn flush_if_full(&mut self) -> Outcome<E> {
        if self.piece.len() < PIECE_BYTES { Ok(()) } else { self.flush() }
    }

    fn flush(&mut self) -> Outcome<E> {
        (self.take)(&self.piece)?;
        self.piece.clear();
        Ok(())
    }
}
