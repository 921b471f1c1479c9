//! One user's sampled blocks, and the line that asked for each.

use super::calls::OpenCalls;
use super::filter::filter;
use super::peak_state::{PeakState, sweeping};
use super::stack::{self, Reach, Wait};
use super::tally_slots::Claim;
use crate::vm::alloc::site_resolver::SiteResolver;
use crate::vm::base::headroom::is_stack_low;
use heapscope_core::Stride;
use heapscope_core::heap::{Site, SiteId};
use heapscope_core::native::{Blocks, Caller, LoadId, Trails};
use std::sync::atomic::Ordering::Relaxed;

/// Later lines are not kept, so that the tables stay small.
const MAX_SITES: usize = 10_000;
/// A whole run also has the lines of an app's boot.
const MAX_RUN_SITES: usize = 100_000;
/// Blocks that no longer matter are dropped from those that wait for a line, each time that these double beyond this.
const FEW_WAITING: usize = 512;

pub enum Purpose {
    /// It alone needs each block's library.
    Hunt,
    Peak(Box<PeakState>),
    Request(Claim),
}

pub struct Watch {
    pub id: u64,
    pub purpose: Purpose,
    pub stride: Stride,
    pub blocks: Blocks,
    /// Only for a watch that is told of raises.
    pub calls: Option<OpenCalls>,
    /// Only for a watch that has checkpoints.
    pub trails: Option<Trails>,
    resolver: SiteResolver,
    waiting: Vec<Waiting>,
    /// How many were waiting after they were last thinned.
    waited: usize,
}

/// A block that has no line yet.
struct Waiting {
    block: Sampled,
    serial: u64,
    wait: Wait,
}

impl Watch {
    pub fn new(id: u64, purpose: Purpose, stride: Stride, library_prefixes: Vec<String>) -> Self {
        let (blocks, resolver) = (Blocks::default(), SiteResolver::new(library_prefixes));
        Self { id, purpose, stride, blocks, calls: None, trails: None, resolver, waiting: Vec::new(), waited: 0 }
    }

    pub fn sees_all_threads(&self) -> bool {
        !matches!(self.purpose, Purpose::Request(_))
    }

    pub fn has_blocked_waiting(&self) -> bool {
        self.waiting.iter().any(|it| matches!(it.wait, Wait::Return(_)))
    }

    pub fn site(&self, id: SiteId) -> Site {
        self.resolver.site(id)
    }

    pub fn loaded_file(&self, id: LoadId) -> Option<String> {
        let Purpose::Peak(state) = &self.purpose else { return None };
        Some(self.resolver.name(state.whole.as_ref()?.file(id)))
    }

    /// What each line had at the peak, largest first.
    pub fn at_peak(&self) -> Vec<(Option<Site>, u64)> {
        let callers = self.blocks.at_peak().into_iter();
        let mut sites: Vec<_> = callers.map(|(caller, bytes)| (caller.site.map(|id| self.site(id)), bytes)).collect();
        sites.sort_by_key(|&(_, bytes)| std::cmp::Reverse(bytes));
        sites
    }

    pub fn add(&mut self, block: Sampled, caller: Caller, reach: Reach) {
        if block.size > 0 {
            self.keep(block, caller, reach);
        }
    }

    /// It takes a block that stands for no bytes too.
    pub fn keep(&mut self, block: Sampled, caller: Caller, reach: Reach) {
        // SAFETY: this reach says that the calling thread may read its frames.
        let site = matches!(reach, Reach::Now).then(|| unsafe { self.read_site() }).flatten();
        if filter(block.address).load(Relaxed) != 0 {
            self.remove(block.address);
        }
        let Some(serial) = self.blocks.insert(block.address, block.size as u64, Caller { site, ..caller }) else {
            return self.purpose.credit(site, block);
        };
        filter(block.address).fetch_add(1, Relaxed);
        self.changed();
        // SAFETY: there is a site only if the calling thread may read its frames.
        let load = site.and_then(|_| unsafe { self.read_load() });
        load.and_then(|_| self.blocks.get_mut(block.address)).into_iter().for_each(|block| block.load = load);
        if let Some(calls) = self.calls.as_mut().filter(|_| site.is_some()) {
            // SAFETY: a site was read, so this thread holds the GVL and its frames are whole.
            unsafe { calls.add(&mut self.blocks, block.address).map(|()| stack::ask_for_job()) };
        }
        match stack::wait_for_line(reach).filter(|_| self.waiting.try_reserve(1).is_ok()) {
            Some(wait) => self.waiting.push(Waiting { block, serial, wait }),
            None => self.purpose.credit(site, block),
        }
        if self.waiting.len() > 2 * self.waited.max(FEW_WAITING) {
            self.waiting.retain(|it| {
                let matters = self.blocks.find(it.block.address, it.serial).is_some();
                if !matters {
                    self.purpose.credit(None, it.block);
                }
                matters
            });
            self.waited = self.waiting.len();
        }
    }

    /// Says that a peak's block is the slot of an object of this class.
    pub fn mark_slot(&mut self, address: usize, class: String) -> Option<()> {
        let Purpose::Peak(state) = &mut self.purpose else { return None };
        self.blocks.get_mut(address).map(|block| block.class = Some(state.class_id(class)))
    }

    pub fn remove(&mut self, address: usize) {
        let Some(block) = self.blocks.get_mut(address) else { return };
        block.swept = sweeping();
        self.trails.iter_mut().for_each(|trails| trails.note_free(block.caller));
        self.blocks.remove(address);
        filter(address).fetch_sub(1, Relaxed);
        self.changed();
    }

    /// Ruby runs one job for all threads, so when one reaches it, the others' lines are lost.
    ///
    /// # Safety
    /// As for [`Self::read_site`].
    pub unsafe fn place_waiting(&mut self, reached: Wait) {
        let is_awaited = self.waiting.iter().any(|it| it.wait == reached);
        // SAFETY: the caller's promise.
        let site = is_awaited.then(|| unsafe { self.read_site() }).flatten();
        // SAFETY: the same.
        let load = site.and_then(|_| unsafe { self.read_load() });
        self.waiting.retain(|&Waiting { block, serial, wait }| {
            let is_over = wait == reached || matches!((wait, reached), (Wait::Job(_), Wait::Job(_)));
            if is_over {
                let (site, load) = if wait == reached { (site, load) } else { (None, None) };
                self.blocks
                    .find(block.address, serial)
                    .into_iter()
                    .for_each(|it| (it.caller.site, it.load) = (site, load));
                self.purpose.credit(site, block);
            }
            !is_over
        });
    }

    pub fn changed(&mut self) {
        match &mut self.purpose {
            Purpose::Hunt => {}
            Purpose::Peak(state) => {
                state.changed(&self.blocks);
                self.stride.gap = state.gap(self.blocks.peak());
            }
            Purpose::Request(claim) => self.stride.gap = claim.widen(self.stride.gap),
        }
    }

    /// # Safety
    /// The calling thread holds the GVL, and is outside the GC.
    unsafe fn read_site(&mut self) -> Option<SiteId> {
        let is_whole_run = matches!(&self.purpose, Purpose::Peak(state) if state.whole.is_some());
        let limit = if is_whole_run { MAX_RUN_SITES } else { MAX_SITES };
        // SAFETY: the caller's promise.
        unsafe {
            if is_stack_low() || self.resolver.name_count() >= limit {
                return None;
            }
            self.resolver.forget_after_gc();
            self.resolver.running(limit).ok()?
        }
    }

    /// # Safety
    /// [`Self::read_site`] has just given a site.
    unsafe fn read_load(&mut self) -> Option<LoadId> {
        let Purpose::Peak(state) = &mut self.purpose else { return None };
        let whole = state.whole.as_mut()?;
        // SAFETY: the caller's promise.
        whole.load_of(&unsafe { self.resolver.loading() }.ok()?, self.blocks.peak())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        self.blocks.addresses().for_each(|address| _ = filter(address).fetch_sub(1, Relaxed));
    }
}

impl Purpose {
    /// The block's line is known now, or never will be.
    fn credit(&mut self, site: Option<SiteId>, block: Sampled) {
        if let Self::Request(claim) = self {
            claim.credit(site, block.new as u64);
        }
    }
}

/// A block, or the bytes that it stands for.
#[derive(Clone, Copy)]
pub struct Sampled {
    pub address: usize,
    pub size: usize,
    /// The part that was not in use already, before a `realloc`.
    pub new: usize,
}
