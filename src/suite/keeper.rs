//! Tells what a test framework and compiled code keep from what the app and its tests keep.

use crate::heap::{Class, EdgeKind, Kind, PathId, PathTable, Via};
use crate::{Result, try_filled};

const FRAMEWORKS: &[&str] = &["RSpec", "Minitest"];
/// A group's own variables are the spec's.
const GROUPS: &str = "RSpec::ExampleGroups";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Keeper {
    App,
    Framework,
    /// Each call keeps the last class that it saw, with all that this holds. The number of calls bounds that.
    Code,
}

/// Each path's keeper. Outside code, its nearest owner from before the run decides, and `is_new` says which are not.
pub(super) fn of_paths(table: &PathTable, is_new: impl Fn(PathId) -> bool) -> Result<Vec<Keeper>> {
    let mut keepers = try_filled(Keeper::App, table.len())?;
    let mut below = try_filled(Keeper::App, table.len())?;
    for path in table.ids() {
        let class = table.class(path);
        let is_cache = class.kind == Kind::Cache && table.step(path).via != Via::Edge(EdgeKind::Method);
        let inherited = table.parent(path).map_or(Keeper::App, |owner| below[owner.index()]);
        let keeper = if is_cache || class.name == Class::ISEQ { Keeper::Code } else { inherited };
        keepers[path.index()] = keeper;
        below[path.index()] = match class.kind {
            _ if keeper == Keeper::Code || is_new(path) => keeper,
            Kind::Module => by_name(&table.text(path)),
            Kind::Object if class.name != "Set" => by_name(&class.name),
            Kind::Scope => Keeper::App,
            _ => keeper,
        };
    }
    Ok(keepers)
}

fn by_name(name: &str) -> Keeper {
    let is_frameworks = name.split([':', '.']).next().is_some_and(|top| FRAMEWORKS.contains(&top));
    if is_frameworks && !name.starts_with(GROUPS) { Keeper::Framework } else { Keeper::App }
}
