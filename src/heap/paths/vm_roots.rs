//! Tells apart what the VM's roots hold, and has the words for each.
//!
//! Ruby reports most of them as one root, `vm`. It marks them in a fixed order, which a capture, a saved heap and a
//! dump all keep, so each is known by its class and its place:
//!
//! | Ruby | order |
//! |---|---|
//! | 3.1 to 3.3 | Ractors, pinned objects, features, `main`, coverage, signal handlers, caches |
//! | 3.4 | Ractors, C variables, pinned objects, features, `main`, coverage, signal handlers, caches |
//! | 4.0 | Ractors, C variables, the VM, features, pinned objects, coverage, signal handlers, caches |

use super::{PathId, PathTable, Via};
use crate::heap::{Class, EdgeKind, Heap, Kind, NodeId, Root, RootKind};
use crate::{Result, TryPush, try_collect};
use rustc_hash::FxHashSet;
use std::collections::BTreeMap;
use std::iter::{Peekable, once};

/// From Ruby 3.4, the class of each chunk of the list of pinned objects.
pub(super) const PIN_LIST: &str = "(internal VM/pin_array_list)";
const HIDDEN_ARRAY: &str = "(internal Array)";

// Roots are searched in the order of their names. These follow the VM's other roots as `vm` does, and the caches are last.
const UNDIVIDED: &str = "vm";
const C_VARIABLES: &str = "vm/c_variables";
const COVERAGE: &str = "vm/coverage";
const FEATURES: &str = "vm/features";
const OBJECT_IDS: &str = "vm/object_ids";
const PINNED: &str = "vm/pinned";
const RACTOR: &str = "vm/ractor";
const SHAPES: &str = "vm/shapes";
const STRINGS: &str = "vm/strings";
const SYMBOLS: &str = "vm/symbols";
const TRACE_POINTS: &str = "vm/trace_points";
const TRAPS: &str = "vm/traps";
const REST: &str = "vm/unnamed";
const CALL_CACHE: &str = "vm/warm_calls";
const METHOD_TABLES: &str = "vm/warm_methods";

/// The roots that hold the user's objects for the user, each with its text.
const HOLDERS: &[(&str, &str)] = &[
    ("end_proc", "at_exit"),
    ("global_list", "<pinned by a C variable>"),
    ("global_tbl", "<global or trace_var>"),
    (C_VARIABLES, "<pinned by a C variable>"),
    (PINNED, "<pinned by C code>"),
    (RACTOR, "Ractor.current"),
    (TRACE_POINTS, "<enabled TracePoint>"),
    (TRAPS, "Signal.trap"),
];

/// The roots that merely grow along with other objects, or that a GC prunes.
const SIDE_TABLES: &[(&str, &str)] = &[
    ("YJIT", "<JIT code>"),
    ("ZJIT", "<JIT code>"),
    ("finalizers", "ObjectSpace.define_finalizer"),
    ("object_id", "<VM object ids>"),
    ("symbols", "Symbol.all_symbols"),
    (UNDIVIDED, "<VM internals>"),
    (COVERAGE, "<VM coverage data>"),
    (FEATURES, "<VM loaded features>"),
    (OBJECT_IDS, "<VM object ids>"),
    (SHAPES, "<VM object shapes>"),
    (STRINGS, "<VM interned strings>"),
    (SYMBOLS, "Symbol.all_symbols"),
    (REST, "<VM internals>"),
    (CALL_CACHE, "<VM global call cache>"),
    (METHOD_TABLES, "<VM method caches>"),
];

pub(super) fn text(root: &str) -> Option<&'static str> {
    HOLDERS.iter().chain(SIDE_TABLES).find(|(name, _)| *name == root).map(|&(_, text)| text)
}

/// Whether the root is `vm` or a part of it.
pub(super) fn was_undivided(root: &str) -> bool {
    root.split('/').next() == Some(UNDIVIDED)
}

impl PathTable {
    /// Whether the path starts at one of the VM's tables that merely grow along with other objects, or that a GC
    /// prunes. A root of the VM's that is not known counts as one.
    pub fn is_side_table(&self, path: PathId) -> bool {
        self.vm_root(path).is_some_and(|root| HOLDERS.iter().all(|(name, _)| *name != root))
    }

    pub fn is_in_symbols(&self, path: PathId) -> bool {
        matches!(self.vm_root(path), Some("symbols" | SYMBOLS))
    }

    pub fn is_in_finalizers(&self, path: PathId) -> bool {
        self.vm_root(path) == Some("finalizers")
    }

    /// Whether it is one of the VM's records of the files that were required.
    pub fn is_in_features(&self, path: PathId) -> bool {
        self.vm_root(path) == Some(FEATURES)
    }

    /// The name of the path's root, if that is one of the VM's.
    pub(super) fn vm_root(&self, path: PathId) -> Option<&str> {
        let root = self.ancestry(path).last()?;
        (self.step(root).via == Via::Root(RootKind::Vm)).then(|| self.name(root))
    }
}

impl Heap {
    /// Divides the root `vm` into its parts. Every object that was reached still is.
    pub fn with_named_vm_roots(mut self) -> Result<Self> {
        let position = |name| self.roots.iter().position(|root| root.kind == RootKind::Vm && root.name == name);
        let (Some(undivided), has_symbols) = (position(UNDIVIDED), position("symbols").is_some()) else {
            return Ok(self);
        };
        let nodes = self.roots.remove(undivided).nodes;
        let mut division = Division { heap: &self, parts: BTreeMap::new(), placed: FxHashSet::default() };
        division.divide(&nodes)?;
        if !has_symbols {
            division.find_symbols()?;
        }
        let parts = division.parts;
        for &ractor in parts.get(RACTOR).into_iter().flatten() {
            // Its length is its number of references, and the TracePoints now have a holder of their own.
            let moved = trace_points(&self, ractor).count() as u32;
            let length = &mut self.nodes[ractor.index()].length;
            *length = length.saturating_sub(moved);
        }
        for (name, nodes) in parts {
            self.roots.try_push(Root { kind: RootKind::Vm, name: name.into(), nodes })?;
        }
        self.roots.sort_by(|a, b| (a.kind, &a.name).cmp(&(b.kind, &b.name)));
        Ok(self)
    }
}

/// How far the VM's marking has come.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Ractors,
    CVariables,
    FeaturesBeforePins,
    FeaturesBeforeMain,
    Late,
}

struct Division<'a> {
    heap: &'a Heap,
    parts: BTreeMap<&'static str, Vec<NodeId>>,
    /// The Ractors and the chunks of pinned objects. A damaged file may list one many times.
    placed: FxHashSet<NodeId>,
}

impl Division<'_> {
    fn divide(&mut self, nodes: &[NodeId]) -> Result<()> {
        let heap = self.heap;
        let has_pin_list = nodes.iter().any(|&node| heap.class(node).name == PIN_LIST);
        let mut stage = Stage::Ractors;
        let mut nodes = nodes.iter().copied().peekable();
        while let Some(node) = nodes.next() {
            let class = heap.class(node);
            match (stage, class.name.as_str()) {
                (Stage::Ractors, "Ractor") => self.add_ractor(node)?,
                (Stage::Ractors, HIDDEN_ARRAY) if !has_pin_list => {
                    self.add_pin_arrays(node, &mut nodes)?;
                    stage = Stage::FeaturesBeforeMain;
                }
                (_, PIN_LIST) => {
                    self.add_pin_list(node)?;
                    stage = if stage == Stage::FeaturesBeforePins { Stage::Late } else { Stage::FeaturesBeforeMain };
                }
                // With neither kind of list the order is not one that is known.
                (Stage::Ractors, _) if !has_pin_list => self.add(REST, node)?,
                (Stage::Ractors | Stage::CVariables, name) => {
                    self.add(c_variable(name), node)?;
                    stage = if name == "RubyVM" { Stage::FeaturesBeforePins } else { Stage::CVariables };
                }
                (Stage::Late, _) => self.add(late(class), node)?,
                _ if class.kind == Kind::Object => {
                    self.add(REST, node)?;
                    stage = if stage == Stage::FeaturesBeforeMain { Stage::Late } else { stage };
                }
                _ => self.add(FEATURES, node)?,
            }
        }
        Ok(())
    }

    fn add_ractor(&mut self, ractor: NodeId) -> Result<()> {
        if !self.place(ractor)? {
            return Ok(());
        }
        self.add(RACTOR, ractor)?;
        trace_points(self.heap, ractor).try_for_each(|trace_point| self.add(TRACE_POINTS, trace_point))
    }

    /// Up to Ruby 3.3, the pinned objects are in an Array of Arrays. The roots that follow repeat all that is in it.
    fn add_pin_arrays(&mut self, list: NodeId, following: &mut Peekable<impl Iterator<Item = NodeId>>) -> Result<()> {
        self.add(REST, list)?;
        for chunk in entries(self.heap, list) {
            if self.place(chunk)? {
                self.add(PINNED, chunk)?;
                for repeated in once(chunk).chain(entries(self.heap, chunk)) {
                    following.next_if_eq(&repeated);
                }
            }
        }
        Ok(())
    }

    /// Each chunk is a root, so that an object keeps its path when a new chunk is put in front of its own.
    fn add_pin_list(&mut self, first: NodeId) -> Result<()> {
        let (heap, mut next) = (self.heap, Some(first));
        while let Some(chunk) = next {
            if !self.place(chunk)? {
                break;
            }
            self.add(PINNED, chunk)?;
            next = entries(heap, chunk).find(|&node| heap.class(node).name == PIN_LIST);
        }
        Ok(())
    }

    /// A dump of Ruby 3 has the symbol tables among the first pinned objects: a Hash, then an Array of Arrays.
    fn find_symbols(&mut self) -> Result<()> {
        let heap = self.heap;
        let is = |node, name| heap.class(node).name == name;
        let is_table =
            |node| is(node, HIDDEN_ARRAY) && entries(heap, node).next().is_some_and(|it| is(it, HIDDEN_ARRAY));
        let chunks = self.parts.get(PINNED).map_or(&[][..], Vec::as_slice);
        let oldest = chunks.iter().rfind(|&&chunk| is(chunk, PIN_LIST)).or(chunks.first());
        let pinned = try_collect(oldest.into_iter().flat_map(|&chunk| entries(heap, chunk)))?;
        let tables = pinned.windows(2).find(|pair| is(pair[0], "(internal Hash)") && is_table(pair[1]));
        tables.into_iter().flatten().try_for_each(|&table| self.add(SYMBOLS, table))
    }

    fn add(&mut self, part: &'static str, node: NodeId) -> Result<()> {
        self.parts.entry(part).or_default().try_push(node)
    }

    /// Says whether the object is new.
    fn place(&mut self, node: NodeId) -> Result<bool> {
        self.placed.try_reserve(1)?;
        Ok(self.placed.insert(node))
    }
}

/// Ruby 4.0 registers some of its own tables as an extension would.
fn c_variable(class: &str) -> &'static str {
    match class {
        "(internal VM/concurrent_set)" => STRINGS,
        "(internal VM/_id2ref_table)" => OBJECT_IDS,
        "(internal VM/shape_tree)" => SHAPES,
        _ if class == "RubyVM" || class.starts_with("(internal VM/") => REST,
        _ => C_VARIABLES,
    }
}

/// Among the last roots, the only objects of the user's are the signal handlers and the modules that C code defined.
/// The method entries are those of `negative_cme_table` and `overloaded_cme_table`, and `global_cc_cache_table` follows.
fn late(class: &Class) -> &'static str {
    match class.kind {
        Kind::Hash => COVERAGE,
        Kind::Module => PINNED,
        Kind::Cache if class.name == Class::METHOD => METHOD_TABLES,
        Kind::Cache if class.name == "(callcache)" => CALL_CACHE,
        Kind::Block | Kind::Object | Kind::Native if !class.is_hidden() && class.name != "RubyVM" => TRAPS,
        _ => REST,
    }
}

fn trace_points(heap: &Heap, ractor: NodeId) -> impl Iterator<Item = NodeId> {
    entries(heap, ractor).filter(|&node| heap.class(node).name == Class::TRACE_POINT)
}

fn entries(heap: &Heap, list: NodeId) -> impl Iterator<Item = NodeId> {
    let is_entry = |kind| matches!(kind, EdgeKind::Element | EdgeKind::Internal);
    heap.edges(list).filter(move |edge| is_entry(heap.labels()[edge.label.index()].kind)).map(|edge| edge.to)
}
