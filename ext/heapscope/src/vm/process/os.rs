//! What the operating system knows about this process.

use super::pages::page_size;
use heapscope_core::heap::Origin;
use heapscope_core::native::Stat;
use heapscope_core::timeline::Worker;
use heapscope_core::trace::Pages;
use magnus::rb_sys::FromRawValue;
use magnus::{RArray, Ruby, Value};
use std::borrow::Cow;
use std::ffi::{CStr, c_int};
use std::hash::{BuildHasher, RandomState};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::time::SystemTime;

/// The resident set size, or `None` where the system does not tell.
#[cfg(target_os = "linux")]
pub fn rss_bytes() -> Option<u64> {
    super::pages::resident().map(|(rss, _)| rss)
}

/// The resident set size, or `None` where the system does not tell.
#[cfg(target_os = "macos")]
pub fn rss_bytes() -> Option<u64> {
    let mut info = std::mem::MaybeUninit::<libc::proc_taskinfo>::uninit();
    let size = size_of::<libc::proc_taskinfo>() as libc::c_int;
    // SAFETY: the buffer has the size that is passed, and it is read only if the call filled all of it.
    unsafe {
        let filled = libc::proc_pidinfo(libc::getpid(), libc::PROC_PIDTASKINFO, 0, info.as_mut_ptr().cast(), size);
        (filled == size).then(|| info.assume_init().pti_resident_size)
    }
}

/// The resident set size, or `None` where the system does not tell.
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub fn rss_bytes() -> Option<u64> {
    None
}

/// Only Linux counts page faults for each thread. Elsewhere they are the whole process's.
#[cfg(target_os = "linux")]
const THIS_THREAD: c_int = libc::RUSAGE_THREAD;
#[cfg(not(target_os = "linux"))]
const THIS_THREAD: c_int = libc::RUSAGE_SELF;

pub fn pages() -> Option<Pages> {
    let (usage, unit) = (usage(THIS_THREAD), if cfg!(target_os = "linux") { 1024 } else { 1 });
    Some(Pages { rss: rss_bytes()?, highest_rss: usage.ru_maxrss as u64 * unit, touched: touched(&usage) })
}

/// The calling thread.
pub fn worker() -> Worker {
    Worker { thread: thread_id() as u32, touched: touched(&usage(THIS_THREAD)) }
}

/// The kernel's id of the calling thread, or 0 outside Linux.
pub fn thread_id() -> libc::c_int {
    #[cfg(target_os = "linux")]
    // SAFETY: the call takes no argument.
    return unsafe { libc::syscall(libc::SYS_gettid) as libc::c_int };
    #[cfg(not(target_os = "linux"))]
    0
}

/// What the process has had the system map in, since it started.
pub fn touched_by_process() -> u64 {
    touched(&usage(libc::RUSAGE_SELF))
}

/// The same for one of its threads.
pub fn touched_by_thread(thread: u32) -> Option<u64> {
    if !cfg!(target_os = "linux") {
        return Some(touched_by_process());
    }
    let stat = Stat::parse(&std::fs::read(format!("/proc/self/task/{thread}/stat")).ok()?)?;
    Some(stat.minor_faults * page_size() as u64)
}

fn usage(whose: c_int) -> libc::rusage {
    // SAFETY: `rusage` is plain data, and stays zero if the call fails.
    unsafe {
        let mut usage = std::mem::zeroed();
        libc::getrusage(whose, &mut usage);
        usage
    }
}

fn touched(usage: &libc::rusage) -> u64 {
    usage.ru_minflt as u64 * page_size() as u64
}

/// How many files have been required.
pub fn loaded_features(_: &Ruby) -> usize {
    // SAFETY: the GVL is held. The variable is read-only, and its getter gives the VM's own Array.
    RArray::from_value(unsafe { Value::from_raw(rb_sys::rb_gv_get(c"$\"".as_ptr())) }).map_or(0, RArray::len)
}

/// The CPU time that all of this process's threads have used.
pub fn cpu_nanos() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`. If the call fails, that stays 0.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn ruby_version() -> Cow<'static, str> {
    // SAFETY: `ruby_version` is a constant C string.
    unsafe { CStr::from_ptr((&raw const rb_sys::ruby_version).cast()) }.to_string_lossy()
}

pub fn host_name() -> String {
    let mut name = [0u8; 256];
    // SAFETY: the buffer has the room that is passed, and a zero after that.
    unsafe { libc::gethostname(name.as_mut_ptr().cast(), name.len() - 1) };
    CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into()
}

pub fn unix_time() -> f64 {
    SystemTime::now().duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64()
}

/// How many requests, jobs and traces this process has begun.
pub static SERVED: AtomicU64 = AtomicU64::new(0);

/// This process, now.
pub fn origin() -> Origin {
    static BOOT: OnceLock<u64> = OnceLock::new();
    let (pid, boot) = (std::process::id(), BOOT.get_or_init(|| RandomState::new().hash_one(())));
    Origin {
        captured_at: Some(unix_time()),
        pid: Some(pid),
        process: Some(format!("{pid}-{boot:016x}")),
        ruby: Some(ruby_version().into()),
        ..Origin::default()
    }
}
