//! Reads the top of the machine stack from inside `malloc`, and asks Ruby for a moment to read its own.

use super::recording::{Recording, Wait, this_thread};
use super::{gate, imports};
use magnus::Ruby;
use std::ffi::{c_int, c_uint, c_void};
use std::ops::Range;
use std::sync::OnceLock;

/// A library that allocates through Ruby is at most this many frames away. One that is further up has only called Ruby
/// code, such as a block.
const MAX_RUBY_FRAMES: usize = 4;
/// The frames that are kept, and those that are searched for one of Ruby's.
const KEPT_FRAMES: usize = 8;
const MAX_FRAMES: usize = 64;

const GO_ON: c_int = 0;
const STOP: c_int = 4;

unsafe extern "C" {
    fn _Unwind_Backtrace(visit: unsafe extern "C" fn(*mut c_void, *mut c_void) -> c_int, data: *mut c_void) -> c_int;
    fn _Unwind_GetIP(context: *mut c_void) -> usize;
    #[cfg(ruby_gte_3_3)]
    fn rb_postponed_job_preregister(flags: c_uint, job: extern "C" fn(*mut c_void), data: *mut c_void) -> c_uint;
    #[cfg(ruby_gte_3_3)]
    fn rb_postponed_job_trigger(handle: c_uint);
    #[cfg(not(ruby_gte_3_3))]
    fn rb_postponed_job_register_one(flags: c_uint, job: extern "C" fn(*mut c_void), data: *mut c_void) -> c_int;
}

struct Known {
    own: Range<usize>,
    ruby: Range<usize>,
    #[cfg(ruby_gte_3_3)]
    job: c_uint,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

/// Who called `malloc`.
#[derive(Default)]
pub struct Stack {
    /// The frames of Ruby's that come before any other.
    pub ruby_frames: usize,
    others: [usize; KEPT_FRAMES],
    other_count: usize,
    /// The last of the other frames, unless one of Ruby's follows. No unwinder gets past code from a JIT.
    pub last: Option<usize>,
}

impl Stack {
    /// The addresses of the frames that follow Ruby's, innermost first.
    pub fn others(&self) -> &[usize] {
        &self.others[..self.other_count.min(KEPT_FRAMES)]
    }

    /// Gives whether it wants more.
    fn push(&mut self, address: usize, known: &Known) -> bool {
        if known.ruby.contains(&address) {
            (self.ruby_frames, self.last) = (self.ruby_frames + usize::from(self.other_count == 0), None);
            return self.other_count == 0 && self.ruby_frames <= MAX_RUBY_FRAMES;
        } else if address != 0 && !known.own.contains(&address) {
            self.others.get_mut(self.other_count).into_iter().for_each(|frame| *frame = address);
            (self.other_count, self.last) = (self.other_count + 1, Some(address));
        }
        self.other_count < MAX_FRAMES
    }

    /// Whether it has a frame of Ruby's own.
    pub fn reaches_ruby(&self) -> bool {
        self.ruby_frames > 0 || (self.other_count > 0 && self.last.is_none())
    }
}

/// Does all that the hooks must not be the first to do.
pub fn prepare(_: &Ruby) {
    KNOWN.get_or_init(|| {
        let libraries = imports::libraries();
        let around = |function: *const ()| {
            libraries.iter().map(|it| it.code.clone()).find(|code| code.contains(&(function as usize)))
        };
        Known {
            own: around(prepare as _).unwrap_or_default(),
            ruby: around(rb_sys::rb_profile_frames as _).unwrap_or_default(),
            // SAFETY: the GVL is held, and the job takes no data.
            #[cfg(ruby_gte_3_3)]
            job: unsafe { rb_postponed_job_preregister(0, read_lines, std::ptr::null_mut()) },
        }
    });
    read();
}

pub fn read() -> Stack {
    unsafe extern "C" fn visit(context: *mut c_void, stack: *mut c_void) -> c_int {
        // SAFETY: the context is the unwinder's, and `stack` is the one below.
        let (address, stack) = unsafe { (_Unwind_GetIP(context), &mut *stack.cast::<Stack>()) };
        if KNOWN.get().is_some_and(|known| stack.push(address, known)) { GO_ON } else { STOP }
    }
    let mut stack = Stack::default();
    // SAFETY: `stack` outlives the call, and `visit` cannot panic.
    unsafe { _Unwind_Backtrace(visit, (&raw mut stack).cast()) };
    stack
}

/// Makes Ruby call [`Recording::place_waiting`] at its next safe point. False if Ruby has no room for the job.
///
/// # Safety
/// The calling thread holds the GVL. It may be anywhere in the VM, as a signal handler may.
#[cfg(ruby_gte_3_3)]
pub unsafe fn ask_for_line() -> bool {
    // SAFETY: the handle is one that Ruby gave.
    KNOWN.get().filter(|it| it.job != c_uint::MAX).map(|it| unsafe { rb_postponed_job_trigger(it.job) }).is_some()
}

/// # Safety
/// As above.
#[cfg(not(ruby_gte_3_3))]
pub unsafe fn ask_for_line() -> bool {
    // SAFETY: the caller's promise. The job takes no data.
    unsafe { rb_postponed_job_register_one(0, read_lines, std::ptr::null_mut()) != 0 }
}

extern "C" fn read_lines(_: *mut c_void) {
    // SAFETY: Ruby runs a postponed job with the GVL, and outside the GC.
    gate::pass(|| Recording::with(|recording| unsafe { recording.place_waiting(Wait::Job(this_thread())) }));
}
