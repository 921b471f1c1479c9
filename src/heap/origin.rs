use super::{NodeId, SavedReading};
use crate::native::Usage;
use serde::{Deserialize, Serialize};

/// Where and when a heap was captured, as far as that is known.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    /// The thread that made the capture.
    pub caller: Option<NodeId>,
    /// A Unix time in seconds. For a dump it is only the file's time of modification.
    pub captured_at: Option<f64>,
    pub pid: Option<u32>,
    /// The same for all heaps of one process, and unlike another's. Process ids repeat between containers.
    pub process: Option<String>,
    pub ruby: Option<String>,
    /// It came from `ObjectSpace.dump_all`, so its edges have no names.
    pub is_dump: bool,
    pub usage: Usage,
    #[serde(skip)]
    pub bounds: Vec<SavedReading>,
}
