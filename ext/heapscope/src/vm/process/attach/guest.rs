//! What runs in the process once the stub has loaded the extension there.

use super::Outcome;
use super::layout::{MAILBOX, Mailbox, PAYLOAD, TEXT_BYTES};
use magnus::value::{Opaque, ReprValue};
use magnus::{Error, Module, RArray, RClass, RString, Ruby, Value};
use rb_sys::{Qnil, VALUE};
use std::ffi::c_void;
use std::io;
use std::os::fd::{IntoRawFd, RawFd};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed, Ordering::Release};
use std::{process, ptr, slice};

/// The Ruby class `Guest`, or why the sources did not load.
static GUEST: OnceLock<Outcome<Opaque<Value>>> = OnceLock::new();
/// The process that began to load them.
static LOADING_IN: AtomicU32 = AtomicU32::new(0);
/// How many visits have not ended.
static OPEN: AtomicUsize = AtomicUsize::new(0);

type Init = fn(&Ruby) -> Result<(), Error>;

/// Starts a visit, and tells the command of its socket or of its failure. `init` defines the extension's classes.
///
/// # Safety
/// This is the body of a Ruby thread, and `mailbox` is the one that the stub has.
pub unsafe fn arrive(mailbox: *mut c_void, init: Init) -> VALUE {
    let mailbox = mailbox.cast::<Mailbox>();
    // SAFETY: the caller's promise. The mailbox is never unmapped, and each of these words is aligned.
    unsafe {
        let ruby = Ruby::get_unchecked();
        if AtomicU64::from_ptr(&raw mut (*mailbox).is_wanted).swap(0, Relaxed) == 0 {
            return Qnil as VALUE;
        }
        let visit = || guest_class(&ruby, || take_sources(mailbox), init)?.map(|it| open(&ruby, it)).transpose();
        match catch_unwind(AssertUnwindSafe(visit)).unwrap_or_else(|_| Err("it hit a bug in heapscope".into())) {
            Ok(Some(offer)) => AtomicU64::from_ptr(&raw mut (*mailbox).offer).store(offer, Release),
            Ok(None) => {}
            Err(cause) => {
                let mut text = [0; TEXT_BYTES];
                text.iter_mut().zip(cause.bytes().take(TEXT_BYTES - 1)).for_each(|(place, byte)| *place = byte);
                (&raw mut (*mailbox).failure).write_volatile(text);
            }
        }
    }
    Qnil as VALUE
}

/// Gives the payload's pages back to the system.
///
/// # Safety
/// As for [`arrive`], and it is called once.
unsafe fn take_sources(mailbox: *mut Mailbox) -> Vec<u8> {
    // SAFETY: the caller's promise. The payload starts a page, and nothing reads it once the extension is loaded.
    unsafe {
        let payload = mailbox.cast::<u8>().add(PAYLOAD - MAILBOX);
        let (binary, sources) = ((*mailbox).binary_bytes as usize, (*mailbox).source_bytes as usize);
        let copy = slice::from_raw_parts(payload.add(binary), sources).to_vec();
        libc::madvise(payload.cast(), binary + sources, libc::MADV_DONTNEED);
        copy
    }
}

/// `None` while another thread loads the sources. That one then makes the offer.
fn guest_class(ruby: &Ruby, sources: impl FnOnce() -> Vec<u8>, init: Init) -> Outcome<Option<Value>> {
    if !is_main_ractor(ruby).map_err(|error| describe(&error))? {
        return Err("a second Ractor is running, and the heap cannot be read beside one".into());
    }
    if LOADING_IN.compare_exchange(0, process::id(), Relaxed, Relaxed).is_ok() {
        let loaded = load(ruby, &sources(), init).unwrap_or_else(|error| Err(describe(&error)));
        GUEST.get_or_init(|| loaded);
    }
    match GUEST.get() {
        Some(loaded) => loaded.clone().map(|class| Some(ruby.get_inner(class))),
        None if LOADING_IN.load(Relaxed) == process::id() => Ok(None),
        None => Err("it was forked while heapscope was loading in its parent. Try another worker".into()),
    }
}

/// Any Ractor may have run the job.
fn is_main_ractor(ruby: &Ruby) -> Result<bool, Error> {
    let class: RClass = ruby.class_object().const_get("Ractor")?;
    let (current, main): (Value, Value) = (class.funcall("current", ())?, class.funcall("main", ())?);
    current.equal(main)
}

/// The sources are paths and texts in turn, with a zero byte between them. The first text loads the others, and
/// gives the class or a reason.
fn load(ruby: &Ruby, sources: &[u8], init: Init) -> Result<Outcome<Opaque<Value>>, Error> {
    let parts: RArray =
        ruby.ary_from_iter(sources.split(|&byte| byte == 0).map(|it| ruby.enc_str_new(it, ruby.utf8_encoding())));
    let (path, text): (Value, Value) = (parts.shift()?, parts.shift()?);
    let compiler: RClass = ruby.class_object().const_get::<_, RClass>("RubyVM")?.const_get("InstructionSequence")?;
    let loader: Value = compiler.funcall::<_, _, Value>("compile", (text, path, path))?.funcall("eval", ())?;
    let class: Value = loader.funcall("call", (parts, ruby.proc_from_fn(move |ruby, _, _| init(ruby))))?;
    if let Some(reason) = RString::from_value(class) {
        return reason.to_string().map(Err);
    }
    ruby.gc_register_mark_object(class);
    // SAFETY: the handler is never unloaded, and calls only what a signal handler may.
    unsafe { libc::pthread_atfork(None, None, Some(after_fork)) };
    Ok(Ok(class.into()))
}

/// Gives the offer. The class owns both ends from then on.
fn open(ruby: &Ruby, class: Value) -> Outcome<u64> {
    let no_socket = |cause: io::Error| format!("it cannot make a socket: {cause}");
    let (ours, theirs) = UnixStream::pair().map_err(no_socket)?;
    let inode = nix::sys::stat::fstat(&theirs).map_err(|cause| no_socket(cause.into()))?.st_ino;
    let [ours, theirs] = [ours, theirs].map(IntoRawFd::into_raw_fd);
    OPEN.fetch_add(1, Relaxed);
    let ended = ruby.proc_from_fn(|_, _, _| OPEN.fetch_sub(1, Relaxed));
    let _: Value = class.funcall("open", (ours, theirs, ended)).map_err(|error| describe(&error))?;
    Ok(inode << 32 | theirs as u64)
}

/// An error's message may have the app's data.
fn describe(error: &Error) -> String {
    let name = error.value().and_then(|it| it.class().funcall::<_, _, String>("name", ()).ok());
    format!("heapscope could not start there: {}", name.as_deref().unwrap_or("its thread was killed"))
}

/// A child that the app forks during a visit has its hooks and its socket, and not the thread that would end them.
unsafe extern "C" fn after_fork() {
    unsafe extern "C" fn job(_: *mut c_void) {
        // SAFETY: Ruby calls a job with the GVL. If no thread can be started, the GC ends the hooks later.
        drop(magnus::rb_sys::protect(|| unsafe { rb_sys::rb_thread_create(Some(clean_up), ptr::null_mut()) }));
    }
    unsafe extern "C" fn clean_up(_: *mut c_void) -> VALUE {
        // SAFETY: this is the body of a Ruby thread.
        let ruby = unsafe { Ruby::get_unchecked() };
        if let Some(Ok(class)) = GUEST.get() {
            // It logs its own errors, so only a kill is left, and this thread ends anyway.
            drop(ruby.get_inner(*class).funcall::<_, _, Value>("after_fork", ()));
        }
        Qnil as VALUE
    }
    if OPEN.load(Relaxed) > 0 {
        #[allow(deprecated)] // Its successor may not be called here.
        // SAFETY: any thread may call it at any time while the VM lives. A visit is open only while its thread does,
        // and Ruby kills that before it frees the VM.
        unsafe {
            rb_sys::rb_postponed_job_register_one(0, Some(job), ptr::null_mut())
        };
    }
}

/// Sends a short line without waiting, and without `SIGPIPE`. The caller holds the GVL, and `socket` is an open IO's.
pub fn send_line(socket: RawFd, line: &[u8]) -> io::Result<()> {
    // SAFETY: the pointer and the length are the slice's.
    let sent = unsafe { libc::send(socket, line.as_ptr().cast(), line.len(), libc::MSG_DONTWAIT | libc::MSG_NOSIGNAL) };
    if sent < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Ends the connection for every process that has inherited it.
pub fn end_conversation(socket: RawFd) {
    // SAFETY: it takes only numbers.
    unsafe { libc::shutdown(socket, libc::SHUT_RDWR) };
}
