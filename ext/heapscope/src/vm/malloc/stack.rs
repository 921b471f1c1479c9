//! Finds who called `malloc`: the library from the machine stack, and the moment at which Ruby's stack can be read.
//!
//! Ruby's pointers to a native thread's Thread outlive that Thread. So Ruby is asked nothing until the machine stack has
//! shown that Ruby code is running on it.

use super::loaded::{self, Library};
use super::thread::this_thread;
use super::unwind::{self, Visitor};
use crate::vm::base::gvl_state::{has_gvl, in_mutator};
use crate::vm::process::memory::jit_records;
use heapscope_core::native::{Caller, LibraryId, Trail};
use magnus::Ruby;
use rustc_hash::FxBuildHasher;
use std::ffi::{c_uint, c_void};
use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

/// A library that allocates through Ruby is at most this many frames away. One that is further up has only called Ruby
/// code, such as a block.
const MAX_RUBY_FRAMES: usize = 4;
/// Ruby code runs on at least this many of Ruby's frames. A native thread that is starting, ending or between two
/// Threads has fewer, and so has a process that is exiting.
const RUNNING_FRAMES: usize = 5;
/// The other frames that are kept, and those that are searched for Ruby's.
const KEPT_FRAMES: usize = 8;
const MAX_FRAMES: usize = 256;
/// A JIT that allocates for itself is fewer frames away than this.
const JIT_FRAMES: usize = 3;

/// These only allocate for their callers.
const GO_BETWEENS: [&str; 4] = ["libc", "libstdc++", "libc++", "libffi"];

unsafe extern "C" {
    #[cfg(ruby_gte_3_3)]
    fn rb_postponed_job_preregister(flags: c_uint, job: Job, data: *mut c_void) -> c_uint;
    #[cfg(ruby_gte_3_3)]
    fn rb_postponed_job_trigger(handle: c_uint);
    #[cfg(not(ruby_gte_3_3))]
    fn rb_postponed_job_register_one(flags: c_uint, job: Job, data: *mut c_void) -> std::ffi::c_int;
}

/// What Ruby calls at its next safe point, to read the lines that blocks wait for, and for a peak to look.
type Job = extern "C" fn(*mut c_void);

struct Known {
    own: Range<usize>,
    ruby: Range<usize>,
    jit: Range<usize>,
    #[cfg(ruby_gte_3_3)]
    job: c_uint,
    #[cfg(not(ruby_gte_3_3))]
    job: Job,
}

static KNOWN: OnceLock<Known> = OnceLock::new();

/// Who called `malloc`.
#[derive(Default)]
pub struct Stack {
    /// The frames of Ruby's that come before any other, and all of them.
    leading_ruby_frames: usize,
    ruby_frames: usize,
    /// The other frames, innermost first, up to the next one of Ruby's.
    others: [usize; KEPT_FRAMES],
    kept: usize,
    other_frames: usize,
    /// The outermost frame that was read, which is 0 at the stack's end. No unwinder gets past code from a JIT.
    last: usize,
    /// A hash of all the frames that were read.
    hash: u64,
    /// A signal handler called, so the thread may be anywhere.
    is_interrupted: bool,
    /// A JIT that keeps no count of its blocks called.
    pub is_jits: bool,
}

impl Stack {
    /// Whether code other than Ruby's own may have asked.
    pub fn has_library(&self) -> bool {
        self.kept > 0 && self.leading_ruby_frames <= MAX_RUBY_FRAMES
    }

    /// That of a block of this size.
    pub fn trail(&self, size: usize) -> Trail {
        FxBuildHasher.hash_one((self.hash, size.leading_zeros())) as Trail
    }
}

impl Visitor for Stack {
    fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    #[cfg(target_arch = "x86_64")]
    fn is_lasting(address: usize) -> bool {
        KNOWN.get().is_some_and(|known| known.own.contains(&address) || known.ruby.contains(&address))
    }

    #[inline]
    fn visit(&mut self, address: usize) -> bool {
        let Some(known) = KNOWN.get() else { return false };
        if known.own.contains(&address) {
            return true;
        }
        (self.last, self.hash) = (address, FxBuildHasher.hash_one((self.hash, address)));
        self.is_jits |= self.ruby_frames + self.other_frames < JIT_FRAMES && known.jit.contains(&address);
        if known.ruby.contains(&address) {
            self.ruby_frames += 1;
            self.leading_ruby_frames += usize::from(self.other_frames == 0);
        } else {
            if self.ruby_frames == self.leading_ruby_frames && self.kept < KEPT_FRAMES {
                self.others[self.kept] = address;
                self.kept += 1;
            }
            self.other_frames += 1;
        }
        let has_caller = self.other_frames > 0 || self.leading_ruby_frames > MAX_RUBY_FRAMES;
        !(has_caller && self.ruby_frames >= RUNNING_FRAMES) && self.other_frames < MAX_FRAMES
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
        let is_in_ruby = stack.ruby_frames > 0 || self.is_running_ruby(stack);
        let mut libraries = stack.others[..stack.kept].iter().filter_map(|&frame| self.library_at(frame));
        let library = libraries.clone().find(|id| !GO_BETWEENS.contains(&self.names[id.index()].as_str()));
        let library = library.or_else(|| libraries.next().filter(|_| !is_in_ruby));
        let reach = match self.reach(stack) {
            // Under a library's call, the VM's frames are whole.
            Reach::Job if library.is_some() && in_mutator() => Reach::Now,
            Reach::Return if library.is_none() => Reach::Never,
            reach => reach,
        };
        (Caller { library, through_ruby: stack.leading_ruby_frames > 0, ..Caller::default() }, reach)
    }

    /// `stack` is the calling thread's, now.
    pub fn reach(&self, stack: &Stack) -> Reach {
        // SAFETY: the stack has just shown that.
        if self.is_running_ruby(stack) { unsafe { Reach::here() } } else { Reach::Never }
    }

    /// The same for a caller of `free`, whose frames may be gone already. So it never reads them.
    pub fn reach_by_job(&self, stack: &Stack) -> Reach {
        if self.is_running_ruby(stack) && has_gvl() { Reach::Job } else { Reach::Never }
    }

    /// A stack that cannot be read to its end counts if it stops in a JIT's code, or in Ruby's own.
    fn is_running_ruby(&self, stack: &Stack) -> bool {
        let is_rubys =
            |frame| self.library_at(frame).is_none() || KNOWN.get().is_some_and(|it| it.ruby.contains(&frame));
        let is_cut_short = stack.last != 0 && stack.other_frames < MAX_FRAMES;
        !stack.is_interrupted && (stack.ruby_frames >= RUNNING_FRAMES || (is_cut_short && is_rubys(stack.last)))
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
    ///
    /// # Safety
    /// If the calling thread has ever been Ruby's, its Thread is alive.
    unsafe fn here() -> Self {
        let mut top = 0;
        // SAFETY: such a thread may ask whether it is Ruby's. The rest runs only with the GVL and outside the GC, and
        // with no buffer for lines Ruby reads no frame's position. A C method's entry has no path.
        unsafe {
            if in_mutator()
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
        Reach::Job => unsafe { ask_for_job() }.then(|| Wait::Job(this_thread())),
        Reach::Return => Some(Wait::Return(this_thread())),
        Reach::Now | Reach::Never => None,
    }
}

/// Does all that the hooks must not be the first to do.
pub fn prepare(_: &Ruby, job: Job) {
    KNOWN.get_or_init(|| {
        let libraries = loaded::libraries();
        let around = |function: *const ()| {
            libraries.iter().map(|it| it.code.clone()).find(|code| code.contains(&(function as usize)))
        };
        Known {
            own: around(prepare as _).unwrap_or_default(),
            ruby: around(rb_sys::rb_profile_frames as _).unwrap_or_default(),
            jit: jit_records::compiler().unwrap_or_default(),
            // SAFETY: the GVL is held, and the job takes no data.
            #[cfg(ruby_gte_3_3)]
            job: unsafe { rb_postponed_job_preregister(0, job, std::ptr::null_mut()) },
            #[cfg(not(ruby_gte_3_3))]
            job,
        }
    });
    unwind::by_system::<Stack>();
    read();
}

#[inline(always)]
pub fn read() -> Stack {
    unwind::walk()
}

/// Makes Ruby call the [`Job`] at its next safe point. False if Ruby has no room for the job.
///
/// # Safety
/// The calling thread holds the GVL. It may be anywhere in the VM, as a signal handler may.
#[cfg(ruby_gte_3_3)]
pub unsafe fn ask_for_job() -> bool {
    // SAFETY: the handle is one that Ruby gave.
    KNOWN.get().filter(|it| it.job != c_uint::MAX).map(|it| unsafe { rb_postponed_job_trigger(it.job) }).is_some()
}

/// # Safety
/// As above.
#[cfg(not(ruby_gte_3_3))]
pub unsafe fn ask_for_job() -> bool {
    // SAFETY: the caller's promise. The job takes no data.
    KNOWN.get().is_some_and(|it| unsafe { rb_postponed_job_register_one(0, it.job, std::ptr::null_mut()) } != 0)
}
