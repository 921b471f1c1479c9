//! How version 1.0 wrote a path. A baseline that it saved knows each holder by that text.

use super::text::{Part, join};
use super::{PathId, PathTable, vm_roots};

impl PathTable {
    /// `None` if 1.0 wrote this path the same way. Otherwise, the longest text that 1.0's path for the same holder is
    /// sure to start with.
    pub fn former_start(&self, path: PathId) -> Option<String> {
        if self.vm_root(path).is_some_and(vm_roots::was_undivided) {
            return Some("<VM vm>".into());
        }
        let former = |name| join(self.parts(path, name).iter().map(Part::literal));
        let shown = former(|step| step.shown);
        if shown == self.text(path) {
            return None;
        }
        // A generated name is shown folded beside its siblings, and 1.0 may have seen more of those on one path.
        let folded = former(|step| step.name);
        Some(shown.chars().zip(folded.chars()).take_while(|(a, b)| a == b).map(|(same, _)| same).collect())
    }
}
