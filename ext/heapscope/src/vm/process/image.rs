//! Where the segments of one loaded ELF object lie.

use super::pages::page_size;
#[cfg(target_pointer_width = "32")]
use libc::{Elf32_Ehdr as Header, Elf32_Phdr as Segment};
#[cfg(target_pointer_width = "64")]
use libc::{Elf64_Ehdr as Header, Elf64_Phdr as Segment};
use std::ops::Range;
use std::{mem, slice};

#[derive(Clone, Copy)]
pub struct Image<'a> {
    pub base: usize,
    pub headers: &'a [Segment],
}

impl Image<'_> {
    /// Ruby's shared library, or the program if Ruby is linked into that. `dl_iterate_phdr` could wait for ever in a
    /// forked child, where glibc may have left its lock taken.
    pub fn of_ruby() -> Option<Image<'static>> {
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
            Some(Image { base: start.wrapping_sub(first.p_vaddr as usize), headers })
        }
    }

    /// The addresses of its segments of one kind that have all of `flags`.
    pub fn segments(self, kind: u32, flags: u32) -> impl Iterator<Item = Range<usize>> {
        self.extents(kind, flags, |header| header.p_memsz as usize)
    }

    /// The writable addresses that were filled from its file, which is where its import tables are.
    pub fn data(self) -> impl Iterator<Item = Range<usize>> {
        self.extents(libc::PT_LOAD, libc::PF_W, |header| header.p_filesz as usize)
    }

    /// Whether the loader has made this address's page read-only.
    pub fn is_sealed(self, address: usize) -> bool {
        let page = page_size();
        self.segments(libc::PT_GNU_RELRO, 0).any(|it| (it.start / page..it.end / page).contains(&(address / page)))
    }

    fn extents(self, kind: u32, flags: u32, size: impl Fn(&Segment) -> usize) -> impl Iterator<Item = Range<usize>> {
        self.headers.iter().filter(move |it| it.p_type == kind && it.p_flags & flags == flags).map(move |header| {
            let start = self.base.wrapping_add(header.p_vaddr as usize);
            start..start + size(header)
        })
    }
}
