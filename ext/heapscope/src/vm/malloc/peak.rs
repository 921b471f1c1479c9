//! Follows the memory that is allocated from now on, in `malloc`'s blocks and in Ruby's slots.

use super::gate;
use super::patch::{Handle, LOST};
use super::stack::Reach;
use super::watch::{Purpose, Sampled};
use super::watches::{Watches, forget, is_due, is_on};
use crate::vm::alloc::hook::{Event, Hook, Hooked, Listener};
use crate::vm::heap::slot_size;
use heapscope_core::native::{Curve, Peak};
use magnus::{Error, Ruby};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::time::Instant;

pub struct PeakSampler {
    slots: Hooked<Hook<Slots>>,
    handle: Handle,
}

struct Slots {
    id: u64,
    countdown: AtomicUsize,
}

impl PeakSampler {
    /// The inner error is a clause that says why `malloc` cannot be sampled.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>) -> Result<Result<Self, &'static str>, Error> {
        let purpose = || Purpose::Peak { started: Instant::now(), curve: Curve::default() };
        let handle = match Handle::start(ruby, library_prefixes, Peak::gap(0), purpose) {
            Ok(handle) => handle,
            Err(reason) => return Ok(Err(reason)),
        };
        let slots = Slots { id: handle.0, countdown: AtomicUsize::new(Peak::gap(0) / 2) };
        Ok(Ok(Self { slots: Hook::install(ruby, Arc::new(slots))?, handle }))
    }

    pub fn finish(self) -> Result<Peak, &'static str> {
        let slots_lost =
            self.slots.as_ref().map_or_else(|hazard| Some(&**hazard), |hook| hook.lost()).map(String::from);
        let peak = self.handle.with(|watch| {
            watch.changed();
            let Purpose::Peak { started, curve } = &watch.purpose else { return None };
            let (bytes, seconds) = (watch.blocks.peak(), started.elapsed().as_secs_f64());
            Some(Peak { bytes, seconds, sites: watch.at_peak(), curve: curve.points().into(), slots_lost })
        });
        peak.flatten().ok_or(LOST)
    }
}

impl Slots {
    #[cold]
    #[inline(never)]
    fn sample(&self, block: Sampled) {
        gate::pass(|seat| Watches::in_hook(seat, |all| all.add_to(self.id, &self.countdown, block, Reach::Now))?);
    }
}

impl Listener for Slots {
    const WATCHES_GC: bool = true;

    #[inline(always)]
    fn on(&self, event: Event) {
        match event {
            Event::Allocated(object) if is_on() => {
                // SAFETY: the object is in the hook.
                let size = unsafe { slot_size(object) };
                if is_due(&self.countdown, size) {
                    self.sample(Sampled { address: object as usize, size, new: size });
                }
            }
            Event::Freed(object) => forget(object as usize),
            _ => {}
        }
    }
}
