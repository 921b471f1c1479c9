//! The memory and the stack that long work needs to fail with an error.
//!
//! Tables that grow with the heap are allocated fallibly, but Rust aborts if one of the small allocations between them
//! fails. So some address space is set aside, and never touched. The allocator gives it up piece by piece when the
//! system refuses, and the work then stops at its next check. When the work is over, the rest is given up too. Ruby then
//! has room for the result, and it needs that: it may exit or hang if it cannot make an object.

use super::errors::core_error;
use super::mapping;
use super::signals::without_signals;
use heapscope_core::{Error as CoreError, set_memory_scarce};
use magnus::{Error, Ruby};
use std::ffi::c_void;
use std::hint::black_box;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, AtomicUsize, Ordering::Relaxed};
use std::{io, ptr};

const PIECE_BYTES: usize = 2 << 20;
const PIECES: usize = 16;
/// A stack of 2 MB, and ample room beside it.
const THREAD_BYTES: usize = 8 << 20;

/// Ruby says that the stack is low 16 KB before its end, so a step of half that cannot overflow it.
const STACK_STEP: usize = 8 << 10;
const WORK_STACK: usize = 48 << 10;

static RESERVE: [AtomicPtr<c_void>; PIECES] = [const { AtomicPtr::new(ptr::null_mut()) }; PIECES];
/// How many [`Headroom`]s there are. It changes only with the GVL held.
static HOLDERS: AtomicUsize = AtomicUsize::new(0);

/// The reserve is kept for as long as there is one. It stays on the Ruby thread that made it.
#[must_use]
pub struct Headroom(PhantomData<*const ()>);

impl Drop for Headroom {
    fn drop(&mut self) {
        if HOLDERS.fetch_sub(1, Relaxed) == 1 {
            while give_up_piece() {}
            set_memory_scarce(false);
        }
    }
}

/// Call it before a walk or an analysis.
pub fn secure(ruby: &Ruby) -> Result<Headroom, Error> {
    if !has_stack(ruby) {
        return Err(Error::new(ruby.exception_sys_stack_error(), "stack level too deep"));
    }
    HOLDERS.fetch_add(1, Relaxed);
    let headroom = Headroom(PhantomData);
    if !RESERVE.iter().all(refill) {
        // Ruby needs a little memory to raise the error.
        while give_up_piece() {}
        return Err(core_error(ruby, CoreError::OutOfMemory));
    }
    set_memory_scarce(false);
    Ok(headroom)
}

/// Call it before making many Ruby objects. It fails unless Ruby has as much room as the reserve would take.
pub fn require_room(ruby: &Ruby) -> Result<(), Error> {
    if has_room(PIECE_BYTES * PIECES) { Ok(()) } else { Err(core_error(ruby, CoreError::OutOfMemory)) }
}

/// Runs `spawn` with every signal blocked, if there is room. A new thread's first allocations are glibc's own, and it
/// ends the process if one fails.
pub fn start_thread<T>(spawn: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    if has_room(THREAD_BYTES) { without_signals(spawn) } else { Err(io::ErrorKind::OutOfMemory.into()) }
}

fn has_room(bytes: usize) -> bool {
    // SAFETY: it is a mapping of this size that nothing else knows of.
    map(bytes).map(|block| unsafe { libc::munmap(block, bytes) }).is_some()
}

fn map(bytes: usize) -> Option<*mut c_void> {
    Some(mapping::map(bytes, false).cast::<c_void>()).filter(|block| !block.is_null())
}

/// Only a thread that holds the GVL fills a piece, so an empty one stays empty meanwhile.
fn refill(piece: &AtomicPtr<c_void>) -> bool {
    !piece.load(Relaxed).is_null() || map(PIECE_BYTES).inspect(|&block| piece.store(block, Relaxed)).is_some()
}

/// Repeats an allocation that failed, for as long as the reserve lasts. A block too large for it is a fallible one.
#[inline]
pub fn with_reserve(size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
    loop {
        let block = allocate();
        if !block.is_null() || size > PIECE_BYTES * PIECES / 2 || !give_up_piece() {
            return block;
        }
    }
}

#[cold]
fn give_up_piece() -> bool {
    let mut pieces = RESERVE.iter().map(|piece| piece.swap(ptr::null_mut(), Relaxed));
    let Some(block) = pieces.find(|block| !block.is_null()) else { return false };
    set_memory_scarce(true);
    // SAFETY: it is a mapping of this size that nothing uses, and the swap made this thread its only owner.
    unsafe { libc::munmap(block, PIECE_BYTES) };
    true
}

/// Ruby leaves an overflow by `longjmp`, which would keep the VM's lock taken, or the GC in the state of a walk.
///
/// # Safety
/// The calling thread holds the GVL.
#[inline]
pub unsafe fn is_stack_low() -> bool {
    // SAFETY: it compares the stack pointer with the running fiber's limit.
    unsafe { rb_sys::ruby_stack_check() != 0 }
}

/// Whether about 64 KB of the machine stack are left.
pub fn has_stack(_: &Ruby) -> bool {
    // SAFETY: a `Ruby` exists only with the GVL.
    unsafe { has_stack_for(WORK_STACK) }
}

/// Whether the machine stack can grow by `bytes` and not be low.
///
/// # Safety
/// The calling thread holds the GVL.
pub unsafe fn has_stack_for(bytes: usize) -> bool {
    #[inline(never)]
    fn descend(steps: usize) -> bool {
        let step = MaybeUninit::<[u8; STACK_STEP]>::uninit();
        // SAFETY: `has_stack_for` holds the GVL.
        let has_room = !unsafe { is_stack_low() } && (steps <= 1 || descend(steps - 1));
        black_box(&step);
        has_room
    }
    // SAFETY: the caller's promise.
    !unsafe { is_stack_low() } && descend(bytes.div_ceil(STACK_STEP))
}
