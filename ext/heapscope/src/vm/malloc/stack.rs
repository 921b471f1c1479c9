//! Finds who called `malloc`: the library from the machine stack, and the moment at which Ruby's stack can be read.

use super::gate;
use super::imports::{self, Library};
use super::watches::Watches;
use crate::vm::hook::{has_gvl, in_mutator};
use heapscope_core::native::{Caller, LibraryId};
use magnus::Ruby;
use std::ffi::{c_int, c_uint, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

/// A library that allocates through Ruby is at most this many frames away. One that is further up has only called Ruby
/// code, such as a block.
const MAX_RUBY_FRAMES: usize = 4;
/// The frames that are kept, and those that are searched for one of Ruby's.
const KEPT_FRAMES: usize = 8;
const MAX_FRAMES: usize = 64;

/// These only allocate for their callers.
const GO_BETWEENS: [&str; 5] = ["libc", "libstdc++", "libc++", "libffi", "libjemalloc"];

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
/// The threads that are asking for their stack's bounds, which allocates. Before Ruby 3.3, a native thread that is
/// being reused does that while Ruby still takes it for the dead Thread, and says that it holds the GVL.
pub static STARTING: AtomicUsize = AtomicUsize::new(0);

/// Who called `malloc`.
#[derive(Default)]
pub struct Stack {
    /// The frames of Ruby's that come before any other.
    ruby_frames: usize,
    others: [usize; KEPT_FRAMES],
    other_count: usize,
    /// The last of the other frames, unless one of Ruby's follows. No unwinder gets past code from a JIT.
    last: Option<usize>,
}

impl Stack {
    /// The addresses of the frames that follow Ruby's, innermost first.
    fn others(&self) -> &[usize] {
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
    fn reaches_ruby(&self) -> bool {
        self.ruby_frames > 0 || (self.other_count > 0 && self.last.is_none())
    }
}

/// The code of the loaded libraries.
#[derive(Default)]
pub struct Code {
    pub names: Vec<String>,
    /// In order of address.
    ranges: Vec<(Range<usize>, LibraryId)>,
}

impl Code {
    pub fn learn(&mut self, libraries: &[Library]) {
        self.ranges.clear();
        for Library { name, code } in libraries {
            let index = self.names.iter().position(|known| known == name).unwrap_or(self.names.len());
            self.names.extend((index == self.names.len()).then(|| name.clone()));
            self.ranges.push((code.clone(), LibraryId(index as u32)));
        }
        self.ranges.sort_unstable_by_key(|(code, _)| code.start);
    }

    /// `stack` is the calling thread's, now.
    pub fn caller(&self, stack: &Stack) -> (Caller, Reach) {
        let is_in_ruby = stack.reaches_ruby() || stack.last.is_some_and(|last| self.library_at(last).is_none());
        let mut libraries = stack.others().iter().filter_map(|&frame| self.library_at(frame));
        let library = libraries.clone().find(|id| !GO_BETWEENS.contains(&self.names[id.index()].as_str()));
        let library = library.or_else(|| libraries.next().filter(|_| !is_in_ruby));
        let reach = match if is_in_ruby { Reach::here() } else { Reach::Never } {
            // Under a library's call, the VM's frames are whole.
            Reach::Job if library.is_some() && in_mutator() => Reach::Now,
            Reach::Return if library.is_none() => Reach::Never,
            reach => reach,
        };
        (Caller { library, through_ruby: stack.ruby_frames > 0, site: None }, reach)
    }

    fn library_at(&self, address: usize) -> Option<LibraryId> {
        let (code, id) = self.ranges.get(self.ranges.partition_point(|(code, _)| code.end <= address))?;
        code.contains(&address).then_some(*id)
    }
}

/// When the calling thread's Ruby frames can be read. It holds only on that thread, until Ruby next runs.
#[derive(Clone, Copy)]
pub enum Reach {
    /// It holds the GVL, is outside the GC, and its frames are whole.
    Now,
    /// It holds the GVL.
    Job,
    Return,
    Never,
}

/// What a block's thread must reach before its line can be read.
#[derive(Clone, Copy, PartialEq)]
pub enum Wait {
    Job(libc::pthread_t),
    /// From a call without the GVL. Before Ruby 3.3, asking for a job there can corrupt the queue (Ruby bug 19991).
    Return(libc::pthread_t),
}

impl Reach {
    /// The VM itself may allocate while its frames are not whole. In a method that is written in C, they are.
    pub fn here() -> Self {
        let mut top = 0;
        // SAFETY: any thread may ask whether it is Ruby's. The rest runs only with the GVL and outside the GC, and
        // with no buffer for lines Ruby reads no frame's position. A C method's entry has no path.
        unsafe {
            if STARTING.load(SeqCst) > 0 {
                Self::Never
            } else if in_mutator()
                && rb_sys::rb_profile_frames(0, 1, &raw mut top, std::ptr::null_mut()) == 1
                && rb_sys::rb_profile_frame_path(top) == rb_sys::Qnil as rb_sys::VALUE
            {
                Self::Now
            } else if has_gvl() {
                Self::Job
            } else if rb_sys::ruby_native_thread_p() != 0 {
                Self::Return
            } else {
                Self::Never
            }
        }
    }
}

/// Arranges for the line to be read later, where that is needed and possible.
pub fn wait_for_line(reach: Reach) -> Option<Wait> {
    match reach {
        // SAFETY: this reach says that the GVL is held.
        Reach::Job => unsafe { ask_for_line() }.then(|| Wait::Job(this_thread())),
        Reach::Return => Some(Wait::Return(this_thread())),
        Reach::Now | Reach::Never => None,
    }
}

#[inline(always)]
pub fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no precondition.
    unsafe { libc::pthread_self() }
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

/// Makes Ruby call [`Watches::place_waiting`] at its next safe point. False if Ruby has no room for the job.
///
/// # Safety
/// The calling thread holds the GVL. It may be anywhere in the VM, as a signal handler may.
#[cfg(ruby_gte_3_3)]
unsafe fn ask_for_line() -> bool {
    // SAFETY: the handle is one that Ruby gave.
    KNOWN.get().filter(|it| it.job != c_uint::MAX).map(|it| unsafe { rb_postponed_job_trigger(it.job) }).is_some()
}

/// # Safety
/// As above.
#[cfg(not(ruby_gte_3_3))]
unsafe fn ask_for_line() -> bool {
    // SAFETY: the caller's promise. The job takes no data.
    unsafe { rb_postponed_job_register_one(0, read_lines, std::ptr::null_mut()) != 0 }
}

extern "C" fn read_lines(_: *mut c_void) {
    // SAFETY: Ruby runs a postponed job with the GVL, and outside the GC.
    gate::pass(|| Watches::with(|watches| unsafe { watches.place_waiting(Wait::Job(this_thread())) }));
}
