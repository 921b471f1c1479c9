//! Decides when a run samples `malloc`, and how densely.

use crate::vm::MallocSampler;
use heapscope_core::detect::suspected_rate;
use heapscope_core::native::{Checkpoints, Memory, Sampling};
use magnus::Ruby;

/// The gap between samples is chosen to give the leak about this many, within these bounds.
const LEAK_SAMPLES: f64 = 64.0;
const MIN_GAP: f64 = 1024.0;
const MAX_GAP: f64 = 524_288.0;

pub struct MallocWatch {
    library_prefixes: Vec<String>,
    /// The number of cycles, if it is fixed.
    cycles: Option<usize>,
    stage: Stage,
}

enum Stage {
    Waiting,
    Sampling { sampler: MallocSampler, checkpoints: Checkpoints, rate: f64 },
    Over(Sampling),
}

impl MallocWatch {
    pub fn new(library_prefixes: Vec<String>, cycles: Option<usize>) -> Self {
        Self { library_prefixes, cycles, stage: Stage::Waiting }
    }

    /// Call it after each sample, with the figures of all so far.
    pub fn step(&mut self, ruby: &Ruby, memory: &[Memory], cycle: usize) {
        let (left, suspected) =
            (self.cycles.map_or(cycle, |all| all.saturating_sub(cycle)), suspected_rate(memory, cycle));
        let gap = |rate: f64| (rate * left.max(cycle) as f64 / LEAK_SAMPLES).clamp(MIN_GAP, MAX_GAP) as usize;
        match (&mut self.stage, suspected) {
            (Stage::Waiting, Some(rate)) if left > 0 => {
                self.stage = match MallocSampler::start(ruby, self.library_prefixes.clone(), gap(rate)) {
                    Ok(sampler) => {
                        Stage::Sampling { sampler: sampler.for_run(ruby), checkpoints: Checkpoints::since(cycle), rate }
                    }
                    Err(reason) => Stage::Over(Sampling::Failed(reason.into())),
                }
            }
            (Stage::Sampling { sampler, checkpoints, rate }, _) => {
                *rate = suspected.unwrap_or(*rate);
                checkpoints.push(cycle, sampler.checkpoint());
                sampler.go_on(gap(*rate));
            }
            _ => {}
        }
    }

    pub fn sampling(&self) -> Sampling {
        match &self.stage {
            Stage::Waiting => Sampling::TooLate,
            Stage::Sampling { sampler, checkpoints, .. } => sampler.sources(checkpoints),
            Stage::Over(sampling) => sampling.clone(),
        }
    }

    /// Puts back all that was patched.
    pub fn stop(&mut self) {
        self.stage = Stage::Over(self.sampling());
    }
}
