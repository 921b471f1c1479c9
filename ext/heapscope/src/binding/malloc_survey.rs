//! Decides when a live process samples `malloc`, and gives each capture the blocks that have lasted.

use crate::vm::{self, MallocSampler};
use heapscope_core::detect::Suspicion;
use heapscope_core::heap::Abbreviations;
use heapscope_core::native::{Asker, Memory, Survivors};
use magnus::Ruby;
use std::time::Instant;

/// The bytes between two samples. The smallest leak that captures can show gets 8 in a watch of minutes, and a
/// process that samples for days has the time for a wider gap.
const EAGER_GAP: usize = 512 << 10;
const PATIENT_GAP: usize = 1 << 20;

pub struct MallocSurvey {
    /// Without one, it samples from the first capture on.
    suspicion: Option<Suspicion>,
    /// The error is a clause for a report.
    period: Option<Result<Period, &'static str>>,
}

/// A time of sampling without a break.
struct Period {
    sampler: MallocSampler,
    started: Instant,
    unix_millis: u64,
    /// The sampler's mark at the last capture, and the milliseconds until then.
    mark: Option<(u64, u64)>,
}

impl MallocSurvey {
    pub fn new(is_eager: bool) -> Self {
        Self { suspicion: (!is_eager).then(Suspicion::default), period: None }
    }

    /// Call it at each capture. It calls no Ruby method.
    pub fn survivors(&mut self, abbreviations: &Abbreviations) -> Survivors {
        let Some(period) = &mut self.period else { return Survivors::Waiting };
        let survivors = period.as_mut().map_err(|reason| *reason).and_then(|it| it.survivors(abbreviations));
        survivors.unwrap_or_else(|reason| Survivors::Failed(reason.into()))
    }

    /// Call it after each capture, with that one's figures.
    pub fn step(&mut self, ruby: &Ruby, library_prefixes: &[String], memory: Option<Memory>) {
        let (is_wanted, gap) = match (&mut self.suspicion, memory) {
            (None, _) => (true, EAGER_GAP),
            (Some(suspicion), Some(memory)) => (suspicion.after(memory), PATIENT_GAP),
            (Some(_), None) => return,
        };
        match &self.period {
            _ if !is_wanted => self.period = None,
            Some(Ok(period)) => period.sampler.go_on(gap),
            Some(Err(_)) => {}
            None => self.period = Some(MallocSampler::start(ruby, library_prefixes.to_vec(), gap).map(Period::new)),
        }
    }
}

impl Period {
    fn new(sampler: MallocSampler) -> Self {
        Self { sampler, started: Instant::now(), unix_millis: (vm::unix_time() * 1000.0) as u64, mark: None }
    }

    fn survivors(&mut self, abbreviations: &Abbreviations) -> Result<Survivors, &'static str> {
        let now = (self.sampler.mark(), self.started.elapsed().as_millis() as u64);
        let Some((mark, millis)) = self.mark.replace(now) else { return Ok(Survivors::Waiting) };
        let shorten = |it: Asker| Asker { site: it.site.map(|site| abbreviations.shorten_site(site)), ..it };
        let bytes = self.sampler.survivors(mark)?.into_iter().map(|(asker, bytes)| (shorten(asker), bytes)).collect();
        Ok(Survivors::Counted { since: self.unix_millis, millis, bytes })
    }
}
