//! The slot through which Ruby's own code calls one function.

use crate::vm::process::import_slot;
use crate::vm::process::pages::page_size;
#[cfg(target_pointer_width = "32")]
use libc::{Elf32_Ehdr as Header, Elf32_Phdr as Segment};
#[cfg(target_pointer_width = "64")]
use libc::{Elf64_Ehdr as Header, Elf64_Phdr as Segment};
use std::sync::atomic::AtomicUsize;
use std::{mem, slice};

const WORD: usize = size_of::<usize>();

pub struct Import {
    slot: &'static AtomicUsize,
    /// The loader has made its page read-only.
    is_sealed: bool,
}

impl Import {
    /// The only word of Ruby's data that holds `function`. There is none until Ruby has first called it, nor if Ruby
    /// calls it directly, nor if another tool has taken the slot.
    pub fn of(function: usize) -> Option<Self> {
        let (base, headers) = ruby_image()?;
        let extent = |header: &Segment| {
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
        // SAFETY: the caller's promise. The page holds only data, and the loader has sealed it or left it writable.
        unsafe { import_slot::replace(self.slot, self.is_sealed, old, new) }.then_some(())
    }
}

/// The base address and the program headers of Ruby's shared library, or of the program if Ruby is linked into that.
/// `dl_iterate_phdr` could wait for ever in a forked child, where glibc may have left its lock taken.
fn ruby_image() -> Option<(usize, &'static [Segment])> {
    // SAFETY: `Dl_info` is plain data. The loader maps an object from its ELF header on, and Ruby stays loaded. The
    // program headers are read only if they are in that header's page.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        libc::dladdr(rb_sys::rb_gc_count as *const _, &mut info);
        let (start, header) = (info.dli_fbase as usize, info.dli_fbase.cast::<Header>().as_ref()?);
        let (offset, count) = (header.e_phoff as usize, usize::from(header.e_phnum));
        if !header.e_ident.starts_with(b"\x7fELF") || offset + count * size_of::<Segment>() > page_size() {
            return None;
        }
        let headers = slice::from_raw_parts((start + offset) as *const Segment, count);
        let first = headers.iter().find(|it| it.p_type == libc::PT_LOAD && it.p_offset == 0)?;
        Some((start.wrapping_sub(first.p_vaddr as usize), headers))
    }
}
