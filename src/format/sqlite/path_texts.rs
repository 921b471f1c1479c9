//! Each object's path, as text.

use crate::heap::{Heap, NodeId, PathTree};
use crate::{Cancel, Result, TryPush, try_filled};

const NONE: u32 = u32::MAX;

pub(super) struct PathTotal {
    pub text: String,
    pub objects: u64,
    pub bytes: u64,
}

/// Paths that differ only in the classes along them read the same, and are one here.
pub(super) struct PathTexts {
    /// In the order of their texts.
    totals: Vec<PathTotal>,
    /// By object: its place in `totals`.
    places: Vec<u32>,
}

impl PathTexts {
    pub fn new(heap: &Heap, paths: &PathTree, cancel: &Cancel) -> Result<Self> {
        let (mut by_path, mut texts) = (try_filled(NONE, paths.table().len())?, Vec::new());
        for (_, path) in paths.held() {
            cancel.check()?;
            if std::mem::replace(&mut by_path[path.index()], 0) == NONE {
                texts.try_push((paths.table().text(path), path))?;
            }
        }
        texts.sort_unstable();
        let mut totals: Vec<PathTotal> = Vec::new();
        for (text, path) in texts {
            if totals.last().is_none_or(|last| last.text != text) {
                totals.try_push(PathTotal { text, objects: 0, bytes: 0 })?;
            }
            by_path[path.index()] = totals.len() as u32 - 1;
        }
        let mut places = try_filled(NONE, heap.object_count())?;
        for (node, path) in paths.held() {
            cancel.check()?;
            places[node.index()] = by_path[path.index()];
            let total = &mut totals[by_path[path.index()] as usize];
            total.objects += 1;
            total.bytes += heap.bytes(node);
        }
        Ok(Self { totals, places })
    }

    /// What the program does not hold has none.
    pub fn of(&self, node: NodeId) -> Option<&str> {
        self.totals.get(self.places[node.index()] as usize).map(|total| total.text.as_str())
    }

    pub fn totals(&self) -> &[PathTotal] {
        &self.totals
    }
}
