//! An object that a suite left behind.

use super::ExampleId;
use crate::heap::{NodeId, PathId, SiteId};

/// An object that was made while the suite ran, and is still held.
#[derive(Clone, Copy)]
pub struct Birth {
    pub node: NodeId,
    pub site: SiteId,
    pub example: ExampleId,
}

/// A birth, on a path of the history's.
#[derive(Clone, Copy)]
pub(super) struct Survivor {
    pub birth: Birth,
    pub path: PathId,
    pub bytes: u64,
}
