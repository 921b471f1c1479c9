//! Follows one process through its part of a suite.

use super::survivors::{self, FedHolder, Leftovers};
use super::verdict::{Candidate, Kept, Observation};
use super::{Birth, ExampleId, Judgement, Roster, finding};
use crate::detect::{Program, Settings};
use crate::growth::{History, Profile};
use crate::heap::{Heap, PathOptions, PathTree, Site};
use crate::{Cancel, Result};
use rustc_hash::FxHashMap;

/// The examples before the first sample that follows the start. Each later one waits for twice as many.
const FIRST_SAMPLE: u32 = 8;
/// A sample costs about as much as allocating the heap's objects again, so it waits for this many times as many.
const ALLOCATIONS_PER_OBJECT: u64 = 16;
/// A heap of this many objects is sampled in a moment.
const SMALL_HEAP: u64 = 150_000;

#[derive(Default)]
pub struct Watch {
    pub roster: Roster,
    history: History,
    samples: Vec<Sample>,
}

#[derive(Clone, Copy)]
struct Sample {
    example: ExampleId,
    examples: u32,
    allocated: u64,
    objects: u64,
    bytes: u64,
}

impl Watch {
    /// The samples between the ends show which collections drop old entries. `allocated` is the process's count.
    pub fn is_due(&self, allocated: u64) -> bool {
        self.samples.last().is_none_or(|last| {
            let cost = last.objects.saturating_sub(SMALL_HEAP) * ALLOCATIONS_PER_OBJECT;
            self.roster.examples() >= FIRST_SAMPLE.max(last.examples * 2) && allocated >= last.allocated + cost
        })
    }

    pub fn sample(&mut self, heap: &Heap, allocated: u64, cancel: &Cancel) -> Result<PathTree> {
        let tree = PathTree::new(heap, &PathOptions::default(), cancel)?;
        // Nothing after the profile can be cancelled, so a rerun never adds it twice.
        self.history.push(&Profile::new(heap, &tree, cancel)?)?;
        let (example, examples) = (self.roster.now(), self.roster.examples());
        let (objects, bytes) = (heap.object_count() as u64, heap.total_bytes());
        self.samples.push(Sample { example, examples, allocated, objects, bytes });
        Ok(tree)
    }

    /// `heap` and `tree` are those of the last sample.
    pub fn leftovers(&self, heap: &Heap, tree: &PathTree, sites: &[Site], births: &[Birth]) -> Result<Leftovers> {
        let taken: Vec<_> = self.samples.iter().map(|sample| sample.example).collect();
        survivors::sort(&self.history, (heap, tree), (&self.roster, &taken), sites, births)
    }

    /// Reading a holder's code can take a second. So a process that `is_alone`, and thus knows each judgement, reads only
    /// that of a holder which may be a leak.
    pub fn observation(
        &self,
        found: Leftovers,
        is_alone: bool,
        settings: &Settings,
        program: &dyn Program,
    ) -> Observation {
        let ends =
            |figure: fn(&Sample) -> u64| [self.samples.first(), self.samples.last()].map(|it| it.map_or(0, figure));
        let file = |((name, examples), (objects, bytes)): (&(String, u32), _)| {
            (name.clone(), Kept { examples: *examples, objects, bytes })
        };
        // Those with one fingerprint are judged together.
        let mut namesakes = FxHashMap::<_, u32>::default();
        found.holders.iter().for_each(|fed| *namesakes.entry(&fed.holder.fingerprint).or_default() += 1);
        let is_cleared = |fed: &FedHolder| {
            matches!(fed.whole.judge(&fed.files), Judgement::Harmless | Judgement::Slowing)
                && namesakes[&fed.holder.fingerprint] == 1
        };
        let cleared: Vec<_> = found.holders.iter().map(|fed| is_alone && is_cleared(fed)).collect();
        let candidate = |(mut fed, is_cleared): (FedHolder, bool)| {
            if is_cleared {
                fed.holder.traits.places.clear();
            }
            let (holder, finding) = finding::judge(fed.holder, settings, program);
            Candidate::new(holder, finding, fed.whole, fed.files)
        };
        Observation {
            objects: ends(|sample| sample.objects),
            bytes: ends(|sample| sample.bytes),
            files: self.roster.files.iter().zip(found.files).map(file).collect(),
            framework: Kept { examples: self.roster.examples(), objects: found.framework.0, bytes: found.framework.1 },
            code_bytes: found.code.1,
            candidates: found.holders.into_iter().zip(cleared).map(candidate).collect(),
        }
    }
}
