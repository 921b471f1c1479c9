//! Sums a peak's objects by the variables that hold them.
//!
//! From each root, the cut goes down through namespaces and stacks, and through an object whose bytes are nearly all in a
//! few of its variables. It stops at a collection, a list or a tree, whose entries say less than its name.

use crate::heap::{EdgeKind, Heap, Kind, NodeId, PathId, PathOptions, PathTable, PathTree, RootKind, Via};
use crate::{Cancel, Result, try_filled};
use rustc_hash::FxHashMap;
use serde::Serialize;
use std::collections::BTreeMap;

/// An object gives way to its sizeable variables when they have this share of its bytes.
const NEARLY_ALL: f64 = 0.8;
const SIZEABLE: f64 = 0.1;

#[derive(Debug, PartialEq, Eq, Serialize)]
pub struct Holder {
    pub path: String,
    /// `None` for memory that is in no object.
    pub class_name: Option<String>,
    pub bytes: u64,
}

/// A variable, or a nameless place on a stack.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub path: String,
    pub class_name: String,
    pub is_nameless: bool,
}

/// The paths and classes of some objects. The graph that they came from is far larger, and need not be kept.
pub struct Naming {
    table: PathTable,
    objects: FxHashMap<NodeId, (Option<PathId>, String)>,
}

impl Naming {
    pub fn new(heap: &Heap, nodes: impl Iterator<Item = NodeId>) -> Result<Self> {
        let paths =
            PathTree::new(heap, &PathOptions { outer_first: true, ..PathOptions::default() }, &Cancel::default())?;
        let objects = nodes.map(|node| (node, (paths.path_of(node), heap.class(node).name.clone()))).collect();
        Ok(Self { objects, table: paths.into_table() })
    }

    pub fn class_name(&self, node: NodeId) -> &str {
        &self.objects[&node].1
    }

    /// Whether only a word on a machine stack reaches it, as one that is left from a finished call may.
    pub fn is_by_stale_word(&self, node: NodeId) -> bool {
        let root = self.objects[&node].0.and_then(|path| self.table.ancestry(path).last());
        root.is_some_and(|root| self.table.step(root).via == Via::Root(RootKind::CallerStack))
    }

    /// The holders of these objects' bytes, by path, and how much of that only a nameless place on a stack holds.
    pub fn holders(&self, objects: &[(NodeId, u64)]) -> Result<(Vec<Holder>, u64)> {
        let (mut holders, mut nameless) = (Vec::new(), 0);
        for (Place { path, class_name, is_nameless }, members) in self.divide(objects)? {
            let bytes = members.into_iter().map(|member| objects[member].1).sum();
            nameless += if is_nameless { bytes } else { 0 };
            holders.push(Holder { path, class_name: Some(class_name), bytes });
        }
        Ok((holders, nameless))
    }

    /// Each holder, with the indexes of its objects.
    pub fn divide(&self, objects: &[(NodeId, u64)]) -> Result<BTreeMap<Place, Vec<usize>>> {
        let table = &self.table;
        let placed = || objects.iter().enumerate().filter_map(|(index, it)| Some((self.objects[&it.0].0?, index)));
        let mut sums = try_filled(0, table.len())?;
        placed().for_each(|(path, index)| table.ancestry(path).for_each(|it| sums[it.index()] += objects[index].1));

        let is_sizeable = |path: PathId, owner: PathId| {
            sums[path.index()] as f64 >= sums[owner.index()] as f64 * SIZEABLE && is_variable(table, path)
        };
        let mut in_variables = try_filled(0, table.len())?;
        for (path, owner) in table.ids().filter_map(|path| Some((path, table.parent(path)?))) {
            in_variables[owner.index()] += if is_sizeable(path, owner) { sums[path.index()] } else { 0 };
        }
        let gives_way = |owner: PathId, path: PathId| match table.class(owner).kind {
            Kind::Module | Kind::Thread | Kind::Fiber | Kind::Scope | Kind::Block | Kind::Code => true,
            _ if table.step(owner).via == Via::Root(RootKind::Main) => true,
            // A Binding, such as TOPLEVEL_BINDING, which has a script's own variables.
            _ if table.class(path).kind == Kind::Scope => true,
            _ => {
                is_sizeable(path, owner)
                    && in_variables[owner.index()] as f64 >= sums[owner.index()] as f64 * NEARLY_ALL
            }
        };

        let mut cuts = FxHashMap::<PathId, Vec<usize>>::default();
        for (path, index) in placed() {
            let way: Vec<_> = table.ancestry(path).collect();
            let cut = way.windows(2).rev().find(|pair| !gives_way(pair[1], pair[0])).map_or(path, |pair| pair[1]);
            cuts.entry(cut).or_default().push(index);
        }
        let mut places = BTreeMap::<_, Vec<_>>::new();
        for (cut, members) in cuts {
            let (path, class_name) = (table.text(cut), table.class(cut).name.clone());
            let is_nameless = is_nameless(table, table.visible(cut));
            places.entry(Place { path, class_name, is_nameless }).or_default().extend(members);
        }
        Ok(places)
    }
}

fn is_variable(table: &PathTable, path: PathId) -> bool {
    !table.name(path).is_empty() && !table.is_silent(path) && !table.step(path).recursive
}

/// A value on a stack, or a call's receiver, which is named by its class in angle brackets.
fn is_nameless(table: &PathTable, path: PathId) -> bool {
    match table.step(path).via {
        Via::Root(RootKind::CallerStack) | Via::Edge(EdgeKind::Stack) => true,
        Via::Edge(EdgeKind::Local) => table.name(path).starts_with('<'),
        _ => false,
    }
}
