//! The id that each kind of record last had. Neighbours tend to follow neighbours, so a record has only the step from it.

/// Labels share a place beyond this many, so that a writer's memory does not grow with its heap.
const PLACES: usize = 4096;

pub struct Steps {
    targets: Box<[u32; PLACES]>,
    pub slot: u32,
    pub root: u32,
    /// For the records that add to an object.
    pub node: u32,
}

impl Default for Steps {
    fn default() -> Self {
        Self { targets: Box::new([0; PLACES]), slot: 0, root: 0, node: 0 }
    }
}

impl Steps {
    #[inline]
    pub fn target(&mut self, label: u32) -> &mut u32 {
        &mut self.targets[label as usize % PLACES]
    }
}
