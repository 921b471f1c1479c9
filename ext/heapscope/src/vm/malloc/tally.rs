//! Counts the bytes that one traced request asks of `malloc`, and samples their lines.

use super::patch::{Handle, LOST, patch_for_good};
use super::tally_slots::{Claim, Slot, own_slot};
use super::thread::this_thread;
use super::watch::Purpose;
use super::watches::Watches;
use heapscope_core::heap::Site;
use magnus::Ruby;
use std::sync::atomic::Ordering::Relaxed;

const TOO_MANY: &str = "over 128 requests and threads of theirs were traced at once";

/// It counts nothing until it is resumed.
pub struct Tally {
    handle: Handle,
    slot: &'static Slot,
}

impl Tally {
    /// The error is a clause for a report.
    pub fn start(ruby: &Ruby, library_prefixes: Vec<String>, gap: usize) -> Result<Self, &'static str> {
        patch_for_good(ruby)?;
        Self::another(library_prefixes, gap)
    }

    /// For a further thread of a request that has one. The allocation hook may call it.
    pub fn another(library_prefixes: Vec<String>, gap: usize) -> Result<Self, &'static str> {
        let mut slot = Err(LOST);
        let id = Watches::begin(library_prefixes, gap, |id| {
            let claim = Claim::new(id, gap);
            slot = claim.as_ref().map(|claim| claim.slot).ok_or(TOO_MANY);
            claim.map(Purpose::Request)
        });
        Ok(Self { slot: slot?, handle: Handle(id.ok_or(LOST)?) })
    }

    /// Says whether the calling thread works for the request from now on.
    pub fn count_here(&self, is_counting: bool) {
        if self.slot.id.load(Relaxed) == self.handle.0 {
            self.slot.thread.store(if is_counting { this_thread() as usize } else { 0 }, Relaxed);
        }
    }

    /// Ends the count of whichever request the calling thread worked for. A native thread outlives Ruby's.
    pub fn count_none_here() {
        own_slot().into_iter().for_each(|slot| slot.thread.store(0, Relaxed));
    }

    pub fn bytes(&self) -> u64 {
        self.slot.bytes.load(Relaxed)
    }

    /// The bytes that each line has asked for since the last call, estimated from samples.
    pub fn take_lines(&self) -> Vec<(Option<Site>, u64)> {
        let take = || {
            self.handle.with(|watch| {
                let Purpose::Request(claim) = &mut watch.purpose else { return Vec::new() };
                let lines = std::mem::take(&mut claim.lines).into_iter();
                lines.map(|(site, bytes)| (site.map(|id| watch.site(id)), bytes)).collect()
            })
        };
        self.slot.has_lines.swap(false, Relaxed).then(take).flatten().unwrap_or_default()
    }

    /// What each line had when the request had most at once. `None` if the count has stopped.
    pub fn at_peak(&self) -> Option<Vec<(Option<Site>, u64)>> {
        self.handle.with(|watch| watch.at_peak())
    }
}
