//! Gives a list or a tree one path, however it branches and whatever the classes of its nodes.
//!
//! A path proves that it runs through such a structure when it takes one name for the third time, from a class that it
//! has left by a name before. The steps between those classes are then links. All that three links in a row reach is
//! filed under the object that they start from, the head: one path for each class, and beside those one path with no
//! objects, the structure's own, from which the nodes' other variables go on.

use super::interner::{Name, UNNAMED};
use super::table::NameId;
use super::{PathId, PathInterner, PathTable, Step, Via};
use crate::heap::{Class, ClassId, Kind};
use crate::{Result, TryPush, try_filled};
use rustc_hash::{FxHashMap, FxHashSet};

/// Stands for the name of any link, and for the class of any node.
const ANY: &str = "*";
const LINKS_IN_A_ROW: usize = 3;

/// What the paths so far have shown about the heap's structures.
#[derive(Default)]
pub(super) struct Structures {
    nodes: FxHashSet<ClassId>,
    names: FxHashSet<NameId>,
    /// A node's variables that lead to further nodes through a collection or a block.
    fields: FxHashSet<(ClassId, NameId, ClassId)>,
}

impl PathTable {
    /// Whether it is a structure's own path. Its parent is the head.
    pub fn is_structure(&self, path: PathId) -> bool {
        self.step(path).recursive && self.class(path).name == ANY
    }

    /// Each structure's own path, with each path that has its nodes.
    pub fn links(&self) -> impl Iterator<Item = (PathId, PathId)> {
        let mut structures = FxHashMap::default();
        self.ids().filter(|&path| self.is_folded(path)).filter_map(move |path| {
            let step = self.step(path);
            let structure = *structures.entry((step.parent, step.via)).or_insert(path);
            (structure != path).then_some((structure, path))
        })
    }

    fn is_folded(&self, path: PathId) -> bool {
        self.step(path).recursive && self.names[self.step(path).name.index()] == ANY
    }

    fn is_named(&self, path: PathId) -> bool {
        self.parent(path).is_some() && (!self.name(path).is_empty() || self.step(path).via == UNNAMED)
    }
}

impl Structures {
    /// The head to file a named step under, if it is a link deep in a structure.
    pub fn head(
        &mut self,
        table: &PathTable,
        parent: PathId,
        via: Via,
        name: NameId,
        class: ClassId,
    ) -> Option<PathId> {
        let owner = table.class_id(parent);
        let is_inside = table.ancestry(parent).find(|&path| table.is_named(path)).is_some_and(|it| table.is_folded(it));
        let is_object = table.classes[class.index()].kind == Kind::Object;
        if is_inside && via != UNNAMED && is_object && (self.names.contains(&name) || self.nodes.contains(&class)) {
            self.nodes.extend([owner, class]);
            self.names.insert(name);
        }
        let is_proof = !self.joins(owner, name, class) && self.learn(table, parent, via, name, class);
        if !self.joins(owner, name, class) {
            return None;
        }
        let named = table.ancestry(parent).filter(|&path| table.is_named(path));
        let (count, first) =
            named.take_while(|&path| self.is_link(table, path)).fold((1, None), |(n, _), it| (n + 1, Some(it)));
        (is_proof || is_inside || count >= LINKS_IN_A_ROW)
            .then(|| first.and_then(|it| table.parent(it)).unwrap_or(parent))
    }

    fn learn(&mut self, table: &PathTable, parent: PathId, via: Via, name: NameId, class: ClassId) -> bool {
        let named = || table.ancestry(parent).filter(|&path| table.is_named(path));
        let same = |&path: &PathId| {
            (table.step(path).via, table.step(path).name) == (via, name)
                && (via != UNNAMED || table.class_id(path) == class)
        };
        let owner_of = |path| table.parent(path).map(|owner| table.class_id(owner));
        let owner = table.class_id(parent);
        if named().filter(same).count() < LINKS_IN_A_ROW - 1 {
            return false;
        }
        let Some(back) = named().position(|path| owner_of(path) == Some(owner)) else { return false };
        let earlier =
            named().take(back + 1).filter_map(|it| Some((owner_of(it)?, table.step(it).name, table.class_id(it))));
        for field @ (owner, name, _) in earlier.chain([(owner, name, class)]) {
            self.fields.insert(field);
            self.names.insert(name);
            if table.classes[owner.index()].kind == Kind::Object {
                self.nodes.insert(owner);
            }
        }
        true
    }

    fn joins(&self, owner: ClassId, name: NameId, class: ClassId) -> bool {
        (self.nodes.contains(&owner) && self.nodes.contains(&class)) || self.fields.contains(&(owner, name, class))
    }

    fn is_link(&self, table: &PathTable, path: PathId) -> bool {
        let step = table.step(path);
        table.is_folded(path)
            || (table.is_named(path)
                && step.parent.is_some_and(|it| self.joins(table.class_id(it), step.name, step.class)))
    }

    /// The first links of a structure had paths of their own before it was known to be one. This files them with the
    /// rest, and gives each path's new id, or `None` if nothing changes.
    pub fn settle(&self, interner: &mut PathInterner) -> Result<Option<Vec<PathId>>> {
        if self.fields.is_empty() {
            return Ok(None);
        }
        let any_class = interner.class(&Class { name: ANY.into(), kind: Kind::Object });
        let (heads, proven) = self.heads(interner.table())?;
        let steps = interner.take_steps();
        let (mut ids, mut owners) = (Vec::<PathId>::new(), Vec::<PathId>::new());
        let mut may_merge = try_filled(false, steps.len())?;
        for (at, (step, head)) in steps.iter().zip(heads).enumerate() {
            let head = head.filter(|head| proven.contains(head));
            let parent = step.parent.map(|parent| owners[parent.index()]);
            may_merge[at] = head.is_some() || step.parent.is_some_and(|parent| may_merge[parent.index()]);
            let name = Name { folded: step.name, shown: step.shown };
            let (id, owner) = match head.map(|head| owners[head.index()]) {
                Some(head) => {
                    let structure = file_under(interner, head, step.via, name, any_class)?;
                    (file_under(interner, head, step.via, name, step.class)?, structure)
                }
                None if !may_merge[at] => interner.push(Step { parent, ..*step }).map(|id| (id, id))?,
                None => {
                    let id = interner.path(parent, step.via, name, step.class)?;
                    interner.mark_recursive(id, step.recursive);
                    (id, id)
                }
            };
            ids.try_push(id)?;
            owners.try_push(owner)?;
        }
        Ok(Some(ids))
    }

    /// Each link's head, and the heads that have enough links in a row.
    fn heads(&self, table: &PathTable) -> Result<(Vec<Option<PathId>>, FxHashSet<PathId>)> {
        let mut rows: Vec<Option<(PathId, usize)>> = try_filled(None, table.len())?;
        let (mut heads, mut proven) = (try_filled(None, table.len())?, FxHashSet::default());
        for (path, parent) in table.ids().filter_map(|path| Some((path, table.parent(path)?))) {
            if self.is_link(table, path) {
                let (head, count) = rows[parent.index()].unwrap_or((parent, 0));
                (rows[path.index()], heads[path.index()]) = (Some((head, count + 1)), Some(head));
                proven.extend((table.is_folded(path) || count + 1 >= LINKS_IN_A_ROW).then_some(head));
            } else if !table.is_named(path) {
                rows[path.index()] = rows[parent.index()];
            }
        }
        Ok((heads, proven))
    }
}

/// The path for the nodes of one class under a head.
pub(super) fn file_under(
    interner: &mut PathInterner,
    head: PathId,
    via: Via,
    name: Name,
    class: ClassId,
) -> Result<PathId> {
    let name = Name { folded: interner.name(ANY).folded, ..name };
    let id = interner.path(Some(head), via, name, class)?;
    interner.mark_recursive(id, true);
    Ok(id)
}
