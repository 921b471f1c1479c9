use crate::heap::{Class, ClassId, EdgeKind, RootKind};
use crate::id::id;
use crate::{Error, Result, try_collect};
use serde::{Deserialize, Serialize};

id!(/** A path in one [`PathTable`]. A path's id is greater than its parent's. */ PathId);
id!(/** A name in one [`PathTable`]. */ NameId);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    Root(RootKind),
    Edge(EdgeKind),
}

/// The last step of a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Step {
    pub parent: Option<PathId>,
    pub via: Via,
    /// The name with its generated parts folded, which identifies the step.
    pub(super) name: NameId,
    /// The name as written, for as long as only one has folded to `name`.
    pub(super) shown: NameId,
    pub(super) class: ClassId,
    /// Deeper repeats of this step were folded onto it, as in a linked list.
    pub recursive: bool,
}

/// Normalised paths, as a tree. It stands alone, so it can outlive the heap that it came from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct PathTable {
    pub(super) steps: Vec<Step>,
    pub(super) names: Vec<String>,
    pub(super) classes: Vec<Class>,
}

impl PathTable {
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self {
            steps: try_collect(self.steps.iter().copied())?,
            names: try_collect(self.names.iter().cloned())?,
            classes: try_collect(self.classes.iter().cloned())?,
        })
    }

    pub fn len(&self) -> usize {
        self.steps.len()
    }

    pub fn is_empty(&self) -> bool {
        self.steps.is_empty()
    }

    /// Parents come before their children.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = PathId> + use<> {
        (0..self.steps.len() as u32).map(PathId)
    }

    #[inline]
    pub fn step(&self, path: PathId) -> &Step {
        &self.steps[path.index()]
    }

    #[inline]
    pub fn parent(&self, path: PathId) -> Option<PathId> {
        self.step(path).parent
    }

    /// The name of the path's last step.
    pub fn name(&self, path: PathId) -> &str {
        &self.names[self.step(path).shown.index()]
    }

    pub fn class(&self, path: PathId) -> &Class {
        &self.classes[self.class_id(path).index()]
    }

    /// An index into [`Self::classes`].
    #[inline]
    pub fn class_id(&self, path: PathId) -> ClassId {
        self.step(path).class
    }

    pub fn classes(&self) -> &[Class] {
        &self.classes
    }

    /// The path itself, then each shorter one up to the root.
    pub fn ancestry(&self, path: PathId) -> impl Iterator<Item = PathId> {
        std::iter::successors(Some(path), |&path| self.parent(path))
    }

    /// For tables that were read from a file.
    pub fn check_integrity(&self) -> Result<()> {
        let sound = self.ids().zip(&self.steps).all(|(id, step)| {
            step.parent.is_none_or(|parent| parent < id)
                && step.parent.is_some() == matches!(step.via, Via::Edge(_))
                && step.name.max(step.shown).index() < self.names.len()
                && step.class.index() < self.classes.len()
        });
        if sound { Ok(()) } else { Err(Error::Inconsistent("a path has an unknown parent, name or class".into())) }
    }
}
