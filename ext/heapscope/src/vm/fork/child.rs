//! The forked child's whole life. It calls no Ruby method, starts no thread, and ends with `_exit`.

use crate::vm::heap::{Caps, Pause, Prepared, walk, weigh};
use crate::vm::memory::Gauge;
use crate::vm::{Findings, Job};
use heapscope_core::format::saved;
use heapscope_core::native::Memory;
use heapscope_core::{Cancel, Error, Result};
use rb_sys::{Qnil, VALUE};
use std::ffi::{c_int, c_uint};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::os::fd::AsRawFd;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;
use std::{mem, ptr};

/// The first byte on the pipe says what follows: the answer, or the reason that there is none. An answer starts with a
/// line for the parent alone, which has the parts of RSS as JSON.
pub const ANSWER: u8 = b'H';
const REASON: u8 = b'R';

const FAILED: c_int = 1;

pub struct Task<'a> {
    pub pause: &'a Pause,
    pub prepared: &'a Prepared,
    pub gauge: Option<Gauge>,
    pub findings: &'a Findings,
    pub job: Job,
}

/// # Safety
/// Call it only in a new child, with all signals blocked.
pub unsafe fn run(task: Task, pipe: File, parent: u32, time_limit: Duration) -> ! {
    let mut status = FAILED;
    // Neither a panic nor the VM's NoMemoryError may unwind into this copy of the app.
    let _ = catch_unwind(AssertUnwindSafe(|| {
        // SAFETY: the caller's promise.
        unsafe {
            close_all_but(pipe.as_raw_fd());
            reset_signals();
            become_expendable(parent, time_limit);
        }
        mem::forget(magnus::rb_sys::protect(|| {
            if catch_unwind(AssertUnwindSafe(|| send(task, &pipe))).is_ok_and(|sent| sent) {
                status = 0;
            }
            Qnil as VALUE
        }));
    }));
    // SAFETY: it runs no exit handler and flushes nothing.
    unsafe { libc::_exit(status) }
}

fn send(Task { pause, prepared, gauge, findings, job }: Task, pipe: &File) -> bool {
    let reading = gauge.map(|gauge| gauge.with_allocator().after_giving_back());
    match job {
        Job::Heap => {
            let heap = walk(pause, prepared, Caps::default(), reading).and_then(|capture| findings.add_to(capture));
            send_answer(pipe, heap.map(|heap| (heap.origin().usage.memory.clone(), heap)), |heap, out| {
                saved::write(&heap, out, &Cancel::default()).is_ok()
            })
        }
        Job::Memory => {
            let memory = reading.map(|reading| weigh(pause, reading, 0, |_| false).map(|it| it.split())).transpose();
            send_answer(pipe, memory.map(|it| (None, it)), |memory, out| serde_json::to_writer(out, &memory).is_ok())
        }
    }
}

fn send_answer<T>(
    pipe: &File,
    answer: Result<(Option<Memory>, T)>,
    write: impl FnOnce(T, &mut BufWriter<&File>) -> bool,
) -> bool {
    let mut out = BufWriter::new(pipe);
    match answer {
        Ok((memory, answer)) => {
            let line = serde_json::to_string(&memory).unwrap_or_default();
            writeln!(out, "{}{line}", char::from(ANSWER)).is_ok() && write(answer, &mut out) && out.flush().is_ok()
        }
        Err(cause) => {
            send_reason(&mut out, &cause);
            false
        }
    }
}

fn send_reason(out: &mut impl Write, cause: &Error) {
    // If this fails too, the exit status still tells the parent.
    let _ = write!(out, "{}{cause}", char::from(REASON)).and_then(|()| out.flush());
}

/// A peer of the app's must see its connection end when the app closes it.
unsafe fn close_all_but(kept: c_int) {
    // SAFETY: nothing in the child uses another descriptor.
    unsafe {
        let close_range = |first: c_uint, last: c_uint| libc::syscall(libc::SYS_close_range, first, last, 0) == 0;
        if (kept == 0 || close_range(0, kept as c_uint - 1)) && close_range(kept as c_uint + 1, c_uint::MAX) {
            return;
        }
        // Linux before 5.9. The limit can be a billion, so the list is asked for first.
        let listed = std::fs::read_dir("/proc/self/fd")
            .map(|entries| entries.flatten().filter_map(|entry| entry.file_name().to_str()?.parse().ok()).max());
        let last = listed.ok().flatten().unwrap_or_else(|| libc::sysconf(libc::_SC_OPEN_MAX) as c_int);
        for descriptor in (0..=last).filter(|&descriptor| descriptor != kept) {
            libc::close(descriptor);
        }
    }
}

/// Ruby's handlers would swallow SIGTERM, and turn a fault into an exception.
unsafe fn reset_signals() {
    // SAFETY: the default action needs no handler, and a signal set is plain data.
    unsafe {
        for signal in 1..=libc::SIGRTMAX() {
            libc::signal(signal, libc::SIG_DFL);
        }
        let mut none = mem::zeroed();
        libc::sigemptyset(&mut none);
        libc::sigprocmask(libc::SIG_SETMASK, &none, ptr::null_mut());
    }
}

/// It dies with its parent, after its time, and first when memory runs out. It leaves no core, which would hold values.
unsafe fn become_expendable(parent: u32, time_limit: Duration) {
    // SAFETY: each call sets an attribute of this process, from constants.
    unsafe {
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
        if libc::getppid() as u32 != parent {
            libc::_exit(FAILED);
        }
        // The parent enforces the limit. This is for a parent that is stopped.
        libc::alarm(time_limit.as_secs() as c_uint + 2);
        libc::prctl(libc::PR_SET_NAME, c"heapscope".as_ptr());
        // Linux ignores a limit of 0 when cores go to a program, and takes 1 to mean none.
        libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 1, rlim_max: 1 });
    }
    // Without /proc the capture is still worth making.
    let _ = std::fs::write("/proc/self/oom_score_adj", "1000");
}
