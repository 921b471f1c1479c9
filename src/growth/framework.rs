//! Tells what RSpec and Minitest keep for themselves from what the app and its tests keep.

use crate::heap::{Kind, PathId, PathTable};
use crate::{Result, try_filled};

const FRAMEWORKS: &[&str] = &["RSpec", "Minitest"];
/// A group's own variables are the spec's.
const GROUPS: &str = "RSpec::ExampleGroups";

/// Whether each path is a framework's. Its nearest owner from before the run decides, and `is_new` says which are not.
pub(super) fn paths(table: &PathTable, is_new: impl Fn(PathId) -> bool) -> Result<Vec<bool>> {
    let mut owned = try_filled(false, table.len())?;
    // Whether what lies under each path is a framework's.
    let mut owns = try_filled(false, table.len())?;
    for path in table.ids() {
        let (class, inherited) = (table.class(path), table.parent(path).is_some_and(|it| owns[it.index()]));
        owned[path.index()] = inherited;
        owns[path.index()] = match class.kind {
            _ if is_new(path) => inherited,
            Kind::Module => is_frameworks(&table.text(path)),
            Kind::Object if class.name != "Set" => is_frameworks(&class.name),
            Kind::Scope => false,
            _ => inherited,
        };
    }
    Ok(owned)
}

fn is_frameworks(name: &str) -> bool {
    name.split([':', '.']).next().is_some_and(|top| FRAMEWORKS.contains(&top)) && !name.starts_with(GROUPS)
}
