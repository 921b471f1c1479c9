//! What the peak of a whole program keeps besides: when each block was made, and which file was being loaded.

use crate::vm::alloc::frames::NameId;
use heapscope_core::native::LoadId;
use heapscope_core::peak::Curve;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct WholeRun {
    /// The newest block's serial over time.
    pub serials: Curve,
    /// By [`LoadId`].
    files: Vec<NameId>,
    ids: FxHashMap<NameId, LoadId>,
    /// The files that had not finished loading at the peak. A program runs inside those, as it does under a binstub.
    running: Vec<NameId>,
}

impl WholeRun {
    /// `files` are being loaded, innermost first. A thread other than the main one usually has none.
    pub fn load_of(&mut self, files: Vec<NameId>, is_at_peak: bool) -> Option<LoadId> {
        let id = *self.ids.entry(*files.first()?).or_insert_with(|| {
            self.files.push(files[0]);
            LoadId(self.files.len() as u32 - 1)
        });
        if is_at_peak {
            self.running = files;
        }
        Some(id)
    }

    pub fn file(&self, id: LoadId) -> NameId {
        self.files[id.index()]
    }

    pub fn running(&self) -> Vec<LoadId> {
        self.running.iter().filter_map(|file| self.ids.get(file).copied()).collect()
    }
}
