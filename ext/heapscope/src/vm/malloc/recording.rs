//! The process's one table of sampled blocks, and who asked for each.

use super::gate;
use super::imports::Library;
use super::stack::{self, Stack};
use crate::vm::frames::{FrameReader, SiteIds};
use crate::vm::headroom::is_stack_low;
use crate::vm::hook::{has_gvl, in_mutator};
use heapscope_core::heap::SiteId;
use heapscope_core::native::{Blocks, Caller, Checkpoints, LibraryId, Sampling};
use std::ops::Range;
use std::process;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard};

/// These only allocate for their callers.
const GO_BETWEENS: [&str; 5] = ["libc", "libstdc++", "libc++", "libffi", "libjemalloc"];
/// Later blocks get no line, so that the tables stay small.
const MAX_SITES: usize = 10_000;
const MAX_WAITING: usize = 1024;

static RECORDING: Mutex<Option<Recording>> = Mutex::new(None);
/// The process that is recording, or 0.
static OWNER: AtomicU32 = AtomicU32::new(0);
static HAS_BLOCKED_WAITING: AtomicBool = AtomicBool::new(false);

/// How many sampled blocks have each hash, so that most calls of `free` take no lock.
static FILTER: [AtomicU16; 1 << FILTER_BITS] = [const { AtomicU16::new(0) }; 1 << FILTER_BITS];
const FILTER_BITS: u32 = 15;
const _: () = assert!(Blocks::MAX <= u16::MAX as usize);

#[inline(always)]
fn filter(address: usize) -> &'static AtomicU16 {
    &FILTER[address.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - FILTER_BITS)]
}

#[inline(always)]
pub fn may_be_sampled(address: usize) -> bool {
    filter(address).load(Relaxed) != 0
}

/// Whether some block waits for a [`Wait::Return`].
#[inline(always)]
pub fn has_blocked_waiting() -> bool {
    HAS_BLOCKED_WAITING.load(Relaxed)
}

/// What a block's thread must reach before its line can be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Job(libc::pthread_t),
    /// From a call without the GVL. Before Ruby 3.3, asking for a job there can corrupt the queue (Ruby bug 19991).
    Return(libc::pthread_t),
}

#[derive(Default)]
pub struct Recording {
    pid: u32,
    pub blocks: Blocks,
    names: Vec<String>,
    /// The code of the loaded libraries, in order of address.
    code: Vec<(Range<usize>, LibraryId)>,
    frames: FrameReader,
    sites: SiteIds,
    /// `GC.count` when `frames` last forgot what it knew.
    gc_count: usize,
    /// The blocks that have no line yet.
    waiting: Vec<(usize, Wait)>,
}

impl Recording {
    /// False if one is on, or its lock was lost. One from before a fork is replaced.
    pub fn begin(library_prefixes: Vec<String>) -> bool {
        let pid = process::id();
        let Some(mut slot) = lock().filter(|slot| slot.as_ref().is_none_or(|it| it.pid != pid)) else { return false };
        clear_hints();
        *slot = Some(Self { pid, frames: FrameReader::new(library_prefixes), ..Self::default() });
        OWNER.store(pid, Relaxed);
        true
    }

    pub fn end() {
        OWNER.store(0, Relaxed);
        drop(lock().map(|mut slot| slot.take()));
        clear_hints();
    }

    pub fn is_on() -> bool {
        OWNER.load(Relaxed) == process::id()
    }

    /// `None` unless this process is recording. If the lock cannot be had, the recording is over.
    pub fn with<T>(work: impl FnOnce(&mut Self) -> T) -> Option<T> {
        let Some(mut slot) = Self::is_on().then(lock)? else {
            OWNER.store(0, Relaxed);
            return None;
        };
        slot.as_mut().map(work)
    }

    pub fn learn(&mut self, libraries: &[Library]) {
        self.code.clear();
        for Library { name, code } in libraries {
            let index = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
            self.names.extend((index == self.names.len()).then(|| name.clone()));
            self.code.push((code.clone(), LibraryId(index as u32)));
        }
        self.code.sort_unstable_by_key(|(code, _)| code.start);
    }

    pub fn sources(&self, checkpoints: &Checkpoints) -> Sampling {
        checkpoints.sources(&self.names, |site| self.frames.site(self.sites.positions[site.index()]))
    }

    pub fn remove(&mut self, address: usize) {
        if self.blocks.remove(address) {
            filter(address).fetch_sub(1, Relaxed);
        }
    }

    /// `stack` is the calling thread's, now.
    pub fn add(&mut self, address: usize, size: usize, mean_gap: usize, stack: &Stack) {
        let is_in_ruby = stack.reaches_ruby() || stack.last.is_some_and(|last| self.library_at(last).is_none());
        let mut libraries = stack.others().iter().filter_map(|&frame| self.library_at(frame));
        let library = libraries.clone().find(|id| !GO_BETWEENS.contains(&self.names[id.index()].as_str()));
        let library = library.or_else(|| libraries.next().filter(|_| !is_in_ruby));
        // The VM itself may allocate while its frames are not whole. Under a library's call, they are.
        let can_read = is_in_ruby && library.is_some() && in_mutator();
        // SAFETY: `in_mutator` has said that the GVL is held, and that the GC is not running.
        let site = can_read.then(|| unsafe { self.site() }).flatten();
        if self.blocks.insert(address, size, mean_gap, Caller { library, through_ruby: stack.ruby_frames > 0, site }) {
            filter(address).fetch_add(1, Relaxed);
            if is_in_ruby && !can_read {
                self.defer(address, library.is_some());
            }
        }
    }

    /// Ruby's code, or a JIT's, is on the calling thread's stack.
    fn defer(&mut self, address: usize, has_library: bool) {
        if self.waiting.len() >= MAX_WAITING {
            self.waiting.retain(|&(address, _)| self.blocks.contains(address));
        }
        if self.waiting.len() >= MAX_WAITING {
        } else if has_gvl() {
            // SAFETY: the GVL is held.
            self.waiting.extend(unsafe { stack::ask_for_line() }.then(|| (address, Wait::Job(this_thread()))));
        } else if has_library {
            self.waiting.push((address, Wait::Return(this_thread())));
            HAS_BLOCKED_WAITING.store(true, Relaxed);
        }
    }

    /// Gives this line to the blocks that wait for it. Ruby runs one job for all threads, so the others' lines are lost.
    ///
    /// # Safety
    /// As for [`Self::site`].
    pub unsafe fn place_waiting(&mut self, reached: Wait) {
        let is_awaited = self.waiting.iter().any(|&(_, wait)| wait == reached);
        // SAFETY: the caller's promise.
        let site = is_awaited.then(|| unsafe { self.site() }).flatten();
        self.waiting.retain(|&(address, wait)| {
            site.filter(|_| wait == reached).inspect(|&site| self.blocks.place(address, site));
            wait != reached && !matches!((wait, reached), (Wait::Job(_), Wait::Job(_)))
        });
        HAS_BLOCKED_WAITING.store(self.waiting.iter().any(|(_, wait)| matches!(wait, Wait::Return(_))), Relaxed);
    }

    fn library_at(&self, address: usize) -> Option<LibraryId> {
        let (code, id) = self.code.get(self.code.partition_point(|(code, _)| code.end <= address))?;
        code.contains(&address).then_some(*id)
    }

    /// # Safety
    /// The calling thread holds the GVL, and is outside the GC.
    unsafe fn site(&mut self) -> Option<SiteId> {
        // SAFETY: the caller's promise.
        unsafe {
            if is_stack_low() || self.sites.positions.len().max(self.frames.name_count()) >= MAX_SITES {
                return None;
            }
            // A GC may have put other code at an address that the reader knows.
            if std::mem::replace(&mut self.gc_count, rb_sys::rb_gc_count() as usize) != self.gc_count {
                self.frames.forget_all();
            }
            self.sites.of(self.frames.position().ok()??).ok()
        }
    }
}

fn lock() -> Option<MutexGuard<'static, Option<Recording>>> {
    gate::wait_for(|| RECORDING.try_lock().ok())
}

fn clear_hints() {
    FILTER.iter().for_each(|count| count.store(0, Relaxed));
    HAS_BLOCKED_WAITING.store(false, Relaxed);
}

pub fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
}
