//! Sums a peak's objects by the variables that hold them.
//!
//! From each root, the cut goes down through namespaces and stacks, and through an object whose bytes are nearly all in a
//! few of its variables. It stops at a collection, a list or a tree, whose entries say less than its name.

use crate::heap::{EdgeKind, Heap, Kind, NodeId, PathId, PathOptions, PathTable, PathTree, RootKind, Via};
use crate::{Cancel, Result, try_filled};
use rustc_hash::FxHashMap;
use serde::Serialize;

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

/// The holders of these objects' bytes, by path, and how much of that only a nameless place on a stack holds.
pub fn holders(heap: &Heap, objects: &[(NodeId, u64)], cancel: &Cancel) -> Result<(Vec<Holder>, u64)> {
    if objects.is_empty() {
        return Ok((Vec::new(), 0));
    }
    let paths = PathTree::new(heap, &PathOptions { outer_first: true, ..PathOptions::default() }, cancel)?;
    let table = paths.table();
    let placed = || objects.iter().filter_map(|&(node, bytes)| Some((paths.path_of(node)?, bytes)));
    let mut sums = try_filled(0, table.len())?;
    placed().for_each(|(path, bytes)| table.ancestry(path).for_each(|it| sums[it.index()] += bytes));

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
        _ => is_sizeable(path, owner) && in_variables[owner.index()] as f64 >= sums[owner.index()] as f64 * NEARLY_ALL,
    };

    let (mut cuts, mut nameless) = (FxHashMap::<PathId, u64>::default(), 0);
    for (path, bytes) in placed() {
        let way: Vec<_> = table.ancestry(path).collect();
        let cut = way.windows(2).rev().find(|pair| !gives_way(pair[1], pair[0])).map_or(path, |pair| pair[1]);
        *cuts.entry(cut).or_default() += bytes;
        nameless += if is_nameless(table, table.visible(cut)) { bytes } else { 0 };
    }
    let mut rows = std::collections::BTreeMap::<_, u64>::new();
    for (path, bytes) in cuts {
        *rows.entry((table.text(path), &table.class(path).name)).or_default() += bytes;
    }
    let holder =
        |((path, class), bytes): ((String, &String), u64)| Holder { path, class_name: Some(class.clone()), bytes };
    Ok((rows.into_iter().map(holder).collect(), nameless))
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
