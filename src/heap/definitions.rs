use super::NodeId;
use crate::id::id;

id!(/** An entry in one heap's list of libraries. */ LibraryId);

/// Which library's file defined each piece of code and set each constant. It has no file's path.
///
/// Both lists are in the order of their nodes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Definitions {
    pub libraries: Vec<String>,
    /// Instruction sequences. Code that was evaluated without a file's name is not here.
    pub code: Vec<(NodeId, LibraryId)>,
    pub constants: Vec<Constant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Constant {
    pub module: NodeId,
    /// Among the module's edges.
    pub position: u32,
    pub library: LibraryId,
}

impl Definitions {
    pub(super) fn id_of(&self, name: &str) -> Option<LibraryId> {
        self.libraries.iter().position(|it| it == name).map(|position| LibraryId(position as u32))
    }
}
