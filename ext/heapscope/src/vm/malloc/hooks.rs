//! What a patched import leads to. Any thread may be here, at any time.
//!
//! A library may keep the address of a hook, so the hooks work for as long as the process lives. When nothing is being
//! sampled, they only pass the call on.

use super::imports::Swap;
use super::recording::{Recording, Wait, has_blocked_waiting, may_be_sampled, this_thread};
use super::{gate, stack};
use crate::vm::memory::symbol;
use heapscope_core::native::Blocks;
use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst, fence};

type Block = *mut c_void;

const NEVER: usize = usize::MAX;

/// The bytes until the next sample. Threads may overwrite each other's updates, which only delays a sample.
static COUNTDOWN: AtomicUsize = AtomicUsize::new(NEVER);
static MEAN_GAP: AtomicUsize = AtomicUsize::new(NEVER);
static DRAWS: AtomicU64 = AtomicU64::new(0);

/// Declares each hook with the function that it stands for. Its body calls that by the name `original`.
macro_rules! hooks {
    ($($symbol:literal fn $name:ident($original:ident, $($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(mod $name {
            pub static ORIGINAL: super::AtomicUsize = super::AtomicUsize::new(0);
        })*
        $(unsafe extern "C" fn $name($($argument: $type),*) -> $result {
            // SAFETY: no import leads here until `find_originals` has stored the address, and this is its type.
            let function = unsafe { transmute::<usize, unsafe extern "C" fn($($type),*) -> $result>($name::ORIGINAL.load(Relaxed)) };
            // SAFETY: the arguments are the caller's own.
            let $original = || unsafe { function($($argument),*) };
            $body
        })*
        fn all() -> Vec<(&'static CStr, &'static AtomicUsize, usize)> {
            vec![$(($symbol, &$name::ORIGINAL, $name as *const () as usize)),*]
        }
    };
}

hooks! {
    c"malloc" fn malloc(original, size: usize) -> Block { allocated(original(), size) }
    c"calloc" fn calloc(original, count: usize, size: usize) -> Block { allocated(original(), count.saturating_mul(size)) }
    c"memalign" fn memalign(original, alignment: usize, size: usize) -> Block { allocated(original(), size) }
    c"aligned_alloc" fn aligned_alloc(original, alignment: usize, size: usize) -> Block { allocated(original(), size) }
    c"posix_memalign" fn posix_memalign(original, block: *mut Block, alignment: usize, size: usize) -> c_int {
        let status = original();
        if status == 0 {
            // SAFETY: the call has just written it.
            allocated(unsafe { *block }, size);
        }
        status
    }
    // A block is forgotten first, because another thread may get its address as soon as it is free.
    c"realloc" fn realloc(original, block: Block, size: usize) -> Block {
        forget(block);
        allocated(original(), size)
    }
    c"free" fn free(original, block: Block) -> () {
        forget(block);
        original()
    }
    c"rb_thread_call_without_gvl" fn call_without_gvl(original, work: Block, data: Block, stop: Block, stop_data: Block) -> Block {
        without_gvl(original)
    }
    c"rb_thread_call_without_gvl2" fn call_without_gvl2(original, work: Block, data: Block, stop: Block, stop_data: Block) -> Block {
        without_gvl(original)
    }
    c"rb_nogvl" fn nogvl(original, work: Block, data: Block, stop: Block, stop_data: Block, flags: c_int) -> Block {
        without_gvl(original)
    }
}

pub fn find_originals() -> Option<()> {
    all()
        .into_iter()
        .try_for_each(|(name, original, _)| symbol(name).map(|address| original.store(address, Relaxed)))?;
    fence(SeqCst);
    Some(())
}

pub fn swaps() -> Vec<Swap> {
    all().into_iter().map(|(_, original, hook)| Swap { original: original.load(Relaxed), hook }).collect()
}

/// `None` stops the sampling.
pub fn sample_every(mean_gap: Option<usize>) {
    MEAN_GAP.store(mean_gap.unwrap_or(NEVER), Relaxed);
    rewind();
}

/// Gives the mean gap, if the sampling is on.
fn rewind() -> Option<usize> {
    let mean_gap = Some(MEAN_GAP.load(Relaxed)).filter(|&gap| gap != NEVER);
    COUNTDOWN.store(mean_gap.map_or(NEVER, |gap| Blocks::gap(gap, DRAWS.fetch_add(1, Relaxed))), Relaxed);
    mean_gap
}

#[inline(always)]
fn allocated(block: Block, size: usize) -> Block {
    // If a sample has this address, its `free` went past the import tables.
    forget(block);
    match COUNTDOWN.load(Relaxed).checked_sub(size) {
        _ if block.is_null() => {}
        Some(left) => COUNTDOWN.store(left, Relaxed),
        None => sample(block as usize, size),
    }
    block
}

#[inline(always)]
fn forget(block: Block) {
    #[cold]
    #[inline(never)]
    fn remove(address: usize) {
        gate::pass(|| Recording::with(|recording| recording.remove(address)));
    }
    if !block.is_null() && may_be_sampled(block as usize) {
        remove(block as usize);
    }
}

#[cold]
#[inline(never)]
fn sample(address: usize, size: usize) {
    gate::pass(|| {
        let (mean_gap, stack) = (rewind().filter(|_| Recording::is_on())?, stack::read());
        Recording::with(|recording| recording.add(address, size, mean_gap, &stack))
    });
}

/// The blocks that were sampled during a call without the GVL get the line of that call. Ruby may leave it by a jump,
/// so this frame holds nothing to drop.
#[inline(always)]
fn without_gvl(original: impl FnOnce() -> Block) -> Block {
    // With M:N threads, the call may return on another native thread.
    let thread = this_thread();
    let result = original();
    if has_blocked_waiting() {
        // SAFETY: Ruby has taken the GVL again for the extension that called.
        gate::pass(|| Recording::with(|recording| unsafe { recording.place_waiting(Wait::Return(thread)) }));
    }
    result
}
