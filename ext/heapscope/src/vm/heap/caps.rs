//! The limits that a user may put on reading the heap. There are none by default.

use heapscope_core::{Error, Result};
use std::time::{Duration, Instant};

/// Reading the clock costs about as much as reading an object.
const OBJECTS_PER_CLOCK_CHECK: usize = 256;

#[derive(Clone, Copy, Default)]
pub struct Caps {
    pub objects: Option<usize>,
    pub edges: Option<usize>,
    pub depth: Option<usize>,
    pub pause: Option<Duration>,
}

impl Caps {
    /// `None` if there is nothing to check.
    pub(super) fn start(self) -> Option<Meter> {
        let any = self.objects.or(self.edges).or(self.depth).is_some() || self.pause.is_some();
        any.then(|| Meter { caps: self, started: Instant::now(), objects: 0, depth: 0, level_end: 0 })
    }
}

pub(super) struct Meter {
    caps: Caps,
    started: Instant,
    objects: usize,
    depth: usize,
    level_end: usize,
}

impl Meter {
    /// Call it before each object. The error names the setting.
    pub fn admit(&mut self) -> Result<()> {
        let late = |pause| self.objects % OBJECTS_PER_CLOCK_CHECK == 0 && self.started.elapsed() >= pause;
        if self.caps.pause.is_some_and(late) {
            return Err(Error::Capped("max_pause_ms"));
        }
        self.objects += 1;
        within(self.objects, self.caps.objects, "max_objects")
    }

    /// The same for a breadth-first walk, which has so far found `queued` objects and `edges` references.
    pub fn admit_node(&mut self, queued: usize, edges: usize) -> Result<()> {
        if self.objects == self.level_end {
            within(self.depth, self.caps.depth, "max_graph_depth")?;
            (self.depth, self.level_end) = (self.depth + 1, queued);
        }
        within(edges, self.caps.edges, "max_edges")?;
        self.admit()
    }
}

fn within(count: usize, cap: Option<usize>, setting: &'static str) -> Result<()> {
    if cap.is_some_and(|cap| count > cap) { Err(Error::Capped(setting)) } else { Ok(()) }
}
