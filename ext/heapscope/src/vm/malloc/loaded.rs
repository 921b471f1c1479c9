//! Reads the loaded libraries: their code, and the slots that the loader fills with a symbol's address.

use crate::vm::process::image::Image;
use heapscope_core::native::library_name;
use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::slice;

/// The tags of a dynamic section that give each table of relocations: its address, its size, and how many at its start
/// only add the library's base. Those are most of them.
const TABLES: [(usize, usize, Option<usize>); 2] = [(7, 8, Some(0x6fff_fff9)), (23, 2, None)];
/// The tags that give the table of symbols, and that of their names.
const SYMBOLS: usize = 6;
const NAMES: usize = 5;
/// The relocations that hold a plain address: in data, in the table of globals, and for a call.
const ADDRESS_KINDS: [usize; 3] = if cfg!(target_arch = "x86_64") { [1, 6, 7] } else { [257, 1025, 1026] };
const CALL: usize = ADDRESS_KINDS[2];

pub struct Library {
    pub name: String,
    pub code: Range<usize>,
}

/// An aligned word in a library's writable segments.
#[derive(Clone, Copy)]
pub struct Slot {
    pub address: usize,
    symbol: usize,
    /// Only the loader writes such a slot, and the library only jumps through it.
    is_for_calls: bool,
}

/// A loaded object, while the loader's lock keeps it loaded.
pub struct Loaded<'a> {
    info: &'a libc::dl_phdr_info,
    image: Image<'a>,
}

/// What each slot of one object is checked against. It is read once, because a large library has thousands of slots.
pub struct Slots<'a> {
    pub image: Image<'a>,
    code: Vec<Range<usize>>,
    readable: Vec<Range<usize>>,
    writable: Vec<Range<usize>>,
    symbols: Option<usize>,
    names: Option<usize>,
}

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

pub fn each_loaded(mut visit: impl FnMut(Loaded)) {
    unsafe extern "C" fn next(info: *mut libc::dl_phdr_info, _: usize, visit: *mut c_void) -> c_int {
        // SAFETY: `visit` is the one below, and the loader's `info` is valid during this call.
        let (visit, info) = unsafe { (&mut *visit.cast::<&mut dyn FnMut(Loaded)>(), &*info) };
        // SAFETY: every loaded object has this many program headers.
        let headers = unsafe { slice::from_raw_parts(info.dlpi_phdr, info.dlpi_phnum.into()) };
        let image = Image { base: info.dlpi_addr as usize, headers };
        catch_unwind(AssertUnwindSafe(|| visit(Loaded { info, image }))).is_err().into()
    }
    let mut visit: &mut dyn FnMut(Loaded) = &mut visit;
    // SAFETY: `visit` outlives the call, and no panic leaves `next`.
    unsafe { libc::dl_iterate_phdr(Some(next), (&raw mut visit).cast()) };
}

impl Loaded<'_> {
    pub fn generation(&self) -> (u64, u64) {
        (self.info.dlpi_adds, self.info.dlpi_subs)
    }

    /// The program itself has none.
    pub fn path(&self) -> &CStr {
        // SAFETY: the name is null or a C string.
        unsafe { self.info.dlpi_name.as_ref().map(|path| CStr::from_ptr(path)) }.unwrap_or_default()
    }

    pub fn name(&self) -> String {
        library_name(&self.path().to_string_lossy()).into()
    }

    pub fn has_code_at(&self, address: usize) -> bool {
        self.code().any(|code| code.contains(&address))
    }

    pub fn slots(&self) -> Slots<'_> {
        let segments = |flags| self.image.segments(libc::PT_LOAD, flags).collect();
        let (code, readable, writable) =
            (segments(libc::PF_X), segments(libc::PF_R), segments(libc::PF_R | libc::PF_W));
        let slots = Slots { image: self.image, code, readable, writable, symbols: None, names: None };
        Slots { symbols: slots.address(SYMBOLS), names: slots.address(NAMES), ..slots }
    }

    fn code(&self) -> impl Iterator<Item = Range<usize>> {
        self.image.segments(libc::PT_LOAD, libc::PF_X)
    }
}

impl Slots<'_> {
    pub fn iter(&self) -> impl Iterator<Item = Slot> {
        let tables = TABLES.into_iter().filter_map(|(address, size, relative)| {
            let start = self.address(address)?;
            let table = self.table::<3>(start..start.checked_add(self.entry(size)?)?);
            table.get(relative.and_then(|tag| self.entry(tag)).unwrap_or(0)..)
        });
        let plain = tables.flatten().filter(|[_, info, _]| ADDRESS_KINDS.contains(&(info & 0xffff_ffff)));
        let slots = plain.map(|[offset, info, _]| Slot {
            address: self.image.base.wrapping_add(*offset),
            symbol: info >> 32,
            is_for_calls: info & 0xffff_ffff == CALL,
        });
        slots.filter(|&Slot { address, .. }| {
            address % align_of::<usize>() == 0
                && lies_in(&self.writable, &(address..address.saturating_add(size_of::<usize>())))
        })
    }

    pub fn has_code_at(&self, address: usize) -> bool {
        self.code.iter().any(|code| code.contains(&address))
    }

    /// `slot` is one of its own.
    pub fn value(&self, slot: Slot) -> usize {
        // SAFETY: the slot is an aligned word of a loaded library.
        unsafe { (slot.address as *const usize).read_volatile() }
    }

    /// The name of the symbol that the slot is for.
    pub fn symbol(&self, slot: Slot) -> Option<&CStr> {
        let name = self.names?.checked_add(self.symbol_head(slot)? & 0xffff_ffff)?;
        // SAFETY: the name starts in a readable segment, and the loader has relied on its end.
        lies_in(&self.readable, &(name..name + 1)).then(|| unsafe { CStr::from_ptr(name as _) })
    }

    /// Until its first call, the slot of another library's function may lead to a stub that asks the loader.
    pub fn is_unbound(&self, slot: Slot) -> bool {
        let is_imported = || self.symbol_head(slot).is_some_and(|head| head >> 48 == 0);
        slot.is_for_calls && self.has_code_at(self.value(slot)) && is_imported()
    }

    /// The first word of its symbol's entry, which has the name's place and the section that defines it.
    fn symbol_head(&self, slot: Slot) -> Option<usize> {
        let start = self.symbols?.checked_add(slot.symbol * size_of::<[usize; 3]>())?;
        self.table::<3>(start..start.checked_add(size_of::<[usize; 3]>())?).first().map(|entry| entry[0])
    }

    /// Empty unless all of it lies in a readable segment.
    fn table<const WORDS: usize>(&self, range: Range<usize>) -> &[[usize; WORDS]] {
        if !lies_in(&self.readable, &range) || range.start % align_of::<usize>() != 0 || range.is_empty() {
            return &[];
        }
        // SAFETY: it is mapped, readable and aligned. The loader writes these tables before it lists the object.
        unsafe { slice::from_raw_parts(range.start as *const _, range.len() / size_of::<[usize; WORDS]>()) }
    }

    /// An entry of its dynamic section.
    fn entry(&self, tag: usize) -> Option<usize> {
        let dynamic = self.table::<2>(self.image.segments(libc::PT_DYNAMIC, 0).next()?);
        dynamic.iter().take_while(|it| it[0] != 0).find(|it| it[0] == tag).map(|it| it[1])
    }

    /// glibc adds the base to the entries that are addresses, and musl does not.
    fn address(&self, tag: usize) -> Option<usize> {
        let base = self.image.base;
        self.entry(tag).map(|start| if start < base { base + start } else { start })
    }
}

fn lies_in(segments: &[Range<usize>], range: &Range<usize>) -> bool {
    segments.iter().any(|it| it.start <= range.start && range.end <= it.end)
}
