use super::children::Children;
use super::fold::fold_name;
use super::table::NameId;
use super::{PathId, PathTable, Step, Via};
use crate::heap::{Class, ClassId, EdgeKind};
use crate::{Result, TryPush, try_collect};
use rustc_hash::FxHashMap;

/// No path is longer. Deeper objects are filed beside their owner.
const MAX_DEPTH: u32 = 100;

/// It stands for a variable, so it folds as one.
pub(super) const UNNAMED: Via = Via::Edge(EdgeKind::Unnamed);

/// A name as written, and as folded.
#[derive(Clone, Copy)]
pub(super) struct Name {
    pub folded: NameId,
    pub shown: NameId,
}

/// Adds paths to a [`PathTable`], each once.
#[derive(Default)]
pub(crate) struct PathInterner {
    table: PathTable,
    /// How many steps come before each path's last.
    depths: Vec<u32>,
    paths: Children<(Via, NameId, ClassId), PathId>,
    names: FxHashMap<String, NameId>,
    classes: FxHashMap<Class, ClassId>,
}

impl PathInterner {
    pub fn table(&self) -> &PathTable {
        &self.table
    }

    pub fn into_table(self) -> PathTable {
        self.table
    }

    /// Adds all of another table, and gives the new id of each of its paths.
    pub fn absorb(&mut self, other: &PathTable) -> Result<Vec<PathId>> {
        let names = try_collect(other.names.iter().map(|name| self.text(name)))?;
        let classes = try_collect(other.classes.iter().map(|class| self.class(class)))?;
        let mut ids: Vec<PathId> = Vec::new();
        for step in &other.steps {
            let name = Name { folded: names[step.name.index()], shown: names[step.shown.index()] };
            let parent = step.parent.map(|parent| ids[parent.index()]);
            let id = self.path(parent, step.via, name, classes[step.class.index()])?;
            self.mark_recursive(id, step.recursive);
            ids.try_push(id)?;
        }
        Ok(ids)
    }

    pub(super) fn class(&mut self, class: &Class) -> ClassId {
        *self.classes.entry(class.clone()).or_insert_with(|| {
            self.table.classes.push(class.clone());
            ClassId(self.table.classes.len() as u32 - 1)
        })
    }

    pub(super) fn name(&mut self, name: &str) -> Name {
        let shown = self.text(name);
        let folded = fold_name(name);
        Name { folded: if folded == name { shown } else { self.text(&folded) }, shown }
    }

    pub(super) fn path(&mut self, parent: Option<PathId>, via: Via, name: Name, class: ClassId) -> Result<PathId> {
        let key = (via, name.folded, class);
        if let Some(id) = self.paths.get(parent, key) {
            let step = &mut self.table.steps[id.index()];
            if step.shown != name.shown {
                step.shown = name.folded;
            }
            return Ok(id);
        }
        let id = self.push(Step { parent, via, name: name.folded, shown: name.shown, class, recursive: false })?;
        self.paths.insert(parent, key, id).map(|()| id)
    }

    /// Adds a path that will not be asked for again.
    pub(super) fn push(&mut self, step: Step) -> Result<PathId> {
        self.table.steps.try_push(step)?;
        self.depths.try_push(step.parent.map_or(0, |parent| self.depths[parent.index()] + 1))?;
        Ok(PathId(self.table.len() as u32 - 1))
    }

    /// One step on from `parent`. Collections and the VM's objects nest with no name between them, so an unnamed step
    /// that comes for the third time in a row is filed with the second.
    pub(super) fn extend(&mut self, parent: PathId, via: Via, name: Name, class: ClassId) -> Result<PathId> {
        let table = &self.table;
        let has_name = |via, name: NameId| via == UNNAMED || !table.names[name.index()].is_empty();
        let in_a_row =
            table.ancestry(parent).take_while(|&path| !has_name(table.step(path).via, table.step(path).name));
        let mut uses = in_a_row.filter(|&path| (table.step(path).via, table.class_id(path)) == (via, class));
        let second = uses.next().filter(|_| !has_name(via, name.folded) && uses.next().is_some());
        drop(uses);
        if let Some(second) = second {
            self.table.steps[second.index()].recursive = true;
            return Ok(second);
        }
        let too_deep = self.depths[parent.index()] >= MAX_DEPTH;
        self.path(if too_deep { self.table.parent(parent) } else { Some(parent) }, via, name, class)
    }

    pub(super) fn mark_recursive(&mut self, path: PathId, is_recursive: bool) {
        self.table.steps[path.index()].recursive |= is_recursive;
    }

    /// Forgets every path, and keeps the names and classes.
    pub(super) fn take_steps(&mut self) -> Vec<Step> {
        self.depths.clear();
        self.paths = Children::default();
        std::mem::take(&mut self.table.steps)
    }

    fn text(&mut self, text: &str) -> NameId {
        if let Some(&id) = self.names.get(text) {
            return id;
        }
        let id = NameId(self.table.names.len() as u32);
        self.table.names.push(text.into());
        self.names.insert(text.into(), id);
        id
    }
}
