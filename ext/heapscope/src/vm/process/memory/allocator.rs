//! Asks the allocator that the process runs with, which need not be the one that it was linked against.

use heapscope_core::native::{Allocator, AllocatorCounts};
use std::ffi::{CStr, c_char, c_int, c_uint, c_void};
use std::hint::black_box;
use std::io::Write;
use std::sync::OnceLock;
use std::{mem, ptr};

/// glibc's `struct mallinfo2`, and the places in it of `hblkhd` and `uordblks`.
#[repr(C)]
struct MallInfo([usize; 10]);
const MAPPED: usize = 4;
const IN_ARENAS: usize = 7;

type Mallctl = unsafe extern "C" fn(*const c_char, *mut c_void, *mut usize, *mut c_void, usize) -> c_int;

#[derive(Clone, Copy)]
enum Library {
    /// Before glibc 2.33, there is no count that holds more than 4 GB.
    Glibc {
        info: Option<unsafe extern "C" fn() -> MallInfo>,
        trim: unsafe extern "C" fn(usize) -> c_int,
    },
    Jemalloc(Mallctl),
    Other,
}

/// The address that a call by this name reaches.
pub fn symbol(name: &CStr) -> Option<usize> {
    // SAFETY: the name is a C string.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) } as usize).filter(|&address| address != 0)
}

/// The symbol, if the library that has `malloc` has it.
fn beside_malloc(name: &CStr) -> Option<usize> {
    // SAFETY: `Dl_info` is plain data, and `dladdr` takes any address.
    let library_of = |address: usize| unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        (libc::dladdr(address as _, &mut info) != 0).then_some(info.dli_fbase)
    };
    let owner = library_of(symbol(c"malloc")?)?;
    symbol(name).filter(|&address| library_of(address) == Some(owner))
}

/// The first call takes the loader's lock, so it must come before any copy is made. It must hold the GVL, or the app
/// could fork in the middle of it, and every call in that child would wait for ever.
fn library() -> Library {
    static LIBRARY: OnceLock<Library> = OnceLock::new();
    // SAFETY: each function has the type that its library documents. A null address is the `None` of a function.
    *LIBRARY.get_or_init(|| unsafe {
        let glibc = beside_malloc(c"gnu_get_libc_version").and(beside_malloc(c"malloc_trim"));
        match (beside_malloc(c"mallctl"), glibc) {
            (Some(control), _) => Library::Jemalloc(mem::transmute::<usize, Mallctl>(control)),
            (_, Some(trim)) => Library::Glibc {
                info: mem::transmute::<usize, Option<unsafe extern "C" fn() -> MallInfo>>(
                    beside_malloc(c"mallinfo2").unwrap_or(0),
                ),
                trim: mem::transmute::<usize, unsafe extern "C" fn(usize) -> c_int>(trim),
            },
            _ => Library::Other,
        }
    })
}

pub fn kind() -> Allocator {
    match library() {
        Library::Glibc { .. } => Allocator::Glibc,
        Library::Jemalloc(_) => Allocator::Jemalloc,
        Library::Other => Allocator::Other,
    }
}

/// What it counts for a block besides the block's usable size.
pub fn header_bytes() -> usize {
    if kind() == Allocator::Glibc { size_of::<usize>() } else { 0 }
}

/// Makes [`counts`] repeatable. What the GC has just freed lies in this thread's cache, where it counts as in use.
pub fn settle_thread_cache() {
    match library() {
        Library::Glibc { .. } => fill_thread_cache(),
        Library::Jemalloc(control) => _ = command(control, c"thread.tcache.flush"),
        Library::Other => {}
    }
}

pub fn counts() -> Option<AllocatorCounts> {
    match library() {
        Library::Glibc { info, .. } => {
            // SAFETY: it takes no argument.
            let MallInfo(info) = unsafe { info?() };
            Some(AllocatorCounts::Glibc { in_arenas: info[IN_ARENAS] as u64, mapped: info[MAPPED] as u64 })
        }
        Library::Jemalloc(control) => {
            let mut epoch = 1_u64;
            // SAFETY: `epoch` takes a `uint64_t`. Writing it brings the statistics up to date.
            unsafe {
                control(
                    c"epoch".as_ptr(),
                    ptr::null_mut(),
                    ptr::null_mut(),
                    (&raw mut epoch).cast(),
                    size_of_val(&epoch),
                )
            };
            let statistic = |name| read::<usize>(control, name).map(|bytes| bytes as u64);
            Some(AllocatorCounts::Jemalloc {
                allocated: statistic(c"stats.allocated")?,
                metadata: statistic(c"stats.metadata").unwrap_or(0),
                resident: statistic(c"stats.resident").or_else(|| active_and_dirty(control))?,
                has_decay: read::<isize>(control, c"opt.dirty_decay_ms").is_some(),
            })
        }
        Library::Other => None,
    }
}

/// glibc counts the freed blocks in a thread's cache as in use, and has no call that empties it. A full cache always
/// counts the same. It has seven blocks of each of 64 sizes.
fn fill_thread_cache() {
    for size in (24..=1032).step_by(16) {
        // Some blocks come a size too large, so it takes more than seven.
        take_and_free::<12>(size);
    }
}

/// Call it before a fork. glibc sorts the blocks that were freed into this thread's arena at its next large requests,
/// 10,000 at a time, and writes to each. If the child's requests did that, each of those pages would be copied.
#[cfg(target_os = "linux")]
pub fn sort_free_blocks(allocator: Allocator) {
    if allocator == Allocator::Glibc {
        (0..4096).for_each(|_| take_and_free::<1>(2048));
    }
}

fn take_and_free<const COUNT: usize>(size: usize) {
    // SAFETY: each block is null or new, and is freed once.
    unsafe { [(); COUNT].map(|()| black_box(libc::malloc(size))).into_iter().for_each(|block| libc::free(block)) };
}

/// Returns free pages to the system. False if this allocator has no way to.
pub fn give_back() -> bool {
    match library() {
        // SAFETY: it takes any amount of padding.
        Library::Glibc { trim, .. } => (unsafe { trim(0) }) >= 0,
        Library::Jemalloc(control) => {
            for_all_arenas(control, "arena", "purge", |name| command(control, name).then_some(())).is_some()
        }
        Library::Other => false,
    }
}

fn command(control: Mallctl, name: &CStr) -> bool {
    // SAFETY: these commands read and write nothing.
    unsafe { control(name.as_ptr(), ptr::null_mut(), ptr::null_mut(), ptr::null_mut(), 0) == 0 }
}

/// Before jemalloc 4, these are all that it tells of its resident bytes: the pages in use, and the freed ones it keeps.
fn active_and_dirty(control: Mallctl) -> Option<u64> {
    let dirty = for_all_arenas(control, "stats.arenas", "pdirty", |name| read::<usize>(control, name))?;
    Some((read::<usize>(control, c"stats.active")? + dirty * read::<usize>(control, c"arenas.page")?) as u64)
}

/// Asks by the name that stands for all arenas. Its index is 4096, or before jemalloc 5 their number. It allocates
/// nothing.
fn for_all_arenas<T>(control: Mallctl, before: &str, after: &str, ask: impl Fn(&CStr) -> Option<T>) -> Option<T> {
    let ask_at = |index: c_uint| {
        let mut name = [0; 64];
        write!(&mut name[..], "{before}.{index}.{after}").ok()?;
        ask(CStr::from_bytes_until_nul(&name).ok()?)
    };
    ask_at(4096).or_else(|| ask_at(read(control, c"arenas.narenas")?))
}

/// `T` is the integer that the name stands for. `None` if this jemalloc lacks it, as one without statistics does.
fn read<T: Default>(control: Mallctl, name: &CStr) -> Option<T> {
    let (mut value, mut size) = (T::default(), size_of::<T>());
    // SAFETY: jemalloc writes at most `size` bytes, and any bytes are an integer.
    let status = unsafe { control(name.as_ptr(), (&raw mut value).cast(), &mut size, ptr::null_mut(), 0) };
    (status == 0).then_some(value)
}
