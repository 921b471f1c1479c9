//! Long work without the GVL, which Ruby can interrupt.
//!
//! Ruby says only that *some* interrupt has come, and its meaning is known only once it is handled, with the GVL. So
//! the work first runs on the calling thread and stops at any interrupt. If that raises nothing (a trap handler that
//! returns, `Thread#wakeup`), the work runs once more on a native thread, while the calling thread sleeps and handles
//! interrupts as they come. It therefore runs at most twice, however many signals arrive.

use super::errors::{core_error, error};
use super::fiber_pin::{self, FiberPin};
use super::headroom::{self, start_thread};
use heapscope_core::{Cancel, Error as CoreError, Result as CoreResult};
use magnus::{Error, Ruby};
use std::ffi::{c_int, c_void};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread::JoinHandle;
use std::time::Duration;
use std::{io, mem, process, ptr, thread};

/// How often the sleeping Ruby thread looks whether the native one has finished.
const POLL: Duration = Duration::from_millis(2);

/// What the work returned, or its panic.
type Outcome<T> = thread::Result<CoreResult<T>>;

/// Runs `work` without the GVL. It must touch no Ruby object, and must be able to start again after it was cancelled.
///
/// An interrupt that raises or kills the thread comes back as the `Err`, which the caller must pass on to Ruby.
pub fn without_gvl<T, F>(ruby: &Ruby, mut work: F) -> Result<T, Error>
where
    T: Send,
    F: FnMut(&Cancel) -> CoreResult<T> + Send,
{
    ruby.thread_check_ints()?;
    let _headroom = headroom::secure(ruby)?;
    let mut attempt = run_here(&mut work);
    ruby.thread_check_ints()?;
    loop {
        match attempt {
            // Only the process's exit cancels the native thread, and an `at_exit` block may still want the answer.
            None | Some(Ok(Err(CoreError::Cancelled))) => attempt = Some(run_beside(ruby, &mut work)?),
            Some(outcome) => return conclude(ruby, outcome),
        }
    }
}

/// Like [`without_gvl`], for work that cannot start again, such as reading a pipe. It goes straight to a native
/// thread, and the calling thread runs `meanwhile` whenever it wakes. That may never return, so `work` borrows nothing.
pub fn once_without_gvl<T: Send + 'static>(
    ruby: &Ruby,
    work: impl FnOnce(&Cancel) -> CoreResult<T> + Send + 'static,
    meanwhile: impl Fn() -> Result<(), Error>,
) -> Result<T, Error> {
    let _headroom = headroom::secure(ruby)?;
    let cancel = Arc::new(Cancel::default());
    let its_cancel = cancel.clone();
    let worker = start_thread(|| native_thread().spawn(move || work(&its_cancel)));
    conclude(ruby, wait_for(ruby, worker, &cancel, meanwhile)?)
}

fn conclude<T>(ruby: &Ruby, outcome: Outcome<T>) -> Result<T, Error> {
    match outcome {
        Ok(result) => result.map_err(|cause| core_error(ruby, cause)),
        Err(panic) => {
            let text = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(error(ruby, "Error", format!("the analysis hit a bug in heapscope: {}", text.unwrap_or("a panic"))))
        }
    }
}

/// `None` if an interrupt was already pending, so that the work never began.
fn run_here<T>(work: &mut impl FnMut(&Cancel) -> CoreResult<T>) -> Option<Outcome<T>> {
    unsafe extern "C" fn run(job: *mut c_void) -> *mut c_void {
        // SAFETY: this is the `job` below, which outlives `rb_nogvl` and has no other user meanwhile.
        unsafe { (*job.cast::<&mut dyn FnMut()>())() };
        ptr::null_mut()
    }
    unsafe extern "C" fn unblock(cancel: *mut c_void) {
        // SAFETY: this is the `cancel` below, and Ruby calls this function only until `rb_nogvl` returns.
        unsafe { &*cancel.cast::<Cancel>() }.cancel();
    }

    let cancel = Cancel::default();
    let mut outcome = None;
    let mut job: &mut dyn FnMut() = &mut || outcome = Some(catch_unwind(AssertUnwindSafe(|| work(&cancel))));
    let flags = (rb_sys::RB_NOGVL_INTR_FAIL | rb_sys::RB_NOGVL_UBF_ASYNC_SAFE) as c_int;
    // SAFETY: with INTR_FAIL, Ruby handles no interrupt in this call, so it never jumps. `job` catches panics, and
    // `unblock` is one atomic store, which a signal handler may make.
    unsafe {
        rb_sys::rb_nogvl(Some(run), (&raw mut job).cast(), Some(unblock), (&raw const cancel).cast_mut().cast(), flags)
    };
    outcome
}

fn run_beside<T: Send>(
    ruby: &Ruby,
    work: &mut (impl FnMut(&Cancel) -> CoreResult<T> + Send),
) -> Result<Outcome<T>, Error> {
    let cancel = Arc::new(Cancel::default());
    let (pin, its_cancel) = (FiberPin::new(ruby, cancel.clone())?, cancel.clone());
    // SAFETY: the thread borrows from this fiber's stack. Every return from `wait_for` has joined it, except in a forked
    // child, where it does not exist. If there is no return, the pin keeps the stack.
    let worker = start_thread(|| unsafe {
        native_thread().spawn_unchecked(move || {
            let _pin = pin;
            work(&its_cancel)
        })
    });
    let outcome = wait_for(ruby, worker, &cancel, || Ok(()));
    fiber_pin::release(ruby);
    outcome
}

fn native_thread() -> thread::Builder {
    thread::Builder::new().name("heapscope".into())
}

/// Sleeps and handles interrupts. magnus turns Ruby's jumps into an `Err`, so none skips the join.
fn wait_for<T>(
    ruby: &Ruby,
    worker: io::Result<JoinHandle<CoreResult<T>>>,
    cancel: &Cancel,
    meanwhile: impl Fn() -> Result<(), Error>,
) -> Result<Outcome<T>, Error> {
    let parent = process::id();
    let worker = worker.map_err(|cause| {
        error(ruby, "AnalysisLimitError", format!("the analysis could not start a thread: {cause}"))
    })?;
    while !worker.is_finished() {
        let slept = ruby.thread_sleep(POLL).and_then(|()| meanwhile());
        if process::id() != parent {
            mem::forget(worker);
            slept?;
            return Err(error(ruby, "SnapshotError", "a signal handler forked; the analysis goes on in the parent"));
        }
        if let Err(interrupt) = slept {
            cancel.cancel();
            drop(worker.join());
            return Err(interrupt);
        }
    }
    Ok(worker.join())
}
