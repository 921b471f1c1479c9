//! What a process holds besides its objects: the parts of RSS, sampled `malloc` blocks, descriptors and children.

mod blocks;
mod cluster;
mod family;
mod maps;
mod memory;
mod overview;
mod resources;
mod room;
mod sharing;
mod sources;
mod stat;
mod survivors;
mod trails;

pub use blocks::{Block, Blocks, Caller, LibraryId, LoadId, SlotClassId, Swept, Trail, library_name};
pub use cluster::Cluster;
pub use family::Proc;
pub use maps::Regions;
pub use memory::{Allocator, AllocatorCounts, Measures, Memory, ObjectBytes, Parts, Resident};
pub use overview::Overview;
pub use resources::Resources;
pub use room::{Limits, Room};
pub use sources::{Call, Checkpoints, Sampling, Source};
pub use stat::Stat;
pub use survivors::{Asker, Survivors};
pub use trails::Trails;

use serde::{Deserialize, Serialize};

/// What a process held at one moment, as far as its system tells.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Usage {
    pub memory: Option<Memory>,
    pub resources: Option<Resources>,
    /// The objects that it had allocated since it started, which stands for the work that it had done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allocated: Option<usize>,
    /// The requests, jobs and traces that it had begun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub served: Option<u64>,
}
