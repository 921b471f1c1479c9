//! Says at which site the running thread is, for every sampler of objects and of `malloc`.
//!
//! It remembers code by its address, and that holds only until a GC frees or moves code. Then it must forget all of it.
//! An owner that hears the GC's events calls `forget`. Any other calls `forget_after_gc` before each reading.
//! The addresses are never followed, so forgetting too late can only give a wrong name.

use super::frames::{FrameReader, Instruction, NameId, Position};
use heapscope_core::heap::{Site, SiteId};
use heapscope_core::{Result, TryPush, try_filled};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::hash::BuildHasher;

/// About as many instructions as allocate between two GCs.
const RECENT: usize = 8192;

/// A line's innermost frame, and the site of that alone.
type Nearest = (Position, SiteId);

#[derive(Default)]
pub struct SiteResolver {
    frames: FrameReader,
    /// Empty until `nearest` is first called.
    recent: Vec<Option<(Instruction, Nearest)>>,
    /// `GC.count` at the last `forget_after_gc`.
    gc_count: usize,
    /// By `SiteId`. A site keeps its id for good.
    positions: Vec<Position>,
    ids: FxHashMap<Position, SiteId>,
}

impl SiteResolver {
    /// Files under `library_prefixes` are not the app's own.
    pub fn new(library_prefixes: Vec<String>) -> Self {
        Self { frames: FrameReader::new(library_prefixes), ..Self::default() }
    }

    pub fn site(&self, id: SiteId) -> Site {
        self.frames.site(self.positions[id.index()])
    }

    /// Every site so far, indexed by `SiteId`.
    pub fn sites(&self) -> Vec<Site> {
        self.positions.iter().map(|&position| self.frames.site(position)).collect()
    }

    pub fn name(&self, id: NameId) -> String {
        self.frames.name(id)
    }

    pub fn name_count(&self) -> usize {
        self.frames.name_count()
    }

    /// Call it when a GC has finished marking, and when it has moved objects. Code that runs after that is not freed
    /// by the same GC.
    pub fn forget(&mut self) {
        self.frames.forget();
        self.recent.fill(None);
    }

    /// Forgets if a GC has begun since the last call.
    pub fn forget_after_gc(&mut self) {
        // SAFETY: this reads one counter of the VM.
        let count = unsafe { rb_sys::rb_gc_count() } as usize;
        if std::mem::replace(&mut self.gc_count, count) != count {
            self.forget();
        }
    }

    /// Where the thread is, without giving that an id. `None` if no Ruby code is on the stack.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    pub unsafe fn position(&mut self) -> Result<Option<Position>> {
        // SAFETY: the caller holds the GVL.
        unsafe { self.frames.position() }
    }

    /// The files that the thread is loading, innermost first.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    pub unsafe fn loading(&mut self) -> Result<Vec<NameId>> {
        // SAFETY: the caller holds the GVL.
        unsafe { self.frames.loading() }
    }

    /// The site that the thread is at. Once there are `limit` sites, a new one is `None`.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    pub unsafe fn running(&mut self, limit: usize) -> Result<Option<SiteId>> {
        // SAFETY: the caller holds the GVL.
        let Some(position) = unsafe { self.position() }? else { return Ok(None) };
        self.id(position, limit)
    }

    /// The innermost frame alone. An instruction that has run since the last GC needs no reading of the stack.
    ///
    /// # Safety
    /// The calling thread holds the GVL.
    #[inline]
    pub unsafe fn nearest(&mut self) -> Result<Option<Nearest>> {
        // SAFETY: the caller holds the GVL.
        let running = unsafe { Instruction::running() };
        match running.and_then(|it| self.recent.get(place(it))?.filter(|&(known, _)| known == it)) {
            Some((_, nearest)) => Ok(Some(nearest)),
            // SAFETY: as above.
            None => unsafe { self.read_nearest(running.filter(|_| Instruction::is_in_a_file())) },
        }
    }

    #[inline(never)]
    unsafe fn read_nearest(&mut self, running: Option<Instruction>) -> Result<Option<Nearest>> {
        // SAFETY: the caller holds the GVL.
        let Some(position) = unsafe { self.frames.innermost() }? else { return Ok(None) };
        let nearest = self.id(position, usize::MAX)?.map(|site| (position, site));
        if self.recent.is_empty() {
            self.recent = try_filled(None, RECENT)?;
        }
        running.into_iter().for_each(|it| self.recent[place(it)] = nearest.map(|nearest| (it, nearest)));
        Ok(nearest)
    }

    #[inline]
    fn id(&mut self, position: Position, limit: usize) -> Result<Option<SiteId>> {
        let known = self.ids.get(&position).copied();
        if known.is_some() || self.positions.len() >= limit {
            return Ok(known);
        }
        let site = SiteId(self.positions.len() as u32);
        self.ids.try_reserve(1)?;
        self.positions.try_push(position)?;
        self.ids.insert(position, site);
        Ok(Some(site))
    }
}

#[inline]
fn place(instruction: Instruction) -> usize {
    FxBuildHasher.hash_one(instruction) as usize % RECENT
}
