//! What a patched import leads to. Any thread may be here, at any time.
//!
//! A library may keep the address of a hook, so the hooks work for as long as the process lives. When nothing is being
//! sampled, they only pass the call on.

use super::stack::Wait;
use super::swap::Probe::{self, FreeingNull, Returning, Storing};
use super::swap::Swap;
use super::thread::this_thread;
use super::watches::{self, Watches, has_blocked_waiting, is_on};
use super::{gate, tally_slots};
use crate::vm::process::memory::{jit_records, symbol};
use std::ffi::{CStr, c_int, c_void};
use std::mem::transmute;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst, fence};

type Block = *mut c_void;

/// Declares each hook with the function that it stands for. Its body calls that by the name `original`, and a C++
/// exception or a thread's cancellation may unwind through it from there.
macro_rules! hooks {
    ($($symbol:literal $(, $probe:expr;)? fn $name:ident($original:ident, $($argument:ident: $type:ty),*) -> $result:ty $body:block)*) => {
        $(mod $name {
            pub static ORIGINAL: super::AtomicUsize = super::AtomicUsize::new(0);
        })*
        $(unsafe extern "C-unwind" fn $name($($argument: $type),*) -> $result {
            // SAFETY: no import leads here until `find_originals` has stored the address, and this is its type.
            let function = unsafe { transmute::<usize, unsafe extern "C-unwind" fn($($type),*) -> $result>($name::ORIGINAL.load(Relaxed)) };
            // SAFETY: the arguments are the caller's own.
            let $original = || unsafe { function($($argument),*) };
            if is_on() $body else { $original() }
        })*
        fn all() -> Vec<(&'static CStr, &'static AtomicUsize, usize, Option<Probe>)> {
            vec![$(($symbol, &$name::ORIGINAL, $name as *const () as usize, None$(.or(Some($probe)))?)),*]
        }
    };
}

hooks! {
    c"malloc", Returning([1, 0]);
    fn malloc(original, size: usize) -> Block { allocate(original, size) }
    c"calloc", Returning([1, 1]);
    fn calloc(original, count: usize, size: usize) -> Block { allocate(original, count.saturating_mul(size)) }
    c"memalign", Returning([16, 16]);
    fn memalign(original, alignment: usize, size: usize) -> Block { allocate(original, size) }
    c"aligned_alloc", Returning([16, 16]);
    fn aligned_alloc(original, alignment: usize, size: usize) -> Block { allocate(original, size) }
    c"posix_memalign", Storing([16, 16]);
    fn posix_memalign(original, block: *mut Block, alignment: usize, size: usize) -> c_int {
        let (is_jits, status) = (is_jits(size, size), original());
        if status == 0 && !is_jits {
            // SAFETY: the call has just written it.
            allocated(unsafe { *block }, size, 0);
        }
        status
    }
    // A block is forgotten first, because another thread may get its address as soon as it is free.
    c"realloc", Returning([0, 1]);
    fn realloc(original, block: Block, size: usize) -> Block {
        let is_jits = is_jits(1, size);
        watches::forget(block as usize);
        if is_jits {
            return original();
        }
        // SAFETY: the caller's block is null, or live and from this allocator.
        let reused = if tally_slots::is_counting() { unsafe { libc::malloc_usable_size(block) } } else { 0 };
        allocated(original(), size, reused)
    }
    c"free", FreeingNull;
    fn free(original, block: Block) -> () {
        jit_records::take_change();
        watches::forget(block as usize);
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
        .try_for_each(|(name, original, ..)| symbol(name).map(|address| original.store(address, Relaxed)))?;
    fence(SeqCst);
    Some(())
}

pub fn swaps() -> Vec<Swap> {
    all()
        .into_iter()
        .map(|(name, original, hook, probe)| Swap { name, original: original.load(Relaxed), hook, probe })
        .collect()
}

/// Whether YJIT is calling, for between these many more bytes. Its blocks are no line's and no request's.
#[inline(always)]
fn is_jits(least: usize, most: usize) -> bool {
    (least.max(1)..=most).contains(&jit_records::take_change())
}

#[inline(always)]
fn allocate(original: impl FnOnce() -> Block, size: usize) -> Block {
    if is_jits(size, size) { original() } else { allocated(original(), size, 0) }
}

#[inline(always)]
fn allocated(block: Block, size: usize, reused: usize) -> Block {
    if !block.is_null() {
        watches::allocated(block as usize, size);
        watches::allocated_for_request(block as usize, size, reused);
    }
    block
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
        gate::pass(|seat| Watches::in_hook(seat, |watches| unsafe { watches.place_waiting(Wait::Return(thread)) }));
    }
    result
}
