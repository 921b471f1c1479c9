//! The slot through which Ruby's own code calls one function.

use crate::vm::memory::page_size;
use std::ffi::{c_int, c_void};
use std::slice;
use std::sync::atomic::{AtomicUsize, Ordering::Acquire, Ordering::Release};

pub struct Import {
    slot: &'static AtomicUsize,
    /// The loader has made its page read-only.
    is_sealed: bool,
}

/// A loaded object's base address and program headers.
type Image = (usize, &'static [Header]);

#[cfg(target_pointer_width = "64")]
type Header = libc::Elf64_Phdr;
#[cfg(target_pointer_width = "32")]
type Header = libc::Elf32_Phdr;

impl Import {
    /// The only word of Ruby's data that holds `function`. There is none until Ruby has first called it, nor if Ruby
    /// calls it directly, nor if another tool has taken the slot.
    pub fn of(function: usize) -> Option<Self> {
        let (base, headers) = ruby_image()?;
        let extent = |header: &Header| {
            let start = base.wrapping_add(header.p_vaddr as usize);
            start..start + header.p_filesz as usize
        };
        let data = headers.iter().filter(|it| it.p_type == libc::PT_LOAD && it.p_flags & libc::PF_W != 0).map(extent);
        let words = data.flat_map(|it| (it.start.next_multiple_of(WORD)..it.end / WORD * WORD).step_by(WORD));
        // SAFETY: each is an aligned word of a segment that stays loaded.
        let mut slots = words.filter(|&word| unsafe { (word as *const usize).read_volatile() } == function);
        let (address, None) = (slots.next()?, slots.next()) else { return None };
        let page = page_size();
        let is_sealed = headers.iter().filter(|it| it.p_type == libc::PT_GNU_RELRO).any(|relro| {
            let start = extent(relro).start;
            (start / page..(start + relro.p_memsz as usize) / page).contains(&(address / page))
        });
        // SAFETY: as above, and nothing else writes a slot that has been resolved.
        Some(Self { slot: unsafe { AtomicUsize::from_ptr(address as *mut usize) }, is_sealed })
    }

    /// `None` if the system refuses, or if the slot no longer holds `old`.
    ///
    /// # Safety
    /// `new` is a function of the same type as `old`, and is never unloaded. The calling thread holds the GVL, so that
    /// the sampler of `malloc` does not seal the page meanwhile.
    pub unsafe fn replace(&self, old: usize, new: usize) -> Option<()> {
        let (size, address) = (page_size(), self.slot.as_ptr() as usize);
        // SAFETY: the page holds only data, and is left as the loader made it.
        let allow =
            |access| !self.is_sealed || unsafe { libc::mprotect((address / size * size) as _, size, access) } == 0;
        allow(libc::PROT_READ | libc::PROT_WRITE).then_some(())?;
        let outcome = self.slot.compare_exchange(old, new, Release, Acquire);
        allow(libc::PROT_READ);
        outcome.ok().map(drop)
    }
}

const WORD: usize = size_of::<usize>();

/// Ruby's shared library, or the program if Ruby is linked into that.
fn ruby_image() -> Option<Image> {
    unsafe extern "C" fn visit(info: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader's `info` is valid during this call, and the headers for as long as their object is loaded,
        // which Ruby is for good. `found` is the one below.
        unsafe {
            let (base, headers) = ((*info).dlpi_addr as usize, (*info).dlpi_phdr);
            let headers = slice::from_raw_parts(headers, (*info).dlpi_phnum.into());
            let offset = (rb_sys::rb_gc_count as *const () as usize).wrapping_sub(base);
            let has_it = |it: &Header| offset.wrapping_sub(it.p_vaddr as usize) < it.p_memsz as usize;
            let is_ruby = headers.iter().any(|it| it.p_type == libc::PT_LOAD && has_it(it));
            *found.cast::<Option<Image>>() = is_ruby.then_some((base, headers));
            is_ruby.into()
        }
    }
    let mut found: Option<Image> = None;
    // SAFETY: `found` outlives the call, and `visit` cannot panic.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
