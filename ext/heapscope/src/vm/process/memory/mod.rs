//! Measures where the process's memory is. See `docs/vm.md`.

mod allocator;
pub mod jit_records;
mod resources;
#[cfg_attr(not(target_os = "linux"), path = "no_trial.rs")]
mod trial;

pub use allocator::kind as allocator_kind;
pub use resources::resources;
pub use trial::Trial;
#[cfg(target_os = "linux")]
pub use {
    allocator::{sort_free_blocks, symbol},
    trial::give_back,
};

use super::pages;
use heapscope_core::native::{Measures, ObjectBytes, Overview, Regions, Resident};
use magnus::Ruby;
use std::ops::Range;

/// The figures that a forked child cannot read for its parent.
#[derive(Clone)]
pub struct Gauge {
    measures: Measures,
    files: u64,
    ruby_pages: u64,
}

/// Those, and the allocator's and the mappings' figures. Only the objects' are missing.
pub struct Reading {
    gauge: Gauge,
    stacks: Vec<Range<usize>>,
}

/// It reads no object, and leaves the allocator as it is. `page_bytes` is the size of Ruby's pages.
pub fn overview(ruby: &Ruby, page_bytes: Option<u64>) -> Option<Overview> {
    let Gauge { measures, ruby_pages, .. } = Gauge::read(ruby)?.with_counts(|| ()).gauge;
    Some(measures.overview(page_bytes.map(|bytes| bytes * ruby_pages).filter(|&bytes| bytes > 0)))
}

impl Gauge {
    /// `None` where the system does not tell RSS. It makes no Ruby object, and lets no other thread run.
    pub fn read(ruby: &Ruby) -> Option<Self> {
        let arena_max = std::env::var("MALLOC_ARENA_MAX").ok().and_then(|text| text.parse().ok());
        let (rss, files) = pages::resident().or_else(|| Some((super::os::rss_bytes()?, 0)))?;
        let measures =
            Measures { rss, allocator: allocator::kind(), threads: pages::threads(), arena_max, ..Measures::default() };
        // A third-party collector does not say.
        let ruby_pages = ruby.gc_stat("heap_allocated_pages").unwrap_or(0) as u64;
        Some(Self { measures, files, ruby_pages })
    }

    /// Call it before the heap is read, which takes memory.
    pub fn with_allocator(self) -> Reading {
        self.with_counts(allocator::settle_thread_cache)
    }

    fn with_counts(mut self, prepare: impl FnOnce()) -> Reading {
        let maps = std::fs::read("/proc/self/maps").ok();
        let regions = maps.map(|maps| Regions::parse(&String::from_utf8_lossy(&maps)));
        self.measures.resident = regions.as_ref().and_then(|regions| {
            let [arenas, stacks, jit] =
                [&regions.arenas, &regions.stacks, &regions.jit].map(|it| pages::resident_in(it));
            Some(Resident { files: self.files, arenas: arenas?, stacks: stacks?, jit: jit? })
        });
        prepare();
        self.measures.counts = allocator::counts();
        self.measures.jit_records = jit_records::bytes().unwrap_or(0) as u64;
        (self.measures.own_allocated, self.measures.own_mapped) =
            crate::vm::base::allocator::own_bytes(allocator::header_bytes());
        Reading { gauge: self, stacks: regions.unwrap_or_default().stacks }
    }
}

impl Reading {
    /// `pages` are the addresses of the slots on each of Ruby's pages that is in use.
    pub(in crate::vm) fn with_objects(
        mut self,
        objects: ObjectBytes,
        pages: impl Iterator<Item = Range<usize>>,
    ) -> Measures {
        let (mut page_bytes, mut in_stacks) = (0, 0);
        for page in pages {
            page_bytes = page.len().next_power_of_two().max(page_bytes);
            // The kernel may show a stack and the pages above it as one mapping.
            let above = self.stacks.partition_point(|stack| stack.end <= page.start);
            in_stacks += u64::from(self.stacks.get(above).is_some_and(|stack| stack.contains(&page.start)));
        }
        let measures = &mut self.gauge.measures;
        if let Some(resident) = &mut measures.resident {
            resident.stacks = resident.stacks.saturating_sub(in_stacks * page_bytes as u64);
        }
        measures.objects = Some(ObjectBytes { pages: self.gauge.ruby_pages * page_bytes as u64, ..objects });
        self.gauge.measures
    }

    /// For a process whose heap cannot be read.
    pub fn without_objects(self) -> Measures {
        self.gauge.measures
    }
}
