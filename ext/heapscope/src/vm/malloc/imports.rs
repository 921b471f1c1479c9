//! Swaps addresses in the import tables of the loaded libraries.
//!
//! A slot is known by the address that it holds, so one that somebody else has changed stays as it is. Only a slot that
//! the loader has not resolved yet is known by its name.

use crate::vm::memory::page_size;
use heapscope_core::native::library_name;
use std::cell::LazyCell;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// The tags of a dynamic section that give the address and the size of each table of relocations.
const TABLES: [(usize, usize); 2] = [(7, 8), (23, 2)];
/// The tags that give the table of symbols, and that of their names.
const SYMBOLS: usize = 6;
const NAMES: usize = 5;
/// The relocations that hold a plain address: in data, in the table of globals, and for a call.
const ADDRESS_KINDS: [usize; 3] = if cfg!(target_arch = "x86_64") { [1, 6, 7] } else { [257, 1025, 1026] };

/// The sampling itself calls into these, so their own calls of `malloc` must not reach it.
const LEFT_ALONE: [&str; 3] = ["ld-linux", "libgcc_s", "libunwind"];

/// A function's own address, and that of its hook.
pub struct Swap {
    pub name: &'static CStr,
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

/// How many libraries have ever been loaded.
pub fn loads() -> u64 {
    let mut loads = 0;
    each_loaded(|loaded| loads = loaded.generation().0);
    loads
}

/// Gives the number of slots that lead to a hook, or `None` if a library was being loaded or unloaded.
pub fn patch(swaps: &[Swap]) -> Option<usize> {
    // A library is listed before the loader has finished with it. `dladdr` waits for any load that is under way, so if
    // the list is the same before and after that, all on it are whole.
    let mut before = None;
    each_loaded(|loaded| before = Some(loaded.generation()));
    // SAFETY: `Dl_info` is plain data, and `dladdr` takes any address.
    unsafe { libc::dladdr(patch as *const c_void, &mut std::mem::zeroed()) };
    let mut hooked = Some(0);
    each_loaded(|loaded| {
        let count = hooked.filter(|_| before == Some(loaded.generation()));
        hooked = count.map(|count| count + if loaded.is_left_alone() { 0 } else { loaded.patch(swaps) });
    });
    hooked
}

/// A library that is being loaded holds no hook, so this need not wait for it.
pub fn restore(swaps: &[Swap]) {
    let original_of = |value, _| swaps.iter().find(|swap| swap.hook == value).map(|swap| swap.original);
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

    /// An entry of its dynamic section.
    fn entry(&self, tag: usize) -> Option<usize> {
        let dynamic = self.table::<2>(self.segments(libc::PT_DYNAMIC, 0).next()?);
        dynamic.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1])
    }

    /// glibc adds the base to the entries that are addresses, and musl does not.
    fn address(&self, tag: usize) -> Option<usize> {
        let base = self.0.dlpi_addr as usize;
        self.entry(tag).map(|start| if start < base { base + start } else { start })
    }

    /// The slots that the loader fills with the address of a symbol, each with that symbol's index.
    fn slots(&self) -> impl Iterator<Item = (usize, usize)> {
        let tables = TABLES.into_iter().filter_map(|(address, size)| {
            let start = self.address(address)?;
            Some(self.table::<3>(start..start.checked_add(self.entry(size)?)?))
        });
        let addresses = tables.flatten().filter(|[_, info, _]| ADDRESS_KINDS.contains(&(info & 0xffff_ffff)));
        let slots = addresses.map(|[offset, info, _]| ((self.0.dlpi_addr as usize).wrapping_add(*offset), info >> 32));
        slots.filter(|&(slot, _)| {
            slot % align_of::<usize>() == 0
                && self.has(&(slot..slot.saturating_add(size_of::<usize>())), libc::PF_R | libc::PF_W)
        })
    }

    /// The swap for a symbol, if the library imports that and does not define it.
    fn swap_for<'s>(&self, symbol: usize, tables: (usize, usize), swaps: &'s [Swap]) -> Option<&'s Swap> {
        let start = tables.0.checked_add(symbol * size_of::<[usize; 3]>())?;
        let &[head, ..] = self.table::<3>(start..start.checked_add(size_of::<[usize; 3]>())?).first()?;
        let (name, is_defined) = (tables.1.checked_add(head & 0xffff_ffff)?, head >> 48 != 0);
        // SAFETY: the name starts in a readable segment, and the loader has relied on its end.
        let name =
            (!is_defined && self.has(&(name..name + 1), libc::PF_R)).then(|| unsafe { CStr::from_ptr(name as _) })?;
        swaps.iter().find(|swap| swap.name == name)
    }

    /// Gives the number of slots that lead to a hook.
    fn patch(&self, swaps: &[Swap]) -> usize {
        let tables = self.address(SYMBOLS).zip(self.address(NAMES));
        // Until its first call, a slot leads to a stub in the library itself.
        let is_unresolved = |value: usize| self.code().any(|code| code.contains(&value));
        // A program's own stub can be a function's address, and must not lead to its hook.
        let named = |symbol| self.swap_for(symbol, tables?, swaps).filter(|swap| !is_unresolved(swap.original));
        // A library that is bound to another allocator must go on using that one alone.
        let is_foreign = LazyCell::new(|| {
            self.slots().any(|(slot, symbol)| {
                // SAFETY: the slot is an aligned word of a loaded library.
                let value = unsafe { (slot as *const usize).read_volatile() };
                named(symbol).is_some_and(|it| ![it.original, it.hook].contains(&value) && !is_unresolved(value))
            })
        });
        self.swap(|value, symbol| {
            let resolved = swaps.iter().find(|swap| [swap.original, swap.hook].contains(&value));
            resolved.or_else(|| is_unresolved(value).then(|| named(symbol))?.filter(|_| !*is_foreign)).map(|it| it.hook)
        })
    }

    /// `replacement` is given a slot's value and its symbol. Gives the number of slots that hold their replacement.
    fn swap(&self, replacement: impl Fn(usize, usize) -> Option<usize>) -> usize {
        let page = page_size();
        // The loader has made the whole pages of this segment read-only.
        let sealed = self.segments(libc::PT_GNU_RELRO, 0).next().map_or(0..0, |it| it.start / page..it.end / page);
        let swap = |&(address, symbol): &(usize, usize)| {
            // SAFETY: the slot is an aligned word of a loaded library. Its page holds only data, and is writable
            // either all along or between the two calls. The new value is a function of the same type as the old.
            unsafe {
                let old = (address as *const usize).read_volatile();
                let Some(new) = replacement(old, symbol) else { return false };
                if new == old {
                    return true;
                }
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
