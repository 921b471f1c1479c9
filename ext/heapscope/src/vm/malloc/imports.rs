//! Swaps addresses in the import tables of the loaded libraries.
//!
//! A slot is known by the address that it holds, and not by its name. So one that somebody else has changed stays as
//! it is, and so does one that the loader has not resolved yet.

use crate::vm::memory::page_size;
use heapscope_core::native::library_name;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The tags of a dynamic section that give the address and the size of each table of relocations.
const TABLES: [(usize, usize); 2] = [(7, 8), (23, 2)];
/// The relocations that hold a plain address: in data, in the table of globals, and for a call.
const ADDRESS_KINDS: [usize; 3] = if cfg!(target_arch = "x86_64") { [1, 6, 7] } else { [257, 1025, 1026] };

/// The sampling itself calls into these, so their own calls of `malloc` must not reach it.
const LEFT_ALONE: [&str; 3] = ["ld-linux", "libgcc_s", "libunwind"];

/// A function's own address, and that of its hook.
pub struct Swap {
    pub original: usize,
    pub hook: usize,
}

pub struct Library {
    pub name: String,
    pub code: Range<usize>,
}

/// A loaded object, while the loader's lock keeps it loaded.
struct Loaded<'a>(&'a libc::dl_phdr_info);

pub fn libraries() -> Vec<Library> {
    let mut libraries = Vec::new();
    each_loaded(|loaded| libraries.extend(loaded.code().map(|code| Library { name: loaded.name(), code })));
    libraries
}

/// Gives the number of slots that it changed, or `None` if a library was being loaded or unloaded.
pub fn patch(swaps: &[Swap]) -> Option<usize> {
    // A library is listed before the loader has finished with it. `dladdr` waits for any load that is under way, so if
    // the list is the same before and after that, all on it are whole.
    let mut before = None;
    each_loaded(|loaded| before = Some(loaded.generation()));
    // SAFETY: `Dl_info` is plain data, and `dladdr` takes any address.
    unsafe { libc::dladdr(patch as *const c_void, &mut std::mem::zeroed()) };
    let mut changed = Some(0);
    each_loaded(|loaded| {
        let hook_for = |value| swaps.iter().find(|swap| swap.original == value).map(|swap| swap.hook);
        let count = changed.filter(|_| before == Some(loaded.generation()));
        changed = count.map(|count| count + if loaded.is_left_alone() { 0 } else { loaded.swap(hook_for) });
    });
    changed
}

/// A library that is being loaded holds no hook, so this need not wait for it.
pub fn restore(swaps: &[Swap]) {
    let original_of = |value| swaps.iter().find(|swap| swap.hook == value).map(|swap| swap.original);
    each_loaded(|loaded| {
        if !loaded.is_left_alone() {
            loaded.swap(original_of);
        }
    });
}

fn each_loaded(mut visit: impl FnMut(Loaded)) {
    unsafe extern "C" fn next(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `visit` is the one below, and the loader's `info` is valid during this call.
        let (visit, info) = unsafe { (&mut *visit.cast::<&mut dyn FnMut(Loaded)>(), &*info) };
        catch_unwind(AssertUnwindSafe(|| visit(Loaded(info)))).is_err().into()
    }
    let mut visit: &mut dyn FnMut(Loaded) = &mut visit;
    // SAFETY: `visit` outlives the call, and no panic leaves `next`.
    unsafe { libc::dl_iterate_phdr(Some(next), (&raw mut visit).cast()) };
}

impl Loaded<'_> {
    fn generation(&self) -> (u64, u64) {
        (self.0.dlpi_adds, self.0.dlpi_subs)
    }

    /// The program itself has none.
    fn name(&self) -> String {
        // SAFETY: the name is null or a C string.
        let path = unsafe { self.0.dlpi_name.as_ref().map(|path| CStr::from_ptr(path)) };
        library_name(&path.unwrap_or_default().to_string_lossy()).into()
    }

    fn is_left_alone(&self) -> bool {
        let name = self.name();
        LEFT_ALONE.iter().any(|start| name.starts_with(start))
            || self.code().any(|code| code.contains(&(patch as *const () as usize)))
    }

    /// The addresses of its segments of one kind that have all of `flags`.
    fn segments(&self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        // SAFETY: every loaded object has this many program headers.
        let headers = unsafe { slice::from_raw_parts(self.0.dlpi_phdr, self.0.dlpi_phnum.into()) };
        headers.iter().filter(move |it| it.p_type == kind && it.p_flags & flags == flags).map(|header| {
            let start = self.0.dlpi_addr.wrapping_add(header.p_vaddr) as usize;
            start..start + header.p_memsz as usize
        })
    }

    fn code(&self) -> impl Iterator<Item = Range<usize>> {
        self.segments(libc::PT_LOAD, libc::PF_X)
    }

    fn has(&self, range: &Range<usize>, flags: u32) -> bool {
        self.segments(libc::PT_LOAD, flags).any(|it| it.start <= range.start && range.end <= it.end)
    }

    /// Empty unless all of it lies in a readable segment.
    fn table<const WORDS: usize>(&self, range: Range<usize>) -> &[[usize; WORDS]] {
        if !self.has(&range, libc::PF_R) || range.start % align_of::<usize>() != 0 || range.is_empty() {
            return &[];
        }
        // SAFETY: it is mapped, readable and aligned. The loader writes these tables before it lists the object.
        unsafe { slice::from_raw_parts(range.start as *const _, range.len() / size_of::<[usize; WORDS]>()) }
    }

    /// The addresses of the slots that the loader fills with the address of a symbol.
    fn slots(&self) -> impl Iterator<Item = usize> {
        let dynamic = self.segments(libc::PT_DYNAMIC, 0).next().map_or(&[][..], |range| self.table::<2>(range));
        let entry = move |tag| dynamic.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1]);
        let base = self.0.dlpi_addr as usize;
        let tables = TABLES.into_iter().filter_map(move |(address, size)| {
            // glibc adds the base to these entries, and musl does not.
            let start = entry(address).map(|start| if start < base { base + start } else { start })?;
            Some(self.table::<3>(start..start.checked_add(entry(size)?)?))
        });
        let addresses = tables.flatten().filter(|[_, info, _]| ADDRESS_KINDS.contains(&(info & 0xffff_ffff)));
        let slots = addresses.map(move |[offset, ..]| base.wrapping_add(*offset));
        slots.filter(|&slot| {
            slot % align_of::<usize>() == 0
                && self.has(&(slot..slot.saturating_add(size_of::<usize>())), libc::PF_R | libc::PF_W)
        })
    }

    /// Gives the number of slots that it changed.
    fn swap(&self, replacement: impl Fn(usize) -> Option<usize>) -> usize {
        let page = page_size();
        // The loader has made the whole pages of this segment read-only.
        let sealed = self.segments(libc::PT_GNU_RELRO, 0).next().map_or(0..0, |it| it.start / page..it.end / page);
        let swap = |&address: &usize| {
            // SAFETY: the slot is an aligned word of a loaded library. Its page holds only data, and is writable
            // either all along or between the two calls. The new value is a function of the same type as the old.
            unsafe {
                let old = (address as *const usize).read_volatile();
                let Some(new) = replacement(old) else { return false };
                let is_sealed = sealed.contains(&(address / page));
                let protect = |access| !is_sealed || libc::mprotect((address / page * page) as _, page, access) == 0;
                if !protect(libc::PROT_READ | libc::PROT_WRITE) {
                    return false;
                }
                let swapped = AtomicUsize::from_ptr(address as _).compare_exchange(old, new, Relaxed, Relaxed);
                protect(libc::PROT_READ);
                swapped.is_ok()
            }
        };
        self.slots().filter(swap).count()
    }
}
