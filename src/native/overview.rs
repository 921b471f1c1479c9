//! The coarse parts of RSS, which need no walk of the heap and no trial.

use super::{Measures, ObjectBytes, Resident};
use serde::Serialize;

/// Resident bytes, which sum to RSS. A part that could not be measured is `None`, and its bytes are in `other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Overview {
    /// Ruby's pages, with their free slots.
    pub ruby_heap: Option<u64>,
    /// The objects' buffers and native code's memory, which only a walk tells apart.
    pub allocator_used: Option<u64>,
    /// With the gaps, which only a trial tells apart.
    pub allocator_free: Option<u64>,
    pub jit: Option<u64>,
    pub files: Option<u64>,
    /// With the stacks: the kernel may show a stack and Ruby's pages as one mapping.
    pub other: u64,
}

impl Measures {
    /// `ruby_heap` is the bytes of Ruby's pages, if the collector tells.
    pub fn overview(self, ruby_heap: Option<u64>) -> Overview {
        let resident = self.resident.map(|resident| Resident { stacks: 0, ..resident });
        let objects = Some(ObjectBytes { pages: ruby_heap.unwrap_or(0), ..ObjectBytes::default() });
        let parts = Self { resident, objects, ..self }.split().parts;
        let counts = resident.and(self.counts);
        Overview {
            ruby_heap: ruby_heap.and(Some(parts.ruby_free_slots)),
            allocator_used: counts.and(Some(parts.native)),
            allocator_free: counts.and(Some(parts.allocator_free)),
            jit: resident.and(Some(parts.jit)),
            files: resident.and(Some(parts.files)),
            other: parts.other,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::native::AllocatorCounts;
    use proptest::{option, prelude::*};

    fn parts(it: Overview) -> [Option<u64>; 6] {
        [it.ruby_heap, it.allocator_used, it.allocator_free, it.jit, it.files, Some(it.other)]
    }

    fn worker() -> Measures {
        Measures {
            rss: 1000,
            resident: Some(Resident { files: 50, arenas: 700, stacks: 10, jit: 20 }),
            counts: Some(AllocatorCounts::Glibc { in_arenas: 300, mapped: 40 }),
            ..Measures::default()
        }
    }

    #[test]
    fn each_part_has_its_own_measure() {
        assert_eq!(parts(worker().overview(Some(150))), [150, 340, 400, 20, 50, 40].map(Some));
    }

    #[test]
    fn what_cannot_be_measured_is_absent_and_in_other() {
        let overview = Measures { counts: None, ..worker() }.overview(None);
        assert_eq!(parts(overview), [None, None, None, Some(20), Some(50), Some(930)]);
    }

    proptest! {
        #[test]
        fn the_parts_sum_to_rss(
            rss in 0..4000_u64,
            resident in option::of([0..1000_u64, 0..1000, 0..1000, 0..1000]),
            counts in option::of([0..1000_u64, 0..1000]),
            ruby_heap in option::of(0..1000_u64),
            own_allocated in 0..100_u64,
        ) {
            let resident = resident.map(|[files, arenas, stacks, jit]| Resident { files, arenas, stacks, jit });
            let counts = counts.map(|[in_arenas, mapped]| AllocatorCounts::Glibc { in_arenas, mapped });
            let overview = Measures { rss, resident, counts, own_allocated, ..Measures::default() }.overview(ruby_heap);
            prop_assert_eq!(parts(overview).into_iter().flatten().sum::<u64>(), rss);
        }
    }
}
