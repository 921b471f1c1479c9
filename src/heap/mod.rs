//! The object graph, and what can be learnt from one of them.

mod assembly;
mod builder;
mod caps;
mod census;
mod definitions;
mod dominators;
mod duplicates;
mod graph;
pub mod inventory;
mod libraries;
mod lines;
pub mod old_code;
mod origin;
mod ownership;
mod paths;
mod picture;
mod retainers;
mod sink;
#[cfg(test)]
pub(crate) mod sketch;
mod variable_use;
pub(crate) mod vocabulary;
mod why;

pub use crate::site::{Abbreviations, Site, SiteId};
pub use assembly::Assembly;
pub use builder::HeapBuilder;
pub use caps::{Cap, CodeSpan, LimitUnit, Reading, SavedReading};
pub use census::{ClassTotal, NameTotal, by_name, census};
pub use definitions::{Constant, Definitions, LibraryId};
pub use dominators::{Dominators, Retained, freed_together, retained_together};
pub use duplicates::{Duplicates, EqualStrings, Text, duplicates, held_by_c_code};
pub use graph::{Edge, Heap};
pub use libraries::{Contents, Folders, LibraryHolder, LibrarySize, LibraryTotal, Owners};
pub use lines::{Lines, Made, SourceId};
pub use origin::Origin;
pub(crate) use ownership::Ownership;
pub use paths::{PathId, PathOptions, PathTable, PathTree, Route, RouteStep, Step, Via};
pub(crate) use paths::{PathInterner, label_text, root_text, with_fibers};
pub use picture::{Part, picture};
pub use retainers::{Instances, Retainer, paths_to, top_retainers};
pub use sink::{Sink, SlotId};
pub use variable_use::{Entries, EntryState, VariableUse};
pub use vocabulary::{Class, ClassId, EdgeKind, Kind, Label, LabelId, NodeId, Root, RootKind};
pub use why::{HeldBy, Why};
