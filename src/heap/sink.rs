use super::{ClassId, EdgeKind, Kind, LabelId, LibraryId, NodeId, RootKind};
use crate::Result;
use crate::id::id;

id!(/** Where an object lies in its process. Unlike its [`NodeId`], it is known before the object is read. */ SlotId);

/// Takes a heap from a walk: each object's edges, and then the object. An edge may lead to a later object.
///
/// Callers keep the id of a name where they can, but may give a name again. The ids may then differ.
pub trait Sink {
    fn class(&mut self, name: &str, kind: Kind) -> Result<ClassId>;
    fn label(&mut self, kind: EdgeKind, name: &str) -> Result<LabelId>;
    fn library(&mut self, name: &str) -> Result<LibraryId>;

    /// Calls with the same kind and name add to one root.
    fn root(&mut self, kind: RootKind, name: &str, slots: &[SlotId]) -> Result<()>;

    fn edge(&mut self, label: LabelId, to: SlotId) -> Result<()>;
    fn edge_count(&self) -> usize;

    /// The last edge is a constant that a file of this library set.
    fn define_constant(&mut self, library: LibraryId) -> Result<()>;

    /// The next object is code from a file of this library.
    fn define_code(&mut self, library: LibraryId) -> Result<()>;

    fn object(&mut self, slot: SlotId, class: ClassId, bytes: u64, length: u64) -> Result<NodeId>;
    fn name_module(&mut self, node: NodeId, name: &str) -> Result<()>;
}
