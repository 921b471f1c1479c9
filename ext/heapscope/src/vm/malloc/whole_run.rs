//! What the peak of a whole program keeps besides: when each block was made, and which file was being loaded.

use crate::vm::alloc::frames::NameId;
use heapscope_core::native::LoadId;
use heapscope_core::peak::Curve;
use rustc_hash::FxHashMap;

/// A program runs inside the files that are still being loaded at this share of its peak, as it does under a binstub.
const AT_PEAK: f64 = 0.95;

#[derive(Default)]
pub struct WholeRun {
    /// The newest block's serial over time.
    pub serials: Curve,
    /// By [`LoadId`], each with the peak until it was last seen being loaded.
    files: Vec<(NameId, u64)>,
    ids: FxHashMap<NameId, LoadId>,
}

impl WholeRun {
    /// `files` are being loaded, innermost first, and `peak` is the one so far. Gives the innermost.
    pub fn load_of(&mut self, files: &[NameId], peak: u64) -> Option<LoadId> {
        for &file in files {
            let id = *self.ids.entry(file).or_insert_with(|| {
                self.files.push((file, 0));
                LoadId(self.files.len() as u32 - 1)
            });
            self.files[id.index()].1 = peak;
        }
        self.ids.get(files.first()?).copied()
    }

    pub fn file(&self, id: LoadId) -> NameId {
        self.files[id.index()].0
    }

    pub fn running(&self, peak: u64) -> Vec<LoadId> {
        (0..)
            .zip(&self.files)
            .filter(|(_, file)| file.1 as f64 >= peak as f64 * AT_PEAK)
            .map(|(id, _)| LoadId(id))
            .collect()
    }
}
