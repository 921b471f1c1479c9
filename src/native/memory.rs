//! Splits RSS into parts that add up. Each part is measured, and only `other` is a remainder.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Allocator {
    Glibc,
    Jemalloc,
    #[default]
    Other,
}

/// Resident bytes, which sum to RSS.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Parts {
    pub ruby_objects: u64,
    pub ruby_free_slots: u64,
    pub native: u64,
    pub allocator_free: u64,
    pub jit: u64,
    pub stacks: u64,
    pub files: u64,
    pub other: u64,
}

/// Where a process's memory was at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub rss_bytes: u64,
    pub allocator: Allocator,
    pub parts: Parts,
    /// The names of the parts that could not be measured, and so are in `other`.
    pub unmeasured: Vec<String>,
    /// The allocator's bytes in use, resident or not, less the objects', the JIT's and heapscope's. Only its changes
    /// mean much.
    pub native_in_use: Option<i64>,
    /// What the objects say that they took from the allocator.
    pub object_buffers: u64,
    /// The objects on Ruby's pages, garbage included.
    pub object_count: u64,
    /// Those of them that C code implements.
    pub c_objects: u64,
    /// What the JIT has asked of the allocator, which is in `jit` and not in `native`. 0 where it does not tell.
    #[serde(skip_serializing_if = "is_zero")]
    pub jit_records: u64,
    /// A trial showed that all of `allocator_free` can be given back. Without one it includes the gaps.
    pub is_tried: bool,
    /// The part of `other` that is free, but lies on pages that are partly in use.
    pub gaps: u64,
    /// The part of `other` that is heapscope's own.
    pub own: u64,
    pub threads: u32,
    pub arena_max: Option<u32>,
    /// The allocator is a jemalloc before 5, which refuses the settings of later ones.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_old_jemalloc: bool,
}

fn is_zero(bytes: &u64) -> bool {
    *bytes == 0
}

/// What the allocator says of itself.
#[derive(Clone, Copy, Debug)]
pub enum AllocatorCounts {
    /// The bytes in use inside its arenas, and in blocks that have a mapping each.
    Glibc { in_arenas: u64, mapped: u64 },
    /// `resident` includes the other two, and is an upper bound. Before jemalloc 4, the metadata is in no count.
    Jemalloc { allocated: u64, metadata: u64, resident: u64, has_decay: bool },
}

/// Every object on Ruby's pages, garbage included.
#[derive(Clone, Copy, Debug, Default)]
pub struct ObjectBytes {
    pub count: u64,
    pub c_objects: u64,
    pub pages: u64,
    pub slots: u64,
    pub buffers: u64,
}

/// The resident bytes of the mappings that have a known use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Resident {
    pub files: u64,
    pub arenas: u64,
    pub stacks: u64,
    pub jit: u64,
}

/// All that was read from the system, the allocator and the VM. `None` is what could not be.
#[derive(Clone, Debug, Default)]
pub struct Measures {
    pub rss: u64,
    pub resident: Option<Resident>,
    pub allocator: Allocator,
    pub counts: Option<AllocatorCounts>,
    pub objects: Option<ObjectBytes>,
    /// What the allocator gave back in a copy of the process.
    pub returned: Option<u64>,
    /// What heapscope has from the allocator, and straight from the kernel.
    pub own_allocated: u64,
    pub own_mapped: u64,
    pub jit_records: u64,
    pub threads: u32,
    pub arena_max: Option<u32>,
}

impl Memory {
    /// Takes the answer of a trial that came later.
    pub fn limit_free_to(&mut self, returned: u64) {
        let gaps = self.parts.allocator_free.saturating_sub(returned);
        self.parts.allocator_free -= gaps;
        (self.parts.other, self.gaps, self.is_tried) = (self.parts.other + gaps, self.gaps + gaps, true);
    }

    /// `bytes` is what heapscope's earlier work added to RSS. The part that it no longer holds lies free in the
    /// allocator, and is heapscope's doing too.
    pub fn charge_own(&mut self, bytes: u64) {
        let freed = bytes.saturating_sub(self.own).min(self.parts.allocator_free);
        self.parts.allocator_free -= freed;
        (self.parts.other, self.own) = (self.parts.other + freed, self.own + freed);
    }

    /// The parts as they would be without heapscope.
    pub fn programs_parts(&self) -> Parts {
        Parts { other: self.parts.other.saturating_sub(self.own), ..self.parts }
    }

    /// Whether every figure is small enough to compute with, as those of a real process are. A file's may not be.
    pub fn is_sane(&self) -> bool {
        let Parts { ruby_objects, ruby_free_slots, native, allocator_free, jit, stacks, files, other } = self.parts;
        let parts = [ruby_objects, ruby_free_slots, native, allocator_free, jit, stacks, files, other];
        let in_use = self.native_in_use.unwrap_or(0).unsigned_abs();
        let rest =
            [self.rss_bytes, in_use, self.object_buffers, self.object_count, self.c_objects, self.gaps, self.own];
        parts.iter().chain(&rest).chain([&self.jit_records]).all(|&figure| figure < 1 << 48)
    }
}

/// Bytes that are handed out to parts. No part gets more than is left, so a page that is swapped out, or a block that
/// was never touched, cannot make the parts exceed RSS.
struct Pool(u64);

impl Pool {
    fn take(&mut self, bytes: u64) -> u64 {
        let taken = bytes.min(self.0);
        self.0 -= taken;
        taken
    }
}

impl AllocatorCounts {
    fn in_use(self) -> u64 {
        match self {
            Self::Glibc { in_arenas, mapped } => in_arenas + mapped,
            Self::Jemalloc { allocated, .. } => allocated,
        }
    }

    /// All that it has resident, and the part of that which is free.
    fn held_and_free(self, arenas: u64) -> (u64, u64) {
        match self {
            Self::Glibc { in_arenas, mapped } => (arenas + mapped, arenas.saturating_sub(in_arenas)),
            Self::Jemalloc { allocated, metadata, resident, .. } => {
                (resident, resident.saturating_sub(allocated + metadata))
            }
        }
    }
}

impl Measures {
    pub fn split(&self) -> Memory {
        let (resident, objects) = (self.resident.unwrap_or_default(), self.objects.unwrap_or_default());
        let mut rss = Pool(self.rss);
        let [files, jit, stacks] = [resident.files, resident.jit, resident.stacks].map(|bytes| rss.take(bytes));
        let mut pages = Pool(rss.take(objects.pages));
        let own_mapped = rss.take(self.own_mapped);
        let counts = self.counts.filter(|_| self.resident.is_some());
        let (held, free) = counts.map_or((objects.buffers, 0), |counts| counts.held_and_free(resident.arenas));
        let mut held = Pool(rss.take(held));
        let allocator_free = held.take(self.returned.unwrap_or(free));
        let gaps = held.take(free.saturating_sub(allocator_free));
        let ruby_objects = pages.take(objects.slots) + held.take(objects.buffers);
        let own = own_mapped + held.take(self.own_allocated);
        let jit = jit + held.take(self.jit_records);
        // Without the objects' buffers, the allocator's bytes in use cannot be divided.
        let native = self.objects.map_or(0, |_| held.take(u64::MAX));
        let (ruby_free_slots, other) = (pages.0, rss.0 + held.0 + gaps + own);
        let unexplained = |counts: AllocatorCounts| {
            counts.in_use() as i64 - (objects.buffers + self.own_allocated + self.jit_records) as i64
        };
        Memory {
            rss_bytes: self.rss,
            allocator: self.allocator,
            parts: Parts { ruby_objects, ruby_free_slots, native, allocator_free, jit, stacks, files, other },
            unmeasured: self.unmeasured(counts.is_some()),
            native_in_use: self.objects.and(self.counts).map(unexplained),
            object_buffers: objects.buffers,
            object_count: objects.count,
            c_objects: objects.c_objects,
            jit_records: self.jit_records,
            is_tried: self.returned.is_some(),
            gaps,
            own,
            threads: self.threads,
            arena_max: self.arena_max,
            is_old_jemalloc: matches!(self.counts, Some(AllocatorCounts::Jemalloc { has_decay: false, .. })),
        }
    }

    fn unmeasured(&self, has_counts: bool) -> Vec<String> {
        let (has_objects, has_maps) = (self.objects.is_some(), self.resident.is_some());
        let measured = [
            ("ruby_objects", has_objects),
            ("ruby_free_slots", has_objects),
            ("native", has_objects && has_counts),
            ("allocator_free", has_counts),
            ("jit", has_maps),
            ("stacks", has_maps),
            ("files", has_maps),
        ];
        measured.into_iter().filter(|(_, is_measured)| !is_measured).map(|(name, _)| name.into()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn sum(parts: Parts) -> u64 {
        let Parts { ruby_objects, ruby_free_slots, native, allocator_free, jit, stacks, files, other } = parts;
        ruby_objects + ruby_free_slots + native + allocator_free + jit + stacks + files + other
    }

    fn worker() -> Measures {
        Measures {
            rss: 1000,
            resident: Some(Resident { files: 50, arenas: 700, stacks: 10, jit: 20 }),
            counts: Some(AllocatorCounts::Glibc { in_arenas: 300, mapped: 40 }),
            objects: Some(ObjectBytes { count: 3, c_objects: 0, pages: 150, slots: 120, buffers: 200 }),
            own_allocated: 5,
            own_mapped: 15,
            ..Measures::default()
        }
    }

    #[test]
    fn each_part_has_its_own_measure() {
        let Memory { parts, native_in_use, own, .. } = worker().split();
        assert_eq!([parts.ruby_objects, parts.ruby_free_slots, parts.native], [320, 30, 135]);
        assert_eq!([parts.allocator_free, parts.jit, parts.stacks, parts.files, parts.other], [400, 20, 10, 50, 35]);
        assert_eq!((native_in_use, own), (Some(135), 20));
    }

    #[test]
    fn the_jits_records_are_the_jits_and_not_native() {
        let Memory { parts, native_in_use, .. } = Measures { jit_records: 35, ..worker() }.split();
        assert_eq!((parts.jit, parts.native, native_in_use), (55, 100, Some(100)));
    }

    #[test]
    fn a_trial_tells_what_can_be_given_back_from_the_gaps() {
        let memory = Measures { returned: Some(330), ..worker() }.split();
        assert_eq!([memory.parts.allocator_free, memory.gaps, memory.parts.other], [330, 70, 105]);
    }

    #[test]
    fn a_block_that_was_never_touched_is_in_use_but_not_resident() {
        let counts = Some(AllocatorCounts::Glibc { in_arenas: 300, mapped: 9040 });
        let memory = Measures { counts, ..worker() }.split();
        assert_eq!((memory.parts.native, memory.native_in_use), (150, Some(9135)));
    }

    #[test]
    fn what_cannot_be_measured_is_named_and_in_other() {
        let memory = Measures { counts: None, ..worker() }.split();
        assert_eq!(memory.unmeasured, ["native", "allocator_free"]);
        assert_eq!((memory.parts.ruby_objects, memory.parts.other, memory.native_in_use), (320, 570, None));
    }

    proptest! {
        #[test]
        fn the_parts_always_sum_to_rss(n in prop::array::uniform14(0..1000_u64), has in any::<[bool; 4]>()) {
            let measures = Measures {
                rss: n[0] * 4,
                resident: has[0].then_some(Resident { files: n[1], arenas: n[2], stacks: n[3], jit: n[4] }),
                counts: has[1].then_some(AllocatorCounts::Glibc { in_arenas: n[5], mapped: n[6] }),
                objects: has[2].then_some(ObjectBytes { count: 1, c_objects: 0, pages: n[7], slots: n[8], buffers: n[9] }),
                returned: has[3].then_some(n[10]),
                own_allocated: n[11],
                own_mapped: n[12],
                jit_records: n[13],
                ..Measures::default()
            };
            prop_assert_eq!(sum(measures.split().parts), measures.rss);
        }
    }
}
